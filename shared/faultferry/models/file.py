"""The model file: safetensors, with a manifest, a digest and perhaps a signature as metadata. Needs no torch."""

import base64
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import safetensors.numpy
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from numpy.typing import NDArray
from pydantic import ValidationError
from safetensors import SafetensorError

from faultferry.errors import ModelFileError, explain_invalid
from faultferry.models.manifest import FORMAT, Manifest

MAX_MODEL_BYTES = 256 * 2**20
MOST_SAMPLES_A_BIN = 64
MANIFEST_KEY, DIGEST_KEY, SIGNATURE_KEY = "faultferry.manifest", "faultferry.digest", "faultferry.signature"


def _canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def _check_size(manifest: Manifest, values: int) -> None:
    """Loading builds the network that the manifest asks for, which must not dwarf the file.

    Only the default network can grow large: it holds a spectrum for each class and channel.
    """
    spectra = len(manifest.classes) * len(manifest.channels) * manifest.window // MOST_SAMPLES_A_BIN
    if manifest.architecture == "spectral-cnn" and spectra > values:
        raise ValueError("its manifest asks for a far larger network than its tensors fill")


@dataclass(frozen=True)
class ModelFile:
    # The text is kept as stored, so that a field added to Manifest later leaves old digests as they were.
    manifest_json: str
    tensors: Mapping[str, NDArray[Any]]
    signature: str | None = None

    @classmethod
    def of(cls, manifest: Manifest, tensors: Mapping[str, NDArray[Any]]) -> "ModelFile":
        # A model of an earlier format gains no field, so it keeps its digest.
        fields = manifest.model_dump(mode="json", exclude_unset=manifest.format < FORMAT)
        if manifest.report:  # nor does an earlier report
            fields["report"] = manifest.report.model_dump(mode="json", exclude_unset=True)
        return cls(_canonical(fields), tensors)

    @classmethod
    def read(cls, path: Path) -> "ModelFile":
        try:
            with path.open("rb") as file:
                return cls.parse(file.read(MAX_MODEL_BYTES + 1), str(path))
        except OSError as error:
            raise ModelFileError(f"{path} cannot be opened: {error.strerror}. Give a model file's path.") from error

    @classmethod
    def parse(cls, content: bytes, name: str, *, most_header_bytes: int = MAX_MODEL_BYTES) -> "ModelFile":
        """Check the format, the digest and the manifest. `name` is what errors call the file."""
        try:
            return cls._parse(content, most_header_bytes)
        except ValidationError as error:
            cause = f"its manifest is invalid ({explain_invalid(error.errors())})"
        except (SafetensorError, KeyError, TypeError, RecursionError) as error:
            cause = f"it is cut short, damaged or of another kind ({error})"
        except ValueError as error:
            cause = str(error)
        raise ModelFileError(f"{name} is not a usable model file: {cause}. Copy, pull or train it again.")

    @classmethod
    def _parse(cls, content: bytes, most_header_bytes: int) -> "ModelFile":
        if len(content) > MAX_MODEL_BYTES:
            raise ValueError(f"it is over the limit of {MAX_MODEL_BYTES >> 20} MiB")
        header_bytes = int.from_bytes(content[:8], "little")
        if most_header_bytes < header_bytes <= len(content):  # parsing takes many times its size
            raise ValueError(f"its header is over the limit of {most_header_bytes >> 10:,} KiB")
        tensors = safetensors.numpy.load(content)
        # safetensors reads metadata only from a path. It is in the JSON header, after that header's length.
        metadata = json.loads(content[8 : 8 + header_bytes]).get("__metadata__") or {}
        if MANIFEST_KEY not in metadata:
            raise ValueError("it has no FaultFerry manifest")
        fields = json.loads(metadata[MANIFEST_KEY])
        file = cls(_canonical(fields), tensors, metadata.get(SIGNATURE_KEY))
        if file.digest != metadata.get(DIGEST_KEY):
            raise ValueError("its content does not match its digest")
        if (version := fields["format"]) not in range(1, FORMAT + 1):
            raise ValueError(f"it has format {version}, which needs a later FaultFerry")
        _check_size(file.manifest, sum(tensor.size for tensor in tensors.values()))
        return file

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest.model_validate_json(self.manifest_json)

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(self.manifest_json.encode())
        for name, tensor in sorted(self.tensors.items()):
            digest.update(_canonical([name, tensor.dtype.name, tensor.shape]).encode())
            digest.update(tensor.tobytes())
        return digest.hexdigest()

    def signed(self, key: Ed25519PrivateKey) -> "ModelFile":
        return replace(self, signature=base64.b64encode(key.sign(bytes.fromhex(self.digest))).decode())

    def is_signed_by(self, key: Ed25519PublicKey) -> bool:
        try:
            key.verify(base64.b64decode(self.signature or "", validate=True), bytes.fromhex(self.digest))
        except (InvalidSignature, ValueError):
            return False
        return True

    def to_bytes(self) -> bytes:
        metadata = {MANIFEST_KEY: self.manifest_json, DIGEST_KEY: self.digest}
        if self.signature:
            metadata[SIGNATURE_KEY] = self.signature
        return safetensors.numpy.save(dict(self.tensors), metadata)
