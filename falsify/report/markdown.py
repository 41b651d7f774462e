"""The document as Markdown for a PR, cut to fit GitHub's limit."""

from collections.abc import Iterable, Sequence

from falsify.model.receipt import Receipt
from falsify.model.words import code, ends, plural, shorten, shorten_sentence
from falsify.report import gfm, layout, plain
from falsify.report.document import (
    Block,
    Bullets,
    Cell,
    Code,
    Explanation,
    Facts,
    FailureOutput,
    Paragraph,
    Section,
    ShellCommand,
    Table,
    TableRow,
)

MARKS = {"finding": "❌", "open": "⚠️", "proof": "✅", "accepted": "➖"}  # noqa: RUF001
_RESERVE = 1200
"""Room for table heads, `<details>` tags and the note on what was left out."""
_SENTENCE_LENGTH = 1000
_COMMAND_LENGTH = 4000


class _Room:
    """The space that is left, handed out in order of importance."""

    def __init__(self, left: int) -> None:
        self.left = left

    def take(self, blocks: Iterable[str], gap: int = 4) -> list[str]:
        """The blocks before the first that does not fit. Those after it are never rendered."""
        taken = []
        for block in blocks:
            if (size := gfm.size(block) + gap) > self.left:
                break
            self.left -= size
            taken.append(block)
        return taken


def render(receipt: Receipt, limit: int = gfm.BODY_LIMIT) -> str:
    """The document, under `limit` unless even the headline is over it."""
    document = layout.document(receipt)
    top = [f"**{document.answer}**{document.facts}", *map(_block, document.caveats)]
    room = _Room(limit - _RESERVE - gfm.size("\n\n".join(top)))
    # Without its source no figure can be checked, so the provenance is the one detail that comes before rows,
    # unless it would crowd them out.
    source = _blocks(document.provenance)
    provenance = room.take([source]) if gfm.size(source) < room.left // 4 else []
    tables, left_out = _tables(document.tables, room)
    remarks = room.take(map(_block, document.remarks))
    sections, unexplained = _sections(document.sections, room)
    left_out += [
        _some(len(document.remarks) - len(remarks), "{}", "note"),
        _some(unexplained, "the details of {}", "result"),
        "" if provenance else "the provenance",
    ]
    sections += [gfm.folded("Provenance, and the command that reproduces this", provenance)] if provenance else []
    return "\n\n".join(filter(None, [*top, *tables, *remarks, _omissions(receipt, left_out), *sections])) + "\n"


def _tables(tables: Sequence[Table], room: _Room) -> tuple[list[str], list[str]]:
    """The tables, and phrases for what they lack. Proofs are made brief, then all rows, before any row goes."""
    ranked = [(number, row) for number, table in enumerate(tables) for row in table.rows]
    ranked.sort(key=lambda pair: pair[1].standing != "finding")
    room.left -= sum(gfm.size(_blocks(table.footer)) for table in tables)
    findings = sum(row.standing == "finding" for _, row in ranked)
    for full in dict.fromkeys([len(ranked), findings, 0]):
        trial = _Room(room.left)
        taken = trial.take((_row(row, is_brief=at >= full) for at, (_, row) in enumerate(ranked)), gap=2)
        if len(taken) == len(ranked):
            break
    room.left = trial.left if len(taken) == len(ranked) else 0
    shown = []
    for number, table in enumerate(tables):
        if lines := [text for text, (owner, _) in zip(taken, ranked, strict=False) if owner == number]:
            shown += ["\n".join([gfm.head(["", *table.titles]), *lines]), _blocks(table.footer)]
    return shown, [
        _some(findings - len(taken), "{} of failures", "row"),
        _some(len(ranked) - max(findings, len(taken)), "{} of proofs", "row"),
        _some(len(taken) - full, "all but the verdict in {}", "row"),
    ]


def _row(row: TableRow, is_brief: bool) -> str:
    cells = [Cell() if is_brief else cell for cell in row.cells]
    if all(cell == Cell() for cell in cells):
        cells[-1] = Cell(row.verdict) if row.standing == "proof" else Cell(strong=row.verdict)
    name = gfm.sentence(row.name) + (f"<br>id {code(shorten(row.id, 300))}" if row.id else "")
    return gfm.row([MARKS[row.standing], name, *map(_cell, cells)])


def _cell(cell: Cell) -> str:
    text = gfm.sentence(". ".join(filter(None, [cell.text, cell.detail])))
    return ": ".join(filter(None, [cell.strong and f"**{cell.strong}**", text]))


def _sections(sections: Sequence[Section], room: _Room) -> tuple[list[str], int]:
    """The sections, and how many explanations they lack. None is shown after one that did not fit."""
    shown, left_out = [], 0
    for section in sections:
        taken = [] if left_out else room.take(map(_explanation, section.explanations))
        left_out += len(section.explanations) - len(taken)
        if taken:
            shown += [gfm.folded(section.heading, taken)] if section.folded else [f"### {section.heading}", *taken]
    return shown, left_out


def _explanation(explanation: Explanation) -> str:
    """Of the failures, only the first has its output shown."""
    source = f" in {code(shorten(explanation.source, 300))}" if explanation.source else ""
    blocks = [*explanation.advice, *explanation.evidence]
    further = [at for at, block in enumerate(blocks) if isinstance(block, FailureOutput)][1:]
    if further:
        titles = [block.title for block in blocks[further[0] : further[-1] + 1] if isinstance(block, FailureOutput)]
        blocks[further[0] : further[-1] + 1] = [Bullets("Other failures", titles)]
    heading = f"{shorten_sentence(explanation.name, _SENTENCE_LENGTH)}{source}: {explanation.verdict}"
    return f"#### {gfm.sentence(heading)}\n\n{_blocks(blocks)}"


def _blocks(blocks: Iterable[Block]) -> str:
    return "\n\n".join(filter(None, map(_block, blocks)))


def _block(block: Block) -> str:
    """Each block is bounded, so that no one of them fills a PR body."""
    match block:
        case Paragraph(sentence, label, tone):
            text = (f"**{label}:** " if label else "") + _sentence(sentence)
            return {"plain": text, "warning": f"> {gfm.sentence(sentence)}", "quiet": f"<sub>{text}</sub>"}[tone]
        case Code(text, language):
            return gfm.block(ends(text), language) if text.strip() else ""
        case ShellCommand(purpose, text):
            return f"{purpose}:\n{gfm.block(shorten(text, _COMMAND_LENGTH), 'sh')}"
        case Bullets(title, sentences):
            return "\n".join([f"**{title}:**", *(f"- {_sentence(each)}" for each in plain.first_few(sentences))])
        case Facts(by_title):
            return " · ".join(f"**{title}:** {_sentence(fact)}" for title, fact in by_title.items())
        case FailureOutput(title, text):
            return _sentence(title) + (f"\n{gfm.block(ends(text, lines=12, length=900))}" if text.strip() else "")


def _sentence(words: str) -> str:
    return gfm.sentence(shorten_sentence(words, _SENTENCE_LENGTH))


def _some(count: int, phrase: str, noun: str) -> str:
    return phrase.format(plural(count, noun)) if count > 0 else ""


def _omissions(receipt: Receipt, left_out: Sequence[str]) -> str:
    if not any(left_out):
        return ""
    listed = "; ".join(filter(None, left_out))
    command = "discover" if receipt.kind == "discover" else "report"
    return f"> To fit GitHub's size limit, this table left out {listed}. `falsify {command} --format html` has it all."
