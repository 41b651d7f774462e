"""Files in memory, and short ways to edit them."""

from dataclasses import dataclass, field

import pytest

from falsify.languages import Stale, decode, resolve, validate
from falsify.model import Edit


def as_bytes(text):
    return text.encode() if isinstance(text, str) else text


@dataclass
class Files:
    now: dict
    then: dict = field(default_factory=dict)

    def read(self, path):
        return as_bytes(self.now.get(path))

    def at_revision(self, revision, path):
        return as_bytes(self.then.get(path))


def edit(kind, *args, file="m.py", scope=None, occurrence=None):
    return Edit(kind, args, None if kind == "patch" else file, scope, occurrence)


def mutate(code, *edits):
    """The mutation of one file, whose sites are checked on the way."""
    for each in edits:
        validate(each)
    path = edits[0].file
    mutation = resolve(edits, Files({path: code}))
    before, after = mutation.files[path]
    assert with_sites(decode(path, before), mutation.sites) == decode(path, after)
    return mutation


def after(code, *edits):
    data = mutate(code, *edits).files[edits[0].file].after
    return data.decode() if isinstance(code, str) else data


def stale(code, *edits):
    with pytest.raises(Stale) as raised:
        resolve(edits, Files({edits[0].file: code}))
    return raised.value


def with_sites(text, sites):
    starts = [0]
    for line in text.encode().splitlines(keepends=True):
        starts.append(starts[-1] + len(line.decode()))
    spans = [
        (starts[site.line - 1] + site.column - 1, starts[site.end_line - 1] + site.end_column - 1, site.replacement)
        for site in sites
    ]
    for start, end, replacement in sorted(spans, reverse=True):
        text = text[:start] + replacement + text[end:]
    return text
