"""A candidate folder, read once, so that every case of a run gets the same program."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from evalens.formats.candidates import MANIFEST_NAME, is_left_out, patched
from evalens.model.targets import Patch, ProgramTarget
from evalens.project.recognition import identify
from evalens.targets.errors import CallError, writing_temporary_files

# A candidate is held in memory, and copied for each case that runs on the host.
MAX_FILES = 1000
MAX_BYTES = 10 * 2**20
_DEFAULT_COMMAND = ["{python}", "-I", "-B", "main.py"]
# How each of evalens's reports begins. They say what was expected.
_REPORT_SUFFIXES = {".json", ".xml", ".html", ".htm", ".md", ".markdown", ".csv"}
_REPORT = re.compile(
    rb'\{\s*"schema": "evalens\.(run|baseline)\.'
    rb'|<\?xml [^>]*>\s*<testsuites name="evalens"'
    rb"|<!DOCTYPE html>.*<title>evalens: "
    rb"|## [^\n]*\s+` run [0-9a-f]{12}, "
    rb'|"suite","case","target","status",',
    re.DOTALL,
)


class File(NamedTuple):
    content: bytes
    is_executable: bool


class Candidate:
    def __init__(self, folder: Path, spec: ProgramTarget) -> None:
        """Raises CallError."""
        self.folder = folder
        self.files: dict[str, File] = {}
        # Its folders that hold evals. They are not copied, since they hold what is expected.
        self.withheld: list[str] = []
        self._folders: dict[Path, str] = {}
        self._size = 0
        try:
            self._read(folder)
        except OSError as error:
            raise self._refuse(f"cannot be read: {error.strerror}: `{error.filename}`") from None
        if not self.files:
            raise self._refuse("has no files")
        hashes = {folder / name: sha256(file.content).hexdigest() for name, file in self.files.items()}
        # What its outputs go stale with. A folder's hash tells when a file is added.
        self.sources = tuple((str(path), digest) for path, digest in (hashes | self._folders).items())
        self._apply(spec.patch)
        self.command = self._command(spec.command)

    def _refuse(self, reason: str) -> CallError:
        return CallError(f"The candidate `{self.folder.name}` {reason}.")

    def _read(self, folder: Path) -> None:
        paths = _entries(folder)
        if evals := next(filter(_holds_cases, paths), None):
            if folder == self.folder:
                raise self._refuse(f"holds `{evals.name}`, which it must not see. Move the evals to another folder")
            self.withheld.append(folder.relative_to(self.folder).as_posix())
            return
        self._folders[folder] = _listing_digest(paths)
        for path in paths:
            name, status = path.relative_to(self.folder).as_posix(), path.lstat()
            if stat.S_ISDIR(status.st_mode):
                self._read(path)
            elif not stat.S_ISREG(status.st_mode):
                raise self._refuse(f"has a link or a special file, `{name}`, and only plain files are copied")
            else:
                self._size += status.st_size
                if len(self.files) >= MAX_FILES or self._size > MAX_BYTES:
                    raise self._refuse(f"has more than {MAX_FILES:,} files or {MAX_BYTES // 2**20} MiB")
                self.files[name] = File(path.read_bytes(), os.name == "nt" or bool(status.st_mode & 0o111))

    def _apply(self, patches: Iterable[Patch]) -> None:
        for patch in patches:
            if (file := self.files.get(name := Path(patch.file).as_posix())) is None:
                raise self._refuse(f"has no `{name}` to patch")
            try:
                self.files[name] = file._replace(content=patched(file.content.decode(), patch).encode())
            except ValueError as error:
                raise self._refuse(f"cannot be patched: {str(error).rstrip('.')}") from None

    def _command(self, default: list[str] | None) -> list[str]:
        if MANIFEST_NAME not in self.files:
            if "main.py" in (command := default or _DEFAULT_COMMAND) and "main.py" not in self.files:
                raise self._refuse(f'has neither a `main.py` nor an `{MANIFEST_NAME}` with `command = ["./app"]`')
            return command
        import tomllib

        from evalens.formats.evalarc.files import MANIFEST

        try:
            manifest, findings = MANIFEST.check(tomllib.loads(self.files[MANIFEST_NAME].content.decode("utf-8-sig")))
        except (ValueError, RecursionError) as error:
            raise self._refuse(f"has an `{MANIFEST_NAME}` that is not TOML: {error}") from None
        if findings:
            raise self._refuse(f"has a mistake in its `{MANIFEST_NAME}`: {findings[0].message.rstrip('.')}")
        return list(manifest.command)

    @writing_temporary_files()
    def copy_to(self, folder: Path) -> None:
        """Readable for any user, whatever the umask."""
        for one in self._folders:
            (made := folder / one.relative_to(self.folder)).mkdir()
            made.chmod(0o755)
        for name, file in self.files.items():
            (path := folder / name).write_bytes(file.content)
            path.chmod(0o755 if file.is_executable else 0o644)

    def arguments(self, python: str, workspace: str, state: str) -> list[str]:
        return [
            one.replace("{python}", python).replace("{workspace}", workspace).replace("{state}", state)
            for one in self.command
        ]


def folder_digest(folder: Path) -> str:
    """The hash of the names in a folder. Empty if it cannot be read."""
    try:
        return _listing_digest(_entries(folder))
    except OSError:
        return ""


def _entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not is_left_out(path.name) and not _is_report(path))


def _is_report(path: Path) -> bool:
    if path.suffix.lower() not in _REPORT_SUFFIXES or not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_REPORT.match(file.read(1024)))


def _listing_digest(paths: list[Path]) -> str:
    return sha256(b"/".join(os.fsencode(path.name) for path in paths)).hexdigest()


def _holds_cases(path: Path) -> bool:
    """An EvalArc suite only names its cases."""
    known = path.suffix != ".toml" and identify(path)
    return bool(known and known[1].has_cases)
