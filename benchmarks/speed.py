"""Speed and memory benchmarks: `python -m benchmarks.speed [SECTION...]`.

Each benchmark rewrites its own section of docs/benchmark-speed.md. By default all are run.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification, make_friedman1
from sklearn.neural_network import BernoulliRBM

import dbcascade
from benchmarks.method_comparisons import measure_dynamic_dbn, measure_rule_bases
from benchmarks.pages import SPEED_PAGE
from benchmarks.prediction import measure_prediction
from benchmarks.scaling import get_default_task, measure_scaling
from benchmarks.synthetic import SEED, make_numeric_table
from benchmarks.timing import (
    format_comparison,
    measure_command,
    simulate_cpu_contention,
    time_call,
    write_csv,
)
from dbcascade.datasets.loading import load_dataset
from dbcascade.io.dataset import read_dataset
from dbcascade.io.options import ReadOptions
from dbcascade.models.registry import MODEL_KINDS, build_estimator
from dbcascade.report.document import Block, Table

ROW_COUNTS = (500, 20_000)
# Each shape is (n_rows, n_columns, n_classes).
LARGE_SHAPES = [(10**5, 50, 2), (10**6, 50, 2), (5000, 50, 100)]
WIDE_SHAPES = [(200, 20_000, 2)]
TIME_LIMITS_BY_SHAPE = {
    (20_000, 20, 2): 3,
    (5000, 50, 100): 10,
    (200_000, 50, 2): 5,
    (10**6, 50, 2): 20,
}
MAX_TEST_ROWS = 50_000
COMMAND_TEMPLATES = [
    "--help",
    "list",
    "init {stem}.csv -t y -o {stem}.yaml",
    "fit {stem}.csv -t y -o m.dbc --no-estimate",
    "fit {stem}.csv -t y -o m.dbc",
    "predict m.dbc {stem}.csv",
    "inspect m.dbc",
    "inspect m.dbc {stem}.csv",
    "run {stem}.yaml --set protocol.repeats=1",
    "report results/{stem}",
]
DEPENDENCY_IMPORTS = "import pandas, pydantic.main, typer"


def _measure_rbm_epoch() -> list[str]:
    n_epochs = 3
    pixels = load_dataset("mnist").table.to_numpy(np.float32)[:20_000] / 255
    rbm = dbcascade.RBM(300, epochs=n_epochs, batch_size=100)
    reference_rbm = BernoulliRBM(300, n_iter=n_epochs, batch_size=100)
    return format_comparison(
        "One RBM epoch, 784 x 300, 20,000 rows, batch size 100",
        "BernoulliRBM",
        time_call(partial(rbm.fit, pixels), repeats=2) / n_epochs,
        time_call(partial(reference_rbm.fit, pixels), repeats=2) / n_epochs,
    )


def _measure_csv_reading() -> list[str]:
    path = Path("large.csv")
    write_csv(make_numeric_table(10**6, 50), path.name)
    return format_comparison(
        "Reading a 1,000,000 x 50 CSV file",
        "pandas.read_csv",
        time_call(partial(read_dataset, path, ReadOptions(target="y")), repeats=2),
        time_call(partial(pd.read_csv, path), repeats=2),
    )


def _measure_cpu_contention() -> list[str]:
    X = make_numeric_table(5000, 20)
    y = X.pop("y")
    fit = partial(dbcascade.DeepBeliefCascadeClassifier(random_state=0).fit, X, y)
    idle_seconds = time_call(fit, repeats=2)
    with simulate_cpu_contention():
        contended_seconds = time_call(fit)
    task = "Cascade fit on 5,000 x 20, with all cores busy"
    return format_comparison(task, "The same fit on idle cores", contended_seconds, idle_seconds)


def _measure_runner_overhead() -> str:
    n_trials = 1000
    Path("overhead.yaml").write_text(
        f"datasets: [iris]\nprotocol: {{repeats: {n_trials}}}\n"
        "models: [{kind: gbdt, params: {n_estimators: 1}}]"
    )
    run_seconds = measure_command("run overhead.yaml --jobs 1").seconds
    resume_seconds = measure_command("run overhead.yaml --jobs 1").seconds
    trials = pd.read_csv("results/overhead/trials.csv")
    model_seconds = trials["fit_seconds"].sum() + trials["predict_seconds"].sum()
    overhead_ms = 1000 * (run_seconds - model_seconds) / n_trials
    return (
        f"In an experiment of {n_trials:,} trials, the runner's overhead is {overhead_ms:.0f} ms "
        f"per trial, and resuming the finished experiment takes {resume_seconds:.1f} s."
    )


def measure_components() -> Iterator[Block]:
    rows = [_measure_rbm_epoch(), _measure_csv_reading(), _measure_cpu_contention()]
    header = ["Task", "Reference", "dbcascade (s)", "Reference (s)", "Ratio"]
    yield Table("", header, rows, n_label_columns=2)
    yield _measure_runner_overhead()


def _measure_model_kind(model_kind: str) -> list[str]:
    task = get_default_task(model_kind)
    row = [model_kind]
    for n_rows in ROW_COUNTS:
        if task == "classification":
            X, y = make_classification(n_rows, 20, n_informative=8, random_state=SEED)
        else:
            X, y = make_friedman1(n_rows, 5, random_state=SEED)
        model = build_estimator(model_kind, {"random_state": 0}, task)
        row.append(f"{time_call(partial(model.fit, X, y)):.2f}")
        row.append(f"{time_call(partial(model.predict, X)):.2f}")
    return row


def _measure_commands() -> Iterator[Block]:
    rows = [[template.format(stem="t")] for template in COMMAND_TEMPLATES]
    for n_rows in ROW_COUNTS:
        stem = f"t{n_rows}"
        write_csv(make_numeric_table(n_rows, 20), f"{stem}.csv")
        for row, template in zip(rows, COMMAND_TEMPLATES, strict=True):
            row.append(f"{measure_command(template.format(stem=stem)).seconds:.2f}")
    import_command = [sys.executable, "-c", DEPENDENCY_IMPORTS]
    import_seconds = time_call(partial(subprocess.run, import_command, check=True), repeats=2)
    yield (
        "Seconds per command, with the default cascade. Importing pandas, pydantic and Typer "
        f"alone takes {import_seconds:.2f} s."
    )
    yield Table("", ["Command", *(f"{n_rows:,} rows" for n_rows in ROW_COUNTS)], rows)


def measure_kinds_and_commands() -> Iterator[Block]:
    header = ["Model kind"]
    for n_rows in ROW_COUNTS:
        header += [f"Fit, {n_rows:,} rows", f"Predict, {n_rows:,} rows"]
    yield "Seconds with the Python API, on synthetic datasets of 20 columns (5 for regressors):"
    yield Table("", header, [_measure_model_kind(model_kind) for model_kind in MODEL_KINDS])
    yield from _measure_commands()


def _format_shape(n_rows: int, n_columns: int, n_classes: int) -> str:
    return f"{n_rows:,} x {n_columns:,}, {n_classes} classes"


def measure_fit_command(shapes: Sequence[tuple[int, int, int]]) -> Iterator[Block]:
    rows = []
    for n_rows, n_columns, n_classes in shapes:
        frame = make_numeric_table(n_rows + min(n_rows, MAX_TEST_ROWS), n_columns, n_classes)
        frame[:n_rows].to_parquet("train.parquet")
        test_frame = frame[n_rows:]
        row = [_format_shape(n_rows, n_columns, n_classes)]
        for model_kind in ("cascade", "xgboost"):
            usage = measure_command(
                f"fit train.parquet -t y -o {model_kind}.dbc --model {model_kind} --no-estimate"
            )
            model = dbcascade.load(f"{model_kind}.dbc")
            accuracy = model.score(test_frame, test_frame["y"].astype(str))
            row += [f"{accuracy:.2%}", f"{usage.seconds:.0f}", f"{usage.peak_memory_gb:.2f}"]
        rows.append(row)
    usage_columns = ["Time (s)", "Memory (GB)"]
    yield "Test accuracy, time and peak memory of the fit command, on synthetic datasets:"
    yield Table("", ["Dataset", "Cascade", *usage_columns, "XGBoost", *usage_columns], rows)


def measure_time_limits() -> Iterator[Block]:
    dbcascade.DBNClassifier(epochs=1).fit(np.eye(4), [0, 1, 0, 1])  # JIT warm-up
    rows = []
    for (n_rows, n_columns, n_classes), time_limit in TIME_LIMITS_BY_SHAPE.items():
        frame = make_numeric_table(n_rows + 10_000, n_columns, n_classes)
        y = frame.pop("y").to_numpy()
        X = frame.to_numpy()
        model = dbcascade.DeepBeliefCascadeClassifier(time_limit=time_limit, random_state=0)
        fit_seconds = time_call(partial(model.fit, X[:n_rows], y[:n_rows]))
        accuracy = model.score(X[n_rows:], y[n_rows:])
        shape = _format_shape(n_rows, n_columns, n_classes)
        rows.append([shape, str(time_limit), f"{fit_seconds:.1f}", f"{accuracy:.2%}"])
    yield "Cascade fits that reach their time limit:"
    yield Table("", ["Dataset", "Limit (s)", "Fit (s)", "Accuracy"], rows)


BENCHMARKS = {
    "components": measure_components,
    "kinds": measure_kinds_and_commands,
    "scaling": measure_scaling,
    "large": partial(measure_fit_command, LARGE_SHAPES),
    "wide": partial(measure_fit_command, WIDE_SHAPES),
    "limits": measure_time_limits,
    "prediction": measure_prediction,
    "rules": measure_rule_bases,
    "dynamic": measure_dynamic_dbn,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=list(BENCHMARKS), help="default: all")
    for name in parser.parse_args().sections or BENCHMARKS:
        with tempfile.TemporaryDirectory() as directory, chdir(directory):
            blocks = list(BENCHMARKS[name]())
        SPEED_PAGE.write_section(name, f"python -m benchmarks.speed {name}", blocks)


if __name__ == "__main__":
    main()
