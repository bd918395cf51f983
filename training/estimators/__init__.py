"""The papers' classifiers and front ends, as scikit-learn estimators that export to ONNX."""
