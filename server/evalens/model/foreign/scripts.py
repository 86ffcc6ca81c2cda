"""Scripts that speak AgentV's code-grader protocol."""

from typing import Any

from evalens.model.assertions import CodeSpec
from evalens.model.foreign.launch import Launch
from evalens.model.shapes import Spec


class Brief(Spec):
    """What a judge or a script is told of its test."""

    criteria: str = ""
    # The messages of `input` and of `expected_output`, as they are written.
    given: list[Any]
    reference: list[Any]
    # What is graded is the whole conversation as one text.
    on_transcript: bool = False


class GraderScript(CodeSpec, Launch):
    """Its `value` is its `config`."""

    brief: Brief
    needs_workspace: bool = False
    # The suite's folder, from that of its place. It is given the variables of `.env` from there up.
    home: str = "."
