"""What a model's tokens cost: the price in its settings, else the list price from genai-prices."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple

from evalens.model.targets import Price

_MILLION = 1_000_000


class Tokens(NamedTuple):
    # Those read from and written to a cache are among the input tokens.
    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0

    @property
    def are_possible(self) -> bool:
        """A server that does not count gives only zeros."""
        return any(self) and self.input >= self.cache_read + self.cache_write


def read_tokens(*counts: Any) -> Tokens | None:
    return Tokens(*counts) if all(type(count) is int and count >= 0 for count in counts) else None


Pricing = Callable[[Tokens], Decimal]


def pricing_for(price: Price | None, model: str, url: str) -> Pricing | None:
    if price is None:
        return _list_price(model, url)
    sent, received = Decimal(repr(price.input)), Decimal(repr(price.output))
    return lambda tokens: (tokens.input * sent + tokens.output * received) / _MILLION


@cache
def _list_price(model: str, url: str) -> Pricing | None:
    import genai_prices

    # A host that the table does not know is taken for a proxy of the model's own vendor.
    for provider_url in (url, None):
        with suppress(LookupError):
            found = genai_prices.calc_price(genai_prices.Usage(input_tokens=1), model, provider_api_url=provider_url)
            break
    else:
        return None

    def cost(tokens: Tokens) -> Decimal:
        usage = genai_prices.Usage(
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cache_read or None,
            cache_write_tokens=tokens.cache_write or None,
        )
        return found.model.get_prices(datetime.now(UTC)).calc_price(usage)["total_price"]

    return cost
