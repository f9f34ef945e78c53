import pytest

from dbcascade import InputError
from dbcascade.utils.libraries import import_library

XGBOOST_MESSAGE = (
    "OpenMP runtime is not installed: libomp.dylib for Mac OSX, libgomp.so for Linux\n"
    "Error message(s): ['libgomp.so.1: cannot open shared object file']"
)


@pytest.mark.parametrize(
    ("error", "expected_hint"),
    [
        (OSError("Library not loaded: @rpath/libomp.dylib"), "brew install libomp"),
        (ValueError(XGBOOST_MESSAGE), "apt install libgomp1"),
    ],
)
def test_import_library_explains_missing_openmp(error, expected_hint, tmp_path, monkeypatch):
    (tmp_path / "booster.py").write_text(f"raise {error!r}")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match=expected_hint):
        import_library("booster")
