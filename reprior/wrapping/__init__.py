"""A user's own classifier in place of our learners: an estimator, a torch module, an ONNX graph or a hub's model."""
