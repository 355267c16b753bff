"""First-order logic: TPTP, clauses, resolution and proof checking. No torch."""
