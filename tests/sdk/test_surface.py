"""What `import evalens` offers, and the code in the docs and the examples."""

import ast
import inspect
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import evalens as ev
from evalens.formats.native.files import SuiteFile
from evalens.model.shapes import shape_of
from evalens.sdk import generate, specs

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples" / "sdk"
SAMPLES = "\n\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "sdk.md").read_text("utf-8"), re.DOTALL))


def python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=200)


def test_the_constructors_are_current():
    assert inspect.getsource(specs) == generate.source(), "Run `python -m evalens.sdk.generate`."


def places(shape, wrap=lambda value: value, path=""):
    """Each key under a shape: its class, its path, and a function that builds a suite with a value there."""
    for option in shape.options:
        yield from places(option, wrap, path)
    if shape.kind == "list":
        yield from places(shape.item, lambda value: wrap([value]), f"{path}[0]")
    elif shape.kind == "map":
        yield from places(shape.item, lambda value: wrap({"name": value}), f"{path}.name")
    keys = [key for key in shape.keys.values() if key.name != "type"]
    for key in keys:
        part = getattr(ev, generate.class_name(shape))
        required = {one.attribute: one.info.examples[0] for one in keys if one.info.is_required()}

        def build(value, part=part, required=required, key=key):
            return wrap(part(**required | {key.attribute: value}))

        yield part, key, f"{path}.{key.name}", build
        yield from places(key.shape, build, f"{path}.{key.name}")


def test_each_file_key_is_reachable_from_code():
    typed = {
        (node.name, argument.arg)
        for node in ast.parse(inspect.getsource(specs)).body
        if isinstance(node, ast.ClassDef)
        for argument in ast.walk(node)
        if isinstance(argument, ast.arg)
    }
    reached = set()
    for part, key, path, build in places(shape_of(SuiteFile)):
        if (name := (part.__name__, key.attribute)) in reached:
            continue
        reached.add(name)
        assert not [one for one in ev.check(build(key.info.examples[0])) if one.code == "unknown-key"], name
        if key.name != "cases":
            # A refusal at the key's own path shows that the value arrives there.
            (refusal,) = ev.check(build(object()))
            assert f"at `{path.removeprefix('.cases[0]')[1:]}`" in refusal.message
    assert reached == {one for one in typed if one[1] != "self"} - {("Suite", "folder")}
    assert [one.code for one in ev.check(ev.Suite([ev.Case(nonsense=1)], target=ev.Echo()))].count("unknown-key") == 1


def test_each_name_is_documented():
    assert [name for name in ev.__all__ if not getattr(ev, name).__doc__] == []
    assert set(ev.__all__) < set(dir(ev)) and not hasattr(ev, "nonsense")


def test_the_cli_does_not_load_the_sdk():
    assert python("-c", "import sys; from evalens import cli; print('evalens.sdk' in sys.modules)").stdout == "False\n"


def test_grading_loads_no_library_that_it_does_not_use():
    code = "import sys, evalens as ev; assert ev.grade('a', ev.Contains('a')); print(*sys.modules)"
    loaded = set(python("-c", code).stdout.split())
    assert "evalens.sdk" in loaded and not loaded & {"httpx2", "typer", "rich", "docker", "jsonschema", "pygls"}


def test_the_docs_samples_run(project):
    project.write("faq.eval.yaml", "target: {type: echo}\ncases: [{id: refund, input: a, assert: [{type: is-json}]}]")
    assert runpy.run_path(str(project.write("samples.py", SAMPLES)))["report"].passed


def test_users_code_passes_strict_typing_and_a_mistake_does_not(project, pytestconfig):
    wrong = project.write("wrong.py", "import evalens\nevalens.Case(asertions=[])\nevalens.run('a', tags='b')\n")
    files = [wrong, project.write("samples.py", SAMPLES), *EXAMPLES.glob("*.py")]
    outcome = python("-m", "mypy", "--strict", "--cache-dir", pytestconfig.cache.mkdir("mypy"), *files)
    assert re.findall(r"^(.*):(\d+): error", outcome.stdout, re.M) == [("wrong.py", "2"), ("wrong.py", "3")], outcome


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        ([EXAMPLES / "compare.py"], "precision"),
        ([EXAMPLES / "large_dataset.py", "300"], "300 passed"),
        (["-m", "pytest", "-p", "no:cacheprovider", EXAMPLES], "4 passed"),
    ],
)
def test_the_examples_run(arguments, printed):
    outcome = python(*arguments)
    assert (outcome.returncode, outcome.stderr) == (0, ""), outcome.stdout
    assert printed in outcome.stdout
