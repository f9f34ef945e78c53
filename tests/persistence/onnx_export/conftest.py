import pytest

pytest.importorskip("onnxruntime")  # ONNX Runtime has no build for Python 3.15
