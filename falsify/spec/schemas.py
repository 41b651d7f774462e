"""JSON Schemas, made from the structs that read and write each kind of file."""

import ast
import inspect
import json
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import msgspec

from falsify.model import Config, receipt
from falsify.model.receipt import Receipt
from falsify.spec.tables import Spec

MODELS: dict[str, type[msgspec.Struct]] = {"spec": Spec, "config": Config, "receipt": Receipt}


def render(name: str) -> str:
    """The text of `schemas/NAME.schema.json`."""
    model = MODELS[name]
    definitions = msgspec.json.schema(model)["$defs"]
    for struct in definitions.keys() & receipt.__all__:
        for field, description in _field_docstrings(getattr(receipt, struct)):
            definitions[struct]["properties"][field]["description"] = description
    root = definitions.pop(model.__name__)
    if model is Config:
        root["properties"] |= {key.replace("_", "-"): value for key, value in root["properties"].items()}
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **root, "$defs": definitions}
    schema["title"] = f"falsify {name}"
    return json.dumps(schema if model is Receipt else _for_toml(schema), indent=2) + "\n"


def _field_docstrings(struct: type) -> Iterator[tuple[str, str]]:
    """The fields, inherited ones too, that have a string below them in the source, each with that string."""
    for base in struct.__mro__[: struct.__mro__.index(msgspec.Struct)]:
        for statement, below in pairwise(ast.parse(inspect.getsource(base)).body[0].body):  # type: ignore[attr-defined]
            match statement, below:
                case ast.AnnAssign(target=ast.Name(id=field)), ast.Expr(value=ast.Constant(value=str(text))):
                    yield field, text


def _for_toml(node: Any) -> Any:
    """TOML has no null, so an editor should neither offer it nor show it as a default."""
    if isinstance(node, list):
        return [_for_toml(item) for item in node if item != {"type": "null"}]
    if not isinstance(node, dict):
        return node
    table = {key: _for_toml(value) for key, value in node.items() if value is not None}
    if len(table.get("anyOf", ())) == 1:
        return table.pop("anyOf")[0] | table
    return table
