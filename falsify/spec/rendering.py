"""A mutant as TOML keys and values: the reverse of `mutant.MutantBuilder`."""

import json
import posixpath
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from falsify.model import Claim, Command, Config, Edit, Mutant
from falsify.model.forms import FORMS

Keys = dict[str, Any]
"""Values by key. None stands for a key that must not apply, even as a default."""

_WIDTH = 110


def claim_keys(claim: Claim) -> Keys:
    tests = list(claim.falsifiers)
    return {
        "expect": claim.expect,
        "falsifier": tests[0] if len(tests) == 1 else tests or None,
        "failures": claim.failures,
        "also_fails": list(claim.also_fails) or None,
        "fails_with": claim.fails_with,
        "fails_at": claim.fails_at,
    }


def mutant_keys(mutant: Mutant, config: Config) -> Keys:
    """Every key, in the order in which it reads best. Several edits are a list of Keys under `edit`."""
    suite = mutant.suite
    edits = [edit_keys(edit, mutant.spec) for edit in mutant.edits]
    names = (name for name, command in config.runners.items() if command == suite.runner)
    return {
        "id": mutant.id,
        "why": mutant.why,
        **(edits[0] if len(edits) == 1 else {}),
        "runner": next(names, _table(suite.runner)) if isinstance(suite.runner, Command) else suite.runner,
        "suite": list(suite.args) if mutant.suite_declared or mutant.claim.expect == "green" else None,
        "timeout": suite.timeout,
        "env": dict(suite.env) or None,
        **claim_keys(mutant.claim),
        **({"edit": edits} if len(edits) > 1 else {}),
    }


def edit_keys(edit: Edit, spec: str) -> Keys:
    """The keys of one edit, as the file `spec` would have them."""
    if edit.kind == "patch":
        return {"patch": posixpath.relpath(edit.args[0], posixpath.dirname(spec))}
    value: Any = edit.args[0]
    if len(edit.args) == 2:
        value = list(edit.args) if FORMS[edit.kind].shape == "pair" else {"from": edit.args[0], "to": edit.args[1]}
    return {"file": edit.file, "in": edit.scope, edit.kind: value, "occurrence": edit.occurrence}


def edit_text(edit: Edit) -> str:
    """An edit of one file as an inline table, which `falsify add --edit` takes."""
    return value_text({key: value for key, value in edit_keys(edit, "").items() if value is not None})


def _table(struct: msgspec.Struct) -> Keys:
    fields = msgspec.structs.asdict(struct).items()
    return {key: _table(value) if isinstance(value, msgspec.Struct) else value for key, value in fields if value}


def value_text(value: Any, fold: bool = True) -> str:
    """TOML 1.0, which every tool reads. With `fold`, a long list has one item a line."""
    if isinstance(value, str):
        if value.isprintable() and "'" not in value and ('"' in value or "\\" in value):
            return f"'{value}'"
        # A JSON string is a TOML string, once DEL is escaped. So is all else that cannot be seen.
        return "".join(map(_visible, json.dumps(value, ensure_ascii=False)))
    if isinstance(value, Mapping):
        pairs = (f"{_key_text(key)} = {value_text(item, False)}" for key, item in value.items())
        return "{ " + ", ".join(pairs) + " }"
    if isinstance(value, Sequence):
        items = [value_text(item, False) for item in value]
        line = f"[{', '.join(items)}]"
        return "[\n" + "".join(f"  {item},\n" for item in items) + "]" if fold and len(line) > _WIDTH else line
    return repr(value)


def _visible(character: str) -> str:
    number = ord(character)
    return character if character.isprintable() else f"\\u{number:04x}" if number < 0x10000 else f"\\U{number:08x}"


def _key_text(key: str) -> str:
    return key if key.isascii() and key.isidentifier() else value_text(key)


def lines(keys: Keys) -> str:
    return "".join(f"{key} = {value_text(value)}\n" for key, value in keys.items() if value is not None)


def table_text(keys: Keys) -> str:
    own = lines(keys | {"edit": None})
    return f"[[mutant]]\n{own}" + "".join(f"\n[[mutant.edit]]\n{lines(edit)}" for edit in keys.get("edit", ()))
