"""What a suite's `program` targets and its `controls` need from the rest of it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from evalens.formats.candidates import patched, would_see
from evalens.formats.facts import head_site
from evalens.formats.interface import Unreadable, beside
from evalens.formats.native.facts import THEN
from evalens.formats.native.files import ControlsSpec, FaultSpec, ReferenceSpec
from evalens.formats.validation import suggest
from evalens.model.suite import Control, Place, Target
from evalens.model.targets import Patch, ProgramTarget, TargetSpec
from evalens.syntax.spans import Finding

if TYPE_CHECKING:
    from evalens.formats.native.linked import NativeLinked

REFERENCE = "reference"


def controls_of(spec: ControlsSpec | None, usual: Target, suite: Place) -> Iterator[Control]:
    """The reference comes first."""
    if spec is None:
        return
    place = suite.at("controls", "reference")
    reference = _variant(usual, REFERENCE, spec.reference, place)
    yield Control(reference, place)
    for index, fault in enumerate(spec.faults):
        place = suite.at("controls", "faults", index)
        yield Control(_variant(reference, fault.name, fault, place), place, True, fault.dimension)


def _variant(base: Target, name: str, spec: ReferenceSpec, place: Place) -> Target:
    settings, home = (spec.target, place.at("target")) if spec.target else (base.spec, base.place)
    if isinstance(settings, ProgramTarget):
        if spec.candidate:
            # The target may be written in another folder.
            settings = settings.model_copy(update={"candidate": str(beside(place.file, spec.candidate)), "patch": []})
        if isinstance(spec, FaultSpec):
            settings = settings.model_copy(update={"patch": [*settings.patch, *spec.patch]})
    return Target(name, settings, home, base.prompt)


def can_restart(spec: TargetSpec) -> bool:
    return isinstance(spec, ProgramTarget) and spec.keeps_history


def check_programs(linked: NativeLinked) -> None:
    targets = linked.settings.targets
    if unfit := next((one for one in targets if not can_restart(one.spec)), None):
        message = f"`then` is for a `program` with `protocol: lines`, which `{unfit.name}` is not."
        for need in (one for one in linked.needs() if one.use.what == THEN):
            linked.report(need.site, Finding("wrong-value", message, need.use.path, "key"))
    for target in targets:
        if isinstance(target.spec, ProgramTarget):
            _check_candidate(linked, target.spec, target.spec.patch, target.place, target.place)
    if targets and linked.spec.controls:
        _check_controls(linked, linked.spec.controls, targets[0])


def _check_controls(linked: NativeLinked, spec: ControlsSpec, usual: Target) -> None:
    labels, names = linked.labels(), set()
    controls = controls_of(spec, usual, Place(linked.source.path, linked.source.head.block))
    for written, (target, place, _, dimension) in zip((spec.reference, *spec.faults), controls, strict=True):
        patches = getattr(written, "patch", [])
        if isinstance(target.spec, ProgramTarget):
            _check_candidate(linked, target.spec, patches, target.place, place)
        elif written.candidate or patches:
            name = "candidate" if written.candidate else "patch"
            _report(linked, place.at(name), "wrong-value", f"`{name}` is for a `program`. Give this a `target`.")
        if target.name in names:
            _report(linked, place.at("name"), "duplicate-id", f"The name `{target.name}` is already used.")
        names.add(target.name)
        if dimension and labels is not None and dimension not in labels:
            advice = suggest(dimension, labels, "The labels are")[1]
            _report(
                linked, place.at("dimension"), "unknown-label", f"No assertion has the label `{dimension}`.{advice}"
            )


def _check_candidate(linked: NativeLinked, spec: ProgramTarget, own: list[Patch], home: Place, place: Place) -> None:
    """`own` are the last of its patches: those that are written at `place`."""
    if "${env:" in spec.candidate:
        return
    folder = beside(home.file, spec.candidate)
    if seen := _first_seen(linked, folder):
        _report(linked, place.at("candidate"), "wrong-file", would_see(seen))
    texts: dict[str, str] = {}
    for index, patch in enumerate(spec.patch, len(own) - len(spec.patch)):
        try:
            text = texts.get(patch.file) or linked.files.text(beside(folder / "_", patch.file))
            texts[patch.file] = patched(text, patch)
        except (Unreadable, ValueError) as error:
            if index >= 0:
                name = "file" if isinstance(error, Unreadable) else "old"
                # Only an audit needs a control, so one that has fallen behind its reference stops no run.
                _report(linked, place.at("patch", index, name), "bad-patch", str(error), is_error=place == home)
            return


def _first_seen(linked: NativeLinked, candidate: Path) -> Path | None:
    """A folder inside the candidate that holds cases is not copied."""
    withheld = {source.path.parent for source in linked.case_sources if candidate in source.path.parent.parents}
    sources = (*linked.case_sources, *linked.data_sources, *linked.follower.spliced)
    files = sorted({*(source.path for source in sources), *linked.follower.grading_files})
    return next((one for one in files if candidate in one.parents and withheld.isdisjoint(one.parents)), None)


def _report(linked: NativeLinked, place: Place, code: str, message: str, is_error: bool = True) -> None:
    source = linked.source if place.file == linked.source.path else linked.settings.project
    assert source is not None
    linked.report(head_site(source), Finding(code, message, place.path, severity="error" if is_error else "warning"))
