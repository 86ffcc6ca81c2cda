import sys

import pytest

from history.helpers import App


@pytest.fixture
def app(serve):
    return App(serve)


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
