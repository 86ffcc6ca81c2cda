"""The generated schemas and reference are current, and agree with the models."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from support.project import Project

ROOT = Path(__file__).parents[2]
KINDS = sorted({path.name.split(".")[0] for path in (ROOT / "schemas").iterdir()} - {"run"})


def schema(kind):
    return json.loads((ROOT / "schemas" / f"{kind}.schema.json").read_text(encoding="utf-8"))


def models(kind):
    return [one for one in (schema(kind), *schema(kind)["$defs"].values()) if "properties" in one]


def test_the_generated_files_are_current(project):
    project.cli("schema", "--write", "out")
    assert {path.name: path.read_bytes() for path in (project.root / "out").iterdir()} == {
        path.name: path.read_bytes() for path in (ROOT / "schemas").iterdir()
    }, "Run `make schemas`."
    assert json.loads(project.cli("schema").output) == schema("suite")
    assert project.cli("schema", "--reference").output == (ROOT / "docs/reference.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("kind", KINDS)
def test_every_field_has_a_description_and_an_example_that_fits(kind):
    jsonschema.Draft202012Validator.check_schema(schema(kind))
    definitions = {"$defs": schema(kind)["$defs"]}
    for model in models(kind):
        assert model["description"]
        for name, field in model["properties"].items():
            assert field["description"], name
            jsonschema.Draft202012Validator(field | definitions).validate(field["examples"][0])


def test_the_examples_fit_the_schemas_and_have_no_problems():
    kinds = {".eval.yaml": "suite", ".assert.yaml": "assert", ".turns.yaml": "turns", "evalens.yaml": "project"}
    for ending, kind in kinds.items():
        paths = [path for path in (ROOT / "examples").rglob(f"*{ending}") if "agentv" not in path.parts]
        assert paths
        for path in paths:
            jsonschema.validate(yaml.safe_load(path.read_text(encoding="utf-8")), schema(kind))
    assert Project(ROOT).check("examples") == []


@pytest.mark.parametrize(
    ("assertion", "is_valid"),
    [
        ({"type": "contains", "value": 14}, True),
        ({"type": "not-contains-any", "value": ["a", 1, True]}, True),
        ({"type": "equals", "value": {"a": [1]}, "trim": False}, True),
        ({"type": "number", "value": "1,200", "tolerance": 0.5}, True),
        ({"type": "length", "max": 12.0}, True),
        ({"type": "contains", "value": ["a"]}, False),
        ({"type": "contains", "value": "a", "vaule": "a"}, False),
        ({"type": "contains", "value": "a", "weight": 0}, False),
        ({"type": "contains", "value": "a", "weight": "2"}, False),
        ({"type": "contains", "value": "a", "ignore_case": "yes"}, False),
        ({"type": "contains-all", "value": []}, False),
        ({"type": "length", "max": -1}, False),
        ({"type": "contians", "value": "a"}, False),
        ({"type": "tool-called"}, False),
        ({"value": "a"}, False),
    ],
)
def test_the_schema_and_the_loader_agree(project, assertion, is_valid):
    suite = {"target": {"type": "echo"}, "cases": [{"input": "x", "assert": [assertion]}]}
    assert jsonschema.Draft202012Validator(schema("suite")).is_valid(suite) == is_valid
    assert (project.suite(suite).check() == []) == is_valid
