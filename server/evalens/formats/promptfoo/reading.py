"""Reads one test, wherever it is written: validates it, lints it, and notes its facts."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from evalens.formats import globs
from evalens.formats.facts import Facts, Use
from evalens.formats.foreign.reading import Reader, has_assertions, unsupported
from evalens.formats.lints.checks import Check
from evalens.formats.lints.scores import compare
from evalens.formats.lowering import stops_case
from evalens.formats.promptfoo import assertions as written
from evalens.formats.promptfoo import uses, values
from evalens.formats.promptfoo.files import Options, TestSpec
from evalens.formats.promptfoo.references import with_known_types, without_references
from evalens.formats.promptfoo.uses import SETTING, TOOL, Found
from evalens.formats.validation import nearest, suggest
from evalens.model import nunjucks
from evalens.model.foreign.code import language_of_code
from evalens.model.javascript import to_string
from evalens.model.shapes import shape_of
from evalens.model.templates import is_template
from evalens.syntax.spans import Finding, KeyPath
from evalens.syntax.values import as_text, texts_in

CHECKING = ("assert", "threshold", "value", "defaultTest", "tests", "scenarios", "transform")
TEST = Reader(TestSpec, "A test", TOOL, (*CHECKING, "vars", "options"))
# The id of the provider of a test that brings its own output.
OWN_OUTPUT = "providerOutput"

_MEDIA = (
    ".pdf",
    ".png",
    ".jpg",
    ".jpeg",
    ".gif",
    ".bmp",
    ".webp",
    ".svg",
    ".mp3",
    ".wav",
    ".ogg",
    ".m4a",
    ".mp4",
    ".mov",
    ".webm",
)


class Read(NamedTuple):
    spec: TestSpec | None
    findings: list[Finding]
    facts: Facts


def read_test(value: Any, at: KeyPath = (), is_default: bool = False) -> Read:
    """Its references are left for the linker."""
    found: list[Found] = []
    if isinstance(value, dict):
        value, references = without_references(value, at)
        value = value | {"assert": with_known_types(value["assert"])} if "assert" in value else value
        found += references
    spec, findings = TEST.read(value)
    found += (one._replace(path=(*at, *one.path)) for one in findings)
    if spec is not None:
        found += _gather(spec, at, is_default)
    is_unclear = spec is None or any(one.severity == "error" for one in findings)
    facts = Facts(
        tuple(one for one in found if isinstance(one, Use)),
        is_case=spec is not None,
        has_assertions=is_unclear or any(map(_counts, spec.assertions or ())) or "assert" in _variables(spec),
        variables=frozenset(_variables(spec)),
    )
    return Read(spec, [one for one in found if isinstance(one, Finding)], facts)


def _variables(spec: TestSpec | None) -> dict[str, Any]:
    return spec.vars if spec is not None and isinstance(spec.vars, dict) else {}


def _counts(check: Any) -> bool:
    return not isinstance(check, written.Reference) and bool(getattr(check, "weight", 1) or hasattr(check, "members"))


def _gather(test: TestSpec, at: KeyPath, is_default: bool) -> Iterator[Found]:
    yield from check_variables(_variables(test), (*at, "vars"))
    for name in [test.vars] if isinstance(test.vars, str) else test.vars if isinstance(test.vars, list) else ():
        yield Use(uses.VARS_FILE, name, (*at, "vars"))
    for name, holder in (("vars", _variables(test)), ("metadata", test.metadata or {})):
        if has_assertions(holder.get("assert")):
            message = f"This `assert` is inside `{name}`, so {TOOL} checks none of it. Indent it as far as `{name}`."
            yield Finding("checks-nothing", message, (*at, name, "assert"), "key")
    yield from _assertions(test.assertions or [], (*at, "assert"), test.threshold is not None)
    yield from _threshold(test.threshold, at)
    yield from _options(test.options, (*at, "options"), is_default) if test.options else ()
    if test.provider_output not in (None, ""):
        yield Use(uses.PROVIDER, uses.frozen(OWN_OUTPUT), (*at, "providerOutput"))
    elif test.provider is not None:
        yield Use(uses.PROVIDER, uses.frozen(test.provider), (*at, "provider"))
    for name in ("providers", "prompts"):
        if (only := getattr(test, name)) is not None:
            yield Use(SETTING, (name, tuple(only)), (*at, name))
    if test.threshold is not None:
        yield Use(SETTING, ("threshold", True), (*at, "threshold"))


def check_variables(variables: dict[str, Any], at: KeyPath) -> Iterator[Found]:
    for name, value in variables.items():
        path, is_list = (*at, name), isinstance(value, list) and bool(value) and isinstance(value[0], str)
        if is_list:
            yield Use(uses.LIST, (name, len(value)), path)
        for where, one in [((*path, index), one) for index, one in enumerate(value)] if is_list else [(path, value)]:
            if (file := uses.file_named(one)) is not None:
                yield from _variable_file(name, file, where, may_be_glob=not is_list)
            elif isinstance(one, float) and to_string(one) != as_text(one):
                message = (
                    f"{TOOL} reads `{as_text(one)}` as a number, and writes it as `{to_string(one)}`. Put it in quotes."
                )
                yield Finding("retyped", message, where, severity="warning")
            elif isinstance(one, str) and is_template(one):
                yield from _variable_template(one, where)


def _variable_file(name: str, file: str, path: KeyPath, may_be_glob: bool) -> Iterator[Found]:
    if language_of_code(uses.split_name(file)[0]):
        yield unsupported("evalens does not support a variable that code works out.", path)
    elif file.lower().endswith(_MEDIA):
        yield unsupported("evalens does not support an image, a recording or a PDF as a variable.", path)
    elif may_be_glob and globs.is_glob(file):
        yield Use(uses.GLOB, (name, file), path)
    else:
        yield uses.file_use(file, path)


def _variable_template(text: str, path: KeyPath) -> Iterator[Found]:
    """One that names no variable of the test stays as it is, so that is no mistake."""
    if not nunjucks.is_left_open(text):
        found = uses.check_template(text, path)
        yield from (one for one in found if isinstance(one, Finding) or one.value in ("env", "_conversation"))
        yield from (Use(SETTING, (f"reads {name}", True), path) for name in nunjucks.read(text).needs)


def _threshold(threshold: float | None, at: KeyPath) -> Iterator[Finding]:
    if threshold == 0:
        message = f"Every score reaches a `threshold` of 0, so this checks nothing. {TOOL} passes it every time."
        yield Finding("checks-nothing", message, (*at, "threshold"))


def _options(options: Options, at: KeyPath, is_default: bool) -> Iterator[Found]:
    for name in ("transform", "postprocess"):
        if text := getattr(options, name):
            yield from uses.check_code(text, uses.transform_code(text), (*at, name))
    for name in ("prefix", "suffix"):
        yield from uses.check_template(getattr(options, name) or "", (*at, name))
    yield from _grading(options, at)
    for name in (options.factuality or {}).keys() - (known := [one for one, _ in values.FACT_SCORES.values()]):
        meant, advice = suggest(name, known, "The keys are")
        message = f"Unknown key `{name}`. {TOOL} ignores it here, which can loosen a check.{advice}"
        yield Finding("unknown-key", message, (*at, "factuality", name), "key", fix=meant)
    if options.store_output_as:
        yield Use(uses.STORES, options.store_output_as, (*at, "storeOutputAs"))
    for name in ("keeps_lists", "skips_defaults", "run_serially", "transform_vars"):
        if (value := getattr(options, name)) is not None:
            yield Use(SETTING, (name, bool(value)), at)
    for name, value in (options.model_extra or {}).items():
        if (fix := nearest(name, shape_of(Options).keys, by_start=False)) or name in CHECKING:
            advice = f" Did you mean `{fix}`?" if fix else ""
            message = f"Unknown key `{name}`. {TOOL} hands it to the provider, which drops or loosens a check.{advice}"
            yield Finding("unknown-key", message, (*at, name), "key", fix=fix or "")
        elif is_default:
            yield Use(SETTING, ("config", uses.frozen({name: value})), (*at, name))
        else:
            yield unsupported(
                "evalens supports a provider's setting in the `options` of `defaultTest` only.", (*at, name), "key"
            )


def _grading(holder: Options | written.Check, at: KeyPath) -> Iterator[Found]:
    if holder.provider is not None:
        yield Use(uses.GRADER, uses.frozen(holder.provider), (*at, "provider"))
    path = (*at, "rubricPrompt")
    if holder.rubric_prompt is not None:
        yield Use(SETTING, ("rubricPrompt", True), path)
    if (file := uses.file_named(holder.rubric_prompt)) is not None:
        is_code = language_of_code(uses.split_name(file)[0])
        yield (
            unsupported("evalens does not support a grader's prompt that code makes.", path)
            if is_code
            else uses.file_use(file, path)
        )
    elif isinstance(holder.rubric_prompt, dict):
        yield unsupported("evalens does not support a `rubricPrompt` of `steps` and `evaluate`.", path, "key")
    else:
        for where, text in texts_in(holder.rubric_prompt, path):
            yield from (one for one in uses.check_template(text, where) if isinstance(one, Finding))


def _assertions(items: list[Any], at: KeyPath, has_threshold: bool) -> Iterator[Found]:
    compared = []
    for index, check in enumerate(items):
        path = (*at, index)
        if isinstance(check, written.AssertSet):
            yield from _assertions(check.members, (*path, "assert"), check.threshold is not None)
            yield from _threshold(check.threshold, path)
            if not any(isinstance(one, written.Reference) or _counts(one) for one in check.members):
                message = f"No assertion in this set counts, so it checks nothing. {TOOL} passes it every time."
                yield Finding("checks-nothing", message, path, "first line")
        elif isinstance(check, written.Check):
            yield from (found := list(_assertion(check, path)))
            is_sound = not any(isinstance(one, Finding) and stops_case(one) for one in found)
            if (
                len(items) > 1
                and is_sound
                and check.weight
                and not (check.transform or check.provider or values.value_files(check))
            ):
                compared.append(Check.of(values.spec_of(check, check.value), path))
    for pair in compare(compared)[0] if len(compared) > 1 else ():
        earlier = int(compared[pair.earlier].path[-1])
        finding = pair.finding(
            compared[pair.later].path, f"the `{items[earlier].type}` that is item {earlier + 1} of this list"
        )
        if pair.is_repeat:
            yield finding
        elif not has_threshold:
            # Under a threshold, which may come from `defaultTest`, it is a way to say "either".
            yield Use(uses.CLASH, finding, finding.path)


def _assertion(check: written.Check, at: KeyPath) -> Iterator[Found]:
    path = (*at, "value")
    if () not in (files := values.value_files(check)):
        yield from values.check_value(check, check.value, path)
    for steps, name in files.items():
        if problems := list(values.check_value_file(name, where := (*path, *steps))):
            yield from problems
        else:
            yield uses.file_use(name, where)
            value = [uses.PREFIX + name] if steps else check.value
            yield Use(uses.VALUE_FILE, uses.frozen({"type": check.type, "value": value}), where)
    if check.transform:
        yield from uses.check_code(check.transform, uses.transform_code(check.transform), (*at, "transform"))
    if isinstance(check, (*values.JUDGED, written.Similar)):
        yield from _grading(check, at)
        yield Use(uses.NEEDS_MODEL, isinstance(check, written.Rubric) and not check.value, at)
    if isinstance(check, written.GEval | written.Similar):
        yield from _threshold(check.threshold, at)
