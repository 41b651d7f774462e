"""Why a surviving mutant of `prove` is only listed, and is no finding."""

from typing import Literal

NoteCode = Literal[
    "wording",
    "documentation",
    "logging",
    "assert",
    "annotation",
    "pragma",
    "version",
    "argument",
    "unused",
    "platform",
    "older-gap",
]

NOTES: dict[NoteCode, str] = {
    "wording": "It is the wording of a message.",
    "documentation": "It is the wording of the documentation.",
    "logging": "It is logging.",
    "assert": "It is an `assert`, which holds unless the code is already wrong.",
    "annotation": "It is an annotation.",
    "pragma": "It is marked `pragma: no mutate`.",
    "version": "It is the project's version number.",
    "argument": "It is an argument of a new call, and no input is known on which it matters.",
    "unused": "It removes code that nothing calls.",
    "platform": "It tests the platform, which is always the same here.",
    "older-gap": "The tests missed this before the change too.",
}
