"""Asking a suite's toolchain what each of the project's files is to it."""

import threading
from collections.abc import Hashable
from dataclasses import replace
from weakref import WeakKeyDictionary

from falsify.engine.pool import Engine, Worker
from falsify.model import Suite
from falsify.model.contents import Contents
from falsify.model.inventory import Inventory
from falsify.runners import registry
from falsify.runners.inventory import ProjectFiles

_locks: WeakKeyDictionary[Engine, dict[Hashable, threading.Lock]] = WeakKeyDictionary()
_answers: WeakKeyDictionary[Engine, dict[Hashable, Inventory]] = WeakKeyDictionary()


def inventory_of(worker: Worker, suite: Suite, contents: Contents | None = None) -> Inventory:
    """The inventory of a suite, which is made once for all the workers.

    `contents` lays other versions of files over the tree, such as the base's.
    """
    key, answers = (suite, frozenset((contents or {}).items())), _answers.setdefault(worker.engine, {})
    with _locks.setdefault(worker.engine, {}).setdefault(key, threading.Lock()):
        if key not in answers:
            answers[key] = _ask(worker, suite, contents or {})
        return answers[key]


def _ask(worker: Worker, suite: Suite, contents: Contents) -> Inventory:
    job = replace(worker.engine.job(suite), contents=contents)
    runner = worker.runner(suite)
    if registry.capabilities(suite).runs_in_python:  # a warm process has collected, and later runs can use it too
        job = replace(job, keep_going=True)
        job = replace(job, route=worker.routes(job, warm=not contents)[0])
    with worker.engine.run_lock.take():  # listing the tests may import the project
        inventory = runner.inventory(job)
    if inventory and not inventory.problem:
        return inventory
    files = ProjectFiles(worker.context, job).paths
    return registry.framework(suite.runner).guess_inventory(files, inventory.problem if inventory else "")
