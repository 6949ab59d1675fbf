"""semshift finds the words whose meaning changed, when, and the evidence."""

from importlib import import_module
from typing import TYPE_CHECKING

from semshift.errors import SemshiftError

__all__ = ["Run", "SemshiftError", "embed", "evaluate", "load", "rank", "read", "tune"]

if TYPE_CHECKING:
    from semshift.api import Run, embed, evaluate, load, rank, read, tune
else:
    # The API is imported on first access, so that the command line starts quickly. Type checkers must not see
    # `__getattr__`, or they would accept any attribute.
    def __getattr__(name: str) -> object:
        if name in __all__:
            return getattr(import_module("semshift.api"), name)
        raise AttributeError(f"module 'semshift' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *(name for name in globals() if name.startswith("__"))]
