"""The `reproduce` command: run a paper's experiments, and summarize them on one page."""

from collections.abc import Callable, Iterator
from pathlib import Path

from dbcascade.commands.run import run_experiment
from dbcascade.datasets.catalog import EXPERIMENTS_DIRECTORY
from dbcascade.datasets.loading import UnavailableError
from dbcascade.experiment.results import Results
from dbcascade.report.document import Block, Heading, Image
from dbcascade.report.experiment_report import describe_hardware
from dbcascade.report.figures import CaptionedFigure
from dbcascade.report.markdown import render_markdown
from dbcascade.report.plot_style import apply_plot_style, render_figure
from dbcascade.report.reproduction import build_experiment_parts
from dbcascade.utils.errors import InputError, format_unknown_name
from dbcascade.utils.files import write_text_atomic

PAPERS_DIRECTORY = EXPERIMENTS_DIRECTORY / "papers"
PAGE_NAME = "reproduction.md"
SOURCE_NAME = "source.txt"  # the citation, and the origin of the published figures


def select_papers(paper: str | None) -> list[str]:
    """Return `[paper]` after validating the name, or all bundled papers if `paper` is None."""
    names = sorted(path.name for path in PAPERS_DIRECTORY.iterdir() if path.is_dir())
    if paper and paper not in names:
        raise InputError(format_unknown_name("paper", paper, names))
    return [paper] if paper else names


def reproduce_paper(
    paper: str,
    output_directory: Path,
    *,
    full: bool,
    n_jobs: int | None,
    log_callback: Callable[[str], None],
) -> list[Results]:
    """Run each experiment in its own resumable subdirectory, and write the summary page.

    An experiment whose data is unavailable is skipped, and named on the page.
    """
    runs, skip_messages = [], []
    for path in sorted((PAPERS_DIRECTORY / paper).glob("*.yaml")):
        run_path = output_directory / path.stem
        try:
            runs.append(
                run_experiment(path, out=run_path, jobs=n_jobs, full=full, say=log_callback)
            )
        except UnavailableError as error:
            reason = str(error).replace(str(path), path.stem)  # keeps local paths off the page
            skip_messages.append(f"Not run: {reason}.")
            log_callback(skip_messages[-1])
    blocks: list[Block] = [
        Heading(f"Reproducing the {paper} paper", 1),
        *_read_source_paragraphs(paper),
        _describe_provenance(paper, full, runs),
    ]
    if skip_messages:
        blocks.append(skip_messages)
    with apply_plot_style():
        for results in runs:
            blocks.extend(_render_experiment(results, output_directory / "figures"))
    write_text_atomic(output_directory / PAGE_NAME, render_markdown(blocks))
    return runs


def _read_source_paragraphs(paper: str) -> list[str]:
    path = PAPERS_DIRECTORY / paper / SOURCE_NAME
    paragraphs = path.read_text(encoding="utf-8").split("\n\n") if path.exists() else []
    return [" ".join(paragraph.split()) for paragraph in paragraphs]


def _describe_provenance(paper: str, full: bool, runs: list[Results]) -> str:
    """Return the command, the protocol and the hardware that produced the page."""
    command = f"make reproduce PAPER={paper}"
    if full:
        text = f"Written by {command} FULL=1, with the full protocol."
    else:
        text = f"Written by {command}, with a shortened protocol; FULL=1 runs the full one."
    return f"{text} {describe_hardware(runs[0])}" if runs else text


def _render_experiment(results: Results, figure_directory: Path) -> Iterator[Block]:
    """Yield one experiment's blocks, and save its figures as SVG files in `figure_directory`."""
    for part in build_experiment_parts(results):
        if isinstance(part, CaptionedFigure):
            name = f"{results.directory.path.name}-{part.name}"
            svg = render_figure(part.figure, "svg")
            write_text_atomic(figure_directory / f"{name}.svg", svg.decode())
            yield Image(name, part.caption, svg)
            yield part.caption
        else:
            yield part
