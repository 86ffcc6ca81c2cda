"""OpenAI's embeddings API, at OpenAI or on a compatible server."""

from __future__ import annotations

from typing import Any

from evalens.model.foreign.hosted import Hosted
from evalens.model.suite import Embedder
from evalens.syntax.values import as_text
from evalens.targets.errors import CallError
from evalens.targets.foreign.hosted import located
from evalens.targets.prices import Tokens, read_tokens
from evalens.targets.service import Service
from evalens.targets.services import Services
from evalens.targets.session import Meter
from evalens.targets.vendors import OPENAI


class EmbeddingsCaller:
    def __init__(self, embedder: Embedder, services: Services) -> None:
        spec = embedder.spec
        if isinstance(spec, Hosted):
            spec = located(spec, OPENAI, embedder.place.folder, services)
        self.spec = services.environment.resolve(spec, embedder.place.folder)
        self.service = Service(self.spec, OPENAI, "/embeddings", embedder.place.folder, services)

    def require_price(self) -> None:
        self.service.require_price()

    async def embed(self, texts: list[str], meter: Meter) -> list[list[float]]:
        body = {**self.spec.params, "model": self.spec.model, "input": texts, "encoding_format": "float"}
        reply = (await self.service.post(body, 0, meter, _count)).body
        try:
            rows = sorted(reply["data"], key=lambda row: row.get("index", 0))
            vectors = [[float(number) for number in row["embedding"]] for row in rows]
        except (LookupError, TypeError, ValueError, AttributeError):
            vectors = []
        if len(vectors) != len(texts) or len(set(map(len, vectors))) != 1 or not all(map(any, vectors)):
            raise CallError(f"The reply of `{self.spec.model}` is not one vector for each text.", as_text(reply))
        return vectors


def _count(usage: dict[str, Any]) -> Tokens | None:
    return read_tokens(usage.get("prompt_tokens"), 0)
