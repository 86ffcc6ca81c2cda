"""Lints the assertions of one entry, and notes what the lints that see its suite need to know of them."""

from __future__ import annotations

from typing import Any

from evalens.formats.lints.assertions import lint_assertion
from evalens.formats.lints.checks import Check
from evalens.formats.lints.scores import compare
from evalens.formats.native.facts import Clash, Tally
from evalens.formats.native.files import AssertInclude, SuiteFile
from evalens.model import assertions as specs
from evalens.syntax.spans import Finding, KeyPath


def checks_of(spec: Any, path: KeyPath = ()) -> list[Check]:
    """The assertion that a spec is, or those in its own `assert`. Includes and turns are left out."""
    # Asking a model for a key that it lacks is slow, and this runs for every case.
    fields = vars(spec)
    if "type" in fields:
        return [Check.of(spec, path)]
    return [
        Check.of(one, (*path, "assert", index), fields.get("expected"))
        for index, one in enumerate(fields.get("assertions", ()))
        if type(one) is not AssertInclude
    ]


def tally_of(spec: Any, readers: set[KeyPath], findings: list[Finding]) -> Tally:
    """Adds its lints to `findings`. `readers` have templates that use `expected`."""
    fields = vars(spec)
    holders: list[tuple[KeyPath, Any]] = [(("turns", at), turn) for at, turn in enumerate(fields.get("turns") or ())]
    clashes: list[Clash] = []
    unread: list[KeyPath] = []
    # The entry itself comes last, so `weights` and `reads` end up as its own.
    for path, holder in (*holders, ((), spec)):
        checks = checks_of(holder, path)
        for check in checks:
            findings += lint_assertion(check)
        pairs, weights = compare(checks)
        for pair in pairs:
            clashes.append(Clash(pair, checks[pair.later].path, _name_of(checks[pair.earlier])))
        has_expected = vars(holder).get("expected") is not None
        # A suite's assertions, and those in a file of their own, read the `expected` of the cases that have them.
        is_asked = has_expected or type(holder) is SuiteFile or "type" in fields
        reads = is_asked and (path in readers or any(_reads_expected(check.spec) for check in checks))
        if has_expected and not reads:
            unread.append(path)
    return Tally(weights, fields.get("threshold"), tuple(clashes), tuple(unread), reads)


def _reads_expected(spec: specs.AssertionSpec) -> bool:
    """Apart from its templates. A judge is shown `expected`, and code is given it."""
    return isinstance(spec, (specs.Judge, specs.CodeSpec)) or specs.needs_expected(type(spec), vars(spec))


def _name_of(check: Check) -> str:
    return f"the `{check.spec.type}` that is item {int(check.path[-1]) + 1} of this list"
