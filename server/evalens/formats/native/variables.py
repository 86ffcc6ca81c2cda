"""Checks that each case has what its templates and assertions need, and blames the right place if not."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable

from evalens.formats.data import header_advice
from evalens.formats.facts import Site
from evalens.formats.interface import Shared, Source
from evalens.formats.linking import Linker
from evalens.formats.native.facts import EXPECTED, VARIABLE, traits_of
from evalens.formats.native.reach import Need, Reach
from evalens.formats.validation import suggest
from evalens.syntax.spans import Finding
from evalens.syntax.values import column_key


def column_for(name: str, columns: Collection[str]) -> str | None:
    """A template's `ticket_text` finds the column `Ticket Text`."""
    return name if name in columns else next((one for one in columns if column_key(one) == column_key(name)), None)


def column_groups(data: Source | None) -> list[tuple[str, ...]]:
    """Each set of columns that some rows of a file have."""
    return [columns for columns in data.groups if isinstance(columns, tuple)] if data is not None else []


def columns_of(data: Source | None) -> list[str]:
    return list(dict.fromkeys(name for columns in column_groups(data) for name in columns))


class NeedChecker:
    def __init__(self, linked: Linker) -> None:
        self.linked = linked
        self.suite = linked.source
        self._met: set[Need] = set()
        self._unmet: defaultdict[Need, list[tuple[Site, Reach]]] = defaultdict(list)

    def add_case(self, case: Site, reach: Reach, shared: Iterable[Need]) -> None:
        for need in reach.needs:
            self._judge(need, case, reach, ())
        for need in shared:
            self._judge(need, case, reach, () if _is_sent(need) else traits_of(case.facts).given)

    def _judge(self, need: Need, case: Site, reach: Reach, given: Collection[str]) -> None:
        what, name = need.use.what, need.use.value
        if what not in (VARIABLE, EXPECTED):
            return
        is_hidden = what == EXPECTED or (name == "expected" and _is_sent(need))
        if name in given or (not is_hidden and (name in case.facts.variables or self._in_rows(name, reach))):
            self._met.add(need)
        else:
            self._unmet[need].append((case, reach))

    def _in_rows(self, name: str, reach: Reach) -> bool:
        groups = column_groups(reach.data)
        lacking = [columns for columns in groups if column_for(name, columns) is None]
        if reach.data is not None and len(lacking) < len(groups):
            finding = Finding(
                "undefined-variable", f"This row has no `{name}`, which its case uses.", part="first line"
            )
            self.linked.findings += [Shared(reach.data, reach.data.groups[columns], finding) for columns in lacking]
        return reach.has_unknown_variables or len(lacking) < len(groups)

    def report(self) -> None:
        """What no case has is a mistake where it is used. What only some lack is a mistake in those."""
        for need, cases in self._unmet.items():
            if need not in self._met:
                self._blame_use(need, cases)
                continue
            name, user = need.use.value, need.site.source.path.name
            what = "an assertion with no `value`" if need.use.what == EXPECTED else "a template"
            for case, _ in cases:
                message = f"This case has no `{name}`, which {what} in {user} needs."
                self.linked.report(case, Finding("undefined-variable", message, part="first line"))

    def _blame_use(self, need: Need, cases: list[tuple[Site, Reach]]) -> None:
        use = need.use
        where = "" if need.site.source is self.suite or need.site.facts.is_case else f" in {self.suite.path.name}"
        if use.what == EXPECTED:
            message = f"This has no `value`, and there is no `expected`{where} for it to compare with."
            self.linked.report(need.site, Finding("missing-key", message, use.path, "first line"))
            return
        if use.value == "expected" and _is_sent(need):
            fix, message = "", "What is sent to a target never sees `expected`, so that it cannot give the answer away."
        else:
            known = [name for case, reach in cases for name in (*columns_of(reach.data), *sorted(case.facts.variables))]
            fix, advice = suggest(
                use.value, dict.fromkeys([*known, *sorted(use.given - {"vars"})]), "The variables are"
            )
            advice += header_advice((reach.data for _, reach in cases if reach.data is not None), use.value)
            message = f"`{use.value}` is not defined{where}.{advice}"
        self.linked.report(need.site, Finding("undefined-variable", message, use.path, word=use.value, fix=fix))


def _is_sent(need: Need) -> bool:
    """Whether it is in a prompt or a request, which never see `expected`."""
    return need.use.path[:1] in (("prompts",), ("target",), ("targets",), ("judge",))
