"""Templates that grow without end, and graders on long outputs."""

import pytest

from evalens.graders import text
from faults.helpers import MEMORY_CAP
from running.helpers import ECHO, ask, case, negated, run, said, verdicts

DOUBLED = "{% set it = namespace(value=START) %}{% for _ in range(99) %}{% set it.value = NEXT %}{% endfor %}"
TOO_MUCH = {
    "200,000 steps": [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{% macro twice(n) %}{% if n %}{{ twice(n - 1) }}{{ twice(n - 1) }}{% endif %}{% endmacro %}{{ twice(50) }}",
    ],
    "20,000,000 characters": [
        "{% set hidden %}{% for a in range(99999) %}" + "x" * 20_000 + "{% endfor %}{% endset %}",
        DOUBLED.replace("START", "x").replace("NEXT", "it.value ~ it.value"),
        DOUBLED.replace("START", "x").replace("NEXT", "it.value + it.value"),
        DOUBLED.replace("START", "x * 9999").replace("NEXT", "[it.value, it.value]"),
        "{{ x * 10**10 }}",
        "{{ [[0] * 10**4] * 10**6 }}",
        "{{ 'a' | center(9999999999) }}",
        "{{ x.ljust(10**10) }}",
        "{{ x | indent(10**10, true) }}",
        "{{ '%9999999999s' % x }}",
        "{{ '%*s' | format(10**10, x) }}",
        "{{ '{:>{}}'.format(x, 10**10) }}",
        "{{ (x * 10**5) | replace('o', x * 10**5) }}",
        "{{ range(99999) | join(x * 10**5) }}",
        "{{ (x * 10**5).join(x * 10**5) }}",
        "{{ [1] | batch(10**10, 0) | list }}",
        "{{ [1] | slice(10**10) | list }}",
        "{{ [[[1]]] | tojson(10**10) }}",
    ],
    "100,000,000 characters": ["{{ range(99999) | map('center', 10**7) | list }}"],
    "10,000 bits": ["{{ 9**(9**9) }}", DOUBLED.replace("START", "3").replace("NEXT", "it.value * it.value")],
    "Range too big": ["{{ range(10**9) | list }}"],
}


def test_a_template_past_a_limit_is_refused_under_capped_memory(project, processes):
    rows = [(words, template) for words, templates in TOO_MUCH.items() for template in templates]
    cases = [case(f"c{index}", template, vars={"x": "ok"}) for index, (_, template) in enumerate(rows)]
    project.suite({"target": ECHO, "cases": cases})
    for (words, template), result in zip(rows, processes.run(limits=MEMORY_CAP).results, strict=True):
        assert (result["status"], words in said(result)) == ("error", True), (template[:200], said(result))


@pytest.mark.parametrize(
    ("template", "output"),
    [
        ("{% for one in rows %}{{ loop.revindex ~ one.name | upper }}{% endfor %}", "2A1B"),
        (
            "{% for name, _ in rows[0].items() %}{{ name }}{% endfor %} {{ [1, (2, {'a': 3})] }}",
            'name [1, [2, {"a": 3}]]',
        ),
        ("{{ rows | map(attribute='name') | join(', ') }}{{ '-'.join(['', 'c']) }}", "a, b-c"),
        ("{{ '%d %.1f' % (10**12, 2) }} {{ '{:>3}{n}'.format(1, n=10**12) }}", "1000000000000 2.0   11000000000000"),
        ("{{ ('a ' * 5000000) | replace('a', 'b') | truncate(5, true, '', 0) }}", "b b b"),
    ],
)
def test_a_template_within_the_limits_renders(project, template, output):
    row = case(input=template, vars={"rows": [{"name": "a"}, {"name": "b"}]})
    assert run(project, cases=[row]).result["output"] == output


def test_edits_are_counted_exactly_or_not_at_all(project, monkeypatch):
    monkeypatch.setattr(text, "MAX_EDIT_WORK", 1000)
    check = {"type": "levenshtein", "value": "a" * 100, "max": 3}
    near, far = (ask(project, ECHO, "b" * edits + "a" * (100 - edits), [check, negated(check)]) for edits in (10, 11))
    assert (verdicts(near), verdicts(far)) == (["failed", "passed"], ["error", "error"])
    assert "10 edits away" in said(near) and "more than 10 edits apart" in said(far)
