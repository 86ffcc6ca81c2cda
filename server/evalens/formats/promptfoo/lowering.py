"""Turns a checked promptfoo config into the model that the runner takes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from evalens.formats.facts import Site, head_site
from evalens.formats.interface import Entry, Pick, Source, Unreadable
from evalens.formats.lowering import Broken, Lowerer, faults_of
from evalens.formats.promptfoo import kinds, uses
from evalens.formats.promptfoo.files import ConfigFile
from evalens.formats.promptfoo.grading import Grading, Layer, merged_options
from evalens.formats.promptfoo.lineup import Column, numbered
from evalens.formats.promptfoo.parts import Layers, Part
from evalens.formats.promptfoo.reading import Test, read_test
from evalens.formats.promptfoo.rows import test_of
from evalens.formats.promptfoo.variables import Variables
from evalens.model import javascript
from evalens.model.foreign.prompted import Around
from evalens.model.suite import Case, Fault, Place, Row, Scoring, Suite, Target, Turn
from evalens.model.targets import Echo
from evalens.syntax.spans import KeyPath
from evalens.syntax.values import typed

if TYPE_CHECKING:
    from evalens.formats.promptfoo.linked import PromptfooLinked

_SCORING = Scoring(is_graded=True)
_UNUSABLE = Echo.model_construct(type="echo")
_LONGEST_TAG = 60

# The variables of each mix of a test's lists, with words for what sets it apart.
_Variants = list[tuple[str, dict[str, Any]]]


class Lowering(Lowerer["PromptfooLinked"]):
    def __init__(self, linked: PromptfooLinked, picks: list[Pick] | None) -> None:
        super().__init__(linked, picks)
        self._default = linked.layering.default
        self._variables = Variables(linked)
        self._grading = Grading(self)
        self._repeat = 1
        self._faults_of_frames: dict[Source, list[Fault]] = {}
        # Many tests share what these give.
        self._part_faults = cache(lambda part: self._faults_at(part.site, part.path))
        self._shared_layer = cache(self._read_shared_layer)
        self._name_of = cache(lambda part: kinds.id_of(part.site.source.path, part.written).rpartition("-")[0])

    def lower_suite(self, suite: Suite) -> Suite:
        linked = self.linked
        if (lineup := linked.lineup) is None:
            raise Broken(self._frame_faults(linked.source))
        if faults := [
            one for source in (linked.source, *linked.layering.sources) for one in self._general_faults(source)
        ]:
            raise Broken(faults)
        config: ConfigFile = linked.source.head.spec
        settings = [one for one in (config.command_line, config.evaluate_options) if one]
        self._repeat = next((one.repeat for one in settings if one.repeat), 1)
        is_serial = any(layers.settings.get("run_serially") for layers in linked.tests)
        concurrency = 1 if is_serial else next((one.max_concurrency for one in settings if one.max_concurrency), None)
        columns = (column for its_columns in lineup.columns.values() for column in its_columns)
        self.default_targets = tuple(column.name for column in lineup.columns[None])
        self._targets_of = cache(lambda layers: tuple(column.name for column in lineup.columns_of(layers)))
        return replace(suite, targets=tuple(map(self.target, columns)), concurrency=concurrency)

    def _general_faults(self, source: Source) -> list[Fault]:
        """What is wrong with a provider, a prompt or a test stops only the results that need it. The rest stops all."""
        parts = (use for use in head_site(source).facts.uses if use.what in (uses.DEFAULT, uses.SCENARIO, uses.CASE))
        scoped = [*(use.path for use in parts), ("redteam",)]
        if source is self.linked.source and (lineup := self.linked.lineup):
            scoped += [*(one.path for one in lineup.prompts), *(one.provider.path for one in lineup.columns[None])]
        return _outside(self._frame_faults(source), scoped)

    def _frame_faults(self, source: Source) -> list[Fault]:
        if source not in self._faults_of_frames:
            self._faults_of_frames[source] = self.faults(source, source.head)
        return self._faults_of_frames[source]

    def _faults_at(self, site: Site, path: KeyPath) -> list[Fault]:
        entry = next(iter(site.entries))
        faults = self.faults(site.source, entry) if entry.block.is_item else self._frame_faults(site.source)
        return [one for one in faults if _is_under(one, path)]

    def target(self, column: Column) -> Target:
        provider, prompt, head = column.provider, column.prompt, self.linked.head
        faults = self._faults_at(provider.site, provider.path) + (self._faults_at(head, prompt.path) if prompt else [])
        place = Place(provider.site.source.path, next(iter(provider.site.entries)).block, provider.path)
        # Its paths start from the config's folder, wherever it is written.
        if place.folder != head.source.path.parent:
            place = _frame_place(head.source)
        if column.spec is None and not faults:
            faults = [Fault("This provider cannot be used.", place)]
        aliases = (*provider.names, prompt.name) if prompt else provider.names
        return Target(column.name, column.spec or _UNUSABLE, place, prompt and prompt.text, aliases, tuple(faults))

    def tags_of(self, entry: Entry) -> tuple[str, ...]:
        value = entry.block.value
        if isinstance(entry.spec, Test):
            value = {"metadata": entry.spec.spec.metadata}
        elif entry.block.language.name == "table" and isinstance(value, dict):
            value = test_of(value)[0]
        return _written_tags((self._default.written, value) if self._default else (value,))

    def lower_case(self, source: Source, entry: Entry, case: Case) -> Case:
        layers = self.linked.items[source, entry.facts]
        test = self._expanded(entry.block.value, source) if layers.own.uses(uses.REFERENCE) else entry.spec
        shared = map(self._shared_layer, layers.parts[:-1])
        case, variants = self._lowered(case, layers, [*shared, Layer(test, case.place, source)])
        if layers.size == 1:
            return replace(case, vars=variants[0][1])
        return replace(case, rows=_numbered(Row(_slug(words), one, case.place) for words, one in variants))

    def frame_cases(self, source: Source) -> Iterator[Case]:
        rows = [row for layers in self.linked.framed.get(source, ()) for row in self._frame_rows(layers)]
        if faults := self._faults_at(head_site(source), ("redteam",)):
            rows.append(Row("redteam", {}, _frame_place(source, ("redteam",)), tuple(faults)))
        if rows:
            yield Case(source.unique_id(source.head), _frame_place(source), rows=_numbered(rows))

    def _frame_rows(self, layers: Layers) -> list[Row]:
        own, mixes = layers.own, self.linked.mixes
        case = Case("", _frame_place(own.site.source, own.path))
        name = "/".join(self._name_of(part) for part in layers.parts if part is not self._default)
        try:
            if faults := [one for one in self._part_faults(own) if layers in mixes.get(one.place.finding, ())]:
                raise Broken(faults)
            case, variants = self._lowered(case, layers, list(map(self._shared_layer, layers.parts)))
        except (Broken, Unreadable) as error:
            case = replace(case, tags=_written_tags(part.written for part in layers.parts))
            return [Row(name, {}, case.place, faults_of(error, case.place), case)]
        return [Row(f"{name} {_slug(words)}" if words else name, one, case.place, case=case) for words, one in variants]

    def _read_shared_layer(self, part: Part) -> Layer:
        """Of a part in a frame. What is wrong with its assertions and its grader stops only what needs those."""
        spared = [(*part.path, "options", "provider"), (*part.path, "provider")]
        if part is self._default and part.facts.is_case:
            spared.append((*part.path, "assert"))
        faults = [one for one in self._part_faults(part) if one.place.finding not in self.linked.mixes]
        if faults := _outside(faults, spared):
            raise Broken(faults)
        source, assertion_faults = part.site.source, self._faults_at(part.site, (*part.path, "assert"))
        return Layer(self._expanded(part.written, source), _frame_place(source, part.path), source, assertion_faults)

    def _expanded(self, value: Any, source: Source) -> Test:
        if (test := read_test(self.linked.expanded(value, source)).test) is None:
            raise Unreadable("What a `$ref` of this test leads to has errors in it.")
        return test

    def _lowered(self, case: Case, layers: Layers, stack: Sequence[Layer]) -> tuple[Case, _Variants]:
        variables: dict[str, Any] = {}
        metadata: dict[str, Any] = {}
        threshold = output = None
        for layer in stack:
            spec = layer.test.spec
            variables |= self._variables.written(spec, layer.source)
            metadata |= spec.metadata or {}
            threshold = threshold if spec.threshold is None else spec.threshold
            output = output if spec.own_output is None else spec.own_output
        with_options = tuple([layer for layer in stack if layer.test.spec.options])
        options = merged_options(with_options)
        checked = stack[1:] if self._default and options.skips_defaults else stack
        around = Around(options.prefix or "", options.suffix or "", output)
        repeat = options.repeat or self._repeat
        case = replace(
            case,
            turns=(Turn(around, case.place),),
            assertions=self._grading.assertions(checked, with_options),
            metadata=metadata,
            tags=_tags(metadata),
            threshold=threshold,
            repeat=repeat,
            min_passes=repeat,
            scoring=_SCORING,
            templates="nunjucks",
            targets=self._targets_of(layers),
        )
        return case, list(self._variables.variants(variables, bool(options.keeps_lists)))


def _frame_place(source: Source, path: KeyPath = ()) -> Place:
    return Place(source.path, source.head.block, path)


def _is_under(fault: Fault, path: KeyPath) -> bool:
    return fault.place.finding is not None and fault.place.finding.path[: len(path)] == path


def _outside(faults: list[Fault], paths: list[KeyPath]) -> list[Fault]:
    return [one for one in faults if not any(_is_under(one, path) for path in paths)]


def _tags(metadata: Mapping[str, Any]) -> tuple[str, ...]:
    tags = {}
    for name, value in metadata.items():
        for one in value if isinstance(value, list) else [value]:
            if isinstance(one, str | int) and len(text := javascript.to_text(one)) <= _LONGEST_TAG:
                tags[f"{name}={text}"] = True
    return tuple(tags)


def _written_tags(tests: Iterable[Any]) -> tuple[str, ...]:
    """For the layers of a test that may have errors in it."""
    metadata: dict[str, Any] = {}
    for test in tests:
        if isinstance(test, dict) and isinstance(test.get("metadata"), dict):
            metadata |= typed(test["metadata"])
    return _tags(metadata)


def _slug(words: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", words.lower())[:8]) or "empty"


def _numbered(rows: Iterable[Row]) -> tuple[Row, ...]:
    seen: Counter[str] = Counter()
    return tuple(row._replace(id=numbered(row.id, seen)) for row in rows)
