"""One file for each algorithm in the catalog."""
