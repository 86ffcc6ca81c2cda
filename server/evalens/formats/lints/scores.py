"""Compares the assertions that apply to one output with each other, and with the threshold that they must reach."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import Struct

from evalens.formats.lints import warning
from evalens.formats.lints.checks import Check
from evalens.formats.lints.claims import claim_of, clash
from evalens.model.suite import ROUNDING
from evalens.syntax.spans import Finding, KeyPath

# Each is compared with all before it, so only this many of a list are.
MOST_COMPARED = 100


class Pair(Struct, frozen=True):
    """Two assertions, by their index, of which one repeats or contradicts the other."""

    earlier: int
    later: int
    is_repeat: bool
    both_required: bool

    @classmethod
    def of(cls, one: Check, other: Check, earlier: int = 0, later: int = 0) -> Pair:
        return cls(earlier, later, one.repeats(other), one.spec.required and other.spec.required)

    def is_mistake(self, has_threshold: bool) -> bool:
        """Under a threshold, assertions that contradict each other are a way to say "either"."""
        return self.is_repeat or self.both_required or not has_threshold

    def finding(self, path: KeyPath, earlier: str) -> Finding:
        if self.is_repeat:
            return warning("duplicate-assertion", f"This repeats {earlier}.", path, "first line")
        return warning("contradiction", f"No output can pass both this and {earlier}.", path, "first line")


class Weights(Struct, frozen=True):
    total: float = 0.0
    # What is earned whenever the required assertions pass, and what is lost whatever the output.
    sure: float = 0.0
    lost: float = 0.0
    optional: int = 0

    def plus(self, other: Weights) -> Weights:
        return Weights(
            self.total + other.total, self.sure + other.sure, self.lost + other.lost, self.optional + other.optional
        )

    def lint(self, threshold: float, path: KeyPath) -> Iterator[Finding]:
        """`path` is that of the case's own threshold, or empty if it has its suite's."""
        if not self.total:
            return
        least, most = self.sure / self.total, 1 - self.lost / self.total
        if most < threshold - ROUNDING:
            message = f"Its assertions contradict each other, so this case scores {most:.2g} at most"
            yield warning("cannot-reach", f"{message} and never reaches {threshold:g}.", path, "first line")
        elif least >= threshold - ROUNDING and (path or self.optional):
            message = f"This case scores {least:.2g} or more unless a `required` assertion fails"
            yield warning("cannot-miss", f"{message}, so it never misses {threshold:g}.", path, "first line")


def compare(checks: Sequence[Check]) -> tuple[tuple[Pair, ...], Weights]:
    pairs = _pairs(checks[:MOST_COMPARED]) if len(checks) > 1 else ()
    total = sure = lost = 0.0
    optional = 0
    for check in checks:
        spec = check.spec
        total += spec.weight
        if not spec.required:
            optional += 1
        elif not check.is_graded:
            sure += spec.weight
    for rivals in _rivals(checks, pairs) if pairs else ():
        weights = [one.spec.weight for one in rivals]
        required = [one.spec.weight for one in rivals if one.spec.required]
        lost += sum(weights) - max(required or weights)
        sure += min(weights) if not required and rivals[0].opposes(rivals[1]) else 0
    return pairs, Weights(total, sure, lost, optional)


def _pairs(checks: Sequence[Check]) -> tuple[Pair, ...]:
    claims = list(map(claim_of, checks))
    pairs = []
    for later, check in enumerate(checks):
        for earlier in range(later):
            other, claim, its_claim = checks[earlier], claims[later], claims[earlier]
            is_twin = check.asks_the_same(other) and (check.repeats(other) or check.opposes(other))
            if is_twin or (claim and its_claim and clash(claim, its_claim)):
                pairs.append(Pair.of(other, check, earlier, later))
    return tuple(pairs)


def _rivals(checks: Sequence[Check], pairs: tuple[Pair, ...]) -> list[list[Check]]:
    """Groups in each of which at most one assertion can pass."""
    clashes = {(pair.earlier, pair.later) for pair in pairs if not pair.is_repeat}
    groups: list[list[int]] = []
    for index in sorted({index for pair in clashes for index in pair}):
        group = next((one for one in groups if all((member, index) in clashes for member in one)), None)
        if group is None:
            groups.append([index])
        else:
            group.append(index)
    return [[checks[index] for index in group] for group in groups if len(group) > 1]
