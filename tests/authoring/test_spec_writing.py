"""Writing specs: what is written reads back the same, and all else stays."""

import codecs
import random

import pytest
from msgspec.structs import replace

from falsify import spec
from falsify.model import Claim, Command, Edit, Mutant, Project, Results, Suite
from falsify.model.errors import FalsifyError
from falsify.spec import writing

NAME = "mutants/a.toml"
GUARD = Edit("delete_guard", ("x < 0",), "a.py")
CLAIM = Claim(falsifiers=("t.py::test_a",))
COMMENTED = """\
# Top.
file = "a.py"   # aligned

[[mutant]]
  id = 'first'
  delete_guard = "x < 0"  # why

# About the second.
[[mutant]]
id = "second"

# Its edits.
[[mutant.edit]]
delete = "f()"
"""
DEFAULTS = [
    'file = "other.py"',
    'in = "Cart.total"  # kept',
    "occurrence = 2",
    'why = "Usual."',
    'falsifier = "t.py::usual"',
    "failures = 7",
    'also_fails = "*::slow"',
    'fails_with = "KeyError"',
    'suite = ["usual"]',
    "timeout = 3",
    'env = { A = "1" }',
]
OLD_TABLES = [
    '[[mutant]]\nid = "old"\nfile = "b.py"\ndelete = "f()"\nenv = { B = "2" }\n[[mutant]]\nid = "two"\nfile = "b.py"\n'
    '[[mutant.edit]]\ndelete = "g()"\n[[mutant.edit]]\ndelete = "h()"',
    'mutant = [{ id = "old", file = "b.py", delete = "f()" }]\n',
    "",
]


def project_with(folder, data):
    (folder / "mutants").mkdir(exist_ok=True)
    (folder / NAME).write_bytes(data)
    return Project(folder.resolve())


@pytest.mark.parametrize(("bom", "newline"), [(b"", "\n"), (codecs.BOM_UTF8, "\r\n")], ids=["lf", "bom-crlf"])
def test_only_the_new_lines_differ(tmp_path, bom, newline):
    project = project_with(tmp_path, bom + COMMENTED.replace("\n", newline).encode())
    for mutant in spec.load(project):
        writing.rewrite(project, NAME, {mutant: replace(mutant, claim=CLAIM)})
    writing.append(project, [Mutant("third", NAME, (GUARD,))])
    line = 'falsifier = "t.py::test_a"\n'
    wanted = COMMENTED.replace("# why\n", f"# why\n  {line}").replace('"second"\n', f'"second"\n{line}')
    wanted += '\n[[mutant]]\nid = "third"\ndelete_guard = "x < 0"\n'
    assert (tmp_path / NAME).read_bytes() == bom + wanted.replace("\n", newline).encode()


def test_a_mutant_that_changed_meanwhile_is_not_pinned(tmp_path):
    project = project_with(tmp_path, COMMENTED.encode())
    mutant = spec.load(project)[0]
    project_with(tmp_path, COMMENTED.replace("x < 0", "x < 1").encode())
    with pytest.raises(FalsifyError, match="has changed"):
        writing.rewrite(project, NAME, {mutant: replace(mutant, claim=CLAIM)})


def test_what_would_read_back_otherwise_is_refused(tmp_path):
    project = project_with(tmp_path, COMMENTED.encode())
    with pytest.raises(FalsifyError, match="left as it was"):
        writing.append(project, [Mutant("new", NAME, (GUARD,), Claim(falsifiers=("odd\\name.py::test",)))])
    assert (tmp_path / NAME).read_text() == COMMENTED


def test_a_link_is_followed_only_within_the_project(tmp_path):
    root = tmp_path.resolve() / "project"
    (root / "mutants").mkdir(parents=True)
    for name, target in (("a", root / "kept.toml"), ("b", tmp_path / "outside.toml")):
        target.write_text("")
        (root / f"mutants/{name}.toml").symlink_to(target)
    writing.append(Project(root), [Mutant("new", NAME, (GUARD,))])
    assert (root / NAME).is_symlink() and "x < 0" in (root / "kept.toml").read_text()
    with pytest.raises(FalsifyError, match="project's own files"):
        writing.append(Project(root), [Mutant("other", "mutants/b.toml", (GUARD,))])
    assert (tmp_path / "outside.toml").read_text() == ""


def random_text(rng):
    return "x" + "".join(rng.choices(["'", '"', "\\", "\n", "\r", "\t", "\x1b", "\x7f", "é", "🛒", "#", "*", "]"], k=4))


def random_claim(rng):
    tests = tuple(f"t.py::test_{n}[{random_text(rng)}]" for n in range(rng.choice([1, 1, 6])))
    return Claim("red", tests, rng.choice([None, 9, "any"]), rng.choice([(), ("*::x",)]), rng.choice([None, "Oops"]))


def random_mutant(rng, name):
    pool = [
        GUARD,
        Edit("text", (random_text(rng), random_text(rng)), "a.txt", None, "all"),
        Edit("swap", ("f()", "g('\"')"), "a.py", "Cart"),
        Edit("replace", ("a\nb", "c"), "b.py", None, 3),
    ]
    runner = rng.choice(["pytest", "pytest", Command(("make",), Results(junit="out.xml"))])
    suite = Suite(("t.py", "-q"), runner, rng.choice([(), (("A B", random_text(rng)),)]), rng.choice([None, 2.5]))
    claim = rng.choice([Claim(), Claim("green"), random_claim(rng)])
    why = rng.choice([None, random_text(rng)])
    return Mutant(name, NAME, tuple(rng.sample(pool, rng.choice([1, 1, 2]))), claim, suite, True, why)


def test_mutants_read_back_the_same_whatever_the_defaults(tmp_path):
    for seed in range(60):
        rng = random.Random(seed)
        top = [line for line in DEFAULTS if rng.random() < 0.3]
        project = project_with(tmp_path, "\n".join([*top, rng.choice(OLD_TABLES)]).encode())
        wanted = [*spec.load(project), random_mutant(rng, "new"), random_mutant(rng, "newer")]
        writing.append(project, wanted[-2:])
        old, wanted[-2] = wanted[-2], replace(wanted[-2], claim=random_claim(rng))
        writing.rewrite(project, NAME, {old: wanted[-2]})
        for found, meant in zip(spec.load(project), wanted, strict=True):
            spelt_out = replace(meant, claim=replace(meant.claim, failures=len(meant.claim.falsifiers)))
            assert found in (meant, spelt_out), seed
        assert ("# kept" in (tmp_path / NAME).read_text()) == (DEFAULTS[1] in top)
