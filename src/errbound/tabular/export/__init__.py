"""Exporting a model as one ONNX file, with a certificate for that very file."""
