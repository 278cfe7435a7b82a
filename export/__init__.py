"""A BART or DeBERTa checkpoint, with or without a LoRA adapter, to ONNX graphs and a manifest. It needs no torch."""
