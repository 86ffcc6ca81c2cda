# The names that `__init__.py` exports lazily.
from evalens.sdk import *  # noqa: F403
from evalens.sdk.specs import *  # noqa: F403

__version__: str
