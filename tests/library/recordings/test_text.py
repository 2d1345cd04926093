import csv
import datetime
import io

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import faultferry as ff
from faultferry.recordings.formats import text as text_format
from support.tables import lines_of, noise

NAMES = ("current", "Öldruck", "accel_x", "nut temperature")
UNITS = ("A", "bar", "m/s²", "°C")
PREAMBLES = ([], [["Bench 4, second run"], []], [["Model", "DAQ-9"], ["Gain", "2"], ["Range", "10"], ["Probe", "1"]])


def read_text(folder, text, **options):
    (folder / "run.CSV").write_bytes(text.encode())
    return ff.read(folder / "run.CSV", **options)


@settings(max_examples=200)
@given(
    seed=st.integers(0, 99),
    columns=st.integers(1, 4),
    separator=st.sampled_from(",;\t| "),
    decimal=st.sampled_from(".,"),
    header=st.sampled_from(["none", "names", "units in names", "units row"]),
    preamble=st.sampled_from(PREAMBLES),
    time_at=st.sampled_from([None, 0, 9]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    blank_row=st.integers(0, 80),
)
def test_a_table_in_any_dialect_reads_back(
    tmp_path_factory,
    seed,
    columns,
    separator,
    decimal,
    header,
    preamble,
    time_at,
    quoting,
    line_end,
    encoding,
    blank_row,
):
    values = noise(40, columns, seed)
    table = [[NAMES[n], UNITS[n], *(f"{value:.4f}" for value in values[:, n])] for n in range(columns)]
    if time_at is not None:
        table.insert(time_at, ["Time", "ms", *(f"{2.5 * row:.1f}" for row in range(40))])
    names, units, *rows = zip(*table, strict=True)
    rows = [[cell.replace(".", decimal) for cell in row] for row in rows]
    rows.insert(blank_row, [])
    above = {
        "none": [],
        "names": [*preamble, [name.replace("Time", "time_ms") for name in names]],
        "units in names": [*preamble, [f"{name} ({unit})" for name, unit in zip(names, units, strict=True)]],
        "units row": [*preamble, names, units],
    }[header]
    if header == "none" and len(table) == 1 and decimal == ",":
        above, header = [names], "names"  # with nothing above it, 1,5 may be two numbers
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=line_end).writerows(above + rows)
    path = tmp_path_factory.getbasetemp() / "dialect.txt"
    path.write_bytes(text.getvalue().encode(encoding))

    (recording,) = ff.read(path, rate=400 if time_at is None or header == "none" else None)
    assert np.array_equal(recording.samples, values)
    assert recording.rate == 400
    assert header == "none" or recording.channels == NAMES[:columns]
    assert list(recording.units.values()) == (["A", "bar", "m/s2", "°C"][:columns] if "units" in header else [])


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1.5,-2\n3,4e-3\n5,6",
        "Time, a, b\n0, 1.5, -2\n0.1, 3, 4e-3\n0.2, 5, 6\n",
        "# a b\n  1.5   -2  \n  3   4e-3\n  5   6\n",
        "a;b;\n1,5;\u22122;\n   \n3;4e-3;\n5;6;\n;;\n",
        'a,b,note\n1.5,-2,"two\nlines, 7"\n3,4e-3,x\n5,6,y\nEnd of data\n',
        'a,b,note\n1.5,-2,5" pipe\n3,4e-3,x\n5,6,y\n',
        "a,b\n------\n1.5,-2\n3,4e-3\n5,6\n",
    ],
)
def test_untidy_text_gives_the_same_samples(tmp_path, text):
    (recording,) = read_text(tmp_path, text, rate=10)
    assert recording.channels == ("a", "b")
    assert np.array_equal(recording.samples, np.float32([[1.5, -2], [3, 4e-3], [5, 6]]))


@pytest.mark.parametrize(
    ("header", "separator", "channels"),
    [
        ("Time (s)   Accel X (g)   Temp", "   ", ("Accel X", "Temp")),
        ("x-axis,1,2\nsecond,Volt,Volt", ",", ("1", "2")),
        ("ts,Phase (A),Phase (C)", ",", ("Phase (A)", "Phase (C)")),
    ],
)
def test_awkward_headers_name_their_columns(tmp_path, header, separator, channels):
    rows = lines_of(np.arange(50) / 10, *noise(50, 2).T).replace(",", separator)
    (recording,) = read_text(tmp_path, f"{header}\n{rows}")
    assert (recording.channels, recording.rate, len(recording)) == (channels, 10, 50)


def test_files_that_were_joined_come_apart(tmp_path):
    one = "time,a1\n" + lines_of(np.arange(300) / 10, noise(300, 1)[:, 0])
    assert [len(recording) for recording in read_text(tmp_path, one * 2)] == [300, 300]


def test_the_column_numbers_that_pandas_writes_are_no_sample(tmp_path):
    (recording,) = read_text(tmp_path, ",0,1\n" + lines_of(range(50), *noise(50, 2).T), rate=10)
    assert np.array_equal(recording.samples, noise(50, 2))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,5\n2,25\n3,5\n", "one number or two"),
        ("a\tb\n1,234\t5\n987\t6\n", '"1,234" may be for decimals or for thousands'),
        ("a;b\n1.234;0,5\n987;0,25\n", '"1.234" may be for decimals or for thousands'),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "header has 2 columns, but line 2 has 4"),
        ("a,b\n1.5,2\n\n3,4\n5,6,7\n8,9\n", "line 5 has more than"),
        ("Title\n\na,b\n1.5,2\n3,about 4\n5,6\n", 'line 5 has "about 4" for "b"'),
        ("a,b\n" + "1.5,2\n3,\n4,7\n" * 50, "too many short stretches"),
        ("a,b\n", "no rows of numbers"),
        ("a,A\n1.5,2\n3,1\n", "a name of its own"),
        ("time,a\n0.3,1\n0.2,5\n0.1,2\n", "oldest first"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(tmp_path, text, message):
    with pytest.raises(ff.FaultFerryError, match=f"run.CSV.*{message}"):
        read_text(tmp_path, text, rate=10)


def test_blocks_join_without_a_seam(tmp_path, monkeypatch):
    monkeypatch.setattr(text_format, "BLOCK", 50)
    text = "a,note\n" + lines_of(noise(900, 1)[:, 0], ['"one\ntwo"'] * 900)
    assert np.array_equal(read_text(tmp_path, text, rate=10)[0].samples, noise(900, 1))
    with pytest.raises(ff.FaultFerryError, match='line 902 has "1x"'):
        read_text(tmp_path, "a\n" + lines_of([*noise(900, 1)[:, 0], "1x"]), rate=10)


@pytest.mark.parametrize("line", ["Sample rate: 2.5 kHz", "Sampling frequency (Hz),2500", "# fs = 2500", "Rate;2500,0"])
@pytest.mark.parametrize("header", ["a,b\n", "\na,b\n"])
def test_a_preamble_gives_the_rate(tmp_path, line, header):
    assert read_text(tmp_path, f"{line}\n{header}" + lines_of(*noise(50, 2).T))[0].rate == 2500


@pytest.mark.parametrize("spelling", ["%Y-%m-%dT%H:%M:%S.%fZ", "%d.%m.%Y %H:%M:%S.%f", "%m/%d/%Y %I:%M:%S.%f %p"])
def test_dates_give_the_rate_across_midnight(tmp_path, spelling):
    start = datetime.datetime(2024, 1, 2, 23, 59, 59)
    stamps = [(start + datetime.timedelta(milliseconds=20 * n)).strftime(spelling) for n in range(100)]
    (recording,) = read_text(tmp_path, "when,a\n" + lines_of(stamps, noise(100, 1)[:, 0]))
    assert (recording.rate, len(recording), recording.left_out) == (50, 100, {"when": "time"})


def test_a_workbook_reads_as_text_does_and_a_sheet_can_be_chosen(tmp_path):
    book, start = openpyxl.Workbook(), datetime.datetime(2024, 1, 2, 9)
    book.active.append(["Measured by the night shift"])
    for number, title in enumerate(["Run 1", "Run 2"]):
        sheet = book.create_sheet(title)
        for row in [["Bench 4"], [], [None, "Time", "Current [mA]"]]:
            sheet.append(row)
        for n, (value,) in enumerate(noise(50, 1, number).tolist()):
            sheet.append([None, start + datetime.timedelta(milliseconds=100 * n), value])
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(ff.FaultFerryError, match=r"`group`.*Run 1.*Run 2"):
        ff.read(tmp_path / "a.xlsx")
    (recording,) = ff.read(tmp_path / "a.xlsx", group="run 2")
    assert (recording.rate, recording.units) == (10, {"Current": "mA"})
    assert np.array_equal(recording.samples, noise(50, 1, 1))
    sheet["XFD1000000"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(ff.FaultFerryError, match="XFD1000000"):
        ff.read(tmp_path / "a.xlsx")
