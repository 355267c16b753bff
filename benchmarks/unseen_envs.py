"""Three of the tasks that `unseen_tasks.py` holds out."""

import gymnasium
import numpy as np


class WithoutModel(gymnasium.Env):
    """A stock grid whose `P` cannot be read, so that it must be learned and not solved."""

    def __init__(self, inner: str, **params: object) -> None:
        env = gymnasium.make(inner, **params).unwrapped
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.reset, self.step = env.reset, env.step


class SeatPricing(gymnasium.Env):
    """Sells a flight's 60 seats over 60 days at one of eight fares. Late buyers are more, and pay more.

    By dynamic programming, the best policy averages 12,330, and the best fixed fare 10,716.
    """

    SEATS = DAYS = 60
    FARES = np.arange(60, 380, 40)
    observation_space = gymnasium.spaces.Box(0, 60, (2,))
    action_space = gymnasium.spaces.Discrete(len(FARES))

    @classmethod
    def demand(cls, day: int, fare: float) -> float:
        lateness = (day / cls.DAYS) ** 3
        return (3 + 2 * lateness) * np.exp(-((fare / (110 + 260 * lateness)) ** 2))

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self._day, self._seats = 0, self.SEATS
        return self._observation(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        fare = self.FARES[action]
        sold = min(self.np_random.poisson(self.demand(self._day, fare)), self._seats)
        self._day, self._seats = self._day + 1, self._seats - sold
        return self._observation(), float(sold * fare), self._day == self.DAYS or not self._seats, False, {}

    def _observation(self) -> np.ndarray:
        return np.array([self._day, self._seats], np.float32)


gymnasium.register("UnknownLake-v0", WithoutModel, max_episode_steps=200, kwargs={"inner": "FrozenLake8x8-v1"})
gymnasium.register("UnknownTaxi-v0", WithoutModel, max_episode_steps=200, kwargs={"inner": "Taxi-v4", "is_rainy": True})
gymnasium.register("SeatPricing-v0", SeatPricing, max_episode_steps=SeatPricing.DAYS)
