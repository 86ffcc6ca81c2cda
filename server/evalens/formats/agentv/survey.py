"""Goes through a well-formed entry, for what is wrong with it and for what it asks of other files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from evalens.formats.agentv import assertions as written
from evalens.formats.agentv import files
from evalens.formats.agentv.inputs import attachments, messages_of, reference_of
from evalens.formats.agentv.substitution import ENV
from evalens.formats.facts import FILE, Use
from evalens.formats.foreign.patterns import check_pattern
from evalens.formats.foreign.reading import unsupported
from evalens.formats.lints import warning
from evalens.formats.validation import did_you_mean, nearest
from evalens.model.foreign.extraction import ABSENT, field_at, find_json
from evalens.model.foreign.rubrics import PROMPT_VARIABLES, VARIABLE
from evalens.model.javascript import trim
from evalens.model.messages import IMAGE_TYPES
from evalens.model.shapes import Mark
from evalens.syntax.spans import Finding, KeyPath, Part
from evalens.syntax.values import texts_in

# More kinds of Use: a target, a judge's prompt file, a type that is a script, and an assertion that can read
# `criteria` or `expected_output`. The value of a FILE that is a script is its `cwd` and its path.
TARGET, PROMPT, CUSTOM, READER = "target", "prompt", "custom", "reader"
# A name in `{{ }}`, with the finding for it if a test has that variable.
UNFILLED = "unfilled"
# The key under which a type that AgentV does not know is read, as a `code-grader`.
CUSTOM_TYPE = "custom type"
HOOKS = ("before_all", "before_each", "after_each", "after_all")

_SCRIPT = re.compile(r"(?![-/])[\w./@-]+\.(?:py|[cm]?[jt]s|sh|rb|pl|ps1)|\.\.?/[\w./-]+")
_PROMPT_FILE = re.compile(r"\S+\.(?:md|txt)")
_ALWAYS_PASSES = "AgentV gives it full marks every time."


def lists_of(spec: Any) -> list[tuple[KeyPath, list[Any]]]:
    """Each list of assertions of a test, a turn, a suite or a template. Only the first counts."""
    own = vars(spec)
    inner = vars(own["execution"]) if own.get("execution") else {}
    found = (
        (("assertions",), own.get("assertions")),
        (("assert",), own.get("assert_")),
        (("execution", "assertions"), inner.get("assertions")),
        (("execution", "assert"), inner.get("assert_")),
        (("execution", "evaluators"), inner.get("evaluators")),
        (("evaluators",), own.get("evaluators")),
    )
    return [(path, listed) for path, listed in found if listed is not None]


def assertions_of(spec: Any) -> tuple[KeyPath, list[Any]]:
    return next(iter(lists_of(spec)), ((), []))


def prompt_file(prompt: str) -> str | None:
    return prompt.removeprefix("file://") if prompt.startswith("file://") or _PROMPT_FILE.fullmatch(prompt) else None


def check_prompt(text: str, needs_variable: bool, path: KeyPath) -> Iterator[Finding]:
    names = dict.fromkeys(VARIABLE.findall(text))
    if "file_changes" in names:
        yield unsupported("evalens does not track `{{ file_changes }}`, so what needs this prompt is an error.", path)
    if needs_variable and "output" not in names and "expected_output" not in names:
        yield Finding("wrong-value", "AgentV refuses a prompt file that has no `{{ output }}`.", path)
    for name in names.keys() - PROMPT_VARIABLES:
        advice = did_you_mean(nearest(name, PROMPT_VARIABLES))
        yield warning("unknown-variable", f"The judge gets `{{{{ {name} }}}}` as it is written.{advice}", path)


class Survey:
    def __init__(self, value: dict[str, Any], findings: list[Finding]) -> None:
        self.value = value
        self.findings = findings
        self.uses: list[Use] = []

    def error(self, code: str, message: str, path: KeyPath, part: Part = "value", fix: str = "") -> None:
        self.findings.append(Finding(code, message, path, part, fix=fix))

    def warn(self, code: str, message: str, path: KeyPath, part: Part = "value", fix: str = "") -> None:
        self.findings.append(warning(code, message, path, part, fix))

    def use(self, what: Mark | str, value: Any, path: KeyPath) -> None:
        """What depends on the environment is left for the run to find."""
        if not ENV.search(str(value)):
            self.uses.append(Use(what, value, path))

    def inputs(self, holder: Any, path: KeyPath = ()) -> None:
        found = list(attachments(holder.get("input"), (*path, "input")))
        for index, name in enumerate(holder.get("input_files") or ()):
            found.append(((*path, "input_files", index), {"value": name}))
        for at, part in found:
            if part.get("type") == "image" and not part["value"].lower().endswith(tuple(IMAGE_TYPES)):
                self.findings.append(unsupported("evalens sends only PNG, JPEG, GIF and WebP images.", at))
            elif not VARIABLE.search(part["value"]) or "id" in holder:
                self.use(FILE, part["value"], at)

    def workspace(self, spec: files.WorkspaceSpec, path: KeyPath) -> None:
        if spec.isolation == "per_test":
            self.findings.append(unsupported("evalens has one workspace for a suite.", (*path, "isolation")))
        for name in HOOKS if spec.hooks and spec.hooks.enabled else ():
            if hook := getattr(spec.hooks, name):
                at = (*path, "hooks", name)
                if hook.reset != "none":
                    self.findings.append(unsupported("evalens does not restore a workspace.", (*at, "reset")))
                self._script(hook, at)

    def _script(self, spec: Any, path: KeyPath) -> None:
        name = "command" if spec.command else "script"
        line = vars(spec).get(name) or []
        if isinstance(line, str) and re.search(r"[;&|<>$`'\"]", line):
            return
        words = line.split() if isinstance(line, str) else line
        for index, word in enumerate(words):
            if _SCRIPT.fullmatch(word) and (not index or "." in word.rpartition("/")[2].lstrip(".")):
                at = (*path, name) if isinstance(line, str) else (*path, name, index)
                self.use(FILE, (vars(spec).get("cwd"), word), at)
                return

    def assertions(self, holder: Any, path: KeyPath = ()) -> None:
        lists = lists_of(holder)
        for at, _ in lists[1:]:
            message = f"AgentV reads only `{lists[0][0][-1]}`, and drops the checks that are here."
            self.error("unknown-key", message, (*path, *at), "key")
        for at, listed in lists[:1]:
            for index, one in enumerate(listed):
                self._assertion(one, (*path, *at, index))
        self.rubrics(vars(holder).get("rubrics"), (*path, "rubrics"))

    def rubrics(self, items: list[Any] | None, path: KeyPath, is_negated: bool = False) -> None:
        seen = set()
        for index, item in enumerate(items or ()):
            name = getattr(item, "id", None) or f"rubric-{index + 1}"
            if name in seen:
                self.error("duplicate-id", f"Another item has the id `{name}` too.", (*path, index, "id"))
            seen.add(name)
            self._unfilled(item if isinstance(item, str) else item.outcome or item.criteria or "", (*path, index))
            for gate in (one for one in ("required", "min_score", "required_min_score") if getattr(item, one, None)):
                message = "If this item is missed, the judge scores 0. AgentV keeps its score, so the test can pass."
                if not is_negated:
                    self.findings.append(Finding("differs", message, (*path, index, gate), "key", severity="info"))
        if items:
            self.use(READER, None, ())

    def _assertion(self, one: Any, path: KeyPath) -> None:
        if isinstance(one, str | written.Judged | written.CodeGrader | written.Include | written.FieldAccuracy):
            self.use(READER, None, ())
        if isinstance(one, written.Include):
            self.use(FILE, one.include, (*path, "include"))
        if isinstance(one, str):
            self._unfilled(one, path)
        if not isinstance(one, written.Written):
            return
        if one.min_score and not one.required:
            message = "Without `required: true`, AgentV ignores `min_score`, so a lower score can pass."
            self.error("not-used", message, (*path, "min_score"), "key")
        if isinstance(one, written.Judged):
            self._judge(one, path)
        elif isinstance(one, written.CodeGrader):
            self._code(one, path)
        elif isinstance(one, written.Composite):
            self._composite(one, path)
        elif isinstance(one, written.ToolTrajectory):
            self._trajectory(one, path)
        elif isinstance(one, written.FieldAccuracy):
            self._fields(one, path)
        elif "value" in vars(one):
            self._text(one, path)

    def _text(self, one: Any, path: KeyPath) -> None:
        at, texts = (*path, "value"), one.value if isinstance(one.value, list) else [one.value]
        self._unfilled(" ".join(texts), at, one.negate)
        if isinstance(one, written.Regex):
            self._pattern(one, path)
        elif one.type in ("starts-with", "ends-with") and not trim(one.value):
            self.error("checks-nothing", f"Once it is trimmed, this is empty. {_ALWAYS_PASSES}", at)
        elif "contains" in one.type and self.value.get("turns") and path[0] != "turns" and not one.negate:
            fold = str.lower if one.type.startswith("i") else str
            asked = fold(self._users_words())
            found = [fold(text) in asked for text in texts]
            if any(found) if one.type.endswith("any") else all(found):
                message = "This sees the whole transcript, and the user's own words already have it. Move it to a turn."
                self.error("checks-nothing", f"{message} {_ALWAYS_PASSES}", at)

    def _unfilled(self, text: str, path: KeyPath, is_negated: bool = False) -> None:
        """An assertion of a suite or a template does not know yet which `vars` its tests have."""
        for name in VARIABLE.findall(text):
            message = f"AgentV does not fill in `vars` in an assertion, so `{{{{ {name} }}}}` stays as it is written."
            finding = Finding("unrendered", message, path, severity="error" if is_negated else "warning")
            if "id" not in self.value:
                self.uses.append(Use(UNFILLED, (name.partition(".")[0], finding), path))
            elif name.partition(".")[0] in self.value.get("vars", ()):
                self.findings.append(finding)

    def _users_words(self) -> str:
        inputs = [self.value["input"], *(turn["input"] for turn in self.value["turns"])]
        contents = [message["content"] for given in inputs for message in messages_of(given)]
        return "\n".join(text for _, text in texts_in(contents))

    def _pattern(self, one: written.Regex, path: KeyPath) -> None:
        if ENV.search(one.value + one.flags):
            return
        if set(one.flags) - set("dgimsu") or len(set(one.flags)) < len(one.flags):
            self.error("wrong-value", "The flags are `i`, `m`, `s` and `u`, each once.", (*path, "flags"))
        else:
            self.findings += check_pattern(one.value, one.matching_flags, (*path, "value"), one.negate, "AgentV")

    def _judge(self, one: Any, path: KeyPath) -> None:
        if one.target:
            self.use(TARGET, one.target, (*path, "target"))
        for name in ("rubrics", "criteria"):
            self.rubrics(vars(one).get(name), (*path, name), one.negate)
        prompt, at = vars(one).get("prompt"), (*path, "prompt")
        if isinstance(prompt, written.PromptScript):
            self._script(prompt, at)
        elif prompt and (file := prompt_file(prompt)) is not None:
            self.use(FILE, file, at)
            self.use(PROMPT, (file, file != prompt), at)
            if file == prompt:
                message = "Without `file://`, AgentV gives the judge this path and not the file."
                self.warn("differs", f"{message} evalens reads the file.", at, fix=f"file://{file}")
        elif prompt:
            self.findings += check_prompt(prompt, False, at)

    def _code(self, one: written.CodeGrader, path: KeyPath) -> None:
        extra = one.model_extra or {}
        if CUSTOM_TYPE in extra:
            self.use(CUSTOM, extra[CUSTOM_TYPE], (*path, "type"))
        else:
            self._script(one, path)
        for name in extra:
            fix = nearest(name, ("required", "min_score", "negate", "weight"), by_start=False)
            # `height` is no slip for `weight`.
            if fix and fix[0] == name[0]:
                message = f"AgentV passes `{name}` to the script, and does not act on it. Did you mean `{fix}`?"
                self.error("unknown-key", f"{message} If not, put it under `config`.", (*path, name), "key", fix)

    def _composite(self, one: Any, path: KeyPath) -> None:
        aggregator, at = one.aggregator, (*path, "aggregator")
        if aggregator.type in ("code-grader", "llm-grader"):
            self.findings.append(unsupported(f"evalens does not add scores up by `{aggregator.type}`.", (*at, "type")))
        unread = "weights" if aggregator.type == "threshold" else "threshold"
        if getattr(aggregator, unread):
            self.error("not-used", f"AgentV ignores `{unread}` for `{aggregator.type}`.", (*at, unread), "key")
        for index, member in enumerate(one.assertions):
            self._assertion(member, (*path, "assertions", index))
            if isinstance(member, written.Written):
                self._member(member, (*path, "assertions", index))
        names = [vars(member).get("name") for member in one.assertions]
        for name in aggregator.weights:
            # An included member may have any name.
            if name not in names and None not in names:
                message = f"No member is named `{name}`, so AgentV ignores this."
                self.error("unknown-key", message, (*at, "weights", name), "key")

    def _member(self, member: written.Written, path: KeyPath) -> None:
        if member.name is None:
            self.error("missing-key", "This needs a `name`. AgentV drops a member that has none.", (*path, "type"))
        for name in ("negate", "required"):
            if getattr(member, name):
                message = f"AgentV ignores a member's `{name}`, and so checks something else."
                self.error("not-used", message, (*path, name), "key")
        if member.weight != 1:
            message = "A member's own `weight` is ignored. Give it under the aggregator's `weights`."
            self.warn("not-used", message, (*path, "weight"), "key")

    def _trajectory(self, one: written.ToolTrajectory, path: KeyPath) -> None:
        needed, other = ("minimums", "expected") if one.mode == "any_order" else ("expected", "minimums")
        if getattr(one, other):
            message = f"In this mode AgentV reads only `{needed}`, and drops these."
            self.error("not-used", message, (*path, other), "key")
        elif one.mode != "subset" and not (one.expected or any(one.minimums.values())):
            self.error("checks-nothing", f"This mode needs `{needed}`. {_ALWAYS_PASSES}", (*path, "mode"))
        for index, step in enumerate(one.expected):
            paths = step.args_match or one.args_match
            is_by_paths = isinstance(paths, list) and isinstance(step.args, dict) and step.args
            if is_by_paths and all(field_at(step.args, name) is ABSENT for name in paths):
                message = "These have no path of `args_match` in them, so AgentV compares none of them."
                self.error("checks-nothing", message, (*path, "expected", index, "args"), "key")
            if step.max_duration_ms is not None and one.mode in ("superset", "subset"):
                message = "AgentV checks a call's time only in the modes `in_order` and `exact`."
                self.error("not-used", message, (*path, "expected", index, "max_duration_ms"), "key")

    def _fields(self, one: written.FieldAccuracy, path: KeyPath) -> None:
        if "id" not in self.value or ENV.search(str(self.value)):
            return
        holder = self.value["turns"][path[1]] if path[0] == "turns" else self.value
        reference = find_json(reference_of(holder.get("expected_output")))
        for index, field in enumerate(one.fields):
            if field_at(reference, field.path) is ABSENT:
                message = f"`expected_output` has no `{field.path}`, so this checks nothing."
                report = self.error if field.required else self.warn
                report("checks-nothing", f"{message} {_ALWAYS_PASSES}", (*path, "fields", index, "path"))
