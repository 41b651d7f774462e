"""What the tests of other runners share."""

import os
import shutil

import pytest


def require(*programs, header=None):
    """Skip the test if a toolchain is missing. CI installs them all, so there it fails."""
    missing = [program for program in programs if not shutil.which(program)]
    folders = ("/usr/include", "/usr/local/include", "/opt/homebrew/include")
    if header and not any(os.path.exists(f"{folder}/{header}") for folder in folders):
        missing.append(header)
    if missing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {', '.join(missing)}")


def mutant(name, old, new, falsifier, more=""):
    return f"id = '{name}'\ntext = {{ from = '{old}', to = '{new}' }}\nfalsifier = {falsifier!r}\n{more}"
