"""Crediting the hits in a log to the tests of a large suite."""

import random
import tracemalloc

from falsify.coverage.log import Hits
from falsify.coverage.outcomes import Roster
from falsify.model.run import Result, Run


def read(count, records_of):
    """The tests, their roster and the hits of a log in which test `n` has `records_of(n)`."""
    tests = [f"test_{number}" for number in range(count)]
    roster = Roster(Run(collected=tests, results=dict.fromkeys(tests, Result("passed"))))
    log = "".join(f"1 + {test}\n{records_of(number)}1 - {test}\n" for number, test in enumerate(tests))
    return tests, roster, Hits(log.encode(), roster.mask_of, roster.ran)


def test_an_import_belongs_to_its_test_and_to_all_that_follow():
    for seed in range(10):
        count = random.Random(seed).randint(1, 300)
        tests, roster, hits = read(count, lambda number: f"1 s {number}\n1 h {number}\n")
        assert [roster.named(hits.inherited[slot]) for slot in range(count)] == [set(tests[n:]) for n in range(count)]
        assert [roster.named(hits.own[slot]) for slot in range(count)] == [{test} for test in tests]


def test_memory_grows_with_the_number_of_tests_and_not_with_its_square():
    def peak(count):
        tracemalloc.start()
        try:
            read(count, lambda number: "1 h 7\n")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(8000) < 5 * peak(2000)
