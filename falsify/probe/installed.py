"""Recognising a module as an installed copy of one of the project's, and not a stranger's of the same name."""

from __future__ import annotations

import os

from .channel import settings

_tops: dict[str, bool] = {}  # whether the project has anything of each top-level name
_verdicts: dict[tuple[str, str], bool] = {}


def source_of(name: str, origin: str) -> str | None:
    """The scratch file that the module `name`, found at `origin`, is a copy of."""
    top = name.partition(".")[0]
    if top not in _tops:
        _tops[top] = any(os.path.exists(f"{root}/{top}{end}") for root in settings.source_roots for end in ("", ".py"))
    if not _tops[top]:
        return None
    stem = "/" + name.replace(".", "/")
    tail = next((stem + end for end in ("/__init__.py", ".py") if origin.endswith(stem + end)), None)
    if tail is None or origin.startswith(settings.home):
        return None
    for root in settings.source_roots:
        for source in (f"{root}{stem}/__init__.py", f"{root}{stem}.py"):
            if os.path.isfile(source) and (root in settings.trusted_roots or _is_ours(origin[: -len(tail)], tail[1:])):
                return source
    return None


def _is_ours(site: str, path: str) -> bool:
    key = (site, os.path.dirname(path) or path)
    if key not in _verdicts:
        owner = _owner(site, path)
        if owner is None:
            _verdicts[key] = site.endswith("-packages")
        else:
            from_a_path = os.path.exists(f"{site}/{owner}/direct_url.json")
            _verdicts[key] = from_a_path or _name(owner) in settings.distributions
    return _verdicts[key]


def _owner(site: str, path: str) -> str | None:
    """The metadata folder of the distribution that installed `path`."""
    records = [name for name in os.listdir(site) if name.endswith("-info")] if os.path.isdir(site) else []
    top = path.partition("/")[0].removesuffix(".py").lower()
    for folder in sorted(records, key=lambda folder: _name(folder) != top):
        try:
            with open(f"{site}/{folder}/RECORD", "rb") as record:
                if b"\n" + os.fsencode(path) + b"," in b"\n" + record.read():
                    return folder
        except OSError:
            if _name(folder) == top:
                return folder
    return None


def _name(folder: str) -> str:
    return folder.removesuffix(".egg-info").partition("-")[0].lower().replace(".", "_")
