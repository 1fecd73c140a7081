"""The interval that the benchmarks publish."""

import math

import pytest
from peers import interval


@pytest.mark.parametrize("count, low, high", [(6, 1, 6), (10, 2, 9), (20, 6, 15), (100, 40, 61)])
def test_it_lies_between_the_ranks_of_the_sign_test(count, low, high):
    found = interval.of_median(range(count, 0, -1))
    assert (found.median, found.low, found.high) == ((count + 1) / 2, low, high)


def test_five_rounds_bound_nothing():
    assert interval.of_median([1, 2, 3, 4, 5]).reach == math.inf


def test_each_round_is_held_against_its_own_bare_time():
    found = interval.added([11, 22, 33, 44, 55, 66], [10, 20, 30, 40, 50, 60])
    assert (found.low, found.high) == pytest.approx((0.1, 0.1))
