"""Prints a peer's steps a second at a fixed amount of learning for each step. Its start and its compile are left out.

Runs in the peer's own virtual environment: python equal_work.py {stable_baselines3,sbx,rejax} WORK_AS_JSON
"""

import importlib
import json
import sys
import time


def stable_baselines(library: str, algorithm: str, env: str, width: int, batch: int, steps: int) -> float:
    import torch
    from stable_baselines3.common.env_util import make_vec_env

    torch.set_num_threads(1)
    settings = {"n_steps": 128, "n_epochs": 4} if algorithm == "ppo" else {"train_freq": 1, "learning_starts": 100}
    network: dict[str, object] = {"net_arch": [width] * 2}
    if (library, algorithm) == ("sbx", "sac"):
        network["layer_norm"] = True  # As rlyard's critics have. The other peers do not offer it.
    model = getattr(importlib.import_module(library), algorithm.upper())(
        "MlpPolicy",
        make_vec_env(env, 8 if algorithm == "ppo" else 1),
        batch_size=batch,
        policy_kwargs=network,
        device="cpu",
        **settings,
    )
    before = model.learn(300).num_timesteps
    start = time.perf_counter()
    model.learn(steps, reset_num_timesteps=False)
    return (model.num_timesteps - before) / (time.perf_counter() - start)


def rejax(algorithm: str, env: str, width: int, batch: int, steps: int) -> float:
    """On the environment's rewrite in JAX."""
    import jax
    import rejax

    layers = {"hidden_layer_sizes": (width, width)}
    replay = {"num_envs": 1, "num_epochs": 1, "batch_size": batch, "fill_buffer": 100}
    epochs = {"num_envs": 8, "num_steps": 128, "num_epochs": 4, "num_minibatches": 1024 // batch}
    # Its DQN is always 64 wide.
    settings = {"ppo": epochs | {"agent_kwargs": layers}, "dqn": replay | {"ddqn": False}, "sac": replay | layers}[
        algorithm
    ]
    model = rejax.get_algo(algorithm).create(env=env, total_timesteps=steps, eval_freq=steps, **settings)
    train = jax.jit(model.replace(eval_callback=lambda *_: ()).train)
    key = jax.random.PRNGKey(0)
    compiled = train.lower(key).compile()
    start = time.perf_counter()
    jax.block_until_ready(compiled(key))
    return steps / (time.perf_counter() - start)


if __name__ == "__main__":
    peer, work = sys.argv[1], json.loads(sys.argv[2])
    print(rejax(**work) if peer == "rejax" else stable_baselines(peer, **work))
