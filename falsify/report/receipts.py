"""The former home of names that are now in `model.stored`."""

from falsify.model.stored import inputs_digest
from falsify.model.stored import read_receipt as read

__all__ = ["inputs_digest", "read"]
