import shutil
import zipfile
from dataclasses import replace

import numpy as np
import openpyxl
import pytest

import faultferry as ff
from faultferry.cli.arguments import anchor_files
from faultferry.cli.main import app
from faultferry.recordings.options import ReadOptions
from faultferry.recordings.reading import find_files, read_domains, read_files
from faultferry.recordings.simulator import CHANNELS
from support import READING, run
from support.tables import noise, write_table

A, B = noise(1000, 2).T


@pytest.fixture
def data(tmp_path):
    for number, path in enumerate(["jam/a.csv", "jam/day2/b.csv", "healthy/c.CSV"]):
        write_table(tmp_path / "data" / path, **dict(zip(CHANNELS, noise(1000, 4, number).T, strict=True)))
    return tmp_path / "data"


@pytest.fixture
def labelled_rows(tmp_path):
    state = ["healthy"] * 400 + ["Healthy "] * 100 + ["jam"] * 500
    return write_table(tmp_path / "rows.csv", **dict(zip(CHANNELS, noise(1000, 4, 9).T, strict=True)), state=state)


def zipped(folder):
    shutil.make_archive(folder, "zip", folder.parent, folder.name)
    return folder.with_suffix(".zip")


@pytest.mark.parametrize("packed", [lambda folder: folder, zipped])
def test_folders_give_labels_and_strays_are_listed(data, packed, caplog):
    strays = [".DS_Store", "README.txt", "jam/._a.csv", "jam/photo.jpg"]
    for name in strays:
        (data / name).write_text("not a recording")
    recordings = ff.read(path := packed(data), rate=10)
    assert [recording.label for recording in recordings] == ["healthy", "jam", "jam"]
    assert recordings[0].name == f"{path}/healthy/c.CSV"
    assert f"passed over: {', '.join(strays)}." in caplog.text


def test_every_bad_file_is_named_at_once(tmp_path):
    (tmp_path / "empty.csv").write_text("")
    (tmp_path / "words.txt").write_text("a,b\n1,2\n3 or so,4\n")
    (tmp_path / "cut.npy").write_bytes(b"\x93NUMPY")
    (tmp_path / "cut.zip").write_bytes(b"PK")
    (tmp_path / "cut.xlsx").write_bytes(b"PK")
    np.save(tmp_path / "cube.npy", np.zeros((2, 2, 2)))
    with pytest.raises(ff.FaultFerryError) as caught:
        ff.read(tmp_path, rate=10)
    assert [path.name for path in tmp_path.iterdir() if path.name not in str(caught.value)] == []


@pytest.mark.parametrize("name", ["manifest.csv", "manifest.xlsx"])
def test_a_manifest_gives_labels_domains_spans_rates_and_channels(tmp_path, name, caplog):
    write_table(tmp_path / "raw" / "a.csv", x=A, y=B)
    write_table(tmp_path / "raw" / "unlisted.csv", x=A)
    rows = [
        ["File", "Label", "domain", "start (s)", "end", "rate", "channels"],
        ["raw\\a.csv", 0, "lab", "", "2,5", 100, "a=x"],
        ["raw/a.csv", "jam", "field", 3, "", 200, "a=y"],
    ]
    if name.endswith(".csv"):
        (tmp_path / name).write_text("\n".join(";".join(map(str, row)) for row in rows), encoding="utf-16")
    else:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(tmp_path / name)
    for path in (tmp_path, tmp_path / name):
        (field,), (lab,) = read_domains(path, ReadOptions()).values()
        assert [(r.label, r.rate, r.channels) for r in (lab, field)] == [("0", 100, ("a",)), ("jam", 200, ("a",))]
        assert np.array_equal(lab.samples[:, 0], A[:250])
        assert np.array_equal(field.samples[:, 0], B[600:])
    assert "passed over: raw/unlisted.csv" in caplog.text


@pytest.mark.parametrize(
    ("row", "message"),
    [("b.csv,jam,0", "Line 2 .* no file"), ("a.csv,jam,soon", "Line 2 .*start"), ("a.csv,jam,11", "lasts 10 s")],
)
def test_a_wrong_row_of_a_manifest_is_named(tmp_path, row, message):
    write_table(tmp_path / "a.csv", x=A)
    (tmp_path / "list.csv").write_text(f"file,label,start\n{row}\n")
    with pytest.raises(ff.FaultFerryError, match=message):
        ff.read(tmp_path / "list.csv", rate=100)


def test_a_recording_with_file_and_label_columns_is_no_manifest(tmp_path):
    path = write_table(tmp_path / "a.csv", file=["a.csv"] * 1000, label=["jam"] * 1000, x=A)
    assert [(r.label, r.channels) for r in ff.read(path, rate=1, label_column="label")] == [("jam", ("x",))]


def test_folders_and_archives_give_domains(data):
    shutil.copytree(data, data.parent / "sets" / "lab")
    shutil.copytree(data / "jam", data.parent / "sets" / "field" / "jam")
    for path in (data.parent / "sets", zipped(data.parent / "sets")):
        labels = {domain: [r.label for r in found] for domain, found in read_domains(path, READING).items()}
        assert labels == {"field": ["jam", "jam"], "lab": ["healthy", "jam", "jam"]}


@pytest.mark.parametrize(
    "listed", ["{}/private.csv", "{}/absent.csv", "../" * 20 + "{}/private.csv", "x" * 300 + ".csv"]
)
def test_an_archive_reaches_no_file_outside_it_and_learns_of_none(tmp_path, listed):
    write_table(tmp_path / "private.csv", x=A)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("manifest.csv", f"file,label\n{listed.format(tmp_path)},jam\n")
    with pytest.raises(ff.FaultFerryError, match="outside its folder" if "/" in listed else "which is no file"):
        ff.read(tmp_path / "a.zip", rate=1)


def test_a_label_column_splits_a_file_and_every_kind_of_label_can_be_stripped(data, labelled_rows):
    options = ReadOptions(rate=500, label_column="State")
    recordings = read_files(find_files(labelled_rows), options)
    assert [(r.label, len(r), r.channels) for r in recordings] == [("healthy", 500, CHANNELS), ("jam", 500, CHANNELS)]
    (whole,) = read_files([replace(file, label=None) for file in find_files(labelled_rows)], options)
    assert (whole.label, whole.channels) == (None, CHANNELS)
    (archive,) = find_files(zipped(data))
    assert [recording.label for recording in read_files([replace(archive, label=None)], READING)] == [None] * 3


def test_a_label_column_is_not_split_where_only_the_spelling_changes(tmp_path):
    path = write_table(tmp_path / "a.csv", state=["inner_race"] * 500 + ["Inner race"] * 500, x=A)
    assert [(r.label, len(r)) for r in ff.read(path, rate=1, label_column="state")] == [("inner_race", 1000)]


def test_a_source_site_reads_uploads_as_the_library_does(source, name, data, tmp_path, caplog):
    source.client.create_dataset(name)
    (tmp_path / "data" / "README.md").touch()
    added = source.client.upload(name, find_files(zipped(data)), READING).added
    assert [recording.label for recording in added] == ["healthy", "jam", "jam"]
    assert "passed over: README.md" in caplog.text
    (tmp_path / "list.csv").write_text("file,label,end,rate\ndata/jam/a.csv,spall,2,250\n")
    (added,) = source.client.upload(name, find_files(tmp_path / "list.csv"), ReadOptions()).added
    assert (added.label, added.rate, added.samples) == ("spall", 250, 500)


def test_a_target_site_takes_the_labels_in_files_only_as_anchors(target, asset, data, labelled_rows):
    options = ReadOptions(rate=500, label_column="state")
    for path, reading in {labelled_rows: options, zipped(data): READING}.items():
        assert {stored.label for stored in target.client.upload(asset, find_files(path), reading).added} == {None}
    added = target.client.upload(asset, [], options, anchors=anchor_files(labelled_rows)).added
    assert [stored.label for stored in added] == ["healthy", "jam"]
    with pytest.raises(ff.FaultFerryError, match="has no label"):
        target.client.upload(asset, [], READING, anchors=anchor_files(labelled_rows))


def test_inspect_says_how_a_file_was_understood_and_plots_it(tmp_path):
    path = write_table(tmp_path / "a.csv", time=np.arange(1000) / 50, **{"$i^$ (mA)": A}, run=[1] * 1000)
    shown = run(app, "inspect", path, "--plot", tmp_path / "a.png").stdout
    assert all(fact in shown for fact in ("1000 samples, 20 s", "$i^$ [mA]", "50 Hz", "run (bookkeeping)"))
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("rate", [0, -1, float("nan"), float("inf"), None])
def test_a_recording_needs_a_real_rate(rate):
    with pytest.raises(ff.FaultFerryError, match="positive number"):
        ff.Recording(A, rate)
