"""A spec as it is typed. These structs both validate it and make its JSON Schema."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from falsify.model import Argument, Command, Count, Expect, Seconds, Text, about

Tests = Text | Annotated[tuple[Text, ...], Meta(min_length=1)]


class Change(Struct, frozen=True, forbid_unknown_fields=True):
    """Python code to find, and the code that takes its place."""

    old: Text = field(name="from")
    new: Text = field(name="to")


class TextChange(Struct, frozen=True, forbid_unknown_fields=True):
    """Characters to find, and those that take their place."""

    old: Annotated[str, Meta(min_length=1)] = field(name="from")
    new: str = field(name="to")


DeleteGuard = Annotated[Text | None, about("Remove the `if`, `elif`, `assert` or filter that has this condition.")]
Reroute = Annotated[Change | None, about("Make a use of one name refer to another, which may be `pkg.mod:Name`.")]
Replace = Annotated[Change | None, about("Put other code in place of an expression, statements, argument or item.")]
Delete = Annotated[Text | None, about("Take out these statements, or this decorator, item, operand or handler.")]
Unwrap = Annotated[Text | None, about("Keep only the body of this `with`, `if`, or `try` (give its `except`).")]
Swap = Annotated[tuple[Text, Text] | None, about("Exchange these two statements or expressions.")]
Stub = Annotated[Text | None, about("Make the function that `in` names return this expression at once.")]
Revert = Annotated[Text | None, about("Take the file, or what `in` names, from this git revision.")]
LiteralText = Annotated[TextChange | None, about("Change exact characters, in a file of any kind.")]
Patch = Annotated[Text | None, about("Apply this unified diff. The path starts at the spec's folder.")]


class Place(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    file: Annotated[Text | None, about("The file to edit, from the project root.")] = None
    scope: Annotated[Text | None, about("Look only in this def or class, such as `Cart.total`.")] = field(
        default=None, name="in"
    )
    occurrence: Annotated[Count | Literal["all"] | None, about("Which of several matches, from 1, or `all`.")] = None


class EditTable(Place, frozen=True, kw_only=True):
    """One of a mutant's several edits."""

    delete_guard: DeleteGuard = None
    reroute: Reroute = None
    replace: Replace = None
    delete: Delete = None
    unwrap: Unwrap = None
    swap: Swap = None
    stub: Stub = None
    revert: Revert = None
    text: LiteralText = None
    patch: Patch = None


class Defaults(Place, frozen=True, kw_only=True):
    why: Annotated[str | None, about("The behaviour that this mutant breaks, for readers of the report.")] = None
    falsifier: Annotated[Tests | None, about("The tests that must fail. `*` matches any characters.")] = None
    failures: Annotated[Count | Literal["any"] | None, about("The number of failed tests among those named.")] = None
    also_fails: Annotated[Tests | None, about("Other tests that are allowed to fail.")] = None
    fails_with: Annotated[Text | None, about("Text required in each falsifier's exception type or message.")] = None
    fails_at: Annotated[Text | None, about("Text required in the statement at which each falsifier fails.")] = None
    expect: Annotated[Expect | None, about("`red`: falsifiers fail. `hang`: one overruns. `green`: all pass.")] = None
    suite: Annotated[Text | tuple[Text, ...] | None, about("The runner's arguments, which choose the tests.")] = None
    runner: Annotated[Text | Command | None, about("`pytest`, `cargo`, a configured runner's name, or a table.")] = None
    timeout: Annotated[Seconds | None, about("Seconds that one run of the suite may take.")] = None
    env: Annotated[dict[str, Argument] | None, about("Environment variables for the tests.")] = None


class MutantTable(Defaults, frozen=True, kw_only=True):
    """A deliberate break, and what it must do to the tests."""

    id: Annotated[Text, about("A name that no other mutant of the project has.")]
    delete_guard: DeleteGuard = None
    reroute: Reroute = None
    replace: Replace = None
    delete: Delete = None
    unwrap: Unwrap = None
    swap: Swap = None
    stub: Stub = None
    revert: Revert = None
    text: LiteralText = None
    patch: Patch = None
    edit: Annotated[tuple[EditTable, ...], Meta(min_length=1), about("Edits that are made together.")] = ()


class Spec(Defaults, frozen=True, kw_only=True):
    """A file in `mutants/`. Its other keys apply to each mutant that does not set them itself."""

    mutant: Annotated[tuple[MutantTable, ...], about("The mutants, each under a `[[mutant]]` header.")] = ()
