"""The document for a terminal: the tables, what to do about each finding, and the answer where the eye lands."""

from collections.abc import Iterable, Iterator, Sequence

from falsify.model.receipt import Receipt
from falsify.model.words import ends, pieces
from falsify.report import layout, plain
from falsify.report.document import (
    Block,
    Bullets,
    Code,
    Document,
    Explanation,
    Paragraph,
    ShellCommand,
    Table,
    TableRow,
)
from falsify.report.terminal import DEFAULT_WIDTH, Piece, Screen

_COLOURS = {"finding": "bold red", "open": "bold yellow", "proof": "green", "accepted": "cyan"}
_TONES = {"plain": "", "warning": "yellow", "quiet": "dim"}
_READABLE = 36
"""The fewest columns in which an edit or an outcome reads well."""
_NEEDS_ITS_TITLE = ("must go red", "before", "command", "status", "to mend it")
_ONE_SCREEN = 40


def render(receipt: Receipt, width: int = DEFAULT_WIDTH) -> str:
    return _fill(Screen(width), receipt).plain()


def show(receipt: Receipt) -> None:
    _fill(Screen(), receipt).print()


def _fill(out: Screen, receipt: Receipt) -> Screen:
    document = layout.document(receipt)
    leads_with_answer = receipt.kind != "check"
    if leads_with_answer:
        _headline(out, document)
    for table in document.tables:
        (_paragraphs if table.is_prose else _columns)(out, table)
        _spaced(out, table.footer)
    _spaced(out, document.remarks)
    for section in document.sections:
        if not section.folded:
            out.gap()
            out.line((section.heading, "bold underline"))
        for explanation in section.explanations:
            if explanation.notable:
                _explanation(out, explanation)
    _spaced(out, document.caveats)
    if not leads_with_answer or out.plain().count("\n") > _ONE_SCREEN:
        _headline(out, document)
    return out


def _headline(out: Screen, document: Document) -> None:
    style = "bold green" if document.standing == "proof" else _COLOURS[document.standing]
    out.gap()
    if len(document.answer + document.facts) <= out.width:
        out.line((document.answer, style), document.facts)
    else:
        out.paragraph((document.answer, style))
        lines = [""]
        for fact in document.facts.lstrip(" ·").split(" · "):
            if lines[-1] and len(f"{lines[-1]} · {fact}") > out.width:
                lines.append("")
            lines[-1] += f" · {fact}" if lines[-1] else fact
        for line in lines:
            out.paragraph(line)


def _paragraphs(out: Screen, table: Table) -> None:
    """Each row as a heading, with its cells below. The title of the first cell heads them all."""
    out.gap()
    out.line((table.titles[1].capitalize(), "bold underline"))
    for row in table.rows:
        out.gap()
        name = (_bare(row.name), "bold"), ": ", (row.verdict, _COLOURS[row.standing])
        out.line(*name, (f" (id {row.id})" if row.id else "", "dim"))
        for title, fact in zip(table.titles[1:], _facts(row), strict=True):
            out.paragraph(fact and _titled(title.capitalize(), fact), indent=2)


def _columns(out: Screen, table: Table) -> None:
    """One column a fact where there is room. Otherwise the facts are stacked beside the name, or else below it."""
    out.gap()
    name_title, *titles = table.titles
    verdicts: list[Piece] = [(row.verdict, _COLOURS[row.standing]) for row in table.rows]
    names: list[Piece] = [(_bare(row.name), "bold") for row in table.rows]
    facts = [list(_facts(row)) for row in table.rows]
    room = out.width - max(len("verdict"), *(len(row.verdict) for row in table.rows))
    room -= max(len(name_title), *(len(name[0]) for name in names)) + 4
    needed = [_width_needed(column) for column in zip(titles, *facts, strict=True)]
    if sum(width + 2 for width in needed) <= room:
        spread: list[list[Piece]] = [
            [verdict, name, *each] for verdict, name, each in zip(verdicts, names, facts, strict=True)
        ]
        out.table(["verdict", *table.titles], ([[piece] for piece in row] for row in spread), unwrapped=2)
        return
    stacks = [[_titled(*pair) for pair in zip(titles, each, strict=True) if pair[1]] for each in facts]
    stacked = zip(verdicts, names, stacks, strict=True)
    if room >= max(_READABLE, *needed):
        title = "edit and outcome" if name_title == "mutant" else "outcome"
        beside: list[list[list[Piece]]] = [[[verdict], [name], [*stack]] for verdict, name, stack in stacked]
        out.table(["verdict", name_title, title], beside, unwrapped=2)
    else:
        out.table(["verdict", name_title], ([[verdict], [name, *stack]] for verdict, name, stack in stacked))


def _width_needed(sentences: Sequence[str]) -> int:
    """The fewest columns in which these read well, with no word cut in two."""
    longest_word = max((len(word) for sentence in sentences for word in sentence.split()), default=0)
    return max(longest_word, min(_READABLE, max(map(len, sentences))))


def _facts(row: TableRow) -> Iterator[str]:
    """The verdict has a place of its own here, so no cell repeats it."""
    for cell in row.cells:
        yield ": ".join(filter(None, [cell.strong if cell.strong != row.verdict else "", cell.text]))


def _titled(title: str, fact: str) -> str:
    """With no column of its own, a fact that does not speak for itself needs its title."""
    return f"{title}: {fact}" if title.lower().startswith(_NEEDS_ITS_TITLE) else fact


def _bare(sentence: str) -> str:
    """A name without its backticks."""
    return "".join(part for part, _ in pieces(sentence))


def _explanation(out: Screen, explanation: Explanation) -> None:
    out.gap()
    verdict = explanation.verdict, _COLOURS[explanation.standing]
    source = f" ({explanation.source})" if explanation.source else "", "dim"
    if len(list(pieces(explanation.name))) == 1:  # an id, which may be copied
        out.line((_bare(explanation.name), "bold"), ": ", verdict, source)
    else:
        out.paragraph((explanation.name, "bold"), ": ", verdict, source)
    for block in explanation.advice:
        _block(out, block, 2)


def _spaced(out: Screen, blocks: Iterable[Block]) -> None:
    for block in blocks:
        out.gap()
        _block(out, block, 0)


def _block(out: Screen, block: Block, indent: int) -> None:
    match block:
        case Paragraph(sentence, label, tone):
            out.paragraph((f"{label}: {sentence}" if label else sentence, _TONES[tone]), indent=indent)
        case Code(text, "diff"):
            out.verbatim(ends(text, lines=24), indent + 2, is_diff=True)
        case Code(text):
            out.verbatim(ends(text, lines=60, length=12_000), indent + 2)
        case ShellCommand(purpose, text):
            out.line(f"{' ' * indent}{purpose}: ", (text, "cyan"))
        case Bullets(title, sentences):
            out.line(f"{' ' * indent}{title}:")
            for sentence in plain.first_few(sentences):
                out.paragraph(sentence, indent=indent + 2)
        case _:
            out.verbatim(plain.lines([block]), indent)
