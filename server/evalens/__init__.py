"""Write, check and run evals for LLM apps, agents and programs."""

__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """The SDK is imported on first use, so that the CLI and the language server do not pay for it."""
    from importlib import import_module, util

    # `from evalens import cli` asks here before it looks for the module.
    is_public = name.isidentifier() and not name.startswith("_")
    if name == "__all__" or (is_public and not util.find_spec(f"evalens.{name}")):
        modules = [import_module("evalens.sdk"), import_module("evalens.sdk.specs")]
        names = {one: getattr(module, one) for module in modules for one in module.__all__}
        globals().update(names, __all__=sorted(names))
    if name not in globals():
        raise AttributeError(f"module 'evalens' has no attribute '{name}'")
    return globals()[name]


def __dir__() -> list[str]:
    __getattr__("__all__")
    return sorted(globals())
