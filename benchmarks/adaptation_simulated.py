"""What the shipped and the calibrated cuts pass of a simulated background unlike any in training."""

import click
import numpy as np
from NuRadioReco.utilities.units import MHz, microvolt

from benchmarks.markdown import with_error
from radiocnn_modules.framework.detector import load_detector, station_layout
from radiocnn_modules.networks.model import load_model
from radiocnn_modules.reconstruction.mismatch import MismatchMonitor
from radiocnn_modules.simulation.background import BackgroundModel
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.simulation.transients import Transient
from radiocnn_modules.training.calibrate import calibrate, calibration_for
from radiocnn_modules.training.evaluate import TEST_SEED
from radiocnn_modules.training.statistics import join_columns, measure_statistics
from radiocnn_modules.training.uncertainties import rate

# A warm site near a town: a flat floor, broadcast carriers, long high bursts and frequent sparks.
TOWN = BackgroundModel(
    galactic_scale=0.1,
    temperature=2500.0,
    lines=tuple((frequency * MHz, 24.0) for frequency in (88.5, 96.1, 104.3, 199.0, 319.0)),
    transients=(
        Transient("pickup", 0.4, (80, 250), (260 * MHz, 340 * MHz), (2 * MHz, 6 * MHz), 200 * microvolt),
        Transient("nearby", 0.15, (0.5, 5), (80 * MHz, 250 * MHz), (60 * MHz, 200 * MHz), 150 * microvolt),
    ),
    seed=TEST_SEED,
)


@click.command()
@click.option("--model", "model_name", default="paper")
@click.option("--events", default=20_000, help="To test on, and as many others to calibrate on.")
def main(model_name: str, events: int) -> None:
    model, layout = load_model(model_name), station_layout(load_detector())
    simulator = StationSimulator(layout, background=TOWN)
    own = calibrate(lambda: simulator.batches("background", events, TEST_SEED + 1), model)
    print(f'Model "{model.name}" ({model.identity}); {events} events in {len(own.periods)} periods.\n')
    print("| Thresholds | Fresh events | Line | Its antennas | SNR cut | Its channels | Mismatch reported |")
    print("| --- " * 7 + "|")
    # The shipped thresholds are far enough off for a tenth of the events to show it.
    for label, calibration, n in (
        ("As shipped", calibration_for(model), events // 10),
        ("Calibrated", own, events),
    ):
        monitor, parts = MismatchMonitor(model_name, pure_background=True), []
        for batch in simulator.batches("background", n, TEST_SEED):
            for rows, period in calibration.split(batch.time):
                values, fresh = period.for_layout(layout), batch[rows]
                statistics, _ = measure_statistics(fresh, model, values)
                parts.append({name: statistics[name] - values.threshold(name) for name in ("line", "snr")})
                monitor.check_waveforms(fresh.waveforms, values)
                monitor.check_passes(parts[-1]["line"] > 0, fresh.waveforms.usable, layout, 0.05)
        cells = []
        for excess in join_columns(parts).values():
            passed, valid = excess > 0, ~np.isnan(excess)
            each = 100 * passed.sum(axis=0) / valid.sum(axis=0)
            cells += [with_error(rate(passed, valid)), f"{each.min():.2f} to {each.max():.2f} %"]
        print("|", " | ".join([label, str(n), *cells, "; ".join(monitor.causes) or "None"]), "|")


if __name__ == "__main__":
    main()
