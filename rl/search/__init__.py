"""Monte Carlo tree search, for one or two players, given an evaluator. No torch."""
