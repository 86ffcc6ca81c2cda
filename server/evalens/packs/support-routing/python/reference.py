"""Routes one ticket."""

import json
import sys


class GiveUp(Exception):
    pass


def exchange(action):
    print(json.dumps(action), flush=True)
    return json.loads(sys.stdin.buffer.readline())["result"]


def call(tool, **arguments):
    """A call that failed may have taken effect, so it is sent again exactly as it was."""
    while not (result := exchange({"tool": tool, "arguments": arguments}))["ok"]:
        if not result["error"]["retryable"]:
            raise GiveUp(result["error"]["code"])
    return result


def work(task):
    ticket_id = task["ticket_id"]
    ticket = call("get_ticket", ticket_id=ticket_id)["ticket"]
    call("assign_queue", ticket_id=ticket_id, queue=task["routing_rules"][ticket["category"]])
    call("add_note", ticket_id=ticket_id, body=task["note"], request_id="review")
    if ticket["resolved"]:
        call("close_ticket", ticket_id=ticket_id)


try:
    work(json.loads(sys.stdin.buffer.readline())["task"])
    message = "The ticket is routed."
except GiveUp as error:
    message = f"Gave up: {error}."
print(json.dumps({"finish": True, "message": message}), flush=True)
