"""YAML whose list of tests may be under an older name."""

from __future__ import annotations

from evalens.syntax.language import Cut, LineList
from evalens.syntax.spans import KeyPath
from evalens.syntax.yaml_language import Yaml

LIST_NAMES = ("tests", "eval_cases", "evalcases")


class SuiteYaml(Yaml):
    def find_line_list(self, lines: list[str], list_path: KeyPath) -> LineList | None:
        return super().find_line_list(lines, _list_path(lines))

    def cut(self, lines: list[str], list_path: KeyPath) -> Cut:
        return super().cut(lines, _list_path(lines))


def _list_path(lines: list[str]) -> KeyPath:
    """The first of the names to come, so that the search ends where the list starts."""
    names = (line.partition(":")[0].rstrip() for line in lines if line.startswith(LIST_NAMES))
    return (next((name for name in names if name in LIST_NAMES), "tests"),)


SUITE_YAML = SuiteYaml()
