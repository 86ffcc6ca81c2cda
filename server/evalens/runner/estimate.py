"""Lists the calls that a run would make, and what they would cost. It calls nothing, and needs no keys."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from evalens.graders.judge import INSTRUCTIONS
from evalens.model.assertions import Judge, Similar
from evalens.model.messages import as_messages
from evalens.model.results import NO_JUDGE
from evalens.model.suite import Case, Embedder, Fault, Place, Suite, Target
from evalens.model.targets import Anthropic, Echo, Embeddings, ModelSpec, ProgramTarget, TargetSpec
from evalens.runner.options import Options
from evalens.runner.script import Script, Unrenderable, write_script
from evalens.runner.shards import shard_of
from evalens.syntax.values import as_text
from evalens.targets.prices import Tokens, pricing_for
from evalens.targets.vendors import ANTHROPIC, OPENAI

_CHARACTERS_PER_TOKEN = 4
_IMAGE_TOKENS = 1500
# A reply is taken to be this long, unless `max_tokens` is less.
REPLY_TOKENS = 300
_VERDICT_TOKENS = 100


class Planned(Struct):
    """The calls for one case on one target, if no tool loop or retry adds any."""

    suite: Path
    case: str
    target: str
    place: Place
    calls: int = 0
    judge_calls: int = 0
    embedding_calls: int = 0
    # The estimate for the calls whose price is known, and the names of those whose price is not.
    cost_usd: float = 0.0
    unpriced: set[str] = set()
    skip: str | None = None
    errors: tuple[Fault, ...] = ()

    def charge(self, name: str, spec: TargetSpec | Embeddings, sent: int, received: int, times: int) -> None:
        vendor = ANTHROPIC if isinstance(spec, Anthropic) else OPENAI
        if isinstance(spec, ModelSpec | Embeddings) and (
            pricing := pricing_for(spec.price, spec.model, spec.base_url or vendor.base_url)
        ):
            self.cost_usd += times * float(pricing(Tokens(sent, received)))
        elif not isinstance(spec, Echo | ProgramTarget):
            self.unpriced.add(name)


def estimate(suites: Sequence[Suite], options: Options) -> Iterator[Planned]:
    for suite in shard_of(suites, options) if options.shard else suites:
        if not suite.cases and suite.errors:
            yield Planned(suite.file, suite.file.name, "", suite.place, errors=suite.errors)
        for case in suite.cases:
            for target in suite.targets_of(case):
                planned = Planned(
                    suite.file, case.id, target.name if target else "", case.row or case.place, skip=case.skip
                )
                planned.errors = () if case.skip else (*suite.errors, *case.errors, *(target.errors if target else ()))
                if target and not planned.skip and not planned.errors:
                    try:
                        _add_calls(planned, suite, case, target, write_script(case, target), options)
                    except Unrenderable as error:
                        planned.errors = (error.fault,)
                yield planned


def _add_calls(planned: Planned, suite: Suite, case: Case, target: Target, script: Script, options: Options) -> None:
    if not options.use_judge and script.has_only_judges:
        planned.skip = NO_JUDGE
        return
    reply = min(getattr(target.spec, "max_tokens", None) or REPLY_TOKENS, REPLY_TOKENS)
    history = _tokens(repr(getattr(target.spec, "tools", "")))
    for line in script.lines:
        history += sum(_tokens(one.text) + len(one.images) * _IMAGE_TOKENS for one in as_messages(line.sent))
        if options.mode == "run":
            planned.calls += case.repeat
            planned.charge(target.name, target.spec, history, reply, case.repeat)
        history += reply
    for assertion, spec, _ in script.graded:
        if getattr(spec, "index", 0):
            # The later items of a rubric share the call of its first.
            continue
        model = assertion.model or (suite.judge if isinstance(spec, Judge) else suite.embedder)
        if isinstance(spec, Judge) and isinstance(model, Target) and options.use_judge:
            calls = case.repeat * (len(spec.value) if type(spec) is Judge and isinstance(spec.value, list) else 1)
            planned.judge_calls += calls
            sent = history + _tokens(INSTRUCTIONS + as_text(spec.value) + as_text(spec.context))
            planned.charge(model.name, model.spec, sent, _VERDICT_TOKENS, calls)
        elif isinstance(spec, Similar) and isinstance(model, Embedder):
            planned.embedding_calls += case.repeat
            planned.charge(model.spec.model, model.spec, reply + _tokens(as_text(spec.value)), 0, case.repeat)


def _tokens(text: str) -> int:
    return len(text) // _CHARACTERS_PER_TOKEN + 4
