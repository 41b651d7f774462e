"""Python tests that load a C extension which was built in place."""

import subprocess
import sys

from support import require

SOURCE = """
#include <Python.h>
static long clamp(long n) {
  if (n < 0) return 0;
  if (n > 9) return 9;
#if PY_MAJOR_VERSION < 3
  if (n == 2) return 3;
#endif
  return n;
}
static PyObject *call(PyObject *self, PyObject *n) { return PyLong_FromLong(clamp(PyLong_AsLong(n))); }
static PyMethodDef methods[] = {{"clamp", call, METH_O}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", 0, -1, methods};
PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }
"""
SETUP = """
from setuptools import Extension, setup
setup(name="fast", py_modules=[], ext_modules=[Extension("fast", ["fast.c"], optional=True)])
"""


def test_each_mutant_of_an_extension_is_built_and_so_is_the_baseline(box):
    require("gcc")
    stale = SOURCE.replace("if (n < 0) return 0;", "")
    tests = "import pytest\ndef test_low(): assert pytest.importorskip('fast').clamp(-1) == 0\n"
    box.write({".gitignore": "*.so\nbuild\n", "setup.py": SETUP, "fast.c": stale, "test_fast.py": tests})
    subprocess.run([sys.executable, "setup.py", "-q", "build_ext", "-i"], cwd=box.root, check=True)
    box.write({"fast.c": SOURCE, "other.c": SOURCE})
    box.spec(
        'id = "tested"\ndelete_guard = "n < 0"',
        'id = "untested"\ndelete_guard = "n > 9"',
        'id = "left-out"\ndelete_guard = "n == 2"',
        'id = "broken"\ntext = { from = "return 9", to = "return nine" }',
        'id = "unbuilt"\nfile = "other.c"\ndelete_guard = "n < 0"',
        top='file = "fast.c"\nfalsifier = "test_fast.py::test_low"',
    )
    box.commit()
    verdicts = box.check("--jobs", "1").verdicts
    unread = dict.fromkeys(("left-out", "unbuilt"), "not-loaded")
    assert verdicts == {"tested": "proved", "untested": "survived", "broken": "unviable", **unread}
