"""The last cuts, which need the whole season: which events are candidates, and how many of them are false."""

from dataclasses import asdict
from typing import Any

import numpy as np
from scipy.special import pdtrc

from radiocnn_modules.containers.results import FitReason
from radiocnn_modules.reconstruction.directions import opening_angle
from radiocnn_modules.reconstruction.mismatch import (
    CHANCE,
    RATE_TOLERANCE,
    MismatchMonitor,
    pass_rate_causes,
)
from radiocnn_modules.search.analysis import Analysis
from radiocnn_modules.search.false_positives import Estimate, ReferenceSky, count
from radiocnn_modules.search.plan import KINDS
from radiocnn_modules.search.tally import LEVELS, Tally

# The share of events that may differ from the calibration's background, with its promise still quoted.
MISMATCH_TOLERANCE = 0.01
# Background that passes the cut more often than promised, with less than this chance, refutes the promise.
REFUTING_CHANCE = 1e-3


class Outcome:
    """What one method found.

    Attributes
    ----------
    triggered, background
        The records of the selected and the sampled events. Without background files, that one is empty.
    candidates
        Those of the triggered events that pass every cut, in order of time.
    sky
        None where no direction cut is made.
    """

    def __init__(self, name: str, analysis: Analysis, tally: Tally, sky: ReferenceSky | None) -> None:
        self.chain, self._analysis = analysis.chains[name], analysis
        self.guided = analysis.settings.is_guided(name)
        self.sky = None if self.guided else sky
        self.tallies = {kind: tally.kinds[kind].methods[name] for kind in KINDS}
        self.triggered = records = self.tallies["triggered"].kept.all
        self.background = kept.all if (kept := self.tallies["background"].kept) else records[:0]
        self._simulated = all(file.simulated for file in tally.files if file.n_events)
        records["opening_angle"] = opening_angle(
            *(records[name] for name in ("zenith", "azimuth", "reference_zenith", "reference_azimuth"))
        )
        self._chosen = self._passing(records)
        if self.sky:
            self._chosen &= records["opening_angle"] < analysis.settings.max_opening_angle
        found = records[self._chosen]
        self.candidates = found[np.lexsort([found[key] for key in ("row", "file", "event", "run", "time")])]
        self._general_causes = self._pass_rate_causes() + self._alarm_causes()
        self.candidates["calibration_holds"] &= not self._general_causes
        for name in ("false_alarm_probability", "false_alarm_bound"):
            self.candidates[name][~self.candidates["calibration_holds"]] = np.nan

    def cut_flow(self) -> dict[str, dict[str, int]]:
        """By kind of events, those that are left after each step."""
        flows: dict[str, dict[str, int]] = {}
        for kind, records in zip(KINDS, (self.triggered, self.background), strict=True):
            tally = self.tallies[kind]
            flows[kind] = flow = {"searched": tally.n_events, "enough_antennas": tally.n_enough_antennas}
            flow["selected"] = int(records["selected"].sum())
            if not self.guided:
                flow["with_direction"] = int(self._passing(records).sum())
        if self.sky:
            flows["triggered"]["with_reference"] = int(np.isfinite(self.triggered["opening_angle"]).sum())
        flows["triggered"]["candidates"] = len(self.candidates)
        return flows

    def mismatch(self) -> str | None:
        """How the events differ from the calibration's background, and the command that mends it."""
        monitor = MismatchMonitor(self.chain.model_source)
        for kind, tally in self.tallies.items():
            for cause, _ in tally.mismatches.most_common(1):
                share = tally.mismatches.total() / tally.n_events
                monitor.causes.append(f"{cause} ({100 * share:.3g} % of the {kind} events differ)")
        monitor.causes += self._general_causes
        return monitor.message

    def false_positives(self) -> dict[str, Any]:
        """Table 1, the cross-check, and the ``expected`` number of false candidates with its ``basis``."""
        n_triggered, n_background = (self.tallies[kind].n_events for kind in KINDS)
        passing = self.background[self._passing(self.background)]
        figures: dict[str, Any] = dict.fromkeys(
            ("passing_fraction", "before_direction_cut", "mean_share", "fraction", "from_background")
        )
        if n_background:
            surviving = count(len(passing))
            figures["passing_fraction"] = surviving * (1 / n_background)
            figures["before_direction_cut"] = surviving * (n_triggered / n_background)
            if self.sky:
                surviving = self.sky.accidental_matches(passing["zenith"], passing["azimuth"])
                figures["mean_share"] = surviving.value / len(passing) if len(passing) else None
            figures["fraction"] = surviving * (1 / n_background)
            figures["from_background"] = surviving * (n_triggered / n_background)
        figures["from_scrambled"] = self._scrambled()
        figures["from_calibration"] = promised = self._promised()
        bounds = self.triggered["false_alarm_bound"][self.triggered["extrapolated"]]
        shown = float(bounds.max(initial=0)) * n_triggered
        figures["calibration_limit"] = shown if promised is not None and shown > promised else None
        counted = figures["from_background"]
        figures["basis"] = "calibration" if promised is not None else "background" if counted else None
        measured = counted.value if counted and not counted.upper_limit else None
        figures["expected"] = measured if promised is None else promised
        return {
            "background_events": n_background,
            "background_passing": len(passing),
            "left_out_as_calibrated_on": self.tallies["background"].n_calibrated_on,
            **{
                key: asdict(value) if isinstance(value, Estimate) else value for key, value in figures.items()
            },
        }

    def false_alarms(self) -> dict[str, Any] | None:
        """Of each set of events, how many have a false-alarm probability up to each level."""
        if not self.chain.method.guided:
            return None
        sets = {str(kind): tally.alarms for kind, tally in self.tallies.items()}
        sets["scrambled"] = self.tallies["triggered"].scrambled
        counts = {name: {"events": a.n_events, "counts": a.counts.tolist()} for name, a in sets.items()}
        return {"levels": LEVELS.tolist(), **counts}

    def expected_pass_rates(self) -> np.ndarray:
        """(2, antennas): the least and the most, of background. Empty for a method that cuts no antenna."""
        rates = self.chain.method.pass_rates
        return (
            rates(self.chain.calibration.settings.pass_rate, self._analysis.layout) if rates else np.empty(0)
        )

    def cut_is_extrapolated(self) -> bool:
        """Unless the selected events show that the calibration's sample reaches the cut."""
        bounds = self.triggered["false_alarm_bound"][self.triggered["selected"]]
        reached = bounds.size and bounds.max() <= self._analysis.settings.false_positive_fraction
        return self.chain.method.guided and not reached

    @property
    def shipped_calibration_on_measured_data(self) -> bool:
        return self.chain.calibration.periods[0].portable and not self._simulated

    def _passing(self, records: np.ndarray) -> np.ndarray:
        return records["selected"] & (self.guided or records["fit_reason"] == FitReason.OK)

    def _scrambled(self) -> Estimate | None:
        tally = self.tallies["triggered"]
        if self.sky:
            failed = self.triggered[self._passing(self.triggered) & ~self._chosen]
            return self.sky.scrambled_matches(failed["zenith"], failed["azimuth"])
        if tally.scrambled.n_events and self.triggered["guided"].any():
            return count(tally.scrambled.n_selected) * (tally.n_events / tally.scrambled.n_events)
        return None

    def _promised(self) -> float | None:
        """What the false-positive fraction that was set gives, unless the events speak against it."""
        differing = any(t.mismatches.total() > MISMATCH_TOLERANCE * t.n_events for t in self.tallies.values())
        if not self.guided or differing or self._general_causes or self.shipped_calibration_on_measured_data:
            return None
        return self._analysis.settings.false_positive_fraction * self.tallies["triggered"].n_events

    def _pass_rate_causes(self) -> list[str]:
        layout, expected = self._analysis.layout, self.expected_pass_rates()
        if not expected.size:
            return []
        pure = bool(self.background["sampled"].any())
        records = self.background if pure else self.triggered
        sample = records[records["sampled"]]
        return pass_rate_causes(
            sample["passed"], sample["fault"] == 0, layout, np.sqrt(expected.prod(axis=0)), pure
        )

    def _alarm_causes(self) -> list[str]:
        alarms = self.tallies["background"].alarms
        cut = self._analysis.settings.false_positive_fraction
        levels, counts = np.append(cut, LEVELS), np.append(alarms.n_selected, alarms.counts)
        promised = levels * alarms.n_events
        chances = pdtrc(np.maximum(counts - 1, 0), RATE_TOLERANCE * promised)
        refuted = (counts > 1) & (chances < np.where(levels == cut, REFUTING_CHANCE, CHANCE))
        return [
            f"{counts[i]} background events have a false-alarm probability up to {levels[i]:.2g}, where "
            f"{promised[i]:.2g} should"
            for i in np.flatnonzero(refuted)[:1]
        ]
