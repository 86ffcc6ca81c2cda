"""evalens beside promptfoo's recorded verdicts, and on configs from public repositories."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path

from foreign.promptfoo_helpers import case, said, write

UNSUPPORTED = re.compile(r"(not-)?((is|contains)-(xml|html|sql)|rouge-.|bleu|gleu|meteor|is-refusal|tool-call-f1)")
BAD_PATTERN = "An invalid pattern is a mistake in the file, so it is an error and not a failure."
# By line: the status that evalens gives, and why.
DIFFERENT = {
    27: ("error", "An empty item is in every output, so promptfoo's pass is false."),
    31: ("error", "An empty list checks nothing, so promptfoo's pass is false."),
    45: ("error", BAD_PATTERN),
    47: ("error", BAD_PATTERN),
    53: ("error", BAD_PATTERN),
    54: ("error", BAD_PATTERN),
    71: ("failed", "`{name}` is not JSON, so promptfoo's pass is false."),
    72: ("failed", "An object that was cut off is not JSON, so promptfoo's pass is false."),
    139: ("error", "Its only assertion has no weight, so it checks nothing and promptfoo's pass is false."),
}


def test_each_recorded_verdict_is_matched_or_has_its_reason(project, shared, node):
    rows = [json.loads(line) for line in (shared / "oracles/promptfoo.jsonl").read_text("utf-8").splitlines()]
    tests = [case(row["assertion"], out="", providerOutput=row["output"]) for row in rows]
    outcomes = Counter()
    for line, (row, result) in enumerate(zip(rows, write(project, *tests).run().results, strict=True), 1):
        theirs = "error" if row.get("error") else "passed" if row["passed"] else "failed"
        about = line, row, said(result)
        if UNSUPPORTED.fullmatch(kind := row["assertion"]["type"]):
            assert result["status"] == "error" and f"does not run `{kind}`" in said(result), about
            outcomes["unsupported"] += 1
        elif line in DIFFERENT:
            assert theirs != result["status"] == DIFFERENT[line][0], about
            outcomes["different"] += 1
        else:
            assert (result["status"], round(result["score"] or 0, 6)) == (theirs, row["score"]), about
            outcomes["same"] += 1
    assert outcomes == {"same": 95, "different": 9, "unsupported": 39}


def test_the_only_errors_in_public_configs_are_real(project, shared):
    corpus = shared / "corpus/promptfoo"
    sources = [line.split("\t") for line in (corpus / "SOURCES.tsv").read_text("utf-8").splitlines()]
    configs = [corpus / source[0] for source in sources if source[-1] == "config"]
    errors = [one for one in project.check(corpus, *configs) if one["severity"] == "error"]
    names = {path.name for path in corpus.rglob("*")}
    for error in errors:
        if error["code"] == "missing-file":
            # The corpus has no code, and lacks a few data files.
            assert re.match(r"There is no file `(.+?)`", error["message"])[1] not in names, error
    others = (one for one in errors if one["code"] != "missing-file")
    assert Counter((one["code"], re.split(r":", one["text"])[0]) for one in others) == {
        # Meant as plain text in a rubric, which promptfoo renders as nothing.
        ("undefined-variable", "resourceName"): 1,
        # These give only `_conversation`, so the prompt's `message` is empty.
        ("undefined-variable", "description"): 3,
        # A test's `prompts` holds whole prompts in place of labels, which promptfoo rejects too.
        ("wrong-value", "id"): 6,
        ("unknown-target", "gemini-2.5-flash"): 1,
        ("unknown-type", "relevance"): 1,
    }


def test_the_example_passes(project, node):
    shutil.copytree(Path(__file__).parents[2] / "examples/promptfoo", project.root, dirs_exist_ok=True)
    assert (project.check(), project.run().statuses) == ([], ["passed"] * 5)
