"""The JSON Schemas of the native files, for other tools. evalens itself validates with the models."""

from __future__ import annotations

import json
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from evalens.formats.native.files import AssertItem, CaseItem, ProjectFile, SuiteFile, TurnItem

SCHEMAS: dict[str, tuple[str, Any]] = {
    "suite": ("An evalens suite (*.eval.yaml)", SuiteFile),
    "cases": ("An evalens dataset (*.cases.yaml, *.cases.json)", list[CaseItem]),
    "case": ("One line of an evalens dataset (*.cases.jsonl)", CaseItem),
    "assert": ("A list of evalens assertions (*.assert.yaml)", list[AssertItem]),
    "turns": ("A list of evalens turns (*.turns.yaml)", list[TurnItem]),
    "project": ("An evalens project (evalens.yaml)", ProjectFile),
}


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def generate_inner(self, schema: Any) -> dict[str, Any]:
        # A bound on a type that has a validator comes out under pydantic's own name.
        found = super().generate_inner(schema)
        for name, keyword in (("le", "maximum"), ("ge", "minimum")):
            if name in found:
                found[keyword] = found.pop(name)
        return found


def schema_text(name: str) -> str:
    title, annotation = SCHEMAS[name]
    schema = TypeAdapter(annotation).json_schema(schema_generator=_Generator)
    for model in schema["$defs"].values():
        # The models share one description of `type`, whose example would fit only one of them.
        if field := model.get("properties", {}).get("type"):
            field["examples"] = field["enum"][:1] if "enum" in field else [field["const"]]
        # Pydantic leaves out a description that the key's own model repeats.
        for field in model.get("properties", {}).values():
            if "description" not in field:
                field["description"] = schema["$defs"][field["$ref"].rpartition("/")[2]]["description"]
    return json.dumps({"$schema": _Generator.schema_dialect, **schema, "title": title}, indent=2) + "\n"
