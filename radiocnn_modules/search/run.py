"""Search a season of events, or merge the searches of separate jobs."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from astropy.table import Table
from tqdm import tqdm

from radiocnn_modules.errors import InputError
from radiocnn_modules.io.atomic import refuse_existing
from radiocnn_modules.report.search_panels import efficiency_panels
from radiocnn_modules.search.analysis import Analysis
from radiocnn_modules.search.outputs import SUMMARY_FILE, remove_outputs, write_outputs
from radiocnn_modules.search.plan import Plan, draw_decoys, make_plan, with_absolute_paths
from radiocnn_modules.search.progress import Progress, first_difference
from radiocnn_modules.search.settings import Outputs, Settings
from radiocnn_modules.search.slices import search_slice
from radiocnn_modules.search.workers import Workers, start_workers

__all__ = ["Outputs", "Settings", "merge", "search"]

Paths = str | Path | Iterable[str | Path]
BATCH_SIZE = 256


def search(
    files: Paths,
    out: str | Path,
    settings: Settings | None = None,
    *,
    background: Paths = (),
    outputs: Outputs | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    batch_size: int = BATCH_SIZE,
    overwrite: bool = False,
) -> Table:
    """Write ``candidates.ecsv``, ``summary.json`` and ``report.html``, and return the candidates.

    The table's ``meta["summary"]`` is the summary. Corrupt files and events are left out, and listed in its
    ``"damaged"``.

    Parameters
    ----------
    files, background
        Event files of triggered events, and of forced triggers for the false-positive estimate.
    out
        A folder. If it holds the same search unfinished, that is resumed.
    workers, scheduler
        The number of local processes, by default one for each available core, or a Dask scheduler's address.
    overwrite
        Start afresh, in place of any search in `out`.
    """
    out, outputs, progress = Path(out), outputs or Outputs(), Progress(Path(out))
    if batch_size < 1 or (workers is not None and workers < 1):
        raise InputError("The batch size and the number of workers are at least 1.")
    resuming = progress.exists() and not overwrite and not (out / SUMMARY_FILE).exists()
    _check_outputs(out, outputs, overwrite or resuming)
    analysis = Analysis(with_absolute_paths(settings or Settings()))
    plan = make_plan(analysis, {"triggered": _listed(files), "background": _listed(background)})
    if any(
        Path(file.path).parent == out.resolve() and Path(file.path).match("candidates*.nur")
        for file in plan.files
    ):
        raise InputError(f"The outputs would replace an input file in {out}. Choose another --out.")
    if any(map(analysis.settings.is_guided, analysis.chains)):
        analysis.decoys = draw_decoys(analysis, plan)
    with start_workers(analysis, workers, scheduler) as pool:
        if resuming:
            progress.resume(plan)
        else:
            remove_outputs(out)
            progress.discard()
            progress.start(plan)
        _search_slices(plan, progress, pool, batch_size)
        return write_outputs(analysis, [(plan, progress)], pool, outputs, out)


def merge(
    folders: Paths,
    out: str | Path,
    *,
    outputs: Outputs | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> Table:
    """Join searches with equal settings, as one search of all their files. The arguments are `search`'s."""
    out, outputs = Path(out), outputs or Outputs()
    progresses = [Progress(folder) for folder in sorted({Path(f).resolve() for f in _listed(folders)})]
    if not progresses:
        raise InputError("No searches were given to merge.")
    if Progress(out).exists():
        raise InputError(f"{out} holds a search of its own. Choose another --out.")
    _check_outputs(out, outputs, overwrite)
    searches = [(progress.read_plan(), progress) for progress in progresses]
    first = searches[0][0]
    for plan, progress in searches:
        if difference := first_difference(plan, first, with_files=False):
            raise InputError(
                f"{progress.folder.parent} cannot be merged with the first search: {difference}."
            )
        if not all(map(progress.has, plan.slices())):
            raise InputError(f"The search in {progress.folder.parent} is not finished. Repeat its command.")
    analysis = Analysis(first.settings)
    if changed := first.digests.items() ^ analysis.digests().items():
        raise InputError(
            f"{min(changed)[0]} has changed since the searches ran. Restore it, or search again."
        )
    with start_workers(analysis, workers, scheduler) as pool:
        return write_outputs(analysis, searches, pool, outputs, out)


def _listed(paths: Paths) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths)


def _check_outputs(out: Path, outputs: Outputs, overwrite: bool) -> None:
    if out.is_file():
        raise InputError(f"{out} is a file, and the outputs need a folder. Choose another --out.")
    refuse_existing(out, overwrite)
    if outputs.evaluation is not None:
        efficiency_panels(outputs.evaluation)


def _search_slices(plan: Plan, progress: Progress, workers: Workers, batch_size: int) -> None:
    waiting = [piece for piece in plan.slices() if not progress.has(piece)]
    sizes = [piece.stop - piece.start for piece in waiting]
    total = sum(file.n_events for file in plan.files)
    with tqdm(
        total=total, initial=total - sum(sizes), desc="Search", unit=" events", smoothing=0, disable=None
    ) as bar:
        for index, part in workers.map(partial(search_slice, batch_size=batch_size), waiting):
            progress.write(waiting[index], part)
            bar.update(sizes[index])
