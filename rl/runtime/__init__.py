"""A saved policy: its files, observations in, actions out. No torch."""
