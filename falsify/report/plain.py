"""Explanations as plain lines, for the formats that have one text field for each result."""

from collections.abc import Iterable, Iterator

from falsify.model.words import ends, preformatted
from falsify.report.document import Block, Bullets, Code, Explanation, Facts, FailureOutput, Paragraph, ShellCommand

_MOST_BULLETS = 20


def whole(explanation: Explanation) -> str:
    return lines([*explanation.advice, *explanation.evidence])


def lines(blocks: Iterable[Block]) -> str:
    return "\n".join(filter(None, (preformatted(line) for block in blocks for line in _lines(block))))


def first_few(sentences: Iterable[str]) -> list[str]:
    """The start of a long list, and how many more it has."""
    listed = list(sentences)
    return listed[:_MOST_BULLETS] + ([f"and {len(listed) - _MOST_BULLETS} more"] if listed[_MOST_BULLETS:] else [])


def _lines(block: Block) -> Iterator[str]:
    match block:
        case Paragraph(sentence, label):
            yield f"{label}: {sentence}" if label else sentence
        case Code(text):
            yield ends(text)
        case ShellCommand(purpose, text):
            yield f"{purpose}: {text}"
        case Bullets(title, sentences):
            yield f"{title}: {'; '.join(first_few(sentences))}"
        case Facts(by_title):
            yield from (f"{title}: {fact}" for title, fact in by_title.items())
        case FailureOutput(title, text):
            yield from (title, ends(text, lines=20, length=1500))
