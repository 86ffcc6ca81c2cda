"""The `http` adapter of @hasna/evals."""

from __future__ import annotations

from typing import Any, cast

import httpx2

from evalens.model.foreign.apps import ChatEndpoint
from evalens.model.foreign.extraction import ABSENT, field_at
from evalens.model.javascript import to_json, to_string
from evalens.model.suite import Place
from evalens.targets.errors import CallError
from evalens.targets.foreign.prompts import content_text
from evalens.targets.http import HttpCaller
from evalens.targets.rendering import render_text
from evalens.targets.replies import parse_reply
from evalens.targets.services import Services
from evalens.targets.session import Request
from evalens.targets.web import Answer, host_of

_OUTPUTS = ("choices.0.message.content", "message.content", "content", "output", "text")
_CALLS = ("choices.0.message.tool_calls", "toolCalls", "tool_calls")


class EndpointCaller(HttpCaller):
    def __init__(self, spec: ChatEndpoint, place: Place, services: Services) -> None:
        super().__init__(spec, place, services)
        self.endpoint = cast(ChatEndpoint, self.spec)

    def _build(self, request: Request) -> httpx2.Request:
        spec = self.endpoint
        body: Any = {"messages": request.to_json()["messages"]}
        if spec.input_path and isinstance(request.input, str):
            body = request.input
            for name in reversed(spec.input_path.split(".")):
                body = {name: body}
        headers = {name.lower(): render_text(value, {}) for name, value in spec.headers.items()}
        data = to_json(body).encode(errors="replace")
        url = render_text(spec.url, {})
        return self.services.web.request(spec.method, url, {"content-type": "application/json", **headers}, data)

    def _read(self, answer: Answer) -> tuple[dict[str, Any], Any]:
        if self.endpoint.is_text:
            return {"output": answer.text}, answer.text
        reply = parse_reply(answer.text, host_of(answer.response.request))
        usage = field_at(reply, "usage")
        report = {"output": self._output(reply), "tool_calls": _calls(reply)}
        return report | {"usage": usage if isinstance(usage, dict) else None}, reply

    def _output(self, reply: Any) -> str | None:
        if path := self.endpoint.output_path:
            if (value := field_at(reply, path)) is ABSENT:
                raise CallError(f"The `outputPath` `{path}` finds nothing in the reply.", to_json(reply))
            found = [value]
        elif not (found := [value for path in _OUTPUTS if (value := field_at(reply, path)) is not ABSENT]):
            return None if reply is None else to_json(reply)
        texts = [_text(value) for value in found if value is not None]
        return next(filter(None, texts), "") if texts else None


def _text(value: Any) -> str:
    """Never `[object Object]`."""
    items = value if isinstance(value, list) else [value]
    if not any(isinstance(item, dict | list) for item in items):
        return to_string(value)
    return content_text(value)


def _calls(reply: Any) -> list[Any] | None:
    """A chat completion leaves the list out when there are none. Any other reply that does has not said."""
    lists = [value for path in _CALLS if isinstance(value := field_at(reply, path), list)]
    is_told = lists or isinstance(field_at(reply, "choices.0.message"), dict)
    return next(filter(None, lists), []) if is_told else None
