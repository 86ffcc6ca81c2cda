"""`evalens audit`."""

import pytest

from programs.helpers import audit, evaluate, program
from running.helpers import ECHO, case
from support.servers import rules

DOUBLER = "number = int(input())\nprint(number * 2)\n"
CASES = [
    {"id": "small", "input": "2", "assert": [{"type": "number", "value": 4, "label": "small"}]},
    {"id": "large", "input": "50", "assert": [{"type": "number", "value": 100, "label": "large"}]},
]


def fault(name, new, dimension="large"):
    patch = [{"file": "main.py", "old": "number * 2", "new": new}]
    return {"name": name, "patch": patch} | ({"dimension": dimension} if dimension else {})


def controlled(project, *faults, reference=DOUBLER, cases=CASES, **keys):
    project.write("right/main.py", reference)
    controls = {"reference": {"candidate": "right"}, "faults": list(faults)}
    return project.suite({"target": program(project, "unfinished"), "controls": controls, **keys, "cases": cases})


def outcomes(trials):
    return {name: one["outcome"] for name, one in trials.items()}


def test_a_fault_must_fail_in_its_own_dimension_and_a_crash_is_no_detection(project):
    controlled(
        project,
        fault("squares", "number**2"),
        fault("anywhere", "number**2", None),
        fault("elsewhere", "number**2", "small"),
        fault("harmless", "number + number"),
        fault("crashes", "number / 0"),
    )
    code, trials = audit(project, "--trust-local")
    assert (code, trials["squares"]["evidence"]) == (1, ["large"])
    assert list(outcomes(trials).values()) == ["passed", "detected", "detected", "missed", "missed", "crashed"]
    assert not (project.root / ".evalens").exists()
    assert audit(project, "--trust-local", "--every-case")[1]["elsewhere"]["score"] == 0.5


def test_a_reference_that_fails_proves_nothing(project):
    controlled(project, fault("squares", "number**2"), reference=DOUBLER.replace("2)", "2 + 1)"))
    code, trials = audit(project, "--trust-local")
    assert (code, outcomes(trials)) == (1, {"reference": "failed", "squares": "missed"})


def test_a_failed_assertion_that_does_not_fail_its_case_is_no_detection(project):
    lenient = CASES[1] | {"threshold": 0.5, "assert": [*CASES[1]["assert"], {"type": "is-json"}]}
    assert (
        outcomes(audit(controlled(project, fault("squares", "number**2"), cases=[lenient]), "--trust-local")[1])[
            "squares"
        ]
        == "missed"
    )


def test_an_assertion_that_the_reference_fails_too_detects_nothing(project):
    checks = [{"type": "number", "value": 7, "label": "wrong"}, *CASES[1]["assert"]]
    faults = (fault(name, "number**2", name) for name in ("wrong", "large"))
    controlled(project, *faults, cases=[CASES[1] | {"threshold": 0.5, "assert": checks}])
    code, trials = audit(project, "--trust-local")
    assert (code, outcomes(trials)) == (1, {"reference": "passed", "wrong": "missed", "large": "detected"})


def test_a_case_that_fails_by_its_scores_alone_detects_a_fault(project):
    project.write("check.py", "def rate(text): return 1 if int(text) == 100 else 0.6")
    graded = CASES[1] | {"threshold": 0.8, "assert": [{"type": "python", "function": "check.py:rate"}]}
    assert audit(controlled(project, fault("squares", "number**2", None), cases=[graded]), "--trust-local")[0] == 0


def test_what_cannot_run_is_an_error(project):
    code, trials = audit(controlled(project, fault("squares", "number**2")))
    assert (code, set(outcomes(trials).values())) == (2, {"error"})


def test_controls_can_be_any_targets(project):
    project.write("app.py", "def right(text): return int(text) * 2\ndef broken(text): raise ValueError")
    faults = [
        {"name": "echoes", "target": ECHO},
        {"name": "raises", "target": {"type": "python", "function": "app.py:broken"}},
    ]
    project.suite(
        {"target": {"type": "python", "function": "app.py:right"}, "controls": {"faults": faults}, "cases": CASES}
    )
    code, trials = audit(project)
    assert (code, outcomes(trials)) == (2, {"reference": "passed", "echoes": "detected", "raises": "error"})


@pytest.mark.parametrize(
    ("keys", "severity", "text"),
    [
        ({"dimension": "larg"}, "error", '"larg"'),
        ({"name": "reference"}, "error", '"reference"'),
        ({"candidate": "gone", "patch": []}, "error", '"gone"'),
        ({"patch": [{"file": "main.py", "old": "number", "new": ""}]}, "warning", '"number"'),
        ({"patch": [{"file": "other.py", "old": "number", "new": ""}]}, "warning", '"other.py"'),
    ],
)
def test_a_mistake_in_a_control_is_underlined_and_passes_no_audit(project, keys, severity, text):
    controlled(project, fault("squares", "number**2") | keys)
    assert [(one["severity"], one["text"]) for one in project.check()] == [(severity, text)]
    assert audit(project, "--trust-local")[0] == 2


def test_without_controls_it_marks_each_case_that_accepts_damage_and_calls_no_target(project, serve):
    server = serve(lambda request: {"answer": request.json["said"]})
    target = server.http(body={"said": "{{ input }}"}, response={"output": "$.answer"})
    project.write("check.py", "def is_long(text): return len(text) > 20")
    cases = [
        case("exact", "It takes 14 days.", [{"type": "equals", "value": "It takes 14 days."}]),
        case("negative", "Order 7 has left.", [{"type": "not-contains", "value": "error"}]),
        case("start", "Paris, as it has been since 987.", [{"type": "contains", "value": "Paris"}]),
        case("response", "5 euros", [{"type": "equals", "of": "response", "path": "$.answer", "value": "5 euros"}]),
        case("code", "A long enough answer, surely.", [{"type": "python", "function": "check.py:is_long"}]),
        case("fails", "no", [{"type": "equals", "value": "yes"}]),
    ]
    project.suite({"target": target, "cases": cases})
    assert audit(project)[0] == 2
    project.run()
    calls = len(server.requests)
    code, trials = audit(project)
    assert (code, len(server.requests), trials["fails"]["outcome"]) == (1, calls, "skipped")
    cut, numbers = "an output that is cut off", "changed numbers"
    assert {name: one["evidence"] for name, one in trials.items() if one["outcome"] == "accepts"} == {
        "negative": ["an empty output", "a refusal", "another case's output", numbers, cut],
        "start": [numbers, cut],
        "code": ["a refusal"],
    }
    assert audit(project, "--case", "exact")[0] == 0
    assert "a.eval.yaml:" in project.cli("audit").stdout
    assert project.run("--regrade")["start"]["output"] == "Paris, as it has been since 987."


def test_paid_assertions_are_asked_only_on_request(project, serve):
    judge = serve(rules(True))
    evaluate(project, ECHO, [case("judged", "Hello.", [{"type": "judge", "value": "Greets."}])], judge=judge.openai())
    code, trials = audit(project)
    assert (code, trials["judged"]["outcome"], len(judge.requests)) == (2, "skipped", 1)
    code, trials = audit(project, "--paid")
    assert (code, trials["judged"]["outcome"], len(judge.requests) > 1) == (1, "accepts", True)


def test_a_stale_output_is_not_audited_and_a_check_that_crashes_detects_nothing(project):
    project.write("check.py", "def is_even(text): return int(text) % 2 == 0")
    cases = [case("crashes", "2", [{"type": "python", "function": "check.py:is_even"}]), case("stale")]
    evaluate(project, ECHO, cases)
    project.suite({"target": ECHO, "cases": [cases[0], case("stale", "ok, but new")]})
    code, trials = audit(project)
    assert (code, outcomes(trials)) == (2, {"crashes": "error", "stale": "skipped"})


def test_a_check_that_fails_the_undamaged_output_too_detects_nothing(project):
    project.write("check.py", "import os\ndef is_made(text): return os.path.exists('made.txt')")
    made = project.write("made.txt", "")
    evaluate(project, ECHO, [case("a", "ok", [{"type": "python", "function": "check.py:is_made"}])])
    made.unlink()
    code, trials = audit(project)
    assert (code, "even its undamaged output" in trials["a"]["message"]) == (2, True)
