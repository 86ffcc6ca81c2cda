"""The environment of support-routing: two tickets, and the tools that act on them."""

ARGUMENTS = {
    "get_ticket": {"ticket_id"},
    "assign_queue": {"ticket_id", "queue"},
    "add_note": {"ticket_id", "body", "request_id"},
    "close_ticket": {"ticket_id"},
}
OK = {"ok": True}
UNAVAILABLE = "temporarily_unavailable"


def failure(code):
    return {"ok": False, "error": {"code": code, "retryable": code == UNAVAILABLE}}


class Helpdesk:
    tools = tuple(ARGUMENTS)

    def __init__(self, given):
        # The program is told the task, and sees the rest only through its tools.
        self.task = given["task"]
        self.state = {"tickets": given["tickets"]}
        self.flaky_tool = given["flaky_tool"]
        self.notes_by_request = {}

    def call(self, tool, arguments):
        is_valid = (
            tool in self.tools
            and isinstance(arguments, dict)
            and arguments.keys() == ARGUMENTS[tool]
            and all(isinstance(value, str) and len(value) <= 512 for value in arguments.values())
        )
        if not is_valid:
            return failure("invalid_arguments")
        if (ticket := self.state["tickets"].get(arguments["ticket_id"])) is None:
            return failure("ticket_not_found")
        return getattr(self, tool)(ticket, **arguments)

    def fails_this_once(self, tool):
        if self.flaky_tool != tool:
            return False
        self.flaky_tool = None
        return True

    def get_ticket(self, ticket, ticket_id):
        return {**OK, "ticket": ticket}

    def assign_queue(self, ticket, ticket_id, queue):
        if queue not in self.task["routing_rules"].values():
            return failure("unknown_queue")
        if self.fails_this_once("assign_queue"):
            return failure(UNAVAILABLE)
        ticket["queue"] = queue
        return OK

    def add_note(self, ticket, ticket_id, body, request_id):
        if not request_id:
            return failure("invalid_request_id")
        if (earlier := self.notes_by_request.get((ticket_id, request_id))) is not None:
            return {**OK, "replayed": True} if earlier == body else failure("idempotency_conflict")
        self.notes_by_request[ticket_id, request_id] = body
        ticket["notes"].append(body)
        # The note is in, and only its acknowledgement is lost.
        return failure(UNAVAILABLE) if self.fails_this_once("add_note") else OK

    def close_ticket(self, ticket, ticket_id):
        ticket["status"] = "closed"
        return OK
