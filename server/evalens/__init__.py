"""Write, check and run evals for LLM apps, agents and programs."""

from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from evalens.sdk import *  # noqa: F403
else:
    # The SDK is imported on first use, so that the CLI and the language server do not pay for it.
    def __getattr__(name):
        from importlib import import_module, util

        # `from evalens import cli` asks here before it looks for the module.
        is_ours = name == "__all__" or (
            name.isidentifier() and name[0] != "_" and not util.find_spec(f"evalens.{name}")
        )
        if is_ours and name in ("__all__", *(sdk := import_module("evalens.sdk")).__all__):
            return globals().setdefault(name, getattr(sdk, name))
        raise AttributeError(f"module 'evalens' has no attribute '{name}'")

    def __dir__():
        return sorted({*globals(), *__getattr__("__all__")})
