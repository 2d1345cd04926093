"""The sites' results in words."""

from faultferry.cli.wording import held_out_in_words, in_words
from faultferry.service import schemas, source_schemas, target_schemas


@in_words.register
def _version(version: source_schemas.ModelVersion) -> str:
    state = "is private until you publish it"
    if version.published:
        state = "is signed and published. You can withdraw it, but a file that was pulled cannot be recalled"
    elif version.withdrawn:
        state = "is withdrawn. Partners keep what they pulled, and their sites flag it when they next ask this one"
    lines = [f"{version.name} version {version.version} {state}.", held_out_in_words(version.manifest)]
    return "\n".join([*lines, *(f"Note: {note}" for note in version.notes)])


@in_words.register
def _asset_model(model: target_schemas.AssetModel) -> str:
    lines = [in_words(model.report) if model.report else "This is the source model, as it was pulled."]
    lines.append(f"Model {model.number} of {model.asset} is {'active' if model.active else 'not active'}.")
    if model.pool:
        lines.append(f"It was adapted on the pool {model.pool}.")
    lines += (f"To label {each.name}: label {each.asset} {each.recording_id} CLASS" for each in model.to_label)
    if model.withdrawn:
        lines.append(f"Warning: {target_schemas.WITHDRAWN}")
    if model.waiting:
        lines.append(f"It waits for you. {model.waiting}")
    if not model.active:
        lines.append(f"To use it: activate {model.asset} {model.number}")
    return "\n".join(lines)


@in_words.register
def _batch(batch: target_schemas.Batch) -> str:
    counts = ", ".join(f"{count} {state}" for state, count in batch.jobs.items() if count)
    lines = [f"Batch {batch.id} is {batch.progress:.0%} done. Its jobs: {counts}."]
    lines += (f"{each.subject} failed: {each.error}" for each in batch.failures)
    hint = "each asset's verdict, and the models that wait for you: assets"
    return "\n".join([*lines, f"To see {hint}" if batch.finished else f"To follow it: watch-batch {batch.id}"])


@in_words.register
def _upload(upload: schemas.Upload) -> str:
    again = f" {upload.already_stored} were already there." if upload.already_stored else ""
    return f"Stored {len(upload.added)} recordings.{again}"


@in_words.register
def _invitation(partner: source_schemas.InvitedPartner) -> str:
    return partner.invitation


@in_words.register
def _token(issued: schemas.IssuedToken) -> str:
    return issued.token
