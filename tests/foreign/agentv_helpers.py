"""Short ways to write the files of AgentV and of @hasna/evals."""

import json
from pathlib import Path

import yaml

from support.project import SUITE

EXAMPLES = Path(__file__).parents[2] / "examples"
TARGETS, DATASET = ".agentv/targets.yaml", "shop.jsonl"
# It answers with its prompt.
COPY = {"provider": "cli", "command": "cp {PROMPT_FILE} {OUTPUT_FILE}"}


def as_yaml(value):
    return yaml.safe_dump(json.loads(json.dumps(value)), sort_keys=False, allow_unicode=True).encode()


def has(value, **keys):
    return {"type": "contains", "value": value, **keys}


def case(id, input, *checks, **keys):
    return {"id": id, "input": input, **({"assertions": list(checks)} if checks else {}), **keys}


def targets(project, default=COPY, **others):
    project.write(
        TARGETS, as_yaml({"targets": [{"name": name, **one} for name, one in {"default": default, **others}.items()]})
    )


def suite(project, *tests, **keys):
    if not (project.root / TARGETS).exists():
        targets(project)
    project.write(SUITE, as_yaml({**keys, "tests": tests}))
    return project


def dataset(project, *cases, target={"type": "echo"}, **settings):  # noqa: B006
    project.write("evalens.yaml", {"target": target, **settings} if target else settings)
    project.write(DATASET, "".join(f"{json.dumps(one)}\n" for one in cases).encode())
    return project


def model(server, **keys):
    return {"provider": "openai", "base_url": server.url, "api_key": "${{ KEY }}", "model": "${{ MODEL }}", **keys}


def outcomes(report):
    """Each result's status, and its score if it has one."""
    return {
        one["case"]: (one["status"], None if one["score"] is None else round(one["score"], 3)) for one in report.results
    }


def said(result):
    return "\n".join([result["message"], *(one["message"] for one in result["assertions"])])
