"""Adds up the numbers that it is sent, and keeps the total through a crash."""

import json
import sys
from pathlib import Path

saved = Path(sys.argv[1])
total = int(saved.read_text()) if saved.exists() else 0
for line in sys.stdin:
    total += json.loads(line)["add"]
    saved.write_text(str(total))
    print(json.dumps({"total": total}), flush=True)
