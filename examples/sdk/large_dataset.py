"""Streams generated cases in constant memory: `python large_dataset.py 100000`."""

import sys
from collections.abc import Iterator

import evalens as ev


async def add(question: str) -> str:
    return f"The answer is {sum(map(int, question.split('+')))}."


def sums(count: int) -> Iterator[ev.Case]:
    for number in range(count):
        yield ev.Case(f"{number} + 7", id=f"sum-{number}", expected=number + 7)


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
    results = ev.stream(ev.Suite(sums(count), target=add, assertions=[ev.Number(extract=r"is (\d+)")]))
    for result in results:
        if not result:
            print(result.case, result.reason)
    print(f"{results.summary.passed:,} passed of {results.summary.total:,} in {results.summary.seconds:.1f} s")
    raise SystemExit(results.summary.exit_code)
