"""Sweeps: variants of a spec over several seeds, run as ordinary jobs and ranked."""
