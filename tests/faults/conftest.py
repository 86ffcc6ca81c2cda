"""These tests use signals, forks and resource limits."""

import os
import sys

import pytest

from faults.helpers import Processes

collect_ignore_glob = ["test_*.py"] if os.name == "nt" else []


@pytest.fixture
def processes(project, tmp_path, monkeypatch):
    """Whatever a failed test leaves is ended."""
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    monkeypatch.setenv("PIDS", str(tmp_path / "pids"))
    processes = Processes(project, tmp_path)
    yield processes
    processes.end()
