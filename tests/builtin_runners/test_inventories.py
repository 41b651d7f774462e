"""What each toolchain says that a project's files are."""

from running import inventory


def roles(found, *paths):
    return {path: found.role(path) for path in paths}


def test_pytest_goes_by_what_it_collects(box):
    files = {
        "pytest.ini": "[pytest]\npython_files = check_*.py *_test.py\naddopts = --doctest-modules --ignore=demo\n",
        "conftest.py": "",
        "lab/__init__.py": "",
        "lab/ab_test.py": "def bucket(n):\n    '''\n    >>> bucket(3)\n    1\n    '''\n    return n % 2\n",
        "lab/unread.py": "",
        "lab/testing/tools.py": "",
        "checks/check_one.py": "from lab.ab_test import bucket\ndef test_one(): assert bucket(1)\n",
        "checks/check_two.py": "class TestTwo:\n    def test_two(self): pass\n",
        "checks/builders.py": "",
        "checks/data/case.json": "{}",
        "demo/site.py": "",
    }
    found = inventory(box.write(files), "pytest")
    assert found.test_files == {"lab/ab_test.py", "checks/check_one.py", "checks/check_two.py"}
    assert "checks/check_two.py::TestTwo::test_two" in found.tests
    assert roles(found, *files) == {
        **dict.fromkeys(files, "test"),
        **dict.fromkeys(["lab/__init__.py", "lab/ab_test.py", "lab/unread.py", "lab/testing/tools.py"], "source"),
        "demo/site.py": "untested",
        "pytest.ini": "other",
    }
