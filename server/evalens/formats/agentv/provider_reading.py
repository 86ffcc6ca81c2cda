"""Reads targets.yaml, and each target in it."""

from __future__ import annotations

import re
from typing import Any

from evalens.formats.agentv import providers
from evalens.formats.agentv.providers import ProviderSpec
from evalens.formats.agentv.reading import Reading, read_with
from evalens.formats.agentv.substitution import ENV
from evalens.formats.agentv.survey import TARGET, Survey
from evalens.formats.facts import Facts
from evalens.formats.foreign.reading import Reader, unsupported
from evalens.formats.validation import nearest
from evalens.model.foreign.apps import PLACEHOLDERS
from evalens.syntax.spans import Finding

TARGETS = Reader(providers.TargetsSpec, "The targets", "AgentV", ())
_PROVIDER = Reader(ProviderSpec, "A target", "AgentV", ())


def read_targets(value: Any) -> Reading:
    return read_with(TARGETS, value or {})


def read_provider(value: Any) -> Reading:
    kind = value.get("provider") if isinstance(value, dict) else None
    known = _PROVIDER.shape.keys["provider"].shape.choices
    if isinstance(kind, str) and kind not in known:
        is_agent = kind in providers.AGENTS
        if kind in providers.ALIASES or ("command" in value and not is_agent):
            value = value | {"provider": providers.ALIASES.get(kind, "cli")}
        elif is_agent or not nearest(kind, known, by_start=False):
            what = "this provider" if is_agent else "a provider that is a script"
            message = f"evalens does not run {what}, `{kind}`, so each test on it is an error."
            return Reading(value, None, [] if ENV.search(kind) else [unsupported(message, ("provider",))], Facts())
    return read_with(_PROVIDER, value, _look_at_provider)


def _refused(finding: Finding) -> Finding:
    """Some keys of a target cannot be passed over, as its calls and its key would then go to another address."""
    name = str(finding.path[-1]) if finding.code == "unknown-key" else ""
    if finding.fix and re.sub("[A-Z]+", r"_\g<0>", name).lower() == finding.fix:
        return finding._replace(severity="error", message=f"AgentV refuses `{name}`. Write `{finding.fix}`.")
    if name and finding.fix in ("base_url", "endpoint"):
        message = f"Unknown key `{name}`. AgentV then sends the key to the vendor. Did you mean `{finding.fix}`?"
        return finding._replace(severity="error", message=message)
    return finding


def _look_at_provider(spec: ProviderSpec, survey: Survey) -> None:
    survey.findings[:] = map(_refused, survey.findings)
    for name in ("use_target", "grader_target", "judge_target"):
        if other := getattr(spec, name):
            survey.use(TARGET, other, (name,))
    if spec.use_target:
        return
    if spec.provider is None:
        survey.error("missing-key", "A target needs `provider` or `use_target`.", ("name",))
        return
    _check_keys(spec, spec.provider, survey)
    if spec.provider == "cli" and spec.command and not ENV.fullmatch(spec.command):
        _check_command(spec.command, survey)


def _check_keys(spec: ProviderSpec, provider: str, survey: Survey) -> None:
    for name, readers in providers.READ_BY.items():
        if name not in survey.value or provider in readers:
            continue
        ignored = f"AgentV ignores `{name}` for `{provider}`"
        if name in ("base_url", "endpoint") and provider not in ("cli", "mock"):
            survey.error("not-used", f"{ignored}, and sends the key to the vendor.", (name,), "key")
        else:
            survey.warn("not-used", f"{ignored}, and so does evalens.", (name,), "key")
    for names in providers.NEEDS.get(provider, ()):
        if not (given := [name for name in names if getattr(spec, name)]):
            survey.error("missing-key", f"This provider needs `{names[0]}`.", ("provider",))
        elif provider != "cli" and not ENV.fullmatch(getattr(spec, given[0])):
            message = f"AgentV refuses a `{given[0]}` that is not a variable, such as `${{{{ NAME }}}}`."
            survey.warn("differs", message, (given[0],), "key")


def _check_command(command: str, survey: Survey) -> None:
    for name in dict.fromkeys(re.findall(r"(?<![${])\{([A-Z_]+)\}", command)):
        if name not in PLACEHOLDERS:
            listed = ", ".join(f"`{{{one}}}`" for one in PLACEHOLDERS)
            message = f"Unknown placeholder `{{{name}}}`. The placeholders are {listed}."
            survey.findings.append(Finding("wrong-value", message, ("command",), word=name))
    if "{OUTPUT_FILE}" not in command:
        survey.error("wrong-value", "The command must write its answer to `{OUTPUT_FILE}`.", ("command",))
