"""Trains Stable-Baselines3 or SBX to a target with RL Zoo's tuned settings, and prints the cost as JSON.

Runs in the peer's own virtual environment: python time_to_target.py {stable_baselines3,sbx} ENV TARGET SEED.
Only training is timed: imports, set-up and evaluations are left out, which favours the peer.
"""

import importlib
import json
import sys
import time
from types import ModuleType

import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

EPISODES, GLANCE = 20, 4


def tuned(library: ModuleType, env: str, seed: int) -> tuple[BaseAlgorithm, int, int]:
    """The peer, its budget of steps, and the steps between checks (at least one rollout)."""
    common = {"policy": "MlpPolicy", "seed": seed, "device": "cpu"}
    match env:
        case "CartPole-v1":
            model = library.PPO(
                env=make_vec_env(env, 8, seed),
                n_steps=32,
                batch_size=256,
                n_epochs=20,
                gamma=0.98,
                gae_lambda=0.8,
                learning_rate=lambda left: 1e-3 * left,
                clip_range=lambda left: 0.2 * left,
                **common,
            )
            return model, 100_000, 1024
        case "Acrobot-v1":
            copies = VecNormalize(make_vec_env(env, 16, seed))
            return library.PPO(env=copies, n_steps=256, n_epochs=4, gae_lambda=0.94, **common), 1_000_000, 4096
        case "Pendulum-v1":
            return library.SAC(env=make_vec_env(env, 1, seed), learning_rate=1e-3, **common), 20_000, 500
        case "LunarLander-v3":
            model = library.PPO(
                env=make_vec_env(env, 16, seed),
                n_steps=1024,
                n_epochs=4,
                gamma=0.999,
                gae_lambda=0.98,
                ent_coef=0.01,
                **common,
            )
            return model, 2_000_000, 16_384
        case "HalfCheetah-v5":
            return library.SAC(env=make_vec_env(env, 1, seed), learning_starts=10_000, **common), 1_000_000, 2000
    raise SystemExit(f"No tuned settings for {env}.")


class StopAtTarget(BaseCallback):
    """Stops training once greedy episodes average the target, and keeps count of its own time."""

    def __init__(self, env: str, target: float, seed: int, every: int) -> None:
        super().__init__()
        self.copies = make_vec_env(env, GLANCE, seed + 10_000)
        self.target, self.every = target, every
        self.checked_at = 0
        self.seconds = 0.0
        self.reached = False

    def _on_rollout_start(self) -> None:
        if self.num_timesteps - self.checked_at < self.every:
            return
        start = time.perf_counter()
        self.checked_at = self.num_timesteps
        copies = self.copies
        if normaliser := self.model.get_vec_normalize_env():
            copies = VecNormalize(copies, training=False, norm_reward=False)
            copies.obs_rms = normaliser.obs_rms
        # Checks would otherwise take longer than training, so a policy that is far off gets only a glance.
        if evaluate_policy(self.model, copies, GLANCE)[0] >= self.target - abs(self.target) / 2:
            self.reached = bool(evaluate_policy(self.model, copies, EPISODES)[0] >= self.target)
        self.seconds += time.perf_counter() - start

    def _on_step(self) -> bool:
        return not self.reached


def main(library: str, env: str, target: float, seed: int) -> None:
    torch.set_num_threads(1)
    model, budget, every = tuned(importlib.import_module(library), env, seed)
    check = StopAtTarget(env, target, seed, every)
    start = time.perf_counter()
    model.learn(budget, callback=check)
    seconds = time.perf_counter() - start - check.seconds
    print(json.dumps({"seconds": seconds, "steps": model.num_timesteps, "reached": check.reached}))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], float(sys.argv[3]), int(sys.argv[4]))
