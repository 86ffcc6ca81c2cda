"""`evalens init`."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from evalens.cli.shared import refuse

STARTER_NAME = "hello.eval.yaml"
STARTER = """\
# Run this with `evalens run`, or with the lens above a case in your editor.

# `echo` answers with its input, so this suite needs no key and no network.
# To test your own app or a model, put one of these in its place:
#   {type: python, function: "app.py:answer"}
#   {type: http, url: "http://localhost:3000/chat", body: {message: "{{ input }}"}, response: {output: $.answer}}
#   {type: openai, model: gpt-4o-mini}
target: {type: echo}

# Added to every case.
assert:
  - type: not-contains
    value: as an AI
    ignore_case: true

cases:
  - id: refund-window
    input: Refunds take 14 days.
    assert:
      - type: contains
        value: 14 days

  - id: order-as-json
    input: '{"order": 17, "status": "shipped"}'
    assert:
      - type: equals
        path: $.status
        value: shipped

  - id: total
    vars: {amount: "1,200"}
    input: "Your total is {{ amount }} euros."
    assert:
      - type: number
        extract: 'total is (\\S+)'
        value: 1200
"""


class Task(StrEnum):
    durable_kv = "durable-kv"
    support_routing = "support-routing"


class Language(StrEnum):
    python = "python"
    javascript = "javascript"


def init(
    folder: Annotated[Path, typer.Argument(help="Where to write it. For a task, it must not exist yet.")] = Path(),
    task: Annotated[Task | None, typer.Option(help="Write a program to finish, and the evals that grade it.")] = None,
    language: Annotated[Language | None, typer.Option(help="The task's language. Default: python.")] = None,
    reference: Annotated[bool, typer.Option("--reference", help="Start from a program that solves the task.")] = False,
) -> None:
    """Write a first suite, which runs offline, or the workspace of a task. This overwrites nothing."""
    if task is None and (language or reference):
        refuse("--language and --reference go with --task.")
    try:
        if task is None:
            folder.mkdir(parents=True, exist_ok=True)
            with (path := folder / STARTER_NAME).open("x", encoding="utf-8") as file:
                file.write(STARTER)
        else:
            from evalens.packs import workspace

            _publish(path := folder, workspace(task, language or Language.python, reference))
    except FileExistsError as error:
        refuse(f"{error.filename} is already there, and was left as it is.")
    except OSError as error:
        refuse(f"{folder} cannot be written: {error.strerror}.")
    typer.echo(f"Wrote {path}. Open it in your editor, or run: evalens run {path}")


def _publish(folder: Path, files: dict[str, bytes]) -> None:
    """Whole or not at all. The empty folder holds the name, and a finished one takes its place."""
    folder.mkdir(parents=True)
    draft = folder.parent / f".evalens-init-{os.urandom(6).hex()}"
    try:
        for name, content in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)
        if os.name == "nt":
            folder.rmdir()
        draft.rename(folder)
    except BaseException:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            folder.rmdir()
        raise
