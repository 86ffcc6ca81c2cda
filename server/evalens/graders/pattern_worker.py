"""The process behind `patterns.py`. It imports nothing of evalens, so that it starts quickly."""

from __future__ import annotations

import json
import sys
import time
from functools import cache, lru_cache
from itertools import islice
from types import SimpleNamespace
from typing import Any

import regress

_MOST_ERRORS = 5

_compile = lru_cache(maxsize=256)(regress.Regex)


def find(pattern: str, flags: str, text: str, last: bool = False, group: int = 0) -> str | None:
    regex = _compile(pattern, flags)
    if last:
        # After its real match, a pattern such as `.*$` also matches the nothing at the end of the text.
        matches = reversed([*(regex.find_iter(text) or ())])
        match = next((one for one in matches if one.range().start < one.range().stop), None)
    else:
        match = regex.find(text)
    where = match.group(group) if match else None
    return None if where is None else text.encode()[where].decode()


@cache
def _validators() -> Any:
    from jsonschema import _keywords, _legacy_keywords, _utils, validators

    # jsonschema has no hook for its pattern engine, and three keywords besides `pattern` use it.
    engine = SimpleNamespace(search=lambda pattern, text: _compile(pattern, "u").find(text))
    for module in (_keywords, _legacy_keywords, _utils):
        module.re = engine  # type: ignore[attr-defined]
    return validators


def validate(schema: Any, value: Any) -> list[str]:
    from referencing import Registry

    dialect = _validators().validator_for(schema, default=_validators().Draft202012Validator)
    validator = dialect(schema, registry=Registry(), format_checker=dialect.FORMAT_CHECKER)
    return [f"{error.json_path}: {error.message}" for error in islice(validator.iter_errors(value), _MOST_ERRORS)]


def main() -> None:
    for line in sys.stdin.buffer:
        question = json.loads(line)
        job = question.pop("job")
        answer: dict[str, Any]
        started = time.perf_counter()
        try:
            if job == "prepare":
                answer = {"result": question["for"] == "validate" and validate({}, None)}
            else:
                answer = {"result": find(**question) if job == "find" else validate(**question)}
        except Exception as error:
            answer = {"error": str(error) or type(error).__name__}
        answer["seconds"] = time.perf_counter() - started
        sys.stdout.buffer.write(json.dumps(answer).encode() + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
