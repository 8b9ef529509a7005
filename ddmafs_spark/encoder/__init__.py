"""Texts to sentence vectors, with a network in ONNX form. The libraries of the extra `encoder` are imported late."""
