"""Edits: bytes in, bytes out. Nothing here reads or writes a file, and a parser is imported only when it is needed."""

from falsify.languages.candidate import Candidate
from falsify.languages.language import Language, language_of
from falsify.languages.model import BadSnippet, FileChange, Mutation, Sources, Stale
from falsify.languages.mutation import reach_markers, resolve, validate
from falsify.languages.outline import Statement
from falsify.languages.queries import Guard, Place, generate, guards, matches, outline, scope_at
from falsify.languages.source import decode, is_python

__all__ = [
    "BadSnippet",
    "Candidate",
    "FileChange",
    "Guard",
    "Language",
    "Mutation",
    "Place",
    "Sources",
    "Stale",
    "Statement",
    "decode",
    "generate",
    "guards",
    "is_python",
    "language_of",
    "matches",
    "outline",
    "reach_markers",
    "resolve",
    "scope_at",
    "validate",
]
