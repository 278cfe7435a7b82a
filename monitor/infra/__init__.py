"""What the stages run on: the database, ONNX sessions, logs, metrics and signatures."""
