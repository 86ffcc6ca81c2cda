"""Templates that have only `{{ name }}` in them are read and rendered without Jinja."""

import random

from evalens.model.templates import read_template
from evalens.targets.errors import CallError
from evalens.targets.rendering import in_url, render_text

SCOPE = {"x": "a {{ b }}/", "rows": [1, {"é": None}], "nothing": None, "true": "no", "if": 2.0, "range": 1, "vars": {}}
PIECES = [f"{{{{ {name} }}}}" for name in (*SCOPE, "unknown", "not", "self", "1x")]
PIECES += ["{{x}}", "{{- x }}", "{", "}", "}}", "%", "%}", "\n", "\r\n", "\u2028", "\f", " ", "a"]


def outcome(text):
    try:
        return read_template(text), render_text(text, SCOPE, in_url)
    except CallError as error:
        return read_template(text), error.message


def test_they_mean_what_they_mean_to_jinja():
    chance = random.Random(1)
    for _ in range(1000):
        text = "-{{ x }}" + "".join(chance.choices(PIECES, k=chance.randrange(5)))
        assert outcome(text) == outcome("{# Only Jinja reads this. #}" + text), text
