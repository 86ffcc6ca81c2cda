"""Lints the assertions of one entry, and notes what the lints that see its suite need to know of them."""

from __future__ import annotations

from typing import Any

from evalens.formats.lints.assertions import lint_assertion
from evalens.formats.lints.checks import Check
from evalens.formats.lints.scores import compare
from evalens.formats.native.facts import Clash, Tally
from evalens.model import assertions as specs
from evalens.syntax.spans import Finding, KeyPath


def reads_expected(spec: specs.AssertionSpec) -> bool:
    """Apart from its templates. A judge is shown `expected`, and code is given it."""
    return isinstance(spec, specs.Judge | specs.CodeSpec) or specs.needs_expected(type(spec), vars(spec))


def read_checks(spec: Any, readers: set[KeyPath], findings: list[Finding]) -> tuple[tuple[Check, ...], Tally]:
    """Gives the entry's own assertions, without those of its turns. `readers` have templates that use `expected`."""
    if "type" in vars(spec):
        check = Check.of(spec, ())
        findings += lint_assertion(check)
        return (check,), Tally(reads=bool(readers) or reads_expected(spec))
    turns = [(("turns", index), turn) for index, turn in enumerate(vars(spec).get("turns") or ())]
    clashes: list[Clash] = []
    unread: list[KeyPath] = []
    for path, holder in (*turns, ((), spec)):
        expected = vars(holder).get("expected")
        checks = tuple(
            Check.of(one, (*path, "assert", index), expected)
            for index, one in enumerate(vars(holder).get("assertions", ()))
            if isinstance(one, specs.AssertionSpec)
        )
        for check in checks:
            findings += lint_assertion(check)
        pairs, weights = compare(checks)
        clashes += [Clash(pair, checks[pair.later].path, name_of(checks[pair.earlier])) for pair in pairs]
        # A suite's assertions read the `expected` of its cases.
        is_asked = expected is not None or "cases" in vars(holder)
        reads = is_asked and (path in readers or any(reads_expected(check.spec) for check in checks))
        unread += [path] if expected is not None and not reads else []
    return checks, Tally(weights, vars(spec).get("threshold"), tuple(clashes), tuple(unread), reads)


def name_of(check: Check) -> str:
    return f"the `{check.spec.type}` that is item {int(check.path[-1]) + 1} of this list"
