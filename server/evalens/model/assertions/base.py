"""What all assertions have in common."""

from typing import Annotated, Any, ClassVar, Literal

from evalens.model.fields import (
    Flag,
    JsonPathTemplate,
    Name,
    Pattern,
    Size,
)
from evalens.model.shapes import Mark, Spec, key, refuse

Words = Annotated[Name, Mark.TEMPLATE]


class AssertionSpec(Spec):
    type: str
    label: Annotated[Name, Mark.LABEL] | None = key("A name that results show and `metrics` can refer to.", "intent")
    weight: Size = key("How much it counts in the case's score.", 2, 1.0)
    required: Flag = key("Fail the case when this fails, even if its score reaches the `threshold`.", True, False)

    # With no `value`, it compares with the case's `expected`.
    reads_expected: ClassVar[bool] = False
    # It costs money, so it runs last, and not at all once its case is lost.
    is_paid: ClassVar[bool] = False

    @property
    def negated(self) -> bool:
        return self.type.startswith("not-")


class SubjectSpec(AssertionSpec):
    """An assertion that looks at a part of what came back."""

    of: Literal["output", "response", "state"] = key(
        "What to look at: the `output`, the target's whole `response`, or its final `state`.", "response", "output"
    )
    path: JsonPathTemplate | None = key(
        "A JSONPath that selects a part of it. A path with `*`, `..` or a filter gives a list.", "$.order.status"
    )
    extract: Pattern | None = key(
        "A pattern that picks the text to look at: its last match, or group 1 of that.", r"Answer: (\S+)"
    )


class ValueSpec(SubjectSpec):
    usual: ClassVar[tuple[str, ...]] = ("value",)
    reads_expected = True


class AssertionSet(AssertionSpec):
    """Assertions that count as one. Only other tools' files have these."""

    # Its score is the share of its members that pass, and not the mean of their scores.
    by_verdicts: bool = False


def type_key() -> Any:
    return key("What to check. Each type has a `not-` form, which passes when the check fails.", "contains", ...)


def ignore_case_key() -> Any:
    return key("Treat upper and lower case alike.", True, False)


def check_bounds(low: Any, high: Any, *, also: Any = None) -> None:
    if low is None and high is None and also is None:
        raise refuse("Give `min`, `max` or both.", "type", code="missing-key")
    if low == 0 and high is None and also is None:
        raise refuse("Nothing is below 0, so this checks nothing.", "min", code="checks-nothing")
    if low is not None and high is not None and low > high:
        raise refuse("`min` is more than `max`, so nothing can lie between them.", "min")
