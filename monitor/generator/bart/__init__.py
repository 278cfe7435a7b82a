"""The writer: its input, its ONNX engine and its search."""
