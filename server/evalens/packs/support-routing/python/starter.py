"""A start on TASK.md."""

import json
import sys


def act(observation):
    return {"finish": True}


for line in sys.stdin.buffer:
    print(json.dumps(act(json.loads(line))), flush=True)
