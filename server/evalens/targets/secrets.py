"""Keeps what is secret out of everything that a run gives back."""

from __future__ import annotations

import json
import os
import re
from base64 import b64decode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from urllib.parse import quote, quote_plus

from evalens.targets.errors import CallError

# Shorter values, such as `1` or `staging`, turn up in ordinary output by chance.
_LONG_VALUE = 8
_SHORTEST_KEY = 5
_CREDENTIAL = re.compile(r"auth(?!or(?!i[sz]))|cookie|key$|token$|secret|passw", re.IGNORECASE)
_EXCERPT = 1500


class Secrets:
    def __init__(self) -> None:
        self._stand_ins: dict[str, str] = {}
        self._credentials: set[str] = set()
        self.add_unused(os.environ)

    def add(self, secret: str, stand_in: str = "[redacted]", is_credential: bool = True) -> None:
        if len(secret := secret.strip()) < _SHORTEST_KEY or secret in self._credentials:
            return
        # A server that echoes it may have encoded it.
        escaped = [json.dumps(secret, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False)]
        in_urls = [encode(secret, safe="", errors="replace") for encode in (quote, quote_plus)]
        for spelling in (secret, *escaped, escaped[0].replace("/", "\\/"), *in_urls):
            self._stand_ins.setdefault(spelling, stand_in)
            if is_credential:
                self._credentials.add(spelling)

    def add_variable(self, name: str, value: str) -> None:
        if len(value) >= _LONG_VALUE:
            self.add(value, f"${{env:{name}}}", bool(_CREDENTIAL.search(name)))

    def add_unused(self, variables: Mapping[str, str | None]) -> None:
        """Keys that no setting names. The user's code still reads them, and prints them in tracebacks."""
        for name, value in variables.items():
            if value and len(value) >= 2 * _LONG_VALUE and re.search(r"KEY$|TOKEN$|SECRET|PASSWORD", name):
                self.add_variable(name, value)

    def add_credentials(self, values: Mapping[str, str]) -> None:
        """Of headers or environment variables, those whose names say that they are credentials."""
        for name, value in values.items():
            # A switch such as `AUTH_ENABLED` holds a word that any output may have.
            if not _CREDENTIAL.search(name) or value.lower() == "false":
                continue
            scheme, _, token = value.partition(" ")
            parts = [token] if scheme.isalpha() and token else []
            # Under any other name, the first word may be a part of the secret.
            if not parts or "authorization" not in name.lower():
                parts.append(value)
            cookies = re.findall(r"=([^;]{8,})", value) if "cookie" in name.lower() else []
            for secret in cookies or parts:
                self.add(secret)
            if scheme.lower() == "basic":
                with suppress(ValueError):
                    user, _, password = b64decode(token).decode().partition(":")
                    # Some services take their key as the user, with no password.
                    self.add(password or user)

    def __bool__(self) -> bool:
        return bool(self._stand_ins)

    def redact(self, text: str) -> str:
        pattern = _pattern_for(self._stand_ins, text)
        return pattern.sub(lambda found: self._stand_ins[found[0]], text) if pattern else text

    def redact_piece(self, piece: str) -> str:
        """For what a pattern picked out, which may be only a part of a secret."""
        wholes = (secret for secret in self._credentials if len(piece) >= _LONG_VALUE and piece in secret)
        piece = self.redact(next(wholes, piece))
        for secret in self._credentials:
            # It may also end, or start, inside one.
            if (at := piece.rfind(secret[:_LONG_VALUE])) >= 0 and secret.startswith(piece[at:]):
                piece = piece[:at] + self._stand_ins[secret]
            if (at := piece.find(secret[-_LONG_VALUE:])) >= 0 and secret.endswith(piece[: at + _LONG_VALUE]):
                piece = self._stand_ins[secret] + piece[at + _LONG_VALUE :]
        return piece

    def withhold_credentials(self, text: str) -> str:
        """For a judge, which must see all else as it is, and must be able to tell that a credential was given away."""
        pattern = _pattern_for(self._credentials, text)
        return pattern.sub("[a real secret credential, withheld from you]", text) if pattern else text

    def excerpt(self, text: str, keep_end: bool = False) -> str:
        """Never cuts through a secret, which would leave half of it."""
        if len(text) <= _EXCERPT:
            return self.redact(text)
        cut = len(text) - _EXCERPT if keep_end else _EXCERPT
        cut = next((found.start() for found in self._find(text) if found.start() < cut < found.end()), cut)
        if keep_end:
            return f"…{self.redact(text[cut:])}"
        return f"{self.redact(text[:cut])}… ({len(text):,} characters in all)"

    def explain(self, error: CallError) -> str:
        detail = self.excerpt(error.detail.strip(), error.keep_end)
        return self.redact(error.message) + (f"\n{detail}" if detail else "")

    def _find(self, text: str) -> Iterator[re.Match[str]]:
        pattern = _pattern_for(self._stand_ins, text)
        return pattern.finditer(text) if pattern else iter(())


def _pattern_for(secrets: Iterable[str], text: str) -> re.Pattern[str] | None:
    """Of only those in the text: a header such as `Idempotency-Key` adds a secret with every call."""
    present = sorted((secret for secret in secrets if secret in text), key=len, reverse=True)
    return re.compile("|".join(map(re.escape, present))) if present else None
