"""The task packs. Each is a folder of data: a suite, its Python files, and programs in each language."""

from __future__ import annotations

from pathlib import Path

_HOME = Path(__file__).parent
_SUITE = "task.yaml"
# The suffix of each language's programs, and an image that runs them.
_LANGUAGES = {"python": (".py", "python:3.12-slim"), "javascript": (".js", "node:22-slim")}


def suite_file(task: str) -> Path:
    return _HOME / task / _SUITE


def workspace(task: str, language: str, solved: bool) -> dict[str, bytes]:
    """The files of a candidate, with the evals that grade it in a folder of their own."""
    pack, (suffix, image) = _HOME / task, _LANGUAGES[language]
    reference, manifest = ((pack / language / name).read_bytes() for name in (f"reference{suffix}", "manifest.toml"))
    suite = suite_file(task).read_bytes().replace(_LANGUAGES["python"][1].encode(), image.encode())
    files = {
        "TASK.md": (pack / "TASK.md").read_bytes(),
        "evalarc.toml": manifest,
        f"main{suffix}": reference if solved else (pack / language / f"starter{suffix}").read_bytes(),
        f"evals/{task}.eval.yaml": suite + b"\n" + (pack / language / "controls.yaml").read_bytes(),
        "evals/reference/evalarc.toml": manifest,
        f"evals/reference/main{suffix}": reference,
    }
    return files | {f"evals/{path.name}": path.read_bytes() for path in pack.glob("*.py")}
