"""One HTTP client for apps and models, with one rule for limits and retries.

The vendors' SDKs are not used: they take longer to import than the rest of a run, put no cap on a reply's size,
and read keys and addresses from the environment whatever the host.
"""

from __future__ import annotations

import asyncio
import math
import random
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import NamedTuple, TypeVar

import httpx2

from evalens.targets.errors import CallError, Retryable, timed_out, too_large

T = TypeVar("T")

# A service that asks for a longer wait than this is not tried again.
MAX_WAIT = 120.0


class Answer(NamedTuple):
    response: httpx2.Response
    text: str
    seconds: float


class NotSent(Retryable):
    """No connection was made, so the call cannot have cost anything."""


class Web:
    def __init__(self) -> None:
        # A shared cookie jar would carry one case's state into the next.
        no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=None)
        try:
            self._client = httpx2.AsyncClient(cookies=no_cookies, limits=limits, timeout=None)
        except (OSError, ValueError, ImportError, httpx2.InvalidURL) as error:
            raise CallError(
                "`SSL_CERT_FILE`, or a proxy that the environment names, cannot be used.", str(error)
            ) from None

    async def close(self) -> None:
        await self._client.aclose()

    def request(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None) -> httpx2.Request:
        if broken := next((name for name, value in headers.items() if set(value.strip()) & set("\r\n\0")), None):
            raise CallError(f"The header `{broken}` would have a line break in it.")
        try:
            encoded = [(name.encode(), value.strip().encode()) for name, value in headers.items()]
            return self._client.build_request(method, url, headers=encoded, content=body)
        except (httpx2.InvalidURL, UnicodeError) as error:
            raise CallError(f"The request to {url} cannot be made: {error}.") from None

    async def send(self, request: httpx2.Request, timeout: float, limit: int) -> Answer:
        """Any status is an answer. Its time runs until the last byte."""
        started, body = time.perf_counter(), bytearray()
        try:
            async with asyncio.timeout(timeout):
                response = await self._client.send(request, stream=True)
                try:
                    async for chunk in response.aiter_bytes():
                        body += chunk
                        if len(body) > limit:
                            raise too_large(host_of(request), limit)
                finally:
                    await response.aclose()
        except TimeoutError:
            raise timed_out(host_of(request), timeout) from None
        except httpx2.ConnectError as error:
            raise NotSent(f"Cannot connect to {host_of(request)}: {root_cause(error)}.") from None
        except (httpx2.NetworkError, httpx2.RemoteProtocolError) as error:
            raise Retryable(f"The connection to {host_of(request)} was lost: {root_cause(error)}.") from None
        except httpx2.HTTPError as error:
            raise CallError(f"The request to {host_of(request)} failed: {root_cause(error)}.") from None
        return Answer(response, _decoded(body, response.encoding), time.perf_counter() - started)

    async def fetch(self, request: httpx2.Request, timeout: float, limit: int, retries: int) -> Answer:
        """Only a 2xx is an answer."""

        async def attempt() -> Answer:
            answer = await self.send(request, timeout, limit)
            if not answer.response.is_success:
                raise status_error(answer)
            return answer

        return await with_retries(retries, attempt)


def _decoded(body: bytearray, charset: str | None) -> str:
    try:
        text = body.decode(charset or "utf-8", "replace")
    except (LookupError, UnicodeError):
        # Python also has codecs that are no character sets, such as `base64`.
        text = body.decode(errors="replace")
    return text.removeprefix("\ufeff")


def host_of(request: httpx2.Request) -> str:
    return request.url.netloc.decode() or str(request.url)


def root_cause(error: BaseException) -> str:
    """The innermost reason, since the outer ones say only that all attempts failed."""
    inner = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error.__context__
    if inner:
        return root_cause(inner)
    if isinstance(error, ConnectionRefusedError):
        return "connection refused"
    return str(error).rstrip(".") or type(error).__name__


def status_error(answer: Answer) -> CallError:
    response = answer.response
    status = f"{response.status_code} {response.reason_phrase}".rstrip()
    moved = f" to {response.headers['location']}" if "location" in response.headers else ""
    message = f"{host_of(response.request)} answered {status}{moved}."
    is_passing = response.status_code in (408, 409, 429) or response.status_code >= 500
    if not {"true": True, "false": False}.get(response.headers.get("x-should-retry", ""), is_passing):
        return CallError(message, answer.text)
    error = Retryable(message, answer.text)
    error.wait = _asked_wait(response.headers)
    return error


def _asked_wait(headers: httpx2.Headers) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            if not math.isnan(seconds := float(headers[name]) * unit):
                return max(0.0, seconds)
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


async def with_retries(retries: int, attempt: Callable[[], Awaitable[T]]) -> T:
    for tried in range(retries):
        try:
            return await attempt()
        except Retryable as error:
            if error.wait is not None and error.wait > MAX_WAIT:
                raise CallError(f"{error.message} It asks for a wait of {error.wait:,.0f} s.", error.detail) from None
            backoff = min(8.0, 0.5 * 2 ** min(tried, 4)) * random.uniform(0.75, 1)
            await asyncio.sleep(backoff if error.wait is None else error.wait)
    return await attempt()
