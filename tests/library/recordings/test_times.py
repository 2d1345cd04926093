"""When a recording was made."""

import os
import zipfile
from datetime import UTC, datetime, timedelta, timezone

import nptdms
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import faultferry as ff
from faultferry.errors import OptionError, RecordingError
from faultferry.recordings.reading import find_files
from faultferry.recordings.times import parse_time
from faultferry_target.cli import app
from support import READING, run
from support.tables import noise

START = datetime(2026, 3, 1, 14, 30, tzinfo=UTC)
WRITTEN = datetime(2026, 6, 1, tzinfo=UTC)
VALUES = noise(300, 1)[:, 0]


def write(path, header="a", cell=lambda time: "", starts=(START,)):
    rows = (f"{cell(start + timedelta(seconds=n / 100))}{x}" for start in starts for n, x in enumerate(VALUES))
    path.write_text("\n".join([header, *rows]))
    os.utime(path, (WRITTEN.timestamp(),) * 2)
    return path


def times(path, **options):
    return [recording.recorded_at for recording in ff.read(path, **{"rate": 100, "time_zone": "UTC"} | options)]


STAMPS = {
    "ISO": ("time,a", lambda t: f"{t.isoformat(timespec='milliseconds')},"),
    "another zone": ("time,a", lambda t: f"{t.astimezone(timezone(timedelta(hours=-5))).isoformat()},"),
    "dotted": ("Zeit;a", lambda t: f"{t:%d.%m.%Y %H:%M:%S.%f};"),
    "month by name": ("time,a", lambda t: f"{t:%d-%b-%Y %I:%M:%S.%f %p},"),
    "two columns": ("date,time,a", lambda t: f"{t:%Y-%m-%d,%H:%M:%S.%f},"),
    "Unix seconds": ("time,a", lambda t: f"{t.timestamp():.2f},"),
    "Unix milliseconds": ("time (ms),a", lambda t: f"{t.timestamp() * 1000:.0f},"),
    "Unix milliseconds with no unit": ("timestamp,a", lambda t: f"{t.timestamp() * 1000:.0f},"),
}


@pytest.mark.parametrize("kind", STAMPS)
def test_each_part_has_the_time_that_its_rows_give(tmp_path, kind):
    starts = [START, START + timedelta(minutes=1), START + timedelta(days=3, minutes=2), START + timedelta(days=9)]
    assert times(write(tmp_path / "2020-01-01.csv", *STAMPS[kind], starts)) == starts


@pytest.mark.parametrize(
    ("name", "header", "expected"),
    [
        ("a.csv", "Calibration date: 2020-01-01\nStart time: 2026-03-01 15:30:00+01:00\na", START),
        ("a.csv", "Date,2026/03/01\nTime,14:30:00\n\na", START),
        ("pump7_2026-03-01_14-30.csv", "a", START),
        ("20260301T143000Z.csv", "a", START),
        ("run_12345678.csv", "a", WRITTEN),
    ],
)
def test_a_header_comes_before_the_name_and_that_before_the_files_own_time(tmp_path, name, header, expected):
    assert times(write(tmp_path / name, header)) == [expected]


def test_a_count_since_switching_on_is_no_date_and_nor_is_a_files_time_in_1970(tmp_path):
    path = write(tmp_path / "a.csv", "time (us),a", lambda t: f"{(t - START).total_seconds() * 1e6 + 1.5e9:.0f},")
    assert times(path) == [WRITTEN]
    os.utime(path, (0, 0))
    assert times(path)[0] > WRITTEN


def test_a_date_that_can_be_read_in_two_ways_is_not_guessed(tmp_path, caplog):
    assert times(write(tmp_path / "a.csv", "time,a", lambda t: f"{t:%m/%d/%Y %H:%M:%S.%f},")) == [WRITTEN]
    assert "the day or the month first" in caplog.text


def test_a_zone_applies_only_to_times_that_have_none(tmp_path):
    for kind, shift in {"dotted": timedelta(hours=-9), "ISO": timedelta()}.items():
        assert times(write(tmp_path / "a.csv", *STAMPS[kind]), time_zone="Asia/Tokyo") == [START + shift]
    with pytest.raises(OptionError, match="time_zone"):
        times(tmp_path / "a.csv", time_zone="Mars")


def test_binary_formats_give_their_times(tmp_path):
    stamps = [START + timedelta(seconds=n / 100) for n in range(len(VALUES))]
    pl.DataFrame({"time": stamps, "a": VALUES}).write_parquet(tmp_path / "a.parquet")
    with nptdms.TdmsWriter(tmp_path / "a.tdms") as writer:
        timing = {"wf_increment": 0.01, "wf_start_time": np.datetime64("2026-03-01T14:30:00")}
        writer.write_segment([nptdms.ChannelObject("rig", "a", VALUES.copy(), timing)])
    assert times(tmp_path, time_zone="Asia/Tokyo") == [START] * 2


def test_a_manifest_comes_first_and_a_zip_keeps_its_files_times(tmp_path):
    write(tmp_path / "a.csv", *STAMPS["ISO"])
    (tmp_path / "list.csv").write_text("file,recorded_at,start\na.csv,2026-01-01 08:00,0.4\n")
    assert times(tmp_path / "list.csv") == [datetime(2026, 1, 1, 8, 0, 0, 400_000, tzinfo=UTC)]
    (tmp_path / "list.csv").write_text("file,recorded_at\na.csv,yesterday\n")
    with pytest.raises(RecordingError, match=r"Line 2 .* write it as 2026-03-01"):
        times(tmp_path / "list.csv")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(write(tmp_path / "b.csv"), "b.csv")
    assert times(tmp_path / "a.zip") == [WRITTEN]


@given(st.datetimes(datetime(1971, 1, 1), datetime(2199, 1, 1)), st.integers(-720, 840), st.text(max_size=30))
def test_any_iso_time_is_read_back_and_no_text_raises(time, minutes, text):
    time = time.replace(tzinfo=timezone(timedelta(minutes=minutes)))
    assert parse_time(time.isoformat()) == time
    parse_time(f"2026-03-01{text}")


def test_a_site_orders_by_the_time_of_recording_however_it_learns_it(target, asset, folders, tmp_path):
    paths = [tmp_path / name for name in ("given.csv", "written.csv", "2026-02-01.csv", "curl.csv")]
    for path, file in zip(paths, find_files(folders / "field"), strict=False):
        path.write_bytes(file.path.read_bytes())
    os.utime(paths[1], (START.timestamp(),) * 2)
    run(app, "upload", asset, paths[0], "--recorded-at", "2026-04-01T12:00Z", "--rate", 500, "--home", target.home)
    target.client.upload(asset, [*find_files(paths[1]), *find_files(paths[2])], READING)
    form = {"rate": 500, "recorded_at": "2026-01-01 09:00", "time_zone": "Asia/Tokyo"}
    target.http.post(f"/v1/assets/{asset}/recordings", files={"files": ("curl.csv", paths[3].read_bytes())}, data=form)
    stored = target.client.recordings(asset)
    assert [each.name.rpartition("/")[2] for each in stored] == [
        "curl.csv",
        "2026-02-01.csv",
        "written.csv",
        "given.csv",
    ]
    assert (stored[0].recorded_at, stored[2].recorded_at) == (datetime(2026, 1, 1, tzinfo=UTC), START)
