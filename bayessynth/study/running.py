"""Runs a study on an executor, and keeps each finished run so that an interrupted study resumes."""

import json
import logging
from concurrent.futures import Executor
from os import PathLike
from pathlib import Path
from typing import Any

from bayessynth.errors import BayessynthError
from bayessynth.study.design import Study
from bayessynth.study.results import Results
from bayessynth.synthesis.parallel import executor_for, submitted
from bayessynth.table import whole_file

log = logging.getLogger("bayessynth")


def run_study(
    study: Study,
    out: str | PathLike[str] | None = None,
    *,
    executor: Executor | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Results:
    """Run every fit that `out` does not hold yet. One that fails is recorded, and the rest go on.

    The fits run on `workers` local processes, on the Dask cluster at `scheduler`, or on any `executor`.
    The scores are the same on each.
    """
    if executor is not None and scheduler is not None:
        raise BayessynthError("Give an executor or a scheduler's address, not both.")
    runs = list(study.runs())
    store = None if out is None else _store(Path(out))
    outcomes = {at: kept for at, run in enumerate(runs) if store and (kept := _recall(store, run.digest))}
    if outcomes:
        log.info("Resuming: %d of %d runs are done", len(outcomes), len(runs))
    pending = {at: run for at, run in enumerate(runs) if at not in outcomes}
    with executor_for(scheduler or executor, workers) as pool, submitted(pool, pending) as ended:
        for at, future in ended:
            try:
                outcomes[at] = future.result()
            except Exception as error:  # a user's method may raise anything, and a worker may die
                outcomes[at] = {"error": f"{type(error).__name__}: {error}"}
            else:
                if store:
                    with whole_file(store / f"{runs[at].digest}.json") as draft:
                        draft.write_text(json.dumps(outcomes[at]))
            label = ", ".join(str(each) for each in runs[at].labels.values() if each)
            log.info("%d of %d: %s: %s", len(outcomes), len(runs), label, outcomes[at].get("error", "done"))
    results = Results.of([(run.labels, outcomes[at]) for at, run in enumerate(runs)])
    if out is not None:
        results.write(out)
    return results


def _store(out: Path) -> Path:
    store = out / "study_runs"
    try:
        if not store.is_dir() and out.exists() and any(out.iterdir()):
            raise BayessynthError(f"{out} holds other files, and no study to resume. Choose another folder.")
        out.mkdir(mode=0o700, parents=True, exist_ok=True)  # the scores describe confidential data
        store.mkdir(exist_ok=True)
    except OSError as error:
        raise BayessynthError(f"Cannot use the folder {out}: {error.strerror}.") from None
    return store


def _recall(store: Path, digest: str) -> Any:
    try:
        return json.loads((store / f"{digest}.json").read_text())
    except (OSError, ValueError):  # not run yet, or damaged and so run again
        return None
