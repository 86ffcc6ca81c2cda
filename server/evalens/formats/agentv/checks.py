"""What each assertion means."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from evalens.formats.agentv import assertions as written
from evalens.formats.agentv import entries
from evalens.formats.agentv.assertions import PASS_MARK
from evalens.formats.agentv.linked import MAX_INCLUDE_DEPTH, TOO_DEEP, TOO_MANY_SPLICED
from evalens.formats.agentv.reading import read_template
from evalens.formats.agentv.survey import CUSTOM_TYPE, prompt_file
from evalens.formats.interface import Unreadable
from evalens.formats.limits import MAX_SPLICED
from evalens.model import assertions as specs
from evalens.model.foreign.extraction import FieldAccuracy, FieldRule
from evalens.model.foreign.launch import way_to
from evalens.model.foreign.rubrics import PROMPT_VARIABLES, VARIABLE, Criterion, ScoreJudge, ScriptedJudge
from evalens.model.foreign.scripts import Brief, GraderScript
from evalens.model.foreign.text import HasText, LegacyRegex, SameText
from evalens.model.foreign.tools import Effort, SkillUsed, Step, Trajectory
from evalens.model.foreign.words import OnTranscript
from evalens.model.suite import Assertion, Place

if TYPE_CHECKING:
    from evalens.formats.agentv.lowering import AgentvLowering

# AgentV has none. A script may call a model, so it gets as long as a target does.
SCRIPT_TIMEOUT = 600.0


def _made(kind: type[specs.AssertionSpec], place: Place, name: str, **keys: Any) -> Assertion:
    return Assertion(kind.model_construct(**{"type": name, **keys}), place, shown_type=name, min_score=PASS_MARK)


def _changed(assertion: Assertion, **keys: Any) -> Assertion:
    return replace(assertion, spec=assertion.spec.model_copy(update=keys))


def _set(members: list[Assertion], place: Place, name: str, **keys: Any) -> Assertion:
    return replace(_made(specs.AssertionSet, place, name, type="set", **keys), members=tuple(members))


def _included(assertion: Assertion, via: tuple[Place, ...]) -> Assertion:
    if not via:
        return assertion
    members = tuple(_included(member, via) for member in assertion.members)
    return replace(assertion, via=(*via, *assertion.via), members=members)


class Checks(Struct, frozen=True):
    """Lowers the assertions of one test, or of one of its turns."""

    lowering: AgentvLowering
    brief: Brief
    # What a `required` assertion must score, unless it says.
    gate: float
    metadata: dict[str, Any]
    # Counts the assertions that includes have brought into the test.
    tally: Iterator[int]
    is_turn: bool = False
    # How many includes lead to the list that it lowers.
    depth: int = 0
    # Which items of a rubric zero its judge if they are missed: those that say so, those that do not say otherwise,
    # as for AgentV's verdict on that judge, or none, where a zero would be negated into full marks.
    gating: Literal["asked", "verdict", "none"] = "asked"

    def listed(self, items: list[Any], place: Place) -> list[Assertion]:
        """The plain texts of a list, and of all that it includes, are one judge."""
        flat = list(self._spliced(items, place, ()))
        texts = [(one, at, via) for one, at, via in flat if isinstance(one, str)]
        lowered = []
        for one, at, via in flat:
            if not isinstance(one, str):
                lowered.append(self._included_one(one, at, via))
            elif at is texts[0][1]:
                judge = self.rubric([text for text, _, _ in texts], [where for _, where, _ in texts], at)
                members = tuple(_included(member, text[2]) for member, text in zip(judge.members, texts, strict=True))
                weight = 1 if self.is_turn else len(texts)
                lowered.append(_changed(replace(judge, members=members, via=via), weight=weight))
        return lowered

    def _spliced(
        self, items: list[Any], place: Place, via: tuple[Place, ...]
    ) -> Iterator[tuple[Any, Place, tuple[Place, ...]]]:
        for index, one in enumerate(items):
            # The linker does not see an include whose name has a variable.
            if (via or self.depth) and next(self.tally) >= MAX_SPLICED:
                raise Unreadable(TOO_MANY_SPLICED)
            if not isinstance(one, written.Include):
                yield one, place.at(index), via
                continue
            if self.depth + len(via) == MAX_INCLUDE_DEPTH:
                raise Unreadable(TOO_DEEP)
            lowering = self.lowering
            source = lowering.files.source(lowering.linked.folders.template(one.include), entries.TEMPLATE)
            lowering.require_sound(source, source.head)
            spec = lowering.reread(source, source.head, read_template).spec
            inner = Place(source.path, source.head.block, ("assertions",))
            yield from self._spliced(spec.assertions, inner, (*via, place.at(index)))

    def _included_one(self, one: written.Written, place: Place, via: tuple[Place, ...]) -> Assertion:
        return _included(replace(self, depth=self.depth + len(via))._one(one, place), via)

    def _one(self, one: written.Written, place: Place) -> Assertion:
        plain = (replace(self, gating="none") if one.negate else self)._plain(one, place)
        keys: dict[str, Any] = {"type": plain.spec.type, "label": one.name, "weight": one.weight}
        keys["required"] = bool(one.required)
        if one.negate != (isinstance(one, written.SkillTrigger) and not one.should_trigger):
            keys["type"] = f"not-{plain.spec.type}"
            plain = replace(plain, shown_type=f"not-{plain.shown_type}" if one.negate else plain.shown_type)
        plain = _changed(plain, **keys)
        if self.brief.on_transcript and isinstance(plain.spec, HasText | SameText | LegacyRegex | specs.IsJson):
            plain = replace(plain, spec=OnTranscript.model_construct(**keys, inner=plain.spec))
        gate = one.min_score or (self.gate if one.required is True else one.required)
        return replace(plain, min_score=gate) if one.required else plain

    def _plain(self, one: Any, place: Place) -> Assertion:
        name = one.type
        match one:
            case written.Contains() | written.ContainsSeveral():
                kind = name.removeprefix("i")
                return _made(HasText, place, name, type=kind, value=one.value, ignore_case=kind != name)
            case written.Equals():
                return _made(SameText if name == "equals" else HasText, place, name, value=one.value, trim=True)
            case written.Regex():
                return _made(LegacyRegex, place, name, value=one.value, flags=one.matching_flags)
            case written.IsJson():
                return _made(specs.IsJson, place, name)
            case written.Latency():
                return _made(specs.Latency, place, name, max=one.threshold / 1000)
            case written.Cost():
                return _made(specs.Cost, place, name, max=one.budget)
            case written.TokenUsage():
                return _set(list(_token_limits(one, place)), place, name)
            case written.ExecutionMetrics():
                return _set(list(_limits(one, place)), place, name)
            case written.SkillTrigger():
                return _made(SkillUsed, place, name, skill=one.skill)
            case written.FieldAccuracy():
                rules = [FieldRule.model_construct(**vars(field)) for field in one.fields]
                is_strict = one.aggregation == "all_or_nothing"
                return _made(FieldAccuracy, place, name, rules=rules, all_or_nothing=is_strict)
            case written.ToolTrajectory():
                return _made(Trajectory, place, name, mode=one.mode, minimums=one.minimums, steps=list(_steps(one)))
            case written.CodeGrader():
                return self._script(one, place)
            case written.Composite():
                return self._composite(one, place)
        return self._judged(one, place)

    def _launch(self, line: Any, cwd: str | None, place: Place) -> dict[str, Any]:
        folders = self.lowering.linked.folders
        folder = way_to(folders.find(cwd) if cwd else folders.home, place.folder)
        where = {"folder": folder, "home": way_to(folders.home, place.folder)}
        return {"line": line, **where, "timeout": SCRIPT_TIMEOUT, "needs_workspace": bool(self.lowering.hooks)}

    def _script(self, one: written.CodeGrader, place: Place) -> Assertion:
        config = dict(one.model_extra or {})
        name, line, folders = config.pop(CUSTOM_TYPE, one.type), one.command or one.script, self.lowering.linked.folders
        if name != one.type:
            if (path := folders.scripts().get(name)) is None:
                raise Unreadable(f"Unknown type `{name}`.")
            line = ["bun", "run", way_to(path, folders.find(one.cwd) if one.cwd else folders.home)]
        launch = self._launch(line, one.cwd, place)
        value = config | one.config or None
        return _made(GraderScript, place, name, type="script", value=value, brief=self.brief, **launch)

    def _composite(self, one: Any, place: Place) -> Assertion:
        aggregator, members = one.aggregator, []
        by_verdicts = aggregator.type == "threshold"
        inner = replace(self, gating="verdict" if by_verdicts else "none" if self.gating == "none" else "asked")
        for member, at, via in self._spliced(one.assertions, place.at("assertions"), ()):
            if isinstance(member, str):
                raise Unreadable("A member of a composite is a mapping with a `name` and a `type`, and not plain text.")
            if member.negate or member.required:
                raise Unreadable("AgentV ignores `negate` and `required` on a composite's member, an included one too.")
            weight = 1.0 if by_verdicts else aggregator.weights.get(member.name, 1.0)
            plain = member.model_copy(update={"weight": weight})
            members.append(inner._included_one(plain, at, via))
        composite = _set(members, place, one.type, by_verdicts=by_verdicts)
        return replace(composite, min_score=aggregator.threshold) if by_verdicts and aggregator.threshold else composite

    def _judged(self, one: Any, place: Place) -> Assertion:
        prompt, kind, keys = vars(one).get("prompt"), ScoreJudge, dict[str, Any]()
        if isinstance(prompt, written.PromptScript):
            kind = ScriptedJudge
            keys = {"config": one.config | prompt.config, **self._launch(prompt.command, None, place)}
        elif prompt:
            if (file := prompt_file(prompt)) is not None:
                prompt = self.lowering.files.text(self.lowering.linked.folders.find(file))
            if set(VARIABLE.findall(prompt)).isdisjoint(PROMPT_VARIABLES):
                keys["brief"] = self.brief.model_copy(update={"criteria": prompt.strip()})
            else:
                keys["template"] = prompt
                keys["metadata"] = self.metadata if "metadata" in prompt else {}
        name = "criteria" if isinstance(one, written.RubricList) else "rubrics"
        if items := vars(one).get(name):
            places = [place.at(name, index) for index in range(len(items))]
            return replace(self.rubric(items, places, place, one.target, kind, **keys), shown_type=one.type)
        return self.judge(place, one.target, kind, **keys)

    def judge(
        self, place: Place, target: str | None = None, kind: type[ScoreJudge] = ScoreJudge, **keys: Any
    ) -> Assertion:
        brief = keys.setdefault("brief", self.brief)
        made = _made(kind, place, "llm-grader", **{"type": "judge", "value": brief.criteria, **keys})
        return replace(made, model=self.lowering.judge(target, place))

    def rubric(
        self,
        items: list[Any],
        places: list[Place],
        place: Place,
        target: str | None = None,
        kind: type[ScoreJudge] = ScoreJudge,
        **keys: Any,
    ) -> Assertion:
        """Each item has its own result, on its own line."""
        items = [written.RubricSpec.model_construct(outcome=one) if isinstance(one, str) else one for one in items]
        stem = "criterion" if self.is_turn else "rubric"
        criteria = [
            Criterion.model_construct(
                id=one.id or f"{stem}-{number}",
                outcome=one.outcome or one.criteria or "",
                operator=one.operator,
                ranges=one.ranges,
            )
            for number, one in enumerate(items, 1)
        ]
        members = []
        for index, (one, criterion) in enumerate(zip(items, criteria, strict=True)):
            gate = self._gate_of(one)
            own = {"value": criterion.outcome or criterion.id, "weight": one.weight, "required": bool(gate)}
            member = self.judge(places[index], target, kind, criteria=criteria, index=index, **own, **keys)
            members.append(replace(member, shown_type="rubric", min_score=gate or PASS_MARK))
        return _set(members, place, "rubrics")

    def _gate_of(self, item: written.RubricSpec) -> float:
        """What it must score, or 0."""
        if self.gating == "none":
            return 0.0
        by_default = self.gating == "verdict" and not item.score_ranges and "required" not in item.model_fields_set
        return item.min_score or (item.required_min_score or 0) / 10 or float(item.required or by_default)


def _steps(one: written.ToolTrajectory) -> Iterator[Step]:
    for step in one.expected:
        args = step.args if isinstance(step.args, dict) else None
        yield Step.model_construct(
            tool=step.tool, args=args, match=step.args_match or one.args_match, max_ms=step.max_duration_ms
        )


def _token_limits(one: written.TokenUsage, place: Place) -> Iterator[Assertion]:
    for count in ("input", "output", "total"):
        if (limit := getattr(one, f"max_{count}")) is not None:
            yield _made(specs.Tokens, place.at(f"max_{count}"), one.type, max=limit, count=count, required=True)


def _limits(one: written.ExecutionMetrics, place: Place) -> Iterator[Assertion]:
    kinds: dict[str, tuple[type[specs.AssertionSpec], dict[str, Any]]] = {
        "max_tool_calls": (specs.ToolCalls, {}),
        "max_llm_calls": (Effort, {"measure": "replies"}),
        "max_tokens": (Effort, {"measure": "tokens"}),
        "max_cost_usd": (specs.Cost, {}),
        "max_duration_ms": (specs.Latency, {}),
    }
    for key, (kind, keys) in kinds.items():
        if (limit := getattr(one, key)) is not None:
            yield _made(kind, place.at(key), one.type, max=limit / 1000 if kind is specs.Latency else limit, **keys)
    if (share := one.target_exploration_ratio) is not None:
        low, high = (round(share + sign * one.exploration_tolerance, 9) for sign in (-1, 1))
        yield _made(Effort, place.at("target_exploration_ratio"), one.type, measure="exploration", min=low, max=high)
