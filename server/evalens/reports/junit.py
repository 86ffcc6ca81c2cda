"""A run as JUnit XML. It has a failure or an error wherever the run has, so no CI system shows it greener."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evalens.model.finished import SuiteInfo, timestamp
from evalens.model.results import Measurement, Result
from evalens.model.suite import Place
from evalens.reports.contents import Contents, metrics_by_suite
from evalens.reports.paths import shown_path, shown_place
from evalens.reports.text import cut, one_line, plain, without_commands
from evalens.reports.words import gate_text, name_of, problems, unfinished

_TAGS = {"failed": "failure", "error": "error", "skipped": "skipped"}
_GATES = {"held": "passed", "missed": "failed", "undecided": "error", "not judged": "skipped"}
# CI systems hold the whole file in memory, and show a message as a heading.
_LONGEST_OUTPUT = 10_000
_LONGEST_MESSAGE = 500


class _Test(NamedTuple):
    name: str
    status: str
    message: str = ""
    place: Place | None = None
    kind: str = ""
    details: str = ""
    output: str = ""
    seconds: float = 0.0


def render(contents: Contents) -> Iterator[str]:
    run, metrics = contents.run, metrics_by_suite(contents.run.summary)
    groups: defaultdict[str, list[_Test]] = defaultdict(list)
    for suite in run.info.suites:
        for result in run.by_suite[suite.file]:
            groups[_group(suite, result.target)].append(_case(result))
        for one in metrics[suite.file]:
            if one.gate:
                groups[_group(suite, one.target)].append(_gate(one))
    if others := list(_of_the_run(contents)):
        groups["evalens"] = others
    everything = [test for tests in groups.values() for test in tests]
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    root = Element("testsuites", _counts("evalens", everything), time=f"{run.summary.seconds:.3f}")
    yield _opening(root) if groups else tostring(root, "unicode")
    for name, tests in groups.items():
        seconds, started = f"{sum(test.seconds for test in tests):.3f}", timestamp(run.info.started)[:19]
        yield "  " + _opening(Element("testsuite", _counts(name, tests), time=seconds, timestamp=started))
        for test in tests:
            indent(element := _element(name, test), level=2)
            yield f"    {without_commands(tostring(element, 'unicode'), '&#58;:')}\n"
        yield "  </testsuite>\n"
    yield "</testsuites>\n" if groups else "\n"


def _opening(element: Element) -> str:
    return tostring(element, "unicode").removesuffix(" />") + ">\n"


def _group(suite: SuiteInfo, target: str) -> str:
    return f"{suite.name} on {target}" if len(suite.targets) > 1 else suite.name


def _case(result: Result) -> _Test:
    test = _Test(result.case, result.status, result.message, result.row or result.place, seconds=result.seconds)
    if result.is_excused:
        return test._replace(status="skipped", message=f"It failed as expected: {result.xfail}")
    if result.status in ("passed", "skipped"):
        return test
    found = problems(result)
    details = "\n\n".join(f"{shown_place(one.place)}: {one.title}".strip() + f"\n{one.message}" for one in found)
    return test._replace(message=found[0].message, kind=found[0].title, details=details, output=result.output or "")


def _gate(gate: Measurement) -> _Test:
    return _Test(f"gate: {gate.name}", _GATES[gate.gate or "held"], gate_text(gate), gate.place, "gate")


def _of_the_run(contents: Contents) -> Iterator[_Test]:
    if why := unfinished(contents.run):
        yield _Test("the run finished", "error", why)
    for fault in contents.run.summary.faults:
        yield _Test(shown_place(fault.place), "error", fault.message, fault.place)
    if comparison := contents.comparison:
        regressed = "\n".join(name_of(one.result, with_target=True) for one in comparison.regressions)
        status = ("passed", "failed", "error")[comparison.exit_code]
        yield _Test("baseline", status, comparison.doubt or comparison.objection or "", None, "baseline", regressed)


def _counts(name: str, tests: list[_Test]) -> dict[str, str]:
    statuses = Counter(test.status for test in tests)
    return {
        "name": one_line(name),
        "tests": str(len(tests)),
        "failures": str(statuses["failed"]),
        "errors": str(statuses["error"]),
        "skipped": str(statuses["skipped"]),
    }


def _element(group: str, test: _Test) -> Element:
    element = Element("testcase", classname=one_line(group), name=one_line(test.name), time=f"{test.seconds:.3f}")
    if test.place:
        element.attrib |= {"file": one_line(shown_path(test.place.file)), "line": str(test.place.line)}
    if tag := _TAGS.get(test.status):
        outcome = SubElement(element, tag, message=plain(cut(test.message, _LONGEST_MESSAGE)))
        if tag != "skipped":
            outcome.set("type", one_line(test.kind or tag))
            outcome.text = _body(test.details or test.message)
    if test.output:
        SubElement(element, "system-out").text = _body(cut(test.output, _LONGEST_OUTPUT))
    return element


def _body(text: str) -> str:
    # Jenkins and GitLab take this for the name of a file to attach.
    return plain(text).replace("[[ATTACHMENT|", "[[ATTACHMENT\\x7c")
