"""The threads that are kept between calls."""

import threading

import pytest

from basketry.engine import threads


def test_calls_that_wait_for_each_other_all_get_a_thread():
    barrier = threading.Barrier(5, timeout=60)
    for _ in range(3):
        places = [threads.in_background(barrier.wait) for _ in range(5)]
        assert sorted(place.result() for place in places) == [0, 1, 2, 3, 4]


def test_no_call_is_lost_while_idle_threads_leave(monkeypatch):
    monkeypatch.setattr(threads, "_IDLE_SECONDS", 1e-6)
    monkeypatch.setattr(threads, "_idle", [])
    for number in range(2000):
        assert threads.in_background(number.bit_length).result(60) == number.bit_length()


def test_the_first_failure_reaches_the_caller():
    with pytest.raises(ValueError, match="'b'"):
        threads.in_threads(int, ["1", "b", "c", "4"], 3)
    assert threads.in_threads(int, "1234", 3) == [1, 2, 3, 4]
