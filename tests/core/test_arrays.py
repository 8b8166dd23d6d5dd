import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from shelfwise.core.arrays import Ragged, starts_of
from shelfwise.core.kernels import best_first, grouped
from shelfwise.core.lists import joined, kept, lists_at

numbers = st.lists(st.integers(0, 9), max_size=5)


def ragged(lists):
    return Ragged(
        starts_of([len(own) for own in lists]), np.array([n for own in lists for n in own], np.int32)
    )


def plain(lists):
    return [own.tolist() for own in np.split(lists.values, lists.starts[1:-1])]


@given(st.lists(st.tuples(numbers, numbers), min_size=1, max_size=5))
def test_ragged_lists_behave_as_lists(pairs):
    first, second = zip(*pairs, strict=True)
    lists = ragged(first)
    assert plain(joined(lists, ragged(second))) == [a + b for a, b in pairs]
    assert plain(kept(lists, lists.values > 4)) == [[n for n in own if n > 4] for own in first]
    assert plain(lists_at(lists, np.array([len(first) - 1, -1, 0]))) == [first[-1], [], first[0]]


@given(st.lists(st.tuples(st.integers(0, 255), st.floats(allow_nan=False, width=32).map(lambda x: x + 0.0))))
def test_best_first_is_a_stable_descending_sort(rows):
    lists = np.array([row[0] for row in rows], np.int32)
    values = np.array([row[1] for row in rows], np.float32)
    assert best_first(values).tolist() == np.argsort(-values, kind="stable").tolist()
    assert best_first(values, lists).tolist() == np.lexsort((-values, lists)).tolist()


def test_grouped_lists_each_keys_places():
    assert plain(grouped(np.array([2, 0, 2]), 4)) == [[1], [], [0, 2], []]
