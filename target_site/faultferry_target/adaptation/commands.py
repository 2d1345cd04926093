"""The commands that adapt one asset, many or a pool."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from faultferry.cli.commands import PartlyDone
from faultferry.cli.output import progress_bar
from faultferry.cli.site_commands import Wait
from faultferry.errors import FaultFerryError, RecordingError
from faultferry.progress import stretch
from faultferry.recordings.finding import find_files, subfolders
from faultferry.recordings.options import ReadOptions
from faultferry.service import schemas, target_schemas
from faultferry.service.target_client import TargetClient
from faultferry.service.target_schemas import Batch, BatchRequest, Failure, JobOptions
from faultferry_target.assets.commands import NewAssets, ensure_asset

Pool = Annotated[bool, Option("--pool", help=BatchRequest.model_fields["pool"].description)]


def adapt(
    site: TargetClient,
    options: JobOptions,
    assets: Annotated[list[str] | None, Argument()] = None,
    tag: Annotated[str | None, Option(help="Adapt the assets that have this tag.")] = None,
    every: Annotated[bool, Option("--all", help="Adapt every asset.")] = False,
    pool: Pool = False,
    wait: Wait = True,
) -> target_schemas.AssetModel | schemas.Job | Batch:
    """Adapt the source model to one asset and show the report, or to many."""
    request = BatchRequest.parse(assets=assets or [], tag=tag, all=every, pool=pool, **dict(options))
    if len(request.assets) != 1:
        batch = site.adapt_many(request)
        return watch_batch(site, batch.id) if wait else batch
    job = site.adapt(target_schemas.AdaptationRequest(asset=request.assets[0], **dict(options)))
    if not wait:
        return job
    with progress_bar("Adapting") as progress:
        return site.asset_model(job.subject, site.wait(job.id, progress))


def adapt_folder(
    site: TargetClient,
    reading: ReadOptions,
    options: JobOptions,
    new: NewAssets,
    folder: Annotated[Path, Argument(help="With a subfolder for each asset, which has the subfolder's name.")],
    pool: Pool = False,
    wait: Wait = True,
) -> Batch:
    """Create the assets that are new, upload each one's recordings, and adapt them all. No folder name is a label."""
    BatchRequest.parse(tag=new.tag, all=not new.tag, pool=pool, **dict(options))  # refuse before the uploads, not after
    folders, uploaded, failures = subfolders(folder), [], []
    with progress_bar("Uploading") as progress:
        for done, each in enumerate(folders):
            try:
                files = find_files(each)
                ensure_asset(site, each.name, new)
                site.upload(
                    each.name, files, reading, stretch(progress, done / len(folders), (done + 1) / len(folders))
                )
                uploaded.append(each.name)
            except (FaultFerryError, OSError) as error:
                failures.append(Failure(subject=each.name, error=str(error)))
    if not uploaded:
        raise RecordingError(f"No asset's recordings could be uploaded. The first failed so: {failures[0].error}")
    chosen = {"tag": new.tag, "pool": True} if pool else {"assets": uploaded}
    batch = site.adapt_many(BatchRequest.parse(**chosen, **dict(options)))
    if wait:
        batch = _followed(site, batch.id)
    return _unless_failed(batch.model_copy(update={"failures": failures + batch.failures}))


def batches(site: TargetClient) -> list[Batch]:
    """List the requests that adapted many assets."""
    return site.batches()


def watch_batch(site: TargetClient, batch_id: str) -> Batch:
    """Follow a batch of jobs to its end."""
    return _unless_failed(_followed(site, batch_id))


def cancel_batch(site: TargetClient, batch_id: str) -> Batch:
    """Stop the jobs of a batch that are queued or running."""
    return site.cancel_batch(batch_id)


def pools(site: TargetClient) -> list[target_schemas.PoolModel]:
    """List the models that were adapted on pools."""
    return site.pools()


def _followed(site: TargetClient, batch_id: str) -> Batch:
    with progress_bar("Adapting") as progress:
        return site.wait_for_batch(batch_id, progress)


def _unless_failed(batch: Batch) -> Batch:
    if batch.failures or batch.jobs["cancelled"]:
        raise PartlyDone(batch)
    return batch


COMMANDS = [adapt, adapt_folder, batches, watch_batch, cancel_batch, pools]
