"""The former home of `engine.verification`."""

from falsify.engine.verification import audit

__all__ = ["audit"]
