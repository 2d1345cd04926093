"""Running the trials of a comparison, on every core, and only those that are not yet done."""

from pathlib import Path

from sklearn.utils.parallel import Parallel, delayed

from faultferry.evaluation import trials
from faultferry.evaluation.options import Comparison, Machine
from faultferry.evaluation.plan import Domains, plan
from faultferry.evaluation.results import Benchmark, Trial
from faultferry.evaluation.store import Store, fingerprint
from faultferry.evaluation.tasks import Source, Task
from faultferry.methods.devices import choose_device
from faultferry.options import Device
from faultferry.progress import Progress, silent
from faultferry.recordings.recording import Recording


def run_benchmark(
    domains: Domains, comparison: Comparison, folder: Path, machine: Machine, progress: Progress = silent
) -> Benchmark:
    """Run the trials that `folder` lacks, saving each there as it finishes, and return all the measurements."""
    planned, protocol = plan(domains, comparison), comparison.protocol
    jobs = machine.jobs or (1 if choose_device(machine.device).type == "cuda" else -1)
    # Report bad recordings before any training starts.
    for trial in {(trial.source, trial.target, trial.mix): trial for trial in planned}.values():
        source = Source.of(domains[trial.source], protocol, trial.seed)
        Task.of(source, domains[trial.target], protocol, trial.mix, trial.seed)
    folder.mkdir(parents=True, exist_ok=True)
    used = {name for trial in planned for name in (trial.source, trial.target)}
    store = Store(folder, protocol, {name: fingerprint(domains[name]) for name in used})

    unmeasured = [trial for trial in planned if not store.measurement_path(trial).exists()]
    untrained = {store.model_path(trial): trial for trial in unmeasured if not store.model_path(trial).exists()}
    training = [delayed(_train)(t, domains[t.source], store, machine.device) for t in untrained.values()]
    measuring = [delayed(_measure)(t, domains[t.source], domains[t.target], store, machine.device) for t in unmeasured]
    done = 0
    # Unlike ProcessPoolExecutor, this pool shares the cores among its workers' threads, and kills them on an error.
    for steps in (training, measuring):
        for _ in Parallel(jobs, return_as="generator_unordered", max_nbytes=None)(steps):
            done += 1
            progress(done / (len(training) + len(measuring)))
    measurements = list(map(store.load_measurement, planned))
    return Benchmark(comparison=comparison, classes=tuple(source.data.signals), measurements=measurements)


def _train(trial: Trial, recordings: list[Recording], store: Store, device: Device) -> None:
    store.save_model(trial, trials.train(trial, Source.of(recordings, store.protocol, trial.seed), device))


def _measure(trial: Trial, recordings: list[Recording], target: list[Recording], store: Store, device: Device) -> None:
    source = Source.of(recordings, store.protocol, trial.seed)
    task = Task.of(source, target, store.protocol, trial.mix, trial.seed)
    store.save_measurement(trials.measure(trial, store.load_model(trial), source, task, device))
