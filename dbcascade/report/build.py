"""The output files of a run directory, built from the stored trials."""

from collections.abc import Callable
from itertools import chain
from pathlib import Path

from dbcascade.experiment.results import Results, format_trial_stem
from dbcascade.experiment.run_directory import TABLE_NAMES
from dbcascade.io.csv_output import count_escaped_cells, format_csv, format_escape_message
from dbcascade.report.document import Block, Image, Table
from dbcascade.report.html import render_html
from dbcascade.report.latex import render_latex_table
from dbcascade.report.markdown import render_markdown
from dbcascade.utils.file_transaction import FileContents


def build_report_files(
    results: Results, figure_format: str = "svg", log_callback: Callable[[str], None] | None = None
) -> FileContents:
    """Return every output file by relative path. Figures are in SVG and in `figure_format`."""
    csv_files = {f"{name}.csv": format_csv(getattr(results, name)).encode() for name in TABLE_NAMES}
    data_files: FileContents = {**csv_files, **_collect_trial_files(results)}
    if log_callback and (n_escaped_cells := _count_escaped_cells(data_files)):
        log_callback(f"{format_escape_message(n_escaped_cells)}, in the CSV files")
    return {**data_files, **_render_report(results, figure_format)}


def _count_escaped_cells(files: FileContents) -> int:
    contents = (
        content.read_bytes() if isinstance(content, Path) else content
        for name, content in files.items()
        if name.endswith(".csv")
    )
    return sum(count_escaped_cells(content.decode()) for content in contents)


def _collect_trial_files(results: Results) -> dict[str, Path]:
    """Map the output paths of predictions and saved models to the stored files to copy."""
    files = {}
    for trial in chain.from_iterable(results.finished_trials.values()):
        predictions_path = results.directory.get_trial_path(trial["key"], "csv")
        if predictions_path.exists():
            files[trial["predictions"]] = predictions_path
        model_path = results.directory.get_trial_path(trial["key"], "dbc")
        if model_path.exists():
            files[f"models/{format_trial_stem(trial)}.dbc"] = model_path
    return files


def _render_report(results: Results, figure_format: str) -> dict[str, bytes]:
    # Matplotlib is slow to import, and resuming a finished run does not need it.
    from dbcascade.report.experiment_report import build_report_parts
    from dbcascade.report.figures import CaptionedFigure
    from dbcascade.report.plot_style import apply_plot_style, render_figure

    files = {}
    blocks: list[Block] = []
    with apply_plot_style():
        for part in build_report_parts(results):
            if isinstance(part, CaptionedFigure):
                stem = f"figures/{part.name}"
                for file_format in {"svg", figure_format}:
                    files[f"{stem}.{file_format}"] = render_figure(part.figure, file_format)
                part = Image(part.name, part.caption, files[f"{stem}.svg"])
            elif isinstance(part, Table):
                files[f"latex/{Path(part.name).name}.tex"] = render_latex_table(part).encode()
            blocks.append(part)
    files["report.md"] = render_markdown(blocks).encode()
    files["report.html"] = render_html(results.manifest["config"]["name"], blocks).encode()
    return files
