"""The resident memory of the module chain over 100,000 events, on Linux.

Run as ``python -m benchmarks.module_memory [EVENTS]``.
"""

import resource
import sys
from pathlib import Path

from benchmarks.speed_modules import CHAIN_MODEL, module_chain
from radiocnn_modules import load_detector
from radiocnn_modules.framework.detector import station_layout
from radiocnn_modules.framework.events import to_event
from radiocnn_modules.simulation.station import StationSimulator


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


def main(n_events: int = 100_000) -> None:
    det, step = load_detector(), module_chain()
    showers = StationSimulator(station_layout(det)).batch("showers", 128, 7, index=0, keep_signal=False)
    print(f'| Events through the chain with "{CHAIN_MODEL}" | Resident memory (MB) |\n| ---: | ---: |')
    for number in range(1, n_events + 1):
        evt = to_event(showers, number % len(showers))
        step(evt, evt.get_station(), det)
        if number == 1000 or number % (n_events // 5) == 0:
            print(f"| {number:,} | {resident_megabytes():.1f} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
