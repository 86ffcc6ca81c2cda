"""Fills in `${env:NAME}`, and keeps what is secret out of everything that a run gives back."""

from __future__ import annotations

import hmac
import json
import os
import re
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, quote_plus

from evalens.model.shapes import Spec, template_attributes
from evalens.model.templates import ENV_REFERENCE
from evalens.syntax.values import map_text
from evalens.targets.errors import CallError

AnySpec = TypeVar("AnySpec", bound=Spec)

# Shorter values, such as `1` or `staging`, turn up in ordinary output by chance.
LONG_VALUE = 8
_SHORTEST_KEY = 5
_CREDENTIAL = re.compile(r"auth|cookie|key$|token$|secret|passw", re.IGNORECASE)
_IN_URL = re.compile(r"://[^/:@]*:([^/@]+)@|[?&][\w-]*(?:key|token|secret|password)=([^&#{]+)", re.IGNORECASE)
_EXCERPT = 1500


class Secrets:
    def __init__(self) -> None:
        self._stand_ins: dict[str, str] = {}
        self._pattern: re.Pattern[str] | None = None
        # Child processes inherit these, and print them in tracebacks.
        for name, value in os.environ.items():
            if len(value) >= 2 * LONG_VALUE and re.search(r"KEY$|TOKEN$|SECRET|PASSWORD", name):
                self.add(value, f"${{env:{name}}}")

    def add(self, secret: str, stand_in: str = "[redacted]") -> None:
        if len(secret := secret.strip()) < _SHORTEST_KEY or secret in self._stand_ins:
            return
        # A server that echoes it may have encoded it.
        escaped = json.dumps(secret)[1:-1]
        for spelling in (secret, escaped, escaped.replace("/", "\\/"), quote(secret, safe=""), quote_plus(secret)):
            self._stand_ins.setdefault(spelling, stand_in)
        self._pattern = re.compile("|".join(map(re.escape, sorted(self._stand_ins, key=len, reverse=True))))

    def add_credentials(self, values: Mapping[str, str]) -> None:
        """Of headers or environment variables, those whose names say that they are credentials."""
        for name, value in values.items():
            if not _CREDENTIAL.search(name):
                continue
            scheme, _, token = value.partition(" ")
            cookies = re.findall(r"=([^;]{8,})", value) if "cookie" in name.lower() else []
            for secret in cookies or [token if scheme.isalpha() and token else value]:
                self.add(secret)
            if scheme.lower() == "basic":
                with suppress(ValueError):
                    self.add(b64decode(token).decode().partition(":")[2])

    def redact(self, text: str) -> str:
        return self._pattern.sub(lambda found: self._stand_ins[found[0]], text) if self._pattern else text

    def __bool__(self) -> bool:
        return self._pattern is not None

    def excerpt(self, text: str, keep_end: bool = False) -> str:
        """Redacts before it cuts, so that no half of a secret is left."""
        text = self.redact(text)
        if len(text) <= _EXCERPT:
            return text
        return f"…{text[-_EXCERPT:]}" if keep_end else f"{text[:_EXCERPT]}… ({len(text):,} characters in all)"

    def explain(self, error: CallError) -> str:
        detail = self.excerpt(error.detail.strip(), error.keep_end)
        return self.redact(error.message) + (f"\n{detail}" if detail else "")


class Environment:
    """The process's variables, then those of the `.env` files from a folder up to the project's root."""

    def __init__(self, root: Path, secrets: Secrets) -> None:
        self.root = root
        self.secrets = secrets
        self._files: dict[Path, Mapping[str, str | None]] = {}

    def folders(self, folder: Path) -> list[Path]:
        return [one for one in (folder, *folder.parents) if self.root in one.parents] + [self.root]

    def get(self, name: str, folder: Path) -> str | None:
        """An empty variable counts as unset: that is what a missing secret looks like in CI."""
        in_files = (self._read(one / ".env").get(name) for one in self.folders(folder))
        return os.environ.get(name) or next(filter(None, in_files), None)

    def _read(self, path: Path) -> Mapping[str, str | None]:
        if path not in self._files:
            self._files[path] = {}
            if path.is_file():
                from dotenv import dotenv_values

                try:
                    self._files[path] = dotenv_values(path, encoding="utf-8-sig")
                except (OSError, UnicodeError) as error:
                    del self._files[path]
                    raise CallError(f"`.env` cannot be read as UTF-8 text: {type(error).__name__}.") from None
        return self._files[path]

    def resolve(self, spec: AnySpec, folder: Path) -> AnySpec:
        """A copy with the variables filled in. Its credentials are secrets from here on."""

        def fill(text: str, is_template: bool) -> str:
            def value_of(reference: re.Match[str]) -> str:
                if (value := self.get(reference[1], folder)) is None:
                    raise CallError(f"`{reference[1]}` is not set. Set it in the environment, or in `.env`.")
                if len(value) >= LONG_VALUE:
                    self.secrets.add(value, reference[0])
                # The value is data, so no brace in it may start a template.
                return value.replace("{", "{{ '{' }}") if is_template else value

            return ENV_REFERENCE.sub(value_of, text)

        templates = template_attributes(type(spec))
        values = {name: map_text(value, lambda text, name=name: fill(text, name in templates)) for name, value in spec}  # type: ignore[misc]
        self._note_credentials(values)
        return spec.model_copy(update=values)

    def _note_credentials(self, values: dict[str, Any]) -> None:
        self.secrets.add(values.get("api_key") or "")
        for name in ("headers", "env"):
            self.secrets.add_credentials(values.get(name, {}))
        for found in _IN_URL.finditer(values.get("url") or values.get("base_url") or ""):
            self.secrets.add(found[1] or found[2])

    def digest(self, settings: str, folder: Path, key: bytes) -> str:
        """Changes with the variables that some settings use. It is keyed, so it cannot be used to guess them."""
        values = [self.get(name, folder) for name in ENV_REFERENCE.findall(settings)]
        return hmac.new(key, json.dumps(values).encode(), "sha256").hexdigest() if values else ""
