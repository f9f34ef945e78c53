import shutil
from pathlib import Path

from dbcascade.utils import libraries


def test_code_digest_changes_with_scoring_code(monkeypatch):
    package_directory = Path(libraries.__file__).parents[1]
    shutil.copytree(package_directory, "copy", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(libraries, "__file__", str(Path("copy/utils/libraries.py").resolve()))
    original_digest = libraries.compute_code_digest.__wrapped__()
    with Path("copy/metrics/functions.py").open("a") as file:
        file.write("CALIBRATION_BINS = 11\n")
    assert libraries.compute_code_digest.__wrapped__() != original_digest
