import signal

import pytest


@pytest.fixture(autouse=True)
def commands_hear_ctrl_c():
    """A shell starts a background job with SIGINT ignored, and the commands that tests start would inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
