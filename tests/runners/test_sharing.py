"""Which addresses show that a run could disturb another. No socket is opened here."""

import os
import socket
import struct

import pytest

from falsify.system.sharing import BIND, BY_TESTS, CONNECT, Sharing, running_no_test


def port(number):
    return struct.pack("=H", socket.AF_INET) + struct.pack("!H", number) + bytes(12)


def named(name):
    return struct.pack("=H", socket.AF_UNIX) + name.encode() + b"\0"


@pytest.mark.parametrize(
    ("calls", "shares"),
    [
        ([(BIND, port(0)), (CONNECT, port(40000))], False),
        ([(BIND, port(8080))], True),
        ([(CONNECT, port(40000))], True),
        ([(BIND, port(0)), (CONNECT, port(5432))], True),
        ([(CONNECT, named("/no/such/socket"))], False),
        ([(BIND, named("/no/such/socket"))], True),
        ([(BIND, named("\0abstract"))], True),
    ],
)
def test_addresses(tmp_path, calls, shares):
    sharing = Sharing(str(tmp_path))
    for call in calls:
        sharing.note_address(*call)
    assert (tmp_path / BY_TESTS).exists() == shares


def test_only_a_file_outside_the_workers_folder_is_shared(tmp_path):
    sharing = Sharing(str(tmp_path))
    for path in (f"{tmp_path}/own", "/dev/null"):
        sharing.note_change(os.getpid(), path, is_temporary=True)
    assert not (tmp_path / BY_TESTS).exists()
    sharing.note_change(os.getpid(), "/no/such/lock", is_temporary=True)
    assert (tmp_path / BY_TESTS).exists()


@pytest.mark.parametrize("earlier_runs", [0, 1])
def test_a_tools_write_counts_only_where_tests_ran(tmp_path, earlier_runs):
    def run():
        Sharing(str(tmp_path)).note_change(os.getpid(), "/home/someone/.npm", is_temporary=False)

    for _ in range(earlier_runs):
        run()
    with running_no_test(str(tmp_path)):
        run()
    assert len(os.listdir(tmp_path)) == earlier_runs
