"""The `llama_server` fixture: a real OpenAI-compatible server with a tiny model, shared by the whole session."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from components.programs import free_port, require, serve


@dataclass(frozen=True)
class LlamaServer:
    base_url: str
    model: str = "smol"
    api_key: str = "sk-local-llama-key"
    context_tokens: int = 1024

    def target(self, **settings: object) -> dict[str, object]:
        """The settings of an evalens target that calls this server."""
        return {"type": "openai", "model": self.model, "base_url": self.base_url, "api_key": self.api_key, **settings}


@pytest.fixture(scope="session")
def llama_server(tmp_path_factory) -> Iterator[LlamaServer]:
    program = require("llama-server")
    model = Path(os.environ.get("EVALENS_TEST_MODEL", ""))
    if not model.is_file():
        pytest.skip("needs a model: set EVALENS_TEST_MODEL to SmolLM2-135M-Instruct as a GGUF file")
    port = free_port()
    server = LlamaServer(f"http://127.0.0.1:{port}/v1")
    options = {
        "--model": model,
        "--alias": server.model,
        "--api-key": server.api_key,
        "--host": "127.0.0.1",
        "--port": port,
        "--ctx-size": server.context_tokens,
        "--threads": 1,
        # One slot and no prompt cache make answers at temperature 0 repeatable.
        "--parallel": 1,
    }
    command = [program, "--no-cache-prompt", *(word for option in options.items() for word in option)]
    with serve(command, f"http://127.0.0.1:{port}/health", tmp_path_factory.mktemp("llama") / "server.log"):
        yield server
