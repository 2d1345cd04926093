"""The commands that commission assets."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel
from typer import Argument

from faultferry.cli.arguments import RecordedAt, files_under
from faultferry.cli.commands import PartlyDone
from faultferry.cli.output import progress_bar
from faultferry.cli.site_commands import Wait
from faultferry.errors import FaultFerryError
from faultferry.progress import Progress, stretch
from faultferry.recordings.finding import RecordingFile, find_files, subfolders
from faultferry.recordings.options import ReadOptions
from faultferry.service.schemas import Job
from faultferry.service.target_client import TargetClient
from faultferry.service.target_schemas import AssetModel
from faultferry_target.assets.commands import NewAssets, ensure_asset


class Outcome(BaseModel):
    asset: str
    model: int | None = None
    active: bool = False
    why_not: str | None = None


def commission(
    site: TargetClient,
    reading: ReadOptions,
    new: NewAssets,
    asset: Annotated[str, Argument(help="It is created if it is new.")],
    paths: Annotated[list[Path], Argument(help="Recordings of it while it is healthy.")],
    recorded_at: RecordedAt = None,
    wait: Wait = True,
) -> AssetModel | Job:
    """Store a healthy machine's baseline, adapt to it, and activate. Run it again for another speed or load."""
    with progress_bar("Commissioning") as progress:
        job = _start(site, asset, files_under(paths, recorded_at), reading, new, stretch(progress, 0, 0.5))
        return site.asset_model(asset, site.wait(job.id, stretch(progress, 0.5, 1))) if wait else job


def commission_folder(
    site: TargetClient,
    reading: ReadOptions,
    new: NewAssets,
    folder: Annotated[Path, Argument(help="With a subfolder for each asset, which has the subfolder's name.")],
) -> list[Outcome]:
    """Commission many assets. One that fails does not stop the rest."""
    folders, jobs, outcomes = subfolders(folder), {}, {}
    with progress_bar("Commissioning") as progress:
        for done, each in enumerate(folders):
            share = stretch(progress, done / len(folders), (done + 1) / len(folders))
            try:
                jobs[each.name] = _start(site, each.name, find_files(each), reading, new, share)
            except (FaultFerryError, OSError) as error:
                outcomes[each.name] = Outcome(asset=each.name, why_not=str(error))
        outcomes |= {name: _outcome_of(site, job) for name, job in jobs.items()}
    result = [outcomes[each.name] for each in folders]
    if any(each.model is None for each in result):
        raise PartlyDone(result)
    return result


def _start(
    site: TargetClient, asset: str, files: list[RecordingFile], reading: ReadOptions, new: NewAssets, progress: Progress
) -> Job:
    ensure_asset(site, asset, new)
    return site.commission(asset, files, reading, progress).job


def _outcome_of(site: TargetClient, job: Job) -> Outcome:
    try:
        model = site.asset_model(job.subject, site.wait(job.id))
    except FaultFerryError as error:
        return Outcome(asset=job.subject, why_not=str(error))
    return Outcome(asset=job.subject, model=model.number, active=model.active, why_not=model.waiting)


COMMANDS = [commission, commission_folder]
