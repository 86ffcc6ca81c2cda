"""Telling formats apart."""

import subprocess
import sys

import pytest

from foreign.promptfoo_helpers import CONFIG, write

PROMPTFOO = "providers: [echo]\nprompts: [ok]\ntests:\n  - assert: [{type: icontains, value: OK}]\n"
NATIVE = "target: {type: echo}\ncases:\n  - {input: ok, assert: [{type: contains, value: ok}]}\n"
UNRELATED = {
    "playbook.yaml": "- name: Check\n  vars: {a: 1}\n  assert: {that: a}\n",
    "build.yaml": "targets: [linux]\ntests: [unit]\n",
    "app.yaml": "providers: [openai]\nprompts: [Hello]\n",
    "log.jsonl": '{"id": "a", "input": "Hi", "output": "Hello"}\n',
    "schema.json": '{"properties": {"providers": {}, "prompts": {}, "tests": {}, "vars": {}}}',
    "results.json": '{"results": [], "config": {"providers": ["echo"], "prompts": ["a"], "tests": []}}',
}


def test_content_decides_and_unrelated_files_are_left_alone(project):
    for name, text in {"a.eval.yaml": NATIVE, "b.eval.yaml": PROMPTFOO, "c/any.yml": PROMPTFOO, **UNRELATED}.items():
        project.write(name, text)
    project.write("binary.yaml", b"\xff\xfe\x00")
    assert project.check() == []
    assert [(one["file"], one["status"]) for one in project.run().results] == [
        ("a.eval.yaml", "passed"),
        ("b.eval.yaml", "passed"),
        ("c/any.yml", "passed"),
    ]
    assert "is not an eval file" in project.cli("run", "build.yaml").output


def test_the_project_file_settles_it_by_glob(project):
    project.write("evalens.yaml", {"formats": {"evals/**/*.yaml": "promptfoo", "old-*": "none"}})
    project.write("evals/deep/a.yaml", "providers: [echo]\n")
    project.write("evals/old-b.yaml", PROMPTFOO)
    assert {one["file"] for one in project.check()} == {"evals/deep/a.yaml"}


def test_a_file_keeps_its_format_while_it_is_half_typed(editor):
    editor.open("a.eval.yaml", PROMPTFOO)
    editor.replace("a.eval.yaml", "providers", "provders")
    assert [one["message"].rpartition(". ")[2] for one in editor.diagnostics("a.eval.yaml")] == [
        "Did you mean `providers`?"
    ]
    editor.splice("a.eval.yaml", 0, len(editor.texts["a.eval.yaml"]), NATIVE)
    assert editor.diagnostics("a.eval.yaml") == []
    assert editor.click("a.eval.yaml", "input: ok")["passed"] == 1


def test_a_file_becomes_an_eval_file_as_it_is_typed_or_when_the_project_file_is_saved(editor, project):
    editor.open("new.yaml", "prompts: [ok]\n")
    editor.open("other.yaml", "providers: [ecko]\n")
    assert editor.diagnostics("new.yaml") == editor.diagnostics("other.yaml") == []
    editor.replace("new.yaml", "prompts: [ok]\n", PROMPTFOO.replace("icontains", "icontians"))
    assert editor.underlined("new.yaml") == ["icontians"]
    project.write("evalens.yaml", {"formats": {"other.yaml": "promptfoo"}})
    editor.notify("workspace/didChangeWatchedFiles", changes=[{"uri": editor.uri("evalens.yaml"), "type": 1}])
    editor.until(lambda: "ecko" in editor.underlined("other.yaml"))


@pytest.mark.parametrize(("name", "is_imported"), [("a.eval.yaml", False), (CONFIG, True)])
def test_a_native_run_imports_no_other_format(project, name, is_imported):
    write(project).write("a.eval.yaml", NATIVE)
    command = [sys.executable, "-X", "importtime", "-m", "evalens", "run", name]
    imports = subprocess.run(command, cwd=project.root, capture_output=True, text=True, check=True).stderr
    assert ("evalens.formats.promptfoo" in imports or "evalens.model.foreign." in imports) == is_imported


def test_agentvs_targets_file_may_have_capitals(project):
    project.write("Targets.YAML", "targets:\n  - {name: default, provider: mock, response: ok}\n")
    project.write("a.eval.yaml", "tests:\n  - {id: a, input: hi, assertions: [{type: contains, value: ok}]}\n")
    assert project.check() == []
    assert project.run().statuses == ["passed"]
