"""Write fitted models as ONNX nodes."""
