"""The `http` target."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any
from urllib.parse import urlencode

import httpx2

from evalens.model.languages import select
from evalens.model.targets import HttpTarget
from evalens.syntax.json_language import read_json
from evalens.syntax.values import as_text
from evalens.targets.errors import CallError
from evalens.targets.rendering import in_url, render_text, render_value
from evalens.targets.replies import parse_reply, read_report
from evalens.targets.session import Caller, Reply, Request, Send
from evalens.targets.web import Answer, host_of

_FORM = "application/x-www-form-urlencoded"


class HttpCaller(Caller[HttpTarget]):
    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Send]:
        # Cookies last for one session, as they would for one user.
        yield partial(self._send, httpx2.Cookies())

    async def _send(self, cookies: httpx2.Cookies, request: Request) -> Reply:
        spec, outgoing = self.spec, self._build(request)
        if cookies:
            _add_cookies(outgoing, cookies)
        answer = await self.services.web.fetch(outgoing, spec.timeout, spec.max_output_bytes, spec.retries)
        if "set-cookie" in answer.response.headers:
            cookies.extract_cookies(answer.response)
        report, response = self._read(answer)
        return Reply(read_report(request.input, report, response, answer.seconds))

    def _build(self, request: Request) -> httpx2.Request:
        spec, scope = self.spec, request.scope
        headers = {name.lower(): render_text(value, scope) for name, value in spec.headers.items()}
        self.services.secrets.add_credentials(headers)
        body = None
        if spec.body is not None or spec.method != "GET":
            content_type, body = self._encode(request, headers.get("content-type", ""))
            headers.setdefault("content-type", content_type)
        url = render_text(spec.url, scope, in_url)
        return self.services.web.request(
            spec.method, url, headers, None if body is None else body.encode(errors="replace")
        )

    def _encode(self, request: Request, content_type: str) -> tuple[str, str]:
        written, is_form = self.spec.body, content_type.startswith(_FORM)
        if is_form and isinstance(written, str):
            return _FORM, render_text(written, request.scope, in_url)
        value = request.input if written is None else render_value(written, request.scope)
        if isinstance(value, str):
            return "text/plain; charset=utf-8", value
        if is_form and isinstance(value, dict):
            return _FORM, urlencode({name: as_text(item) for name, item in value.items()})
        return "application/json", json.dumps(value, ensure_ascii=False)

    def _read(self, answer: Answer) -> tuple[dict[str, Any], Any]:
        paths = {name: path for name, path in self.spec.response if path is not None}
        if not paths:
            try:
                return {"output": answer.text}, read_json(answer.text)
            except ValueError:
                return {"output": answer.text}, answer.text
        response = parse_reply(answer.text, host_of(answer.response.request))
        report: dict[str, Any] = {"output": answer.text}
        for name, path in paths.items():
            try:
                report[name] = select(path, response)
            except LookupError:
                if name == "output":
                    raise CallError(f"The `output` path `{path}` finds nothing in the reply.", answer.text) from None
                if name == "tool_calls" and _has_list_for(path, response):
                    report[name] = []
        # A path that can find several values gives a list of them.
        if isinstance(found := report["output"], list) and found and all(one is None for one in found):
            report["output"] = None
        return report, response


def _add_cookies(request: httpx2.Request, cookies: httpx2.Cookies) -> None:
    """The jar would add none beside the target's own `Cookie` header. Of two with one name, the server's is newer."""
    own = request.headers.pop("cookie", "")
    cookies.set_cookie_header(request)
    if own:
        pairs = (pair.strip() for pair in f"{own};{request.headers.get('cookie', '')}".split(";"))
        request.headers["cookie"] = "; ".join({pair.partition("=")[0]: pair for pair in pairs if pair}.values())


def _has_list_for(path: str, response: Any) -> bool:
    """`$.steps[?...]` that matches no step means that no tool was called. With no `steps` at all, that is unknown."""
    for bracket in ("[?", "[*"):
        if bracket in path:
            try:
                return isinstance(select(path.partition(bracket)[0].rstrip("."), response), list)
            except LookupError:
                return False
    return False
