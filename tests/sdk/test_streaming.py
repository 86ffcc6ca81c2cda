"""Streams, event loops and cancelling."""

import asyncio
import gc
import itertools
import sqlite3
import sys
import threading
import weakref

import pytest

import evalens as ev

CLEAN_UP = f"\"{sys.executable}\" -c \"open('cleaned', 'w')\""


def cases(numbers):
    return (ev.Case(f"a{number}", id=str(number), expected=f"A{number}") for number in numbers)


def suite(given, **keys):
    return ev.Suite(given, **{"target": str.upper, "assertions": [ev.Equals()], **keys})


def read_with_for(source, each):
    for result in source:
        if each(result):
            break


def read_with_async_for(source, each):
    async def read():
        async with source:
            async for result in source:
                if each(result):
                    break

    asyncio.run(read())


both_ways = pytest.mark.parametrize("read", [read_with_for, read_with_async_for])


@both_ways
def test_a_cursor_is_streamed_on_its_own_thread(read):
    database = sqlite3.connect(":memory:")
    rows = database.execute("with n(i) as (select 0 union all select i + 1 from n limit 250) select i from n")
    gates = {"pass_rate": ev.Metric(min=0.5)}
    source, seen = ev.stream(suite(cases(row[0] for row in rows), target=[str.upper, str.title], metrics=gates)), []
    read(source, seen.append)
    database.close()
    assert len({(one.case, one.target) for one in seen if one}) == source.summary.passed == 500
    assert [one.gate for one in source.summary.metrics if one.min] == ["held", "held"]


@both_ways
def test_leaving_an_endless_stream_cancels_it_and_cleans_up(read, project):
    source = ev.stream(suite(cases(itertools.count()), after_all=CLEAN_UP))
    read(source, lambda result: result.case == "150")
    assert (project.root / "cleaned").exists()
    assert (source.summary.is_cancelled, source.summary.exit_code) == (True, 2)
    with pytest.raises(ev.UsageError, match="has been read"):
        read(source, bool)


@both_ways
def test_a_generator_that_raises_is_not_a_short_dataset(read, project):
    def broken():
        yield from cases(range(150))
        raise OSError("The disk is gone.")

    source = ev.stream(suite(broken(), after_all=CLEAN_UP))
    with pytest.raises(OSError, match="gone"):
        read(source, lambda result: False)
    assert (project.root / "cleaned").exists() and source.summary.exit_code == 2


def test_a_late_mistake_is_an_error_of_its_case():
    report = ev.run(suite(itertools.chain(cases(range(120)), [ev.Case(id="empty")], cases([120]))))
    assert (report.summary.passed, report["empty"].status, report.exit_code) == (121, "error", 2)
    assert report["empty"].file.name == "test_streaming.py"


def test_more_workers_than_a_batch_lose_no_case():
    assert ev.run(suite(cases(range(300))), concurrency=128).summary.passed == 300


def test_a_stream_lets_go_of_its_cases():
    alive = weakref.WeakSet()

    def checked(number):
        alive.add(check := lambda output: output == f"A{number}")
        return ev.Case(f"a{number}", assertions=[check])

    for count, result in enumerate(ev.stream(ev.Suite(map(checked, itertools.count()), target=str.upper))):
        assert result
        if count == 1500:
            gc.collect()
            assert len(alive) < 1000
            break
    assert count == 1500


def test_an_unread_stream_waits():
    calls = []

    async def target(text):
        calls.append(text)
        return text.upper()

    async def main():
        async with ev.stream(suite(cases(range(3000)), target=target)) as source:
            await anext(reader := aiter(source))
            before = 0
            while len(calls) > before:
                before = len(calls)
                await asyncio.sleep(0.1)
            await reader.aclose()

    asyncio.run(main())
    assert len(calls) < 1000


def test_a_slow_generator_does_not_hold_up_calls_in_flight():
    drawing, answered = threading.Event(), threading.Event()

    async def target(text):
        if text == "a0":
            while not drawing.is_set():
                await asyncio.sleep(0.01)
            answered.set()
        return text.upper()

    def slow():
        yield from cases(range(100))
        drawing.set()
        assert answered.wait(10)

    assert ev.run(suite(slow(), target=target)).summary.passed == 100


def test_the_budget_ends_an_endless_stream():
    target = ev.PythonTarget(lambda request: {"output": request["input"].upper(), "cost_usd": 1}, protocol="json")
    source = ev.stream(suite(cases(itertools.count()), target=target, budget_usd=3))
    assert len(list(itertools.islice(source, 1000))) < 1000
    assert (source.summary.passed, source.summary.exit_code) == (3, 2)


def test_inside_a_running_loop():
    loops, seen = [], []

    async def target(text):
        loops.append(asyncio.get_running_loop())
        return text.upper()

    async def note(result):
        seen.append(result.case)

    async def main():
        one = suite(list(cases([1])), target=target)
        assert await ev.run_async(one, on_result=note)
        assert await ev.run_case_async(one, "1")
        assert loops == [asyncio.get_running_loop()] * 2
        assert ev.run(one) and ev.grade("a", ev.Regex("a"))
        assert not await ev.grade_async("a", ev.Regex("b"))
        assert await ev.judge_async("a", "Is short.", judge=lambda _: {"pass": True, "score": 1, "reason": "Yes."})

    asyncio.run(main())
    assert seen == ["1"]


def test_a_check_can_use_the_sdk():
    assert ev.grade("a", lambda output: ev.grade(output, ev.Regex("a")).passed)


def test_cancelling_the_task_cleans_up(project):
    async def main():
        async def hangs(text):
            task.cancel()
            await asyncio.Event().wait()

        task = asyncio.create_task(ev.run_async(suite(cases([1]), target=hangs, after_all=CLEAN_UP)))
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(main())
    assert (project.root / "cleaned").exists()


def test_an_interrupt_cleans_up(project):
    def interrupt(result):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ev.run(suite(cases(itertools.count()), after_all=CLEAN_UP), on_result=interrupt)
    assert (project.root / "cleaned").exists()


def test_a_generator_that_an_earlier_run_read_from_is_refused():
    suite = ev.Suite((ev.Case("a", expected="a") for _ in range(5000)), target=ev.Echo(), assertions=[ev.Equals()])
    for _ in ev.stream(suite):
        break
    with pytest.raises(ev.UsageError, match="An earlier run has read"):
        ev.run(suite)


@pytest.mark.parametrize("make", [cases, lambda numbers: map(ev.Case.replace, cases(numbers))])
def test_a_generator_that_a_refused_run_read_from_is_refused(make):
    mistaken = suite(make(range(150)), target=None)
    with pytest.raises(ev.SuiteError):
        ev.run(mistaken)
    with pytest.raises(ev.UsageError, match="An earlier run has read"):
        ev.run(mistaken.replace(target=str.upper))


@pytest.mark.parametrize("judged", [0, 100])
def test_the_judge_of_generated_cases_is_a_condition(judged):
    def run(judge):
        checks = {judged: [ev.Judge("Loud.")]}
        given = (one.replace(assertions=checks.get(index)) for index, one in enumerate(cases(range(101))))
        return ev.run(suite(given, judge=ev.PythonTarget(lambda _: '{"pass": true, "reason": "Yes."}', name=judge)))

    assert [one.partition(":")[0] for one in ev.compare(run("stern"), run("mild")).differences] == ["judge"]
