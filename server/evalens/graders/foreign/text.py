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
    is_several = kind in ("contains-any", "contains-all")
    values = spec.value if isinstance(spec.value, list) else split_commas(spec.value) if is_several else [spec.value]
    needles = [_prepared(value, spec) for value in values]
    # Among several that must all be there, an empty one does no harm.
    if not any(needles) or (kind == "contains-any" and not all(needles)):
        raise CallError(f"Its value is empty. {EMPTY_TEXT}")
    if kind in ("starts-with", "ends-with"):
        holds = text.startswith(needles[0]) if kind == "starts-with" else text.endswith(needles[0])
        return Verdict(holds, f"{kind.partition('s-')[0]} with {quoted(spec.value)}")
    found = [value for value, needle in zip(values, needles, strict=True) if needle in text]
    missing = [value for value in values if value not in found]
    if kind == "contains-any":
        return Verdict(bool(found), f"contain any of {quoted(values)}", note=f"It has {quoted(found)}." * bool(found))
    if kind == "contains-all":
        note = f"It lacks {quoted(missing)}." * bool(missing)
        return Verdict(not missing, f"contain all of {quoted(values)}", note=note)
    return Verdict(not missing, f"contain {quoted(spec.value)}")


async def legacy_regex(spec: LegacyRegex, subject: str, scene: Scene) -> Verdict:
    if not (pattern := spec.value):
        raise CallError(f"Its value is empty. {EMPTY_TEXT}")
    holds = await scene.kit.patterns.test(pattern, spec.flags, subject)
    if not holds and spec.negated:
        refuse_slashes(pattern)
    return Verdict(holds, f"match `{pattern}`")


GRADERS: dict[type, Any] = {SameText: same_text, HasText: has_text, LegacyRegex: legacy_regex}
