import signal

import pytest
from support import Sandbox

# As a background job, pytest would pass "ignore" on to the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def box(tmp_path):
    """An empty project folder, and an interpreter of its own that has only pytest."""
    return Sandbox(tmp_path)


@pytest.fixture
def shop(box):
    """A small project with two guards. A test pins the first, and none pins the second."""
    return box.with_shop()
