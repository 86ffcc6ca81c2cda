"""One call to a model's API: its key, its retries, its share of the budget and its cost."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from evalens.model.targets import Embeddings, ModelSpec
from evalens.targets.errors import CallError, Refused
from evalens.targets.prices import Tokens, pricing_for
from evalens.targets.replies import parse_reply
from evalens.targets.services import Services
from evalens.targets.session import Meter
from evalens.targets.vendors import Vendor
from evalens.targets.web import Answer, NotSent, status_error, with_retries

# Some refusals that waiting will not cure come with the status of one that it would.
_SPENT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|credit balance is too low|billing_hard_limit"
    r"|(spend|usage)_limit_(reached|exceeded)|reached your specified (workspace )?API usage limits"
)
_IMAGE_DATA = re.compile(rb'(?:;base64,|"data": ")[A-Za-z0-9+/=]{64,}')
# The dearest image in the vendors' tables is under this many tokens.
_IMAGE_TOKENS = 50_000
# Chat templates and the description of tool use add tokens that the request does not show.
_TEMPLATE_TOKENS, _TOOL_USE_TOKENS = 64, 600
# For embeddings, which have no `max_output_bytes`. Two vectors take well under 1 MB.
_MAX_REPLY_BYTES = 50_000_000
_WORST_CASE_STEP = 64


class Outcome(NamedTuple):
    body: dict[str, Any]
    tokens: Tokens | None
    cost_usd: float | None
    seconds: float


class Service:
    def __init__(
        self, spec: ModelSpec | Embeddings, vendor: Vendor, path: str, folder: Path, services: Services
    ) -> None:
        """`spec` has its variables filled in."""
        self.spec = spec
        self.services = services
        elsewhere = services.environment.get(vendor.url_variable, folder) or vendor.base_url
        if spec.base_url is None and elsewhere.rstrip("/") != vendor.base_url:
            raise CallError(
                f"`{vendor.url_variable}` is set, so the key may not be meant for the vendor."
                f" Say where to go: `base_url: ${{env:{vendor.url_variable}}}`, or `base_url: {vendor.base_url}`."
            )
        try:
            base = urlsplit(spec.base_url or vendor.base_url)
        except ValueError as error:
            raise CallError(f"`base_url` is not a web address: {error}.") from None
        self.url = base._replace(path=base.path.rstrip("/") + path).geturl()
        self.is_vendor = base[:2] == urlsplit(vendor.base_url)[:2]
        key = spec.api_key
        if key is None and self.is_vendor and not (key := services.environment.get(vendor.key_variable, folder)):
            raise CallError(
                f"`{vendor.key_variable}` is not set. Set it in the environment or in `.env`, or give `api_key`."
            )
        services.secrets.add(key or "")
        own = {name.lower(): value for name, value in spec.headers.items()}
        self.headers = {"content-type": "application/json", **(vendor.auth(key) if key else {}), **own}
        self.pricing = pricing_for(spec.price, spec.model, self.url)
        self._worst_cases: dict[tuple[int, int], Decimal] = {}

    def require_price(self) -> None:
        if self.pricing is None:
            raise CallError(
                f"The price of `{self.spec.model}` is not known, so `budget_usd` cannot cap it. Give it a `price`."
            )

    async def post(
        self, body: dict[str, Any], max_output: int, meter: Meter, count: Callable[[Any], Tokens | None]
    ) -> Outcome:
        """`count` reads the reply's `usage`."""
        data = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        request = self.services.web.request("POST", self.url, self.headers, data)
        worst = self._worst_case(data, "tools" in body, max_output) if meter.is_capped else Decimal(0)

        async def attempt() -> Outcome:
            async with meter.reserve(worst) as charge:
                try:
                    limit = self.spec.max_output_bytes if isinstance(self.spec, ModelSpec) else _MAX_REPLY_BYTES
                    answer = await self.services.web.send(request, self.spec.timeout, limit)
                except NotSent:
                    charge.is_void = True
                    raise
                if not answer.response.is_success:
                    charge.is_void = True
                    raise self._refusal(answer)
                reply = parse_reply(answer.text, f"`{self.spec.model}`")
                if not isinstance(reply, dict) or reply.get("error"):
                    raise CallError(f"`{self.spec.model}` answered with an error.", answer.text)
                tokens = count(reply["usage"]) if isinstance(reply.get("usage"), dict) else None
                tokens = tokens if tokens and tokens.are_possible else None
                charge.cost = self.pricing(tokens) if self.pricing and tokens else None
                return Outcome(reply, tokens, None if charge.cost is None else float(charge.cost), answer.seconds)

        return await with_retries(self.spec.retries, attempt)

    def _worst_case(self, data: bytes, has_tools: bool, max_output: int) -> Decimal:
        """No tokenizer makes more tokens than bytes."""
        self.require_price()
        assert self.pricing is not None
        text, images = _IMAGE_DATA.subn(b"", data)
        sent = len(text) + images * _IMAGE_TOKENS + _TEMPLATE_TOKENS + (_TOOL_USE_TOKENS if has_tools else 0)
        # A list price takes as long to work out as the rest of a call. Rounding up lets similar calls share one.
        size = math.ceil(sent / _WORST_CASE_STEP) * _WORST_CASE_STEP, max_output
        if size not in self._worst_cases:
            self._worst_cases[size] = max(self.pricing(Tokens(*size, cache_write=written)) for written in (0, size[0]))
        return self._worst_cases[size]

    def _refusal(self, answer: Answer) -> CallError:
        error, status = status_error(answer), answer.response.status_code
        # Other hosts also use 403 for a single prompt that their moderation turns down.
        if (
            status in (401, 402)
            or (status == 403 and self.is_vendor)
            or (status in (400, 429) and _SPENT.search(answer.text))
        ):
            if status == 401 and self.spec.api_key is None and not self.is_vendor:
                error.message += " No key was sent: a server other than the vendor's gets one only from `api_key`."
            return Refused(error.message, error.detail)
        return error
