"""Policies: immutable snapshots from jobs, and the actions that they give."""
