import pytest
from NuRadioReco.framework.hybrid_shower import HybridShower
from NuRadioReco.framework.parameters import showerParameters as shp
from NuRadioReco.framework.parameters import stationParameters as stnp
from NuRadioReco.utilities.units import deg

from radiocnn_modules import get_results
from radiocnn_modules.directionCut import directionCut
from radiocnn_modules.errors import InputError
from tests.stations import begun, chain, make_event


def with_directions(radio, particle, name="IceTop"):
    evt, station, det = make_event()
    station[stnp.zenith], station[stnp.azimuth] = radio[0] * deg, radio[1] * deg
    shower = HybridShower(name)
    shower[shp.zenith], shower[shp.azimuth] = particle[0] * deg, particle[1] * deg
    evt.get_hybrid_information().add_hybrid_shower(shower)
    return evt, station, det


@pytest.mark.parametrize(
    ("radio", "particle", "angle"),
    [
        ((30, 10), (36.9, 10), 6.9),
        ((30, 10), (37.1, 10), 7.1),
        ((90, 358), (90, 3), 5),
        ((2, 0), (2, 180), 4),
    ],
)
def test_the_cut_is_at_seven_degrees(radio, particle, angle):
    arguments = with_directions(radio, particle)
    assert begun(directionCut).run(*arguments) is (angle < 7)
    assert get_results(arguments[1]).opening_angle == pytest.approx(angle * deg)
    assert begun(directionCut, max_angle=10 * deg).run(*arguments)


def test_events_without_the_reference_fail_with_one_warning(caplog):
    cut, arguments = begun(directionCut), with_directions((30, 10), (30, 10), name="Scintillators")
    assert [cut.run(*arguments) for _ in range(3)] == [False] * 3
    assert len(caplog.messages) == 1
    assert begun(directionCut, reference="Scintillators").run(*arguments)


def test_it_needs_a_fitter_first_but_not_its_success():
    arguments = make_event(height=0)
    with pytest.raises(InputError, match="Run planeWaveDirectionFitter"):
        begun(directionCut).run(*arguments)
    for module in chain("snr"):
        module.run(*arguments)
    assert begun(directionCut).run(*arguments) is False


@pytest.mark.parametrize("angle", [7, 3, 2.5, 0.5, 0])
def test_an_angle_without_its_unit_is_refused(angle):
    with pytest.raises(InputError, match=r"units\.deg"):
        begun(directionCut, max_angle=angle)


def test_a_reference_in_degrees_is_refused():
    with pytest.raises(InputError, match=r"units\.deg"):
        begun(directionCut).run(*with_directions((30, 10), (30 / deg, 10 / deg)))
