"""Makes a suite of a dataset. Each different adapter in it is a target."""

from __future__ import annotations

import math
from collections import Counter
from hashlib import sha256
from typing import Any

from msgspec.structs import replace

from evalens.formats.facts import FILE, Use
from evalens.formats.hasna import files
from evalens.formats.hasna.checks import TOOL, spec_of
from evalens.formats.hasna.linked import NO_TARGET, HasnaLinked
from evalens.formats.interface import Entry, Pick, Source
from evalens.formats.lowering import Broken, Lowerer
from evalens.model.foreign.apps import ChatEndpoint, JsFunction, McpTool, ShellLine, literal
from evalens.model.foreign.chat import BriefedAnthropic, BriefedOpenAi
from evalens.model.foreign.launch import way_to
from evalens.model.foreign.rubrics import VerdictJudge
from evalens.model.messages import Message
from evalens.model.suite import Assertion, Case, Fault, Place, Suite, Target, Turn
from evalens.model.targets import TargetSpec


class HasnaLowering(Lowerer[HasnaLinked]):
    def __init__(self, linked: HasnaLinked, picks: list[Pick] | None) -> None:
        super().__init__(linked, picks)
        self.settings = linked.settings
        self._defaults = tuple(self.settings.targets) if self.settings and linked.needs_default else ()
        self._adapters: dict[tuple[str, str], Target] = {}
        self._judges: dict[tuple[Any, ...], Target] = {}

    def lower_suite(self, suite: Suite) -> Suite:
        source = self.linked.source
        self.require_sound(source, source.head)
        if self.settings and self.settings.project is not None and self.settings.borrowed:
            self.require_sound(self.settings.project, self.settings.project.head)
        adapters = {key for entry in source.entries if (key := _adapter_of(entry))}
        namesakes = Counter([*(name for name, _ in adapters), *(one.name for one in self._defaults)])
        is_all = self.picks is None or any(pick.entry is None for pick in self.picks)
        for entry in source.entries if is_all else (pick.entry for pick in self.picks or () if pick.entry):
            if (key := _adapter_of(entry)) and key not in self._adapters:
                # The only one of its name keeps that name as it is edited, so that its results go stale.
                name = key[0] if namesakes[key[0]] == 1 else f"{key[0]}-{sha256(key[1].encode()).hexdigest()[:6]}"
                place = Place(source.path, entry.block, ("adapter",))
                self._adapters[key] = Target(name, self._target(entry.spec.adapter), place, aliases=(key[0],))
        self.default_targets = tuple(one.name for one in self._defaults or list(self._adapters.values())[:1]) or None
        embedder = self.settings.embedder if self.settings else None
        return replace(suite, targets=(*self._defaults, *self._adapters.values()), embedder=embedder)

    def _target(self, adapter: files.Adapter) -> TargetSpec:
        source, keys = self.linked.source, {"type": adapter.type}
        if isinstance(adapter, files.AnthropicAdapter | files.OpenAiAdapter):
            more = {"base_url": adapter.baseURL} if isinstance(adapter, files.OpenAiAdapter) else {}
            spec = _model(adapter.type, adapter.model, adapter.apiKey, max_tokens=adapter.maxTokens, **more)
            return spec.model_copy(update={"system": adapter.systemPrompt})
        if isinstance(adapter, files.FunctionAdapter):
            file = way_to(self.linked.locate(source, Use(FILE, adapter.modulePath, ())), source.path.parent)
            return JsFunction.model_construct(
                type="function", language="javascript", function=f"{file}:{adapter.exportName}"
            )
        settings: dict[str, Any] = keys | {"timeout": adapter.timeoutMs / 1000}
        if isinstance(adapter, files.HttpAdapter):
            return ChatEndpoint.model_construct(
                url=literal(adapter.url),
                method=adapter.method,
                headers={name: literal(value) for name, value in adapter.headers.items()},
                input_path=adapter.inputPath,
                output_path=adapter.outputPath,
                is_text=adapter.responseMode == "text",
                **settings,
            )
        settings |= {"line": adapter.command, "folder": way_to(self.files.root, source.path.parent)}
        if isinstance(adapter, files.CliAdapter):
            return ShellLine.model_construct(env=adapter.env, **settings)
        args = {"input": "{{input}}"} if adapter.inputMapping is None else adapter.inputMapping
        return McpTool.model_construct(tool=adapter.tool, args=args, **settings)

    def lower_case(self, source: Source, entry: Entry, case: Case) -> Case:
        spec: files.CaseSpec = entry.spec
        targets = (self._adapters[key],) if (key := _adapter_of(entry)) else self._defaults
        if not targets:
            raise Broken([Fault(NO_TARGET, case.place)])
        has_embedder = bool(self.settings and self.settings.embedder)
        assertions = [
            Assertion(spec_of(one, has_embedder), case.place.at("assertions", index), shown_type=one.type)
            for index, one in enumerate(spec.assertions)
        ]
        if spec.judge:
            judge, place = VerdictJudge.model_construct(type="judge", value=spec.judge.rubric), case.place.at("judge")
            assertions.append(Assertion(judge, place, model=self._judge(spec.judge, place)))
        repeat = max(1, spec.repeat)
        return replace(
            case,
            turns=_turns(spec, case.place, all(one.spec.keeps_history for one in targets)),
            assertions=tuple(assertions),
            expected=spec.expected or None,
            metadata=spec.metadata,
            repeat=repeat,
            min_passes=max(1, math.ceil(round(repeat * spec.passThreshold, 9))) if repeat > 1 else 1,
            targets=tuple(one.name for one in targets),
        )

    def _judge(self, judge: files.JudgeSpec, place: Place) -> Target:
        key = judge.provider, judge.model, judge.apiKey
        if not any(key) and self.settings and self.settings.judge:
            return self.settings.judge
        if key not in self._judges:
            name, vendor = judge.model or files.JUDGE_MODEL, judge.provider or "anthropic"
            spec = _model(vendor, name, judge.apiKey, max_tokens=1024, params={"temperature": 0})
            self._judges[key] = Target(name, spec, place)
        return self._judges[key]


def _adapter_of(entry: Entry) -> tuple[str, str] | None:
    spec: files.CaseSpec | None = entry.spec
    return None if spec is None else spec.adapter_key


def _model(vendor: str, model: str, key: str | None, **more: Any) -> TargetSpec:
    variables = {"url_variables": (f"{vendor.upper()}_BASE_URL",), "key_variables": (f"{vendor.upper()}_API_KEY",)}
    kind = BriefedOpenAi if vendor == "openai" else BriefedAnthropic
    return kind.model_construct(
        **{"type": vendor, "model": model, "api_key": key, "timeout": 600.0, **variables, **more}
    )


def _turns(spec: files.CaseSpec, place: Place, keeps_history: bool) -> tuple[Turn, ...]:
    if not spec.turns or not keeps_history:
        if not spec.input and len(spec.turns) > 1:
            message = f"The target takes one text. {TOOL} would send it the first turn, and drop the rest."
            raise Broken([Fault(message, place.at("turns"))])
        return (Turn(spec.input or spec.turns[0].content, place),)
    calls: list[list[Message]] = [[]]
    for turn in spec.turns:
        if turn.content is None:
            calls.append([])
        else:
            calls[-1].append(Message(turn.role, (turn.content,)))
    return tuple(Turn(tuple(messages), place) for messages in calls if messages)
