"""Finds the cases that have some assertion of their own, without a look at each case."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from evalens.formats.facts import Facts
from evalens.formats.interface import Entry
from evalens.formats.lints.checks import Check
from evalens.formats.native.entries import ASSERTION

Cases = dict[Entry, None]


class Askers:
    """An index of a file's cases by what their assertions of one type, or of its `not-` form, ask."""

    def __init__(self, type_name: str) -> None:
        self._types = type_name, f"not-{type_name}"
        # By the cases' facts, then by all else that a finding on the assertion depends on, and then by its question.
        self._cases: dict[Facts, dict[Hashable, dict[int, Cases]]] = {}

    def note(self, entry: Entry) -> None:
        for check in self._checks(entry):
            by_question = self._cases.setdefault(entry.facts, {}).setdefault(_role(check), {})
            by_question.setdefault(check.question, {})[entry] = None

    def forget(self, entry: Entry) -> None:
        for check in self._checks(entry):
            by_role, role, question = self._cases[entry.facts], _role(check), check.question
            del by_role[role][question][entry]
            if not by_role[role][question]:
                del by_role[role][question]
            if not by_role[role]:
                del by_role[role]
            if not by_role:
                del self._cases[entry.facts]

    def asking(self, facts: Facts, question: int) -> Iterator[tuple[Check, Cases]]:
        """Each way in which cases with these facts ask a question, with the cases that ask it so."""
        for role, by_question in self._cases.get(facts, {}).items():
            if cases := by_question.get(question):
                yield next(one for one in self._checks(next(iter(cases))) if _role(one) == role), cases

    def _checks(self, entry: Entry) -> Iterator[Check]:
        if entry.spec is not None and entry.facts.is_case:
            for index, written in enumerate(entry.spec.get("assert", ())):
                if written.get("type") in self._types:
                    yield Check.of(ASSERTION.validate(written), ("assert", index))


def _role(check: Check) -> Hashable:
    return check.path, check.spec.type, check.spec.label, check.spec.required
