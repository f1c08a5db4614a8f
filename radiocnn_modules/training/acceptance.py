"""Efficiency and aperture, from whole showers injected into the user's background. See docs/efficiency.md."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from NuRadioReco.utilities import units

from radiocnn_modules.containers.calibration import Calibration, StationCalibration
from radiocnn_modules.containers.events import EventBatch, Truth, concatenate
from radiocnn_modules.errors import InputError
from radiocnn_modules.networks.model import Model
from radiocnn_modules.networks.whitened import WhitenedModel
from radiocnn_modules.reconstruction.cuts import MAX_OPENING_ANGLE
from radiocnn_modules.reconstruction.directions import angles_of, geomagnetic_angle
from radiocnn_modules.search.chains import DEFAULT_CUTS, METHODS, Cuts
from radiocnn_modules.simulation.antenna import Antenna, SkalaAntenna
from radiocnn_modules.simulation.emission import Site
from radiocnn_modules.simulation.icetop import smeared_reference
from radiocnn_modules.simulation.showers import ShowerPopulation
from radiocnn_modules.training.evaluation_parts import Numbers
from radiocnn_modules.training.injection import shower_pulses
from radiocnn_modules.training.shower_sample import ShowerSample, core_distances
from radiocnn_modules.training.uncertainties import bootstrap_weights, interval, weighted_rate

POPULATION = ShowerPopulation((1e16 * units.eV, 10**18.5 * units.eV), -0.5, max_distance=800 * units.m)
GAINS = (1.0, 0.9, 1.1)
SPECTRAL_INDEX = -2.0
BINS_PER_DECADE, ANGLE_BINS = 4, 7
# Efficiencies are for cores this near; against an angle, for energies from this many times the lowest.
NEAR, ANGLE_THRESHOLD = 250 * units.m, 10**0.5
OUTSKIRTS, FEWEST_SHOWERS = 0.8, 50
EARTH_FIELD = 20, 70  # µT
SAME_FIELD = 2 * units.deg


@dataclass(frozen=True)
class Injections:
    """What is injected, and how it is searched for.

    Attributes
    ----------
    n_showers
        The background events are used again and again if they are fewer.
    population
        The site, and the ranges of energy, zenith and core. Its spectral index only spreads the sample.
    angular_error
        Of the particle detector's direction.
    """

    n_showers: int = 2000
    population: ShowerPopulation = POPULATION
    antenna: Antenna = field(default_factory=SkalaAntenna)
    angular_error: float = 1.5 * units.deg
    cuts: Cuts = DEFAULT_CUTS
    seed: int = 0

    def __post_init__(self) -> None:
        if not self.n_showers >= FEWEST_SHOWERS:
            raise InputError(
                f"An aperture needs {FEWEST_SHOWERS} injected showers or more, not {self.n_showers}."
            )

    @classmethod
    def at_site(
        cls,
        n_showers: int,
        antenna: Antenna,
        seed: int,
        false_positive_fraction: float,
        reference_error: float,
        magnetic_field: tuple[float, float, float] | None,
        altitude: float,
    ) -> Injections:
        """From the command line's degrees, microtesla and metres. The atmosphere stays the South Pole's."""
        site = POPULATION.site
        if magnetic_field is not None:
            if not EARTH_FIELD[0] < np.linalg.norm(magnetic_field) < EARTH_FIELD[1]:
                raise InputError(f"The Earth's field is 20 to 70 µT, not {magnetic_field}. Give it in µT.")
            site = Site(np.array(magnetic_field) * units.microtesla)
        population = replace(POPULATION, site=site, altitude=altitude * units.m)
        cuts = Cuts(false_positive_fraction=false_positive_fraction)
        return cls(n_showers, population, antenna, reference_error * units.deg, cuts, seed)


def acceptance(
    model: Model, background: Callable[[], Iterable[EventBatch]], calibration: Calibration, plan: Injections
) -> Numbers:
    """Run each method that the model and its calibration allow, as `search` does, at each of `GAINS`."""
    methods = _methods(model, calibration.periods[0].values, plan)
    sample, rng = ShowerSample(plan.population), np.random.default_rng([plan.seed, 1])
    truths, found = [], defaultdict(list)
    for batch in _repeated(background, plan.n_showers):
        for events, period in calibration.split(batch.time):
            noise = batch.waveforms[events]
            values = period.for_layout(noise.layout)
            pulses, truth = shower_pulses(noise, sample, plan.antenna, values.settings.band, rng)
            reference = smeared_reference(truth, plan.angular_error, rng)
            truths.append(truth)
            for gain in GAINS:
                waveforms = noise.with_traces(noise.traces + np.float32(gain) * pulses)
                for name in methods:
                    results = METHODS[name].run(waveforms, values, model, reference, plan.cuts, False)
                    agrees = results.guided | (results.opening_angle < MAX_OPENING_ANGLE)
                    found[name, gain].append(results.selected & agrees)
    flags = {name: np.array([np.concatenate(found[name, gain]) for gain in GAINS]) for name in methods}
    return {
        "showers": plan.n_showers,
        "false_positive_fraction": plan.cuts.false_positive_fraction,
        "pass_rate": calibration.settings.pass_rate,
        "reference_error_deg": plan.angular_error / units.deg,
        "antenna": repr(plan.antenna),
        **acceptance_of(flags, concatenate(truths), noise.layout.positions, sample),
    }


def acceptance_of(
    found: dict[str, np.ndarray], truth: Truth, positions: np.ndarray, sample: ShowerSample
) -> Numbers:
    """The figures, from each method's flags (gains, showers) for the showers `truth` that `sample` drew."""
    population, distance = sample.population, core_distances(truth.core, positions)
    (low, high), site = population.energy_range, population.site
    weights = sample.areas(distance) * sample.spectrum_weights(truth.energy, SPECTRAL_INDEX)
    # Of a flat array: each direction counts with the cosine of its zenith angle.
    whole = np.pi * population.max_distance**2 * np.pi * np.sin(population.max_zenith) ** 2
    near = distance <= NEAR
    energetic = near & (truth.energy >= ANGLE_THRESHOLD * low)

    energies = np.geomspace(low, high, max(round(BINS_PER_DECADE * np.log10(high / low)), 1) + 1)
    zeniths = np.linspace(0, population.max_zenith / units.deg, ANGLE_BINS + 1)
    # A field that points down is as good as its opposite.
    angle = np.degrees(np.arcsin(np.sin(geomagnetic_angle(truth.zenith, truth.azimuth, site.magnetic_field))))
    curves = {
        "aperture": (truth.energy, energies, np.ones(len(truth), bool), whole),
        "by_energy": (truth.energy, energies, near, 1),
        "by_zenith": (truth.zenith / units.deg, zeniths, energetic, 1),
        "by_geomagnetic_angle": (angle, np.linspace(0, 90, ANGLE_BINS + 1), energetic, 1),
    }
    draws = bootstrap_weights(len(truth), np.random.default_rng(0))
    outside = distance > OUTSKIRTS * population.max_distance

    def figures(flags: np.ndarray) -> Numbers:
        sums = np.array([draws[:, row] @ weights[row] for row in flags])
        with np.errstate(divide="ignore", invalid="ignore"):
            return {
                "mean_aperture": [weighted_rate(row, weights, whole) for row in flags],
                "count_ratio": [interval(row / sums[0]) for row in sums],
                "share_in_outskirts": weights[flags[0] & outside].sum() / sums[0, 0],
                **{name: [_binned(row, weights, *curve) for row in flags] for name, curve in curves.items()},
            }

    return {
        "gains": GAINS,
        "spectral_index": SPECTRAL_INDEX,
        "max_distance_m": population.max_distance,
        "near_m": min(NEAR, population.max_distance),
        "angles_above_ev": ANGLE_THRESHOLD * low,
        "altitude_m": population.altitude,
        "magnetic_field_microtesla": site.magnetic_field / units.microtesla,
        "edges": {name: curve[1] for name, curve in curves.items()},
        "methods": {name: figures(flags) for name, flags in found.items()},
    }


def _binned(
    found: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    edges: np.ndarray,
    chosen: np.ndarray,
    scale: float,
) -> list[Numbers]:
    bins = np.where(chosen, np.digitize(values, edges[1:-1]), -1)
    return [weighted_rate(found[bins == i], weights[bins == i], scale) for i in range(len(edges) - 1)]


def _methods(model: Model, values: StationCalibration, plan: Injections) -> list[str]:
    table, own_field = values.false_alarms, plan.population.site.magnetic_field
    if table is not None and geomagnetic_angle(*angles_of(table.magnetic_field), own_field) > SAME_FIELD:
        raise InputError(
            "The calibration is for another magnetic field than the injected showers. Give both the site's "
            "--magnetic-field, here in µT, or leave the aperture out with --injections 0."
        )
    possible = {"station": isinstance(model, WhitenedModel) and table, "cnn": "line" in values.distributions}
    return [name for name in METHODS if possible.get(name, True)]


def _repeated(background: Callable[[], Iterable[EventBatch]], n_events: int) -> Iterator[EventBatch]:
    remaining = n_events
    while True:
        before = remaining
        for batch in background():
            yield batch[:remaining]
            if (remaining := remaining - len(batch)) <= 0:
                return
        if remaining == before:
            raise InputError("There are no background events to inject showers into. Check the files.")
