"""Where each vendor's API is, and how a key is sent to it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple


class Vendor(NamedTuple):
    base_url: str
    key_variable: str
    url_variable: str
    auth: Callable[[str], dict[str, str]]


OPENAI = Vendor(
    "https://api.openai.com/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL", lambda key: {"authorization": f"Bearer {key}"}
)
ANTHROPIC = Vendor(
    "https://api.anthropic.com", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", lambda key: {"x-api-key": key}
)
