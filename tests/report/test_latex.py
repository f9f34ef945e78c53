import re
import shutil
import subprocess
from pathlib import Path

import pytest

from dbcascade.report.document import Bold, Table
from dbcascade.report.latex import render_latex_table

MODELS = [
    "cascade",
    "random_forest",
    "dbn (width=64, depth=2, learning_rate=0.001)",
    "W" * 60,
    "[x] a & b_{c} 100% *",
    "xgboost",
]
# Writes the unscaled width of each tabular, and the available width, to the log.
LOG_WIDTHS = r"""
\NewCommandCopy\originalresizebox\resizebox
\renewcommand\resizebox[3]{%
  \sbox0{#3}\typeout{WIDTHS \the\wd0/\the\linewidth}\originalresizebox{#1}{#2}{#3}}
"""

requires_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="requires pdflatex")


def make_score_table(n_rows, n_columns, score):
    header = ["Model", *(f"{MODELS[i % 6]}{i}" for i in range(n_columns))]
    rows = [[MODELS[i % 6], *[Bold(score) if i % 2 else score] * n_columns] for i in range(n_rows)]
    return Table("scores", header, rows)


TABLES = [
    make_score_table(6, 5, "97.78 ± 2.22"),
    make_score_table(6, 2, "0.9983 ± 0.0019"),
    make_score_table(3, 30, "1.2345e+08 ± 1.2345e+06"),
    make_score_table(120, 3, "12.50"),
    Table("labels", ["Dataset", "Model", "Against", "p"], [[*MODELS[1:4], "< 0.001"]], 3),
]


def compile_tables(tables, class_option, preamble=""):
    """Compile `tables` with only the packages that their first line names, and return the log."""
    sources = list(map(render_latex_table, tables))
    packages = re.match(r"% Requires (\S+)", sources[0])[1]
    body = "\n".join(sources)
    Path("tables.tex").write_text(
        rf"\documentclass[{class_option}]{{article}}{packages}{preamble}"
        rf"\begin{{document}}{body}\end{{document}}"
    )
    return subprocess.check_output(["pdflatex", "-interaction=nonstopmode", "tables"], text=True)


@requires_latex
@pytest.mark.parametrize("class_option", ["10pt", "12pt", "twocolumn"])
def test_tables_compile_without_overflow(class_option):
    log = compile_tables(TABLES, class_option)
    assert "Output written" in log
    assert "Overfull" not in log


@requires_latex
def test_wide_table_is_scaled_to_no_less_than_three_quarters():
    rows = [["cascade (by validation)", *[Bold("97.78 ± 2.22")] * 30]]
    table = Table("wide", ["Model", *(f"dataset_{i}" for i in range(30))], rows)
    log = compile_tables([table], "10pt", LOG_WIDTHS)
    widths = re.findall(r"WIDTHS ([\d.]+)pt/([\d.]+)pt", log)
    assert min(float(available) / float(unscaled) for unscaled, available in widths) >= 0.75


def test_split_table_keeps_every_cell_with_its_label():
    rows = [[f"model {i}", *(f"{i}.{j:03d} ± 0.1" for j in range(20))] for i in range(50)]
    source = render_latex_table(Table("wide", ["Model", *map(str, range(20))], rows))
    assert source.count(r"\toprule") > 2
    cells = [
        (label, mean)
        for label, scores in re.findall(r"(?m)^(model \d+) & (.*)", source)
        for mean in re.findall(r"(\d+\.\d{3})\$", scores)
    ]
    assert sorted(cells) == sorted((row[0], cell.split()[0]) for row in rows for cell in row[1:])


def test_user_text_is_escaped():
    table = Table("escaped", ["$x^2$", "a&b"], [[r"\emph{x} ± #1%", Bold("1.0 ± 0.1")]])
    source = render_latex_table(table)
    assert r"\$x\textasciicircum{}2\$ & a\&b \\" in source
    assert r"\textbackslash{}emph\{x\}$\pm$\#1\% & \textbf{1.0}$\pm$0.1 \\" in source
