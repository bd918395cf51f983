import edge_agent  # noqa: F401 (it switches ONNX Runtime's telemetry off, so it must come first)
