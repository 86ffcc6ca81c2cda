"""Keeps the suites whose results are shown in step with the text, the code and the store."""

from __future__ import annotations

from pathlib import Path

from evalens.formats.interface import Unreadable
from evalens.lsp.display import Display
from evalens.lsp.followed import Edited, Followed
from evalens.lsp.pacing import in_background
from evalens.lsp.runner_link import RunnerLink
from evalens.lsp.stores import Stores
from evalens.project.link import Link


class Live:
    def __init__(self, display: Display, runner: RunnerLink) -> None:
        self.editor = display.editor
        self.display = display
        self.runner = runner
        self.stores = Stores(display.complain)
        self.is_trusted = True
        self.followed: dict[Path, Followed] = {}
        self._edits: list[Edited] = []
        self.editor.workspace.on_change = lambda *edit: self._edits.append(Edited(*edit))
        self.editor.on_update = self._notice

    def follow(self, link: Link) -> Followed:
        if (suite := self.followed.get(link.owner)) is None:
            suite = self.followed[link.owner] = Followed(link, self.display, self.runner)
            if self.is_trusted:
                in_background(self.restore(suite))
        return suite

    def _notice(self) -> None:
        edits, self._edits = self._edits, []
        self.editor.board.outdate_blocks(entry.block for edit in edits for entry in edit.removed)
        for suite in list(self.followed.values()):
            try:
                link = self.editor.workspace.link(suite.path)
            except Unreadable:
                link = None
            if link and link.root == suite.root and self._runs_alone(link):
                suite.notice(link, edits)
            else:
                self.followed.pop(suite.path).drop()
                self.display.notify("testsChanged", {"suite": None})
        for link in self.editor.open_links():
            if link.linked.source.kind.has_cases:
                self.follow(link)

    def _runs_alone(self, link: Link) -> bool:
        """Once a suite includes a dataset, what the dataset gave on the default target says nothing of it."""
        workspace = self.editor.workspace
        if link.linked.source.kind.is_suite or workspace.file(link.owner).users <= {link.owner}:
            return True
        return link in workspace.links(link.owner)

    def look_at_files(self) -> None:
        self.editor.refresh()
        for suite in self.followed.values():
            suite.look_at_code()

    async def look_at_stores(self) -> None:
        if not self.is_trusted:
            return
        for root in {suite.root for suite in self.followed.values()}:
            written = await self.stores.news(root)
            for suite in [one for one in self.followed.values() if one.root == root]:
                if written is None:
                    suite.doubt_all()
                    await self.restore(suite)
                else:
                    await self._load_baseline(suite)
                    suite.take_from_store((one.parent, one.case) for one in written if one.suite == suite.path)

    async def restore(self, suite: Followed) -> None:
        """Show all that the store has of it."""
        stored = await self.stores.cases(suite.root, suite.path)
        await self._load_baseline(suite)
        suite.restore(stored)

    async def _load_baseline(self, suite: Followed) -> None:
        if suite.store_identity == (identity := self.stores.identity(suite.root)):
            return
        suite.store_identity = identity
        baseline, baselines = await self.stores.baseline(suite.root, suite.path), self.editor.board.baselines
        if baseline is not baselines.get(suite.path):
            baselines[suite.path] = baseline
            suite.doubt_all()
