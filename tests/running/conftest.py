"""Keeps the developer's own keys and environment out of these tests."""

import sys

import pytest

from evalens.targets import embeddings
from evalens.targets.anthropic import AnthropicCaller
from evalens.targets.openai import OpenAiCaller


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)


@pytest.fixture
def vendor(serve, monkeypatch):
    """Starts a scripted server that evalens takes for both vendors' own host."""

    def start(*replies):
        server = serve(*replies)
        openai = OpenAiCaller.vendor._replace(base_url=f"{server.url}/v1")
        monkeypatch.setattr(OpenAiCaller, "vendor", openai)
        monkeypatch.setattr(embeddings, "OPENAI", openai)
        monkeypatch.setattr(AnthropicCaller, "vendor", AnthropicCaller.vendor._replace(base_url=server.url))
        return server

    return start
