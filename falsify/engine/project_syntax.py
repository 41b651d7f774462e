"""Telling the edits which Python a project is written for."""

import sys
from contextlib import suppress

from falsify.languages.pyast import syntax
from falsify.model import Project
from falsify.model.errors import FalsifyError
from falsify.runners.interpreter import find_python


def adopt(project: Project) -> Project:
    """From now on, Python files are read and written as this project's interpreter reads them."""

    def find() -> str:
        with suppress(FalsifyError):  # a command that runs tests reports it, and the others can do without
            return find_python(project.root, project.config.python)
        return sys.executable

    syntax.use_interpreter(find)
    return project
