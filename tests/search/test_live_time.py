from collections import Counter

import numpy as np

from radiocnn_modules.io.tables import RunTable
from radiocnn_modules.search.live_time import live_time

RUNS = np.array([1, 2, 3]), np.array([100.0, 200.0, 400.0])


def test_each_run_counts_by_its_searched_share():
    found = live_time(RunTable(*RUNS, None), Counter({1: 9, 2: 5}), Counter({1: 1}), 0)
    assert found == {"seconds": 290, "upper_limit": False, "note": None}
    assert (
        live_time(RunTable(*RUNS, np.array([10, 10, 10])), Counter({1: 9, 2: 5}), Counter(), 1)["seconds"]
        == 190
    )


def test_a_lost_file_of_unknown_run_leaves_an_upper_limit():
    assert live_time(RunTable(*RUNS, None), Counter({1: 9}), Counter(), 1)["upper_limit"]


def test_what_the_table_cannot_tell_is_unknown():
    for table, cause in ((None, "--runs"), (RunTable(*RUNS, None), "[7]")):
        found = live_time(table, Counter({1: 9, 7: 1}), Counter(), 0)
        assert found["seconds"] is None and cause in found["note"]
    assert live_time(RunTable(*RUNS, np.array([5, 5, 5])), Counter({1: 9}), Counter(), 0)["seconds"] is None
