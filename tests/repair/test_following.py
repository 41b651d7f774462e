"""Which edit `repair` proposes once code has changed. These use real git, and run no tests."""

import random
import shutil
from contextlib import nullcontext

import pytest

from falsify import languages, spec
from falsify.changes import similarity
from falsify.drift import merging
from falsify.drift.following import Lost
from falsify.drift.history import History
from falsify.drift.retargeting import EditDoesNotFit, retarget
from falsify.model import Edit
from falsify.pinning import last_proved
from falsify.scratch.listing import Listing
from falsify.scratch.sources import Folder

WITHDRAW = """\
def withdraw(balance, amount):
    if amount < 0:
        return None
    with lock:
        audit(balance)
        notify(amount)
    return balance - amount
"""
DEPOSIT = """

def deposit(balance, amounts):
    if amounts < 0:
        return None
    return balance + amounts
"""
BANK = WITHDRAW + DEPOSIT
NEGATIVE = "    if amount < 0:\n        return None\n"
GUARD = 'delete_guard = "amount < 0"'
SCOPED = f'in = "withdraw"\n{GUARD}'
RENAMED = WITHDRAW.replace("amount", "total")


def declare(box, keys, source=BANK, file="bank.py"):
    box.write({file: source, "mutants/bank.toml": f'[[mutant]]\nid = "m"\nfile = "{file}"\n{keys}\n'})


def change(box, *versions, commit=True):
    for version in versions:
        files = version if isinstance(version, dict) else {"bank.py": version}
        box.write({name: text for name, text in files.items() if text is not None})
        for name in (name for name, text in files.items() if text is None):
            (box.root / name).unlink()
        if commit:
            box.commit("rework")


def trail_of(box):
    project = spec.open_project(box.root)
    history = History(project.root, Listing(project.root, project.config), Folder(project.root, project.root))
    return retarget(history, spec.load(project)[0])


def followed(box, keys, *versions, source=BANK, file="bank.py"):
    declare(box, keys, source, file)
    box.commit()
    change(box, *versions[:-1])
    change(box, versions[-1], commit=False)
    return trail_of(box)


def edit(kind, *args, file="bank.py", scope=None, occurrence=None):
    return Edit(kind, args, file, scope, occurrence)


EXTRACTED = "def _is_fine(value):\n    if value < 0:\n        return None\n    return 1\n\n\n" + BANK.replace(
    NEGATIVE, "    _is_fine(amount)\n"
)
FOLLOWED = {
    "variable": (GUARD, [RENAMED + DEPOSIT], edit("delete_guard", "total < 0"), True),
    "def": (SCOPED, [BANK.replace("withdraw", "take")], edit("delete_guard", "amount < 0", scope="take"), True),
    "file, then names": (
        SCOPED,
        [{"bank.py": None, "app/money.py": BANK}, {"app/money.py": RENAMED + DEPOSIT}],
        edit("delete_guard", "total < 0", file="app/money.py", scope="withdraw"),
        True,
    ),
    "one def to another file": (
        GUARD,
        [{"bank.py": DEPOSIT, "out.py": WITHDRAW}],
        edit("delete_guard", "amount < 0", file="out.py"),
        True,
    ),
    "operand": (
        GUARD,
        [BANK.replace("amount < 0", "amount < 0 or bad")],
        edit("delete_guard", "amount < 0 or bad"),
        False,
    ),
    "a twin appears": (
        GUARD,
        [BANK.replace("amounts", "amount")],
        edit("delete_guard", "amount < 0", scope="withdraw"),
        True,
    ),
    "an earlier twin": (
        f"{GUARD}\noccurrence = 1",
        ["def fee(amount):\n    if amount < 0:\n        return 0\n\n\n" + BANK],
        edit("delete_guard", "amount < 0", scope="withdraw"),
        True,
    ),
    "extracted": (SCOPED, [EXTRACTED], edit("delete_guard", "value < 0", scope="_is_fine"), False),
    "now an expression": (
        GUARD,
        [BANK.replace(NEGATIVE, "    balance = pick(amount < 0, balance)\n")],
        edit("replace", "amount < 0", "False"),
        False,
    ),
    "turned round": (
        GUARD,
        [BANK.replace(NEGATIVE, "    if amount >= 0:\n        return pay(balance)\n")],
        edit("replace", "amount >= 0", "True"),
        False,
    ),
    "past a broken commit": (GUARD, ["def (", RENAMED], edit("delete_guard", "total < 0"), True),
    "put back": (GUARD, [BANK.replace(NEGATIVE, ""), RENAMED], edit("delete_guard", "total < 0"), False),
    "both sides of a replace": (
        'replace = { from = "balance - amount", to = "amount - balance" }',
        [RENAMED],
        edit("replace", "balance - total", "total - balance"),
        True,
    ),
    "a reworded replace": (
        'replace = { from = "amount < 0", to = "amount <= 0" }',
        [BANK.replace("amount < 0", "int(amount) < 0")],
        edit("replace", "int(amount) < 0", "int(amount) <= 0"),
        False,
    ),
    "delete": (
        'delete = "audit(balance)"',
        [BANK.replace("audit(balance", "audit(balance, 1")],
        edit("delete", "audit(balance, 1)"),
        False,
    ),
    "unwrap": (
        'unwrap = "with lock"',
        [BANK.replace("with lock", "with lock, door")],
        edit("unwrap", "with lock, door"),
        False,
    ),
    "swap": (
        'swap = ["audit(balance)", "notify(amount)"]',
        [RENAMED],
        edit("swap", "audit(balance)", "notify(total)"),
        True,
    ),
    "stub": ('in = "withdraw"\nstub = "0"', [BANK.replace("withdraw", "take")], edit("stub", "0", scope="take"), True),
    "text": ('text = { from = "- amount", to = "+ amount" }', [RENAMED], edit("text", "- total", "+ total"), True),
}


@pytest.mark.parametrize(("keys", "versions", "wanted", "is_sure"), FOLLOWED.values(), ids=FOLLOWED)
def test_code_is_followed(box, keys, versions, wanted, is_sure):
    updated = followed(box, keys, *versions)
    assert (updated.edits, updated.is_sure) == ((wanted,), is_sure)


GONE = BANK.replace(NEGATIVE, "")
LOOK_ALIKES = {
    "in another def": [GONE],
    "made identical": [GONE.replace("amounts", "amount")],
    "its def is gone": [DEPOSIT],
    "a new def in its place": [DEPOSIT.replace("deposit", "lend").replace("amounts", "amount") + DEPOSIT],
    "added elsewhere at once": [GONE + "\n\ndef lend(amount):\n" + NEGATIVE],
    "on another variable": [BANK.replace("amount < 0", "balance < 0")],
    "in a def that it calls": [BANK.replace(NEGATIVE, "    deposit(0, amount)\n")],
}


@pytest.mark.parametrize("versions", LOOK_ALIKES.values(), ids=LOOK_ALIKES)
def test_a_look_alike_does_not_take_the_place_of_a_guard_that_went(box, versions):
    with pytest.raises(Lost) as lost:
        followed(box, GUARD, *versions, {"other.py": ""})
    assert lost.value.version.commit == box.git("rev-parse", "HEAD")


def test_a_neighbour_keeps_its_own_place(box):
    source = BANK.replace(NEGATIVE, NEGATIVE + NEGATIVE.replace("< 0", "< 5"))
    with pytest.raises(Lost):
        followed(box, GUARD, source.replace(NEGATIVE, ""), source=source)


def test_a_split_guard_is_preferred_to_a_new_one_with_its_body(box):
    source = "def f(kind, text):\n    if ready and kind is END and text == ';':\n        stop()\n"
    split = "def f(kind, text):\n    if not ready:\n        return\n"
    split += "    if kind is END and text == ';':\n        reset()\n        log()\n"
    new = "    elif kind is WORD and text == 'GO':\n        stop()\n"
    updated = followed(box, "delete_guard = 'ready and ...'", split + new, source=source)
    assert updated.edits[0].args == ("kind is END and text == ';'",)


def test_a_guard_that_grew_and_was_split_keeps_to_its_own_part(box):
    grown = BANK.replace("amount < 0", "amount < 0 or balance is None")
    split = BANK.replace(
        NEGATIVE, "    if amount < 0:\n        raise Low\n    if balance is None:\n        return None\n"
    )
    assert followed(box, GUARD, grown, split).edits == (edit("delete_guard", "amount < 0"),)


DOOR = "def enter(banned, age, name):\n    if {}:\n        return False\n    return True\n"


@pytest.mark.parametrize(
    ("old", "new", "is_lost"),
    [
        ("banned or age < 18", "age < 18", True),
        ("banned and age < 18", "banned", True),
        ("banned or age < 18", "age < 18 or not name", True),
        ("age < 18 or age > 99", "age <= 17", True),
        ("18 < age < 99", "18 < age", True),
        ("name in ('root', 'admin')", "name in ('root',)", True),
        ("banned or age < 18", "age < 18 or banned", False),
        ("banned or age < 18", "banned or age < ADULT", False),
        ("age < 18 or age > 99", "not 18 <= age <= 99", False),
        ("name in ('root', 'admin')", "name in STAFF", False),
        ("name is None or name == ''", "not name", False),
        ("banned or age < 18", "is_barred(banned, age)", False),
    ],
)
def test_a_condition_is_lost_with_any_of_its_parts(box, old, new, is_lost):
    with pytest.raises(Lost) if is_lost else nullcontext():
        updated = followed(box, f'delete_guard = "{old}"', DOOR.format(new), source=DOOR.format(old))
        assert updated.edits == (edit("delete_guard", new),)


def test_a_replace_is_lost_with_a_part_of_its_condition(box):
    keys = 'replace = { from = "banned or age < 18", to = "False" }'
    with pytest.raises(Lost):
        followed(box, keys, DOOR.format("age < 18"), source=DOOR.format("banned or age < 18"))


LANGUAGES = {
    "a.ts": "export function cap(n: number) {\n  if (n > 9) {\n    return 9;\n  }\n  return n;\n}\n",
    "a.go": "package a\n\nfunc cap(n int) int {\n\tif n > 9 {\n\t\treturn 9\n\t}\n\treturn n\n}\n",
    "a.rs": "fn cap(n: u32) -> u32 {\n    if n > 9 {\n        return 9;\n    }\n    n\n}\n",
    "a.cpp": "int cap(int n) {\n  if (n > 9) return 9;\n  return n;\n}\n",
}


@pytest.mark.parametrize(("file", "source"), LANGUAGES.items(), ids=LANGUAGES)
def test_other_languages_are_followed(box, file, source):
    later = similarity.renamed_text(source, {"n": "size", "cap": "limit"})
    updated = followed(
        box, 'in = "cap"\ndelete_guard = "n > 9"', {file: None, f"x/{file}": later}, source=source, file=file
    )
    assert updated.edits == (edit("delete_guard", "size > 9", file=f"x/{file}", scope="limit"),)


def test_a_line_of_a_data_file_is_followed(box):
    keys, source = 'text = { from = "limit = 9", to = "limit = 0" }', "floor = 9\r\nlimit = 9\r\n"
    updated = followed(box, keys, {"a.ini": b"floor = 9\r\nlimit: 9\r\n"}, source=source.encode(), file="a.ini")
    assert updated.edits == (edit("text", "limit: 9", "limit: 0", file="a.ini"),)


def test_a_shell_guard_is_followed(box):
    keys, source = 'text = { from = "[ -n $1 ] || exit 2", to = "[ -n $1 ] || true" }', "[ -n $1 ] || exit 2\n"
    updated = followed(box, keys, {"a.sh": source.replace("2", "64")}, source=source, file="a.sh")
    assert updated.edits == (edit("text", "[ -n $1 ] || exit 64", "[ -n $1 ] || true", file="a.sh"),)


def test_a_patch_is_merged_into_the_moved_file(box):
    patch = languages.diff.of_files({"bank.py": (BANK.encode(), BANK.replace("audit(balance)", "pass").encode())})
    box.write({"mutants/m.diff": patch.encode()})
    later = BANK.replace("notify(", "tell(")
    updated = followed(box, 'patch = "m.diff"', {"bank.py": None, "app.py": later})
    box.write(updated.files)
    mutation = languages.resolve(updated.edits, Folder(box.root, box.root))
    assert mutation.files["app.py"].after.decode() == later.replace("audit(balance)", "pass")


def test_an_edit_that_the_new_code_contradicts_is_not_guessed(box):
    with pytest.raises(EditDoesNotFit):
        followed(
            box, 'replace = { from = "amount < 0", to = "amount <= 0" }', BANK.replace("amount < 0", "amount == 0")
        )


def test_work_that_git_never_saw_is_followed_from_its_last_proof(box):
    declare(box, GUARD)
    last_proved.note(box.root, spec.load(spec.open_project(box.root)), Folder(box.root, box.root))
    change(box, RENAMED + DEPOSIT, commit=False)
    assert trail_of(box).edits == (edit("delete_guard", "total < 0"),)
    change(box, GONE, commit=False)
    with pytest.raises(Lost):
        trail_of(box)


@pytest.mark.parametrize(
    ("keys", "files", "wanted"),
    [
        (GUARD, {"bank.py": None, "app.py": BANK}, edit("delete_guard", "amount < 0", file="app.py")),
        (SCOPED, RENAMED.replace("withdraw", "withdraw_sum"), edit("delete_guard", "total < 0", scope="withdraw_sum")),
        (GUARD, GONE, None),
        (SCOPED, DEPOSIT.replace("amounts", "amount"), None),
        (SCOPED, BANK.replace("amount < 0", "balance < 0"), None),
    ],
    ids=range(5),
)
def test_a_shallow_clone_goes_by_what_the_spec_says(box, keys, files, wanted):
    followed_from = box.folder / "origin"
    declare(box, keys)
    box.commit()
    change(box, files)
    shutil.move(box.root, followed_from)
    box.root.mkdir()
    box.git("clone", "-q", "--depth", "1", followed_from.as_uri(), ".")
    updated = trail_of(box)
    assert (updated and (updated.edits, updated.is_sure)) == (wanted and ((wanted,), False))


def test_a_merge_with_one_side_unchanged_is_the_other_side():
    draw = random.Random(16)
    for _ in range(300):
        base, other = ([f" {draw.choice('abcde')}" for _ in range(draw.randrange(1, 9))] for _ in range(2))
        assert merging.merge(base, other, base) == "".join(other) == merging.merge(base, base, other)
