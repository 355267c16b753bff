"""Training jobs: submitted over HTTP, run by workers."""
