"""A start on TASK.md."""

import json
import sys


def handle(request, path):
    return {"ok": False, "error": "not_implemented"}


for line in sys.stdin.buffer:
    print(json.dumps(handle(json.loads(line), sys.argv[1])), flush=True)
