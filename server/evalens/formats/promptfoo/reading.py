"""Reads one test, wherever it is written: validates it, lints it, and notes its facts."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from evalens.formats import globs
from evalens.formats.facts import Facts, Use
from evalens.formats.foreign.reading import Reader, has_assertions, unsupported
from evalens.formats.promptfoo import uses
from evalens.formats.promptfoo.checks import ReadAssertion, check_grading, check_list, check_threshold, read_assertion
from evalens.formats.promptfoo.files import Options, TestSpec
from evalens.formats.promptfoo.references import has_reference
from evalens.formats.promptfoo.specs import FACT_SCORES
from evalens.formats.promptfoo.uses import CHECKING, SETTING, TOOL, Found, placed
from evalens.formats.validation import did_you_mean, nearest, suggest
from evalens.model import nunjucks
from evalens.model.foreign.code import language_of_code
from evalens.model.javascript import to_string
from evalens.model.shapes import shape_of
from evalens.model.templates import is_template
from evalens.syntax.spans import Finding, KeyPath
from evalens.syntax.values import as_text

TEST = Reader(TestSpec, "A test", TOOL, (*CHECKING, "vars", "options"))
# The id of the provider of a test that brings its own output.
OWN_OUTPUT = "providerOutput"

_MEDIA = (
    *(".pdf", ".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp", ".svg"),
    *(".mp3", ".wav", ".ogg", ".m4a", ".mp4", ".mov", ".webm"),
)


class Test(Struct, frozen=True):
    # Its `assertions` are left out, since they are read one by one.
    spec: TestSpec
    assertions: tuple[ReadAssertion, ...]


class Read(Struct, frozen=True):
    # None if it is not well formed.
    test: Test | None
    findings: list[Finding]
    facts: Facts


def read_test(value: Any, at: KeyPath = (), is_default: bool = False) -> Read:
    """Its references are left for the linker."""
    assertions: tuple[ReadAssertion, ...] = ()
    found: list[Found] = []
    if isinstance(value, dict):
        value, assertions, found = _taken_apart(value)
    spec, findings = TEST.read(value)
    found += findings
    if spec is None or any(one.spec is None for one in assertions):
        found += check_list(assertions, ("assert",), has_threshold=True)
        mistakes = [one for one in placed(found, at) if isinstance(one, Finding)]
        return Read(None, mistakes, Facts(has_assertions=True))
    test, variables = Test(spec, assertions), spec.vars if isinstance(spec.vars, dict) else {}
    found += _examine(test, variables, is_default)
    found = placed(found, at)
    # Errors hide whether it has any assertions.
    is_unclear = "assert" in variables or any(one.severity == "error" for one in findings)
    facts = Facts(
        tuple([one for one in found if isinstance(one, Use)]),
        is_case=True,
        has_assertions=is_unclear or any(one.counts for one in assertions),
        variables=frozenset(variables),
    )
    return Read(test, [one for one in found if isinstance(one, Finding)], facts)


def _taken_apart(test: dict[str, Any]) -> tuple[dict[str, Any], tuple[ReadAssertion, ...], list[Found]]:
    """Its other keys, its assertions, and a use for each key that has a `$ref`, with the JSON of just that key."""
    if isinstance(test.get("$ref"), str):
        return {}, (), [Use(uses.REFERENCE, uses.frozen(test), ())]
    others: dict[str, Any] = {}
    assertions: tuple[ReadAssertion, ...] = ()
    references: list[Found] = []
    for name, value in test.items():
        if name == "assert" and isinstance(value, list):
            others[name], assertions = None, tuple(map(read_assertion, value))
        elif has_reference(value):
            references.append(Use(uses.REFERENCE, uses.frozen({name: value}), (name,)))
        else:
            others[name] = value
    return others, assertions, references


def _examine(test: Test, variables: dict[str, Any], is_default: bool) -> Iterator[Found]:
    spec = test.spec
    yield from check_variables(variables, ("vars",))
    for file in variable_files(spec):
        yield Use(uses.VARS_FILE, file, ("vars",))
    for name, holder in (("vars", variables), ("metadata", spec.metadata)):
        if holder and "assert" in holder and has_assertions(holder["assert"]):
            message = f"This `assert` is inside `{name}`, so {TOOL} checks none of it. Indent it as far as `{name}`."
            yield Finding("checks-nothing", message, (name, "assert"), "key")
    yield from check_list(test.assertions, ("assert",), spec.threshold is not None)
    if spec.options:
        yield from _check_options(spec.options, ("options",), is_default)
    if spec.own_output is not None and is_default:
        message = f"{TOOL} gives this only to scenarios, and calls the provider for other tests. Put it in each test."
        yield unsupported(message, ("providerOutput",), "key")
    elif spec.own_output is not None:
        yield Use(uses.PROVIDER, uses.frozen(OWN_OUTPUT), ("providerOutput",))
    elif spec.provider is not None:
        yield Use(uses.PROVIDER, uses.frozen(spec.provider), ("provider",))
    for name, only in (("providers", spec.providers), ("prompts", spec.prompts)):
        if only is not None:
            yield Use(SETTING, (name, tuple(only)), (name,))
    if spec.threshold is not None:
        yield from check_threshold(spec.threshold, ())
        yield Use(SETTING, ("threshold", True), ("threshold",))


def variable_files(spec: TestSpec) -> list[str]:
    if isinstance(spec.vars, str):
        return [spec.vars]
    return spec.vars if isinstance(spec.vars, list) else []


def multiplies(value: Any) -> bool:
    """Whether a variable makes a test of each of its items."""
    return isinstance(value, list) and bool(value) and isinstance(value[0], str)


def check_variables(variables: dict[str, Any], at: KeyPath) -> Iterator[Found]:
    for name, value in variables.items():
        path = (*at, name)
        if multiplies(value):
            yield Use(uses.LIST, (name, len(value)), path)
            for index, item in enumerate(value):
                yield from _check_variable(item, (*path, index))
        else:
            yield from _check_variable(value, path, glob_of=name)


def _check_variable(value: Any, path: KeyPath, glob_of: str | None = None) -> Iterator[Found]:
    """`glob_of` is the variable's name, where a glob makes a list of it."""
    if (file := uses.file_named(value)) is not None:
        if language_of_code(uses.split_name(file)[0]):
            yield unsupported("evalens does not support a variable that code works out.", path)
        elif file.lower().endswith(_MEDIA):
            yield unsupported("evalens does not support an image, a recording or a PDF as a variable.", path)
        elif glob_of is not None and globs.is_glob(file):
            yield Use(uses.GLOB, (glob_of, file), path)
        else:
            yield uses.file_use(file, path)
    elif isinstance(value, float) and (number := to_string(value)) != as_text(value):
        message = f"{TOOL} reads `{as_text(value)}` as a number, and writes it as `{number}`. Put it in quotes."
        yield Finding("retyped", message, path, severity="warning")
    elif isinstance(value, str) and is_template(value) and not nunjucks.is_left_open(value):
        # One that names no variable of the test stays as it is, so that is no mistake.
        found = uses.check_template(value, path)
        yield from (one for one in found if isinstance(one, Finding) or one.value in ("env", "_conversation"))
        yield from (Use(SETTING, (f"reads {name}", True), path) for name in nunjucks.read(value).needs)


def _check_options(options: Options, at: KeyPath, is_default: bool) -> Iterator[Found]:
    for name in ("transform", "postprocess"):
        if text := getattr(options, name):
            yield from uses.check_code(text, uses.transform_code(text), (*at, name))
    for name in ("prefix", "suffix"):
        yield from uses.check_template(getattr(options, name) or "", (*at, name))
    yield from check_grading(options, at)
    if options.provider is not None:
        yield Use(SETTING, ("grader", uses.frozen(options.provider)), at)
    for name in options.factuality or ():
        if name not in FACT_SCORES:
            meant, advice = suggest(name, FACT_SCORES, "The keys are")
            message = f"Unknown key `{name}`. {TOOL} ignores it here, which can loosen a check.{advice}"
            yield Finding("unknown-key", message, (*at, "factuality", name), "key", fix=meant)
    if options.store_output_as:
        yield Use(uses.STORES, options.store_output_as, (*at, "storeOutputAs"))
    for name in ("keeps_lists", "skips_defaults", "run_serially", "transform_vars"):
        if (value := getattr(options, name)) is not None:
            yield Use(SETTING, (name, bool(value)), at)
    for name, value in (options.model_extra or {}).items():
        path, fix = (*at, name), nearest(name, shape_of(Options).keys, by_start=False) or ""
        if fix or name in CHECKING:
            message = f"Unknown key `{name}`. {TOOL} hands it to the provider, which drops or loosens a check."
            yield Finding("unknown-key", message + did_you_mean(fix), path, "key", fix=fix)
        elif is_default:
            yield Use(uses.OVERRIDE, (name, uses.frozen(value)), path)
        else:
            message = "evalens supports a provider's setting in the `options` of `defaultTest` only."
            yield unsupported(message, path, "key")
