"""Templates of only `{{ name }}` skip the parser, which must change nothing."""

import random

from evalens.model.nunjucks import plain_parts, read
from evalens.model.nunjucks_syntax import read_syntax
from evalens.targets.foreign.nunjucks import render
from evalens.targets.foreign.nunjucks_interpreter import Interpreter

VARIABLES = {"a": "x", "n": 7, "f": 2.0, "l": ["p", None], "o": {"k": 1}, "nil": None, "yes": True, "True": "word"}
NAMES = (*VARIABLES, "missing", "true", "none", "null", "not", "loop", "if", "é", "1", "a.b", "-a", "a-")
TEXTS = ("{", "}", "}}", "%}", "#}", "{#", " ", "\n", "\r\n", "\u2028", "text", "r/", "(")


def test_plain_templates_read_and_render_as_parsed_ones_do():
    rng = random.Random(1)
    pieces = [*TEXTS, *(f"{{{{{space}{name}{space}}}}}" for name in NAMES for space in ("", " "))]
    texts = ("".join(rng.choices(pieces, k=rng.randint(1, 5))) for _ in range(3000))
    plain = [text for text in texts if plain_parts(text)]
    assert len(plain) > 500
    for text in plain:
        assert read(text) == read_syntax(text), text
        assert render(text, VARIABLES) == "".join(Interpreter().pieces(text, VARIABLES)), text
