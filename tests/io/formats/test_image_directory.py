"""Tests of image directories, in the reader and through the commands."""

import os
import shutil
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image, ImageOps

from dbcascade import InputError
from dbcascade.io.formats.image_files import load_image
from dbcascade.model_selection.protocols import Protocol, make_protocol_splits
from tests.io.helpers import load_dataset

GRAY_PIXELS = np.random.default_rng(0).integers(256, size=(10, 12), dtype=np.uint8)
# Black, with an opacity that gives GRAY_PIXELS on a white background.
TRANSPARENT_PIXELS = np.dstack([np.zeros_like(GRAY_PIXELS)] * 3 + [255 - GRAY_PIXELS])
FAST_FIT_ARGUMENTS = ["--set", "width=16", "--no-estimate"]


def save_image(path, image, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if isinstance(image, np.ndarray):
        image = Image.fromarray(image)
    image.save(path, **options)


def write_stripe_images(directory, n_images, seed=0, rgb_size=None):
    """Write noisy 16 x 16 stripes with random phases, in the classes horizontal and vertical.

    `rgb_size` converts the images to RGB with that (width, height).
    """
    rng = np.random.default_rng(seed)
    for index in range(n_images):
        wave = np.sin(1.5 * np.arange(16) + rng.uniform(0, 2 * np.pi))
        label = "vertical" if index % 2 else "horizontal"
        stripes = wave[None, :] if label == "vertical" else wave[:, None]
        intensities = 128 + 60 * (stripes + rng.normal(0, 0.5, (16, 16)))
        image = Image.fromarray(intensities.clip(0, 255).astype(np.uint8))
        if rgb_size:
            image = image.resize(rgb_size).convert("RGB")
        save_image(f"{directory}/{label}/{index}.png", image)


def make_clockwise_exif():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return exif


def load_photos():
    return load_dataset("photos", target=None)


@pytest.mark.parametrize(
    ("suffix", "image", "options"),
    [
        ("bmp", GRAY_PIXELS, {}),
        ("TIF", np.dstack([GRAY_PIXELS] * 3), {}),
        ("webp", GRAY_PIXELS, {"lossless": True}),
        ("png", GRAY_PIXELS.astype(np.uint16) * 257, {}),
        ("tiff", GRAY_PIXELS.astype(np.float32) / 255, {}),
        ("png", Image.fromarray(GRAY_PIXELS).convert("P"), {}),
        ("tiff", Image.fromarray(GRAY_PIXELS).convert("CMYK"), {}),
        ("png", np.rot90(GRAY_PIXELS), {"exif": make_clockwise_exif()}),
        ("tiff", np.rot90(GRAY_PIXELS), {"exif": make_clockwise_exif()}),
        ("png", TRANSPARENT_PIXELS, {}),
    ],
)
def test_pixels_are_independent_of_format_mode_and_orientation(suffix, image, options):
    save_image("photos/a/plain.png", GRAY_PIXELS)
    save_image(f"photos/b/other.{suffix}", image, **options)
    dataset = load_photos()
    assert dataset.image_shape == (10, 12)
    np.testing.assert_allclose(dataset.table, [GRAY_PIXELS.ravel()] * 2, atol=1e-4)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_matches_pillow(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    save_image("a.png", GRAY_PIXELS, exif=exif)
    with Image.open("a.png") as image:
        expected = np.asarray(ImageOps.exif_transpose(image))
    pixels = load_image(Path("a.png"), expected.shape, quantize=False)
    np.testing.assert_array_equal(pixels[..., 0], expected)


@pytest.mark.parametrize(
    "exif",
    [
        b"garbage!!",
        b"II*\0",
        b"II*\0" + struct.pack("<IHHHI4sI", 8, 1, 274, 2, 2, b"6", 0),  # a string as orientation
    ],
)
def test_malformed_exif_is_ignored(exif):
    save_image("photos/a/plain.png", GRAY_PIXELS)
    save_image("photos/b/other.png", GRAY_PIXELS, exif=b"Exif\0\0" + exif)
    np.testing.assert_array_equal(load_photos().table, [GRAY_PIXELS.ravel()] * 2)


def test_16_bit_color_keeps_its_low_bytes():
    values = np.random.default_rng(0).integers(1000, size=(8, 8, 3)).astype(">u2")
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", 8, 8, 16, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in values)),
        b"IEND",
    ]
    content = b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
    Path("a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + content)  # Pillow cannot write this depth
    pixels = load_image(Path("a.png"), (8, 8, 3), quantize=False)
    np.testing.assert_allclose(pixels * 257, values, atol=1e-3)


def test_32_bit_values_are_signed_as_declared():
    save_image("a.tiff", np.full((8, 8), -257, np.int32))
    assert load_image(Path("a.tiff"), (8, 8), quantize=False).max() == -1
    signed_tag, unsigned_tag = (struct.pack("<HHIH", 339, 3, 1, code) for code in (2, 1))
    Path("b.tiff").write_bytes(Path("a.tiff").read_bytes().replace(signed_tag, unsigned_tag))
    pixels = load_image(Path("b.tiff"), (8, 8), quantize=False)
    np.testing.assert_allclose(pixels, (2**32 - 257) / 257, rtol=1e-6)


def test_earlier_models_get_8_bit_pixels():
    save_image("a.tiff", np.tile(np.float32([-1, np.nan, 0.25, 7]), (8, 2)))
    pixels = load_image(Path("a.tiff"), (8, 8), quantize=True)
    assert pixels[0, :4, 0].tolist() == [0, 0, 64, 255]


def convert_to_dim_16_bits(pixels):
    """Keep the values below 64 of 65,535, except for one hot pixel."""
    values = (pixels // 4).astype(np.uint16)
    if pixels[0, 0] % 8 == 0:
        values[3, 3] = 65_535
    return values


@pytest.mark.parametrize(
    "convert",
    [
        convert_to_dim_16_bits,
        lambda pixels: 10**6 + 1000 * pixels.astype(np.int32),
        lambda pixels: np.where(pixels % 50, pixels - 1000.0, np.nan).astype(np.float32),
    ],
)
def test_intensity_range_comes_from_training_images(cli, convert):
    write_stripe_images("photos", 30)
    write_stripe_images("new", 10, seed=1)
    for path in list(Path().rglob("*.png")):
        with Image.open(path) as image:
            save_image(path.with_suffix(".tiff"), convert(np.asarray(image)))
        path.unlink()
    cli("fit", "photos", "-o", "m.dbc", *FAST_FIT_ARGUMENTS, "--model", "dbn")
    cli("predict", "m.dbc", "new", "-o", "p.csv")
    assert pd.read_csv("p.csv")["prediction"].tolist() == ["horizontal"] * 5 + ["vertical"] * 5


@pytest.mark.skipif(sys.platform == "win32", reason="symbolic links need a privilege")
def test_each_linked_directory_is_read_once():
    write_stripe_images("photos", 4)
    write_stripe_images("elsewhere", 2, seed=1)
    links = {
        "photos/horizontal/root": "..",
        "photos/horizontal/above": "../..",
        "photos/horizontal/sibling": "../vertical",
        "photos/alias": "vertical",
        "photos/linked": "../elsewhere/vertical",
        "elsewhere/vertical/parent": "..",
    }
    for name, target in links.items():
        Path(name).symlink_to(target)
    dataset = load_photos()
    assert dataset.labels.tolist() == ["horizontal"] * 2 + ["linked"] + ["vertical"] * 2
    assert dataset.messages == ["skipped 5 other files (5 linked twice)"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems require Unicode names")
def test_names_that_are_not_utf8_are_escaped():
    save_image("photos/a/1.png", GRAY_PIXELS)
    save_image(os.fsdecode(b"photos/caf\xe9/\xff.png"), GRAY_PIXELS[::-1])
    dataset = load_photos()
    assert dataset.labels.tolist() == ["a", r"caf\xe9"]
    assert dataset.image_paths[1] == r"caf\xe9/\xff.png"


def test_images_get_common_shape_and_other_files_are_counted():
    save_image("photos/NA/red.jpg", Image.new("RGB", (800, 200), "red"))
    save_image("photos/NA/nested/gray.png", Image.new("L", (400, 100), 90))
    save_image("photos/007/small.png", GRAY_PIXELS)
    for name in (".DS_Store", "NA/._red.jpg", "007/readme.txt"):
        Path("photos", name).write_text("x")
    dataset = load_photos()
    assert dataset.image_shape == (24, 96, 3)
    assert dataset.labels.tolist() == ["007", "NA", "NA"]
    np.testing.assert_allclose(dataset.table.iloc[1:, :3], [[90] * 3, [255, 0, 0]], atol=2)
    assert dataset.messages == ["skipped 3 other files (2 hidden, 1 .txt)"]


@pytest.mark.parametrize("n_bytes", [0, 100])
def test_truncated_image_error_names_file(n_bytes):
    write_stripe_images("photos", 6)
    path = Path("photos/vertical/bad.png")
    save_image(path, GRAY_PIXELS)
    path.write_bytes(path.read_bytes()[:n_bytes])
    with pytest.raises(InputError, match=r"vertical.bad\.png cannot be read"):
        load_photos()


def test_oversized_image_error_names_file():
    write_stripe_images("photos", 6)
    save_image("photos/vertical/bad.png", Image.new("1", (12_000, 11_000)))
    with pytest.raises(InputError, match=r"vertical.bad\.png exceeds the limit"):
        load_photos()


@pytest.mark.parametrize(
    ("names", "message"),
    [(["a", "b"], "a subdirectory for each class"), (["train/a/1", "test/a/1"], "dataset splits")],
)
def test_directory_without_classes_is_rejected(names, message):
    for name in names:
        save_image(f"photos/{name}.png", GRAY_PIXELS)
    with pytest.raises(InputError, match=message):
        load_photos()


def test_duplicate_images_are_not_split_across_folds():
    write_stripe_images("photos", 30)
    for path in list(Path("photos").rglob("*.png")):
        with Image.open(path) as image:
            save_image(path.with_suffix(".bmp"), image)
    dataset = load_photos()
    assert len(set(dataset.row_hashes)) == 30
    for train, test in make_protocol_splits(dataset, Protocol(kind="kfold"), seed=0):
        assert set(dataset.row_hashes[train]).isdisjoint(dataset.row_hashes[test])


def test_predict_writes_one_row_per_image(cli):
    write_stripe_images("photos", 60)
    write_stripe_images("new", 20, seed=1, rgb_size=(40, 30))
    shutil.copy("new/vertical/1.png", "new/vertical.png")
    assert "60 images of 16 x 16" in cli("fit", "photos", "-o", "m.dbc", *FAST_FIT_ARGUMENTS).out
    cli("predict", "m.dbc", "new", "-o", "p.csv")
    predictions = pd.read_csv("p.csv")
    expected_paths = sorted(path.as_posix() for path in Path("new").rglob("*.png"))
    assert sorted(predictions["path"]) == expected_paths
    expected_labels = predictions["path"].str.extract("(horizontal|vertical)")[0]
    assert predictions["prediction"].tolist() == expected_labels.tolist()
    assert "100.00" in cli("inspect", "m.dbc", "new").out


def test_tabular_model_rejects_images(cli, churn):
    churn.to_csv("t.csv", index=False)
    write_stripe_images("new", 3)
    cli("fit", "t.csv", "-t", "churned", "-o", "m.dbc", "--model", "gbdt", "--no-estimate")
    assert "not fitted on" in cli("predict", "m.dbc", "new", "-o", "p.csv", expect=2).err


def test_experiment_plots_filters_and_misclassified_images(cli, experiment):
    write_stripe_images("photos", 60)
    for path in sorted(Path("photos/vertical").iterdir())[:10]:
        path.rename(f"photos/horizontal/mislabeled{path.name}")
    models = [{"kind": "dbn", "params": {"width": 16}}]
    cli("run", experiment(datasets=[{"path": "photos"}], models=models), "--jobs", "1")
    figure_names = {path.stem for path in Path("results/study/figures").iterdir()}
    assert {"photos-filters", "photos-mistakes"} <= figure_names
    predictions = pd.read_csv(next(Path("results/study/predictions").iterdir()))
    assert predictions["path"].str.split("/").str[0].tolist() == predictions["truth"].tolist()


def test_predict_accepts_one_image_and_does_not_overwrite_inputs(cli):
    write_stripe_images("photos", 30)
    cli("fit", "photos", "-o", "m.dbc", *FAST_FIT_ARGUMENTS, "--model", "dbn")
    image_path = "photos/vertical/1.png"
    cli("predict", "m.dbc", image_path, "-o", "photos/p.csv")
    predictions = pd.read_csv("photos/p.csv")
    assert predictions[["path", "prediction"]].to_numpy().tolist() == [[image_path, "vertical"]]
    for name in ("p.parquet", "p.parquet", "p.csv"):
        cli("predict", "m.dbc", "photos", "-o", f"photos/{name}")
    assert len(load_photos().labels) == 30
    cli("predict", "m.dbc", "photos", "-o", image_path, "--force", expect=2)
    assert "also an input" in cli("fit", "photos", "-o", image_path, "--force", expect=2).err
    assert len(cli("inspect", "m.dbc").out.splitlines()) < 30


def test_parquet_directory_may_contain_plots(churn):
    for name in ("a", "b"):
        save_image(f"table/plots/{name}.png", GRAY_PIXELS)
    churn.to_parquet("table/part.parquet")
    assert len(load_dataset("table", "churned").labels) == len(churn)
