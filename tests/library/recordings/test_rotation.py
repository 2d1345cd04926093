"""Speed and orders, from what is typed to the recordings."""

import shutil

import numpy as np
import openpyxl
import pytest

import faultferry as ff
from faultferry.cli.main import app
from faultferry.evaluation.options import Protocol
from faultferry.evaluation.store import fingerprint
from faultferry.evaluation.tasks import Source, Task
from faultferry.recordings.options import RotationOptions
from support import changed, run
from support.bearings import BEARING, ITS_ORDERS
from support.tables import noise, write_table

A, B = noise(1000, 2).T


@pytest.fixture
def file(tmp_path):
    return write_table(tmp_path / "data" / "a.csv", a=A, b=B, rpm=np.arange(1000) + 500)


@pytest.mark.parametrize("bearing", [BEARING, "9, 7.94, 39.04, 0", "9,7.94, 39.04", "9;7,94;39,04", (9, 7.94, 39.04)])
def test_a_bearing_gives_its_orders(bearing):
    assert RotationOptions.parse(bearing=bearing).all_orders == ITS_ORDERS


def test_a_contact_angle_counts_and_a_stated_order_wins():
    found = RotationOptions.parse(bearing="16,0.331,2.815,15.17", orders={"Ball": 8, "cage": 0.44}).all_orders
    assert found == pytest.approx({"outer": 7.092, "inner": 8.908, "Ball": 8, "cage": 0.44}, abs=1e-3)


@pytest.mark.parametrize(
    "orders",
    [
        "nut 1=3.5,gear=23",
        "nut 1 = 3,5; gear = 23;",
        "nut 1=3.5 gear=23",
        ["nut 1=3.5", "gear=23"],
        '{"nut 1": 3.5, "gear": 23}',
    ],
)
def test_orders_are_read_as_they_are_typed(orders):
    assert RotationOptions.parse(orders=orders).orders == {"nut 1": 3.5, "gear": 23}


@pytest.mark.parametrize("speed", [1500, np.float32(1500), "1500", "1500,0", "1.5e3 RPM", "25 Hz"])
def test_a_speed_is_read_as_it_is_typed(speed):
    assert RotationOptions.parse(speed=speed).speed == 1500


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(
            ({"speed": each}, "positive number of rpm")
            for each in (0, "-5", True, np.nan, "1e999", "", "\x1b", 10**400)
        ),
        ({"speed": "1,500"}, "no thousands separator"),
        ({"speed": "rmp", "channels": "a"}, r'no speed channel "rmp" \(it has: a, b \(not chosen\), rpm'),
        ({"speed": "rpm", "channels": "rpm"}, "holds only its speed"),
        ({"speed": "b", "channels": "a,b [m/s]=b"}, "in m/s. Give the shaft's speed in rpm"),
        *(({"orders": each}, "PART=NUMBER") for each in ("outer", "3.5", "outer=x", "=3", 3)),
        *(({"orders": each}, "positive number") for each in ("outer=0", {"outer": "x"}, {"outer": np.inf})),
        ({"orders": {"a=b": 1}}, "give each part a name"),
        ({"orders": ["outer=3", "Outer=4"]}, "each named once"),
        ({"orders": [f"p{n}=1" for n in range(17)]}, "up to 16 parts"),
        *(({"bearing": each}, "give BALLS,BALL,PITCH") for each in ("6205", "9,7,94,39,04", "9,x,39")),
        *(({"bearing": each}, "larger pitch diameter") for each in ("9,39,8", "9.5,8,39", "9,8,39,120")),
    ],
)
def test_bad_values_are_explained(file, options, message):
    with pytest.raises(ff.FaultFerryError, match=message):
        ff.read(file, rate=100, **options)


@pytest.mark.parametrize(
    ("channels", "kept"), [(None, ("a", "b", "rpm")), ("b", ("b", "rpm")), ("rpm,a", ("rpm", "a"))]
)
def test_a_speed_channel_stays_though_it_is_not_picked_or_looks_like_a_counter(file, channels, kept):
    assert ff.read(file, rate=100)[0].channels == ("a", "b")
    (found,) = ff.read(file, rate=100, channels=channels, speed="RPM")
    assert (found.channels, found.speed, found.samples[7, kept.index("rpm")]) == (kept, "rpm", 507)


def test_a_steady_speed_channel_draws_no_warning(tmp_path):
    path = write_table(tmp_path / "a.csv", **{"a": A, "n (Hz)": [25] * 1000})
    (found,) = ff.read(path, rate=100, speed="n")
    assert (found.speed, found.units, found.warnings) == ("n", {"n": "Hz"}, ())


def test_a_manifests_own_values_come_before_the_options(file):
    shutil.make_archive(file.with_name("z"), "zip", file.parent, file.name)
    rows = ["a.csv,1,25,,", 'a.csv,2,rpm,"gear=23, nut=4",', f"a.csv,3,,,{BEARING}", "z.zip,,30,nut=5,"]
    file.with_name("manifest.csv").write_text("\n".join(["file,start,Speed (Hz),orders,bearing", *rows]))
    assert [(each.speed, each.orders) for each in ff.read(file.parent, rate=100, speed=900, orders={"vane": 7})] == [
        (1500, {"vane": 7}),
        ("rpm", {"gear": 23, "nut": 4}),
        (900, ITS_ORDERS),
        (1800, {"nut": 5}),
    ]


def test_a_workbook_of_files_and_speeds_alone_is_a_manifest(file):
    book = openpyxl.Workbook()
    for row in (["file", "speed"], ["a.csv", 1797]):
        book.active.append(row)
    book.save(file.with_name("manifest.xlsx"))
    assert [each.speed for each in ff.read(file.parent, rate=100)] == [1797]


@pytest.mark.parametrize(
    ("title", "cell", "message"), [("bearing", "6205", "give BALLS,BALL,PITCH"), ("speed", "1.797", "marks thousands")]
)
def test_a_manifests_bad_value_is_named_with_its_line(file, title, cell, message):
    file.with_name("manifest.csv").write_text(f"file,{title}\na.csv,{cell}\n")
    with pytest.raises(ff.FaultFerryError, match=f"Line 2 of .* {message}"):
        ff.read(file.parent, rate=100)


@pytest.mark.parametrize("columns", [{"Path": B}, {"file": ["run.wav"] * 1000, "label": ["jam"] * 1000}])
def test_a_recording_with_a_speed_column_is_no_manifest(tmp_path, columns):
    (found,) = ff.read(write_table(tmp_path / "a.csv", **columns, speed=A), rate=100)
    assert "speed" in found.channels


def test_inspect_shows_them(file):
    options = ["--speed", "rpm", "--bearing", BEARING, "--order", "ball=4.7", "--order", "gear=23"]
    shown = run(app, "inspect", file, "--rate", 100, *options).stdout
    assert "speed     the channel rpm, in rpm\n  orders    outer=3.5848, inner=5.4152, ball=4.7, gear=23\n" in shown


@pytest.mark.parametrize("split", ["held-out", "paper-halves"])
def test_a_benchmarks_windows_keep_them(lab, split):
    protocol = Protocol(split=split, windows=8)
    source = Source.of([changed(each, each.samples, speed=900) for each in lab], protocol, 0)
    assert {each.speed for each in source.recordings} == {900}
    assert fingerprint(lab) != fingerprint([changed(each, each.samples, speed=900) for each in lab])
    known = {"channels": [*lab[0].channels, "n"], "units": {"n": "Hz"}, "speed": "n", "orders": {"nut": 4}}
    target = [
        changed(each, np.c_[each.samples, np.full(len(each), n)].repeat(2, 0), rate=2 * each.rate, **known)
        for n, each in enumerate(lab)
    ]
    task = Task.of(source, target, protocol, "balanced", 0)
    for window, label in zip(task.testing, task.truth, strict=True):
        assert (window.speed, window.units, window.orders) == ("n", {"n": "Hz"}, {"nut": 4})
        assert lab[int(window.samples[0, -1])].label == label
