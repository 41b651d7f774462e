"""Why a value does not fit a struct. msgspec stops at the first cause and words it in JSON's terms."""

from collections.abc import Iterator
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import msgspec
from msgspec import inspect

from falsify.model import Command, Config
from falsify.model.errors import did_you_mean
from falsify.spec.document import KeyPath
from falsify.spec.quoting import quoted
from falsify.spec.tables import Change, EditTable, MutantTable, Spec, TextChange

Mismatch = tuple[KeyPath, str]

# Words that people guess, which are not near the real key in spelling.
_SYNONYMS = {
    "name": "id",
    "path": "file",
    "function": "in",
    "scope": "in",
    "test": "falsifier",
    "tests": "suite",
    "description": "why",
    "reason": "why",
    "old": "from",
    "new": "to",
    "command": "test",
    "ignore": "exclude",
    "workers": "jobs",
}


def mismatches(value: Any, annotation: Any, path: KeyPath) -> Iterator[Mismatch]:
    """Each innermost part of `value` that `annotation` does not allow, with a sentence on it."""
    if _fits(value, annotation):
        return
    for option in _options(annotation):
        inner = get_args(option)
        if isinstance(value, dict) and isinstance(option, type) and issubclass(option, msgspec.Struct):
            yield from _in_table(value, option, path)
            return
        if isinstance(value, dict) and get_origin(option) is dict:
            for key, item in value.items():
                yield from mismatches(item, inner[1], (*path, key))
            return
        if isinstance(value, list) and value and get_origin(option) is tuple and (... in inner or len(value) == 2):
            for index, item in enumerate(value):
                yield from mismatches(item, inner[0], (*path, index))
            return
    yield path, _wrong_value(value, annotation, path)


def _fits(value: Any, annotation: Any) -> bool:
    try:
        msgspec.convert(value, annotation)
    except msgspec.ValidationError:
        return False
    return True


def _options(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Annotated:
        return _options(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [option for member in get_args(annotation) for option in _options(member)]
    return [annotation]


def _keys(shape: type[msgspec.Struct]) -> tuple[str, ...]:
    return shape.__struct_encode_fields__


def _in_table(table: dict[str, Any], shape: type[msgspec.Struct], path: KeyPath) -> Iterator[Mismatch]:
    fields = {field.encode_name: field for field in msgspec.structs.fields(shape)}
    for key, value in table.items():
        if key in fields:
            yield from mismatches(value, fields[key].type, (*path, key))
        else:
            yield (*path, key), _unknown_key(key, shape)
    # A misspelt key is also a missing one, and one message is enough.
    if table.keys() <= fields.keys():
        for key, field in fields.items():
            if field.required and key not in table:
                yield path, f"{_label(path)} needs `{key}`."


def _unknown_key(key: str, shape: type[msgspec.Struct]) -> str:
    if shape is Spec and key in _keys(MutantTable):
        return f"`{key}` cannot be a default. Put it under a `[[mutant]]` header."
    if shape is EditTable and key in _keys(MutantTable):
        return f"`{key}` is a key of the mutant, not of one edit. Move it above the first `[[mutant.edit]]`."
    if shape in (Change, TextChange, Command) and key in _keys(MutantTable):
        return f"`{key}` does not belong in this table. Move it out, above the table's header if it has one."
    if shape in (Spec, MutantTable) and key in _keys(Config):
        return f"`{key}` is configuration. Move it to `[tool.falsify]` in pyproject.toml, or to falsify.toml."
    if shape is Config and key in ("tool", "falsify"):
        return "falsify.toml has its keys at the top. Remove this header, or this prefix from it."
    keys = _keys(shape)
    synonym = _SYNONYMS.get(key)
    hint = did_you_mean(synonym if synonym and synonym in keys else key[:100].lower(), keys)
    return f"unknown key {quoted(key)}.{hint or ' The keys here are ' + ', '.join(keys) + '.'}"


def _label(path: KeyPath) -> str:
    key = quoted(next(step for step in reversed(path) if isinstance(step, str)))
    if path[0] == "mutant" and len(path) == 2:
        return "each mutant"
    return f"item {path[-1] + 1} of {key}" if isinstance(path[-1], int) else key


def _wrong_value(value: Any, annotation: Any, path: KeyPath) -> str:
    if isinstance(value, dict) and path[-1] in ("mutant", "edit"):
        header = ".".join(step for step in path if isinstance(step, str))
        return f"`[{header}]` needs two pairs of brackets: `[[{header}]]`."
    if isinstance(value, str) and "\0" in value:
        return f"{_label(path)} cannot hold a NUL character."
    words = [word for option in _options(annotation) for word in get_args(option) if isinstance(word, str)]
    hint = did_you_mean(value[:100].lower(), words) if isinstance(value, str) else ""
    return f"{_label(path)} must be {_wanted(inspect.type_info(annotation))}, not {_given(value)}.{hint}"


def _wanted(info: inspect.Type) -> str:
    match info:
        case inspect.Metadata():
            return _wanted(info.type)
        case inspect.UnionType():
            return " or ".join(_wanted(member) for member in info.types if not isinstance(member, inspect.NoneType))
        case inspect.LiteralType():
            return " or ".join(f'"{word}"' for word in info.values)
        case inspect.StrType():
            return "a string with some text" if info.min_length else "a string"
        case inspect.IntType():
            return f"a whole number from {info.ge} to {info.le:,}"
        case inspect.FloatType():
            return f"a number of seconds above {info.gt:g} and up to {info.le:,.0f}"
        case inspect.TupleType():
            return "a list of two strings"
        case inspect.VarTupleType():
            items = "tables" if isinstance(info.item_type, inspect.StructType) else "strings"
            return f"a list of {'one or more ' if info.min_length else ''}{items}"
        case inspect.StructType() if required := [field.encode_name for field in info.fields if field.required]:
            return "a table with " + " and ".join(f"`{key}`" for key in required)
    return "a table"


def _given(value: Any) -> str:
    match value:
        case dict():
            return "a table"
        case list():
            return f"a list of {len(value)}" if value else "an empty list"
        case str():
            return f"the string {quoted(value)}" if value.strip() else "a blank string"
        case int() if abs(value) > 10**30:
            return "a number that large"
    return f"`{str(value).lower()}`"
