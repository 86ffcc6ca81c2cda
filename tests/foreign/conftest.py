"""Keeps the developer's own keys out of these tests, and finds what some of them need."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

_VENDORS = re.compile(r"(OPENAI|ANTHROPIC|AZURE|OLLAMA|OPENROUTER|GROQ|GOOGLE|GEMINI)_")


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    for name in filter(_VENDORS.match, list(os.environ)):
        monkeypatch.delenv(name)
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)


@pytest.fixture(scope="session")
def node():
    return shutil.which("node") or pytest.skip("JavaScript needs Node.js on the PATH.")


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[3] / "shared"
    return folder if folder.is_dir() else pytest.skip("The other tools' recorded verdicts and files are not here.")
