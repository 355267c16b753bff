"""Reinforcement learning. Knows nothing of HTTP, SQL or Celery."""

import os

# ONNX Runtime reads this as it is imported. Its telemetry thread also hangs forked children.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["PYGAME_HIDE_SUPPORT_PROMPT"] = "1"

# A saved policy or checkpoint: the contents of its files, by name.
Files = dict[str, bytes]
