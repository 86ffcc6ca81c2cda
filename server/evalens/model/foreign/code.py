"""The user's JavaScript or Python, in a file or written in place."""

from pathlib import PurePath
from typing import Literal

from evalens.model.shapes import Spec

Language = Literal["javascript", "python"]

_LANGUAGES: dict[str, Language] = dict.fromkeys((".js", ".cjs", ".mjs", ".ts", ".cts", ".mts"), "javascript")
_LANGUAGES[".py"] = "python"


class Code(Spec):
    """A target or an assertion that inherits this goes stale when the file changes."""

    language: Language
    # `file:name`. In JavaScript, the name `default` is the default export or `module.exports`.
    function: str = ""
    # In place of that: the body of a function with these parameters.
    body: str = ""
    parameters: tuple[str, ...] = ()


def language_of_code(file: str) -> Language | None:
    return _LANGUAGES.get(PurePath(file).suffix.lower())
