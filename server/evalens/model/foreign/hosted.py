"""Models whose address and key other tools look up in the environment."""

from evalens.model.shapes import Spec
from evalens.model.targets import Anthropic, Embeddings, OpenAi


class Hosted(Spec):
    """Without an `api_key`, a key goes only to the vendor or to an address that the user's environment gives."""

    # The first of these that is set is used in place of a missing `base_url`.
    url_variables: tuple[str, ...] = ()
    # What follows that address.
    url_path: str = ""
    # The last resort for that, if it is not OpenAI's or Anthropic's own.
    vendor_url: str | None = None
    # The first of these that is set is the key.
    key_variables: tuple[str, ...] = ()


class HostedOpenAi(Hosted, OpenAi):
    pass


class HostedAnthropic(Hosted, Anthropic):
    pass


class HostedEmbeddings(Hosted, Embeddings):
    pass
