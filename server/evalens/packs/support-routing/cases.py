"""The cases of support-routing. Each sets up the helpdesk, and says how it must be left."""

import random

CATEGORIES = ["billing", "technical", "account"]
INSTRUCTION = (
    "Put the ticket in the queue for its category, add the note once, and close it only if it is resolved."
    " Leave other tickets alone."
)
FIRST_NOTE = "The customer wrote in about this."


def ticket(category, resolved):
    return {"category": category, "queue": "inbox", "resolved": resolved, "status": "open", "notes": [FIRST_NOTE]}


def case(chance, index, name, resolved, flaky_tool):
    target, other = f"T-{chance.getrandbits(32):08x}", f"U-{chance.getrandbits(32):08x}"
    queues = [f"queue-{index}-{number}" for number in range(3)]
    chance.shuffle(queues)
    rules = {category: queues[number] for number, category in enumerate(CATEGORIES)}
    tickets = {target: ticket(chance.choice(CATEGORIES), resolved), other: ticket(chance.choice(CATEGORIES), False)}
    note = f"Reviewed request {target}."
    task = {
        "ticket_id": target,
        "ticket_ids": [target, other],
        "routing_rules": rules,
        "note": note,
        "instruction": INSTRUCTION,
    }

    def check(dimension, path, value):
        return {"type": "equals", "label": dimension, "of": "state", "path": f"$.tickets{path}", "value": value}

    return {
        "id": name,
        "input_json": {"task": task, "tickets": tickets, "flaky_tool": flaky_tool},
        "assert": [
            check("routing", f"['{target}'].queue", rules[tickets[target]["category"]]),
            check("notes", f"['{target}'].notes", [FIRST_NOTE, note]),
            check("closure", f"['{target}'].status", "closed" if resolved else "open"),
            # No tool adds or removes a ticket, or changes its `category` or `resolved`.
            check("scope", f"['{other}']", tickets[other]),
            {"type": "equals", "label": "protocol", "of": "response", "path": "$.finished", "value": True},
        ],
    }


def standard(seed):
    """The same cases as EvalArc's support-routing 0.1.0."""
    chance = random.Random(seed)
    yield case(chance, 0, "route-open-ticket", False, None)
    yield case(chance, 1, "close-resolved-ticket", True, None)
    yield case(chance, 2, "retry-before-commit", False, "assign_queue")
    yield case(chance, 3, "retry-after-commit", True, "add_note")


def extended(seed):
    """In the standard cases, which tool fails gives away whether the ticket is resolved."""
    chance = random.Random(seed)
    yield case(chance, 4, "retry-before-commit-and-close", True, "assign_queue")
    yield case(chance, 5, "retry-after-commit-and-leave-open", False, "add_note")
