"""Works out a suite's targets, judge and embeddings, from its own keys and from the project file."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

from msgspec.structs import replace

from evalens.formats.facts import Site, head_site
from evalens.formats.interface import Source, Unreadable
from evalens.formats.linking import Linker
from evalens.formats.native import kinds
from evalens.formats.native.reach import Follower, Reach
from evalens.formats.validation import suggest
from evalens.model.shapes import Mark
from evalens.model.suite import Embedder, Place, Target
from evalens.syntax.spans import Finding, KeyPath


class Setting(NamedTuple):
    """Where a setting is written."""

    source: Source
    path: KeyPath

    @property
    def place(self) -> Place:
        return Place(self.source.path, self.source.head.block, self.path)

    @property
    def written(self) -> Any:
        value = self.source.head.block.value
        for step in self.path:
            value = value[step]
        return value

    @property
    def spec(self) -> Any:
        """None if the file that holds it has errors."""
        spec = getattr(self.source.head.spec, str(self.path[0]), None)
        return spec[self.path[1]] if spec is not None and len(self.path) > 1 else spec


class Settings:
    def __init__(self, source: Source, follower: Follower) -> None:
        self.source = source
        self.follower = follower
        self.project = source if source.kind is kinds.PROJECT else project_source(follower.linked)
        # What they name and need, which every case has to meet.
        self.reach = Reach()
        # Some setting is, or may be, taken from the project file. Only then do that file's errors matter.
        self.borrowed = False
        self.targets = self._targets("target")
        self.judge = next(iter(self._targets("judge")), None)
        embeddings = self.find("embeddings")
        self.embedder = embeddings and embeddings.spec and Embedder(embeddings.spec, embeddings.place)
        concurrency = self.find("concurrency")
        self.concurrency: int | None = concurrency.spec if concurrency else None

    @property
    def named(self) -> dict[str, Any]:
        """The project's targets, as written."""
        named = _written(self.project).get("targets")
        return named if isinstance(named, dict) else {}

    def find(self, name: str) -> Setting | None:
        for source in (self.source, self.project):
            if source is not None and _written(source).get(name) is not None:
                return self._note(Setting(source, (name,)))
        return None

    def lacks(self, name: str) -> bool:
        """Whether a setting is surely absent, and not just lost to a typo or a syntax error."""
        heads = [source.head for source in (self.source, self.project) if source is not None]
        is_unclear = any(
            not head.block.parsed.readable or any(one.fix == name for one in head.findings) for head in heads
        )
        if is_unclear and self.project is not None:
            self.borrowed = True
        return not is_unclear and self.find(name) is None

    def _note(self, setting: Setting) -> Setting:
        self.borrowed |= setting.source is not self.source
        return setting

    def _targets(self, name: str) -> list[Target]:
        if (setting := self.find(name)) is None:
            return []
        slots = [setting]
        if isinstance(setting.written, list) and name == "target":
            slots = [Setting(setting.source, (name, index)) for index in range(len(setting.written))]
        found = [(slot, target) for slot in slots if (target := self._target(slot))]
        names = Counter(target.name for _, target in found)
        for slot, target in found:
            if names[target.name] > 1:
                message = f"Two targets are named `{target.name}`. Give each its own `name`."
                self.follower.linked.report(
                    head_site(slot.source), Finding("duplicate-id", message, slot.path, "first line")
                )
        return [target for _, target in found]

    def _target(self, slot: Setting) -> Target | None:
        name = None
        if not isinstance(slot.written, dict | list | None):
            name = str(slot.written)
            if self.project is None or name not in self.named:
                self._unknown(head_site(slot.source), name, slot.path)
                return None
            slot = self._note(Setting(self.project, ("targets", name)))
        site = head_site(slot.source)
        uses = [
            use for use in site.facts.uses if use.path[: len(slot.path)] == slot.path and use.what is not Mark.TARGET
        ]
        self.reach.needs |= self.follower.reach(site, uses).needs
        if (spec := slot.spec) is None or isinstance(spec, str | list):
            return None
        target = Target(spec.name or name or spec.default_name, spec, slot.place)
        return replace(target, aliases=(name,)) if name else target

    def _unknown(self, site: Site, name: str, path: KeyPath) -> None:
        if self.project is not None and not self.project.head.block.parsed.readable:
            self.borrowed = True
            return
        fix, advice = suggest(name, self.named, "`evalens.yaml` has")
        advice = advice or f" Name it under `targets` in `evalens.yaml`, or write it here, as in `{{type: {name}}}`."
        self.follower.linked.report(site, Finding("unknown-target", f"Unknown target `{name}`.{advice}", path, fix=fix))


def project_source(linked: Linker) -> Source | None:
    """A project file that cannot be read is an error of the suite, which would else run without its defaults."""
    try:
        return linked.files.source(path, kinds.PROJECT) if (path := linked.files.project_file()) else None
    except Unreadable as error:
        linked.report(head_site(linked.source), Finding(error.code, str(error), part="first line"))
        return None


def _written(source: Source | None) -> dict[str, Any]:
    value = source.head.block.value if source is not None else None
    return value if isinstance(value, dict) else {}
