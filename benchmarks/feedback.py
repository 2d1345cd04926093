"""Measure what a site can teach its models: faults of its own, more baseline, and an operator's verdicts.

python benchmarks/feedback.py ../shared [naming | baseline | rejected | confirmed | flag | speed]...

Figures are in percent, and no option is set. A recording is cleared if it is called healthy and is not unfamiliar.
"""

import sys
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import torch

import faultferry as ff
from faultferry.models.file import ModelFile

HEALTHY = "healthy"
NEW, SOUND, CHANGING, FAILING = range(4)  # the stages of a bearing's life


def like(recording, samples):
    return ff.Recording(samples, recording.rate, label=recording.label, speed=recording.speed, orders=recording.orders)


@dataclass(frozen=True, eq=False)
class Asset:
    """One machine under one condition. Models learn from `early`, and are scored on `late`. Both are by class."""

    early: dict
    late: dict
    clip: int  # the samples of one recording in service

    def clips(self, recordings, count, seed=0):
        rng, found = np.random.default_rng(seed), []
        for each in islice(cycle(recordings), count):
            start = rng.integers(max(len(each) - self.clip, 0) + 1)
            found.append(like(each, each.samples[start : start + self.clip]))
        return found

    def test(self, label, count=24):
        return self.clips(self.late[label], count)

    def all_faults(self, but=None):
        return [each for label in self.late if label not in (HEALTHY, but) for each in self.test(label, 12)]

    @property
    def faults(self):
        return [label for label in self.early if label != HEALTHY]


@cache
def trained(asset, without=None):
    parts = (asset.early, asset.late)
    return ff.train([each for part in parts for label in part if label != without for each in part[label]])


@cache
def commissioned(model, asset):
    return ff.adapt(model, asset.early[HEALTHY])


def asset_of(runs, rate, clip, orders=None):
    """`runs` holds (label, part, speed, samples). A whole recording is cut in two, or if too short serves as both."""
    parts = {"early": defaultdict(list), "late": defaultdict(list)}
    for label, part, speed, samples in runs:
        halves = np.array_split(samples, 2) if len(samples) > clip else (samples, samples)
        for name, half in zip(parts, halves, strict=True) if part == "whole" else [(part, samples)]:
            parts[name][label].append(ff.Recording(half, rate, label=label, speed=speed, orders=orders))
    return Asset(*map(dict, parts.values()), clip)


@cache
def groups():
    """By name, assets that can share a source model: a suite's loads, speeds or sensors, and the bearing rigs."""
    from field import Pack
    from suites import load_tasks

    found = {}
    for path in sorted((REFERENCE / "data").glob("*.npz")):
        task, runs = load_tasks(path)[0], defaultdict(list)
        for key, samples in task.recordings.items():
            domain, label, part, _ = key.split("/")
            runs[domain].append((label, part, None, samples))
        found[task.suite] = [asset_of(runs[domain], task.rate, 3 * task.window) for domain in sorted(runs)]
    packs = [Pack(path, False) for path in sorted((REFERENCE / "data" / "machines").glob("*.npz"))]
    found["rigs with orders"] = [
        asset_of(
            [(label, part, speed, x) for part in ("early", "late") for label, speed, x in pack.runs(part=part)],
            *(pack.meta["rate"], pack.meta["rate"], pack.meta["orders"]),
        )
        for pack in packs
        if pack.runs(HEALTHY)
    ]
    return found


def trios():
    """A source, an asset and a like asset. In a suite of two, the last is the source's own machine."""
    for name, assets in groups().items():
        for number in range(min(len(assets), 3)):
            yield name, *(assets[(number + step) % len(assets)] for step in range(3))


def lives():
    """A source model of two other bearings, and this one's snapshots by stage."""
    from field import Pack

    packs = [Pack(path, False) for path in sorted((REFERENCE / "data" / "lives").glob("*.npz"))]
    labels = {NEW: HEALTHY, SOUND: HEALTHY, FAILING: "worn"}

    def snapshots(pack, stage):
        chosen = pack.arrays["snapshots"][np.array(pack.meta["stages"]) == stage]
        return [pack.recording(x, pack.meta["speed"], labels[stage]) for x in chosen]

    for number, pack in enumerate(packs):
        others = [packs[(number + step) % len(packs)] for step in (1, 2)]
        model = ff.train([each for other in others for stage in labels for each in snapshots(other, stage)])
        yield model, *(snapshots(pack, stage) for stage in labels)


def cleared(model, recordings):
    return np.array([d.state == HEALTHY for d in model.predict(recordings)], bool)


def called(name, model, recordings, faults=()):
    return np.array([d.state == name for d in model.predict(recordings, faults=faults)], bool)


def unlabelled(recordings):
    return [each.with_label(None) for each in recordings]


def naming():
    """Each fault is left out of the source in turn, and named from three recordings on a commissioned asset."""
    for group, source, asset, peer in trios():
        for fault in source.faults:
            own, other = (commissioned(trained(source, fault), each) for each in (asset, peer))
            try:
                named = [own.learn_fault("new", asset.clips(asset.early[fault], 3))]
            except ff.FaultFerryError:
                yield group, {"refused": 1}
                continue
            scores = {"refused": 0}
            for where, model, each in (("same asset", own, asset), ("like asset", other, peer)):
                scores[f"named, {where}"] = called("new", model, each.test(fault), named)
                scores[f"other faults misnamed, {where}"] = called("new", model, each.all_faults(fault), named)
                scores[f"healthy misnamed, {where}"] = called("new", model, each.test(HEALTHY), named)
            again = ff.adapt(own, asset.early[HEALTHY] + unlabelled(asset.early[fault]))
            scores["named, adapted again with it"] = called("new", again, asset.test(fault), named)
            with suppress(ff.FaultFerryError):
                bare = trained(source, fault)
                named = [bare.learn_fault("new", asset.clips(asset.early[fault], 3))]
                scores["named, not commissioned"] = called("new", bare, asset.test(fault), named)
                scores["other faults misnamed, not commissioned"] = called("new", bare, asset.all_faults(fault), named)
                scores["healthy misnamed, not commissioned"] = called("new", bare, asset.test(HEALTHY), named)
            yield group, scores


def baseline():
    """One machine under two conditions: commissioned on each alone, and on both."""
    for group, source, first, second in trios():
        if group in ("cwru-sensor", "rigs with orders"):
            continue
        model, pair = trained(source), (first, second)
        both = ff.adapt(model, first.early[HEALTHY] + second.early[HEALTHY])
        yield group, {"false alarms, not yet added": ~cleared(commissioned(model, first), second.test(HEALTHY))}
        for asset in pair:
            for row, each in (("each alone", commissioned(model, asset)), ("both", both)):
                yield group, {f"false alarms, {row}": ~cleared(each, asset.test(HEALTHY))}
                yield group, {f"missed faults, {row}": cleared(each, asset.all_faults())}


def _rejections(model, before, held, seen, later, faulty):
    """The false alarms among `seen` are rejected. `held` is what `before` was adapted on."""
    alarms = [each for each, fine in zip(seen, cleared(before, seen), strict=True) if not fine]
    for count in (1, 20) if alarms else ():
        after = ff.adapt(model, held + alarms[:count])
        yield {
            "later false alarms, before": ~cleared(before, later),
            "missed faults, before": cleared(before, faulty),
            f"up to {count}: they come back": ~cleared(after, alarms[:count]),
            f"up to {count}: later false alarms": ~cleared(after, later),
            f"up to {count}: missed faults": cleared(after, faulty),
            f"up to {count}: trusted": after.report.trusted,
            f"up to {count}: looks faulty": after.report.baseline_looks_faulty,
        }


def rejected():
    """False alarms come from a first half of the late recordings, and the later ones from the second half."""

    def halves(asset):
        late = asset.late[HEALTHY]
        if len(late) == 1:
            (only,) = late
            late = [like(only, x) for x in np.array_split(only.samples, 2)]
        seen = [
            like(each, samples)
            for each in late[: len(late) // 2]
            for samples in np.array_split(each.samples, max(len(each) // asset.clip, 1))
        ]
        return seen, asset.clips(late[len(late) // 2 :], 24)

    for group, source, asset, other in trios():
        model, held = trained(source), asset.early[HEALTHY]
        cases = {"same condition": (commissioned(model, asset), held, *halves(asset), asset.all_faults())}
        if group not in ("cwru-sensor", "rigs with orders"):
            faulty = asset.all_faults() + other.all_faults()
            cases["another condition"] = (commissioned(model, asset), held, *halves(other), faulty)
        upload = unlabelled(held + [asset.clips(asset.early[fault], 1)[0] for fault in asset.faults])
        for name, each in (("unlabelled, healthy", unlabelled(held)), ("unlabelled, with faults", upload)):
            adapted = ff.adapt(model, each)
            cases[name] = (adapted if adapted.report.trusted else model, each, *halves(asset), asset.all_faults())
        for name, case in cases.items():
            yield from ((f"{name}: {group}", scores) for scores in _rejections(model, *case))
    for model, new, sound, failing in lives():
        held = new[:5]  # a short baseline, since the whole one leaves hardly any false alarm
        rest = new[5:] + sound
        for scores in _rejections(model, ff.adapt(model, held), held, rest[::2], rest[1::2], failing):
            yield "same condition: lives", scores


def confirmed():
    """Recordings of one fault are labelled beside the baseline."""
    for group, source, asset, _ in trios():
        model, before = trained(source), commissioned(trained(source), asset)
        for fault in asset.faults[:: 1 + len(asset.faults) // 4]:
            anchors = asset.clips(asset.early[fault], 5)
            models = {f"{count}": ff.adapt(model, asset.early[HEALTHY] + anchors[:count]) for count in (1, 5)}
            for row, each in ({"0": before} | models).items():
                yield (
                    group,
                    {
                        f"named, with {row}": called(fault, each, asset.test(fault)),
                        f"named or nearest, with {row}": [d.label == fault for d in each.predict(asset.test(fault))],
                        f"other faults given its name, with {row}": called(fault, each, asset.all_faults(fault)),
                        f"other faults missed, with {row}": cleared(each, asset.all_faults(fault)),
                        f"false alarms, with {row}": ~cleared(each, asset.test(HEALTHY)),
                        f"trusted, with {row}": each.report.trusted,
                        f"looks faulty, with {row}": each.report.baseline_looks_faulty,
                    },
                )


def flag():
    """How often `baseline_looks_faulty` is set, when the recordings are healthy and when they are of a known fault."""
    for group, source, asset, _ in trios():
        yield group, {"healthy": commissioned(trained(source), asset).report.baseline_looks_faulty}
        for fault in asset.faults:
            wrong = [each.with_label(HEALTHY) for each in asset.early[fault]]
            yield group, {"faulty": ff.adapt(trained(source), wrong).report.baseline_looks_faulty}
    for model, new, _, failing in lives():
        for row, held in (("healthy", new), ("faulty", [each.with_label(HEALTHY) for each in failing])):
            yield "lives", {row: ff.adapt(model, held).report.baseline_looks_faulty}


def speed():
    """Milliseconds of CPU on one thread, for one second of one channel at 25.6 kHz with its speed and orders."""

    def milliseconds(function, *arguments, **options):
        spent = []
        for _ in range(101):
            start = time.process_time()
            function(*arguments, **options)
            spent.append(time.process_time() - start)
        return f"{1000 * np.median(spent):.1f} ms"

    torch.set_num_threads(1)
    slower, *_, asset = groups()["rigs with orders"]
    for source in (asset, slower):
        model = commissioned(trained(source), asset)
        healthy, faulty = asset.test(HEALTHY, 1), asset.test("outer", 1)
        named, file = [model.learn_fault("new", faulty)], ModelFile.parse(model.to_file().to_bytes(), "model")
        print(
            f"a {model.manifest.rate:g} Hz model: healthy {milliseconds(model.predict, healthy)},",
            f"faulty {milliseconds(model.predict, faulty)},",
            f"with a site's fault {milliseconds(model.predict, faulty, faults=named)},",
            f"ten in one call {milliseconds(model.predict, 10 * healthy)},",
            f"from_file {milliseconds(ff.Model.from_file, file, 'model')}",
        )
    return ()


def show(test):
    """A table for each case, if the test has several: a mean over each group's trials, and then over the groups."""
    tables = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for column, scores in test():
        case, _, group = column.rpartition(": ")
        for row, values in scores.items():
            tables[case][row][group].append(100 * np.mean(values))
    for case, rows in tables.items():
        columns = list(dict.fromkeys(group for row in rows.values() for group in row))
        print(f"\n{test.__name__ + ' ' + case:42}" + "".join(f"{name[:9]:>10}" for name in [*columns, "mean"]))
        for row, cells in sorted(rows.items()):
            means = [np.mean(cells[group]) if group in cells else np.nan for group in columns]
            print(f"{row:42}" + "".join(f"{mean:10.1f}" for mean in [*means, np.nanmean(means)]), flush=True)


TESTS = {test.__name__: test for test in (naming, baseline, rejected, confirmed, flag, speed)}
REFERENCE = Path(sys.argv[1])

if __name__ == "__main__":
    sys.path.insert(0, str(REFERENCE / "bench"))
    for name in sys.argv[2:] or TESTS:
        show(TESTS[name])
