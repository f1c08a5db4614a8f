"""Add the antennas' time offsets to a calibration."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from radiocnn_modules.containers.calibration import TIME_OFFSETS, Calibration
from radiocnn_modules.containers.events import EventBatch, concatenate
from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.errors import InputError
from radiocnn_modules.reconstruction.time_offsets import MIN_SHOWERS, fit_time_offsets, strong_pulse_times


def with_time_offsets(
    calibration: Calibration, layout: StationLayout, showers: Iterable[EventBatch]
) -> Calibration:
    """`calibration`, whose antennas are those of `layout`, with one set of offsets for all its periods."""
    times, references, n_events = [], [], 0
    for batch in showers:
        if not np.array_equal(batch.waveforms.layout.channel_ids, layout.channel_ids):
            raise InputError(
                "The showers for timing have other channels than the background has. Check the files."
            )
        n_events += len(batch)
        directed = batch[np.isfinite(batch.reference.zenith + batch.reference.azimuth)]
        for events, period in calibration.split(directed.time):
            spectra = period.for_layout(batch.waveforms.layout).spectra
            times.append(strong_pulse_times(directed.waveforms[events], spectra, calibration.settings.band))
            references.append(directed.reference[events])
    if not times:
        raise InputError(
            f"None of the {n_events} showers for timing has a reference direction. Give triggered events "
            "that hold the particle detector's reconstruction."
        )
    fit = fit_time_offsets(np.concatenate(times), concatenate(references), layout.positions)
    if np.isnan(fit.errors).all():
        n_strong = (np.isfinite(np.concatenate(times)).sum(axis=1) >= 2).sum()
        raise InputError(
            f"Too few showers for timing: of {n_events} events, {n_strong} have a reference direction and a "
            f"strong pulse in two antennas or more, {fit.n_showers.max()} agree with that direction, and two "
            f"antennas need {MIN_SHOWERS} each. Give more showers, check the reference's angles and the "
            "antennas' positions, or calibrate without timing."
        )
    notes = [
        f"Antenna {antenna} has {n} showers for timing and needs {MIN_SHOWERS}; its time offset stays zero."
        if np.isnan(error)
        else f"Antenna {antenna} has a time offset of {offset:+.2f} ± {error:.2f} ns, from {n} showers."
        for antenna, offset, error, n in zip(layout.antenna_ids, *fit, strict=True)
    ]
    periods = tuple(
        replace(p, values=replace(p.values, corrections=p.values.corrections | {TIME_OFFSETS: fit.offsets}))
        for p in calibration.periods
    )
    return replace(calibration, periods=periods, notes=(*calibration.notes, *notes))
