"""Each part against an independent computation."""

import copy
import itertools

import gymnasium
import numpy as np
import pytest
import torch

from rl.envs.copies import Copies
from rl.envs.description import describe, spaces_of
from rl.envs.source import EnvSource
from rl.errors import EnvironmentFaultError
from rl.parts.average import Average
from rl.parts.collector import Collector
from rl.parts.distributions import Categorical, Gaussian
from rl.parts.encoder import Moments, Standardised
from rl.parts.experience import Experience
from rl.parts.native import Noise
from rl.parts.networks import mlp
from rl.parts.optimiser import Adam
from rl.parts.returns import generalised_advantages
from rl.runtime.spaces import Box
from tests.envs import Counting

LENGTHS = (3, 5)


def counted(rows, *, capacity=100, terminates=True):
    """Experience from two counting environments, whose episodes have 3 and 5 steps."""
    spaces, lengths = describe(EnvSource("Counting-v0")).spaces, iter(LENGTHS)
    experience = Experience(spaces, 2, capacity)
    copies = Copies(lambda: Counting(next(lengths), terminates), spaces, 2)
    collector = Collector(copies, spaces, experience, torch.tensor(0), np.random.default_rng(0))
    for _ in range(rows):
        collector.collect(lambda: {"action": torch.zeros(2, 1, dtype=torch.int64)})
    return experience


def replay(experience, gamma, n_steps):
    batch = experience.transitions(experience.pick(torch.linspace(0, 0.97, 500).double()), gamma, n_steps)
    columns = batch.inputs[0][:, 0], batch.next_inputs[0][:, 0], batch.reward, batch.discount
    return {tuple(row) for row in torch.stack(columns, 1)[batch.acted].tolist()}


@pytest.mark.parametrize("rows", [30, 101, 333])
def test_autoreset_invents_no_transition(rows):
    assert {(now, then) for now, then, *_ in replay(counted(rows), 0.5, 1)} == {(n, n + 1) for n in range(5)}


@pytest.mark.parametrize("terminates", [True, False])
@pytest.mark.parametrize("rows", [100, 333])
def test_n_step_returns_stop_with_their_episode(rows, terminates):
    expected = set()
    for length in LENGTHS:
        for now in range(length):
            then = min(now + 3, length)
            reward = sum(0.5**k * (now + k + 1) for k in range(then - now))
            expected.add((now, then, reward, 0 if terminates and then == length else 0.5 ** (then - now)))
    assert replay(counted(rows, terminates=terminates), 0.5, 3) == expected


@pytest.mark.parametrize("emitted", [[300], [1.5], [-1]])
def test_a_value_that_its_dtype_would_change_is_a_fault(emitted):
    env = Counting()
    env.observation_space = gymnasium.spaces.Box(0, 255, (1,), np.uint8)
    env.step = lambda action: (emitted, 0, False, False, {})
    copies = Copies(lambda: env, spaces_of(env), 1)
    copies.reset(0)
    with pytest.raises(EnvironmentFaultError, match=f"expected uint8 values; got {emitted[0]}"):
        copies.step(0, 0)


def test_advantages_match_their_definition():
    random, gamma, gae_lambda = np.random.default_rng(0), 0.9, 0.7
    rewards, values = random.normal(size=(12, 1)), random.normal(size=(13, 1))
    # A terminated episode, a truncated one, and one that is still running. Rows 3 and 8 are final observations.
    episodes = [(range(3), True), (range(4, 8), False), (range(9, 12), False)]
    expected = np.zeros((12, 1))
    for steps, is_terminal in episodes:
        for start, time in itertools.combinations_with_replacement(steps, 2):
            next_value = 0 if is_terminal and time == steps[-1] else values[time + 1]
            delta = rewards[time] + gamma * next_value - values[time]
            expected[start] += (gamma * gae_lambda) ** (time - start) * delta
    rows = np.arange(12)[:, None]
    flags = {"terminated": rows == 2, "acted": (rows != 3) & (rows != 8)}
    found = generalised_advantages(rewards=rewards, values=values, gamma=gamma, gae_lambda=gae_lambda, **flags)
    np.testing.assert_allclose(found, expected)


def test_adam_matches_torchs():
    torch.manual_seed(0)
    ours, inputs = mlp(3, [8], 2), torch.randn(16, 3)
    theirs = copy.deepcopy(ours)
    adam, reference = Adam(ours), torch.optim.Adam(theirs.parameters(), 0.01)
    for _ in range(20):
        adam.minimise((ours(inputs) - 1).square().sum(), 0.01, max_norm=5)
        reference.zero_grad()
        (theirs(inputs) - 1).square().sum().backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 5)
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-5, rtol=1e-4)


def test_running_moments_match_those_of_all_the_data():
    data, moments = torch.tensor(np.random.default_rng(0).normal(1e6, [1, 30], (100, 2))), Moments(2)
    for batch in data.split([1, 60, 39]):
        moments.observe(batch)
    torch.testing.assert_close((moments.mean, moments.variance), (data.mean(0), data.var(0, correction=0)))


def test_numbers_that_are_mostly_zero_share_about_one_unit_of_variance():
    random = np.random.default_rng(0)
    data = torch.tensor(random.normal(size=(5000, 43)) * (random.random((5000, 43)) < [1] * 3 + [0.1] * 40))
    encode = Standardised(Box(shape=(43,), dtype="float32", low=None, high=None))
    for batch in data.split(700):
        encode.observe(batch)
    variances = encode(data).var(0)
    assert [*variances[:3], variances[3:].sum()] == pytest.approx([1] * 4, abs=0.15)


def test_the_gaussian_matches_torchs():
    mean, log_std, action = torch.randn(3, 5, 2, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    ours, normal = Gaussian(mean, log_std), torch.distributions.Normal(mean, log_std.exp())
    squashed = torch.distributions.TransformedDistribution(normal, torch.distributions.TanhTransform())
    torch.testing.assert_close(ours.log_probability(action), normal.log_prob(action).sum(1))
    torch.testing.assert_close(ours.squashed_log_probability(action), squashed.log_prob(action.tanh()).sum(1))
    torch.testing.assert_close(ours.entropy(), normal.entropy().sum(1))


def test_the_categorical_samples_in_proportion():
    probabilities, noise = torch.tensor([[[0.1, 0.2, 0.7]]]), Noise("gumbel", 20_000, 1, 3)
    noise.draw(np.random.default_rng(0))
    ours = Categorical(probabilities.log())
    shares = ours.sample(noise.tensor).flatten().bincount() / 20_000
    torch.testing.assert_close(shares, probabilities.flatten(), atol=0.01, rtol=0)
    torch.testing.assert_close(ours.entropy(), torch.distributions.Categorical(probabilities).entropy().sum(1))


def test_an_average_spans_a_share_of_training_and_leaves_the_weights_alone():
    network = torch.nn.Linear(1, 1, bias=False).requires_grad_(False)
    average = Average(network, 0.25)
    for value in [1, 2, 3, 4, 14]:
        network.weight.fill_(value)
        average.observe()
    with average.applied():
        assert network.weight.item() == pytest.approx(4 + (14 - 4) / (0.25 * 5))
    assert network.weight.item() == 14
