"""Search each event, along its reference direction or over the sky, and say how rare its statistic is."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from radiocnn_modules.containers.events import Reference
from radiocnn_modules.containers.evidence import Evidence
from radiocnn_modules.containers.false_alarms import ANGULAR_ERRORS, BLIND, ZENITH_EDGES, FalseAlarms
from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.errors import InputError
from radiocnn_modules.reconstruction.false_alarms import probabilities, search_index
from radiocnn_modules.reconstruction.station_statistic import DEFAULT_PRIORS, StationStatistic

# A reference error is rounded to a tabulated one that is at least this share of it.
ERROR_SLACK = 0.75


class Found(NamedTuple):
    """(events,), named as in `Results`."""

    statistic: np.ndarray
    guided: np.ndarray
    false_alarm_probability: np.ndarray
    false_alarm_bound: np.ndarray
    extrapolated: np.ndarray


def without_offsets(evidence: Evidence, time_offsets: np.ndarray) -> Evidence:
    """The evidence on a clock that all antennas share."""
    return replace(evidence, start_times=evidence.start_times - time_offsets)


def search_station(
    evidence: Evidence, layout: StationLayout, table: FalseAlarms | None, reference: Reference | None
) -> tuple[Found, np.ndarray]:
    """What was found, and when its wavefront reaches each antenna (events, antennas).

    An event is searched blind where its reference is unknown, worse than 8° or beyond 80° in zenith. An
    unknown error counts as 1.5°.
    """
    if table is None:
        raise InputError(
            "The calibration has no background distribution for the station search. Run `radiocnn calibrate "
            "BACKGROUND_FILES --model whitened --out FILE` on events with two usable antennas or more."
        )
    n_events = len(evidence)
    reference = Reference.unknown(n_events) if reference is None else reference
    if ((reference.zenith < 0) | (reference.zenith > np.pi)).any():
        raise InputError(
            "A reference zenith lies outside 0 to π. Give angles with their unit, as 30 * units.deg."
        )
    bands = np.searchsorted(ZENITH_EDGES[1:], reference.zenith)
    errors = np.searchsorted(ANGULAR_ERRORS, ERROR_SLACK * np.nan_to_num(reference.angular_error))
    guided = (bands < len(ZENITH_EDGES) - 1) & (errors < len(ANGULAR_ERRORS)) & np.isfinite(reference.azimuth)

    station = StationStatistic(evidence, layout, DEFAULT_PRIORS.for_table(table))
    statistic, times = np.empty(n_events), np.empty(evidence.usable.shape)
    if (events := np.flatnonzero(~guided)).size:
        statistic[events], times[events], _ = station.blind(events)
    for index in set(errors[guided].tolist()):
        events = np.flatnonzero(guided & (errors == index))
        angles = reference.zenith[events], reference.azimuth[events]
        statistic[events], times[events], _ = station.guided(events, *angles, ANGULAR_ERRORS[index])
    searches = np.where(guided, search_index(bands, errors), BLIND)
    return Found(statistic, guided, *probabilities(table, statistic, searches, evidence, layout)), times
