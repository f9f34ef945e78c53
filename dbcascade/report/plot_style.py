"""The Matplotlib style, layout helpers and file rendering that all figures share."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from rich.cells import cell_len, set_cell_size

from dbcascade.utils.arrays import Array

COLORS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#b8a500"]
MODEL_COLORS = [
    *COLORS,
    *("#6a3d9a", "#8c564b", "#e7298a", "#004949", "#920000", "#66c21e", "#001f7a", "#ff9d8a"),
    *("#b6a0ff", "#00d5c3", "#4d5c00", "#000000"),
]
GRAY = "#b5bcc4"
_CJK_FONTS = [
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "WenQuanYi Zen Hei",
    "PingFang SC",
    "Microsoft YaHei",
]
_REPRODUCIBLE_METADATA = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}


@contextmanager
def apply_plot_style() -> Iterator[None]:
    from matplotlib.font_manager import get_font_names

    installed_cjk_fonts = [font for font in _CJK_FONTS if font in get_font_names()]
    style: Any = {
        "font.family": ["DejaVu Sans", *installed_cjk_fonts, "sans-serif"],
        "font.size": 9,
        "text.parse_math": False,  # a label such as $5-$10 is plain text
        "svg.fonttype": "none",  # the viewer renders the text, so its fonts cover other scripts
        "svg.hashsalt": "dbcascade",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": cycler(color=COLORS),
        "legend.frameon": False,
    }
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def set_color_cycle(colors: Sequence[str]) -> AbstractContextManager[None]:
    """Use `colors` as the color cycle of the axes that are created in the block."""
    return matplotlib.rc_context({"axes.prop_cycle": cycler(color=colors)})


def create_subplots(n_axes: int = 1, width: float = 4.6, height: float = 3.0) -> tuple[Figure, Any]:
    """Create a row of axes, each `width` by `height` inches. A single axes is not in an array."""
    figure = Figure(figsize=(width * n_axes, height))
    return figure, figure.subplots(1, n_axes, gridspec_kw={"wspace": 0.32})


def add_legend(axes: Any, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """Add a legend to the right of `axes`."""
    labels = [truncate_label(label, 44) for label in labels]
    axes.legend(handles, labels, loc="upper left", bbox_to_anchor=(1, 1))


def truncate_label(label: object, max_width: int = 26) -> str:
    """Return `label` as one line of at most `max_width` terminal cells.

    The middle is elided, because long names often differ only in their suffix.
    """
    printable = "".join(character if character.isprintable() else " " for character in str(label))
    text = " ".join(printable.split())
    if cell_len(text) <= max_width:
        return text
    prefix = set_cell_size(text, max_width // 2 - 1).rstrip()
    suffix = set_cell_size(text[::-1], max_width // 2).rstrip()[::-1]
    return f"{prefix}…{suffix}"


def render_figure(figure: Figure, file_format: str) -> bytes:
    """Render `figure` with no timestamp, so that equal figures give identical files."""
    buffer = io.BytesIO()
    figure.savefig(
        buffer,
        format=file_format,
        dpi=200,
        bbox_inches="tight",
        pad_inches=0.2,
        metadata=_REPRODUCIBLE_METADATA.get(file_format),
    )
    return buffer.getvalue()


def convert_to_rgb(images: Array) -> Array:
    """Convert (n_images, height, width[, n_channels]) to three channels.

    Images with any other channel count become the grayscale mean of their channels.
    """
    images = images.reshape(*images.shape[:3], -1)
    if images.shape[3] == 3:
        return images
    return images.mean(axis=3, keepdims=True).repeat(3, axis=3)
