"""Renders a case whose templates are Nunjucks. Its input is the target's prompt, filled in with its variables."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from evalens.model.foreign.prompted import Around, Prompted
from evalens.model.suite import Assertion, Case, Fault, Target
from evalens.runner.script import Check, Line, Script, Unrenderable, blaming
from evalens.targets.errors import CallError
from evalens.targets.foreign.nunjucks import render, render_prompt


def write_nunjucks_script(case: Case, target: Target) -> Script:
    (turn,) = case.turns
    around = turn.input
    assert isinstance(around, Around)
    sent: Any = ""
    # A function's prompt is made when the target is called, since no code runs before that.
    if not (isinstance(target.spec, Prompted) and target.spec.prompt_code):
        with blaming(case.place):
            sent = render_prompt(f"{around.prefix}{target.prompt}{around.suffix}", case.vars)
    line = Line(turn, sent, sent if around.output is None else {"prompt": sent, "output": around.output}, None, ())
    return Script((line,), _checks(case.assertions, case.vars), None, None, case.vars, ())


def _checks(assertions: tuple[Assertion, ...], variables: Mapping[str, Any]) -> tuple[Check, ...]:
    checks = []
    for assertion in assertions:
        spec = _rendered(assertion, variables) if assertion.renders else assertion.spec
        checks.append(Check(assertion, spec, _checks(assertion.members, variables) if assertion.members else ()))
    return tuple(checks)


def _rendered(assertion: Assertion, variables: Mapping[str, Any]) -> Any:
    """A text, or the texts of a list. Those inside a mapping stay as they are."""

    def text(value: Any) -> Any:
        return render(value, variables) if isinstance(value, str) else value

    spec = assertion.spec
    name = "body" if vars(spec).get("body") else "value"
    value = getattr(spec, name)
    try:
        return spec.model_copy(update={name: list(map(text, value)) if isinstance(value, list) else text(value)})
    except CallError as error:
        raise Unrenderable(Fault(error.message, assertion.place)) from None
