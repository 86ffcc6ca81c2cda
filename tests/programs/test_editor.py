"""Programs, checkers, audits and EvalArc's files in the editor."""

import shutil

from components.programs import require
from programs.helpers import EXAMPLES
from programs.test_evalarc import HEAD, job

SUITE = "a.eval.yaml"
GENERATED = """
    target: {type: program, candidate: solution, backend: local}
    cases:
      - id: doubles
        generate: cases.py:make
        seeds: [1, 2]
        assert: [{type: number}]
"""


def doubling(project):
    project.write("solution/main.py", "print(int(input()) ** 2)")
    project.write(
        "cases.py", "def make(seed):\n open('called', 'a').write('.')\n yield {'input': seed, 'expected': seed * 2}"
    )


def test_only_the_users_setting_allows_the_host(project, editor):
    doubling(project)
    editor.open(SUITE, GENERATED)
    assert editor.click(SUITE, "id: doubles")["error"] == 2
    editor.until(lambda: any("evalens.trustLocal" in one["message"] for one in editor.diagnostics(SUITE)))


def test_generated_cases_run_on_a_click_and_go_stale_with_the_candidate(project, start_editor):
    doubling(project)
    editor = start_editor(options={"trustLocal": True})
    editor.open(SUITE, GENERATED)
    assert (editor.title(SUITE, "id: doubles"), (project.root / "called").exists()) == ("▶ Run", False)
    editor.click(SUITE, "id: doubles")
    editor.until_title(SUITE, "id: doubles", "1 failed")
    assert [(one["text"], "doubles[1/1]" in one["message"]) for one in editor.diagnostics(SUITE)] == [
        ("{type: number}", True)
    ]
    editor.replace(SUITE, "{type: number}", "{type: number, tolerance: 2}")
    editor.until_title(SUITE, "id: doubles", "2 passed")
    project.write("solution/helper.py", "")
    editor.until_title(SUITE, "id: doubles", "stale")
    assert (project.root / "called").read_text() == ".."


def test_a_checker_waits_for_a_click_and_compiler_errors_appear_on_its_lines(project, editor, cache):
    require("g++")
    right = (EXAMPLES / "comparators/lines/comparator.cc").read_text()
    wrong = right.replace("  return", "  undeclared();\n  return")
    project.write("c.cc", wrong)
    editor.texts["c.cc"] = wrong
    editor.open(
        SUITE,
        "target: {type: echo}\ncases:\n  - {id: a, input: x, expected: x, assert: [{type: checker, source: c.cc}]}",
    )
    assert editor.underlined("c.cc") == []
    assert editor.click(SUITE, "id: a")["error"] == 1
    editor.until(lambda: editor.underlined("c.cc") == ["undeclared();"])
    assert [(one["file"], one["line"], one["code"]) for one in project.check()] == [("c.cc", 8, "compile-error")]
    project.write("c.cc", right)
    editor.until(lambda: not editor.published[editor.uri("c.cc")])
    editor.until(lambda: any("Re-grade" in one["command"]["title"] for one in editor.lenses(SUITE)))
    assert editor.click(SUITE, "id: a", "Re-grade")["passed"] == 1


def test_the_audit_lens_marks_a_case_that_accepts_damage(editor):
    exact = "{id: exact, input: a, assert: [{type: equals, value: a}]}"
    weak = "{id: weak, input: fine, assert: [{type: not-contains, value: error}]}"
    editor.open(
        SUITE,
        f"target: {{type: echo}}\ncases:\n  - {weak}\n  - {exact}",
    )
    editor.click(SUITE, "target")
    editor.until_title(SUITE, "target", "2 passed")
    editor.click(SUITE, "target", "Audit")
    editor.until(lambda: editor.underlined(SUITE) == [weak])
    assert "also passes with an empty output" in editor.diagnostics(SUITE)[0]["message"]
    assert "1 of 2 cases" in editor.messages("window/showMessage")[-1]["message"]


def test_the_audit_lens_marks_a_fault_that_is_missed(project, start_editor):
    shutil.copytree(EXAMPLES / "programs", project.root, dirs_exist_ok=True)
    editor, name = start_editor(options={"trustLocal": True}), "counter.eval.yaml"
    editor.open(name)
    editor.replace(name, "image: python:3.12-slim", "backend: local")
    editor.replace(name, "        then: kill\n", "")
    editor.click(name, "controls:", "Audit")
    editor.until(lambda: editor.underlined(name) == ["name: forgets"])


def test_a_job_has_a_lens_docs_and_failures_on_its_lines(project, start_editor):
    project.cli("init", "bot", "--task", "support-routing")
    editor = start_editor(options={"trustLocal": True})
    editor.open("suite.toml", HEAD + job(more='runtime.backend = "local"') + job("other"))
    assert "task pack" in editor.hover("suite.toml", "task")
    assert editor.click("suite.toml", "[[jobs]]")["failed"] == 4
    editor.until(lambda: set(editor.underlined("suite.toml")) == {'"support-routing"'})


def test_completion_in_toml(project, editor):
    project.write("bots/desk/main.py", "")
    editor.open("suite.toml", HEAD)

    def labels(text):
        return [one["label"] for one in editor.complete("suite.toml", HEAD + text)]

    assert labels("[[j‸") == ["[[jobs]]", "[jobs.runtime]", "[jobs.gate]"]
    assert labels('[[jobs]]\nid = "a"\n‸\nseeds = [1]')[:3] == ["task", "candidate", "attempts"]
    assert labels("[[jobs]]\ngate = { min_mean_score = 1, ‸ }") == ["min_resolution_rate", "required_dimensions"]
    assert labels("[[jobs]]\n[jobs.runtime]\nbackend = ‸") == ['"docker"', '"local"']
    (item,) = editor.complete("suite.toml", HEAD + '[[jobs]]\ncandidate = "bots/d‸"')
    assert editor.accept("suite.toml", item).endswith('candidate = "bots/desk"')


def test_typing_a_toml_file_breaks_nothing_and_its_fixes_keep_it_toml(project, editor):
    project.write("bot/main.py", "")
    text = HEAD + job(more="gate = { required_dimensions = ['notes'] }\n[jobs.runtime]\ntimout = 2")
    editor.open("suite.toml", HEAD)
    for end in range(len(HEAD), len(text) + 1):
        editor.complete("suite.toml", text[:end] + "‸")
        editor.request("textDocument/documentSymbol", textDocument=editor.document("suite.toml"))
    (typo,) = editor.diagnostics("suite.toml")
    context = {"diagnostics": [{name: value for name, value in typo.items() if name != "text"}]}
    actions = editor.request(
        "textDocument/codeAction", textDocument=editor.document("suite.toml"), range=typo["range"], context=context
    )
    (edit,) = actions[0]["edit"]["changes"][editor.uri("suite.toml")]
    editor.splice(
        "suite.toml", *(editor.offset("suite.toml", edit["range"][one]) for one in ("start", "end")), edit["newText"]
    )
    assert editor.diagnostics("suite.toml") == []


def test_candidates_and_checkers_are_completed(project, editor):
    for name in ("solution/main.py", "comparator.cc", "notes.txt"):
        project.write(name, "")
    assert [one["label"] for one in editor.complete(SUITE, "target:\n  type: program\n  candidate: ‸")] == ["solution/"]
    found = editor.complete(SUITE, "assert:\n  - type: checker\n    source: ‸")
    assert [one["label"] for one in found] == ["comparator.cc", "solution/"]
