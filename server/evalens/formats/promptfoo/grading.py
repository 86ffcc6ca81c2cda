"""Lowers a test's assertions, with the transforms and the graders that its options give them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from evalens.formats.interface import Source
from evalens.formats.lowering import Broken
from evalens.formats.promptfoo import assertions as written
from evalens.formats.promptfoo import uses, values
from evalens.formats.promptfoo.checks import ReadAssertion
from evalens.formats.promptfoo.files import Options
from evalens.formats.promptfoo.lineup import Column
from evalens.formats.promptfoo.prompts import as_prompt
from evalens.formats.promptfoo.reading import Test
from evalens.formats.promptfoo.specs import spec_of
from evalens.model import javascript
from evalens.model.assertions import AssertionSet
from evalens.model.fields import split_function
from evalens.model.foreign.code import Code
from evalens.model.foreign.launch import way_to
from evalens.model.suite import Assertion, Embedder, Fault, Place, Target, Transform

if TYPE_CHECKING:
    from evalens.formats.promptfoo.lowering import Lowering

_NO_OPTIONS = Options.model_construct()
# Enough for the layers that tests share. Those of one test are never asked for again.
_KEPT = 256


class Layer(Struct, frozen=True, eq=False):
    test: Test
    place: Place
    source: Source
    # What is wrong with its assertions, which stops only the tests that take them.
    faults: Sequence[Fault] = ()


def merged_options(layers: tuple[Layer, ...]) -> Options:
    given = [layer.test.spec.options or _NO_OPTIONS for layer in layers]
    if len(given) < 2:
        return given[0] if given else _NO_OPTIONS
    return Options.model_construct(**{name: one for its in given for name, one in vars(its).items() if one is not None})


class Grading:
    def __init__(self, lowering: Lowering) -> None:
        self._lowering = lowering
        self._linked = lowering.linked
        self._of_layer = lru_cache(_KEPT)(self._lower_layer)
        self._grader = cache(self._make_grader)

    def assertions(self, layers: Sequence[Layer], with_options: tuple[Layer, ...]) -> tuple[Assertion, ...]:
        """Raises Broken or Unreadable."""
        found: tuple[Assertion, ...] = ()
        for layer in layers:
            found += self._of_layer(layer, with_options)
        return found

    def _lower_layer(self, layer: Layer, with_options: tuple[Layer, ...]) -> tuple[Assertion, ...]:
        if layer.faults:
            raise Broken(layer.faults)
        options, transforms = merged_options(with_options), tuple[Transform, ...]()
        key = "transform" if options.transform else "postprocess"
        if text := getattr(options, key):
            giver = next(one for one in reversed(with_options) if getattr(one.test.spec.options, key))
            transforms = (self._transform(text, giver.place.at("options", key)),)
        return self._list(layer.test.assertions, layer.place, options, transforms)

    def _list(
        self, items: Sequence[ReadAssertion], holder: Place, options: Options, transforms: tuple[Transform, ...]
    ) -> tuple[Assertion, ...]:
        return tuple(
            [self._one(item, holder.at("assert", index), options, transforms) for index, item in enumerate(items)]
        )

    def _one(self, item: ReadAssertion, place: Place, options: Options, transforms: tuple[Transform, ...]) -> Assertion:
        check = item.spec
        if item.members:
            whole = AssertionSet.model_construct(type="assert-set", weight=check.weight, label=check.metric or None)
            members = self._list(item.members, place, options, transforms)
            return Assertion(whole, place, members=members, min_score=check.threshold)
        if check.transform:
            transforms = (*transforms, self._transform(check.transform, place.at("transform")))
        spec: Any = item.graded if item.graded and check.model_role != "text" else self._spec(check, options)
        if vars(spec).get("function"):
            spec = self._from_here(spec, place)
        model = self._model(check, options) if check.model_role else None
        return Assertion(spec, place, item.renders, shown_type=check.type, transforms=transforms, model=model)

    def _spec(self, check: written.Check, options: Options) -> Any:
        prompt = (
            self._rubric_prompt(check.rubric_prompt or options.rubric_prompt) if check.model_role == "text" else None
        )
        return spec_of(check, values.with_files(check, self._linked.value_of), prompt, options.factuality)

    def _transform(self, text: str, place: Place) -> Transform:
        code = uses.transform_code(text)
        assert code is not None
        return Transform(self._from_here(code, place) if code.function else code, place)

    def _from_here(self, code: Code, place: Place) -> Code:
        """The runner takes a path from the file that it is written in, and promptfoo from the config."""
        file, name = split_function(code.function)
        return code.model_copy(update={"function": f"{way_to(self._linked.path_of(file), place.folder)}:{name}"})

    def _rubric_prompt(self, prompt: Any) -> str | None:
        if (name := uses.file_named(prompt)) is not None:
            path = self._linked.path_of(name)
            return as_prompt(self._linked.files.text(path), path.suffix.lower())
        return None if prompt is None else javascript.to_text(prompt)

    def _model(self, check: written.Check, options: Options) -> Target | Embedder:
        lineup, role, project = self._linked.lineup, check.model_role, self._linked.project
        assert lineup is not None
        column: Column | None = lineup.grader(role, options.provider if check.provider is None else check.provider)
        if column is None and project and project.project is not None:
            self._lowering.require_sound(project.project, project.project.head)
            if found := project.judge if role == "text" else project.embedder:
                return found
        return self._grader(column or lineup.default_graders[role], role)

    def _make_grader(self, column: Column, role: str) -> Target | Embedder:
        target = self._lowering.target(column)
        if role == "text":
            return target
        if target.errors:
            raise Broken(target.errors)
        return Embedder(column.spec, target.place)
