"""A calibration as a table for the terminal."""

from datetime import UTC, datetime

import numpy as np

from radiocnn_modules.containers.calibration import Calibration, Period
from radiocnn_modules.containers.layout import NO_CHANNEL
from radiocnn_modules.dsp.spectrum import band_powers


def summary(calibration: Calibration) -> str:
    """One row for each period, with the lowest and highest value among its channels or antennas."""
    owner = (
        "the SNR method alone" if calibration.model_name is None else f"the model {calibration.model_name}"
    )
    rows = [_row(period) for period in calibration.periods]
    cells = [list(rows[0]), *(list(row.values()) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        [
            f"Thresholds for {owner} that pass {100 * calibration.settings.pass_rate:g} % of background",
            *([f"Set on {calibration.source}"] if calibration.source else []),
            *("  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in cells),
            *calibration.notes,
        ]
    )


def _row(period: Period) -> dict[str, str]:
    values, present = period.values, period.channel_ids != NO_CHANNEL
    power = band_powers(values.spectra.density, values.spectra.frequencies, np.array(values.settings.band))
    row = {
        "From (UTC)": _date(period.start),
        "To": _date(period.end),
        "Events": str(period.n_events),
        "Noise RMS (mV)": _span(1e3 * np.sqrt(power[present])),
        "SNR threshold": _span(values.snr_thresholds[present]),
    }
    return row | ({"Line intercept": _span(values.cut_intercepts)} if "line" in values.distributions else {})


def _date(time: float) -> str:
    return "unknown" if np.isnan(time) else f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M}"


def _span(values: np.ndarray) -> str:
    return " to ".join(dict.fromkeys(f"{value:.3g}" for value in (values.min(), values.max())))
