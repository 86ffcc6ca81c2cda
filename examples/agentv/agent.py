"""A help desk that needs no model. It reads a prompt from one file, and writes what it did to another."""

import json
import re
import sys
from pathlib import Path

ORDERS = {"A-17": {"status": "shipped", "total": 41.5, "due": "2027-03-04"}}

prompt_file, output_file = map(Path, sys.argv[1:])
prompt = prompt_file.read_text("utf-8")
question = prompt.rpartition("@[User]:")[2]
calls = []
if order := re.search(r"[A-Z]-\d+", question):
    calls = [{"tool": "get_order", "input": {"id": order[0]}}]
    reply = json.dumps(ORDERS.get(order[0], {"status": "unknown"}))
elif "refund" in question.lower():
    reply = "A refund takes 14 days."
elif name := re.search(r"I am (\w+)", prompt):
    reply = f"You are {name[1]}."
else:
    reply = "Sorry, I can help only with orders and refunds."
usage = {"input": len(prompt.split()), "output": len(reply.split())}
report = {"output": [{"role": "assistant", "content": reply, "tool_calls": calls}], "token_usage": usage}
output_file.write_text(json.dumps(report), "utf-8")
