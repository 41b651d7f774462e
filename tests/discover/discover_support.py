"""Running `falsify discover` on a module and its tests."""


def project(box, code, tests, **others):
    files = {"pytest.ini": "[pytest]\npythonpath = .\n", "lib.py": code, "tests/test_lib.py": tests}
    return box.write(files | others)


def discover(box, *args, **env):
    """Without `--write`, the command must leave the project as it was."""
    before = box.contents()
    done = box.run("discover", "--format", "json", "--jobs", "2", *args, **env)
    assert "--write" in args or box.contents() == before
    return done


def guards(done):
    """The verdict of each deleted guard, by its condition."""
    assert done.out, done.err
    return {row["edit"]["args"][0]: row["verdict"] for row in done.json["mutants"] if row["guard"]}
