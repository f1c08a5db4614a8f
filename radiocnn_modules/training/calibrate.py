"""Set every threshold from the user's own background."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from math import ceil
from pathlib import Path

import numpy as np
from NuRadioReco.utilities import units

from radiocnn_modules.containers.calibration import (
    Calibration,
    CalibrationSettings,
    Period,
    StationCalibration,
)
from radiocnn_modules.containers.distribution import Distribution
from radiocnn_modules.containers.events import EventBatch
from radiocnn_modules.containers.false_alarms import FalseAlarms
from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.containers.spectra import Spectra
from radiocnn_modules.dsp.filters import DEFAULT_BAND
from radiocnn_modules.dsp.spectrum import band_powers
from radiocnn_modules.errors import InputError
from radiocnn_modules.io.calibration import read_calibration
from radiocnn_modules.io.events import fingerprints
from radiocnn_modules.networks.model import Model, load_model
from radiocnn_modules.networks.whitened import WhitenedModel
from radiocnn_modules.reconstruction.cuts import PAPER_SLOPE
from radiocnn_modules.reconstruction.directions import SOUTH_POLE_FIELD
from radiocnn_modules.reconstruction.false_alarms import FalseAlarmCounter
from radiocnn_modules.reconstruction.snr_method import SNR_BAND
from radiocnn_modules.reconstruction.station_search import without_offsets
from radiocnn_modules.reconstruction.station_statistic import Priors
from radiocnn_modules.simulation.antenna import Antenna
from radiocnn_modules.training.coverage import BackgroundSample, with_pulse_corrections
from radiocnn_modules.training.periods import Stretch, join_small, measure_stretches, spread_evenly
from radiocnn_modules.training.pulse_phase import expected_phase
from radiocnn_modules.training.statistics import Columns, join_columns, measure_statistics
from radiocnn_modules.training.timing import with_time_offsets

# A threshold with n background samples above it gives its pass rate to 1/sqrt(n) of itself.
MIN_PASSING, WANTED_PASSING = 10, 100
PAPER_NOISE = 0.02 * units.mV
WANTED_FOR_STATION_SEARCH = 20_000


def calibration_for(model: Model | None, path: str | Path | Calibration | None = None) -> Calibration:
    """The calibration to apply: the user's, checked against `model`, or else the one in its bundle.

    With no model, for the SNR method, any calibration serves, and the default is that of ``"paper"``.
    """
    if path is None:
        model = model or load_model("paper")
        if (path := model.calibration_file) is None:
            raise InputError(
                f"The model {model.name} comes with no thresholds. Run `radiocnn calibrate BACKGROUND_FILES "
                "--model MODEL --out calibration.h5`, and give that file as the calibration."
            )
    calibration = path if isinstance(path, Calibration) else read_calibration(path)
    if model is not None and calibration.model_identity != model.identity:
        owner = (
            "the SNR method alone"
            if calibration.model_name is None
            else f"other weights ({calibration.model_name})"
        )
        raise InputError(
            f"The calibration was made for {owner}, not for the model {model.name}. Run `radiocnn calibrate "
            "BACKGROUND_FILES --model MODEL --out FILE` with the model that you apply."
        )
    return calibration


def calibrate(
    batches: Callable[[], Iterable[EventBatch]],
    model: Model | None,
    *,
    pass_rate: float = 0.05,
    period: float | None = 7.0,
    pool: bool = False,
    snr_band: tuple[float, float] | None = None,
    cut_slope: float | None = None,
    max_events: int = 100_000,
    magnetic_field: np.ndarray = SOUTH_POLE_FIELD,
    antenna: Antenna | None = None,
    timing_showers: Iterable[EventBatch] | None = None,
    source: str = "",
) -> Calibration:
    """Measure spectra, thresholds and distributions on background events, in two passes over them.

    Parameters
    ----------
    batches
        Returns the same forced-trigger events of one station at each call.
    model
        None calibrates the SNR method alone.
    pass_rate
        The fraction of background that passes the line in each antenna, and the SNR cut in each channel.
    period
        Days per period; None for a single period. Periods with few events are joined.
    pool
        Give all antennas one threshold, from their samples together. Spectra stay per channel.
    snr_band
        The SNR method's band: by default 100-230 MHz, or the model's band where that does not contain it.
    cut_slope
        The denoised peak's weight in the line. By default the paper's 20 per mV; where the noise is not
        within a factor 3 of the paper's 0.02 mV, that value scaled to the noise.
    max_events
        Of more events than this, an evenly spread part sets the thresholds. All enter the spectra.
    magnetic_field
        East, north and up at the site; only its direction counts. The station search expects v × B.
    antenna
        By default the SKALA. Its pulses correct a whitened model's errors, and the station search expects
        their phase.
    timing_showers
        Triggered events with a reference direction. The strong ones give each antenna's time offset.
    source
        Where the background came from, in words, to be stored.
    """
    if not 0 < pass_rate < 1:
        raise InputError(f"The pass rate is a fraction between 0 and 1, such as 0.05, not {pass_rate:g}.")
    if period is not None and not period > 0:
        raise InputError(f"A period is a positive number of days, not {period:g}.")
    if np.shape(magnetic_field) != (3,) or not 0 < np.linalg.norm(magnetic_field) < np.inf:
        raise InputError(f"The magnetic field {magnetic_field} needs three components that are not all zero.")
    needed, wanted = ceil(MIN_PASSING / pass_rate), ceil(WANTED_PASSING / pass_rate)
    cells, example = measure_stretches(batches(), period)
    layout = example.layout
    stretches = join_small(cells, ceil(wanted / layout.shape[0]) if pool else wanted)
    for stretch in stretches:
        _require_enough(stretch, needed, pool, pass_rate)

    spectra = [stretch.spectra(example) for stretch in stretches]
    band = DEFAULT_BAND if model is None else model.manifest.band
    if snr_band is None:
        snr_band = SNR_BAND if band[0] <= SNR_BAND[0] and SNR_BAND[1] <= band[1] else band
    band = snr_band if model is None else band
    noise = _noise_rms(spectra[0], band, layout)
    _noise_rms(spectra[0], snr_band, layout)
    if cut_slope is None:
        cut_slope = PAPER_SLOPE if 1 / 3 < noise / PAPER_NOISE < 3 else PAPER_SLOPE * PAPER_NOISE / noise
    settings = CalibrationSettings(
        pass_rate, cut_slope, band, snr_band, example.sampling_rate, example.n_samples
    )
    periods = tuple(
        Period(
            s.start,
            s.end,
            s.n_events,
            layout.station_id,
            layout.channel_ids,
            StationCalibration(settings, x, {}),
        )
        for s, x in zip(stretches, spectra, strict=True)
    )
    name, identity = (None, None) if model is None else (model.name, model.identity)
    draft = Calibration(name, identity, periods, source)
    if timing_showers is not None:
        draft = with_time_offsets(draft, layout, timing_showers)

    total = sum(stretch.n_events for stretch in stretches)
    quotas = [max(max_events * stretch.n_events // total, wanted) for stretch in stretches]
    min_count = np.inf if pool else needed
    whitened = model if isinstance(model, WhitenedModel) else None
    phase = expected_phase(layout, spectra[0], whitened.manifest, antenna) if whitened else 0
    counter = FalseAlarmCounter(layout, Priors(magnetic_field=np.asarray(magnetic_field, float), phase=phase))
    kept = BackgroundSample(total, example)
    second_pass = kept.watch(batches()) if whitened else batches()
    samples, used = _sample_statistics(second_pass, model, draft, quotas, counter)
    table = counter.result()
    periods = tuple(
        _with_distributions(p, x, min_count, table) for p, x in zip(draft.periods, samples, strict=True)
    )
    notes = _notes(cells, stretches, layout, needed, wanted, pool, pass_rate, table)
    calibration = replace(draft, periods=periods, notes=(*notes, *draft.notes), event_fingerprints=used)
    if whitened and "denoiser" in whitened.networks:
        return with_pulse_corrections(calibration, whitened, kept, antenna)
    return calibration


def _require_enough(stretch: Stretch, needed: int, pool: bool, pass_rate: float) -> None:
    together, best = stretch.n_usable.sum(), stretch.n_usable.max()
    if (together if pool else best) < needed:
        found = f"{together} in all antennas together" if pool else f"at most {best} per antenna"
        pooling = ", pool the antennas with --pool," if together >= needed else ""
        raise InputError(
            f"Too few events: a threshold that passes {100 * pass_rate:g} % needs {needed} usable traces, "
            f"and {stretch.n_events} events hold {found}. Give more background{pooling} or raise --pass-rate."
        )


def _noise_rms(spectra: Spectra, band: tuple[float, float], layout: StationLayout) -> float:
    """The median channel's RMS in `band`, which has to hold noise."""
    if not 0 <= band[0] < band[1] <= spectra.frequencies[-1] * 1.01:
        raise InputError(
            f"The band {band[0] / units.MHz:g}-{band[1] / units.MHz:g} MHz must rise, and end by half the "
            f"sampling rate, {spectra.frequencies[-1] / units.MHz:g} MHz. Check --snr-band and the model."
        )
    density = spectra.density[layout.has_channel]
    inside, everywhere = (
        np.median(band_powers(density, spectra.frequencies, np.array(edges))) for edges in (band, (0, np.inf))
    )
    if inside <= 1e-6 * everywhere:
        raise InputError(
            f"The background has no power at {band[0] / units.MHz:g}-{band[1] / units.MHz:g} MHz. Check the "
            "sampling rate, set --snr-band, and use a model that was trained for your band."
        )
    return float(np.sqrt(inside))


def _sample_statistics(
    batches: Iterable[EventBatch],
    model: Model | None,
    draft: Calibration,
    quotas: list[int],
    counter: FalseAlarmCounter,
) -> tuple[list[Columns], np.ndarray]:
    """The second pass: each period's statistics, for at most its quota of events, and their fingerprints."""
    columns: list[list[Columns]] = [[] for _ in draft.periods]
    seen = [0] * len(draft.periods)
    used = []
    for batch in batches:
        for events, period in draft.split(batch.time):
            index = draft.periods.index(period)
            chosen = events[spread_evenly(seen[index], len(events), quotas[index], period.n_events)]
            seen[index] += len(events)
            if chosen.size:
                sample = batch[chosen]
                used.append(fingerprints(sample.waveforms))
                columns[index].append(measure_statistics(sample, model, period.values)[0])
                if isinstance(model, WhitenedModel):
                    evidence = model.evidence(sample.waveforms, period.values.spectra)
                    counter.add(without_offsets(evidence, period.values.time_offsets))
    if seen != [period.n_events for period in draft.periods]:
        raise InputError(
            "The second pass over the background gave other events than the first. The files must not change "
            "during the run, and `batches` must return a fresh iterator at each call."
        )
    return [join_columns(parts) for parts in columns], np.unique(np.concatenate(used))


def _with_distributions(
    period: Period, samples: Columns, min_count: float, table: FalseAlarms | None
) -> Period:
    pass_rate = period.values.settings.pass_rate
    distributions = {name: Distribution.of_samples(x, pass_rate, min_count) for name, x in samples.items()}
    return replace(period, values=replace(period.values, distributions=distributions, false_alarms=table))


def _notes(
    cells: list[Stretch],
    stretches: list[Stretch],
    layout: StationLayout,
    needed: int,
    wanted: int,
    pool: bool,
    pass_rate: float,
    table: FalseAlarms | None,
) -> Iterable[str]:
    if np.isnan(cells[-1].start):
        yield "There are events with no time, so all form one period, and drift is not followed."
    elif len(stretches) < len(cells):
        yield f"Too few events for {len(cells)} periods: neighbours were joined into {len(stretches)}."
    counts = np.array([stretch.n_usable for stretch in stretches])
    if not pool and (borrowers := layout.antenna_ids[(counts < needed).any(axis=0)]).size:
        yield (
            f"Antennas {borrowers.tolist()} were usable in fewer than {needed} events of a period. There "
            "they have the thresholds of all antennas together."
        )
    if (fewest := counts.sum(axis=1).min() if pool else counts[counts >= needed].min()) < wanted:
        error = np.sqrt(pass_rate * (1 - pass_rate) / fewest)
        yield (
            f"Few events: a threshold rests on {fewest} traces, so its pass rate is {100 * pass_rate:g} ± "
            f"{100 * error:.2g} %. {wanted} would give it to a tenth of itself."
        )
    if table is not None and (total := sum(s.n_events for s in stretches)) < WANTED_FOR_STATION_SEARCH:
        yield (
            f"The station search extrapolates from {total} events, on the safe side, and so loses showers. "
            f"Give it {WANTED_FOR_STATION_SEARCH:,} or more."
        )
