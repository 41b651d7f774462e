"""Noticing that a collection has read the clock or drawn an unseeded value, which every fork of it then inherits.

Compiled functions such as `datetime.now` raise no audit event. So the sign is that code which names one has run.
"""

from __future__ import annotations

from types import CodeType

from . import audit
from .channel import emit, settings
from .usage import Usage, walk

_DRAWS = frozenset(
    {"uuid1", "uuid4", "uuid6", "uuid7", "secrets", "urandom", "SystemRandom", "default_rng", "rand", "randn"}
)
_SOURCES = _DRAWS | {
    *("time", "time_ns", "monotonic", "monotonic_ns", "perf_counter", "gmtime", "localtime"),
    *("now", "utcnow", "today", "arrow", "pendulum", "Timestamp", "datetime64"),
    *("formatdate", "make_msgid"),  # pytest has imported their module already, so its code is not watched
    *("random", "numpy.random"),  # Python's own has a fixed seed, but the name does not say whose it is
}
_IS_FUNCTION = 0x1  # inspect.CO_OPTIMIZED


class Ageing:
    def __init__(self, usage: Usage) -> None:
        self._usage = usage
        self._suspects: set[int] = set()
        self._drawers: set[int] = set()
        audit.on_exec.append(self._watch)

    def _watch(self, module: CodeType) -> None:
        is_ours = module.co_filename.startswith(settings.mirror) or not module.co_filename.startswith("/")
        for code in walk(module):
            # Most outside modules import `time`, so there it counts only in a function.
            if (is_ours or code.co_flags & _IS_FUNCTION) and not _SOURCES.isdisjoint(code.co_names):
                self._usage.watch(code)
                self._suspects.add(id(code))
                if is_ours and not _DRAWS.isdisjoint(code.co_names):
                    self._drawers.add(id(code))

    def report(self) -> None:
        unused = self._usage.unused()
        for flag, codes in (("ageing", self._suspects), ("chance", self._drawers)):
            if not codes <= unused:
                emit(flag)
