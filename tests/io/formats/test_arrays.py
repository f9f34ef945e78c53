import gzip
import struct
import zipfile

import numpy as np
import pytest

from dbcascade import InputError
from tests.io.helpers import load_dataset, read_for_fit, write_file


def write_idx(array, name):
    header = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
    return write_file(gzip.compress(header + array.tobytes()), name)


def test_npz_and_idx_images_are_flattened():
    images = np.random.default_rng(0).integers(256, size=(6, 3, 4), dtype=np.uint8)
    labels = np.uint8([0, 1] * 3)
    np.savez("images.npz", x=images, y=labels)
    idx_path = write_idx(images, "train-images-idx3-ubyte.gz")
    write_idx(labels, "train-labels-idx1-ubyte.gz")
    for path in ("images.npz", idx_path):
        dataset = load_dataset(path, target=None)
        assert dataset.image_shape == (3, 4)
        assert dataset.labels.tolist() == [0, 1] * 3
        np.testing.assert_array_equal(dataset.table, images.reshape(6, -1))


@pytest.mark.parametrize(
    ("shape", "message"), [((10**9, 100), "limit is 16 GB"), ((2, 400, 400), "limit is 100000")]
)
def test_read_npz_rejects_oversized_declared_shape(shape, message):
    with zipfile.ZipFile("table.npz", "w") as archive, archive.open("x.npy", "w") as member:
        header = {"descr": "<f8", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(InputError, match=message):
        read_for_fit("table.npz")
