"""Text for a terminal. rich lays out the tables, wraps the sentences and adds the colour."""

import io
import os
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from falsify.model.words import SPAN, one_line, preformatted

if TYPE_CHECKING:
    import rich.text

DEFAULT_WIDTH = 100
Piece = str | tuple[str, str]
"""Any text, alone or with the name of a rich style. It is never read as markup."""

_DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}
# Stands for a space at which no line may break. `one_line` leaves none of these in users' text.
_GLUE = "\ufffe"
_LONGEST_GLUED_IN_A_TABLE = 40


class Screen:
    """Collects lines for a terminal of `width` columns: by default this one, or as many as `COLUMNS` asks for."""

    def __init__(self, width: int | None = None) -> None:
        from rich.console import Console  # shell completion loads every command, and prints no table

        self.width = width or shutil.get_terminal_size((DEFAULT_WIDTH, 0)).columns
        colours = "auto" if sys.stdout.isatty() and not os.environ.get("NO_COLOR") else None
        self._console = Console(width=self.width, color_system=colours)  # type: ignore[arg-type]
        self._lines: list[rich.text.Text] = []

    def line(self, *pieces: Piece) -> None:
        """One line that is never wrapped, such as a command to copy."""
        self._lines.append(_text(pieces, glued=0))

    def gap(self) -> None:
        """A blank line, unless this is the start or there is one already."""
        if self._lines and self._lines[-1].plain:
            self.line()

    def paragraph(self, *pieces: Piece, indent: int = 0) -> None:
        """Sentences, wrapped at spaces outside backtick spans. Empty ones add nothing."""
        from rich.cells import cell_len

        text = _text([_unbroken(piece) for piece in pieces], glued=sys.maxsize)
        if words := text.plain.split():
            # rich would cut a word that is wider than the line, and that may be a command or a test's id.
            for line in text.wrap(self._console, max(self.width - indent, *map(cell_len, words))):
                line.pad_left(indent)
                self._add(line)

    def verbatim(self, content: str, indent: int = 4, is_diff: bool = False) -> None:
        """Code or output, which is never wrapped. Empty content adds nothing."""
        from rich.text import Text

        for line in preformatted(content).split("\n") if content.strip() else []:
            style = _DIFF_STYLES.get(line[:1], "") if is_diff else ""
            self._lines.append(Text(" " * indent + line if line else "", style))

    def table(self, titles: Sequence[str], rows: Iterable[Sequence[Sequence[Piece]]], unwrapped: int = 0) -> None:
        """A table in which a cell is a list of sentences, one below another. The first columns may be `unwrapped`."""
        from rich.table import Column, Table
        from rich.text import Text

        columns = [Column(_text([(title, "bold underline")], glued=0), overflow="fold") for title in titles]
        for column in columns[:unwrapped]:
            column.no_wrap = True
        table = Table(*columns, box=None, pad_edge=False, header_style="")
        for row in rows:
            cells = ([_text([_unbroken(piece)], _LONGEST_GLUED_IN_A_TABLE) for piece in cell] for cell in row)
            table.add_row(*(Text("\n").join(filter(None, cell)) for cell in cells))
        for segments in self._console.render_lines(table, pad=False):
            self._add(Text.assemble(*((segment.text, segment.style or "") for segment in segments)))

    def plain(self) -> str:
        return "".join(f"{line.plain}\n" for line in self._lines)

    def print(self) -> None:
        """Write to standard output, in colour if that is a terminal and `NO_COLOR` is not set."""
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        if self._console.color_system:
            self._console.print(*self._lines, sep="\n", soft_wrap=True)
        else:
            sys.stdout.write(self.plain())
        sys.stdout.flush()

    def _add(self, line: "rich.text.Text") -> None:
        line.rstrip()
        line.plain = line.plain.replace(_GLUE, " ")
        self._lines.append(line)


def _unbroken(piece: Piece) -> Piece:
    return piece.replace("\n", " ") if isinstance(piece, str) else (piece[0].replace("\n", " "), piece[1])


def _text(pieces: Iterable[Piece], glued: int) -> "rich.text.Text":
    """The pieces on one line, in which spans of up to `glued` characters count as one word."""
    from rich.text import Text

    def glue(span: re.Match[str]) -> str:
        return span[0].replace(" ", _GLUE) if len(span[0]) <= glued else span[0]

    text = Text()
    for piece in pieces:
        content, style = (piece, "") if isinstance(piece, str) else piece
        text.append(SPAN.sub(glue, one_line(content)), style)
    return text
