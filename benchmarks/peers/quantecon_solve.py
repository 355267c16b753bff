"""Solves a saved MDP with QuantEcon, and prints the time as JSON: python quantecon_solve.py FOLDER METHOD.

Runs in the peer's own virtual environment. Only solving is timed, after numba has compiled.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import scipy.sparse
from quantecon.markov import DiscreteDP

folder, method = Path(sys.argv[1]), sys.argv[2]
rows = np.load(folder / "mdp.npz")
states, actions = rows["state"].max() + 1, rows["action"].max() + 1
pair = rows["state"] * actions + rows["action"]
transitions = scipy.sparse.csr_matrix((rows["probability"], (pair, rows["next_state"])))
rewards = np.bincount(pair, rows["probability"] * rows["reward"])
problem = DiscreteDP(rewards, transitions, 0.99, np.arange(states).repeat(actions), np.tile(np.arange(actions), states))
problem.solve(method, max_iter=2)

start = time.perf_counter()
# It promises values within half of epsilon.
result = problem.solve(method, epsilon=2e-6, max_iter=100_000)
print(json.dumps({"seconds": time.perf_counter() - start}))
np.save(folder / "values.npy", result.v)
