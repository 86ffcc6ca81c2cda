"""Finds the project's modules that a file of Python or JavaScript imports, by reading it. This runs nothing."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from evalens.formats.interface import Unreadable
from evalens.project import disk

# Patterns, since the project's Python may be newer than ours. A match in a string only adds a file too many.
_IMPORT = re.compile(r"\bimport[ \t]+([\w., \t]+)")
_FROM_IMPORT = re.compile(r"\bfrom[ \t]+([\w.]+)[ \t]+import[ \t]*(\([^()]*|[\w, \t]*)")
_COMMENT = re.compile(r"#.*")
_RELATIVE = re.compile(r"""\b(?:from|import|require)[\s(]*["'`](\.\.?/[^"'`\n]*)""")
_SCRIPT_SUFFIXES = (".js", ".cjs", ".mjs", ".ts", ".mts")


class Imports:
    """It looks at each file once, so it serves one moment of one project."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._exists = cache(os.path.isfile)

    def of(self, file: Path, folder: Path) -> dict[Path, str]:
        """The text of all that it imports, directly or not, when it runs in `folder`."""
        if file.suffix not in (".py", *_SCRIPT_SUFFIXES):
            return {}
        package = next((one for one in file.parents if not self._exists(one / "__init__.py")), file.parent)
        homes = tuple(dict.fromkeys([file.parent, package, folder, self._root, self._root / "src"]))
        locate = cache(lambda module: [path for home in homes for path in self._modules(home, module)])
        texts: dict[Path, str] = {}
        # Python runs the packages that a file is in before the file.
        waiting = [file, *self._modules(package, ".".join(file.parent.relative_to(package).parts))]
        while waiting:
            if (path := waiting.pop()) in texts:
                continue
            texts[path] = text = _text(path)
            if path.suffix == ".py":
                for module in _python_modules(text):
                    waiting += self._relative(path, module) if module.startswith(".") else locate(module)
            elif path.suffix in _SCRIPT_SUFFIXES:
                waiting += (one for name in _RELATIVE.findall(text) for one in self._scripts(path.parent / name))
        del texts[file]
        return texts

    def _relative(self, file: Path, module: str) -> list[Path]:
        name = module.lstrip(".")
        levels = len(module) - len(name)
        return self._modules(file.parents[levels - 1], name) if levels <= len(file.parents) else []

    def _modules(self, folder: Path, module: str) -> list[Path]:
        """The files of `a`, `a.b` and `a.b.c`, for `a.b.c`."""
        found = []
        for part in filter(None, module.split(".")):
            found += [folder / f"{part}.py", folder / part / "__init__.py"]
            folder /= part
            if not os.path.isdir(folder):  # noqa: PTH112
                break
        return list(filter(self._exists, found))

    def _scripts(self, path: Path) -> list[Path]:
        endings = ("", ".json", *_SCRIPT_SUFFIXES, *(f"/index{suffix}" for suffix in _SCRIPT_SUFFIXES))
        return list(filter(self._exists, (disk.absolute(f"{path}{ending}") for ending in endings)))


def _python_modules(text: str) -> Iterator[str]:
    """What follows `from a import` may be a module of `a` too."""
    text = _COMMENT.sub("", re.sub(r"\\\r?\n", " ", text))
    for names in _IMPORT.findall(_FROM_IMPORT.sub("", text)):
        yield from re.findall(r"\w[\w.]*", names)
    for module, names in _FROM_IMPORT.findall(text):
        yield module
        yield from (module + ("" if module.endswith(".") else ".") + name for name in re.findall(r"\w+", names))


def _text(path: Path) -> str:
    try:
        return disk.read_bytes(path).decode("utf-8-sig", "surrogateescape")
    except Unreadable:
        return ""
