"""A callable that raises what would end a task or a program costs only its own case."""

import asyncio

import pytest

import evalens as ev


@pytest.mark.parametrize("error", [asyncio.CancelledError, SystemExit])
def test_it_is_an_error_of_that_case(error):
    async def answer(text):
        if text == "a":
            raise error
        return text

    cases = [ev.Case(text, id=text, assertions=[ev.Contains(text)]) for text in "ab"]
    report = ev.run(ev.Suite(cases, target=answer))
    assert [result.status for result in report.results] == ["error", "passed"]
