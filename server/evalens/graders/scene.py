"""What a grader is given, and what it gives back."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct

from evalens.graders.patterns import Patterns
from evalens.model.messages import Input, Message, as_messages
from evalens.model.observation import Exchange, Observation
from evalens.model.suite import Assertion
from evalens.targets.services import Services
from evalens.targets.session import Caller, Meter

if TYPE_CHECKING:
    from evalens.targets.embeddings import EmbeddingsCaller


class Kit(Struct):
    """What a suite's graders share."""

    services: Services
    patterns: Patterns
    judge: Caller[Any] | None = None
    embeddings: EmbeddingsCaller | None = None
    # The callers of assertions' own models, by the `id` of each.
    models: dict[int, Any] = {}
    # The user's code that checks and transforms have called, so that each is set up once.
    functions: dict[Any, Any] = {}


class Scene(Struct):
    """What one assertion looks at."""

    kit: Kit
    meter: Meter
    # As it is written. A grader gets its spec with the templates rendered.
    assertion: Assertion
    # One turn, or the whole conversation.
    observation: Observation
    # Each turn up to the end of the observation: its input before any prompt was wrapped around it, and its reply.
    inputs: list[Input]
    exchanges: list[Exchange]
    expected: Any
    vars: Mapping[str, Any]
    metadata: Mapping[str, Any]
    # The project's source files that a check loaded, with the hashes of their content.
    modules: dict[str, str] = {}

    @property
    def judge(self) -> Caller[Any] | None:
        return self.kit.models.get(id(self.assertion.model)) if self.assertion.model else self.kit.judge

    @property
    def embeddings(self) -> EmbeddingsCaller | None:
        return self.kit.models.get(id(self.assertion.model)) if self.assertion.model else self.kit.embeddings

    @property
    def input(self) -> Any:
        last = self.inputs[-1]
        return [_in_words(message) for message in last] if isinstance(last, tuple) else last

    @property
    def transcript(self) -> list[dict[str, Any]]:
        messages = []
        for said, exchange in zip(self.inputs, self.exchanges, strict=True):
            calls = {"tool_calls": [call.to_json() for call in exchange.tool_calls]} if exchange.tool_calls else {}
            messages += [*map(_in_words, as_messages(said)), {"role": "assistant", "content": exchange.output, **calls}]
        return messages


def _in_words(message: Message) -> dict[str, Any]:
    return {"role": message.role, "content": message.text + "\n[an image]" * len(message.images)}


class Verdict(NamedTuple):
    """Whether the check holds, before any `not-`."""

    holds: bool
    # Completes "Expected the output to ...".
    wanted: str
    # What was measured, where that is not the subject itself.
    got: str | None = None
    note: str = ""
    score: float | None = None
    # For `equals`: the text that it compared with.
    expected: str | None = None


class Unfit(Exception):
    """There is nothing of the right sort to check. That is a failure under `not-` too."""


quoted = json.JSONEncoder(ensure_ascii=False).encode


def bounds(low: Any, high: Any) -> str:
    low, high = (f"{bound:.12g}" if isinstance(bound, float) else bound for bound in (low, high))
    if low is not None and high is not None:
        return f"exactly {low}" if low == high else f"from {low} to {high}"
    return f"at least {low}" if high is None else f"at most {high}"


def within(value: Any, low: Any, high: Any) -> bool:
    return (low is None or value >= low) and (high is None or value <= high)
