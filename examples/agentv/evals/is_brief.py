"""A code grader: full marks up to `max_words`, and fewer after."""

import json
import sys

given = json.load(sys.stdin)
words, most = len(given["output"].split()), given["config"]["max_words"]
print(
    json.dumps({"score": most / max(words, most), "assertions": [{"text": f"{words} words", "passed": words <= most}]})
)
