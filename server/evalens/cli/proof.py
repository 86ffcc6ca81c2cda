"""`evalens proof`."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from evalens.cli.shared import (
    Cases,
    Format,
    Names,
    Output,
    Paths,
    Runs,
    Tags,
    Targets,
    history,
    loading,
    print_json,
    print_lines,
)

app = typer.Typer(
    help="Write and check validation plans and proof bundles.", no_args_is_help=True, rich_markup_mode=None
)

File = Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: print it.")]
Subject = Annotated[str | None, typer.Option(metavar="KIND:ID", help="What is being proved, such as release:1.4.0.")]
Verifier = Annotated[str | None, typer.Option(metavar="KIND:ID", help="Who answers for it, such as workflow:release.")]
_MOST_LISTED = 20


@app.command()
def plan(
    paths: Paths = None,
    objective: Annotated[str, typer.Option(metavar="TEXT", help="What the checks are to show.")] = "The evals pass.",
    case: Cases = None,
    tag: Tags = None,
    target: Targets = None,
    require_evidence: Annotated[
        Names, typer.Option(metavar="KIND", help="A kind of evidence that the bundle must have. May be repeated.")
    ] = None,
    subject: Subject = None,
    verifier: Verifier = None,
    output: File = None,
) -> None:
    """Write a plan with a check for each case, bound to the case as it is now. This calls no target."""
    with loading():
        from evalens.project.loading import load
        from evalens.project.workspace import Workspace
        from evalens.proof import pointers
        from evalens.proof.plan import make_plan
        from evalens.reports.text import plural
        from evalens.runner.options import Options, Selection
        from evalens.runner.selection import select

        selection = Selection(tuple(case or ()), tuple(tag or ()), tuple(target or ()))
        suites = select(load(Workspace([Path.cwd()]), paths or []), selection, Options())
        made = make_plan(suites, objective, pointers.parties(subject, verifier), require_evidence or ())
        _deliver(made, output, [plural(sum(one["required"] for one in made["checks"]), "required check")])


@app.command()
def bundle(
    runs: Runs = None,
    plan: Annotated[Path | None, typer.Option(metavar="FILE", help="The plan that says what is required.")] = None,
    evidence: Annotated[
        Names, typer.Option(metavar="KIND=FILE", help="A file or a URI, such as report=report.html. May be repeated.")
    ] = None,
    risk: Annotated[Names, typer.Option(metavar="TEXT", help="A risk that remains. May be repeated.")] = None,
    subject: Subject = None,
    verifier: Verifier = None,
    output: File = None,
) -> None:
    """Write the proof bundle of a run. It exits 0 if that passed, 1 if it failed, and 2 if it is inconclusive."""
    with history() as stored:
        from evalens.history.files import read_json
        from evalens.proof import pointers
        from evalens.proof.bundle import EXIT_CODES, make_bundle

        planned = None if plan is None else read_json(plan) or {}
        parties, attached = pointers.parties(subject, verifier), list(map(pointers.evidence, evidence or ()))
        made = make_bundle(stored.resolve(runs or ["latest"]), planned, parties, attached, risk or ())
        _deliver(made, output, _about(made))
    raise typer.Exit(EXIT_CODES[made["verdict"]])


@app.command()
def verify(file: Annotated[Path, typer.Argument(help="A plan or a bundle.")], format: Format = Output.terminal) -> None:
    """Check a document against its contract: 0 valid, 1 invalid, 2 unreadable. A valid bundle may have failed."""
    with loading():
        from evalens.history.files import read_json
        from evalens.proof import contracts
        from evalens.reports.text import one_line

        found = contracts.breaches(document := read_json(file))
    if format is Output.json:
        print_json({"valid": not found, "issues": [one._asdict() for one in found]})
    elif found:
        print_lines(one_line(f"{file}: {one}") for one in found)
    else:
        lines = _about(document) if document["schema"] == contracts.BUNDLE else []
        print_lines([one_line(f"{file} is a valid {document['schema']}."), *lines])
    raise typer.Exit(1 if found else 0)


def _about(bundle: dict[str, Any]) -> list[str]:
    from evalens.reports.text import one_line

    counts = Counter(one["status"] for one in bundle.get("checks", ()))
    checks = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    risks = bundle.get("residualRisks", [])
    lines = [
        f"Verdict: {bundle.get('verdict', 'inconclusive')}. Checks: {checks or 'none'}.",
        f"Freshness: {bundle.get('freshness', 'unknown')}.",
        *(f"Risk: {one_line(risk)}" for risk in risks[:_MOST_LISTED]),
    ]
    if len(risks) > _MOST_LISTED:
        lines.append(f"And {len(risks) - _MOST_LISTED:,} more risks.")
    return lines


def _deliver(document: dict[str, Any], file: Path | None, about: list[str]) -> None:
    from evalens.reports.files import write_whole
    from evalens.reports.text import json_text

    if file is None:
        print(json_text(document, indent=2), end="")
    else:
        write_whole(file, json_text(document, indent=2))
        print_lines([f"Wrote {file}.", *about])
