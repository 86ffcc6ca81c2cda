"""Suites for AgentV, which leave out what docs/other-tools.md lists as different. See peers.py."""

import json
import re
import shlex
import sys
from pathlib import Path

import yaml

NAME = "AgentV"
PROGRAM = "agentv/dist/cli.js"
ENV = {"AGENTV_NO_UPDATE_CHECK": "1", "NO_UPDATE_NOTIFIER": "1", "DO_NOT_TRACK": "1", "CI": "true"}
SUITE = "peer.eval.yaml"
STATUSES = {"ok": "passed", "quality_failure": "failed", "execution_error": "error"}


def run(suite: str) -> list[str]:
    return ["eval", suite, "--output", "out", "--max-retries", "0"]


def check(suite: str) -> list[str]:
    return ["validate", suite]


def verdicts(folder: Path) -> list[tuple]:
    found = []
    for row in map(json.loads, (folder / "out/index.jsonl").read_text("utf-8").splitlines()):
        answer = (folder / "out" / row["answer_path"]).read_text("utf-8") if row.get("answer_path") else ""
        found.append(_verdict(row["test_id"], row["target"], STATUSES[row["execution_status"]], row["score"], answer))
    return found


def verdict_of(result: dict) -> tuple:
    return _verdict(result["case"], result["target"], result["status"], result["score"], result["output"])


def _verdict(name: str, target: str, status: str, score: float, output: str) -> tuple:
    """Of several trials, the tools report different ones. AgentV reports an alias under its target's name."""
    if status == "error" or name.startswith("trial"):
        return name, target, status
    return name, target.replace("alias", "mock"), status, round(score, 6), output.strip()


def answer(path: str, body: dict) -> dict | str:
    """A model that says what it was asked, and a judge that says what its criteria tell it to."""
    said = [(one["role"], _text(one["content"])) for one in body["messages"]]
    # Each tool has a system prompt of its own for a test that has none.
    text = json.dumps([one for one in said if one[0] != "system" or "Own:" in one[1]])
    text = _ruling(said[-1][1]) if body["model"] == "judge" else text
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    if not body.get("stream"):
        return {"choices": [{"message": {"content": text}, "finish_reason": "stop"}], "usage": usage}
    chunk = {"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": "stop"}], "usage": usage}
    return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"


def _text(content) -> str:
    return content if isinstance(content, str) else "".join(block["text"] for block in content)


def _ruling(asked: str) -> str:
    """`SAY:rubric-1=7` gives that criterion 7, which is to be met, and `SAY:all=7` gives the whole 0.7."""
    told = {name: int(score) for name, score in re.findall(r"SAY:([\w-]+)=(\d+)", asked)}
    if set(told) == {"all"}:
        return json.dumps({"score": told["all"] / 10, "assertions": []})
    checks = [
        {"id": name, "satisfied": bool(score), "score": score, "reasoning": "So."} for name, score in told.items()
    ]
    return json.dumps({"checks": checks, "overall_reasoning": "So."})


def test(name: str, said, *checks, **keys) -> dict:
    return {"id": name, "input": said, **({"assertions": list(checks)} if checks else {}), **keys}


def has(value: str, **keys) -> dict:
    return {"type": "contains", "value": value, **keys}


def crossed(inputs, checks, **keys) -> list[dict]:
    return [
        test(f"input{row}-check{column}", said if isinstance(said, str) else json.dumps(said), one, **keys)
        for row, said in enumerate(inputs)
        for column, one in enumerate(checks)
    ]


def suite(url: str, target: str | list[str], tests: list | str, files: dict | None = None, **keys) -> dict:
    model = {"provider": "openai", "base_url": url, "api_key": "${{ KEY }}", "grader_target": "judge"}
    command = {"provider": "cli", "grader_target": "judge"}
    targets = [
        {"name": "model", "model": "${{ MODEL }}", **model},
        {"name": "judge", "model": "${{ JUDGE }}", **model},
        {"name": "alias", "use_target": "${{ CHOICE }}"},
        {"name": "mock", "provider": "mock", "response": "Red, green"},
        {"name": "copy", "command": "cp {PROMPT_FILE} {OUTPUT_FILE}", **command},
        {"name": "words", "command": "printf '%s|' {EVAL_ID} {ATTEMPT} {PROMPT} {FILES} > {OUTPUT_FILE}", **command},
        {"name": "seeded", "command": "cat seed > {OUTPUT_FILE}", **command},
        # Its input is its answers, one for each call.
        {
            "name": "next",
            "command": "echo >> {EVAL_ID}$PPID; cut -d, -f$(($(wc -l < {EVAL_ID}$PPID))) {PROMPT_FILE} > {OUTPUT_FILE}",
            **command,
        },
    ]
    execution = {"targets" if isinstance(target, list) else "target": target, **keys.pop("execution", {})}
    return {
        SUITE: _yaml({"execution": execution, **keys, "tests": tests}),
        ".agentv/targets.yaml": _yaml({"targets": targets}),
        ".env": "KEY=local\nMODEL=model\nJUDGE=judge\nCHOICE=mock\nWORD=green\nWEIGHT=4\n",
        "notes.md": "Refunds take 14 days.\n",
        **(files or {}),
    }


def _yaml(value) -> str:
    return yaml.safe_dump(json.loads(json.dumps(value)), sort_keys=False, allow_unicode=True)


def timed(count: int) -> dict:
    return suite(
        "http://127.0.0.1:9", "mock", [test(f"t{number}", f"Case {number}", has("Red")) for number in range(count)]
    )


def shapes() -> dict[str, dict]:
    tests = [test(f"t{n}", f"Case {n}", has("Red"), has(f"blue {n}", negate=True)) for n in range(500)]
    lines = "".join(json.dumps(one) + "\n" for one in tests)
    return {"500 JSONL tests": suite("http://127.0.0.1:9", "mock", "tests.jsonl", {"tests.jsonl": lines})}


def calls(*made, **more) -> dict:
    listed = [{"tool": name, "input": args, "duration_ms": 40} for name, args in made]
    return {"output": [{"role": "assistant", "tool_calls": listed}, {"role": "assistant", "content": "Done"}], **more}


TEXTS = ("Red, green", {"text": "  red \n"}, '{"n": 1}', '```json\n{"n": 1}\n```', "😀 naïve\nSTRASSE")
TEXT_CHECKS = [
    {"type": kind, "value": value, **more, "negate": negate}
    for kind, value, more in (
        *(("contains", "red", {}), ("icontains", "RED", {}), ("icontains", "straße", {}), ("equals", " red", {})),
        *(("contains_any", ["blue", "green"], {}), ("contains-all", ["Red", "n"], {}), ("starts-with", "red ", {})),
        *(("icontains-all", ["RED", "EEN"], {}), ("icontains-any", ["NAÏVE"], {}), ("ends-with", "d", {})),
        *(
            ("regex", r"^.. na\W", {}),
            ("regex", "^strasse$", {"flags": "im"}),
            ("regex", r"^\p{Emoji} ", {"flags": "u"}),
        ),
    )
    for negate in (False, True)
] + [{"type": "is-json"}]

SEARCH, READ = ("search", {"q": "tea", "n": 2}), ("Read", {"file_path": "skills/brew/SKILL.md"})
USAGE = {"token_usage": {"input": 60, "output": 40, "cached": 20}, "cost_usd": 0.02, "duration_ms": 300}
RUNS = (calls(SEARCH, READ, **USAGE), calls(READ, SEARCH, **USAGE), calls(("send", {}), **USAGE), calls(**USAGE))
STEPS = (
    [{"tool": "search", "args": {"q": "tea"}}, {"tool": "Read"}],
    [{"tool": "search", "args": {"q": "tea", "n": 2, "more": 1}}, {"tool": "Read", "args": "any"}],
)
RUN_CHECKS = [
    *(
        {"type": "tool-trajectory", "mode": mode, "expected": steps, "args_match": match}
        for mode in ("in_order", "exact", "superset", "subset")
        for steps, match in ((STEPS[0], "exact"), (STEPS[0], "superset"), (STEPS[1], "subset"), (STEPS[1], ["q"]))
    ),
    {"type": "tool-trajectory", "mode": "any_order", "minimums": {"search": 1, "Read": 2}},
    *(
        {"type": "tool-trajectory", "mode": "in_order", "expected": [{"tool": "Read", "max_duration_ms": ms}]}
        for ms in (39, 40)
    ),
    *({"type": "skill-trigger", "skill": "brew", "should_trigger": wanted} for wanted in (True, False)),
    *({"type": "latency", "threshold": ms} for ms in (299, 300)),
    *({"type": "cost", "budget": usd} for usd in (0.01, 0.02)),
    *({"type": "token-usage", "max_input": 60, "max_total": most} for most in (100, 120)),
    {"type": "execution-metrics", "max_tool_calls": 1, "max_llm_calls": 2, "max_tokens": 100, "max_cost_usd": 0.01},
    {"type": "execution-metrics", "max_llm_calls": 1, "max_duration_ms": 300, "target_exploration_ratio": 0.9},
]

INVOICE = {"total": 100, "day": "2026-03-04", "items": [{"name": "tea"}], "note": "paid"}
READINGS = (
    INVOICE,
    'Here: ```json\n{"total": "100.4 USD", "day": "03/04/2026", "items": [{"name": "Tea"}]}\n```',
    {"total": 104, "day": "04-MAR-2026", "items": [], "note": "due"},
    {"total": "1,000", "day": "March 4, 2026"},
    {"total": None, "day": "2026-03-04T23:30:00-05:00"},
    "No invoice here",
)
FIELDS = [
    {"path": "total", "match": "numeric_tolerance", "tolerance": 0.5, "weight": 2},
    {"path": "total", "match": "numeric_tolerance", "tolerance": 0.05, "relative": True},
    {"path": "day", "match": "date", "formats": ["DD/MM/YYYY"]},
    {"path": "items[0].name", "match": "exact"},
    {"path": "note", "match": "exact", "required": False},
]

GRADER = """\
import json, sys
given = json.load(sys.stdin)
config = given["config"]
found = given
for step in config.get("path", []):
    found = found[step]
print(config.get("say") or json.dumps({"score": float(found == config["is"])}))
sys.exit(config.get("code", 0))
"""
SEED = """\
import json, pathlib, sys
told = json.load(sys.stdin)
with pathlib.Path(told["workspace_path"], "seed").open("a") as file:
    print(told["test_id"], told.get("case_input"), *sys.argv[1:], file=file)
"""


def script(**config) -> dict:
    return {"type": "code-grader", "command": ["python", "grade.py"], "config": config}


def composite(aggregator: dict, *members: dict, **keys) -> dict:
    named = [{"name": f"m{index}", **one} for index, one in enumerate(members)]
    return {"type": "composite", "aggregator": aggregator, "assertions": named, **keys}


def scores() -> list[dict]:
    yes, no, half = has("a"), has("z"), script(say='{"score": 0.6}')
    lists = (
        *([yes] * 4 + [no], [yes] * 3 + [no], [yes | {"weight": 9}, no], [yes, no | {"weight": 0}]),
        *(
            [yes | {"weight": 0}],
            [yes | {"weight": 9}, no | {"required": True}],
            [yes, half],
            [half | {"negate": True}],
        ),
        *([yes, half | {"required": True}], [yes, half | {"required": 0.5}]),
        [yes, half | {"required": True, "min_score": 0.7}],
        [composite({"type": "weighted_average", "weights": {"m0": 4}}, yes, no)],
        [composite({"type": "threshold", "threshold": 0.3}, yes, no, half)],
        [composite({"type": "weighted_average"}, no, half, negate=True), yes],
        [
            composite(
                {"type": "threshold", "threshold": 1}, composite({"type": "threshold", "threshold": 0.5}, yes, no), yes
            )
        ],
        [{"include": "style"}, no],
    )
    return [
        test(f"list{number}-at{threshold}", "a", *checks, execution={"threshold": threshold})
        for number, checks in enumerate(lists)
        for threshold in (0.5, 0.8)
    ]


def scripts() -> list[dict]:
    said = calls(SEARCH, **USAGE)
    seen = (
        *((["output"], "Done"), (["criteria"], "Be done"), (["metadata"], {"max_words": 3}), (["cost_usd"], 0.02)),
        *((["expected_output"], [{"role": "assistant", "content": {"n": 1}}]), (["input", 0, "role"], "user")),
        *((["token_usage"], USAGE["token_usage"]), (["duration_ms"], 300), (["messages", -1, "content"], "Done")),
        *((["messages", 1, "tool_calls", 0, "input"], SEARCH[1]), (["trace_summary", "tool_calls"], {"search": 1})),
        *((["trace_summary", "event_count"], 1), (["trace_summary", "llm_call_count"], 2), (["input_files"], [])),
    )
    checks = [script(path=path, **{"is": value}) for path, value in seen]
    checks += (script(say=text) for text in ('{"score": 7}', '{"score": -1}', "looks fine"))
    checks += [script(say=json.dumps({"assertions": [{"text": "a", "passed": one} for one in (True, False)]}))]
    checks += [
        script(say="too long", code=1),
        {"type": "code-grader", "command": f"{shlex.quote(sys.executable)} grade.py", "say": "fine"},
    ]
    return crossed([said], checks, criteria="Be done", expected_output={"n": 1}, metadata={"maxWords": 3})


def inputs() -> list[dict]:
    file, anything = {"type": "file", "value": "notes.md"}, has("☃", negate=True)
    talk = [{"role": role, "content": f"Own: {role}"} for role in ("system", "user", "assistant", "user")]
    variables = {"who": {"name": "Ada", "age": 36}}
    return [
        test("text", 'It\'s $(date) `x` "quoted"', anything),
        test("messages", talk, anything),
        test("one-message", {"role": "user", "content": "Hello"}, anything),
        test("mapping", {"order": {"id": 7}}, anything),
        test("vars", "{{ who.name }} is {{who.age}}: {{ who }} {{ other }}", anything, vars=variables),
        test("whole-var", "{{ who }}", anything, vars=variables),
        test("env", "Is it ${{ WORD }}?", has("${{ WORD }}", weight="${{ WEIGHT }}"), has("☃")),
        test(
            "file", [*talk[:1], {"role": "user", "content": [file, {"type": "text", "value": "How long?"}]}], anything
        ),
        "file://more/*.yaml",
        "file://more/rows.jsonl",
    ]


def judges() -> list[dict]:
    ranged = {"id": "depth", "outcome": "SAY:depth=7", "weight": 3, "score_ranges": {"0": "Thin", "6": "Deep"}}
    items = [{"id": "a", "outcome": "SAY:a=1", "weight": 4}, {"id": "b", "outcome": "SAY:b=0", "required": False}]
    return [
        *(test(f"implicit{score}", "a", criteria=f"SAY:all={score}") for score in (7, 8)),
        test("texts", "a", "SAY:rubric-1=1", has("a"), "SAY:rubric-2=0", "SAY:rubric-3=1"),
        test("items", "a", {"type": "rubrics", "criteria": items}),
        test("negated", "a", {"type": "rubrics", "criteria": items, "negate": True}),
        test("ranges", "a", {"type": "llm-grader", "rubrics": [ranged]}),
        test("own-rubrics", "a", has("z"), rubrics=["SAY:rubric-1=1"]),
        test("prompt", "a", {"type": "llm-grader", "prompt": "SAY:all=9"}, criteria="Unused"),
        test("template", "SAY:all=6", {"type": "llm-grader", "prompt": "file://judge.md", "target": "judge"}),
        test("unreadable", "a", {"type": "llm-grader", "prompt": "SAY:other=1"}),
    ]


def conversations() -> list[dict]:
    turns = [{"input": "I am Ada", "assertions": [has("Ada")]}, {"input": "Two", "assertions": [has("☃")]}]
    turns += [{"input": "Three"}, {"input": "Four", "assertions": [has("Two"), "SAY:criterion-1=1"]}]
    settings = (
        *({}, {"aggregation": "min"}, {"on_turn_failure": "stop"}, {"window_size": 1}, {"window_size": 2}),
        {"assertions": [{"type": "regex", "value": r"user: Two\n\nassistant: "}]},
        {"assertions": [has("Ada", negate=True, required=True)], "execution": {"threshold": 0.6}},
        {"aggregation": "max", "turns": turns[:2]},
    )
    opening = [{"role": "system", "content": "Own: be brief"}]
    talks = [
        test(f"talk{number}", opening, mode="conversation", turns=turns) | one for number, one in enumerate(settings)
    ]
    return [*talks, test("text-first", "Hello", mode="conversation", turns=turns[:1])]


def suites(url: str) -> dict:
    grader = {"grade.py": GRADER, ".agentv/templates/style.yaml": _yaml({"assertions": [has("a", weight=2)]})}
    more = {
        "more/a.yaml": _yaml([test("listed", "a", has("a"))]),
        "more/rows.jsonl": json.dumps(test("row", "a", has("z"))),
    }
    fields = [
        {"type": "field-accuracy", "fields": FIELDS, "aggregation": one}
        for one in ("weighted_average", "all_or_nothing")
    ]
    hook = {"command": ["python", "seed.py", "{{test_id}}"]}
    shared = [
        test("own", "a", has("a"), input_files=["notes.md"]),
        test("skips", "a", has("a"), execution={"skip_defaults": True}),
    ]
    trials = [test(f"trial{number}", said, has("y")) for number, said in enumerate(("y,y,y", "n,n,y", "n,n,n"))]
    # AgentV keeps one answer for a test, whatever the number of targets, so both give the same.
    matrix = [test("both", "Red, green", has("Red")), test("one", "a", has("z"), execution={"targets": ["copy"]})]
    return {
        "text": suite(url, "copy", crossed(TEXTS, TEXT_CHECKS)),
        "tools and metrics": suite(url, "copy", crossed(RUNS, RUN_CHECKS)),
        "fields": suite(url, "copy", crossed(READINGS, fields, expected_output=INVOICE)),
        "scores": suite(url, "copy", scores(), grader),
        "code graders": suite(url, "copy", scripts(), grader),
        "inputs to a model": suite(url, "model", inputs(), more),
        "inputs to a command": suite(url, "words", inputs(), more),
        "matrix": suite(url, ["mock", "copy"], matrix),
        "alias": suite(url, "alias", matrix[:1]),
        "defaults": suite(url, "words", shared, input=[{"role": "system", "content": "Own: x"}], assertions=[has("z")]),
        "judges": suite(url, "copy", judges(), {"judge.md": "Grade this: {{ output }}"}),
        "conversations": suite(url, "model", conversations()),
        "hooks": suite(
            url,
            "seeded",
            [test(name, "Hi", has(name)) for name in ("one", "two")],
            {"seed.py": SEED},
            execution={"workers": 1},
            workspace={"hooks": dict.fromkeys(("before_all", "before_each", "after_each"), hook)},
        ),
        "trials": suite(url, "next", trials, execution={"trials": {"count": 3}}),
    }
