"""Compares two ticket routers, with a gate and per-class precision: `python compare.py`."""

import evalens as ev

TICKETS = [
    ("I was charged twice.", "billing"),
    ("Where is my invoice?", "billing"),
    ("Please refund last month.", "billing"),
    ("The app crashes on start.", "bug"),
    ("Export gives a blank file.", "bug"),
]


def one_word(text: str) -> str:
    return "billing" if "charged" in text else "bug"


def three_words(text: str) -> str:
    return "billing" if any(word in text for word in ("charged", "invoice", "refund")) else "bug"


suite = ev.Suite(
    [ev.Case(text, expected=label) for text, label in TICKETS],
    target=[one_word, three_words],
    assertions=[ev.Equals(label="intent")],
    metrics={"pass_rate": ev.Metric(min=0.6), "intent": ev.Metric(confusion=True)},
)

if __name__ == "__main__":
    report = ev.run(suite)
    print(report)
    raise SystemExit(report.exit_code)
