"""The tree between a receipt and its text, Markdown or HTML. It holds what is said, and no format's markup.

A "sentence" here is prose in which backtick spans hold users' text, as in `model.words`. Other strings are plain.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Standing = Literal["finding", "open", "proof", "accepted"]
"""How a report marks a result. One that is `open` fails no run, and yet proves nothing."""


@dataclass(frozen=True)
class Paragraph:
    """A sentence, which may open with a label such as "Fix"."""

    sentence: str
    label: str = ""
    tone: Literal["plain", "warning", "quiet"] = "plain"


@dataclass(frozen=True)
class Code:
    """Preformatted text."""

    text: str
    language: Literal["text", "diff"] = "text"


@dataclass(frozen=True)
class ShellCommand:
    """A command to copy. `purpose` is a phrase that says when to run it."""

    purpose: str
    text: str


@dataclass(frozen=True)
class Bullets:
    """A list of sentences, below a title."""

    title: str
    sentences: Sequence[str]


@dataclass(frozen=True)
class Facts:
    """Short sentences, by title."""

    by_title: dict[str, str]


@dataclass(frozen=True)
class FailureOutput:
    """How one test failed. `title` is a sentence, and `text` the traceback."""

    title: str
    text: str


Block = Paragraph | Code | ShellCommand | Bullets | Facts | FailureOutput


@dataclass(frozen=True)
class Explanation:
    """All that is said of one result: `advice` is what happened and what to do, and `evidence` what bears that out.

    `name` is a sentence, and `source` the spec that declares it. A terminal has room only for the advice of those
    results that are `notable`.
    """

    name: str
    verdict: str
    standing: Standing
    advice: Sequence[Block]
    evidence: Sequence[Block] = ()
    source: str = ""
    notable: bool = True


@dataclass(frozen=True)
class Cell:
    """A sentence, with an optional word in bold before it.

    `detail` is a further sentence, for a format that does not go on to explain the result in full.
    """

    text: str = ""
    strong: str = ""
    detail: str = ""


@dataclass(frozen=True)
class TableRow:
    """`name` is a sentence. `id` is shown below it, for a reader who needs to refer to this result."""

    standing: Standing
    verdict: str
    name: str
    cells: Sequence[Cell]
    id: str = ""


@dataclass(frozen=True)
class Table:
    """The first title is that of the names, and the findings are the first rows. `footer` holds for all the rows.

    A table `is_prose` if its cells are whole sentences, which a terminal shows as paragraphs.
    """

    titles: Sequence[str]
    rows: Sequence[TableRow]
    footer: Sequence[Paragraph] = ()
    is_prose: bool = False


@dataclass(frozen=True)
class Section:
    """Explanations below a heading. One that is `folded` is detail, which a reader opens at will."""

    heading: str
    explanations: Sequence[Explanation]
    folded: bool = False


@dataclass(frozen=True)
class Document:
    """A whole report, in the order of its fields. `answer` is the headline's bold start, and `facts` the rest."""

    answer: str
    facts: str
    standing: Standing
    caveats: Sequence[Paragraph]
    tables: Sequence[Table]
    remarks: Sequence[Block]
    sections: Sequence[Section]
    provenance: Sequence[Block]
