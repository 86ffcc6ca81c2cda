"""Validates what another tool's file holds, and marks what that tool ignores and what evalens cannot run."""

from collections.abc import Collection, Mapping
from functools import cache
from typing import Any, ClassVar

from evalens.formats.lowering import NO_ASSERTIONS, UNSUPPORTED
from evalens.formats.validation import Checker, did_you_mean, nearest, without_misspelt
from evalens.model.javascript import to_string
from evalens.model.shapes import Shape, Spec, key
from evalens.syntax.spans import Finding, KeyPath, Part
from evalens.syntax.values import as_text


class ForeignSpec(Spec):
    # For a whole type that evalens does not run: why not. Its other keys are then not looked at.
    unsupported: ClassVar[str] = ""


def unsupported(message: str, path: KeyPath = (), part: Part = "value") -> Finding:
    """The file is right, so this is a warning. Each case that needs it is still an error when it runs."""
    return Finding(UNSUPPORTED, message, path, part, severity="warning")


def no_assertions(original: str) -> Finding:
    """`original` says what the other tool does with such a case."""
    message = f"This case has nothing to check, so it is an error when it runs. {original}"
    return Finding(NO_ASSERTIONS, message, part="first line", severity="warning")


def retyped(number: float, path: KeyPath, tool: str) -> Finding:
    """For a number to look for, which JavaScript writes in another way than it was typed."""
    text = to_string(number)
    message = f"{tool} reads `{as_text(number)}` as the number {text}, and looks for `{text}`. Put it in quotes."
    return Finding("retyped", message, path)


def unsupported_key(description: str, example: Any, **more: Any) -> Any:
    """A key that bears on verdicts, and that evalens does not run. Its type is `Any`."""
    return key(f"{description} Not supported.", example, json_schema_extra={"marked": UNSUPPORTED}, **more)


def idle_key(description: str, example: Any, **more: Any) -> Any:
    """A key that has no bearing on verdicts, and that evalens does nothing with. Its type is `Any`."""
    return key(f"{description} evalens does not use it.", example, json_schema_extra={"marked": "not-used"}, **more)


class Reader:
    """A `Checker` for a tool that passes over the keys it does not know."""

    def __init__(
        self,
        annotation: Any,
        noun: str,
        tool: str,
        checking: Collection[str],
        parks: bool = False,
        spellings: Mapping[str, str] = {},
    ) -> None:
        """`checking` are the keys that hold or tighten a check, so that it is an error to misspell one.

        `parks` is for a whole file, at whose top authors keep lists of assertions for aliases to stand for.
        `spellings` are other names that the tool takes for keys, each with its usual one.
        """
        self.checker = Checker(annotation, noun)
        self.shape = self.checker.shape
        self.tool = tool
        self.checking = checking
        self.parks = parks
        self.spellings = spellings

    def read(self, value: Any) -> tuple[Any, list[Finding]]:
        """The spec, or None. Unknown keys do not keep it from being made."""
        marks: list[Finding] = []
        spec, findings = self.checker.check(self._known(self.shape, value, (), marks))
        if not findings:
            return spec, marks
        missing = {(*one.path, one.fix) for one in findings if one.code == "missing-key"}
        marks = [_needed(one) if (*one.path[:-1], one.fix) in missing else one for one in marks]
        return spec, without_misspelt(marks + findings)

    def _known(self, either: Shape, value: Any, path: KeyPath, marks: list[Finding]) -> Any:
        """The value without the keys that its models do not have."""
        shape = either.pick(value) if isinstance(value, (dict, list)) and _holds_specs(either) else None
        if shape is None:
            return value
        if shape.item and isinstance(value, list):
            return [self._known(shape.item, one, (*path, index), marks) for index, one in enumerate(value)]
        if shape.item:
            return {name: self._known(shape.item, one, (*path, name), marks) for name, one in value.items()}
        if shape.spec is None or isinstance(value, list):
            return value
        if reason := getattr(shape.spec, "unsupported", ""):
            marks.append(unsupported(f"evalens does not run `{value.get('type')}`. {reason}", (*path, "type")))
            return {name: one for name, one in value.items() if name == "type"}
        known = {}
        for name, one in value.items():
            if (found := shape.keys.get(name)) is not None:
                known[name] = one if isinstance(one, str) else self._known(found.shape, one, (*path, name), marks)
                if one and isinstance(extra := found.info.json_schema_extra, dict):
                    marks.append(_marked(str(extra["marked"]), (*path, name)))
            elif (usual := self.spellings.get(name)) in shape.keys and usual not in value:
                known[usual] = one
            elif shape.spec.model_config.get("extra") == "allow":
                known[name] = one
            else:
                marks.append(self._ignored((*path, name), one, [other for other in shape.keys if other not in value]))
        return known

    def _ignored(self, path: KeyPath, value: Any, unused: list[str]) -> Finding:
        name = str(path[-1])
        fix = nearest(name, unused) or ""
        advice = did_you_mean(fix)
        is_parked = self.parks and len(path) == 1
        if fix in self.checking or name in self.checking or (not is_parked and has_assertions(value)):
            message = f"Unknown key `{name}`. {self.tool} ignores it here, which drops or loosens a check.{advice}"
            return Finding("unknown-key", message, path, "key", fix=fix)
        message = f"Unknown key `{name}`. {self.tool} ignores it here, and so does evalens.{advice}"
        return Finding("unknown-key", message, path, "key", severity="warning", fix=fix)


def _needed(misspelt: Finding) -> Finding:
    """It is reported in place of the missing key, so it cannot be a mere warning."""
    message = f"Unknown key `{misspelt.path[-1]}`.{did_you_mean(misspelt.fix)}"
    return misspelt._replace(severity="error", message=message)


def _marked(code: str, path: KeyPath) -> Finding:
    if code == UNSUPPORTED:
        return unsupported(f"evalens does not support `{path[-1]}`, so what needs it is an error.", path, "key")
    return Finding(code, f"evalens does not use `{path[-1]}`. No verdict depends on it.", path, "key", severity="info")


@cache
def _holds_specs(shape: Shape) -> bool:
    return shape.spec is not None or any(map(_holds_specs, [shape.item] if shape.item else shape.options))


def has_assertions(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(one, dict) and {"type", "value"} <= one.keys() for one in value)
