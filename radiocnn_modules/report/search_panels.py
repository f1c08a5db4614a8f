"""Chooses the figures of a search's report, and reduces the season to what each one needs."""

import io
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from radiocnn_modules.containers.calibration import StationCalibration
from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.errors import InputError
from radiocnn_modules.reconstruction.directions import angles_of, geomagnetic_angle, unit_vectors
from radiocnn_modules.report import search_figures as draw
from radiocnn_modules.report.acceptance import acceptance_lines, draw_acceptance
from radiocnn_modules.report.performance import NUMBERS_FILE, caption
from radiocnn_modules.report.search_figures import Columns, Histograms

MAX_TIME_BINS, EVENTS_PER_TIME_BIN = 30, 400
# At which a method with no cut on single antennas shows its pass rate.
LOOSE_CUT = 0.05
MAX_POINTS = 5000
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "", "legend.frameon": False, "axes.titley": 1.0}


@dataclass(frozen=True)
class Season:
    """A search's record arrays.

    Attributes
    ----------
    references
        Of all triggered events.
    health
        By kind of events.
    candidates, kept, calibrations
        By method. `kept` holds, by kind, the selected and the sampled events.
    """

    summary: dict[str, Any]
    layout: StationLayout
    references: np.ndarray
    health: dict[str, np.ndarray]
    candidates: dict[str, np.ndarray]
    kept: dict[str, dict[str, np.ndarray]]
    calibrations: dict[str, StationCalibration]

    def label(self, method: str) -> str:
        return self.summary["methods"][method]["label"]

    def samples(self, method: str) -> dict[str, np.ndarray]:
        kinds = reversed(self.kept[method].items())
        return {kind: records[records["sampled"]] for kind, records in kinds if records["sampled"].any()}


@dataclass(frozen=True)
class Panel:
    """A figure that any process can draw. With no `figure`, the caption says why."""

    section: str
    title: str
    caption: str
    figure: Callable[[], Figure] | None = None


def render(panel: Panel) -> bytes | None:
    """As SVG."""
    if panel.figure is None:
        return None
    picture = io.BytesIO()
    with rc_context(_STYLE):
        panel.figure().savefig(picture, format="svg", dpi=150, metadata={"Date": None})
    return picture.getvalue()


def plan_panels(season: Season, evaluation: str | Path | None) -> list[Panel]:
    """The titles number the figures as the paper does."""
    panels = [*_selection(season), *_opening_angles(season), *_showers(season), *_health(season)]
    return panels + (efficiency_panels(evaluation, season.summary) if evaluation else [])


def efficiency_panels(folder: str | Path, summary: dict[str, Any] | None = None) -> list[Panel]:
    """From what ``radiocnn evaluate`` wrote. The caption says where the search was set otherwise."""
    try:
        numbers = json.loads(Path(folder, NUMBERS_FILE).read_text(encoding="utf-8"))
        part, calibration = numbers["acceptance"], numbers["calibration"]["identity"]
        lines = [f"{caption(numbers)}.", *acceptance_lines(part)]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{folder} holds no efficiency and aperture. Give the folder that `radiocnn evaluate` wrote, "
            "without --injections 0 or --scale-to-noise."
        ) from error
    for name, method in summary["methods"].items() if summary else ():
        same = name in part["methods"] and method["model"] in (None, numbers["model"])
        same &= method["calibration"]["identity"] == calibration
        if summary and name == "station":
            settings = summary["settings"]
            cuts = settings["false_positive_fraction"], part["false_positive_fraction"]
            same &= not settings["blind"] and bool(np.isclose(*cuts, rtol=1e-4, atol=0))
        if not same:
            lines.append(
                f"These figures do not hold for this search's {method['label']} method: its model, "
                "calibration or cut is another."
            )
    return [Panel("efficiency", "Injected showers", " ".join(lines), partial(draw_acceptance, part))]


def _selection(season: Season) -> Iterator[Panel]:
    for name, method in season.summary["methods"].items():
        panel = partial(Panel, "selection", f"Fig. 8: the {method['label']} selection")
        samples, calibration = season.samples(name), season.calibrations[name]
        if not any((sample["fault"] == 0).any() for sample in samples.values()):
            yield panel("No sampled event has a usable antenna.")
        elif method["false_alarms"]:
            values = {kind: sample["statistic"] for kind, sample in samples.items()}
            cut = season.summary["settings"]["false_positive_fraction"]
            yield panel(
                "Left: a sample of the events. Right: their numbers in brackets, and the cut dashed. "
                "Background should follow the dotted line. Showers lift the triggered events above it, and "
                "those that missed the cut can lift them under other events' directions (scrambled) too.",
                partial(
                    draw.draw_false_alarms, method["false_alarms"], cut, _binned("Statistic", values, 50)
                ),
            )
        elif method["model"]:
            planes = {
                kind: {
                    "peak": 1e3 * s["peak_amplitude"][s["fault"] == 0],
                    "score": s["score"][s["fault"] == 0],
                }
                for kind, s in samples.items()
            }
            yield panel(
                "A sample of the events. An antenna passes above its dashed line (of the largest period).",
                partial(draw.draw_cut_plane, planes, calibration.cut_intercepts, calibration.cut_slope / 1e3),
            )
        else:
            values = {kind: sample["snr"].clip(1, 1e4) for kind, sample in samples.items()}
            snr = _binned(
                "SNR of the louder channel; the last bin holds all above", values, np.logspace(0.5, 4, 71)
            )
            yield panel(
                "A sample of the events. Each channel's threshold is dashed, for the largest period.",
                partial(draw.draw_snr, snr, calibration.snr_thresholds[season.layout.has_channel]),
            )


def _opening_angles(season: Season) -> Iterator[Panel]:
    free: dict[str, np.ndarray] = {}
    guided: dict[str, np.ndarray] = {}
    for name, kinds in season.kept.items():
        records = kinds["triggered"]
        records = records[records["selected"] & np.isfinite(records["opening_angle"])]
        for angles, chosen in ((free, ~records["guided"]), (guided, records["guided"])):
            if chosen.any():
                angles[season.label(name)] = np.degrees(records["opening_angle"][chosen])
    title, cut = "Fig. 9: opening angle", np.degrees(season.summary["settings"]["max_opening_angle"])
    if free:
        caption = "Between the radio and the reference direction of the selected events. The cut is dashed."
        yield Panel("selection", title, caption, partial(draw.draw_opening_angles, free, cut))
    if guided:
        yield Panel(
            "selection",
            f"{title} of guided candidates",
            "These were sought along the reference. That they agree with it is no independent check, "
            "and no cut is made on it.",
            partial(draw.draw_opening_angles, guided, None),
        )
    if not free and not guided:
        yield Panel("selection", title, "No selected event has both a radio and a reference direction.")


def _showers(season: Season) -> Iterator[Panel]:
    field = np.array(season.summary["settings"]["magnetic_field"])
    showers = {
        season.label(name): _geometry(found, season.layout, field)
        for name, found in season.candidates.items()
    }
    panel = partial(Panel, "showers")
    if not any(len(found) for found in season.candidates.values()):
        yield panel("Figs. 10 to 13", "There are no candidates.")
        return
    points = {
        label: {name: values[:: len(values) // MAX_POINTS + 1] for name, values in own.items()}
        for label, own in showers.items()
    }
    thinned = f" Of more than {MAX_POINTS:,} candidates, only a part is drawn as points."
    thinned = thinned if max(map(len, season.candidates.values())) >= MAX_POINTS else ""

    def column(name: str, sets: dict[str, Columns]) -> Columns:
        return {label: own[name] for label, own in sets.items()}

    zeniths = _binned("Zenith angle (°)", column("zenith", showers), np.linspace(0, 90, 19))
    yield panel(
        "Fig. 10: arrival directions",
        "The radio directions, or the reference where there is none. The dashed line and the star mark the "
        f"magnetic field, along which geomagnetic emission vanishes.{thinned}",
        partial(
            draw.draw_sky, zeniths, points, tuple(np.degrees(angles_of(field * (np.sign(field[2]) or 1))))
        ),
    )
    if any(np.isfinite(own["distance"]).any() for own in showers.values()):
        cores = partial(draw.draw_cores, points, season.layout.positions)
        yield panel("Fig. 11: shower cores", "From the particle detector.", cores)
        caption = "From the station's centre to the particle detector's axis, in the shower plane."
        yield panel("Fig. 12: distance to the axis", caption, partial(draw.draw_distances, points))
    else:
        yield panel("Figs. 11 and 12: shower cores", "The reference gives no core for any candidate.")
    references, sets = season.references, dict(showers)
    if np.isfinite(references["zenith"]).any():
        sets["all triggered"] = _angles(
            references["zenith"], references["azimuth"], references["s125"], field
        )
    plots = [
        _binned("Zenith angle (°)", column("zenith", sets), np.linspace(0, 90, 19)),
        _binned("Azimuth (°)", column("azimuth", sets), np.linspace(0, 360, 19)),
        _binned("Geomagnetic angle (°)", column("geomagnetic", sets), np.linspace(0, 120, 25)),
    ]
    if (references["s125"] > 0).any():
        plots.insert(0, _binned("log₁₀(S125 / VEM)", column("log_s125", sets), 24))
    caption = "The candidates' directions as in Fig. 10, beside the references of all triggered events."
    yield panel("Fig. 13: what is found", caption, partial(draw.draw_distributions, plots))


def _angles(zenith: np.ndarray, azimuth: np.ndarray, s125: np.ndarray, field: np.ndarray) -> Columns:
    return {
        "zenith": np.degrees(zenith),
        "azimuth": np.degrees(azimuth) % 360,
        "geomagnetic": np.degrees(geomagnetic_angle(zenith, azimuth, field)),
        "log_s125": np.log10(np.where(s125 > 0, s125, np.nan)),
    }


def _geometry(found: np.ndarray, layout: StationLayout, field: np.ndarray) -> Columns:
    zenith, azimuth = (
        np.where(np.isnan(found[n]), found[f"reference_{n}"], found[n]) for n in ("zenith", "azimuth")
    )
    offsets = found["reference_core"] - layout.positions.mean(axis=0)
    offsets[np.isnan(offsets[:, 2]), 2] = 0
    axes = unit_vectors(found["reference_zenith"], found["reference_azimuth"])
    return _angles(zenith, azimuth, found["reference_s125"], field) | {
        "core_x": found["reference_core"][:, 0],
        "core_y": found["reference_core"][:, 1],
        "distance": np.linalg.norm(np.cross(offsets, axes), axis=-1),
    }


class _TimeBins:
    """Equal stretches of the time that the sampled events span."""

    def __init__(self, times: np.ndarray) -> None:
        self._start, span = times.min(), np.ptp(times)
        unit, self._seconds = ("Days", 86400) if span > 2 * 86400 else ("Hours", 3600)
        self.label = f"{unit} from {datetime.fromtimestamp(self._start, UTC):%Y-%m-%d %H:%M} UTC"
        self.count = int(np.clip(len(times) // EVENTS_PER_TIME_BIN, 2, MAX_TIME_BINS))
        self.edges = np.linspace(0, span / self._seconds, self.count + 1)

    def curves(
        self, times: np.ndarray, values: np.ndarray, names: list[str], average: Any = np.mean
    ) -> Columns:
        """The average in each bin of each column of `values`, without their NaN."""
        elapsed = (times - self._start) / self._seconds
        bins = np.where(
            (elapsed >= 0) & (elapsed <= self.edges[-1]), np.digitize(elapsed, self.edges[1:-1]), -1
        )
        curves = {}
        for name, column in zip(names, values.T, strict=True):
            groups = (column[(bins == index) & np.isfinite(column)] for index in range(self.count))
            curves[name] = np.array([average(group) if group.size else np.nan for group in groups])
        return curves


def _health(season: Season) -> Iterator[Panel]:
    layout, health = season.layout, np.concatenate([*season.health.values()])
    times = health["time"][(health["time"] > 0) & (health["time"] < 1e11)]
    if not times.size or not np.ptp(times):
        yield Panel("health", "Noise and pass rate over time", "The events have no times.")
        return
    bins = _TimeBins(times)
    over_time = partial(draw.draw_over_time, bins.label, bins.edges)
    antennas = [f"antenna {antenna}" for antenna in layout.antenna_ids]
    channels = [f"channel {channel}" for channel in layout.channel_ids[layout.has_channel]]
    noise = 1e6 * health["noise_rms"][:, layout.has_channel]
    plots = {"Noise (µV RMS)": bins.curves(health["time"], noise, channels, np.median)}
    if health["fault"].any():
        plots["Set aside (%)"] = bins.curves(health["time"], 100.0 * (health["fault"] != 0), antennas)
    caption = "Each channel's median, in a sample of all events."
    yield Panel("health", "Noise over time", caption, partial(over_time, plots, {}))

    plots, bands = {}, {}
    for name, method in season.summary["methods"].items():
        for kind, sample in list(season.samples(name).items())[:1]:
            quantity = f"{method['label']}: {kind} passed (%)"
            passed, names = np.where(sample["fault"] == 0, sample["passed"], np.nan), antennas
            expected = np.array(method["calibration"]["antenna_pass_rates"])
            if method["false_alarms"]:
                passed = sample["false_alarm_probability"][:, None] <= LOOSE_CUT
                names, expected = [f"false-alarm probability up to {LOOSE_CUT}"], np.array(LOOSE_CUT)
            plots[quantity] = bins.curves(sample["time"], 100.0 * passed, names)
            scatter = 2 * np.sqrt(expected * (1 - expected) * bins.count / len(sample))
            bands[quantity] = 100 * (expected - scatter).min(), 100 * (expected + scatter).max()
    if plots:
        caption = "A sample of the events. Of calibrated background, 19 points in 20 lie within the band."
        yield Panel("health", "Pass rate over time", caption, partial(over_time, plots, bands))


def _binned(label: str, values: Columns, bins: int | np.ndarray) -> Histograms:
    finite = {name: array[np.isfinite(array)] for name, array in values.items()}
    edges = np.histogram_bin_edges(np.concatenate(list(finite.values())), bins)
    return Histograms(label, edges, {name: np.histogram(array, edges)[0] for name, array in finite.items()})
