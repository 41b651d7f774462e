"""Prove that a test catches a break. These names are the whole public API; every module below is private."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from falsify.api import FalsifyError, Mutant, Receipt, Row, __version__, check, load, read_receipt, render

__all__ = ["FalsifyError", "Mutant", "Receipt", "Row", "__version__", "check", "load", "read_receipt", "render"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Late, because the command and its helper processes import this package and need little of it.
        if name not in __all__:
            raise AttributeError(f"module 'falsify' has no attribute {name!r}")
        from falsify import api

        return getattr(api, name)
