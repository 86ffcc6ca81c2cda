"""A hash of all that produces an observation, and of nothing that only grades it."""

from __future__ import annotations

import json
from hashlib import sha256

from evalens.model.messages import as_json
from evalens.model.suite import Case, Target
from evalens.runner.script import Script
from evalens.targets.environment import Environment

# Every other setting counts, so a new one is covered by default.
_NO_BEARING = {"name", "timeout", "retries", "max_output_bytes", "price"}


class Fingerprinter:
    def __init__(self, target: Target, environment: Environment, key: bytes) -> None:
        spec = target.spec
        settings = json.dumps({name: value for name, value in spec if name not in _NO_BEARING}, default=dict)
        self._target = sha256(
            f"{settings} {environment.digest(settings, target.place.folder, key)}".encode()
        ).hexdigest()

    def of(self, case: Case, script: Script, modules: tuple[tuple[str, str], ...]) -> str:
        sent = [as_json(line.sent) for line in script.lines]
        parts = [self._target, sent, script.public_vars, script.mocks, case.window, [digest for _, digest in modules]]
        return sha256(json.dumps(parts, default=dict).encode()).hexdigest()
