import io

import numpy as np
import pytest
from astropy import units as u
from astropy.table import MaskedColumn, QTable
from astropy.time import Time

from radiocnn_modules.errors import InputError
from radiocnn_modules.io.tables import read_reference, read_response, read_runs, read_spectrum

REFERENCE = (
    "run,event,time,zenith_deg,azimuth_deg,s125_vem\n"
    "7,1,2022-01-01T00:00:01.5,30.5,270,\n7,2,2022-01-02,45,10.25,3\n"
)
NEW_YEAR = 1640995200


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "table.csv"

    return save


def as_ecsv():
    table = QTable(
        {
            "run": [7, 7],
            "event": [1, 2],
            "time": Time(["2022-01-01T00:00:01.5", "2022-01-02"]),
            "zenith": ([30.5, 45] * u.deg).to(u.rad),
            "azimuth": [270, 10.25] * u.deg,
            "s125": MaskedColumn([0.0, 3.0], mask=[True, False]),
        }
    )
    table.write(text := io.StringIO(), format="ascii.ecsv")
    return text.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        REFERENCE,
        "\ufeff" + REFERENCE.replace("\n", "\r\n"),
        "IceTop, zenith below 60\n\n" + REFERENCE.replace("\n", "\n,,,,,\n\n"),
        "# " + REFERENCE.replace(",", "\t"),
        REFERENCE.replace(",", ";").replace("30.5", "30,5").replace("10.25", "10,25"),
        REFERENCE.replace("zenith_deg", '"Zenith [°]"').replace("run,event", "Run ID, Event ID "),
        REFERENCE.replace("2022-01-01T00", "2022/01/01 01").replace("01.5", "01.5+01:00"),
        REFERENCE.replace(",\n", ",nan\n").replace(",", "   "),
        as_ecsv(),
    ],
)
def test_a_reference_table_reads_alike_however_it_was_saved(saved, text):
    table = read_reference(saved(text))
    assert (table.run.tolist(), table.event.tolist()) == ([7, 7], [1, 2])
    assert table.time - NEW_YEAR == pytest.approx([1.5, 86400])
    assert np.degrees(table.reference.zenith) == pytest.approx([30.5, 45])
    assert np.degrees(table.reference.azimuth) == pytest.approx([270, 10.25])
    assert table.reference.s125 == pytest.approx([np.nan, 3], nan_ok=True)
    assert np.isnan(table.reference.core).all()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("zenith_deg", "zenith", "no known unit"),
        ("zenith_deg", "zenith_rad", "line 2: the zenith"),
        ("2022-01-02", "01/02/2022", "line 3: time is '01/02/2022'"),
        ("2022-01-02", "1641081600", "time_unix"),
        (",45,", ',"1,045",', "line 3: zenith_deg"),
        (",45,", ",45,5,", "line 3 has 7 cells"),
        ("7,2,", "#REF!,2,", "line 3: run"),
        ("7,2,", "7,1.2E+11,", "digits only"),
        ("s125_vem", "event", "two columns"),
        ("event,time", "a,b", "needs a column event"),
        (REFERENCE, "", "no header"),
    ],
)
def test_what_is_in_doubt_is_refused(saved, old, new, message):
    with pytest.raises(InputError, match=message):
        read_reference(saved(REFERENCE.replace(old, new)))


def test_a_response_is_sorted_unwrapped_and_split_by_channel(saved):
    rows = "5,0.3,20,170\n5,0.1,20,0\n5,0.2,40,-120\n2,0.1,0,0\n2,0.3,10,-900\n"
    response = read_response(saved("channel,frequency_ghz,gain_db,phase_deg\n" + rows))
    assert response.channel_ids.tolist() == [2, 5]
    assert response.frequencies == pytest.approx([0.1, 0.2, 0.3])
    np.testing.assert_allclose(response.gain_db, [[0, 5, 10], [20, 40, 20]])
    np.testing.assert_allclose(np.degrees(response.phase), [[0, -450, -900], [0, -120, -190]])
    with pytest.raises(InputError, match="line 5: this frequency is listed twice"):
        read_response(saved("other,frequency_ghz,gain_db,phase_deg\n" + rows))


def test_the_shipped_response_covers_the_band():
    response = read_response()
    assert response.frequencies[0] <= 0.07 and response.frequencies[-1] >= 0.35


def test_the_measured_spectrum(reference_data):
    frequencies, power = read_spectrum(reference_data / "station_spectrum.csv")
    truth = np.loadtxt(reference_data / "station_spectrum.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(np.vstack([frequencies * 1e3, *power.values()]), truth.T)


def test_runs_by_live_time_or_by_start_and_end(saved):
    assert read_runs(saved("run,Live time (h),events\n1,0.5,9\n")).live_time == pytest.approx([1800])
    assert read_runs(saved("run,start_mjd,end\n1,59580,2022-01-01 00:30\n")).live_time == pytest.approx(
        [1800]
    )
    with pytest.raises(InputError, match="line 3: this run is listed twice"):
        read_runs(saved("run,live_time_s\n1,5\n1,5\n"))


@pytest.mark.filterwarnings("ignore::astropy.utils.exceptions.AstropyWarning")
@pytest.mark.parametrize(
    ("read", "text", "count"),
    [
        (read_reference, REFERENCE, 400),
        (read_reference, as_ecsv(), 100),
        (read_response, "channel,frequency_mhz,gain_db,phase_deg\n0,50,1,2\n0,60,3,4\n", 400),
        (read_spectrum, "frequency_mhz,a_db\n50,1\n60,3\n", 400),
        (read_runs, "run,start,end_unix,events\n1,2022-01-01,1641000000,5\n", 400),
    ],
)
def test_a_fuzzed_table_is_read_or_refused_by_name(saved, mutations, read, text, count):
    refused = 0
    for mutated in mutations(text.encode(), count):
        try:
            read(saved(mutated))
        except InputError as error:
            assert "table.csv" in str(error)
            refused += 1
    assert count / 4 < refused < count


@pytest.mark.parametrize(
    "dates", [("2.1.2022", "15.01.2022"), ("1/2/2022", "1/15/2022"), ("2 Jan 2022", "15-JAN-2022")]
)
def test_dates_with_the_year_last_are_read_where_the_column_proves_their_order(saved, dates):
    text = "run,start,end\n1,{} 00:00,2022-01-03\n2,{} 18:00,2022-01-16\n".format(*dates)
    assert read_runs(saved(text)).live_time.tolist() == [24 * 3600, 6 * 3600]
