"""Asks before a large run spends money."""

from __future__ import annotations

from collections.abc import Iterator
from urllib.parse import urlsplit

from lsprotocol import types
from msgspec.structs import replace
from pygls.exceptions import JsonRpcException

from evalens.ide.board import Board
from evalens.ide.wording import counted, dollars, without_links
from evalens.lsp.editor import Editor
from evalens.lsp.runner_link import RunnerLink
from evalens.model.suite import Suite
from evalens.model.targets import ServiceSpec
from evalens.runner import wire

_YES = "Run"


async def has_consent(editor: Editor, runner: RunnerLink, title: str, start: wire.Start) -> bool:
    services = dict(pair for suite in start.suites for pair in _services(suite))
    reported = _reported_costs(start.suites, editor.board) if start.options.mode == "run" else {}
    if not services and not reported:
        return True
    *_, quote = [one async for one in runner.run(runner.next_number(), replace(start, is_estimate=True))]
    if not isinstance(quote, wire.Quote):
        # The run itself will say what is wrong.
        return not quote.is_fatal
    cost = quote.cost_usd + sum(reported.get(name, 0) * count for name, count in quote.unpriced.items())
    unknown = [name for name in quote.unpriced if name in services and not _is_local(services[name])]
    if not cost and not unknown:
        return True
    price = f"will cost about {dollars(cost)}" if cost else "will cost money"
    question = f"Running {title} {price}, for {counted(quote.calls, 'call')}."
    if unknown:
        ending = ", and comes on top." if cost else "."
        question += f" The price of {', '.join(unknown)} is not known{ending}"
    if all(budgets := [suite.budget_usd for suite in start.suites]):
        question += f" The budget is {dollars(sum(filter(None, budgets)))}."
    actions = [types.MessageActionItem(title=answer) for answer in (_YES, "Cancel")]
    params = types.ShowMessageRequestParams(
        type=types.MessageType.Info, message=without_links(question), actions=actions
    )
    try:
        answer = await editor.server.window_show_message_request_async(params)
    except JsonRpcException:
        return False
    return answer is not None and answer.title == _YES


def _services(suite: Suite) -> Iterator[tuple[str, ServiceSpec]]:
    for target in (*suite.targets, suite.judge):
        if target and isinstance(target.spec, ServiceSpec):
            yield target.name, target.spec
    if suite.embedder:
        yield suite.embedder.spec.model, suite.embedder.spec
    for one in suite.own_models():
        if isinstance(one.spec, ServiceSpec):
            yield getattr(one, "name", one.spec.model), one.spec


def _reported_costs(suites: list[Suite], board: Board) -> dict[str, float]:
    """What a result has cost on average, for each target that reports its own cost."""
    costs: dict[str, list[float]] = {}
    for suite in suites:
        names = {target.name for target in suite.targets if target.spec.reports_cost}
        results = [one.result for one in board.of_suite(suite.file)] if names else []
        for result in results:
            spent = [one.observation.cost_usd or 0 for one in result.attempts if one.observation]
            if spent and result.target in names:
                costs.setdefault(result.target, []).append(sum(spent))
    return {name: sum(seen) / len(seen) for name, seen in costs.items() if any(seen)}


def _is_local(spec: ServiceSpec) -> bool:
    try:
        return urlsplit(spec.base_url or "").hostname in ("localhost", "127.0.0.1", "::1")
    except ValueError:
        return False
