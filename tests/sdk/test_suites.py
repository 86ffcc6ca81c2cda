"""Suites that are built in code."""

import copy
import dataclasses
import functools
import inspect
import json
import pickle
import sys
from pathlib import Path

import pytest

import evalens as ev
from support.servers import Reply, embeds, rules, says


def here():
    return inspect.currentframe().f_back.f_lineno


def python(code):
    return f'"{sys.executable}" -c "{code}"'


def shouting(*cases, **keys):
    return ev.Suite(list(cases), **{"target": str.upper, "assertions": [ev.Equals()], **keys})


GOOD, BAD = ev.Case("a", id="good", expected="A", tags=["smoke"]), ev.Case("b", id="bad", expected="?")


def test_a_run_returns_data_and_neither_prints_nor_writes(project, capfd):
    seen = []
    report = ev.run(shouting(GOOD, BAD), on_result=seen.append)
    assert [(one.case, one.target, one.status, one.output) for one in report] == [
        ("good", "upper", "passed", "A"),
        ("bad", "upper", "failed", "B"),
    ]
    assert sorted(seen, key=lambda one: one.order) == report.results
    assert (report.exit_code, bool(report), bool(report["good"]), bool(report["bad"])) == (1, False, True, False)
    assert "1 passed, 1 failed" in str(report) and "\x1b" not in str(report)
    assert json.loads(json.dumps(report.to_json()))["results"][1] == report["bad"].to_json()
    assert capfd.readouterr() == ("", "")
    assert list(project.root.iterdir()) == []


@pytest.mark.parametrize(("wanted", "passes"), [("b", True), ("c", False)])
def test_whatever_has_a_verdict_is_true_only_if_it_passed(project, wanted, passes):
    def suite(value):
        case = {"id": "a", "input": "b", "assert": [{"type": "equals", "value": value}]}
        project.suite({"target": {"type": "echo"}, "metrics": {"pass_rate": {"min": 1}}, "cases": [case]})
        return project.root

    ev.run(suite("c" if passes else "b"), store=True)
    report, history, stream = ev.run(suite(wanted), store=True), ev.History(), ev.stream(project.root)
    with pytest.raises(ev.UsageError, match="Read the stream first"):
        assert stream
    list(stream)
    (change,) = ev.compare("latest~1").of_kind("changed" if passes else "regression")
    verdicts = [stream, stream.summary, history.runs()[0], history.runs()[0].summary, change.after]
    for one in (report, history.report()):
        gate = next(metric for metric in one.summary.metrics if metric.name == "pass_rate")
        verdicts += [one.summary, gate, one["a"].attempts[0], one["a"].attempts[0].assertions[0]]
    assert [bool(one) for one in verdicts] == [passes] * len(verdicts)


def test_a_plan_is_false_if_a_case_has_a_mistake(project):
    project.suite({"target": {"type": "echo"}, "cases": [{"id": "a", "input": "b", "assert": [{"type": "no-such"}]}]})
    assert ev.dry_run(shouting(GOOD)) and not ev.dry_run(project.root)


@pytest.mark.parametrize("is_in_a_file", [False, True])
def test_a_report_can_be_pickled_and_copied(project, is_in_a_file):
    suite = shouting(GOOD, BAD, metrics={"pass_rate": ev.Metric(min=1)})
    if is_in_a_file:
        suite = "a.eval.yaml"
        head = "target: {type: echo}\nmetrics: {pass_rate: {min: 1}}\ncases:\n"
        project.write(suite, head + "  - {id: bad, input: b, assert: [{type: equals, value: c}]}\n")
    report = ev.run(suite, baseline=ev.run(suite))
    for twin in (pickle.loads(pickle.dumps(report)), copy.deepcopy(report)):
        assert (twin.results, twin.summary, str(twin)) == (report.results, report.summary, str(report))
        assert not twin and not twin["bad"] and not twin["bad"].assertions[0]


def test_a_failure_points_at_its_line_of_python():
    check, check_line = ev.Contains("x"), here()
    case, case_line = ev.Case("a", assertions=[check]), here()
    (result,) = ev.run(ev.Suite([case], target=ev.Echo()))
    assert (result.file, result.line, result.assertions[0].line) == (Path(__file__), case_line, check_line)


@dataclasses.dataclass
class Answer:
    text: str


class Bot:
    def __call__(self, text):
        return text * 2


async def doubles(text):
    return text * 2


def streams(text):
    yield from (text, text)


@pytest.mark.parametrize(
    ("target", "name", "expected"),
    [
        (doubles, "doubles", "aa"),
        (streams, "streams", "aa"),
        (Bot(), "Bot", "aa"),
        (functools.partial(doubles), "doubles", "aa"),
        (Answer, "Answer", {"text": "a"}),
        (ev.PythonTarget(doubles, name="twice"), "twice", "aa"),
    ],
)
def test_any_callable_is_a_target(target, name, expected):
    (result,) = ev.run(shouting(ev.Case("a", expected=expected), target=target))
    assert (result.target, result.status) == (name, "passed")


@pytest.mark.parametrize(
    ("check", "status"),
    [
        (str.isupper, "passed"),
        (lambda output, context: context["expected"] == output, "passed"),
        (lambda output: 0.2, "failed"),
        (lambda output: {"pass": False, "reason": "No."}, "failed"),
        (ev.Not(str.islower), "passed"),
        (ev.Not(ev.Not(str.islower)), "failed"),
        (lambda output: None, "error"),
        (lambda output: "False", "error"),
        (ev.Not(lambda output: 1 / 0), "error"),
        (lambda output: sys.exit(0), "error"),
    ],
)
def test_any_callable_is_an_assertion(check, status):
    assert ev.run_case(shouting(assertions=[check]), GOOD).status == status


def test_a_target_that_raises_is_an_error_of_its_case_alone():
    report = ev.run(shouting(GOOD, BAD, target=lambda text: {"a": "A"}[text]))
    assert ([one.status for one in report], report.exit_code) == (["passed", "error"], 2)
    assert "KeyError" in report["bad"].reason


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (ev.Case(id="empty", assertions=[ev.Contains("a")]), ["Case `empty`", "`input`", "`turns`"]),
        (ev.Case("a"), ["Case 2", "check"]),
        (ev.Case("a", asertions=[ev.Contains("a")]), ["`asertions`"]),
        (ev.Case("a", assertions=[ev.Regex("(")]), ["assert[0].value"]),
        (ev.Case("a", assertions=[ev.IsJson]), ["`IsJson` is a class"]),
        (ev.Case(input_json={"a": {1}}, assertions=[ev.IsJson()]), ["input_json.a", "`set`"]),
        (ev.Case("a", assertions=[ev.Number(float("nan"))]), ["`nan`"]),
        (ev.Case("a", id="first", assertions=[ev.IsJson()]), ["first", "by case 1"]),
        (ev.Case("a", assertions=[ev.Judge("Is polite.")]), ["judge"]),
        (ev.Case(Path("absent.md"), assertions=[ev.IsJson()]), ["absent.md"]),
    ],
)
def test_a_mistake_is_refused_before_any_call(case, words):
    calls = []
    suite = ev.Suite([ev.Case("a", id="first", assertions=[ev.IsJson()]), case], target=calls.append)
    with pytest.raises(ev.SuiteError) as raised:
        ev.run(suite)
    assert all(word in str(raised.value) for word in words), raised.value
    assert {one.file for one in raised.value.diagnostics} == {Path(__file__)}
    assert [one for one in ev.check(suite) if one.severity == "error"] == raised.value.diagnostics
    assert calls == []


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"case": "god"}, ev.UsageError, "`good`"),
        ({"tag": []}, ev.UsageError, "`tag`"),
        ({"concurrency": 0}, ev.UsageError, "`concurrency`"),
        ({"budget_usd": float("nan")}, ev.UsageError, "`budget_usd`"),
        ({"target": str.lower}, ev.UsageError, "replace"),
        ({"tags": "smoke"}, TypeError, "`tag`"),
        ({"on_result": doubles}, ev.UsageError, "run_async"),
    ],
)
def test_a_bad_option_is_refused(options, error, words):
    with pytest.raises(error, match=words):
        ev.run(shouting(GOOD), **options)


def test_no_cases_is_not_a_pass():
    with pytest.raises(ev.UsageError, match="cases"):
        ev.run(shouting())
    assert not ev.run(shouting(GOOD.replace(skip="Later.")))


def test_selection_and_one_case():
    suite = shouting(GOOD, BAD, target=[str.upper, str.lower])
    assert [(one.case, one.target) for one in ev.run(suite, tag="smoke", target="lower")] == [("good", "lower")]
    assert len(ev.run(suite, sample=1).results) == 2
    assert ev.run_case(suite, "good", target="upper").passed
    with pytest.raises(ev.UsageError, match="2 results"):
        ev.run_case(suite, "good")


@pytest.mark.parametrize(
    ("keys", "score"),
    [({}, 0.667), ({"aggregation": "min"}, 0), ({"aggregation": "max"}, 1), ({"on_turn_failure": "stop"}, 0.333)],
)
def test_turns(keys, score):
    bot = ev.PythonTarget(lambda request: {"output": str(len(request["messages"]))}, protocol="json")
    turns = [ev.Turn("Hi", assertions=[ev.Equals(count)]) for count in (1, 0, 5)]
    assert round(ev.run_case(ev.Suite(target=bot), ev.Case(turns=turns, **keys)).score, 3) == score


def test_hooks_run_in_the_suites_folder(tmp_path):
    names = ["before_all", "before_each", "after_each", "after_all"]
    hooks = {name: ev.Hook(python(f"print('{name}', file=open('log', 'a'))"), timeout=30) for name in names}
    assert ev.run_case(shouting(GOOD, BAD, folder=tmp_path, **hooks), "good")
    assert (tmp_path / "log").read_text().split() == names


def test_prompts_by_models_over_rows_with_a_gate(project, serve):
    server = serve(says("billing"))
    project.write("tickets.csv", "text,label\nPay,billing\nCrash,bug\n")
    suite = ev.Suite(
        [ev.Case("{{ text }}", id="ticket", each=Path("tickets.csv"), expected="{{ label }}")],
        target=[server.openai(name="one"), ev.Anthropic("mock", base_url=server.url, name="two")],
        prompts={"file": project.write("p.md", "Label: {{ input }}"), "chat": [ev.Message("user", "{{ input }}?")]},
        assertions=[ev.Equals(label="intent")],
        metrics={"pass_rate": ev.Metric(min=0.5), "intent": ev.Metric(confusion=True)},
    )
    assert (ev.dry_run(suite).calls, server.requests) == (8, [])
    report = ev.run(suite)
    assert (report.passed, report.summary.failed, report["ticket[2]", "two/chat"].status) == (True, 4, "failed")
    assert {one.classes["billing"].precision for one in report.summary.metrics if one.name == "intent"} == {0.5}
    assert any(b"Label: Crash" in one.body for one in server.requests)


def test_mocked_tools(serve):
    server = serve(says("", calls=[("weather", {"city": "Oslo"})]), says("It snows."))
    model = ev.OpenAi("mock", base_url=f"{server.url}/v1", tools=[ev.Tool("weather")])
    checks = [ev.ToolCalled("weather", args={"city": "Oslo"}), ev.ToolCalls([ev.Call("weather")]), ev.Tokens(max=30)]
    assert ev.run_case(ev.Suite(target=model), ev.Case("Oslo?", mocks=[ev.Mock("weather", "Snow")], assertions=checks))
    assert server.requests[1].json["messages"][-1]["content"] == "Snow"


def test_the_budget_keeps_finished_results(serve):
    model = serve(says("A")).openai(max_tokens=5, price=ev.Price(0, 200_000))
    report = ev.run(shouting(*(GOOD.replace(id=str(n)) for n in range(4)), target=model, budget_usd=2.5))
    assert (report.summary.passed, report.summary.skipped, report.summary.cost_usd, report.exit_code) == (2, 2, 2, 2)


def test_repeats():
    answers = iter("AAB")
    result = ev.run_case(shouting(target=lambda _: next(answers), repeat=3, min_passes=2), GOOD)
    assert (result.passed, result.passes, result.is_flaky, len(result.attempts)) == (True, 2, True, 3)


def test_a_secret_that_is_echoed_stays_out_of_the_report(serve, monkeypatch):
    monkeypatch.setenv("APP_TOKEN", "hunter2-hunter2-hunter2")
    server = serve(lambda request: Reply(request.headers["authorization"]))
    report = ev.run(shouting(GOOD, target=ev.HttpTarget(server.url, headers={"Authorization": "${env:APP_TOKEN}"})))
    assert server.requests[0].headers["authorization"] == "hunter2-hunter2-hunter2"
    assert "hunter2" not in f"{report} {report.to_json()} {report['good'].attempts}"


@pytest.mark.parametrize(
    "target",
    [
        ev.OpenAi("small", api_key="hunter2"),
        ev.HttpTarget(name="small", url="http://ada:hunter2@localhost", headers={"Authorization": "hunter2"}),
        [{"type": "command", "name": "small", "command": ["app"], "env": {"TOKEN": "hunter2"}}],
    ],
)
def test_what_pytest_prints_of_a_suite_has_no_credential(target):
    shown = repr(ev.Suite([ev.Case("a")], target=target))
    assert "small" in shown and "hunter2" not in shown


def test_text_arrives_as_it_was_given():
    text = "{{ x }} ${env:HOME} \u2028 \x85 \x00 \r\n \U0001f600"
    assert ev.run_case(ev.Suite(target=lambda given: given), ev.Case(text, assertions=[bool])).output == text


@pytest.mark.parametrize(
    ("output", "check", "options", "status"),
    [
        ("Paris", ev.Regex("^P"), {}, "passed"),
        ("Paris", ev.Equals(), {"expected": "Rome"}, "failed"),
        ("", ev.Length(max=0), {}, "passed"),
        ({"total": 1.5}, ev.Number(1.4, tolerance=0.2, path="$.total"), {}, "passed"),
        ("Done", ev.ToolCalled("pay"), {"tool_calls": [{"name": "pay", "args": {}}]}, "passed"),
        ("Done", ev.Not(ev.ToolCalled("pay")), {}, "error"),
        ("Done", ev.Cost(max=1), {}, "error"),
    ],
)
def test_grade(output, check, options, status):
    assert ev.grade(output, check, **options).status == status


@pytest.mark.parametrize("arguments", [("Paris",), (None, ev.IsJson()), ("Paris", ev.Latency(max=1))])
def test_a_grade_that_would_check_nothing_is_refused(arguments):
    with pytest.raises(ev.UsageError):
        ev.grade(*arguments)


def test_judge(serve):
    server = serve(lambda request: rules(b"Is short" in request.body, reason="So I say."))
    result = ev.judge("Paris", ["Is short.", "Rhymes."], context="The atlas", judge=server.openai())
    assert [one.status for one in result.assertions] == ["passed", "failed"]
    assert "So I say." in result.reason and b"The atlas" in server.requests[0].body
    assert ev.judge("Paris", "Is short.", judge=lambda prompt: {"pass": True, "score": 1, "reason": "Yes."})
    assert ev.judge("Paris", "Is short.", judge=lambda prompt: "Sure!").status == "error"


def test_similar(serve):
    server = serve(embeds(lambda text: [1, 0] if "cat" in text else [0, 1]))
    results = [ev.grade(text, ev.Similar("cat"), embeddings=server.embeddings()) for text in ("a cat", "a dog")]
    assert [one.status for one in results] == ["passed", "failed"]


def test_closures_of_one_function_stay_apart():
    targets = [ev.PythonTarget(lambda _, text=text: text, name=text) for text in "AB"]
    assert [one.output for one in ev.run(shouting(GOOD, target=targets))] == ["A", "B"]
