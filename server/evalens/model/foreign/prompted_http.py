"""A request whose parts are Nunjucks templates."""

from typing import Annotated, Any

from evalens.model.foreign.code import Code
from evalens.model.foreign.prompted import Prompted
from evalens.model.shapes import Mark

Rendered = Annotated[Any, Mark.TEMPLATE]


class PromptedHttp(Prompted):
    url: Rendered
    method: str = "GET"
    headers: Rendered
    query: Rendered = None
    body: Rendered = None
    read_response: Code | None = None
    retries: int = 0

    @property
    def reports_cost(self) -> bool:
        return self.read_response is not None
