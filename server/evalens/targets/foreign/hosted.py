"""Looks up a model's address and key as other tools do."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from evalens.model.foreign.hosted import HostedAnthropic, HostedOpenAi
from evalens.model.suite import Place
from evalens.targets.anthropic import AnthropicCaller
from evalens.targets.errors import CallError
from evalens.targets.openai import OpenAiCaller
from evalens.targets.services import Services
from evalens.targets.vendors import Vendor


def located(spec: Any, vendor: Vendor, folder: Path, services: Services) -> Any:
    """A `Hosted` spec with its `base_url` and its `api_key` settled."""

    def first_set(names: tuple[str, ...]) -> str | None:
        return next((f"${{env:{name}}}" for name in names if services.environment.get(name, folder)), None)

    own_url = spec.vendor_url or vendor.base_url
    if spec.base_url is not None and spec.base_url.rstrip("/") != own_url:
        return spec
    elsewhere = None if spec.base_url else first_set(spec.url_variables)
    key = spec.api_key or first_set(spec.key_variables)
    if key is None and elsewhere is None and spec.key_variables:
        raise CallError(f"`{spec.key_variables[0]}` is not set. Set it in the environment, or in `.env`.")
    return spec.model_copy(update={"base_url": elsewhere + spec.url_path if elsewhere else own_url, "api_key": key})


def _openai(spec: HostedOpenAi, place: Place, services: Services) -> OpenAiCaller:
    return OpenAiCaller(located(spec, OpenAiCaller.vendor, place.folder, services), place, services)


def _anthropic(spec: HostedAnthropic, place: Place, services: Services) -> AnthropicCaller:
    return AnthropicCaller(located(spec, AnthropicCaller.vendor, place.folder, services), place, services)


CALLERS: dict[type, Any] = {HostedOpenAi: _openai, HostedAnthropic: _anthropic}
