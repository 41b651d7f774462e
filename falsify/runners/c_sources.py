"""The files of a C or C++ project."""

import re

CMAKE_MANIFEST = "CMakeLists.txt"
COMPILED_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".c++")
C_SUFFIXES = (*COMPILED_SUFFIXES, ".h", ".hh", ".hpp", ".hxx", ".h++", ".inl", ".ipp", ".tpp")
_TEST_FOLDER = re.compile(r"(?i)(^|/)(unit[-_]?|self)?test(s|ing)?/")
_TEST_NAME = re.compile(r"(^|[/_.-])(unit)?tests?([_.-][^/]*)?\.\w+$|Tests?\.\w+$")


def has_test_name(path: str) -> bool:
    """A guess at whether a file belongs to the tests, for what the build cannot settle."""
    return bool(_TEST_FOLDER.search(path) or (path.endswith(C_SUFFIXES) and _TEST_NAME.search(path)))
