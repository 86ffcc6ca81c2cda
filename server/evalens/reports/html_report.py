"""A run as one page that needs no network: the results panel's code, a summary with charts, and the run's JSON."""

from __future__ import annotations

import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator
from hashlib import sha256
from html import escape
from itertools import chain
from pathlib import Path
from typing import Any

from evalens.model.finished import FinishedRun, SuiteInfo
from evalens.model.results import Measurement, Result
from evalens.reports import change_words
from evalens.reports.contents import Contents, Listed, metrics_by_suite
from evalens.reports.json_report import rate_json, run_pieces
from evalens.reports.statistics import Rate
from evalens.reports.text import json_text, one_line
from evalens.reports.words import closing, identity, local_time, unfinished

_FOLDERS = [Path(__file__).with_name(name) for name in ("page", "standalone")]


def render(contents: Contents) -> Iterator[str]:
    run, comparison = contents.run, contents.comparison
    words = {"counts": closing(run.summary), "about": identity(run.info), "stopped": unfinished(run)}
    if comparison:
        words |= {"against": change_words.heading(comparison), "tally": change_words.tally(comparison)}
    earlier = {one.info.id: one for one in contents.earlier()}
    # On a CI machine, the baseline is the only other run that there is.
    if comparison and comparison.before.info.started < run.info.started:
        earlier[comparison.before.info.id] = Listed(comparison.before.info, comparison.before.summary)
    runs = [*sorted(earlier.values(), key=lambda one: one.info.started), Listed(run.info, run.summary)]
    points, metrics = _points(runs), metrics_by_suite(run.summary)
    charts = [_charts(run, one, metrics[one.file]) | {"runs": points[one.name]} for one in run.info.suites]
    around = json_text({"exitCode": contents.exit_code, "words": words, "charts": charts}, end="")
    pieces = chain([around.removesuffix("}"), ', "report": '], run_pieces(run, comparison), "}")
    script, style = re.sub(r"(?m)^import [^;]*;", "", _joined("*.js")) + "\nshowReport();\n", _joined("*.css")
    policy = f"default-src 'none'; script-src '{_hash(script)}'; style-src '{_hash(style)}'; base-uri 'none'"
    yield f"""\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{escape(one_line(f"evalens: {words['counts']}"))}</title>
<style>{style}</style>
</head>
<body>
<noscript>{escape(closing(run.summary))}. The rest of this report needs JavaScript.</noscript>
<script id="data" type="application/json">"""
    # No tag and no comment can open inside it, so nothing in it can end its element.
    yield from (piece.replace("<", "\\u003c") for piece in pieces)
    yield f"""</script>
<script type="module">{script}</script>
</body>
</html>
"""


def _joined(pattern: str) -> str:
    return "\n".join(path.read_text("utf-8") for folder in _FOLDERS for path in sorted(folder.glob(pattern)))


def _hash(text: str) -> str:
    return f"sha256-{b64encode(sha256(text.encode()).digest()).decode()}"


def _charts(run: FinishedRun, suite: SuiteInfo, metrics: list[Measurement]) -> dict[str, Any]:
    by_target: dict[str, list[Result]] = {name: [] for name in suite.targets}
    by_tag: defaultdict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in run.by_suite[suite.file]:
        by_target.setdefault(result.target, []).append(result)
        for tag in dict.fromkeys(result.tags):
            by_tag[tag, result.target].append(result)
    # With dimensions, a target's score is not the mean of its cases'.
    scores = {one.target: one.value for one in metrics if one.name == "score"}
    return {
        "targets": [_figures(found) | {"target": name, "score": scores.get(name)} for name, found in by_target.items()],
        "tags": [{"tag": tag, "target": target, **_figures(found)} for (tag, target), found in by_tag.items()],
    }


def _figures(results: Iterable[Result]) -> dict[str, Any]:
    counted = [one for one in results if Rate.counts(one)]
    score = sum(one.score or 0 for one in counted) / len(counted) if counted else None
    return {"rate": rate_json(Rate.of(counted)), "score": score}


def _points(runs: list[Listed]) -> defaultdict[str, list[dict[str, Any]]]:
    """For each suite's name, its figures in each run. Only the last, which is this run, may be of a part of it."""
    points = defaultdict(list)
    for info, summary in runs:
        about, metrics = {"about": identity(info), "time": local_time(info.started)}, metrics_by_suite(summary)
        for suite in info.suites:
            figures = [
                {"target": one.target, "name": one.name, "value": one.value}
                for one in metrics[suite.file]
                if one.name in ("pass_rate", "score") and one.value is not None
            ]
            if figures and (suite.is_whole or info is runs[-1].info):
                points[suite.name].append({**about, "figures": figures})
    return points
