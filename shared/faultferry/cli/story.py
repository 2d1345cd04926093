"""The demo's story: what an owner and an operator do, over REST."""

import secrets
import textwrap
from collections import Counter
from dataclasses import dataclass

from faultferry.cli import site_wording  # noqa: F401  # registers the words for what the sites answer
from faultferry.cli.output import progress_bar, with_flags, worded
from faultferry.options import TrainOptions
from faultferry.recordings.names import key
from faultferry.recordings.options import ReadOptions
from faultferry.recordings.reading import RecordingFile
from faultferry.service import source_schemas, target_schemas
from faultferry.service.source_client import SourceClient
from faultferry.service.target_client import TargetClient
from faultferry.text import printable


@dataclass(frozen=True)
class DemoData:
    description: str
    test_description: str
    source: list[RecordingFile]
    target: list[RecordingFile]
    test: list[RecordingFile]
    reading: ReadOptions
    source_reading: ReadOptions | None = None  # where the source is another machine


def tell_story(
    owner: SourceClient, operator: TargetClient, data: DemoData, options: TrainOptions, override: str | None
) -> str:
    """Gives the name of all that it made. `override` is a reason to publish a model that would be refused."""
    name = f"demo-{secrets.token_hex(2)}"  # sites that stay up can run the story again
    print(data.description)

    print(f"\nSource site, {owner.url}")
    owner.create_dataset(name)
    _say(owner.upload(name, data.source, data.source_reading or data.reading))
    with progress_bar("Training") as progress:
        version = owner.wait(
            owner.train(source_schemas.TrainingRequest(dataset=name, **options.model_dump())).id, progress
        )
    disclosure = owner.disclosure(name, version)
    findings = (with_flags(printable(each)) for each in disclosure.membership.findings())
    print(textwrap.indent("\n".join([f"Membership audit: {disclosure.membership.verdict}.", *findings]), "  "))
    if override and disclosure.refusal:
        print(f"  It is published all the same, with this reason on record: {printable(override)}.")
    _say(owner.publish(name, version, override=override))
    invitation = owner.invite(name, [name]).invitation

    print(f"\nTarget site, {operator.url}")
    operator.add_source(name, invitation)
    pulled = operator.pull(name, name)
    print(f"  Pulled {name} version {pulled.version}. Its digest and signature hold.")
    operator.create_asset(name, name)
    _say(operator.upload(name, data.target, data.reading))
    request = target_schemas.AdaptationRequest(asset=name, seed=options.seed, device=options.device)
    with progress_bar("Adapting") as progress:
        number = operator.wait(operator.adapt(request).id, progress)
    _say(adapted := operator.asset_model(name, number))
    models = {"before adapting": 1, "after adapting ": number}
    if adapted.to_label and data.test != data.target:  # labels that were given would flatter the score
        print(f"\nThe operator finds out the class of those {len(adapted.to_label)} recordings, and adapts again.")
        classes = {file.name: file.label for file in data.target}
        for suggestion in adapted.to_label:
            operator.label(name, suggestion.recording_id, classes[suggestion.name])
        models["with the labels"] = operator.wait(operator.adapt(request).id)
        _say(operator.asset_model(name, models["with the labels"]))

    print(f"\nWhat crossed between the sites: one file of {pulled.size:,} bytes, and no recording.")
    print(f"Diagnoses of {data.test_description}, whose labels the target site never saw:")
    for moment, model in models.items():
        print(f"  {moment}  {printable(_score(_diagnose_windows(operator, name, model, data), pulled))}")
    return name


def _say(result: object) -> None:
    print(textwrap.indent(worded(result), "  "), flush=True)


def _diagnose_windows(operator: TargetClient, asset: str, model: int, data: DemoData) -> list[tuple[str | None, str]]:
    """Each window's true and diagnosed class. A request holds one class, since a file may give several recordings."""
    windows = []
    for truth in dict.fromkeys(file.label for file in data.test):
        files = [file for file in data.test if file.label == truth]
        diagnoses = operator.diagnose(asset, files, data.reading, model=model).diagnoses
        windows += [(truth, window.label) for diagnosis in diagnoses for window in diagnosis.timeline]
    return windows


def _score(windows: list[tuple[str | None, str]], pulled: target_schemas.PulledModel) -> str:
    classes = {key(label) for label in pulled.manifest.classes}
    if not any(truth and key(truth) in classes for truth, _ in windows):
        counts = Counter(label for _, label in windows).most_common()
        return ", ".join(f"{label} {count / len(windows):.0%}" for label, count in counts) + " (no labels to score by)"
    right = [key(truth) == key(label) for truth, label in windows if truth]
    return f"accuracy {sum(right) / len(right):.1%} of {len(right)} windows"
