"""Train a calibrated model on the user's own background."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from math import inf
from pathlib import Path

import numpy as np

import radiocnn_modules.training.backend  # noqa: F401
from radiocnn_modules.containers.coreas import CoreasShower
from radiocnn_modules.containers.events import EventBatch
from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.errors import InputError
from radiocnn_modules.io.atomic import refuse_existing
from radiocnn_modules.io.events import fingerprints
from radiocnn_modules.networks.manifest import Manifest
from radiocnn_modules.networks.model import Model, load_model
from radiocnn_modules.reconstruction.directions import SOUTH_POLE_FIELD
from radiocnn_modules.simulation.antenna import antenna_by_name
from radiocnn_modules.simulation.showers import ShowerPopulation, ShowerSource
from radiocnn_modules.training.calibrate import calibrate
from radiocnn_modules.training.datasets import KEPT_PULSES, Source, background_windows, write_dataset
from radiocnn_modules.training.models import Plan, check_plan, fit_networks, write_calibrated
from radiocnn_modules.training.recipes import RECIPES
from radiocnn_modules.training.settings import Settings
from radiocnn_modules.training.splitting import Shower, ShowerStream, split_events, split_showers
from radiocnn_modules.training.workspace import workspace

__all__ = ["Settings", "train"]

FEWEST_PULSES = 2000
# What a resumed run may change.
ADJUSTABLE = {"epochs", "epochs_for", "patience", "minutes", "pool", "pass_rate", "magnetic_field"}


def train(
    background: Callable[[], Iterable[EventBatch]],
    out: str | Path,
    settings: Settings | None = None,
    showers: Sequence[Shower] = (),
    *,
    overwrite: bool = False,
    progress: bool = True,
    origin: str = "",
    command: str = "",
) -> Model:
    """Train, calibrate on the held-out background, and write the bundle `out`.

    Data and checkpoints are kept in ``OUT.unfinished`` until the end; the same call resumes from there.

    Parameters
    ----------
    background
        Returns the same forced-trigger events of one station at each call.
    showers
        CoREAS showers, or their files or run folders. With none, the parametric model gives the pulses.
    origin, command
        Where the background came from and what started the training, for the manifest.
    """
    settings, out = settings or Settings(), Path(out)
    refuse_existing(out, overwrite)
    if out.is_file():
        raise InputError(f"{out} is a file, and a bundle is a folder. Choose another name.")
    first = next(filter(len, background()), None)
    if first is None:
        raise InputError("There are no background events to train on.")
    layout = first.waveforms.layout
    manifest, plan = _manifest_and_plan(out.resolve().name, settings, layout, progress)
    background_windows(first.waveforms, manifest)
    antenna, fraction = antenna_by_name(settings.antenna), settings.validation_fraction
    libraries = split_showers(showers, fraction, settings.seed) if showers else ([], [])

    def events(held_out: bool) -> Iterable[EventBatch]:
        return split_events(background(), fraction, settings.seed, held_out)

    calibrated = partial(
        calibrate,
        partial(events, True),
        pool=settings.pool,
        pass_rate=settings.pass_rate,
        magnetic_field=np.array(settings.magnetic_field or SOUTH_POLE_FIELD),
    )
    n_events, checksum = _count(background(), layout)
    try:
        # The SNR method's calibration is quick, and needs of the background all that the networks' will.
        calibrated(None, snr_band=manifest.band, max_events=1)
    except InputError as error:
        raise InputError(
            f"The {100 * fraction:g} % of the background that is held out cannot calibrate. {error}"
        ) from error

    inputs = {name: value for name, value in vars(settings).items() if name not in ADJUSTABLE} | {
        "start_from": plan.start and plan.start.identity,
        "background": checksum,
        "showers": [s.name if isinstance(s, CoreasShower) else str(s) for part in libraries for s in part],
    }
    with workspace(out, inputs) as folder:
        datasets = {}
        for held_out, (part, share) in enumerate({"training": 1 - fraction, "validation": fraction}.items()):
            n_pulses = int(np.ceil(share * (settings.pulses or max(n_events, FEWEST_PULSES))))
            waveforms = (batch.waveforms for batch in events(bool(held_out)))
            source = Source(
                layout, waveforms, _showers(libraries[held_out], n_pulses, layout), antenna, n_pulses
            )
            datasets[part] = write_dataset(folder / part, [source], manifest, [settings.seed, held_out])
        networks, curves = fit_networks(manifest, datasets["training"], datasets["validation"], plan, folder)
        provenance = {
            "description": f"Fine-tuned from '{plan.start.name}'." if plan.start else "Trained from scratch.",
            "training_data": {
                "background": origin or f"{n_events} events",
                "showers": f"{sum(map(len, libraries))} CoREAS showers" if showers else "parametric model",
                "antenna": settings.antenna,
                **{part: dataset.counts for part, dataset in datasets.items()},
            },
            "command": command,
            "seed": settings.seed,
            "figures": {"learning_curves": curves},
        }
        source_name = f"the held-out {100 * fraction:g} % of {origin or 'the training background'}"
        manifest = manifest.model_copy(update=provenance)
        write_calibrated(
            out, manifest, networks, partial(calibrated, antenna=antenna, source=source_name), overwrite
        )
    return load_model(out)


def _manifest_and_plan(
    name: str, settings: Settings, layout: StationLayout, progress: bool
) -> tuple[Manifest, Plan]:
    start = None if settings.start_from is None else load_model(settings.start_from)
    architecture = settings.architecture or "paper"
    normalisation = "peak" if architecture == "paper" else architecture
    untrained = Manifest(name=name, architecture=architecture, normalisation=normalisation)
    template = start.manifest if start else untrained
    if settings.architecture not in (None, template.architecture):
        raise InputError(
            f"The model '{template.name}' has the architecture '{template.architecture}', not "
            f"'{settings.architecture}'. Drop --architecture or --from."
        )
    if template.architecture not in RECIPES:
        raise InputError(
            f"There is no architecture '{template.architecture}'. Choose from {', '.join(RECIPES)}."
        )
    if settings.physical_amplitudes and template.architecture != "paper":
        raise InputError(
            f"The architecture '{template.architecture}' sets the strength of each pulse itself. "
            "Drop --physical-amplitudes."
        )
    manifest = settings.manifest(name, template, layout, fine_tuning=start is not None)
    plan = Plan(
        seed=settings.seed,
        epochs=dict.fromkeys(RECIPES[manifest.architecture], settings.epochs) | dict(settings.epochs_for),
        patience=settings.patience,
        seconds=60 * (settings.minutes or inf),
        antenna_ids=layout.antenna_ids.tolist() if settings.per_antenna else [None],
        start=start,
        physical_amplitudes=settings.physical_amplitudes,
        progress=progress,
    )
    check_plan(manifest, plan)
    return manifest, plan


def _count(batches: Iterable[EventBatch], layout: StationLayout) -> tuple[int, str]:
    """The number of events, and a checksum by which a resumed run knows them."""
    n_events, checksum = 0, hashlib.sha256(layout.channel_ids.tobytes() + layout.orientations.tobytes())
    for batch in filter(len, batches):
        if not np.array_equal(batch.waveforms.layout.channel_ids, layout.channel_ids):
            raise InputError("The background's events differ in their channels. Train on one configuration.")
        n_events += len(batch)
        checksum.update(fingerprints(batch.waveforms).tobytes())
    return n_events, checksum.hexdigest()


def _showers(library: Sequence[Shower], n_pulses: int, layout: StationLayout) -> ShowerSource:
    return (
        ShowerStream(library, round(layout.shape[0] * n_pulses / KEPT_PULSES))
        if library
        else ShowerPopulation()
    )
