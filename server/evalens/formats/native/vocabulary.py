"""What can be named at a place in a native file."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from evalens.formats.data import DATA
from evalens.formats.interface import Source, Unreadable, Vocabulary, beside
from evalens.formats.native import kinds
from evalens.formats.native.facts import ONLY_VARS, WITH_EXPECTED, given_at
from evalens.formats.native.variables import columns_of
from evalens.model.shapes import Mark
from evalens.syntax.spans import KeyPath

if TYPE_CHECKING:
    from evalens.formats.native.linked import NativeLinked

_BUILT_INS = {
    "input": "The case's input",
    "expected": "The case's expected answer",
    "vars": "All the variables, as in vars['Ticket Text']",
    "messages": "The conversation so far",
    "session": "An id that is new for each result",
}


def vocabulary_at(linked: NativeLinked, source: Source, path: KeyPath, written: Any) -> Vocabulary:
    list_path = source.kind.list_path
    is_item = list_path is not None and path[: len(list_path)] == list_path and len(path) > len(list_path)
    if is_item:
        to_item = path[: len(list_path or ()) + 1]
        for step in to_item:
            written = written[step]
        path = path[len(to_item) :]
    given = given_at(path, written, ONLY_VARS)
    if is_item and source.kind.has_cases and isinstance(written, dict):
        variables = _of_case(linked, source, written)
    else:
        variables = _of_all_cases(linked)
        if source.kind is kinds.ASSERTIONS or "assert" in path:
            given = WITH_EXPECTED
    variables |= {name: about for name, about in _BUILT_INS.items() if name in given}
    targets = {name: str(one.get("type", "")) for name, one in linked.settings.named.items() if isinstance(one, dict)}
    return Vocabulary(variables, targets)


def _of_case(linked: NativeLinked, source: Source, case: dict[str, Any]) -> dict[str, str]:
    variables: dict[str, str] = {}
    if isinstance(case.get("each"), str) and kinds.fits(Mark.DATA, path := beside(source.path, case["each"])):
        with suppress(Unreadable):
            variables |= _columns(linked.files.source(path, DATA))
    if isinstance(case.get("vars"), dict):
        variables |= dict.fromkeys(case["vars"], "A variable of this case")
    return variables


def _of_all_cases(linked: NativeLinked) -> dict[str, str]:
    variables: dict[str, str] = {}
    for (_, facts), reach in linked.reaches.items():
        variables |= dict.fromkeys(sorted(facts.variables), "A variable of some cases")
        if reach.data is not None:
            variables |= _columns(reach.data)
    return variables


def _columns(data: Source) -> dict[str, str]:
    return dict.fromkeys(columns_of(data), f"A column of {data.path.name}")
