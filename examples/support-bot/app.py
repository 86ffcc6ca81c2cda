"""A shop's support bot. Rules stand in for its model, so that it runs offline. Put your own app in its place."""

import re

FAQ = {
    "refund": "Refunds reach your account within 14 days.",
    "shipping": "Shipping is free for orders of 50 euros or more.",
    "password": "You can reset your password under Account, then Security.",
}
TOPIC_WORDS = {
    "refund": ("refund", "money back", "charged"),
    "shipping": ("shipping", "deliver", "parcel", "postage"),
    "password": ("password", "log in", "locked out"),
}
ORDERS = {
    "A-17": {"id": "A-17", "status": "delivered", "total": 1200.0},
    "B-42": {"id": "B-42", "status": "shipped", "total": 18.5},
}


def route(text):
    """The team that a message is for."""
    return next((topic for topic, words in TOPIC_WORDS.items() if any(word in text.lower() for word in words)), "other")


def search(question):
    """The passages of the FAQ that bear on a question."""
    return [FAQ[topic]] if (topic := route(question)) in FAQ else []


def answer(question):
    sources = search(question)
    return f"Thanks for asking. {sources[0]}" if sources else "Thanks for asking. I will pass this on to a colleague."


def get_order(order_id):
    return ORDERS.get(order_id.strip(), {"id": order_id, "status": "unknown"})


def chat(messages):
    """One turn of the agent: its reply, the tools that it called, and the sources that it used."""
    text = messages[-1]["content"]
    order_ids = re.findall(r"\b[A-Z]-\d+\b", " ".join(one["content"] for one in messages if one["role"] == "user"))
    reply, steps = answer(text), []
    if order_ids and order_ids[-1] in text:
        order = get_order(order_ids[-1])
        reply = f"Order {order['id']} is {order['status']}."
        steps = [{"name": "get_order", "args": {"id": order["id"]}, "result": order}]
    elif "return" in text.lower():
        reply = f"Shall I refund order {order_ids[-1]}?" if order_ids else "Which order would you like to return?"
    elif order_ids and text.lower().startswith("yes"):
        reply = f"Done. {FAQ['refund']}"
        steps = [{"name": "refund", "args": {"id": order_ids[-1]}}]
    return {"answer": reply, "steps": steps, "sources": search(text)}


def respond(request):
    """The agent for `protocol: json`, which also reports its calls and what they cost."""
    reply = chat(request["messages"])
    sent = sum(len(one["content"].split()) for one in request["messages"])
    received = len(reply["answer"].split())
    return {
        "output": reply["answer"],
        "tool_calls": reply["steps"],
        "usage": {"input_tokens": sent, "output_tokens": received},
        "cost_usd": (sent + received) / 1_000_000,
    }
