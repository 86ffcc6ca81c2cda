"""Builds a C++ checker, once for each content, into the user's cache folder."""

from __future__ import annotations

import asyncio
import os
import re
import shlex
import shutil
import tempfile
from collections import defaultdict
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from evalens.formats.builds import cache_folder, errors_file, errors_record
from evalens.formats.interface import Unreadable, beside
from evalens.project import disk
from evalens.targets.errors import CallError
from evalens.targets.processes import Child
from evalens.targets.services import Services

NO_COMPILER = "There is no C++ compiler. Install `g++` or `clang++`, or set `CXX` to one."
_HEADER = Path(__file__).parent / "include" / "comparator.h"
_FLAGS = ("-std=c++17", "-O1", "-DEVALENS_MAIN", "-fdiagnostics-color=never")
_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.MULTILINE)
_SUFFIX = ".exe" if os.name == "nt" else ""
# Compiling testlib.h takes about ten seconds, and one mistake in a template can print megabytes.
_SECONDS = 300.0
_MOST_SAID = 200_000


class Built(NamedTuple):
    program: Path
    # The files that went into it, with the hashes of their content.
    sources: dict[str, str]
    error: CallError | None = None


class _Builds:
    """Those of one run of one suite, which compiles even a broken file only once."""

    def __init__(self) -> None:
        self.locks: defaultdict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.done: dict[Path, Built] = {}


_builds: WeakKeyDictionary[Services, _Builds] = WeakKeyDictionary()


def find_compiler() -> list[str] | None:
    if chosen := os.environ.get("CXX"):
        words = [chosen] if shutil.which(chosen) else shlex.split(chosen)
        return words if words and shutil.which(words[0]) else None
    return next(([found] for name in ("g++", "clang++", "c++") if (found := shutil.which(name))), None)


async def build(source: Path, services: Services) -> Built:
    """Raises CallError if the file cannot be read."""
    builds = _builds.setdefault(services, _Builds())
    async with builds.locks[source]:
        if source not in builds.done:
            try:
                builds.done[source] = await _build(source)
            except Unreadable as error:
                raise CallError(str(error)) from None
            except OSError as error:
                raise CallError(f"`{source.name}` cannot be built in `{cache_folder()}`: {error.strerror}.") from None
    return builds.done[source]


async def _build(source: Path) -> Built:
    text, sources = disk.read_text(source), _with_headers(source)
    content = sha256(repr([text, *sources.values(), _FLAGS, os.environ.get("CXX")]).encode() + _HEADER.read_bytes())
    built = Built(cache_folder() / "checkers" / f"{content.hexdigest()[:32]}{_SUFFIX}", sources)
    if not built.program.is_file() and (complaints := await _compile(source, text, built.program)) is not None:
        errors_file(source).parent.mkdir(parents=True, exist_ok=True)
        errors_file(source).write_text(errors_record(text, _errors(source.name, complaints)), encoding="utf-8")
        return built._replace(error=CallError(f"`{source.name}` does not compile.", complaints))
    errors_file(source).unlink(missing_ok=True)
    return built


def _with_headers(source: Path) -> dict[str, str]:
    found: dict[str, str] = {}
    waiting = [source]
    while waiting:
        if str(path := waiting.pop()) not in found:
            found[str(path)] = sha256(content := disk.read_bytes(path)).hexdigest()
            names = (name.decode(errors="replace") for name in _INCLUDE.findall(content))
            waiting += filter(Path.is_file, (beside(home, name) for name in names for home in (path, source)))
    return found


async def _compile(source: Path, text: str, program: Path) -> str | None:
    """What the compiler said, if it failed."""
    if (compiler := find_compiler()) is None:
        raise CallError(NO_COMPILER)
    program.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=program.parent) as name:
        # Beside the copy, our header is found before any other of its name.
        shutil.copy(_HEADER, folder := Path(name))
        (folder / source.name).write_bytes(text.encode())
        command = [*compiler, *_FLAGS, "-I.", "-I", str(source.parent), f"./{source.name}", "-o", program.name]
        if (complaints := await _run(command, folder)) is not None:
            return complaints.replace(f"./{source.name}", source.name)
        (folder / program.name).replace(program)
    return None


async def _run(command: list[str], folder: Path) -> str | None:
    """A compiler's first errors are the ones that matter, so this keeps the start of what it says."""
    said = bytearray()

    def keep(stream: int, data: bytes) -> None:
        said.extend(data[: max(0, _MOST_SAID - len(said))])

    child = await Child.start(command, folder, {**os.environ, "LC_ALL": "C"}, None, keep)
    await child.finish("", "The compiler", _SECONDS)
    return said.decode(errors="replace") if child.exit_code else None


def _errors(name: str, complaints: str) -> list[tuple[int, str]]:
    """An error inside a header goes on the line of the file that was last named: the one that led there."""
    errors, line = [], 1
    for said in complaints.splitlines():
        if place := re.search(rf"(?:^|from ){re.escape(name)}:(\d+)[:,]", said):
            line = max(1, int(place[1]))
        if error := re.search(r"^\S.*?: (?:fatal )?error: (.*)|(undefined reference to .*)", said):
            errors.append((line, error[1] or error[2]))
    return errors[:50] or [(1, complaints.strip()[:500] or "The compiler failed.")]
