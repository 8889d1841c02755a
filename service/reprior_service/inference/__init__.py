"""The Open Inference Protocol, with Triton's extension for binary tensors."""
