"""What runs on the board."""

import os

# ONNX Runtime 1.29 and later reports to its maker unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.1.0"
