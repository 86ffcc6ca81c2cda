"""Checks in code, for `python` and `script` assertions."""

import json
import sys


def is_brief(output, context):
    sentences = output.count(". ") + 1
    return {"pass": sentences <= context["value"], "reason": f"It has {sentences} sentences."}


if __name__ == "__main__":
    # As a script, a check can be in any language: JSON comes in, and a verdict goes out.
    print(json.dumps(not json.load(sys.stdin)["output"].isupper()))
