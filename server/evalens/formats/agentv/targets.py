"""Makes the targets and judges that a suite names."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from evalens.formats.agentv.provider_reading import read_provider
from evalens.formats.agentv.providers import MAX_ALIASES, ProviderSpec
from evalens.formats.agentv.substitution import ENV, Unset
from evalens.formats.interface import beside
from evalens.formats.lowering import Broken
from evalens.model.foreign.apps import FileCommand, FixedReply
from evalens.model.foreign.chat import GEMINI, OPENROUTER, BriefedAnthropic, BriefedOpenAi
from evalens.model.foreign.launch import way_to
from evalens.model.suite import Fault, Place, Target
from evalens.model.targets import TargetSpec

if TYPE_CHECKING:
    from evalens.formats.agentv.lowering import AgentvLowering

SYSTEM = "Be careful, follow the instructions that you are given, and make nothing up."

# The runner fills these in, so that a key is in no suite, and a variable that is set elsewhere makes nothing stale.
_LATE = ("api_key", "model", "deployment", "base_url", "endpoint", "resource")
# Any other key is left out if its variable is not set.
_NEEDED = ("provider", "use_target", "command", "response", "grader_target", "judge_target")
_NO_RESPONSE = '{"answer":"This mock has no response set."}'


class Roster:
    """One object for each name, however many assertions use it."""

    def __init__(self, lowering: AgentvLowering) -> None:
        self.lowering = lowering
        self.linked = lowering.linked
        self._made: dict[str, Target] = {}
        # The specs of a target and of those that it stands for.
        self.chains: dict[str, list[ProviderSpec]] = {}

    def target(self, name: str, place: Place) -> Target:
        """`place` is where it is named. One that cannot be used has `errors`."""
        if name not in self._made:
            self.chains[name] = []
            try:
                self._made[name] = replace(self._make(name, place, self.chains[name]), name=name)
            except Broken as broken:
                unusable = FixedReply.model_construct(type="unusable", reply="")
                self._made[name] = Target(name, unusable, place, errors=broken.faults)
        return self._made[name]

    def judge_of(self, name: str, target: Target) -> Target:
        named = (one.grader_target or one.judge_target for one in self.chains.get(name, ()))
        if judge := next(filter(None, named), None):
            return self.target(judge, target.place)
        project = self.linked.project
        if project and project.project is not None and project.find("judge") is not None:
            self.lowering.require_sound(project.project, project.project.head)
            return project.judge or target
        return target

    def _from_project(self, name: str, place: Place) -> Target:
        project = self.linked.project
        if project is None or (source := project.project) is None or name not in project.named:
            raise Broken([Fault(f"Unknown target `{name}`.", place)])
        self.lowering.require_sound(source, source.head)
        return Target(name, source.head.spec.targets[name], Place(source.path, source.head.block, ("targets", name)))

    def _make(self, name: str, place: Place, chain: list[ProviderSpec]) -> Target:
        source = self.linked.targets
        if source is not None:
            self.lowering.require_sound(source, source.head)
        if source is None or name not in source.ids:
            return self._from_project(name, place)
        if len(chain) == MAX_ALIASES or any(one.name == name for one in chain):
            raise Broken([Fault(f"`{name}` leads back to itself, or through more than {MAX_ALIASES} targets.", place)])
        for entry in reversed(source.ids[name]):
            self.lowering.require_sound(source, entry)
        place = Place(source.path, entry.block)
        spec = self.lowering.reread(source, entry, read_provider, self._filled).spec
        chain.append(spec)
        if spec.use_target:
            return self._make(spec.use_target, place.at("use_target"), chain)
        # Its paths and its `.env` are looked up from the suite, wherever targets.yaml is.
        return Target(name, self._spec(spec), self.lowering.place)

    def _filled(self, written: dict[str, Any]) -> dict[str, Any]:
        filled = {}
        for name, value in written.items():
            try:
                filled[name] = value if name in _LATE else self.linked.variables.fill(value)
            except Unset:
                if name in _NEEDED:
                    raise
        return filled

    def _spec(self, spec: ProviderSpec) -> TargetSpec:
        keys: dict[str, Any] = {"type": spec.provider, "timeout": spec.timeout_seconds}
        if spec.provider == "mock":
            return FixedReply.model_construct(reply=_NO_RESPONSE if spec.response is None else spec.response, **keys)
        if spec.provider == "cli":
            folder = way_to(beside(self.linked.source.path, spec.cwd or "."), self.linked.folders.home)
            return FileCommand.model_construct(line=spec.command, folder=folder, files_format=spec.files_format, **keys)
        model = (spec.deployment if spec.provider == "azure" else None) or spec.model or spec.deployment
        params: dict[str, Any] = {} if spec.temperature is None else {"temperature": spec.temperature}
        keys |= {
            "model": _late(model or "gemini-2.5-flash"),
            "api_key": _late(spec.api_key or ""),
            "system": SYSTEM,
            "params": params,
            "max_tokens": spec.max_output_tokens,
            "retries": spec.max_retries,
        }
        if spec.provider == "anthropic":
            if spec.thinking_budget:
                params["thinking"] = {"type": "enabled", "budget_tokens": spec.thinking_budget}
                keys["max_tokens"] = spec.max_output_tokens or spec.thinking_budget + 4096
            return BriefedAnthropic.model_construct(url_variables=("ANTHROPIC_BASE_URL",), **keys)
        address = spec.endpoint or spec.resource or spec.base_url
        if spec.provider == "azure":
            keys |= {"address": "azure", "base_url": _late(address or "")}
        elif spec.provider != "openai":
            keys["base_url"] = OPENROUTER if spec.provider == "openrouter" else GEMINI
        elif (found := ENV.fullmatch(address or "")) and keys["api_key"] == "${env:OPENAI_API_KEY}":
            # If that is not set, it is OpenAI's own, which must get no other service's key.
            keys |= {"address": "v1", "url_variables": (found[1],)}
        else:
            keys |= {"address": "v1", "base_url": address and _late(address)}
        return BriefedOpenAi.model_construct(**keys)


def _late(text: str) -> str:
    return ENV.sub(r"${env:\1}", text)
