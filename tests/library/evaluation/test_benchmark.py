import base64
import csv
import json
import re
import subprocess
import sys
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score

import faultferry as ff
from faultferry import api
from faultferry.cli.main import app
from faultferry.evaluation.benchmark import run_benchmark
from faultferry.evaluation.options import Comparison, Machine, Protocol
from faultferry.evaluation.plan import plan
from faultferry.evaluation.report import write_results
from faultferry.evaluation.results import Score
from faultferry.evaluation.tasks import Source, Task
from support import run

CLASSES = ("healthy", "jam", "spall")
WINDOW = 32
SMALL = {"protocol": {"window": WINDOW, "windows": 24}, "tuning": {"epochs": 1, "epoch_windows": 16}}


def tones(seed, labels=CLASSES):
    rng = np.random.default_rng(seed)
    return [
        ff.Recording(rng.normal(size=600) + 3 * np.sin(np.arange(600) * (0.5 + n)), 100, label=label, name=label)
        for n, label in enumerate(labels)
    ]


def numbered(each=1, length=1000):
    """Every sample says where it came from: its class is its value's hundred thousands."""
    return [
        ff.Recording(100_000 * number + length * n + np.arange(length), 100, label=label)
        for number, label in enumerate(CLASSES)
        for n in range(each)
    ]


def task_of(recordings, mix="balanced", seed=0, **options):
    protocol = Protocol(window=WINDOW, **options)
    return Task.of(Source.of(recordings, protocol, seed), recordings, protocol, mix, seed)


def samples_in(windows):
    return [sample for window in windows for sample in window.samples[:, 0].tolist()]


def classes_of(windows):
    return [CLASSES[int(window.samples[0, 0] // 100_000)] for window in windows]


def compare(folder, domains=None, progress=lambda fraction: None, **options):
    comparison = Comparison.parse(**SMALL | {"methods": ["sfuda"], "tasks": ["a:b"]} | options)
    return run_benchmark(domains or {"a": tones(0), "b": tones(1)}, comparison, folder, Machine(jobs=1), progress)


@given(st.integers(0, 99), st.integers(1, 4), st.integers(130, 900), st.sampled_from(["held-out", "paper-80-20"]))
def test_no_tested_sample_is_adapted_on(seed, each, length, split):
    task = task_of(numbered(each, length), seed=seed, split=split, windows=60)
    assert not set(samples_in(task.adapting)) & set(samples_in(task.testing))
    assert task.truth == classes_of(task.testing)
    assert set(Counter(task.truth).values()) == {len(task.truth) / 3}


def test_the_first_papers_split_halves_150_windows_a_class():
    task = task_of(numbered(), split="paper-halves")
    assert Counter(task.truth) == Counter(classes_of(task.adapting)) == dict.fromkeys(CLASSES, 75)
    assert len({window.samples[0, 0] for window in task.adapting + task.testing}) == 450
    assert len(Source.of(numbered(), Protocol(window=WINDOW, split="paper-halves"), 0).recordings) == 225


@pytest.mark.parametrize(
    ("mix", "healthy", "faults"),
    [
        ("balanced", 40, [40, 40]),
        ("mostly-healthy", 102, [9, 9]),
        ("healthy-only", 120, []),
        ("one-fault", 0, [120]),
        ("some-faults", 60, [60]),
        ("disjoint", 22, [22, 22]),
    ],
)
def test_a_mix_changes_what_is_adapted_on_and_not_the_test(mix, healthy, faults):
    task = task_of(numbered(), mix, windows=120)
    counts = Counter(classes_of(task.adapting))
    assert (counts.pop("healthy", 0), list(counts.values())) == (healthy, faults)
    assert samples_in(task.testing) == samples_in(task_of(numbered(), windows=120).testing)
    assert (len(set(samples_in(task.adapting))) == WINDOW * len(task.adapting)) == (mix == "disjoint")


@given(st.lists(st.sampled_from(CLASSES), min_size=9, max_size=9))
def test_scores_agree_with_scikit_learn(diagnosed):
    truth = [*CLASSES, *CLASSES, "jam", "jam", "spall"]
    score = Score.of(truth, diagnosed, CLASSES)
    expected = accuracy_score(truth, diagnosed), f1_score(truth, diagnosed, average="macro")
    assert (score.accuracy, score.macro_f1) == pytest.approx(expected)
    assert list(map(sum, score.confusion)) == [2, 4, 3]


@pytest.mark.slow
def test_shuffling_the_targets_labels_changes_the_scores_and_no_model(tmp_path, monkeypatch):
    digests, adapt = [], api.adapt

    def watched(model, recordings, **options):
        assert {(recording.label, recording.name) for recording in recordings} == {(None, "unnamed recording")}
        digests.append((adapted := adapt(model, recordings, **options)).digest)
        return adapted

    monkeypatch.setattr(api, "adapt", watched)
    methods = ["guarded", "sfuda", "dant-st", "transformer-jmmd"]
    true, shuffled = (
        compare(tmp_path / labels[0], {"a": tones(0), "b": tones(1, labels)}, methods=methods).summary()[0]
        for labels in (CLASSES, ("spall", "healthy", "jam"))
    )
    assert digests[:4] == digests[4:]
    assert shuffled.accuracy < 0.1 < 0.9 < true.accuracy


@pytest.mark.slow
def test_a_benchmark_resumes_and_grows_but_reuses_nothing_for_other_data(tmp_path):
    def interrupt(fraction):
        if fraction > 0.5:
            raise KeyboardInterrupt

    def steps(**options):
        compare(tmp_path, progress=(fractions := []).append, **options)
        return len(fractions)

    with pytest.raises(KeyboardInterrupt):
        compare(tmp_path, progress=interrupt, methods=["sfuda", "cnn"])
    assert steps(methods=["sfuda", "cnn"]) == 1
    assert steps(methods=["sfuda", "cnn"]) == 0
    assert steps(methods=["dan", "sfuda"]) == 1  # it shares the source model
    assert steps(domains={"a": tones(0), "b": tones(2)}) == 1
    assert steps(protocol={"window": 64, "windows": 24}) == 2


def test_domains_may_spell_a_class_differently(tmp_path):
    domains = {"a": tones(0), "b": tones(1, ("Healthy", "JAM", "spall"))}
    assert compare(tmp_path, domains, methods=["guarded"], tuning={}).summary()[0].accuracy > 0.9


def test_the_plan_holds_every_ordered_pair_and_each_swept_value():
    options = {"methods": ["sfuda", "dan"], "seeds": [0, 1], "sweeps": ["label-weight=0", "learning_rate=0.001"]}
    trials = plan(dict.fromkeys("abc", tones(0)), Comparison.parse(**options, tuning={"information_weight": 1}))
    assert {trial.source + trial.target for trial in trials} == {"ab", "ac", "ba", "bc", "ca", "cb"}
    assert len(trials) == 6 * 2 * 5
    assert {trial.variant.name: trial.variant.settings for trial in trials} == {
        "sfuda": {"information_weight": 1},
        "sfuda label_weight=0": {"information_weight": 1, "label_weight": 0},
        "sfuda learning_rate=0.001": {"information_weight": 1, "learning_rate": 0.001},
        "dan": {},
        "dan learning_rate=0.001": {"learning_rate": 0.001},
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"domains": {"a": tones(0)}}, "two domains or more"),
        ({"domains": {"a": tones(0), "b": tones(1)[:2]}}, "b has no spall"),
        ({"domains": {"a": tones(0, "xy"), "b": tones(1, "xy")}, "mixes": ["one-fault"]}, "`healthy` one of: x, y"),
        ({"protocol": {"window": 256}}, "too little of healthy, jam, spall"),
        ({"tasks": ["a:a"]}, "a:a is no task"),
        ({"sweeps": ["seed=1"]}, "cannot be swept"),
        ({"sweeps": ["epochs=1,many"]}, "epochs: .*integer"),
        ({"methods": ["dan"], "sweeps": ["label_weight=0"]}, "None of these methods has label_weight"),
    ],
)
def test_a_bad_request_is_explained_before_any_work(tmp_path, options, message):
    with pytest.raises(ff.FaultFerryError, match=message):
        compare(tmp_path / "work", **options)
    assert not (tmp_path / "work").exists()


def test_names_stay_text_and_the_report_needs_nothing_beside_it(tmp_path):
    labels = ("healthy", r"$\oops$", "_<b>")
    domains = {"=1+1": tones(0, labels), "<script>": tones(1, labels)}
    write_results(compare(tmp_path, domains, tasks=["=1+1:<script>"]), tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert ",'=1+1," in (tmp_path / "results.csv").read_text()
    links = re.findall(r'(?:src|href)="([^"]*)"', page)
    figures = [ElementTree.fromstring(base64.b64decode(x.removeprefix("data:image/svg+xml;base64,"))) for x in links]
    assert [set(labels) <= set(figure.itertext()) for figure in figures] == [False, True, True]


@pytest.mark.slow
def test_the_command_runs_every_pair_in_several_processes(folders, tmp_path):
    options = ["--rate", 500, "--windows", 40, "--split", "paper-80-20", "--jobs", 2, "--json"]
    (row,) = json.loads(run(app, "benchmark", folders, "-o", tmp_path, *options).stdout)
    runs = list(csv.DictReader((tmp_path / "results.csv").read_text().splitlines()))
    assert [(r["split"], r["source"], r["target"]) for r in runs] == [
        ("paper-80-20", "field", "lab"),
        ("paper-80-20", "lab", "field"),
    ]
    assert row["accuracy"] == pytest.approx(np.mean([float(r["accuracy"]) for r in runs]), abs=1e-3)
    assert json.loads((tmp_path / "results.json").read_text())["summary"] == [row]
    assert "paper-80-20" in (tmp_path / "report.html").read_text()


def test_the_command_starts_without_the_slow_libraries():
    check = "import sys, faultferry.cli.main; print({'matplotlib', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"
