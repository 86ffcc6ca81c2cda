"""What can be said of one assertion alone."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from evalens.formats.lints import warning
from evalens.formats.lints.checks import Check
from evalens.formats.lints.patterns import lint_slashes, matches_everything
from evalens.formats.lints.schemas import lint_schema
from evalens.model import assertions as specs
from evalens.model.languages import pattern_error
from evalens.syntax.spans import Finding

_NEED_TEXT = (specs.Contains, specs.ContainsAny, specs.ContainsAll, specs.StartsWith, specs.EndsWith, specs.Regex)


def lint_assertion(check: Check) -> Iterator[Finding]:
    spec: Any = check.spec
    if vars(spec).get("extract"):
        yield from lint_slashes(spec.extract, check.at("extract"))
    if check.value in ("", []) and isinstance(spec, _NEED_TEXT):
        yield warning("checks-nothing", "Its `expected` is empty, so this has nothing to look for.", check.path)
    elif type(spec) is specs.Regex and isinstance(check.value, str) and not pattern_error(check.value):
        yield from lint_slashes(check.value, check.at("value"))
        # After `path` or `extract`, it still checks that there is something to match.
        is_pointless = spec.negated or not (spec.path or spec.extract)
        if is_pointless and matches_everything(check.value, spec.flags):
            message = f"This pattern matches any text at all, so this can never {'pass' if spec.negated else 'fail'}."
            yield warning("matches-everything", message, check.at("value"))
    elif type(spec) is specs.MatchesSchema and spec.value is not None:
        yield from lint_schema(spec.value, check.at("value"))
    elif type(spec) is specs.Latency and spec.max == 0:
        message = f"Every call takes some time, so this can never {'fail' if spec.negated else 'pass'}."
        yield warning("cannot-miss" if spec.negated else "cannot-reach", message, check.at("max"))
