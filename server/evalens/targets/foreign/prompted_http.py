"""Sends a rendered prompt in a request whose parts are Nunjucks templates."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from evalens.model.foreign.prompted_http import PromptedHttp
from evalens.model.javascript import to_json, to_string
from evalens.model.nunjucks import as_json_prompt
from evalens.syntax.json_language import read_json
from evalens.syntax.values import map_text
from evalens.targets.foreign.code import UserCode
from evalens.targets.foreign.nunjucks import render, render_all
from evalens.targets.foreign.prompted import PromptedCaller, exchange_of
from evalens.targets.rendering import in_url
from evalens.targets.session import Reply, Request
from evalens.targets.web import host_of

_BARE_VARIABLE = re.compile(r"\{\{\s*[\w.]+\s*\}\}")


class HttpCaller(PromptedCaller[PromptedHttp]):
    async def ask(self, prompt: str, request: Request) -> Reply:
        spec, web, scope = self.spec, self.services.web, {**request.vars, "prompt": prompt}
        headers = {name.lower(): render(value, scope) for name, value in spec.headers.items()}
        self.services.secrets.add_credentials(headers)
        if isinstance(spec.body, dict | list):
            headers.setdefault("content-type", "application/json")
        elif spec.body is not None:
            headers.setdefault("content-type", "application/x-www-form-urlencoded")
        body = None if spec.body is None or spec.method == "GET" else _body(spec.body, headers["content-type"], scope)
        outgoing = web.request(spec.method, _url(spec, scope), headers, body.encode(errors="replace") if body else None)
        answer, data = await web.fetch(outgoing, spec.timeout, spec.max_output_bytes, spec.retries), None
        with suppress(ValueError):
            data = read_json(answer.text)
        response: Any = {"output": data if data or isinstance(data, dict | list) else answer.text}
        modules: Any = ()
        if spec.read_response:
            about = {"status": answer.response.status_code, "headers": dict(answer.response.headers), "data": data}
            function = UserCode(spec.read_response, self.folder, self.services)
            function.what = "`transformResponse`"
            made, _, modules = await function.call(data, answer.text, {"response": about})
            response = made if isinstance(made, dict) and ("output" in made or "error" in made) else {"output": made}
        return Reply(exchange_of(response, host_of(outgoing), answer.seconds), modules=modules)


def _url(spec: PromptedHttp, scope: dict[str, Any]) -> str:
    """A value in the query stays one value. Before that it can be the host or a part of the path."""
    address, mark, query = spec.url.partition("?")
    more = urlencode({name: render(to_string(value), scope) for name, value in (spec.query or {}).items()})
    query = "&".join(filter(None, [_with_escapes(query, scope), more]))
    return render(address, scope) + ("?" if query else mark) + query


def _body(written: Any, content_type: str, scope: dict[str, Any]) -> str:
    is_json, is_form = "json" in content_type, "urlencoded" in content_type
    if isinstance(written, str) and is_json:
        written = as_json_prompt(written) or written
    if isinstance(written, str):
        return _with_escapes(written, scope) if is_form else render(written, scope)
    value = render_all(written, scope)
    if is_form:
        return urlencode(value)
    # A text that renders to a JSON list or mapping, such as a chat prompt, is sent as one.
    return to_json(map_text(value, _opened) if is_json else value)


def _opened(text: str) -> Any:
    return text if (value := as_json_prompt(text)) is None else value


def _with_escapes(template: str, scope: dict[str, Any]) -> str:
    """Each bare variable is percent-encoded, unless tags may have changed what it stands for."""
    escaped: dict[str, str] = {}

    def stand_in(found: re.Match[str]) -> str:
        name = f"_{len(escaped)}"
        escaped[name] = in_url(render(found[0], scope))
        return "{{" + name + "}}"

    if "{%" not in template:
        template = _BARE_VARIABLE.sub(stand_in, template)
    return render(template, scope | escaped)


CALLERS: dict[type, Any] = {PromptedHttp: HttpCaller}
