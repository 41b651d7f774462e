"""Standard output, for documents that a program will read."""

import io
import sys


def print_document(document: str) -> None:
    """Write UTF-8, which JSON, our XML and GitHub all call for, whatever the locale says."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    sys.stdout.write(document)
    sys.stdout.flush()
