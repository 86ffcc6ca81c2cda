"""The `similar` assertion. It has one method, the cosine of embeddings, and no fallback."""

from __future__ import annotations

import math
from typing import Any

from evalens.graders.scene import Scene, Unfit, Verdict, quoted
from evalens.graders.text import wanted_text
from evalens.model.assertions import Similar
from evalens.syntax.values import as_text
from evalens.targets.errors import CallError


async def similar(spec: Similar, subject: Any, scene: Scene) -> Verdict:
    value, text = wanted_text(spec, scene), as_text(subject)
    if (embeddings := scene.embeddings) is None:
        raise CallError("This needs `embeddings` set in the suite or in evalens.yaml.")
    if not text.strip():
        raise Unfit("There is no text to compare.")
    texts = [scene.kit.services.secrets.withhold_credentials(one) for one in (text, value)]
    left, right = await embeddings.embed(texts, scene.meter)
    cosine = round(
        math.fsum(a * b for a, b in zip(left, right, strict=True)) / math.hypot(*left) / math.hypot(*right), 9
    )
    if not math.isfinite(cosine):
        raise CallError("The embeddings are not finite numbers.")
    note = f"Their similarity is {cosine:.3f}, by `{embeddings.spec.model}`."
    return Verdict(
        cosine >= spec.min_score,
        f"be at least {spec.min_score:g} similar to {quoted(value)}",
        note=note,
        score=max(0, cosine),
    )
