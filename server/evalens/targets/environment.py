"""Fills in `${env:NAME}`, and notes which of the values are secrets."""

from __future__ import annotations

import os
import re
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote, unquote_to_bytes

from evalens.model.shapes import Spec, template_attributes
from evalens.model.templates import ENV_REFERENCE
from evalens.syntax.values import map_text
from evalens.targets.errors import CallError
from evalens.targets.secrets import Secrets

AnySpec = TypeVar("AnySpec", bound=Spec)

_USER_IN_URL = re.compile(r"://([^/:@?#]*)(?::([^/@]*))?@")
_KEY_IN_URL = re.compile(r"[?&][\w-]*(?:key|token|secret|password)=([^&#{]+)", re.IGNORECASE)


class Environment:
    """The process's variables, then those of the `.env` files from a folder up to the project's root."""

    def __init__(self, root: Path, secrets: Secrets) -> None:
        self.root = root
        self.secrets = secrets
        self._files: dict[Path, Mapping[str, str | None]] = {}
        self.from_files = cache(self._from_files)

    def folders(self, folder: Path) -> list[Path]:
        return [one for one in (folder, *folder.parents) if self.root in one.parents] + [self.root]

    def get(self, name: str, folder: Path) -> str | None:
        """An empty variable counts as unset: that is what a missing secret looks like in CI."""
        in_files = (self._read(one / ".env").get(name) for one in self.folders(folder))
        return os.environ.get(name) or next(filter(None, in_files), None)

    def _from_files(self, folder: Path) -> dict[str, str]:
        """What `.env` adds to the process's variables. Other tools hand that to the code which they run."""
        names = {name for one in self.folders(folder) for name in self._read(one / ".env")} - os.environ.keys()
        return {name: value for name in sorted(names) if (value := self.get(name, folder))}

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
                self.secrets.add_unused(self._files[path])
        return self._files[path]

    def note_keys(self, folder: Path) -> None:
        """For a child process, which may load `.env` by itself."""
        for one in self.folders(folder):
            with suppress(CallError):
                self._read(one / ".env")

    def resolve(self, spec: AnySpec, folder: Path) -> AnySpec:
        """A copy with the variables filled in. Its credentials are secrets from here on."""

        def fill(text: str, is_template: bool) -> str:
            def value_of(reference: re.Match[str]) -> str:
                if (value := self.get(reference[1], folder)) is None:
                    raise CallError(f"`{reference[1]}` is not set. Set it in the environment, or in `.env`.")
                self.secrets.add_variable(reference[1], value)
                # The value is data, so no brace in it may start a template.
                return value.replace("{", "{{ '{' }}") if is_template else value

            return ENV_REFERENCE.sub(value_of, text)

        def filled(value: Any, is_template: bool) -> Any:
            if isinstance(value, list) and value and isinstance(value[0], Spec):
                return [self.resolve(one, folder) for one in value]
            return map_text(value, lambda text: fill(text, is_template))

        templates = template_attributes(type(spec))
        values = {name: filled(value, name in templates) for name, value in spec}
        self._note_credentials(values)
        return spec.model_copy(update=values)

    def _note_credentials(self, values: dict[str, Any]) -> None:
        self.secrets.add(values.get("api_key") or "")
        for name in ("headers", "env"):
            self.secrets.add_credentials(values.get(name, {}))
        url = values.get("url") or values.get("base_url") or ""
        for key in _KEY_IN_URL.findall(url):
            self.secrets.add(key)
            self.secrets.add(unquote(key))
        for user, password in _USER_IN_URL.findall(url):
            self.secrets.add(password or user)
            # They are sent as a `Basic` header.
            pair = b64encode(unquote_to_bytes(f"{user}:{password}")).decode()
            self.secrets.add_credentials({"Authorization": f"Basic {pair}"})
