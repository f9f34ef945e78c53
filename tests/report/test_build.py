import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.mark.usefixtures("quick_runs")
def test_report_starts_with_ranking_and_is_rebuilt_from_run_directory(cli, experiment):
    models = [
        "logistic",
        {"kind": "gbdt", "params": {"n_estimators": 10}},
        {"kind": "xgboost", "params": {"n_estimators": 1, "max_depth": 1}},
    ]
    config_path = experiment(datasets=["iris", {"name": "gauss", "max_rows": 300}], models=models)
    cli("run", config_path, "--out", "run")
    markdown = Path("run/report.md").read_text()
    assert re.match(r"# \w+\s+## Ranking\s+\| Rank \| Model \| Mean rank \| Normalized", markdown)
    assert "McNemar" in markdown and "Friedman" in markdown and "**" in markdown
    assert r"\textbf{" in Path("run/latex/accuracy.tex").read_text()
    html = Path("run/report.html").read_text()
    assert "<img" in html and not re.search(r'(src|href)="(?!data:|#)', html)

    config_path.unlink()
    shutil.move("run", "moved")
    Path("moved/report.md").unlink()
    Path("moved/summary.csv").write_text("my edit")
    assert "backup of 'summary.csv', " in cli("report", "moved", "--figures", "pdf").err
    assert [path.read_text() for path in Path("moved/edited").rglob("*.*")] == ["my edit"]
    assert "accuracy" in Path("moved/summary.csv").read_text()
    assert Path("moved/report.md").read_text() == markdown
    assert Path("moved/figures/critical-difference.pdf").exists()


def test_user_text_is_escaped_in_every_output(cli, experiment):
    labels = ["=1+1", "<b>", "a|b", "../x", "$a_$", "良性"]
    pd.DataFrame({"x": np.arange(60) % 6 + 0.5, "y": labels * 10}).to_csv("t.csv", index=False)
    dataset = {"path": "t.csv", "target": "y", "name": "../<i>up"}
    model = {"kind": "gbdt", "name": "=cmd|x", "params": {"n_estimators": 5}}
    config_path = experiment(datasets=[dataset], models=[model])
    cli("run", config_path, "--out", "run", "-j", 1)

    assert {path.name for path in Path().iterdir()} == {"t.csv", config_path.name, "run"}
    html = Path("run/report.html").read_text()
    markdown = Path("run/report.md").read_text()
    assert "<b>" not in html + markdown and "<i>" not in html + markdown
    assert "&lt;b&gt;" in html and r"a\|b" in markdown
    f1_scores = pd.read_csv("run/f1.csv")
    assert "'=1+1" in set(f1_scores["class"]) and set(f1_scores["model"]) == {"'=cmd|x"}
    assert "&lt;b&gt;" in next(Path("run/figures").glob("*confusion.svg")).read_text()
    assert r"\$a\_\$" in next(Path("run/latex").glob("recall-*.tex")).read_text()


def read_legend_entries(dataset):
    """Return the (color, model) entries of the dataset's calibration figure, best model first."""
    svg = Path(f"run/figures/{dataset}-calibration.svg").read_text()
    legend = svg.split('id="legend_1"')[1]
    return re.findall(r"(?s)stroke: (#\w+).*?<text[^>]*>(\w+)<", legend)


def test_model_color_does_not_depend_on_rank(cli, experiment):
    models = ["logistic", {"kind": "xgboost", "params": {"n_estimators": 5}}]
    config_path = experiment(datasets=["breast_cancer", "spiral"], models=models)
    cli("run", config_path, "--out", "run", "-j", 1)

    entries = read_legend_entries("breast_cancer")
    assert entries == read_legend_entries("spiral")[::-1]
    assert len({color for color, _ in entries}) == 2
    time_figure = Path("run/figures/score-against-time.svg").read_text()
    assert all(color in time_figure and model in time_figure for color, model in entries)
