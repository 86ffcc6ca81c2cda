"""Turns a checked promptfoo config into the model that the runner takes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from evalens.formats.facts import head_site
from evalens.formats.interface import Entry, Source, Unreadable, beside
from evalens.formats.lowering import Broken, Lowerer, faults_of
from evalens.formats.promptfoo import assertions as written
from evalens.formats.promptfoo import kinds, uses, values
from evalens.formats.promptfoo.files import ConfigFile, Options, TestSpec
from evalens.formats.promptfoo.lineup import Column, Graders
from evalens.formats.promptfoo.parts import Layers, Part
from evalens.formats.promptfoo.prompts import as_prompt
from evalens.formats.promptfoo.reading import read_test
from evalens.formats.promptfoo.rows import test_of
from evalens.formats.promptfoo.variables import variants, written_variables
from evalens.model import javascript
from evalens.model.assertions import AssertionSet
from evalens.model.fields import split_function
from evalens.model.foreign.code import Code
from evalens.model.foreign.prompted import Around
from evalens.model.suite import Assertion, Case, Embedder, Fault, Place, Row, Scoring, Suite, Target, Transform, Turn
from evalens.model.targets import Echo
from evalens.syntax.spans import KeyPath
from evalens.syntax.values import typed

if TYPE_CHECKING:
    from evalens.formats.promptfoo.linked import PromptfooLinked

_SCORING = Scoring(is_graded=True)
_UNUSABLE = Echo.model_construct(type="echo")


class _Layer(NamedTuple):
    spec: TestSpec
    place: Place
    source: Source


class Lowering(Lowerer[Any]):
    linked: PromptfooLinked

    def lower_suite(self, suite: Suite) -> Suite:
        linked = self.linked
        config: ConfigFile = linked.source.head.spec
        if linked.lineup is None:
            raise Broken(self.faults(linked.source, linked.source.head))
        if faults := [one for source in (linked.source, *linked.part_sources) for one in self._general_faults(source)]:
            raise Broken(faults)
        self._models: dict[int, Target | Embedder] = {}
        self._frames: dict[int, _Layer] = {}
        settings = [one for one in (config.command_line, config.evaluate_options) if one]
        self._repeat = next((one.repeat for one in settings if one.repeat), 1)
        is_serial = any(layers.setting("run_serially") for layers in linked.items.values())
        concurrency = 1 if is_serial else next((one.max_concurrency for one in settings if one.max_concurrency), None)
        columns = (column for its_columns in linked.lineup.columns.values() for column in its_columns)
        self.default_targets = tuple(column.name for column in linked.lineup.columns[None])
        return replace(suite, targets=tuple(map(self._target, columns)), concurrency=concurrency)

    def _general_faults(self, source: Source) -> list[Fault]:
        """What is wrong with a provider, a prompt or a test stops only the results that need it. The rest stops all."""
        parts = (use for use in head_site(source).facts.uses if use.what in (uses.DEFAULT, uses.SCENARIO, uses.CASE))
        scoped = [*(use.path for use in parts), ("redteam",)]
        if source is self.linked.source and (lineup := self.linked.lineup):
            scoped += [*(one.path for one in lineup.prompts), *(one.provider.path for one in lineup.columns[None])]
        return [one for one in self.faults(source, source.head) if not any(_under([one], path) for path in scoped)]

    def _faults_at(self, source: Source, entries: Iterable[Entry], path: KeyPath) -> list[Fault]:
        return _under(self.faults(source, next(iter(entries))), path)

    def _target(self, column: Column) -> Target:
        (site, path), head = column.provider[1:], self.linked.head
        faults = self._faults_at(site.source, site.entries, path)
        faults += self._faults_at(head.source, head.entries, column.prompt.path) if column.prompt else []
        # Its paths start from the config's folder, wherever it is written.
        is_beside = site.source.path.parent == head.source.path.parent
        place = (
            Place(site.source.path, next(iter(site.entries)).block, path)
            if is_beside
            else Place(head.source.path, head.source.head.block)
        )
        if column.spec is None and not faults:
            faults = [Fault("This provider cannot be used.", place)]
        aliases = (*column.provider.names, *([column.prompt.name] if column.prompt else []))
        return Target(
            column.name, column.spec or _UNUSABLE, place, column.prompt and column.prompt.text, aliases, tuple(faults)
        )

    def tags_of(self, entry: Entry) -> tuple[str, ...]:
        value = entry.block.value
        if isinstance(entry.spec, TestSpec):
            value = {"metadata": entry.spec.metadata}
        elif entry.block.language.name == "table" and isinstance(value, dict):
            value = test_of(value)[0]
        return _written_tags([_written_at(self.linked.default), value] if self.linked.default else [value])

    def lower_case(self, source: Source, entry: Entry, case: Case) -> Case:
        *shared, own = layers = self.linked.items[source, entry.facts]
        spec = self._expanded(entry.block.value, source) if any(own.uses(uses.REFERENCE)) else entry.spec
        case, rows = self._lowered(case, layers, [*map(self._framed, shared), _Layer(spec, case.place, source)])
        if layers.size == 1:
            return replace(case, vars=rows[0][1])
        return replace(case, rows=_numbered(Row(_slug(words), one, case.place) for words, one in rows))

    def frame_cases(self, source: Source) -> Iterator[Case]:
        place = Place(source.path, source.head.block)
        rows: list[Row] = []
        for layers in self.linked.framed.get(source, ()):
            own = layers[-1]
            case = Case("", Place(own.site.source.path, own.site.source.head.block, own.path))
            named = (
                kinds.id_of(one.site.source.path, _written_at(one)) for one in layers if one is not self.linked.default
            )
            name = "/".join(one.rpartition("-")[0] for one in named)
            try:
                faults = self._faults_at(own.site.source, own.site.entries, own.path)
                if faults := [one for one in faults if id(layers) in self._mixes_with(one)]:
                    raise Broken(faults)
                case, found = self._lowered(case, layers, list(map(self._framed, layers)))
                rows += (
                    Row(f"{name} {_slug(words)}" if words else name, one, case.place, case=case) for words, one in found
                )
            except (Broken, Unreadable) as error:
                case = replace(case, tags=_written_tags(map(_written_at, layers)))
                rows.append(Row(name, {}, case.place, faults_of(error, case.place), case))
        if faults := _under(self.faults(source, source.head), ("redteam",)):
            rows.append(Row("redteam", {}, place.at("redteam"), tuple(faults)))
        if rows:
            yield Case(source.unique_id(source.head), place, rows=_numbered(rows))

    def _mixes_with(self, fault: Fault) -> Collection[int]:
        return self.linked.mixes.get(fault.place.finding, ()) if fault.place.finding else ()

    def _framed(self, part: Part) -> _Layer:
        """A part that is in a frame. What is wrong with its assertions and its grader stops only what needs those."""
        if id(part) not in self._frames:
            source, spared = part.site.source, [(*part.path, "options", "provider"), (*part.path, "provider")]
            spared += [(*part.path, "assert")] if part is self.linked.default and part.facts.is_case else []
            faults = [one for one in _under(self.faults(source, source.head), part.path) if not self._mixes_with(one)]
            if faults := [one for one in faults if not any(_under([one], path) for path in spared)]:
                raise Broken(faults)
            self._frames[id(part)] = _Layer(
                self._expanded(_written_at(part), source), Place(source.path, source.head.block, part.path), source
            )
        return self._frames[id(part)]

    def _expanded(self, value: Any, source: Source) -> TestSpec:
        if (spec := read_test(self.linked.expanded(value, source)).spec) is None:
            raise Unreadable("What a `$ref` of this test leads to has errors in it.")
        return spec

    def _lowered(
        self, case: Case, layers: Layers, specs: list[_Layer]
    ) -> tuple[Case, list[tuple[str, dict[str, Any]]]]:
        def last(name: str) -> Any:
            return next((value for one in reversed(specs) if (value := getattr(one.spec, name)) is not None), None)

        given = [one for one in specs if one.spec.options]
        options = Options.model_construct(
            **{name: value for one in given for name, value in one.spec.options or () if value is not None}
        )
        transforms: tuple[Transform, ...] = ()
        key = "transform" if options.transform else "postprocess"
        if text := getattr(options, key):
            place = next(one.place for one in reversed(given) if getattr(one.spec.options, key))
            transforms = (self._transform(text, place.at("options", key)),)
        checked = specs
        if layers[0] is (default := self.linked.default) and default:
            if options.skips_defaults:
                checked = specs[1:]
            elif faults := self._faults_at(default.site.source, default.site.entries, (*default.path, "assert")):
                raise Broken(faults)
        assertions = (
            self._assertion(one, place.at("assert", index), options, transforms)
            for spec, place, _ in checked
            for index, one in enumerate(spec.assertions or ())
        )
        output = last("provider_output")
        around = Around(options.prefix or "", options.suffix or "", None if output == "" else output)
        variables = {
            name: value for one in specs for name, value in written_variables(one.spec, one.source, self.linked).items()
        }
        metadata = {name: value for one in specs for name, value in (one.spec.metadata or {}).items()}
        repeat = options.repeat or self._repeat
        case = replace(
            case,
            turns=(Turn(around, case.place),),
            assertions=tuple(assertions),
            metadata=metadata,
            tags=_tags(metadata),
            threshold=last("threshold"),
            repeat=repeat,
            min_passes=repeat,
            scoring=_SCORING,
            templates="nunjucks",
            targets=tuple(column.name for column in self.linked.columns_of(layers)),
        )
        return case, list(variants(variables, bool(options.keeps_lists), self.linked))

    def _assertion(self, check: Any, place: Place, options: Options, transforms: tuple[Transform, ...]) -> Assertion:
        if isinstance(check, written.AssertSet):
            members = (
                self._assertion(one, place.at("assert", index), options, transforms)
                for index, one in enumerate(check.members)
            )
            whole = AssertionSet.model_construct(type="assert-set", weight=check.weight, label=check.metric or None)
            return Assertion(whole, place, members=tuple(members), min_score=check.threshold)
        value = values.with_files(check, self.linked.value_of)
        is_judged, model = isinstance(check, values.JUDGED), None
        prompt = self._rubric_prompt(check.rubric_prompt or options.rubric_prompt) if is_judged else None
        spec: Any = values.spec_of(check, value, prompt, options.factuality)
        if isinstance(spec, Code) and spec.function:
            spec = self._from_here(spec, place)
        if is_judged or isinstance(check, written.Similar):
            model = self._model(check.provider, options.provider, "text" if is_judged else "embedding")
        if check.transform:
            transforms = (*transforms, self._transform(check.transform, place.at("transform")))
        renders = (
            () not in values.value_files(check)
            and "{" in str(check.value)
            and not isinstance(check, written.IsJson | written.Latency | written.Cost)
        )
        return Assertion(spec, place, renders, shown_type=check.type, transforms=transforms, model=model)

    def _transform(self, text: str, place: Place) -> Transform:
        code = uses.transform_code(text)
        assert code is not None
        return Transform(self._from_here(code, place) if code.function else code, place)

    def _from_here(self, code: Code, place: Place) -> Code:
        """The runner takes a path from the file that it is written in, and promptfoo from the config."""
        file, name = split_function(code.function)
        path = self.linked.relative(beside(self.linked.source.path, file), place.folder)
        return code.model_copy(update={"function": f"{path}:{name}"})

    def _rubric_prompt(self, prompt: Any) -> str | None:
        if (name := uses.file_named(prompt)) is not None:
            path = beside(self.linked.source.path, name)
            return as_prompt(self.files.text(path), path.suffix.lower())
        return None if prompt is None else javascript.to_text(prompt)

    def _model(self, own: Any, of_test: Any, role: str) -> Target | Embedder:
        linked = self.linked
        assert linked.lineup is not None
        named = (linked.lineup.graders.get(uses.frozen(one), Graders()) for one in (own, of_test) if one is not None)
        column = next(filter(None, (getattr(graders, role) for graders in named)), None)
        is_given = (
            role == "text" and linked.source.head.spec.command_line and linked.source.head.spec.command_line.grader
        )
        if column is None and not is_given and (project := linked.project) and project.project is not None:
            self.require_sound(project.project, project.project.head)
            found: Target | Embedder | None = project.judge if role == "text" else project.embedder
            if found:
                return found
        column = column or getattr(linked.fallback, role)
        if id(column) not in self._models:
            target = self._target(column)
            if role != "text" and target.errors:
                raise Broken(target.errors)
            self._models[id(column)] = target if role == "text" else Embedder(column.spec, target.place)
        return self._models[id(column)]


def _written_at(part: Part) -> Any:
    value = part.site.source.head.block.value
    for step in part.path:
        value = value.get(step, {}) if isinstance(value, dict) else value[step] if value else {}
    return value


def _tags(metadata: dict[str, Any]) -> tuple[str, ...]:
    pairs = ((name, one) for name, value in metadata.items() for one in (value if isinstance(value, list) else [value]))
    short = ((name, one) for name, one in pairs if isinstance(one, str | int) and len(str(one)) <= 60)
    return tuple(dict.fromkeys(f"{name}={javascript.to_text(one)}" for name, one in short))


def _written_tags(layers: Iterable[Any]) -> tuple[str, ...]:
    """For a test that may have errors in it."""
    given = (typed(layer.get("metadata")) for layer in layers if isinstance(layer, dict))
    return _tags({name: value for one in given if isinstance(one, dict) for name, value in one.items()})


def _under(faults: list[Fault], path: KeyPath) -> list[Fault]:
    return [one for one in faults if one.place.finding and one.place.finding.path[: len(path)] == path]


def _slug(words: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", words.lower())[:8]) or "empty"


def _numbered(rows: Iterable[Row]) -> tuple[Row, ...]:
    seen: Counter[str] = Counter()
    numbered = []
    for row in rows:
        seen[row.id] += 1
        numbered.append(row._replace(id=row.id + f" #{seen[row.id]}" * (seen[row.id] > 1)))
    return tuple(numbered)
