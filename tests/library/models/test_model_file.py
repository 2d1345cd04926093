import hashlib
import json
import pickle

import numpy as np
import pytest
import safetensors.numpy
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given
from hypothesis import strategies as st

import faultferry as ff
from faultferry.errors import ModelFileError
from faultferry.models.file import ModelFile

KEY = Ed25519PrivateKey.generate()


def with_manifest(model, **changes):
    file = model.to_file()
    manifest = json.dumps(json.loads(file.manifest_json) | changes, sort_keys=True, separators=(",", ":"))
    return ModelFile(manifest, file.tensors).to_bytes()


def test_a_saved_model_diagnoses_and_reports_the_same(adapted, later, tmp_path):
    adapted.save(tmp_path / "m.safetensors")
    loaded = ff.load(tmp_path / "m.safetensors")
    assert (loaded.digest, loaded.report) == (adapted.digest, adapted.report)
    assert loaded.predict(later) == adapted.predict(later)


def test_the_stock_library_opens_it_and_the_digest_is_as_documented(model, tmp_path):
    model.save(tmp_path / "m.safetensors")
    with safetensors.safe_open(tmp_path / "m.safetensors", "numpy") as file:
        content = file.metadata()["faultferry.manifest"].encode()
        for name in sorted(file.keys()):
            tensor = file.get_tensor(name)
            content += f'["{name}","float32",[{",".join(map(str, tensor.shape))}]]'.encode() + tensor.tobytes()
    assert hashlib.sha256(content).hexdigest() == model.digest


def test_it_holds_no_file_name_and_nothing_that_grows_with_the_data(model, lab):
    assert b"simulated" not in model.to_file().to_bytes()
    shapes = [{n: t.shape for n, t in each.to_file().tensors.items()} for each in (model, ff.train(lab[:8]))]
    assert shapes[0] == shapes[1]


def test_signing_keeps_the_digest_and_binds_one_key(model):
    signed = ModelFile.parse(model.to_file().signed(KEY).to_bytes(), "m")
    assert signed.digest == model.digest
    assert signed.is_signed_by(KEY.public_key())
    assert not signed.is_signed_by(Ed25519PrivateKey.generate().public_key())
    assert not model.to_file().is_signed_by(KEY.public_key())


@given(place=st.integers(0, 1500) | st.integers(-20_000, -1), bit=st.integers(0, 7))
def test_no_changed_bit_gives_another_model_that_passes(model, place, bit):
    content = bytearray(model.to_file().signed(KEY).to_bytes())
    content[place % len(content)] ^= 1 << bit
    try:
        digest = ModelFile.parse(bytes(content), "m").digest
    except ModelFileError:
        digest = None
    assert digest in (None, model.digest)
    assert digest is None or place >= 0  # only the header has bytes that the digest leaves out


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda model: b"", "cut short"),
        (lambda model: model.to_file().to_bytes()[:-9], "cut short"),
        (lambda model: pickle.dumps({"weights": [1.0]}), "another kind"),
        (lambda model: safetensors.numpy.save({"a": np.zeros(2)}), "no FaultFerry manifest"),
        (lambda model: with_manifest(model, format=99), "later FaultFerry"),
        (lambda model: with_manifest(model, architecture="os.system"), "architecture"),
        (lambda model: with_manifest(model, window=10**9), "window"),
        (lambda model: with_manifest(model, window=512), "do not fit its manifest"),
    ],
)
def test_a_damaged_file_is_refused_by_name(model, tmp_path, damage, cause):
    (tmp_path / "bad.safetensors").write_bytes(damage(model))
    with pytest.raises(ff.FaultFerryError, match=rf"bad\.safetensors.*{cause}.*again"):
        ff.load(tmp_path / "bad.safetensors")
