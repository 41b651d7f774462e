"""Receipts, rendered. A format is a module with `render(receipt)`, and `show(receipt)` if it does more than print."""

from importlib import import_module
from pathlib import Path
from types import ModuleType

from falsify.model.errors import FalsifyError, did_you_mean
from falsify.model.receipt import Receipt
from falsify.model.stored import PATCH_PATH, RECEIPT_PATH, TABLE_PATH
from falsify.report.output import print_document
from falsify.report.progress import stop_heartbeat
from falsify.system.files import write_atomic

# Modules by name, so that a run pays only for the formats that it uses.
FORMATS = {
    "text": "falsify.report.text",
    "markdown": "falsify.report.markdown",
    "json": "falsify.report.json",
    "junit": "falsify.report.junit",
    "stryker": "falsify.report.stryker",
    "github": "falsify.report.github",
    "html": "falsify.report.html.page",
}


def render(receipt: Receipt, format: str = "text") -> str:
    """The document, which depends on the receipt alone."""
    document: str = _module(format).render(receipt)
    return document


def show(receipt: Receipt, format: str) -> None:
    """Write the document to standard output."""
    module = _module(format)
    stop_heartbeat()
    if hasattr(module, "show"):
        module.show(receipt)
    else:
        print_document(module.render(receipt))


def save(receipt: Receipt, root: Path) -> None:
    """Write the receipt, its table and its suggested tests under `root`. An earlier run's suggestions are removed."""
    write_atomic(root / RECEIPT_PATH, render(receipt, "json").encode())
    write_atomic(root / TABLE_PATH, render(receipt, "markdown").encode())
    if receipt.patch:
        write_atomic(root / PATCH_PATH, receipt.patch.encode(errors="surrogateescape"))
    elif (root / PATCH_PATH).is_file():
        (root / PATCH_PATH).unlink()


def _module(format: str) -> ModuleType:
    if format not in FORMATS:
        raise FalsifyError(f"There is no format `{format}`.{did_you_mean(format, FORMATS)}")
    return import_module(FORMATS[format])
