"""Calls a model that has a system prompt of its own."""

from __future__ import annotations

from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from evalens.model.foreign.chat import BriefedAnthropic, BriefedOpenAi
from evalens.model.messages import Message
from evalens.model.suite import Place
from evalens.targets.anthropic import AnthropicCaller
from evalens.targets.chat import ChatCaller
from evalens.targets.errors import CallError
from evalens.targets.foreign.hosted import located
from evalens.targets.foreign.prompts import attached
from evalens.targets.openai import OpenAiCaller
from evalens.targets.services import Services
from evalens.targets.session import Reply, Request


class _Briefed(ChatCaller):
    def __init__(self, spec: BriefedOpenAi | BriefedAnthropic, place: Place, services: Services) -> None:
        spec = services.environment.resolve(located(spec, self.vendor, place.folder, services), place.folder)
        self.system = spec.system
        super().__init__(_addressed(spec) if isinstance(spec, BriefedOpenAi) else spec, place, services)

    async def send(self, request: Request) -> Reply:
        if binary := next((file for file in attached(request.messages) if file.is_binary), None):
            raise CallError(f"`{binary.path}` is not UTF-8 text, so it cannot be put into a prompt.")
        # No service takes a tool's result without the call that it answers.
        messages = tuple(
            Message("assistant", ("@[Tool]:", *one.parts)) if one.role == "tool" else one for one in request.messages
        )
        if self.system and all(one.role != "system" for one in messages):
            messages = (Message("system", (self.system,)), *messages)
        return await super().send(replace(request, messages=messages))


def _addressed(spec: BriefedOpenAi) -> BriefedOpenAi:
    url = (spec.base_url or "").strip().rstrip("/")
    if spec.address == "azure":
        url = url if "://" in url else f"https://{url}.openai.azure.com"
        url = url.removesuffix("/openai/v1").removesuffix("/openai") + "/openai/v1"
        return spec.model_copy(update={"base_url": url, "headers": {"api-key": spec.api_key or ""}})
    try:
        path = urlsplit(url).path
    except ValueError:
        return spec
    is_whole = (path.endswith("/v1") or "/openai/deployments/" in path) if spec.address == "v1" else bool(path)
    return spec if is_whole else spec.model_copy(update={"base_url": f"{url}/v1"})


class _OpenAi(_Briefed, OpenAiCaller):
    pass


class _Anthropic(_Briefed, AnthropicCaller):
    pass


CALLERS: dict[type, Any] = {BriefedOpenAi: _OpenAi, BriefedAnthropic: _Anthropic}
