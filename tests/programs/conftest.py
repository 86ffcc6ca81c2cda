"""Keeps these tests away from the developer's own Docker, cache and temporary files."""

import sys
import tempfile

import pytest


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def scratch(monkeypatch, tmp_path, cache):
    """The folder for temporary files."""
    (folder := tmp_path / "temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path.parent}/no-engine")
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    return folder
