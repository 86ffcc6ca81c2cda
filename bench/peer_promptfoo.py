"""Suites for promptfoo, which leave out what docs/other-tools.md lists as different. See peers.py."""

import json
import re
from pathlib import Path

NAME = "promptfoo"
PROGRAM = "promptfoo/dist/src/entrypoint.js"
ENV = {f"PROMPTFOO_DISABLE_{name}": "true" for name in ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")}
CONFIG = "promptfooconfig.yaml"


def run(suite: str) -> list[str]:
    return ["eval", "-c", suite, "--no-cache", "--no-table", "--no-share", "--no-progress-bar", "-o", "out.json"]


def check(suite: str) -> list[str]:
    return ["validate", "-c", suite]


def verdicts(folder: Path) -> list[tuple]:
    found = []
    for row in json.loads((folder / "out.json").read_text("utf-8"))["results"]["results"]:
        status = "passed" if row["success"] else "error" if row["failureReason"] == 2 else "failed"
        output = (row.get("response") or {}).get("output")
        text = output if isinstance(output, str) else json.dumps(output, separators=(",", ":"), ensure_ascii=False)
        found.append(_verdict(row["testCase"]["metadata"], status, row["score"], text))
    return found


def verdict_of(result: dict) -> tuple:
    return _verdict(result["metadata"], result["status"], result["score"], result["output"])


def _verdict(metadata: dict, status: str, score: float, output: str) -> tuple:
    """promptfoo reports the output as a test's transform left it, and evalens as the provider gave it."""
    if status == "error":
        return metadata.get("name"), status
    return metadata.get("name"), status, round(score, 6), None if "transformed" in metadata else output


def answer(path: str, body: dict) -> dict:
    """A model that says what it was asked, and a judge that says what its criterion tells it to."""
    if path.endswith("/embeddings"):
        texts = body["input"] if isinstance(body["input"], list) else [body["input"]]
        vectors = [[text.count(letter) + 0.01 for letter in "aeiou"] for text in texts]
        return {"data": [{"index": index, "embedding": one} for index, one in enumerate(vectors)], "usage": {}}
    if path.startswith("/app"):
        return {"reply": {"text": json.dumps([path, body], sort_keys=True)}}
    if path.endswith("/messages"):
        return _anthropic(body)
    message = {"role": "assistant", "content": json.dumps(body, sort_keys=True)}
    if body["model"] == "judge":
        message["content"] = _ruling(" ".join(one["content"] for one in body["messages"]))
    elif body.get("tools"):
        call = {"id": "1", "type": "function", "function": {"name": "look_up", "arguments": '{"id": 7}'}}
        message |= {"content": None, "tool_calls": [call]}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    return {
        "choices": [{"message": message, "finish_reason": "tool_calls" if body.get("tools") else "stop"}],
        "usage": usage,
    }


def _anthropic(body: dict) -> dict:
    def text(content) -> str:
        return content if isinstance(content, str) else "".join(block["text"] for block in content)

    said = [text(body.get("system", "")), *(text(one["content"]) for one in body["messages"]), body["max_tokens"]]
    blocks = [{"type": "text", "text": json.dumps(said)}]
    return {
        "type": "message",
        "content": blocks,
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }


def _ruling(asked: str) -> str:
    reply = bytes.fromhex(re.search(r"SAY([0-9a-f]+)", asked)[1]).decode()
    return '{"steps":["Read the reply."]}' if '{"steps"' in asked and "Read the reply." not in asked else reply


def says(reply) -> str:
    return "SAY" + (reply if isinstance(reply, str) else json.dumps(reply)).encode().hex()


def test(name: str, *checks: dict, **keys) -> dict:
    metadata = {"name": name} | ({"transformed": True} if "transform" in keys.get("options", ()) else {})
    return {"metadata": metadata, "assert": list(checks) or [ANYTHING], **keys}


def on(output: str, kind: str, value=None, **keys) -> dict:
    check = {"type": kind, **({} if value is None else {"value": value}), **keys}
    return test(f"{check} on {output!r}", check, vars={"out": output})


def has(value: str, **keys) -> dict:
    return {"type": "contains", "value": value, **keys}


ANYTHING = {"type": "not-contains", "value": "☃"}
ECHO = {"providers": ["echo"], "prompts": ["{{out}}"]}
SCHEMA = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer", "nullable": True}}}
OUTPUTS = ("Red, green", " red ", '{"n": 1}', 'See {"n": "1"} and {"n": null}', "😀 naïve", "12")
CHECKS = (
    *(("equals", "red"), ("equals", 12), ("equals", {"n": 1.0}), ("contains", "red"), ("icontains", "RED")),
    *(("contains-any", "blue, green"), ("contains-all", ["Red", "green"]), ("icontains-all", '"red, g",EEN')),
    *(("starts-with", "red"), ("regex", r"^.. na\W"), ("regex", r"\b\d+$"), ("is-json", None), ("is-json", SCHEMA)),
    *(("contains-json", SCHEMA), ("levenshtein", "red"), ("word-count", 2), ("word-count", {"min": 2, "max": 3})),
    *(("javascript", "output.length / 10"), ("javascript", "JSON.parse(output).n === 1")),
    ("javascript", "const n = output.length; n > 8;"),
    ("javascript", "const long = output.length > 8;\nreturn {pass: long, score: 0.3, reason: context.vars.out};"),
    ("javascript", "({pass: true, score: 1})"),
    ("python", "len(output) > 8"),
    ("python", "{'pass': True, 'score': 1}"),
)
TEMPLATES = (
    "{{ l }} {{ o }} {{ yes }} {{ two }} {{ o.nope }}|{{ o.nope.x }}",
    "{{l}} {{ o }} {{ yes }} {{ two }} {{ n }}: {a} {{ s }}}",
    "{{ l | dump }} {{ o | dump(2) }} {{ s | dump }}",
    "{% if none_ %}a{% elseif [] %}b{% endif %}",
    "{{ l.length }} {{ l.join('-') }} {{ s.toUpperCase() }} {{ l[1] }}{{ l[-1] }}",
    "{% for k, v in o %}{{ k }}={{ v }};{% endfor %}",
    "{{ s + n }} {{ n == '7' }} {{ n === '7' }} {{ 0 < n < 5 }} {{ n - 1 }}",
    "{% set x = 1 %}{% for a in l %}{% set x = x + 1 %}{{ loop.index }}{{ ',' if not loop.last }}{% endfor %}{{ x }}",
    "{{ nope | default('none') }} {{ nope or s }} {{ 'a' in l }} {{ 'hi' in s }}",
    "{{ (j | load).k | upper }} {{ s | title }}",
    "{{ '{{kept}}' }} {{ '\\d\\\\' }}\n",
    "{% raw %} {{ s }} {% endraw %} {# gone #} {{- s | replace('hi', 'yo') | length }}\n",
    '[{"role": "user", "content": "{{ quote }}", "n": 1.0}]',
    "{{ chained }} {{ l | first }}{{ l | last }} {{ l | join }} {{ n * 1.5 }}",
)
VARIABLES = {"l": ["a", "b"], "o": {"k": 1}, "s": "hi there", "n": 7, "yes": True, "two": 2.0, "j": '{"k": "v"}'}
VARIABLES |= {"quote": 'say "hi"\n', "chained": "{{ s }}, {{ s | upper }}, {{ n }}"}


def suites(url: str) -> dict[str, dict]:
    return {
        "assertions": _assertions(),
        "scores": _scores(),
        "templates": _templates(),
        "files": _files(),
        "providers": _providers(url),
        "judges": _judges(url),
    }


def _assertions() -> dict:
    tests = [on(out, prefix + kind, value) for kind, value in CHECKS for prefix in ("", "not-") for out in OUTPUTS]
    return {CONFIG: ECHO | {"tests": tests}}


def _scores() -> dict:
    half = {"type": "javascript", "value": "0.5"}
    either = {"type": "assert-set", "threshold": 0.5, "assert": [has("a"), has("z")]}
    lists = {
        "all": [has("a"), has("b")],
        "one": [has("a"), has("z", weight=3)],
        "graded": [has("a", weight=2), half],
        "weightless": [has("a"), has("z", weight=0)],
        "set": [either, has("b")],
        "strict set": [{"type": "assert-set", "weight": 2, "assert": [has("a"), has("z"), half]}, has("b")],
        "above one": [{"type": "javascript", "value": "3"}, has("z")],
        "raises": [has("a"), {"type": "javascript", "value": "output.no.such"}],
        "own transform": [has("ABC", transform="output.toUpperCase()"), has("a")],
        "block scalars": [{"type": "python", "value": "return True\n"}, {"type": "javascript", "value": "true\n"}],
        "null transform": [has("a", transform="null")],
    }
    tests = [
        test(f"{name} at {threshold}", *checks, vars={"out": "abc"}, **({"threshold": threshold} if threshold else {}))
        for name, checks in lists.items()
        for threshold in (None, 0.25, 0.8)
    ]
    parsed = [{"type": "javascript", "value": "output.n === 1"}, has('{"n":1}'), has("2", transform="output.n + 1")]
    tests.append(test("parsed", *parsed, vars={"out": '{ "n": 1.0 }'}, options={"transform": "JSON.parse(output)"}))
    tests.append(test("canned", has("mine"), vars={"out": "x"}, providerOutput="mine"))
    tests.append(test("around", has("<x>"), vars={"out": "x"}, options={"prefix": "<", "suffix": ">"}))
    return {CONFIG: ECHO | {"tests": tests}}


def _templates() -> dict:
    files = {f"prompts/{number}.md": text for number, text in enumerate(TEMPLATES)}
    rendered = {"type": "contains-any", "value": "{{ l }},{{ n }}"}
    tests = [test("templates", rendered, vars=VARIABLES, options={"disableVarExpansion": True})]
    return {CONFIG: {"providers": ["echo"], "prompts": [f"file://{name}" for name in files], "tests": tests}, **files}


def _files() -> dict:
    scenario = {
        "config": [{"vars": {"tone": "dry"}, "assert": [has("dry")]}, {"vars": {"tone": "warm"}}],
        "tests": [test("scenario", has("tea"), vars={"thing": ["tea", "ink"]})],
    }
    config = {
        "providers": ["echo"],
        "prompts": [
            "file://prompts.txt",
            {"id": "file://chat.yaml", "label": "chat"},
            "file://prompt.js",
            "file://prompt.py:make",
        ],
        "assertionTemplates": {"calm": {"type": "icontains", "value": "CALM"}},
        "defaultTest": "file://default.yaml",
        "tests": [
            test("lists", {"$ref": "#/assertionTemplates/calm"}, vars={"thing": ["a", "b"], "tone": ["calm", "loud"]}),
            test(
                "var files", has("file://wanted.txt"), vars={"thing": "file://things/*.txt", "tone": "file://tone.yaml"}
            ),
            test("only chat", has("role"), vars={"thing": "x"}, prompts=["chat"]),
            test("no defaults", has("x"), vars={"thing": "x", "tone": "rude"}, options={"disableDefaultAsserts": True}),
            "file://more/*.yaml",
            "file://tests.csv",
            "file://tests.jsonl",
        ],
        "scenarios": [scenario],
    }
    scripts = [
        {"type": "python", "value": "file://check.py"},
        {"type": "javascript", "value": "file://check.mjs:short", "config": {"most": 30}},
    ]
    return {
        CONFIG: config,
        "prompts.txt": "Be {{tone}} about {{thing}}.\n---\n {{thing}}, {{tone}} \n",
        "chat.yaml": "- role: system\n  content: Be {{tone}}.\n- role: user\n  content: '{{thing}}'\n",
        "prompt.js": "module.exports = ({vars}) => [{role: 'user', content: vars.thing + ' {{tone}}'}];",
        "prompt.py": "def make(context):\n    return context['vars']['thing'].upper()\n",
        "default.yaml": {"vars": {"tone": "calm"}, "assert": [{"type": "not-contains", "value": "rude"}]},
        "wanted.txt": " pears \n",
        "tone.yaml": "mood: [1.0, low]\n",
        "things/a.txt": "apples\n",
        "things/b.txt": "\npears\n",
        "more/a.yaml": [test("scripts", *scripts, vars={"thing": "cake"})],
        "check.py": "def get_assert(output, context):\n    return 0.5 if context['vars']['thing'] in output else 0\n",
        "check.mjs": "export const short = async (output, context) => output.length < context.config.most;",
        "tests.jsonl": json.dumps(test("line", has("jam"), vars={"thing": "jam"})) + "\n",
        "tests.csv": "thing,__expected1,__expected2,__threshold,__metadata:name\n"
        '007,contains: 007,"not-contains-any: x, y",,csv 1\n'
        'tea,"tea, calm",fn: output.length < 30,0.5,csv 2\n'
        'ink,"levenshtein(2):ink, balm",icontains:INK,,csv 3\n',
    }


def _providers(url: str) -> dict:
    access = {"apiBaseUrl": f"{url}/v1", "apiKey": "none-needed"}
    tool = {"type": "function", "function": {"name": "look_up", "parameters": {"type": "object"}}}
    app = {
        "method": "POST",
        "headers": {"Content-Type": "application/json"},
        "body": {"q": "{{prompt}}", "who": "{{who}}"},
    }
    providers = [
        {"id": "openai:chat:plain", "config": access},
        {"id": "openai:chat:tuned", "config": access | {"temperature": 0.5, "max_tokens": 9, "passthrough": {"a": 1}}},
        {"id": "openai:chat:tools", "config": access | {"tools": "file://tools.json"}},
        {"id": "anthropic:messages:mock", "config": access | {"apiBaseUrl": url}},
        {"id": "http", "config": app | {"url": f"{url}/app", "transformResponse": "json.reply.text"}},
        {"id": f"{url}/app", "config": app | {"queryParams": {"who": "{{who}}"}}},
        {"id": "file://app.py", "config": {"mark": "!"}, "transform": "output.said"},
        {"id": "file://app.js", "config": {"mark": "?"}},
        "exec: python tool.py",
        "file://provider.yaml",
    ]
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "I am {{who}}."}]
    tests = [test("asks", has("Ada"), vars={"who": 'Ada "L" & co'}), test("fails", has("Ada"), vars={"who": "nobody"})]
    return {
        CONFIG: {"providers": providers, "prompts": ["Hello {{who}}", "file://chat.json"], "tests": tests},
        "chat.json": chat,
        "tools.json": [tool],
        "provider.yaml": {"id": "echo", "label": "loud", "transform": "output.toUpperCase()"},
        "app.py": "def call_api(prompt, options, context):\n"
        "    if context['vars']['who'] == 'nobody':\n"
        "        return {'error': 'Who?'}\n"
        "    return {'output': {'said': prompt + options['config']['mark']}}\n",
        "app.js": "module.exports = class {\n"
        "  constructor(options) { this.mark = options.config.mark; }\n"
        "  id() { return 'app'; }\n"
        "  async callApi(prompt, context) { return {output: [prompt, context.vars.who, this.mark]}; }\n"
        "};\n",
        "tool.py": "import json, sys\nprint(' ', sys.argv[1], json.loads(sys.argv[3])['vars']['who'])\n",
    }


def _judges(url: str) -> dict:
    access = {"apiBaseUrl": f"{url}/v1", "apiKey": "none-needed"}
    graders = {
        "text": {"id": "openai:chat:judge", "config": access},
        "embedding": {"id": "openai:embedding:mock", "config": access},
    }
    rulings = [
        {"pass": True, "score": 0.6},
        {"pass": False, "score": 0.9},
        {"score": 0.2},
        {"score": 0},
        {"pass": "yes"},
    ]
    checks = [("llm-rubric", says(one | {"reason": "r"}), more) for one in rulings for more in ({}, {"threshold": 0.7})]
    checks += [("factuality", says({"category": letter, "reason": "r"}), {}) for letter in "ABCDE"]
    checks += [("model-graded-closedqa", says(reply), {}) for reply in ("It does.\nY", "It does not.\nN")]
    marks = [says({"score": mark, "reason": "r"}) for mark in (6, 7, 10)]
    checks += [("g-eval", value, {}) for value in (*marks, [marks[0], marks[2]])]
    checks += [("similar", value, {}) for value in ("a banana", "ooo", ["ooo", "a banana"])]
    checks.append(
        ("llm-rubric", "x", {"rubricPrompt": "{{ rubric }} {{ output }} " + says({"pass": True, "score": 0.9})})
    )
    tests = [on("banana", prefix + kind, value, **more) for kind, value, more in checks for prefix in ("", "not-")]
    return {CONFIG: ECHO | {"defaultTest": {"options": {"provider": graders}}, "tests": tests}}


def timed(count: int) -> dict:
    case = """\
  - description: Parcel {n}
    vars:
      number: {n}
    assert:
      - type: starts-with
        value: Has
      - type: regex
        value: 'parcel \\d+'
      - type: javascript
        value: output.length < 100
"""
    head = "providers: [echo]\nprompts: ['Has parcel {{number}} left Zürich?']\ntests:\n"
    return {CONFIG: head + "".join(case.format(n=number) for number in range(count))}


def shapes() -> dict[str, dict]:
    """Other ways that people lay tests out. No two tests of these have the same assertions."""
    head = {"providers": ["echo"], "prompts": ["Has parcel {{number}} left? {{note}}"]}

    def parcel(number: int, note: str = "Thanks") -> dict:
        checks = [has(f"parcel {number}"), {"type": "not-icontains", "value": f"sorry {number}"}]
        return {"vars": {"number": number, "note": note}, "assert": checks}

    rows = "".join(f"{n},Thanks,contains: parcel {n},not-icontains: sorry {n}\n" for n in range(500))
    lines = "".join(json.dumps(parcel(n, f"It weighs {n} grams. " * 100)) + "\n" for n in range(500))
    small = {f"tests/{n}.yaml": [parcel(2 * n), parcel(2 * n + 1)] for n in range(200)}
    grid = {
        "providers": [{"id": "echo", "label": label} for label in ("first", "second")],
        "prompts": [*head["prompts"], "{% if note %}{{ note | upper }}. {% endif %}Where is parcel {{ number }}?"],
        "defaultTest": {"options": {"transform": "output.trim()"}, "assert": [has("{{ number }}")]},
        "tests": list(map(parcel, range(125))),
    }
    app = "def call_api(prompt, options, context):\n    return {'output': prompt}\n"
    return {
        "1 case, no JavaScript": {CONFIG: head | {"tests": [parcel(0)]}},
        "1,000 cases, no JavaScript": {CONFIG: head | {"tests": list(map(parcel, range(1000)))}},
        "500 rows of CSV": {
            CONFIG: head | {"tests": "file://tests.csv"},
            "tests.csv": "number,note,__expected1,__expected2\n" + rows,
        },
        "500 JSONL tests of 2 kB": {CONFIG: head | {"tests": "file://tests.jsonl"}, "tests.jsonl": lines},
        "125 tests by 2 prompts by 2 providers": {CONFIG: grid},
        "200 files of 2 tests": {CONFIG: head | {"tests": "file://tests/*.yaml"}, **small},
        "500 tests of a Python provider": {
            CONFIG: head | {"providers": ["file://app.py"], "tests": list(map(parcel, range(500)))},
            "app.py": app,
        },
    }
