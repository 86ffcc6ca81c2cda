"""Chat models that take one rendered prompt, which may hold messages."""

from evalens.model.foreign.hosted import Hosted
from evalens.model.foreign.prompted import Prompted
from evalens.model.targets import Anthropic, OpenAi


class PromptedOpenAi(Prompted, Hosted, OpenAi):
    shows_thinking: bool = True


class PromptedAnthropic(Prompted, Hosted, Anthropic):
    shows_thinking: bool = True
