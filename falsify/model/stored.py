"""Where a run's reports are stored, and reading a receipt back."""

from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

from falsify.model.errors import FalsifyError
from falsify.model.receipt import SCHEMA, Receipt
from falsify.model.words import one_line

RECEIPT_PATH = "reports/falsify.json"
TABLE_PATH = "reports/falsify.md"
PATCH_PATH = "reports/falsify.patch"
CAUGHT = "caught"
"""What `discover` calls a proved row, in its JSON too."""


class _Header(msgspec.Struct):
    schema: int


def read_receipt(path: Path) -> Receipt:
    """The receipt in a file. One that is absent, damaged or from a newer schema raises FalsifyError."""
    try:
        text = path.read_bytes().decode("utf-8-sig")
        # The number comes first, since a newer receipt may differ in any other way.
        schema = msgspec.json.decode(text, type=_Header).schema
        if schema > SCHEMA:
            raise FalsifyError(
                f"{path} has schema {schema}, which is newer than the {SCHEMA} that this falsify reads. "
                "Upgrade falsify, or make the receipt again with this version."
            )
        if schema < 1:
            raise msgspec.ValidationError(f"there is no schema {schema}")
        receipt = _decode(text)
        if receipt.shard and not 1 <= receipt.shard.index <= receipt.shard.count:
            raise msgspec.ValidationError(f"there is no shard {receipt.shard.index}/{receipt.shard.count}")
    except FileNotFoundError as error:
        raise FalsifyError(f"There is no receipt at {path}. `falsify prove` or `falsify check` writes one.") from error
    except OSError as error:
        raise FalsifyError(f"Cannot read the receipt {path}: {error.strerror}.") from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise FalsifyError(
            f"{path} is damaged, or is not a falsify receipt: {one_line(str(error))}. "
            "`falsify prove` or `falsify check` writes one to reports/falsify.json."
        ) from error
    return receipt


def _decode(text: str) -> Receipt:
    document = msgspec.json.decode(text, type=dict[str, Any])
    if document.get("kind") == "discover":
        for row in msgspec.convert(document.get("mutants"), list):
            if isinstance(row, dict) and row.get("verdict") == CAUGHT:
                row["verdict"] = "proved"
    return msgspec.convert(document, Receipt)


def inputs_digest(inputs: Mapping[str, str | None]) -> str:
    """One digest for a set of files, each with its own digest or with None if it is absent."""
    listing = "".join(f"{path}\0{digest or ''}\0" for path, digest in sorted(inputs.items()))
    return sha256(listing.encode(errors="backslashreplace")).hexdigest()
