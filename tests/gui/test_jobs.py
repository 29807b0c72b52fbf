import threading
import time

import pytest
from PySide6.QtCore import QObject

from mcgui.core.errors import InputError
from mcgui.gui.shared.jobs import JobRunner, raise_if_cancelled
from tests.gui.driver import wait_until


@pytest.fixture
def jobs(qapp, home):
    runner = JobRunner(owner := QObject())
    yield runner
    runner.shut_down()
    del owner


def endless(begun):
    begun.set()
    while True:
        raise_if_cancelled()
        time.sleep(0.001)


def refuse():
    raise InputError("No.")


def test_results_come_in_order_on_the_windows_thread(jobs):
    seen = []
    for number in range(5):
        jobs.files.start(lambda n=number: n, lambda n: seen.append((n, threading.current_thread())))
    wait_until(lambda: not jobs.files.is_busy)
    assert seen == [(number, threading.main_thread()) for number in range(5)]


def test_the_latest_job_wins_over_one_that_has_ended_one_that_runs_and_one_that_waits(jobs):
    queue, begun, seen = jobs.queue("test"), threading.Event(), []
    jobs.failed.connect(seen.append)
    queue.start(lambda: "ended", seen.append)
    queue.start(lambda: endless(begun), seen.append)
    queue.start(lambda: seen.append("waited"))
    assert begun.wait(30)
    queue.replace(lambda: "latest", seen.append)
    wait_until(lambda: not queue.is_busy)
    assert seen == ["latest"]


def test_an_error_goes_to_its_own_callback_or_else_to_the_user(jobs):
    told, caught = [], []
    jobs.failed.connect(told.append)
    jobs.files.start(refuse)
    jobs.files.start(refuse, failed=caught.append)
    wait_until(lambda: not jobs.files.is_busy)
    assert told == ["No."] and [str(error) for error in caught] == ["No."]


def test_closing_cancels_other_jobs_but_never_cuts_a_save_short(jobs):
    begun, saved = threading.Event(), []
    other = jobs.queue("test").start(lambda: endless(begun))
    assert begun.wait(30)
    jobs.files.start(other.exception)  # So the next one has not begun when the window closes.
    jobs.files.start(lambda: (raise_if_cancelled(), saved.append(True)))
    jobs.shut_down()
    assert other.done() and saved
