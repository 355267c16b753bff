"""Answering with actions: over HTTP, a WebSocket and the Open Inference Protocol."""
