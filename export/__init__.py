"""A BART checkpoint, with or without a LoRA adapter, to ONNX graphs and a manifest. Only `verify` needs torch."""
