"""Checks of text as JavaScript makes them."""

from __future__ import annotations

import unicodedata
from typing import Any

from evalens.graders.scene import Scene, Verdict, quoted
from evalens.graders.text import is_equal, refuse_slashes
from evalens.model import javascript
from evalens.model.assertions import EMPTY_TEXT
from evalens.model.foreign.text import HasText, LegacyRegex, SameText, split_commas
from evalens.syntax.values import as_text
from evalens.targets.errors import CallError

_EMPTY = f"Its value is empty. {EMPTY_TEXT}"


def _prepared(text: str, spec: HasText | SameText) -> str:
    text = unicodedata.normalize(spec.form, text) if spec.form else text
    text = javascript.trim(text) if spec.trim else text
    return text.lower() if spec.ignore_case else text


async def same_text(spec: SameText, subject: str, scene: Scene) -> Verdict:
    value = _prepared(spec.value, spec) if isinstance(spec.value, str) else spec.value
    holds = is_equal(_prepared(subject, spec), value, ignore_case=False, trim=False)
    return Verdict(holds, f"equal {quoted(value)}", expected=as_text(value))


async def has_text(spec: HasText, subject: str, scene: Scene) -> Verdict:
    kind, text = spec.type.removeprefix("not-"), _prepared(subject, spec)
    if kind in ("contains-any", "contains-all"):
        return _has_several(spec, text, is_any=kind == "contains-any")
    assert isinstance(spec.value, str)
    if not (needle := _prepared(spec.value, spec)):
        raise CallError(_EMPTY)
    if kind == "starts-with":
        return Verdict(text.startswith(needle), f"start with {quoted(spec.value)}")
    if kind == "ends-with":
        return Verdict(text.endswith(needle), f"end with {quoted(spec.value)}")
    return Verdict(needle in text, f"contain {quoted(spec.value)}")


def _has_several(spec: HasText, text: str, is_any: bool) -> Verdict:
    values = spec.value if isinstance(spec.value, list) else split_commas(spec.value)
    needles = {value: _prepared(value, spec) for value in values}
    # Among several that must all be there, an empty one does no harm.
    if not any(needles.values()) or (is_any and not all(needles.values())):
        raise CallError(_EMPTY)
    if is_any:
        found = [value for value in values if needles[value] in text]
        note = f"It has {quoted(found)}." if found else ""
        return Verdict(bool(found), f"contain any of {quoted(values)}", note=note)
    missing = [value for value in values if needles[value] not in text]
    note = f"It lacks {quoted(missing)}." if missing else ""
    return Verdict(not missing, f"contain all of {quoted(values)}", note=note)


async def legacy_regex(spec: LegacyRegex, subject: str, scene: Scene) -> Verdict:
    if not (pattern := spec.value):
        raise CallError(_EMPTY)
    holds = await scene.kit.patterns.test(pattern, spec.flags, subject)
    if not holds and spec.negated:
        refuse_slashes(pattern)
    return Verdict(holds, f"match `{pattern}`")


GRADERS: dict[type, Any] = {SameText: same_text, HasText: has_text, LegacyRegex: legacy_regex}
