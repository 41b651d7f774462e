"""Edits: bytes in, bytes out. Nothing here reads or writes a file, and a parser is imported only when it is needed."""

from falsify.languages.candidate import REMOVAL_KINDS, Candidate, CandidateKind, Removal, RemovalKind
from falsify.languages.generating import generate, removals
from falsify.languages.language import Language, Region, language_of
from falsify.languages.model import BadSnippet, FileChange, Mutation, Sources, Stale
from falsify.languages.mutation import resolve, validate
from falsify.languages.outline import Note, Statement, walk
from falsify.languages.queries import (
    Guard,
    Place,
    guards,
    is_generated,
    matches,
    outline,
    platform_regions,
    scope_at,
)
from falsify.languages.rerouting import reroutes
from falsify.languages.source import decode, is_python

__all__ = [
    "REMOVAL_KINDS",
    "BadSnippet",
    "Candidate",
    "CandidateKind",
    "FileChange",
    "Guard",
    "Language",
    "Mutation",
    "Note",
    "Place",
    "Region",
    "Removal",
    "RemovalKind",
    "Sources",
    "Stale",
    "Statement",
    "decode",
    "generate",
    "guards",
    "is_generated",
    "is_python",
    "language_of",
    "matches",
    "outline",
    "platform_regions",
    "removals",
    "reroutes",
    "resolve",
    "scope_at",
    "validate",
    "walk",
]
