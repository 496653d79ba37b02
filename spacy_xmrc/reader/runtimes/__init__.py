"""Run the encoder under torch or ONNX Runtime."""
