"""Waits end, and say what they last saw."""

import time

import pytest

from plugins.module_utils._base.errors import Failure, Refusal, Transient
from plugins.module_utils._engine.deadlines import Deadline, wait_until_clear


def wait(obstacles, seconds=30, said=None):
    def obstacle():
        if isinstance(found := next(obstacles), Exception):
            raise found
        return found

    wait_until_clear(
        [].append if said is None else said.append, Deadline(seconds, 0), obstacle, "it", lambda: "Mend it."
    )


def test_progress_earns_the_whole_time_again():
    deadline = Deadline(60)
    assert not deadline.expired
    deadline.seconds = 1
    time.sleep(1.1)
    assert deadline.expired
    deadline.extend()
    assert not deadline.expired and deadline.elapsed > 1


def test_a_wait_rides_out_transient_errors_and_tells_what_is_in_the_way():
    said = []
    wait(iter(["it is starting", Transient("no answer"), ""]), said=said)
    assert [line.rpartition(": ")[2] for line in said] == ["it is starting", "no answer"]


def test_a_wait_looks_once_however_short_its_time():
    wait(iter([""]), seconds=0)
    with pytest.raises(Failure, match=r"^Gave up after 0 s of waiting for it: no answer\.\nMend it\.$"):
        wait(iter([Transient("no answer")]), seconds=0)


def test_a_lasting_error_ends_a_wait_at_once():
    with pytest.raises(Refusal):
        wait(iter([Refusal("never"), ""]))


def test_retries_end_with_the_last_obstacle_and_no_later_retry():
    Deadline(60).sit_out(Transient("first"))
    with pytest.raises(Failure, match="The last obstacle: busy") as caught:
        Deadline(0).sit_out(Transient("busy"))
    assert not isinstance(caught.value, Transient)
