"""The export of a predictor as an ONNX graph, by tracing the array code of its records."""
