"""`evalens init`."""

from __future__ import annotations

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


def init(folder: Annotated[Path, typer.Argument(help="Where to write it.")] = Path()) -> None:
    """Write a first suite, which runs offline. This overwrites nothing."""
    path = folder / STARTER_NAME
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(STARTER)
    except FileExistsError as error:
        refuse(f"{error.filename} is already there, and was left as it is.")
    except OSError as error:
        refuse(f"{path} cannot be written: {error.strerror}.")
    typer.echo(f"Wrote {path}. Open it in your editor, or run: evalens run {path}")
