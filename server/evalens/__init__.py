"""Write, check and run evals for LLM apps, agents and programs."""

from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from evalens.sdk import *  # noqa: F403
    from evalens.sdk.specs import *  # noqa: F403
else:
    # The SDK is imported on first use, so that the CLI and the language server do not pay for it.
    def __getattr__(name):
        from importlib.util import find_spec

        # `from evalens import cli` asks here before it looks for the module.
        if name == "__all__" or (name.isidentifier() and name[0] != "_" and not find_spec(f"evalens.{name}")):
            from evalens import sdk

            names = {one: getattr(module, one) for module in (sdk, sdk.specs) for one in module.__all__}
            globals().update(names, __all__=sorted(names))
        if name not in globals():
            raise AttributeError(f"module 'evalens' has no attribute '{name}'")
        return globals()[name]

    def __dir__():
        return sorted({*__getattr__("__all__"), *globals()})
