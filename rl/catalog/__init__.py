"""Which algorithms exist, what each needs, and its parameters and defaults. No torch."""
