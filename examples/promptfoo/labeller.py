"""Rules that stand in for a model."""

import json

TEAMS = {"billing": ("charged", "refund"), "shipping": ("parcel",), "technical": ("down", "error")}


def call_api(prompt, options, context):
    team = next((team for team, words in TEAMS.items() if any(word in prompt for word in words)), "general")
    return {"output": json.dumps({"team": team, "urgent": "everyone" in prompt})}
