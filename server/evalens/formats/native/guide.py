"""Where native files name things, and how they write them."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalens.formats.data import column_place
from evalens.formats.facts import Facts
from evalens.formats.guide import Heading, Mention, Put, items_under, text_under
from evalens.formats.interface import Entry, Source, beside
from evalens.formats.native import kinds
from evalens.formats.native.entries import case_spec
from evalens.formats.native.tally import checks_of
from evalens.formats.native.variables import column_for, columns_of
from evalens.model.assertions import AssertionSpec
from evalens.model.fields import split_function
from evalens.model.shapes import Mark
from evalens.model.suite import Place
from evalens.syntax.spans import KeyPath
from evalens.syntax.values import as_text

if TYPE_CHECKING:
    from evalens.formats.native.linked import NativeLinked

_INPUTS = ("input", "input_json", "turns")


class NativeGuide:
    def __init__(self, linked: NativeLinked) -> None:
        self.linked = linked

    def mentions(self, source: Source, entry: Entry) -> Iterator[Mention]:
        settings = self.linked.settings
        for use in entry.facts.uses if isinstance(entry.facts, Facts) else ():
            if use.what is Mark.TARGET and settings.project is not None and use.value in settings.named:
                place = Place(settings.project.path, settings.project.head.block, ("targets", use.value))
                yield Mention(use.path, place.file, place=place)
            elif use.what is Mark.FUNCTION:
                module, name = split_function(use.value)
                if module and (file := self._python_file(source.path, module)):
                    yield Mention(use.path, file, name)
            elif isinstance(use.what, Mark) and kinds.fits(use.what, named := beside(source.path, use.value)):
                yield Mention(use.path, named)

    def _python_file(self, holder: Path, module: str) -> Path | None:
        if module.endswith(".py"):
            return beside(holder, module)
        stem = module.replace(".", "/")
        folders = (holder.parent, self.linked.files.root)
        files = (folder / name for folder in folders for name in (f"{stem}/__init__.py", f"{stem}.py"))
        is_module = all(part.isidentifier() for part in module.split(".")) and len(module) < 200
        return next((file for file in files if file.is_file()), None) if is_module else None

    def headings(self, source: Source, entry: Entry) -> tuple[Heading, ...]:
        value = entry.block.value
        if not entry.block.is_item:
            return tuple(_settings(value)) if source.kind in (kinds.SUITE, kinds.PROJECT) else ()
        if source.kind is kinds.ASSERTIONS:
            return (_assertion(value, ()),)
        if source.kind is kinds.TURNS:
            return (_turn(value, (), source.index(entry) + 1),)
        if not source.kind.has_cases:
            return ()
        if "include" in (case := _mapping(value)):
            return (Heading((), "include", as_text(case["include"])),)
        turns = (_turn(turn, path, number) for number, (path, turn) in enumerate(items_under(case, (), "turns"), 1))
        detail = text_under(case, "description", "input")
        return (Heading((), "case", source.unique_id(entry), detail, (*turns, *_assertions(case, ()))),)

    def variable(self, source: Source | None, entry: Entry | None, path: KeyPath, name: str) -> Iterator[Place]:
        if source is not None and entry is not None and getattr(entry.facts, "is_case", False):
            yield from self._in_case(source, entry, path, name)
            return
        # What cases share takes its values from each of them.
        for cases, facts in self.linked.reaches:
            for case in cases.groups[facts]:
                if not (places := list(self._in_case(cases, case, (), name))):
                    break
                yield from places

    def _in_case(self, source: Source, entry: Entry, path: KeyPath, name: str) -> Iterator[Place]:
        place, holder = Place(source.path, entry.block), entry.block.value
        if name in entry.facts.variables:
            yield place.at("vars", name)
        reach = self.linked.reaches.get((source, entry.facts))
        if reach and reach.data is not None and (column := column_for(name, columns_of(reach.data))):
            yield column_place(reach.data, column)
        elif name in ("input", "expected") and name not in entry.facts.variables:
            if path[:1] == ("turns",) and len(path) > 1:
                place, holder = place.at(*path[:2]), holder["turns"][path[1]]
            keys = _INPUTS if name == "input" else (name,)
            yield from (place.at(key) for key in keys if key in _mapping(holder))

    def own_assertions(self, entry: Entry) -> list[AssertionSpec]:
        return [check.spec for check in checks_of(case_spec(entry))]

    def set_expected(self, holder: KeyPath, text: str) -> Put:
        return Put((*holder, "expected"), text, after=_INPUTS)

    def add_assertions(self, holder: KeyPath, specs: list[AssertionSpec]) -> Put:
        written = [{"type": spec.type} | spec.model_dump(exclude_unset=True) for spec in specs]
        return Put((*holder, "assert"), written, extends=True)


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _assertions(holder: Any, path: KeyPath) -> Iterator[Heading]:
    return (_assertion(item, at) for at, item in items_under(holder, path, "assert"))


def _assertion(item: Any, path: KeyPath) -> Heading:
    if included := text_under(_mapping(item), "include"):
        return Heading(path, "include", included)
    detail = text_under(item, "label", "value", "name", "function", "file")
    return Heading(path, "assertion", text_under(item, "type") or "assertion", detail)


def _turn(item: Any, path: KeyPath, number: int) -> Heading:
    if included := text_under(_mapping(item), "include"):
        return Heading(path, "include", included)
    return Heading(path, "turn", f"turn {number}", text_under(item, "input"), tuple(_assertions(item, path)))


def _settings(value: Any) -> Iterator[Heading]:
    settings = _mapping(value)
    for name, target in _mapping(settings.get("targets")).items():
        yield Heading(("targets", name), "target", name, text_under(target, "model", "type"))
    for key in ("target", "judge"):
        for path, one in items_under(settings, (), key) or ([((key,), settings[key])] if settings.get(key) else []):
            yield Heading(path, "target", text_under(one, "name", "model", "type"), key)
    for name in _mapping(settings.get("prompts")):
        yield Heading(("prompts", name), "prompt", name, "prompt")
    yield from _assertions(settings, ())
