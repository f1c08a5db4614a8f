"""The settings, with all that they name loaded and checked."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from radiocnn_modules.containers.calibration import Calibration, StationCalibration
from radiocnn_modules.containers.events import EventBatch, Reference
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.detector import Detector, load_detector, station_layout
from radiocnn_modules.io.calibration import read_calibration
from radiocnn_modules.io.events import EventFile
from radiocnn_modules.io.tables import read_reference, read_runs
from radiocnn_modules.networks.model import Model, load_model, shipped_models
from radiocnn_modules.search.chains import METHODS, Method
from radiocnn_modules.search.matching import NO_TABLE, Matcher
from radiocnn_modules.search.settings import Settings
from radiocnn_modules.training.calibrate import calibration_for


@dataclass(frozen=True)
class Chain:
    """A method with its model and calibration. `model_source` is what ``--model`` would take."""

    name: str
    model: Model | None
    model_source: str | None
    calibration: Calibration

    @property
    def method(self) -> Method:
        return METHODS[self.name]

    def periods(self, batch: EventBatch) -> Iterator[tuple[Any, StationCalibration]]:
        """The events of each period, as a slice where that spares a copy, with its calibration."""
        for events, period in self.calibration.split(batch.time):
            whole = len(events) == len(batch)
            yield slice(None) if whole else events, period.for_layout(batch.waveforms.layout)


class Analysis:
    """It travels to the workers.

    Attributes
    ----------
    chains
        By method.
    decoys
        References of triggered events, under which a guided method searches other events.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.layout = station_layout(self.det, settings.read_options.station_id)
        if (settings.min_antennas or 0) > self.layout.shape[0]:
            raise InputError(f"The station has only {self.layout.shape[0]} antennas. Lower --min-antennas.")
        self.chains = _chains(settings)
        for chain in self.chains.values():
            chain.calibration.periods[0].for_layout(self.layout)
        self.matcher = None
        if settings.reference is not None:
            table = read_reference(settings.reference)
            self.matcher = Matcher(table, settings.match_by, settings.match_window)
        self.runs = None if settings.runs is None else read_runs(settings.runs)
        self.decoys = Reference.unknown(1)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "det"}

    @cached_property
    def det(self) -> Detector:
        return load_detector(self.settings.detector)

    def open(self, path: str | Path) -> EventFile:
        return EventFile(path, self.det, self.settings.read_options, truth=False)

    def references(self, batch: EventBatch) -> tuple[Reference, np.ndarray]:
        """Of triggered events, with their rows in the table, which overrules the events' own."""
        if self.matcher is not None:
            return self.matcher.match(batch)
        zenith, azimuth = batch.reference.zenith, batch.reference.azimuth
        if (wrong := (zenith < 0) | (zenith > np.pi) | (np.abs(azimuth) > 2.001 * np.pi)).any():
            first = wrong.argmax()
            raise InputError(
                f"Run {batch.run[first]}, event {batch.event[first]} has the reference zenith "
                f"{zenith[first]:g} rad and azimuth {azimuth[first]:g} rad. Check their unit, and mark an "
                "unknown direction with NaN."
            )
        return batch.reference, np.full(len(batch), NO_TABLE)

    def digests(self) -> dict[str, str]:
        """A checksum of each model, and of each other file that the result depends on."""
        settings = self.settings
        models = [chain.model for chain in self.chains.values() if chain.model]
        paths = [settings.detector, settings.reference, settings.runs, settings.read_options.response]
        paths += settings.calibrations or [model.calibration_file for model in models]
        digests = {f"model {model.name}": model.identity for model in models}
        for path in filter(None, paths):
            with Path(path).open("rb") as file:
                digests[str(path)] = hashlib.file_digest(file, "sha256").hexdigest()
        return digests


def _chains(settings: Settings) -> dict[str, Chain]:
    calibrations = [read_calibration(path) for path in settings.calibrations]
    chains = {}
    for name in settings.methods:
        source = _model_source(name, settings, calibrations)
        model = None if source is None else load_model(source)
        own = [given for given in calibrations if model and given.model_identity == model.identity]
        calibration = calibration_for(model, next(iter(own or calibrations), None))
        chains[name] = Chain(name, model, source, calibration)
    if unused := set(map(str, settings.models)) - {chain.model_source for chain in chains.values()}:
        raise InputError(
            f"The model {min(unused)} fits none of the methods {', '.join(settings.methods)}, or another "
            "model has its place. Choose a --method for it, such as cnn, or leave it out."
        )
    for path, calibration in zip(settings.calibrations, calibrations, strict=True):
        if all(calibration is not chain.calibration for chain in chains.values()):
            raise InputError(f"No method uses the calibration {path}. Give one calibration for each model.")
    return chains


def _model_source(name: str, settings: Settings, calibrations: list[Calibration]) -> str | None:
    """A given model, else a shipped one that a calibration names; those of its own architecture first."""
    method = METHODS[name]
    if method.model is None:
        return None
    named = [given.model_name for given in calibrations if given.model_name in shipped_models()]
    offered = [str(source) for source in settings.models or named]
    fitting = [source for source in offered if load_model(source).manifest.architecture == method.model]
    return next(iter(fitting if method.guided else fitting or offered), method.model)
