import json
import shutil

import pytest

from tests.experiment.helpers import RUN_DIRECTORY, read_report
from tests.paths import STORED_FILES


@pytest.mark.usefixtures("quick_runs")
def test_format1_report_has_baseline_and_omits_missing_metrics(cli):
    shutil.copytree(STORED_FILES / "format1/run", RUN_DIRECTORY)
    manifest_path = RUN_DIRECTORY / "manifest.json"
    original_manifest = manifest_path.read_text()
    assert json.loads(original_manifest)["format"] == 1
    assert "commonest class gives 33.33% accuracy" in cli("report", RUN_DIRECTORY).out
    assert "### Log-loss" in read_report()
    assert "MCC" not in read_report()
    assert manifest_path.read_text() == original_manifest
