"""Writing falsify's own files so that a reader never sees half of one."""

import os
from pathlib import Path

from falsify.errors import FalsifyError


def write_atomic(path: Path, data: bytes) -> None:
    """Replace `path` in one step, keeping its mode. A link at `path` is replaced, never followed."""
    draft = path.with_name(f".{path.name[:100]}.{os.urandom(6).hex()}.falsify-draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(data)
            if path.is_file():
                draft.chmod(path.stat().st_mode)
            draft.replace(path)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise
    except OSError as error:
        raise FalsifyError(f"Cannot write {path}: {error.strerror}.") from error
