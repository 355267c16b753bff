"""The catalogues of environments and algorithms."""
