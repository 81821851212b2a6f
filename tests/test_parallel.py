import threading
from itertools import count, islice

import pytest

from fastfair._base.parallel import ordered_map


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("size", [0, 1, 50])
def test_results_come_in_order(threads, size):
    assert list(ordered_map(str, range(size), threads)) == list(map(str, range(size)))


def test_only_a_few_items_are_in_flight_and_no_thread_outlives_the_loop():
    before, items = threading.active_count(), count()
    results = ordered_map(abs, items, 2)
    assert list(islice(results, 3)) == [0, 1, 2]
    results.close()
    assert next(items) < 10
    assert threading.active_count() == before


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(ordered_map(lambda item: 1 / item, [2, 1, 0, 3], 2))
