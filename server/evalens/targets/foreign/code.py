"""Calls the JavaScript or the Python that other tools' files hold or name."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from evalens.formats.interface import beside
from evalens.model.foreign.code import Code
from evalens.model.javascript import to_text
from evalens.model.observation import Exchange, Sources
from evalens.targets.errors import CallError
from evalens.targets.functions import Function, Returned
from evalens.targets.services import Services

# For a transform or a response's parser, which their tools give no limit. They only reshape one reply.
TIMEOUT = 30.0
# What the user's code returns, or a grader's script prints. It is as much as a target's output by default.
MAX_RESULT_BYTES = 10_000_000


class UserCode(Function):
    def __init__(
        self,
        code: Code,
        folder: Path,
        services: Services,
        timeout: float = TIMEOUT,
        limit: int = MAX_RESULT_BYTES,
        python: str | None = None,
        env: Mapping[str, str] = {},
    ) -> None:
        env = {**services.environment.from_files(folder), **env}
        super().__init__(code.function, folder, services, timeout, limit, python, env)
        self.loading["all_arguments"] = True
        if code.language == "javascript":
            self.loading["module"] = str(beside(folder / "_", self.loading["module"]))
            self._pool = partial(services.node_pool, folder, env)
        if not code.function:
            self.what = "the JavaScript" if code.language == "javascript" else "the Python code"
            self.loading = {"body": code.body, "parameters": code.parameters}

    def as_method(self, method: str, *arguments: Any) -> UserCode:
        """For a JavaScript class: each worker makes one instance of it, with these arguments."""
        self.loading |= {"method": method, "construct": arguments}
        return self

    async def call(self, *arguments: Any) -> Returned:
        """Raises Raised if the code does, and another CallError if it cannot be loaded or gives no answer."""
        async with self.held() as call:
            return await call(list(arguments))


def whole_output(exchange: Exchange) -> Any:
    """Where a reply has an `output` that is not text, code gets it as it is."""
    response = exchange.response
    is_same = isinstance(response, dict) and "output" in response and to_text(response["output"]) == exchange.output
    return response["output"] if is_same else exchange.output


class Transformer(UserCode):
    def __init__(self, code: Code, folder: Path, services: Services) -> None:
        super().__init__(code, folder, services)
        self.what = f"The transform {self.what}" if code.function else "The transform"

    async def apply(self, exchange: Exchange, variables: Mapping[str, Any]) -> tuple[Exchange, Sources]:
        response = exchange.response if isinstance(exchange.response, dict) else {}
        context = {"vars": dict(variables), "prompt": exchange.input, "metadata": response.get("metadata")}
        value, _, modules = await self.call(whole_output(exchange), context)
        if value is None:
            raise CallError(f"{self.what} returned nothing. Code of several lines needs a `return`.")
        return replace(exchange, output=to_text(value), response=response | {"output": value}), modules
