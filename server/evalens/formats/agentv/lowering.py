"""Makes a suite of an AgentV file."""

from __future__ import annotations

import heapq
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from typing import Any

from msgspec.structs import replace

from evalens.formats.agentv import entries, files
from evalens.formats.agentv.assertions import PASS_MARK
from evalens.formats.agentv.checks import Checks
from evalens.formats.agentv.inputs import messages_of, reference_of
from evalens.formats.agentv.linked import NO_TARGET, AgentvLinked, matrix
from evalens.formats.agentv.reading import Read, Reading, read_suite, read_test, read_workspace
from evalens.formats.agentv.substitution import ENV, Unset, fill_vars
from evalens.formats.agentv.survey import HOOKS, assertions_of
from evalens.formats.agentv.targets import Roster
from evalens.formats.interface import Entry, Pick, Source, Unreadable, beside
from evalens.formats.lowering import Broken, Lowerer, faults_of, stops_case
from evalens.model.foreign.apps import AttachedFile
from evalens.model.foreign.scripts import Brief
from evalens.model.javascript import to_json, trim
from evalens.model.messages import Attachment, Input, Message
from evalens.model.suite import (
    Assertion,
    Case,
    Fault,
    Hook,
    HookName,
    Metric,
    Place,
    Problem,
    Scoring,
    Suite,
    Target,
    Turn,
)
from evalens.syntax.values import texts_in, typed

_REPEATS: dict[str, Any] = {"pass_at_k": None, "mean": "mean", "confidence_interval": "lower-bound"}


class AgentvLowering(Lowerer[AgentvLinked]):
    def __init__(self, linked: AgentvLinked, picks: list[Pick] | None) -> None:
        super().__init__(linked, picks)
        self.roster = Roster(self)
        self.settings = files.SuiteSpec.model_construct()
        self.written: dict[str, Any] = {}
        self.hooks: dict[HookName, tuple[Hook, ...]] = {}
        frame = linked.frame if linked.frame is not None else linked.source
        self.place = Place(frame.path, frame.head.block)
        # The name that the first target is looked up by, and that target. Its judge is the suite's.
        self._first: tuple[str, Target]

    def reread(self, source: Source, entry: Entry, read: Read, fill: Callable[[Any], Any] | None = None) -> Reading:
        """A sound entry, with the environment filled in."""
        reading: Reading = entry.spec
        if "${{" not in entry.block.text and not entry.block.parsed.uses:
            return reading
        value, place = typed(entry.block.value), Place(source.path, entry.block)
        if source.kind is entries.CASE:
            value.setdefault("id", entry.id)
        try:
            reading = read((fill or self.linked.variables.fill)(value))
        except Unset as unset:
            at = next(path for path, text in texts_in(value) if str(unset) in ENV.findall(text))
            message = f"`{unset}` is not set. Set it in the environment, or in `.env`."
            if fill is None:
                message += " AgentV would put empty text here."
            raise Broken([Fault(message, place.at(*at))]) from None
        if wrong := list(filter(stops_case, reading.findings)):
            raise Broken(Problem(source.path, entry.block, finding).fault for finding in wrong)
        if reading.spec is None:
            raise Broken([Fault("The value of a variable here is itself `${{ NAME }}`.", place)])
        return reading

    def suite(self) -> Suite:
        suite, frame = super().suite(), self.linked.frame
        written = frame.head.block.value if frame is not None else None
        listed = written.get("tags") if isinstance(written, dict) else None
        tags = tuple(map(str, listed)) if isinstance(listed, list) else ()
        cases = (replace(case, tags=tags) for case in suite.cases) if tags else suite.cases
        return replace(suite, cases=_in_order(cases, self.linked.order) if self.linked.order else cases)

    def lower_suite(self, suite: Suite) -> Suite:
        linked = self.linked
        heads = [source for source in (linked.source, linked.frame, linked.config) if source is not None]
        faults = (fault for source in dict.fromkeys(heads) for fault in self.faults(source, source.head))
        if shared := [fault for fault in faults if fault.place.finding not in linked.of_one_target]:
            raise Broken(shared)
        if linked.frame is not None:
            reading = self.reread(linked.frame, linked.frame.head, read_suite)
            self.written, self.settings = reading.value, reading.spec
        self.hooks = dict(self._hooks())
        execution, targets = self.settings.execution, self._targets()
        chain = self.roster.chains.get(self._first[0], ())
        workers = execution.workers or next((one.workers for one in chain if one.workers), None)
        return replace(
            suite,
            targets=targets,
            hooks=self.hooks,
            concurrency=1 if linked.order else workers,
            budget_usd=execution.budget_usd,
            # With this measured, every judge runs even in a test that is lost, and so each score is whole.
            metrics=(Metric("score", self.place),),
        )

    def _targets(self) -> tuple[Target, ...]:
        linked, named = self.linked, matrix(self.settings)
        if not named[0][2] and "default" not in linked.target_names:
            if linked.project is None or linked.project.project is None or linked.project.lacks("target"):
                raise Broken([Fault(NO_TARGET, self.place)])
            self.require_sound(linked.project.project, linked.project.project.head)
            targets = tuple(linked.project.targets)
        else:
            by_name = {
                shown: replace(self.roster.target(name, self.place.at(*path)), name=shown)
                for shown, name, path in named
            }
            targets = tuple(by_name.values())
        self._first = named[0][1], targets[0]
        return targets

    def judge(self, name: str | None, place: Place) -> Target:
        return self.roster.target(name, place.at("target")) if name else self.roster.judge_of(*self._first)

    def _hooks(self) -> Iterator[tuple[Any, tuple[Hook, ...]]]:
        workspace, place = self.settings.workspace, self.place.at("workspace")
        if isinstance(workspace, str):
            source = self.files.source(beside(place.file, workspace), entries.WORKSPACE)
            self.require_sound(source, source.head)
            workspace = self.reread(source, source.head, read_workspace).spec
            place = Place(source.path, source.head.block)
        hooks = workspace.hooks if isinstance(workspace, files.WorkspaceSpec) else None
        for name in HOOKS if hooks and hooks.enabled else ():
            if (hook := getattr(hooks, name)) and (line := hook.command or hook.script):
                default_seconds = 60 if name.startswith("before") else 30
                seconds = hook.timeout_ms / 1000 if hook.timeout_ms else default_seconds
                words = tuple(line.split() if isinstance(line, str) else line)
                folder = beside(place.file, hook.cwd or ".")
                yield name, (Hook(words, seconds, place.at("hooks", name), folder, is_told=True),)

    def frame_cases(self, source: Source) -> Iterable[Case]:
        if source.kind is entries.CASE:
            case = Case(source.head.id or "", Place(source.path, source.head.block))
            try:
                self.require_sound(source, source.head)
                yield self.lower_case(source, source.head, case)
            except (Broken, Unreadable) as error:
                yield replace(case, errors=faults_of(error, case.place))

    def lower_case(self, source: Source, entry: Entry, case: Case) -> Case:
        reading = self.reread(source, entry, read_test)
        value, test = reading.value, reading.spec
        settings, own = self.settings, test.execution
        shared = {} if own.skip_defaults else self._shared_input(test.vars)
        given = [*messages_of(shared.get("input")), *messages_of(value["input"])]
        if isinstance(test.input, str) and (names := test.input_files or shared.get("input_files")):
            parts = [*({"type": "file", "value": name} for name in names), {"type": "text", "value": test.input}]
            given[-1] = {"role": "user", "content": parts}
        brief = Brief.model_construct(
            criteria=test.criteria or test.expected_outcome or "",
            given=given,
            reference=messages_of(test.expected_output, "assistant"),
            on_transcript=bool(test.turns),
        )
        governance = {"governance": settings.governance} if settings.governance else {}
        metadata = _merged(settings.metadata | governance, test.metadata)
        checks = Checks(self, brief, own.threshold or PASS_MARK, metadata, itertools.count())
        trials = settings.execution.trials
        scoring = Scoring(is_graded=True, required_zeroes=True, all_turns_count=bool(test.turns))
        if trials and trials.count > 1:
            scoring = scoring._replace(
                repeats=_REPEATS[trials.strategy], one_by_one=True, repeats_usd=trials.cost_limit_usd
            )
        return replace(
            case,
            turns=tuple(self._turns(test, value, checks, case.place)) or (Turn(self._input(given), case.place),),
            assertions=tuple(self._assertions(test, checks, case.place)),
            expected=reference_of(test.expected_output),
            vars={**test.vars, "test_id": case.id},
            metadata=metadata,
            threshold=own.threshold or settings.execution.threshold,
            aggregation=test.aggregation,
            stop_on_failure=test.on_turn_failure == "stop",
            window=test.window_size,
            window_opens_on_reply=True,
            repeat=trials.count if trials else 1,
            scoring=scoring,
            targets=tuple(own.targets) if own.targets and settings.execution.targets else None,
        )

    def _shared_input(self, variables: dict[str, Any]) -> dict[str, Any]:
        written = {name: self.written.get(name) for name in ("input", "input_files")}
        if (filled := fill_vars(written, variables)) != written and (reading := read_suite(filled)).spec is None:
            raise Unreadable(f"With this test's `vars`, the suite's input is wrong. {reading.findings[0].message}")
        return dict(filled)

    def _assertions(self, test: files.TestSpec, checks: Checks, place: Place) -> list[Assertion]:
        found = []
        if test.rubrics:
            places = [place.at("rubrics", index) for index in range(len(test.rubrics))]
            found.append(checks.rubric(test.rubrics, places, place.at("rubrics")))
        holders: list[tuple[Any, Place]] = [(test, place)]
        if not test.execution.skip_defaults:
            holders.append((self.settings, self.place))
        for holder, at in holders:
            path, listed = assertions_of(holder)
            found += checks.listed(listed, at.at(*path))
        if found or test.turns:
            return found
        goal = next(name for name in ("criteria", "expected_outcome", "expected_output", "id") if getattr(test, name))
        if goal == "id":
            raise Unreadable("This test has nothing to check.")
        return [checks.judge(place.at(goal))]

    def _turns(self, test: files.TestSpec, value: dict[str, Any], checks: Checks, place: Place) -> Iterator[Turn]:
        for index, turn in enumerate(test.turns):
            at, reference = place.at("turns", index), messages_of(turn.expected_output, "assistant")
            brief = checks.brief.model_copy(update={"reference": reference, "on_transcript": False})
            own = replace(checks, brief=brief, is_turn=True)
            assertions = own.listed(turn.assertions or [], at.at("assertions"))
            if turn.expected_output and not assertions:
                assertions = [own.judge(at.at("expected_output"))]
            said = [*(() if index else brief.given), {"role": "user", "content": value["turns"][index]["input"]}]
            yield Turn(self._input(said), at, reference_of(turn.expected_output), tuple(assertions))

    def _input(self, written: list[dict[str, Any]]) -> Input:
        if len(written) == 1 and written[0]["role"] == "user" and isinstance(text := written[0]["content"], str):
            return trim(text)
        return tuple(Message(one["role"], tuple(self._parts(one["content"]))) for one in written)

    def _parts(self, content: Any) -> Iterator[str | Attachment]:
        if not isinstance(content, list):
            yield content if isinstance(content, str) else to_json(content, 2)
            return
        for part in content:
            if isinstance(part, str) or part["type"] == "text":
                yield part if isinstance(part, str) else part["value"]
            elif part["type"] == "image":
                path = self.linked.folders.find(part["value"])
                yield Attachment(path.parent, path.name)
            else:
                yield self._file(part["value"])

    def _file(self, name: str) -> AttachedFile:
        self.files.require(path := self.linked.folders.find(name))
        try:
            text, is_binary = trim(self.files.text(path)), False
        except Unreadable:
            # Its hash stands in for it, so that a result still goes stale with it.
            try:
                text, is_binary = sha256(path.read_bytes()).hexdigest(), True
            except OSError as error:
                raise Unreadable(f"`{path.name}` cannot be read: {error.strerror}.") from None
        file = AttachedFile(f'<file path="{name}">\n{text}\n</file>')
        file.path, file.is_binary = str(path), is_binary
        return file


def _merged(shared: Any, own: Any) -> Any:
    if isinstance(shared, dict) and isinstance(own, dict):
        return shared | {name: _merged(shared.get(name), one) for name, one in own.items()}
    if isinstance(shared, list) and isinstance(own, list):
        return [*shared, *(one for one in own if one not in shared)]
    return own


def _in_order(cases: Iterable[Case], needs: dict[str, set[str]]) -> Iterator[Case]:
    """In file order, except that each waits for those that it depends on, if they are to run at all."""
    listed = list(cases)
    ids = {case.id for case in listed}
    # By the index of each case.
    awaited = [set() if case.errors else needs.get(case.id, set()) & ids for case in listed]
    waiters: defaultdict[str, list[int]] = defaultdict(list)
    for index, names in enumerate(awaited):
        for name in names:
            waiters[name].append(index)
    # It goes round the file. A case that had to wait for a later one runs in the next lap.
    ready = [(0, index) for index, names in enumerate(awaited) if not names]
    while ready:
        lap, done = heapq.heappop(ready)
        yield listed[done]
        for index in waiters.pop(listed[done].id, ()):
            awaited[index].remove(listed[done].id)
            if not awaited[index]:
                heapq.heappush(ready, (lap if index > done else lap + 1, index))
    for case in itertools.compress(listed, awaited):
        yield replace(case, errors=(Fault("Its `depends_on` leads in a circle.", case.place),))
