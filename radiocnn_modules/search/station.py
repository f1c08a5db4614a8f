"""The station search's selection: from waveforms to candidates and their pulses."""

import numpy as np

from radiocnn_modules.containers.calibration import StationCalibration
from radiocnn_modules.containers.events import Reference
from radiocnn_modules.containers.results import Results
from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.errors import InputError
from radiocnn_modules.networks.model import Model
from radiocnn_modules.networks.whitened import WhitenedModel, scores_of
from radiocnn_modules.reconstruction.station_search import search_station, without_offsets


def check_station_search(model: Model, false_positive_fraction: float) -> WhitenedModel:
    if not isinstance(model, WhitenedModel):
        raise InputError(
            f"The station search needs evidence for each time bin, and the model '{model.name}' gives one "
            "score. Use 'whitened', or a model from `radiocnn train --architecture whitened`."
        )
    if not 0 < false_positive_fraction < 1:
        raise InputError(
            f"A false-positive fraction lies between 0 and 1, as 3.3e-7, not {false_positive_fraction:g}."
        )
    return model


def select_by_station(
    waveforms: Waveforms,
    calibration: StationCalibration,
    model: Model,
    reference: Reference | None,
    false_positive_fraction: float,
    complete: np.ndarray | bool = True,
) -> Results:
    """Select the events whose false-alarm probability is at most `false_positive_fraction`.

    In a candidate, every antenna that the wavefront reaches within its trace counts as passed, and gets its
    pulse from there. Scores are given for candidates and for `complete` events.
    """
    model = check_station_search(model, false_positive_fraction)
    evidence = without_offsets(model.evidence(waveforms, calibration.spectra), calibration.time_offsets)
    found, times = search_station(evidence, waveforms.layout, calibration.false_alarms, reference)
    times += calibration.time_offsets
    selected = found.false_alarm_probability <= false_positive_fraction
    results = Results.blank(waveforms, "station", model.name)
    results.assign(selected=selected, **found._asdict())
    if (scored := selected | complete).any():
        results.assign(scored, score=scores_of(evidence if scored.all() else evidence[scored]))
    if selected.any():
        _, pulses = model.reconstruct(waveforms[selected], calibration, times=times[selected])
        results.assign(selected, passed=np.isfinite(times[selected]), **pulses._asdict())
    return results
