"""Learning a site's own fault from a few diagnoses, and giving its name to later ones."""

from collections.abc import Sequence

import torch

from faultferry.errors import RecordingError
from faultferry.models.diagnosis import Finding
from faultferry.models.manifest import Manifest
from faultferry.models.network import Network
from faultferry.models.results import Diagnosis
from faultferry.models.site_faults import SiteFault
from faultferry.recordings.names import LONGEST_NAME, key, tidy
from faultferry.recordings.notes import listed


@torch.inference_mode()
def learn_fault(network: Network, manifest: Manifest, name: str, findings: Sequence[Finding]) -> SiteFault:
    name = tidy(name)
    if not key(name) or len(name) > LONGEST_NAME:
        raise RecordingError(f"A fault needs a name of 1 to {LONGEST_NAME} characters. Give it one.")
    if key(name) in map(key, manifest.classes):
        raise RecordingError(
            f'The model already has the class "{name}". Give the recordings that label and adapt again, or choose '
            "another name."
        )
    if not findings:
        raise RecordingError(f'There are no recordings to learn "{name}" from. Give at least one.')
    examples = [each.mean_alarming() for each in findings if each.alarming.any()]
    if 2 * len(examples) <= len(findings):
        raise _nothing_to_learn(name, [each.diagnosis for each in findings if not each.alarming.any()])
    faulty, healthy, part = network.fault_signature(manifest, torch.stack(examples))
    layout = manifest.model_dump(include={"channels", "units", "rate", "window"})
    # As text, single precision has half the digits to store.
    views = {"faulty": faulty.numpy().astype(str).tolist(), "healthy": healthy.numpy().astype(str).tolist()}
    return SiteFault.model_validate(layout | views | {"name": name, "part": part})


def _nothing_to_learn(name: str, diagnoses: Sequence[Diagnosis]) -> RecordingError:
    start = f'"{name}" cannot be learned from {listed([each.recording for each in diagnoses])}'
    if any(each.unfamiliar for each in diagnoses):
        return RecordingError(
            f"{start}: the machine is stopped, a channel is broken, or too much is missing. Give sound recordings of "
            "the running machine."
        )
    return RecordingError(
        f"{start}: the model finds nothing there beyond its healthy limits, so it could not tell the fault from a "
        "healthy machine. Commission the asset on recordings from before the fault, or give ones where it shows more."
    )


@torch.inference_mode()
def name_fault(network: Network, manifest: Manifest, finding: Finding, faults: Sequence[SiteFault]) -> Diagnosis:
    """The diagnosis, renamed if one of `faults` fits it. A recording that was cleared is never looked at."""
    diagnosis = finding.diagnosis
    if not (faults and finding.alarming.any()):
        return diagnosis
    if not (match := network.match_fault(manifest, finding.mean_alarming(), faults, unfamiliar=diagnosis.unfamiliar)):
        return diagnosis
    fault, similarity = match
    named = {"label": fault.name, "confidence": similarity, "unfamiliar": False}
    timeline = [
        window.model_copy(update=named) if alarming else window
        for window, alarming in zip(diagnosis.timeline, finding.alarming, strict=True)
    ]
    note = f'"{fault.name}" was named at this site. The model alone says: {diagnosis.state}.'
    unfamiliar = diagnosis.unfamiliar and bool(diagnosis.problems)
    return diagnosis.model_copy(
        update=named | {"unfamiliar": unfamiliar, "timeline": timeline, "notes": [*diagnosis.notes, note]}
    )
