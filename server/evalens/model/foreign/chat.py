"""Models that have a system prompt of their own."""

from typing import Literal

from evalens.model.foreign.hosted import HostedAnthropic, HostedOpenAi
from evalens.model.shapes import Spec

OPENROUTER = "https://openrouter.ai/api/v1"
GEMINI = "https://generativelanguage.googleapis.com/v1beta/openai"


class Briefed(Spec):
    # Sent first, unless the messages have one.
    system: str = ""


class BriefedOpenAi(Briefed, HostedOpenAi):
    # How its address is completed, once its variables are filled in. `bare` adds `/v1` only where there is no path.
    address: Literal["bare", "v1", "azure"] = "bare"


class BriefedAnthropic(Briefed, HostedAnthropic):
    pass
