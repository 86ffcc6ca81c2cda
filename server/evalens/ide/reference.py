"""The reference of every key, as Markdown, from the same words that hover shows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from evalens.formats.native import files
from evalens.ide import docs
from evalens.model import assertions, targets
from evalens.model.shapes import Key, Spec, shape_of

_OPENING = """\
# File reference

`evalens schema --reference` generates this page from the models. [Writing evals](files.md) explains how the parts fit.
"""
_PARTS: dict[str, type[Spec]] = {
    "Suite": files.SuiteFile,
    "Project": files.ProjectFile,
    "Case": files.CaseSpec,
    "Turn": files.TurnSpec,
    "Message": files.MessageSpec,
    "Hook": files.HookSpec,
    "Metric": files.MetricSpec,
    "Embeddings": targets.Embeddings,
    "Response": targets.ResponseMap,
    "Price": targets.Price,
    "Tool": targets.Tool,
    "Mock": targets.Mock,
}


def reference_text() -> str:
    lines = [_OPENING]
    for title, spec in _PARTS.items():
        lines += [f"## {title}\n\n{docs.spec_docs(shape_of(spec))}\n", *_table(shape_of(spec).keys.values())]
    lines += ["## Targets\n\nEvery target takes these keys.\n", *_family(targets.AnyTarget, targets.TargetSpec)]
    lines += [
        "## Assertions\n\nEach type has a `not-` form. All take the first three keys, and most take the others.\n"
    ]
    lines += _family(assertions.AnyAssertion, assertions.SubjectSpec)
    return "\n".join(lines)


def _family(union: object, base: type[Spec]) -> Iterator[str]:
    common = shape_of(base).keys
    yield from _table(
        sorted(
            (key for key in common.values() if key.name != "type"),
            key=lambda key: key.name in ("of", "path", "extract"),
        )
    )
    for name, member in shape_of(union).types.items():
        if not name.startswith("not-"):
            note = "" if common.keys() <= member.keys.keys() else " It takes no `of`, `path` or `extract`."
            yield f"### `{name}`\n\n{docs.spec_docs(member)}{note}\n"
            yield from _table(key for key in member.keys.values() if key.name not in common)


def _table(keys: Iterable[Key]) -> Iterator[str]:
    rows = []
    for key in keys:
        example = docs.inline_yaml(docs.example(key))
        cells = (f"`{key.name}`", docs.takes(key.shape), docs.meaning(key), f"`{example}`")
        rows.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    if rows:
        yield from ("| Key | Takes | Meaning | Example |", "|---|---|---|---|", *rows, "")
