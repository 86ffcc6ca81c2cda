"""More checks of text: its length, its words, and the text of a whole conversation."""

from __future__ import annotations

import re
from typing import Any

from evalens.graders.grading import grader_of
from evalens.graders.scene import Scene, Verdict, bounds, quoted, within
from evalens.model import javascript
from evalens.model.assertions import AssertionSpec
from evalens.model.foreign.text import HasText, LegacyRegex
from evalens.model.foreign.words import OnTranscript, SharedWords, UnitLength, word_sets
from evalens.model.messages import as_messages
from evalens.targets.errors import CallError


async def unit_length(spec: UnitLength, subject: str, scene: Scene) -> Verdict:
    count = javascript.length(subject)
    wanted = f"have {bounds(spec.min, spec.max)} characters"
    return Verdict(within(count, spec.min, spec.max), wanted, note=f"It has {count:,}.")


async def shared_words(spec: SharedWords, subject: str, scene: Scene) -> Verdict:
    """By ASCII words alone, any two texts in another script would be the same."""
    pairs = zip(word_sets(subject), word_sets(spec.value), strict=True)
    share = min((len(left & right) / len(left | right) for left, right in pairs if left | right), default=0)
    wanted = f"share at least {spec.min_score:g} of its words with {quoted(spec.value)}"
    return Verdict(share >= spec.min_score, wanted, note=f"They share {share:.2f}.")


def transcript_text(scene: Scene) -> str:
    return "\n\n".join(f"{message['role']}: {message['content']}" for message in scene.transcript)


def _only_searches(spec: AssertionSpec) -> bool:
    """Whether it holds for any text that has a part for which it holds."""
    if isinstance(spec, LegacyRegex):
        return re.search(r"(?<![\\\[])[$^]|\(\?<?!", spec.value or "") is None
    return isinstance(spec, HasText) and "contains" in spec.type


async def on_transcript(spec: OnTranscript, subject: str, scene: Scene) -> Verdict:
    grader = grader_of(type(spec.inner))
    verdict = await grader(spec.inner, transcript_text(scene), scene)
    if verdict.holds and _only_searches(spec.inner) and not spec.negated:
        asked = "\n".join(message.text for said in scene.inputs for message in as_messages(said))
        if (await grader(spec.inner, asked, scene)).holds:
            raise CallError("This sees the whole transcript, and the user's own words already have what it looks for.")
    return verdict._replace(note=f"The output here is the whole transcript. {verdict.note}".strip())


GRADERS: dict[type, Any] = {UnitLength: unit_length, SharedWords: shared_words, OnTranscript: on_transcript}
