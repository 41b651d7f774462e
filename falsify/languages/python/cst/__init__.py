"""Every structural edit of Python is written here, by libcst.

libcst is slow, so it gets only the smallest fragment that holds a change: an expression, the lines of some statements,
or a heading. Importing this package imports libcst, so the kinds of edit import it only when they rewrite.
"""

from falsify.languages.python.cst.expressions import delete_filter, delete_operand, keep_else_arm, replace_expression
from falsify.languages.python.cst.members import delete_member, replace_member
from falsify.languages.python.cst.statements import (
    delete_branch,
    delete_case_guard,
    delete_decorator,
    delete_handler,
    replace_statements,
    standalone,
    unwrap,
)

__all__ = [
    "delete_branch",
    "delete_case_guard",
    "delete_decorator",
    "delete_filter",
    "delete_handler",
    "delete_member",
    "delete_operand",
    "keep_else_arm",
    "replace_expression",
    "replace_member",
    "replace_statements",
    "standalone",
    "unwrap",
]
