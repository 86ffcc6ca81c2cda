"""Keeps a suite within `budget_usd`, by setting a call's worst case aside before it starts."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from decimal import Decimal

from evalens.targets.errors import BudgetSpent
from evalens.targets.session import Charge

# Set aside for a call whose cost nobody knows yet, so that it needs some of the budget to be left.
_ANYTHING = Decimal("1e-12")
# Until an attempt has finished, one is taken to need this many times its first call.
_FIRST_GUESS = 4


class Budget:
    def __init__(self, limit: float | None) -> None:
        self.limit = None if limit is None else Decimal(repr(limit))
        # For each target that reports its own cost: the highest so far, or None if it has reported none.
        self.highest: dict[Hashable, Decimal | None] = {}
        self.first_calls: dict[Hashable, asyncio.Lock] = {}
        self._spent = self._held = Decimal(0)
        self._released = asyncio.Event()
        # The attempts that have begun to spend, and the most that a finished one has needed.
        self._under_way = 0
        self._most_needed: Decimal | None = None

    async def admit(self, worst: Decimal) -> None:
        """Attempts under way come first, or the money could all go on outputs that no judge can then grade."""
        while self.limit is not None and self._under_way:
            needed = max(worst, self._most_needed or worst * _FIRST_GUESS)
            if self._spent + needed * (self._under_way + 1) <= self.limit:
                break
            await self._next_release()
        self._under_way += 1

    def finish(self, needed: Decimal) -> None:
        self._under_way -= 1
        self._most_needed = max(needed, self._most_needed or needed)
        self._released.set()

    async def _next_release(self) -> None:
        self._released.clear()
        await self._released.wait()

    async def hold(self, worst: Decimal) -> None:
        """Calls in flight may cost less than was set aside for them, so wait for those before giving up."""
        while self.limit is not None and worst and self._spent + self._held + worst > self.limit:
            if self._spent + worst > self.limit:
                left = max(self.limit - self._spent, Decimal(0))
                needs = "" if worst == _ANYTHING else f", and the next call could cost ${worst:.4f}"
                raise BudgetSpent(f"The budget of ${self.limit} has ${left:.4f} left{needs}.")
            await self._next_release()
        self._held += worst

    def release(self, held: Decimal, spent: Decimal) -> None:
        self._held -= held
        self._spent += spent
        self._released.set()


class Tab:
    """What one attempt spends."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.cost: Decimal | None = None
        self.assumed = Decimal(0)
        self._is_open = False
        # The most that it has had to have at one time, from its first call on.
        self._needed: Decimal | None = None

    def __enter__(self) -> None:
        self._is_open = True

    def __exit__(self, *_: object) -> None:
        if self._needed is not None:
            self.budget.finish(self._needed)

    @property
    def is_capped(self) -> bool:
        return self.budget.limit is not None

    @asynccontextmanager
    async def reserve(self, worst: Decimal) -> AsyncIterator[Charge]:
        if self._is_open and worst > _ANYTHING:
            if self._needed is None:
                await self.budget.admit(worst)
            self._needed = max(worst + (self.cost or 0), self._needed or worst)
        await self.budget.hold(worst)
        charge = Charge()
        try:
            yield charge
        finally:
            if (spent := charge.cost) is not None:
                self.cost = spent + (self.cost or 0)
            else:
                # A call that timed out, or did not report its usage, may have cost all of it.
                spent = Decimal(0) if charge.is_void else worst
                self.assumed += spent
            self.budget.release(worst, spent)

    def reported(self, target: Hashable) -> AbstractAsyncContextManager[Charge]:
        return self._learning(target) if self.is_capped else self.reserve(Decimal(0))

    @asynccontextmanager
    async def _learning(self, target: Hashable) -> AsyncIterator[Charge]:
        """Its first call goes alone, to learn what to set aside for the others."""
        highest = self.budget.highest
        async with AsyncExitStack() as alone:
            if target not in highest:
                await alone.enter_async_context(self.budget.first_calls.setdefault(target, asyncio.Lock()))
                if target in highest:
                    await alone.aclose()
            async with self.reserve(highest.get(target, _ANYTHING) or Decimal(0)) as charge:
                yield charge
                seen = [cost for cost in (highest.get(target), charge.cost) if cost is not None]
                highest[target] = max(seen, default=None)
