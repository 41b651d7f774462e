"""The files that a mutant's edits have touched so far."""

from collections.abc import Sequence

from falsify.languages.model import Sources, Stale
from falsify.languages.source import Source, load
from falsify.languages.splices import Splice, compose, spliced
from falsify.model import Edit
from falsify.model.contents import WithMode


def mode_in(sources: Sources, path: str) -> int:
    """A file's mode as git records it, 0o755 or 0o644. Sources that are on a disk tell it by a method `mode`."""
    return 0o755 if getattr(sources, "mode", lambda _: 0)(path) & 0o100 else 0o644


class Draft:
    """One file on its way from `before` to `data`. An absent file has None for its bytes, and an empty text."""

    def __init__(self, workspace: "Workspace", path: str, data: bytes | None) -> None:
        self._workspace = workspace
        self.path = path
        self.before = self.data = data
        self.original = self.source = load(path, data or b"")
        self.splices: list[Splice] = []
        self.changes = 0
        """How many times it has been changed."""
        self.literal = False
        """Whether an edit of the text as such has been made, so that any change of bytes counts."""

    def apply(self, splices: Sequence[Splice]) -> None:
        source = self.source.with_text(spliced(self.source.text, splices))
        self.become(self._encode(source.text), source, splices)

    def become(self, data: bytes | None, source: Source, splices: Sequence[Splice]) -> None:
        self.changes += 1
        ranked = [splice._replace(rank=self._workspace.rank) for splice in splices]
        self.splices = compose(self.splices, self.source.text, ranked)
        self._set(data, getattr(self.data, "mode", None))
        self.source = source

    @property
    def mode(self) -> int:
        return self.data.mode if isinstance(self.data, WithMode) else mode_in(self._workspace.sources, self.path)

    def change_mode(self, mode: int) -> None:
        if mode != self.mode:
            self.changes += 1
            self._set(self.data, None if isinstance(self.data, WithMode) else mode)

    def _set(self, data: bytes | None, mode: int | None) -> None:
        self.data = None if data is None else WithMode(data, mode) if mode else bytes(data)

    def remove(self) -> None:
        self.become(None, self.source.with_text(""), [Splice(0, len(self.source.text), "")])

    def _encode(self, text: str) -> bytes:
        encoding = self.source.encoding
        try:
            data = text.encode(encoding, "surrogateescape")
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise Stale(
                f"`{self.path}` is encoded as {encoding}, which cannot hold `{character}`.",
                f"Write it in a string as `{ascii(character)[1:-1]}`, or save the file as UTF-8.",
            ) from None
        # A few encodings, such as cp932, have two spellings of one character.
        if self.source.text.encode(encoding, "surrogateescape") != bytes(self.data or b""):
            raise Stale(
                f"`{self.path}` cannot be written back as {encoding} without changing bytes outside the edit.",
                "Save the file as UTF-8.",
            )
        return data


class Workspace:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.drafts: dict[str, Draft] = {}
        self.rank = 0

    def draft(self, path: str) -> Draft:
        if path not in self.drafts:
            self.drafts[path] = Draft(self, path, self.sources.read(path))
        return self.drafts[path]

    def target(self, edit: Edit) -> Draft:
        """The edit's file, which must exist."""
        draft = self.draft(edit.file or "")
        if draft.data is None:
            raise Stale(f"There is no file `{edit.file}`.", "Set `file` to its path from the project root.", "", True)
        return draft

    def parsed(self, edit: Edit) -> Draft:
        """The edit's file, for an edit that needs its tree."""
        draft = self.target(edit)
        if draft.changes and not draft.source.parses and draft.original.parses:
            raise Stale(
                f"An earlier edit of this mutant leaves `{draft.path}` unable to parse.",
                "Mend that edit, or put it after this one.",
            )
        return draft
