"""The client's part of the `rlyard` command, with a module for each panel of `--help`."""
