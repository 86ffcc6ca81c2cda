"""Runs the shell lines around a suite and around each case."""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import Mapping
from typing import Any

from evalens.model.messages import as_messages
from evalens.model.suite import Case, Fault, Hook, HookName, Suite
from evalens.runner.control import uninterrupted
from evalens.syntax.values import as_text
from evalens.targets.errors import CallError, timed_out
from evalens.targets.foreign import workspace
from evalens.targets.processes import Child
from evalens.targets.services import Services

_NEWS = re.compile(r"\{\{(\w+)\}\}")


class Hooks:
    """One set-up and its clean-up. What the set-up leaves running, such as a server, lasts until the clean-up."""

    def __init__(self, suite: Suite, services: Services, env: Mapping[str, str], case: Case | None = None) -> None:
        self.suite = suite
        self.services = services
        self.env = env
        self.case = case
        self._children: list[Child] = []

    async def set_up(self, name: HookName) -> Fault | None:
        if told := next((hook for hooks in self.suite.hooks.values() for hook in hooks if hook.is_told), None):
            try:
                workspace.make(self.services)
            except CallError as error:
                return Fault(self.services.secrets.explain(error), told.place)
        for hook in self.suite.hooks.get(name, ()):
            if fault := await self._run(name, hook):
                return fault
        return None

    async def clean_up(self, name: HookName) -> list[Fault]:
        """Every line runs, whatever became of the one before, and a cancel does not cut it short."""
        return await uninterrupted(self._clean_up(name))

    async def _clean_up(self, name: HookName) -> list[Fault]:
        try:
            return [fault for hook in self.suite.hooks.get(name, ()) if (fault := await self._run(name, hook))]
        finally:
            await asyncio.gather(*(child.end() for child in self._children))
            if name == "after_all":
                workspace.remove(self.services)

    def _news(self, name: HookName) -> dict[str, Any]:
        from evalens.targets.foreign.prompts import as_prompt

        case, folder = self.case, workspace.make(self.services)
        said = case.turns[0].input if case else None
        return {
            "workspace_path": str(folder),
            "test_id": case.id if case else f"__{name}__",
            "eval_run_id": folder.name,
            "case_input": as_prompt(as_messages(said)) if case else None,
            "case_metadata": dict(case.metadata) or None if case else None,
        }

    async def _run(self, name: HookName, hook: Hook) -> Fault | None:
        folder, line = hook.folder or hook.place.folder, hook.line
        try:
            if news := self._news(name) if hook.is_told else None:
                line = tuple(_NEWS.sub(lambda found: as_text(news.get(found[1], found[0]) or ""), one) for one in line)
            in_files = self.services.environment.from_files(self.suite.file.parent) if news else {}
            child = await Child.start(line, folder, self.services.project_env(folder, in_files | {**self.env}), limit=0)
            self._children.append(child)
            if not isinstance(hook.line, str):
                child.write(json.dumps(news).encode() if news else b"", last=True)
            try:
                async with asyncio.timeout(hook.timeout):
                    await child.exited()
            except TimeoutError:
                raise timed_out(f"`{name}`", hook.timeout, child.take_stderr()) from None
            finally:
                if child.exit_code is None:
                    await child.end()
            if child.exit_code:
                await child.drain()
                raise CallError(f"`{name}` {child.ending}.", child.take_stderr(), keep_end=True)
        except CallError as error:
            return Fault(self.services.secrets.explain(error), hook.place)
        return None
