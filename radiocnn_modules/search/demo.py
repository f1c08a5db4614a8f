"""Every search method on the same simulated events."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from textwrap import fill

import numpy as np
from matplotlib.figure import Figure
from NuRadioReco.utilities import units

from radiocnn_modules.containers.calibration import StationCalibration
from radiocnn_modules.containers.events import EventBatch, Truth, concatenate
from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.containers.results import FitReason, Results
from radiocnn_modules.framework.detector import load_detector, station_layout
from radiocnn_modules.networks.model import Model, load_model
from radiocnn_modules.reconstruction.cuts import MAX_OPENING_ANGLE
from radiocnn_modules.reconstruction.directions import opening_angle
from radiocnn_modules.report.event_figure import draw_event
from radiocnn_modules.search.chains import DEFAULT_CUTS, DEFAULT_METHOD, METHODS, Method
from radiocnn_modules.simulation.showers import ShowerPopulation
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.training.calibrate import calibration_for

BACKGROUND_PER_SHOWER = 3
# No shipped model was trained or calibrated on the simulator's seeds from here on.
FIRST_SEED = 900_000_000
POPULATION = ShowerPopulation()


@dataclass(frozen=True)
class _Search:
    """A method with its shipped model and calibration."""

    method: Method
    model: Model | None
    calibration: StationCalibration

    @classmethod
    def of(cls, method: Method, layout: StationLayout) -> _Search:
        model = None if method.model is None else load_model(method.model)
        return cls(method, model, calibration_for(model).period_at(None).for_layout(layout))

    def run(self, batch: EventBatch, complete: bool = False) -> Results:
        return self.method.run(
            batch.waveforms, self.calibration, self.model, batch.reference, DEFAULT_CUTS, complete
        )


def run_demo(n_showers: int, seed: int, progress: Callable[[int], object]) -> tuple[str, Figure]:
    """The comparison as text, and the figure of one shower. `progress` gets the events of each batch."""
    layout = station_layout(load_detector())
    searches = {name: _Search.of(method, layout) for name, method in METHODS.items()}
    simulator = StationSimulator(layout, showers=POPULATION)

    def search_all(batch: EventBatch) -> list[Results]:
        results = [search.run(batch) for search in searches.values()]
        progress(len(batch))
        return results

    showers = simulator.events("showers", n_showers, FIRST_SEED + seed)
    on_showers = [search_all(showers[start : start + 100]) for start in range(0, n_showers, 100)]
    on_background = [
        # Forced triggers have no direction of their own, so each borrows a shower's.
        search_all(replace(batch, reference=showers.reference[batch.event % n_showers]))
        for batch in simulator.batches("background", BACKGROUND_PER_SHOWER * n_showers, FIRST_SEED + seed)
    ]
    assert showers.truth is not None
    rows = [
        _row(method, [part[i] for part in on_showers], [part[i] for part in on_background], showers.truth)
        for i, method in enumerate(METHODS.values())
    ]
    found = _found([part[list(METHODS).index(DEFAULT_METHOD)] for part in on_showers])
    return _comparison(rows, n_showers), _draw_weak_shower(showers, found, searches[DEFAULT_METHOD])


def _column(parts: list[Results], name: str) -> np.ndarray:
    return concatenate([getattr(part, name) for part in parts])


def _found(parts: list[Results]) -> np.ndarray:
    return _column(parts, "selected") & (_column(parts, "opening_angle") < MAX_OPENING_ANGLE)


def _row(method: Method, showers: list[Results], background: list[Results], truth: Truth) -> tuple[str, ...]:
    found = _found(showers)
    errors = opening_angle(
        _column(showers, "zenith"), _column(showers, "azimuth"), truth.zenith, truth.azimuth
    )
    return (
        method.label,
        method.model or "-",
        f"{found.sum()} ({100 * found.mean():.0f} %)",
        f"{np.median(errors[found]) / units.deg:.1f} deg" if found.any() else "-",
        str((_column(background, "fit_reason") == FitReason.OK).sum()),
        str(_found(background).sum()),
    )


def _comparison(rows: list[tuple[str, ...]], n_showers: int) -> str:
    n_background = BACKGROUND_PER_SHOWER * n_showers
    low, high = np.log10(POPULATION.energy_range)
    headings = [
        ("", "", "Showers", "Median", "Background with", "Background"),
        ("Method", "Model", "found", "error", "a direction", "found"),
    ]
    table = "\n".join("{:8} {:9} {:>12} {:>9} {:>17} {:>12}".format(*row) for row in headings + rows)
    guided = " and ".join(method.label for method in METHODS.values() if method.guided)
    others = " and ".join(method.label for method in METHODS.values() if not method.guided)
    opening = (
        f"SIMULATED, not measured: {n_showers:,} air showers (10^{low:g} to 10^{high:g} eV, flat in log "
        f"energy, cores within {POPULATION.max_distance:g} m) and {n_background:,} background events at the "
        "prototype station."
    )
    notes = (
        f"Found: selected, with a direction within {MAX_OPENING_ANGLE / units.deg:.0f} deg of the particle "
        "detector's. The error is the angle to the true direction.",
        f"The methods are not set to the same false-positive rate. {others} use the paper's cuts, which pass "
        f"a fixed share of background in each antenna. {guided} is set to a false-alarm probability of "
        f"{DEFAULT_CUTS.false_positive_fraction:.1e} per event, and looks only where the particle detector "
        f"points. {n_background:,} background events cannot test a rate below about 1 in "
        f"{n_background // 3:,}: the manual's results compare the methods at equal rates.",
    )
    return "\n\n".join([fill(opening, 79), table, *(fill(note, 79) for note in notes)])


def _draw_weak_shower(showers: EventBatch, found: np.ndarray, search: _Search) -> Figure:
    """Of the showers found, the one at the lower third in pulse height; the brightest if none was found."""
    assert showers.truth is not None and showers.truth.signal is not None
    by_height = np.abs(showers.truth.signal).max(axis=(1, 2, 3)).argsort()
    candidates = by_height[found[by_height]] if found.any() else by_height[-1:]
    index = candidates[len(candidates) // 3]
    event, truth = showers[index : index + 1], showers.truth[index : index + 1]
    title = (
        f"Simulated shower of {truth.energy[0]:.1e} eV at zenith {truth.zenith[0] / units.deg:.0f}°, "
        f"by the {search.method.label} method"
    )
    results = search.run(event, complete=True)
    clean = search.method.clean(event.waveforms, search.calibration, search.model, results.pulse_time)
    return draw_event(event.waveforms, clean, results, 0, title, truth.signal)
