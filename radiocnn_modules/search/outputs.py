"""From the finished slices to the catalogue, the summary and the report."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table

from radiocnn_modules.errors import InputError
from radiocnn_modules.io.atomic import atomic_output
from radiocnn_modules.report.search_page import search_page
from radiocnn_modules.report.search_panels import Panel, Season, plan_panels, render
from radiocnn_modules.search.analysis import Analysis
from radiocnn_modules.search.candidates import Outcome
from radiocnn_modules.search.catalogue import make_catalogue, write_catalogue
from radiocnn_modules.search.chains import METHODS
from radiocnn_modules.search.false_positives import ReferenceSky
from radiocnn_modules.search.plan import Plan
from radiocnn_modules.search.progress import Progress
from radiocnn_modules.search.settings import Outputs
from radiocnn_modules.search.summary import summarise
from radiocnn_modules.search.tally import Tally
from radiocnn_modules.search.traces import Request, as_events, packed_for_report, requests_for
from radiocnn_modules.search.workers import Workers

CATALOGUE_FILE, REPORT_FILE, SUMMARY_FILE = "candidates.ecsv", "report.html", "summary.json"
NUR_FILE, NUR_FILE_OF_METHOD = "candidates.nur", "candidates_{}.nur"
# In all the traces of a report: 3,000 events of the prototype station, or some 25 MB.
MAX_REPORT_SAMPLES = 18_000_000


def remove_outputs(out: Path) -> None:
    """The summary goes first and comes last: where it is, the search is finished."""
    for name in (
        SUMMARY_FILE,
        CATALOGUE_FILE,
        REPORT_FILE,
        NUR_FILE,
        *map(NUR_FILE_OF_METHOD.format, METHODS),
    ):
        (out / name).unlink(missing_ok=True)


def write_outputs(
    analysis: Analysis,
    searches: Sequence[tuple[Plan, Progress]],
    workers: Workers,
    outputs: Outputs,
    out: Path,
) -> Table:
    """Write all or nothing, and return the catalogue with the summary in ``meta["summary"]``."""
    tally = Tally(analysis, searches)
    if not tally.kinds["triggered"].n_searched:
        raise InputError(f"Every triggered event is corrupt: {next(iter(tally.damage.values())).cause}.")
    references, sky = tally.references.all, None
    cut_is_made = not all(map(analysis.settings.is_guided, analysis.chains))
    if cut_is_made and np.isfinite(references["zenith"] + references["azimuth"]).any():
        sky = ReferenceSky(references["zenith"], references["azimuth"], analysis.settings.max_opening_angle)
    outcomes = {name: Outcome(name, analysis, tally, sky) for name in analysis.chains}
    text = json.dumps(summarise(analysis, tally, outcomes), indent=1, allow_nan=False)
    catalogue = make_catalogue(analysis, tally, outcomes)
    catalogue.meta["summary"] = json.loads(text)
    with atomic_output(out, overwrite=True) as folder:
        folder.mkdir()
        (folder / SUMMARY_FILE).write_text(text + "\n", encoding="utf-8")
        write_catalogue(folder / CATALOGUE_FILE, catalogue)
        if outputs.report:
            page = _report(analysis, tally, outcomes, catalogue, workers, outputs)
            (folder / REPORT_FILE).write_text(page, encoding="utf-8", errors="backslashreplace")
        if outputs.nur:
            _write_nur_files(folder, analysis, tally, outcomes)
        remove_outputs(out)
    return catalogue


def _report(
    analysis: Analysis,
    tally: Tally,
    outcomes: dict[str, Outcome],
    catalogue: Table,
    workers: Workers,
    outputs: Outputs,
) -> str:
    layout, summary = analysis.layout, catalogue.meta["summary"]
    found = np.concatenate([outcome.candidates for outcome in outcomes.values()])
    n_listed = min(len(found), outputs.max_listed)
    if n_listed:
        with analysis.open(tally.files[found["file"][0]].path) as file:
            n_listed = min(n_listed, MAX_REPORT_SAMPLES // file.samples_per_event)
    listed = np.arange(n_listed) * len(found) // max(n_listed, 1)
    requests = []
    for name in outcomes:
        own = np.flatnonzero(catalogue["method"][listed] == name)
        requests += [
            r._replace(places=own[r.places]) for r in requests_for(name, found[listed[own]], tally.files)
        ]
    season = Season(
        summary,
        layout,
        tally.references.all,
        {name: kind.health.all for name, kind in tally.kinds.items() if kind.n_searched},
        {name: outcome.candidates for name, outcome in outcomes.items()},
        {name: {"triggered": o.triggered, "background": o.background} for name, o in outcomes.items()},
        {name: o.chain.calibration.period_at(None).for_layout(layout) for name, o in outcomes.items()},
    )
    panels = plan_panels(season, outputs.evaluation)
    tasks = [*panels, *requests]
    done = dict(workers.map(_prepare, tasks))
    traces: list[Any] = [None] * n_listed
    for index, request in enumerate(requests, len(panels)):
        for place, packed in zip(request.places, done[index], strict=True):
            traces[place] = packed
    pictures = [(panel, done[index]) for index, panel in enumerate(panels)]
    return search_page(season, pictures, catalogue[listed], traces)


def _prepare(analysis: Analysis, task: Panel | Request) -> Any:
    return render(task) if isinstance(task, Panel) else packed_for_report(analysis, task)


def _write_nur_files(folder: Path, analysis: Analysis, tally: Tally, outcomes: dict[str, Outcome]) -> None:
    from radiocnn_modules.io.nur_files import write_nur_file  # slow to import

    for name, outcome in outcomes.items():
        requests = requests_for(name, outcome.candidates, tally.files)
        events = (event for request in requests for event in as_events(analysis, request))
        write_nur_file(folder / (NUR_FILE if len(outcomes) == 1 else NUR_FILE_OF_METHOD.format(name)), events)
