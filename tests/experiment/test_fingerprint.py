import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest
import sklearn
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from dbcascade.experiment.fingerprint import compute_fingerprint

# Each number from 101 is reached in a different way. The number 900 is never reached.
SOURCES = {
    "user_model.py": """
import dataclasses, functools, threading, types
import numpy as np
import user_dynamic
from sklearn.naive_bayes import GaussianNB

LIMITS = {"lock": threading.Lock(), "low": 101}
READ_ONLY = types.MappingProxyType({"high": 102})
NESTED_CONSTANT = 103
scale = 900

@dataclasses.dataclass
class Options:
    weight: int = 105

@functools.cache
def transform_value(x, power=106):
    return x**power + LIMITS["low"] * READ_ONLY["high"] * (x in {"a", "b", "c"})

def make_adder(offset):
    return lambda x: x + offset

add_offset = make_adder(107)

class Base(GaussianNB):
    @staticmethod
    def get_shift():
        return 108

    @property
    def margin(self):
        return 109

class UserClassifier(Base):
    scale: int = 110
    weights = np.array([111])

    def get_dynamic_value(self, name):
        return getattr(user_dynamic, name)

    def fit(self, x, y):
        import user_tools
        from user_package import submodule

        shift = sum(NESTED_CONSTANT for _ in x) + Options().weight + submodule.get_value()
        shift += user_tools.get_offset()
        return super().fit([add_offset(transform_value(v)) * 112 * self.scale for v in x], y)
""",
    "user_tools.py": """
CLASS_BODY_CONSTANT = 104

def get_offset():
    class Local:
        value = CLASS_BODY_CONSTANT
    return Local.value + 113

def get_unused():
    return 900
""",
    "user_dynamic.py": "VALUE = 114\n",
    "user_package/__init__.py": "",
    "user_package/submodule.py": "def get_value():\n    from .values import A\n    return A\n",
    "user_package/values.py": "A = 115\n",
}


def unload_user_modules():
    for name in [name for name in sys.modules if name.startswith("user_")]:
        del sys.modules[name]


@pytest.fixture(autouse=True)
def _isolate_imports(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    unload_user_modules()


def write_sources(old_text="", new_text=""):
    for name, source in SOURCES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(source.replace(old_text, new_text))


def import_estimator(old_text="", new_text=""):
    """Import the estimator of SOURCES afresh, with `old_text` replaced by `new_text`."""
    write_sources(old_text, new_text)
    unload_user_modules()
    importlib.invalidate_caches()
    return make_pipeline(importlib.import_module("user_model").UserClassifier())


@pytest.mark.parametrize("number", range(101, 116))
def test_fingerprint_changes_with_reachable_code(number):
    original = compute_fingerprint(import_estimator())
    assert compute_fingerprint(import_estimator(str(number), "999")) != original


@pytest.mark.parametrize(
    ("old_text", "new_text"), [("900", "999"), ("import dataclasses", "#\n\nimport dataclasses")]
)
def test_fingerprint_ignores_unused_code_and_comments(old_text, new_text):
    original = compute_fingerprint(import_estimator())
    assert compute_fingerprint(import_estimator(old_text, new_text)) == original


def test_fingerprint_depends_on_loaded_code_and_not_on_its_file():
    estimator = import_estimator()
    original = compute_fingerprint(estimator)
    write_sources("112", "999")
    assert compute_fingerprint(estimator) == original


def test_fingerprint_is_equal_in_new_process():
    expected = compute_fingerprint(import_estimator())
    script = (
        "import user_model; from sklearn.pipeline import make_pipeline;"
        "from dbcascade.experiment.fingerprint import compute_fingerprint;"
        "print(compute_fingerprint(make_pipeline(user_model.UserClassifier())))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "random"}
    output = subprocess.check_output([sys.executable, "-c", script], text=True, env=environment)
    assert output.strip() == expected


def test_fingerprint_changes_with_library_version(monkeypatch):
    original = compute_fingerprint(GaussianNB())
    monkeypatch.setattr(sklearn, "__version__", "99")
    assert compute_fingerprint(GaussianNB()) != original


def test_fingerprint_follows_long_call_chain():
    def compute_chain_fingerprint(return_value):
        source = f"def f0(): return {return_value}\n"
        source += "".join(f"def f{index + 1}(): return f{index}()\n" for index in range(300))
        namespace = {}
        exec(source, namespace)
        return compute_fingerprint(namespace["f300"])

    assert compute_chain_fingerprint(1) != compute_chain_fingerprint(2)
