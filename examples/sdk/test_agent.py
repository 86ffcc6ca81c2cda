"""Evals as pytest tests: `pytest test_agent.py`."""

from typing import Any

import pytest

import evalens as ev


def agent(request: dict[str, Any]) -> dict[str, Any]:
    """Stands in for your agent. It gets the conversation so far, and reports its tool calls."""
    said = " ".join(message["content"] for message in request["messages"] if message["role"] == "user")
    order = next((word.strip(".?") for word in said.split() if word.startswith("#")), None)
    if order is None:
        return {"output": "Which order is it?", "tool_calls": []}
    return {"output": f"Order {order} ships today.", "tool_calls": [{"name": "find_order", "args": {"id": order}}]}


def is_brief(output: str) -> bool:
    return len(output.split()) <= 20


SUITE = ev.Suite(target=ev.PythonTarget(agent, protocol="json"), assertions=[is_brief])
CASES = {
    "looks-up": ev.Case("Where is #12?", assertions=[ev.ToolCalled("find_order", args={"id": "#12"})]),
    "never-guesses": ev.Case("Where is it?", assertions=[ev.Not(ev.ToolCalled("find_order"))]),
    "remembers": ev.Case(
        turns=[ev.Turn("My order is #7."), ev.Turn("When does it ship?", assertions=[ev.Contains("#7")])]
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_agent(name: str) -> None:
    result = ev.run_case(SUITE, CASES[name])
    assert result, result.reason


def test_an_output_from_a_log() -> None:
    result = ev.grade('{"total": 41.99}', ev.IsJson(), ev.Number(42, tolerance=0.05, path="$.total"))
    assert result, result.reason
