import numpy as np
import pytest
from astropy.table import Table

from radiocnn_modules.errors import InputError
from tests.searches import N_EVENTS, quick_search, simulated


def reference_table(path, rows, columns, time_shift=0.0):
    events = simulated("showers")[np.array(rows)]
    values = {"run": events.run, "event": events.event, "time_unix": events.time + time_shift}
    angles = {"zenith_rad": events.reference.zenith, "azimuth_rad": events.reference.azimuth}
    Table({name: values[name] for name in columns} | angles).write(path)
    return path


@pytest.mark.parametrize("columns", [("run", "event"), ("event",), ("time_unix",)])
def test_a_shuffled_table_with_a_row_missing_and_one_doubled(showers, expected, tmp_path, columns):
    missing, doubled = expected["event"][:2].tolist()
    rows = np.random.default_rng(0).permutation([doubled, *set(range(N_EVENTS)) - {missing}])
    table = reference_table(tmp_path / "icetop.csv", rows, columns, time_shift=9e-4)
    found = quick_search(showers, tmp_path / "out", reference=table)
    np.testing.assert_allclose(found["opening_angle"], expected["opening_angle"][2:])
    assert np.isnan(found["s125"]).all()
    reference = found.meta["summary"]["reference"]
    assert (reference["unmatched"], reference["first_unmatched"]) == (1, [[22, missing]])
    assert (reference["matching_several_rows"], reference["first_matching_several_rows"]) == (
        1,
        [[22, doubled]],
    )
    assert reference["with_direction"] == N_EVENTS - 2


def test_events_that_share_a_row_are_counted_and_marked(showers, expected, tmp_path):
    own = expected["event"][3]
    table = reference_table(tmp_path / "icetop.csv", [own], ["time_unix"])
    found = quick_search(showers, tmp_path / "out", reference=table, match_window=3 * 86400)
    times = simulated("showers").time
    assert (
        found.meta["summary"]["reference"]["sharing_a_row"] == (abs(times - times[own]) < 3 * 86400).sum() > 1
    )
    assert own in found["event"] and found["reference_shared"].all()
    with pytest.raises(InputError, match="no column event"):
        quick_search(showers, tmp_path / "by_id", reference=table, match_by="id")
