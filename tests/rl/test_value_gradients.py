"""The value gradients against finite differences, on a linear-quadratic problem whose true model is known."""

import copy
import dataclasses

import gymnasium
import numpy as np
import pytest
import torch
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from rl.errors import InvalidInputError
from rl.parts.dynamics import Outcome, inferred_action, inferred_outcome
from rl.parts.optimiser import flat
from tests.rl.running import Setup

GAMMA, LENGTH = 0.9, 6
A, B = torch.tensor([[0.9, 0.4], [-0.3, 1.0]]), torch.tensor([[0.1], [0.6]])
START = torch.tensor([[1.0, -0.5]])
ETA, XI = (torch.randn(LENGTH, 1, size, generator=torch.Generator().manual_seed(size)) for size in (1, 2))
EXACT = {"discount_later_steps": True, "max_state_gradient": 1e6}
FAMILY = ["ac_er", "dpg", "dvg", "svg0", "svg1", "svg_inf", "td3"]


def true_model(state, action):
    force = action.tanh().to(state)
    next_state = state @ A.to(state).T + force @ B.to(state).T
    return Outcome(next_state, -state.square().sum(1) - 0.5 * force.square().sum(1), torch.ones(len(state)))


def risky_model(state, action):
    return true_model(state, action)._replace(survival=(2 - state[:, 0] - action[:, 0]).sigmoid())


def wrong_model(state, action):
    return Outcome(3 - 2 * state + action, 7 * action[:, 0], state[:, 0].sigmoid())


class LinearQuadratic(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (2,))
    action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        self.state, self.time = START, 0
        return self.state[0].numpy(), {}

    def step(self, action):
        mean, reward, _ = true_model(self.state, torch.from_numpy(action)[None].atanh())
        self.state, self.time = mean + 0.2 * XI[self.time], self.time + 1
        return self.state[0].numpy(), float(reward), False, self.time == LENGTH, {}


gymnasium.register("LinearQuadratic-v0", entry_point=LinearQuadratic)


def after_one_episode(algorithm, model, **params):
    """An agent with that model and a policy that is far from flat, which has played with the noise in ETA and XI."""
    params = {"gamma": GAMMA, "env_copies": 1, "policy_hidden": [5], **params}
    agent = Setup(env="LinearQuadratic-v0", algorithm=algorithm, params=params).agent()
    agent.model.forward = model
    vector_to_parameters(0.4 * torch.randn_like(flat(agent.actor.parameters())), agent.actor.parameters())
    for eta in [ETA[0], *ETA]:  # The first turn is the reset.
        with torch.no_grad():
            agent.collector.collect(lambda eta=eta: agent._explore(eta) if algorithm == "dvg" else agent._sample(eta))
    return agent


def finite_differences(actor, objective):
    actor = copy.deepcopy(actor).double().requires_grad_(False)
    theta = parameters_to_vector(actor.parameters())

    def at(weights):
        vector_to_parameters(weights, actor.parameters())
        return objective(lambda state: actor(state.double(), []))

    gradient = torch.stack([(at(theta + step) - at(theta - step)) / 2e-6 for step in 1e-6 * torch.eye(len(theta))])
    assert gradient.norm() > 0.1
    return gradient.float()


def episode_return(pi):
    state, total = START.double(), 0
    for time in range(LENGTH):
        mean, reward, _ = true_model(state, pi(state).sample(ETA[time]))
        state, total = mean + 0.2 * XI[time], total + GAMMA**time * reward
    return total.sum()


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("model", [true_model, risky_model])
def test_dvg_has_the_gradient_of_the_return_that_it_imagines(model):
    starts = torch.tensor([[1.0, -0.5], [-0.3, 0.8], [0.0, 1.5]])

    def imagined_return(pi):
        state, reached, total = starts.double(), 1, 0
        for _ in range(LENGTH):
            state, reward, survival = model(state, pi(state).action)
            total, reached = total + reached * reward, reached * GAMMA * survival
        return total.mean()

    agent = after_one_episode("dvg", model, horizon=LENGTH, trajectories=3, saturation_penalty=0, **EXACT)
    agent.imagine(starts)
    assert_close(agent.value_gradient(LENGTH), finite_differences(agent.actor, imagined_return))


def test_svg_inf_has_the_gradient_of_the_real_episodes_return():
    agent = after_one_episode("svg_inf", true_model, **EXACT)
    assert_close(agent.value_gradient(LENGTH), finite_differences(agent.actor, episode_return))


@pytest.mark.parametrize("fresh_actions", [False, True])
def test_svg1_has_the_gradient_of_one_real_step_and_then_v(fresh_actions):
    agent = after_one_episode("svg1", true_model, fresh_actions=fresh_actions, entropy_bonus=False)
    slots, other_eta = agent.experience.completed(LENGTH).flatten(), ETA.flip(0)[:, 0]
    states = agent.batch(slots).state.double()

    def v(state):
        return -(state * (state + 0.5 * state.flip(1))).sum(1)

    def one_step(pi):
        mean, reward, _ = true_model(states, pi(states).sample(other_eta if fresh_actions else ETA[:, 0]))
        return (reward + GAMMA * v(mean + 0.2 * XI[:, 0])).mean()

    step = agent.backup(slots, other_eta)
    gradient = flat(torch.autograd.grad(step.mean(step.value(v, GAMMA)), list(agent.actor.parameters())))
    assert_close(gradient, finite_differences(agent.actor, one_step))


def test_svg1_weighs_old_steps_by_the_truncated_ratio_of_their_chances():
    agent = after_one_episode("svg1", true_model, fresh_actions=False)
    agent.experience.log_probability[1 : LENGTH + 1, 0] -= torch.tensor([0.01, 0.5, 1, 4, 6, 1e30]).log()
    step = agent.backup(agent.experience.completed(LENGTH).flatten(), ETA[:, 0])
    assert_close(step.weight, torch.tensor([0.01, 0.5, 1, 4, 5, 5]))


def test_with_inferred_noise_a_wrong_model_and_a_changed_policy_retrace_the_real_trajectory():
    agent = after_one_episode("svg_inf", wrong_model, **EXACT)
    real_return = episode_return(lambda state: agent.pi(state.float())).float()
    agent.value_gradient(LENGTH)
    assert_close(agent.recursion.v[0], real_return)

    vector_to_parameters(0.5 * flat(agent.actor.parameters()) + 0.1, agent.actor.parameters())
    state = START
    for slot in agent.experience.completed(LENGTH):
        real = agent.batch(slot)
        action = inferred_action(agent.pi(state), real.action)
        assert not torch.allclose(wrong_model(state, action).next_state, real.next_state, atol=0.1)
        state, reward, survival = inferred_outcome(wrong_model, dataclasses.replace(real, state=state, action=action))
        assert_close([action, state, reward, survival], [real.action, real.next_state, real.reward, real.discount])


def test_the_model_learns_the_jacobians_of_the_state_and_the_reward():
    job = Setup(env="LinearQuadratic-v0", algorithm="svg1")
    agent, random = job.agent(), torch.Generator().manual_seed(0)
    template = agent.batch(torch.zeros(128, dtype=torch.int64))
    for _ in range(600):
        state, action = torch.randn(128, 3, generator=random).split([2, 1], dim=1)
        next_state, reward, survival = true_model(state, action)
        agent.model.fit(type(template)(state, action, reward, survival, next_state, survival > 0), 3e-3)
    point = torch.tensor([[0.5, -0.4]]), torch.tensor([[0.3]])
    learned, true = (
        torch.autograd.functional.jacobian(lambda *at, f=f: f(*at)[:2], point) for f in (agent.model, true_model)
    )
    torch.testing.assert_close(learned, true, atol=0.2, rtol=0)


@pytest.mark.parametrize("longest_trace", [3, 16])
def test_ac_er_sums_truncated_importance_weighted_errors_within_an_episode(longest_trace):
    params = {"gamma": GAMMA, "env_copies": 2, "longest_trace": longest_trace, "warmup_steps": 0}
    agent = Setup(env="Cue-v0", env_params={"actions": "box", "delay": 4}, algorithm="ac_er", params=params)
    agent = agent.trained_agent(2)
    experience, slots = agent.experience, agent.experience.latest(12)
    experience.log_probability += torch.randn(experience.log_probability.shape)
    with torch.no_grad():
        inputs = experience.inputs(slots)
        v, log_pi = agent.v(inputs), agent.pi(inputs).log_probability(experience.take("action", slots))
    rho = (log_pi - experience.take("log_probability", slots)).exp()
    reward, ends, acted = (experience.take(name, slots) for name in ("reward", "terminated", "acted"))
    expected = torch.zeros(len(slots))
    for first in range(len(slots)):
        ratio = 1
        for k, step in enumerate(range(first, first + 2 * longest_trace, 2)):
            if not acted[step]:
                break
            delta = reward[step] / agent.reward_unit.size + GAMMA * ~ends[step] * v[step + 2] - v[step]
            ratio = ratio * rho[step]
            expected[first] += (GAMMA * 0.9) ** k * delta * min(3, ratio)
    assert_close(agent.traces(slots), expected)


@pytest.mark.parametrize("replay", [False, True])
@pytest.mark.parametrize("algorithm", ["svg0", "svg1"])
def test_without_replay_the_policy_sees_only_the_latest_steps(algorithm, replay):
    params = {"replay": replay, "batch_size": 32, "warmup_steps": 10**6}
    agent, seen = Setup(env="Pendulum-v1", algorithm=algorithm, params=params).trained_agent(2), []
    agent.actor.register_forward_pre_hook(lambda _, given: seen.append(given[0]))
    agent.update()
    latest = agent.batch(agent.experience.completed(32 // agent.experience.copies).flatten()).state
    assert all(state in latest.tolist() for state in seen[-1].tolist()) != replay


def test_dvg_can_start_where_episodes_do():
    params = {"start_anywhere": False, "warmup_steps": 0, "policy_updates": 1, "horizon": 2}
    agent = Setup(env="LinearQuadratic-v0", algorithm="dvg", params=params).trained_agent(2)
    assert_close(agent.imagined.states[0], agent.encoder([START]).expand_as(agent.imagined.states[0]))


@pytest.mark.parametrize("algorithm", FAMILY)
def test_discrete_actions_are_refused_with_the_algorithms_that_fit(algorithm):
    with pytest.raises(InvalidInputError, match=rf"{algorithm} needs Box actions .* These fit: dqn, ppo,"):
        Setup(env="CartPole-v1", algorithm=algorithm)


@pytest.mark.parametrize("algorithm", ["dvg", "svg1", "svg_inf"])
def test_images_are_not_modelled(algorithm):
    with pytest.raises(InvalidInputError, match=r"without images, .* These fit: sac, td3, svg0, dpg, ppo"):
        Setup(env="Cue-v0", env_params={"actions": "box", "observations": "channels_last"}, algorithm=algorithm)


def test_larger_spaces_get_a_wider_critic_unless_told_otherwise():
    jobs = [{"env": "Pendulum-v1"}, {"env": "Hopper-v5"}, {"env": "Hopper-v5", "params": {"critic_hidden": [8]}}]
    assert [Setup(**job).plan.params["critic_hidden"] for job in jobs] == [[64, 64], [128, 128], [8]]


@pytest.mark.parametrize("pessimism", [0, 0.5, 1])
def test_twins_answer_between_their_mean_and_the_lower(pessimism):
    agent = Setup(env="Pendulum-v1", algorithm="td3", params={"pessimism": pessimism}).agent()
    state, action = torch.randn(9, 3), torch.randn(9, 1)
    both = torch.cat([network(torch.cat([state, action.tanh()], 1)) for network in agent.q.networks], 1)
    assert_close(agent.q(state, action), both.mean(1).lerp(both.amin(1), pessimism))


@pytest.mark.parametrize(
    ("job", "gamma", "rises"),
    [
        ({"env": "Pendulum-v1"}, 0.99, False),
        ({"env": "Pendulum-v1", "max_episode_steps": 500}, 0.996, True),
        ({"env": "Hopper-v5", "max_episode_steps": 5000}, 0.998, True),
        ({"env": "Hopper-v5", "algorithm": "td3"}, 0.99, True),
        ({"env": "Hopper-v5", "params": {"gamma": 0.999}}, 0.999, False),
        ({"env": "Hopper-v5", "params": {"gamma_steps": 0}}, 0.99, False),
    ],
)
def test_the_horizon_grows_with_long_episodes_unless_it_is_given(job, gamma, rises):
    params = Setup(**job).plan.params
    assert (params["gamma"], params["gamma_steps"] > 0) == (pytest.approx(gamma), rises)


@pytest.mark.parametrize(("fresh_noise_steps", "expected"), [(1000, 0.6), (1001, 0)])
def test_lingering_noise_is_still_standard_normal(fresh_noise_steps, expected):
    params = {"noise_correlation": 0.6, "fresh_noise_steps": fresh_noise_steps, "env_copies": 256, "roaming": 0}
    agent = Setup(env="Pendulum-v1", algorithm="sac", params=params).agent()
    agent.steps.fill_(1000)
    pi = agent.pi(agent.encoder(agent.awaiting_actions()))
    eta = torch.stack([(agent.act()["action"] - pi.mean) / pi.log_std.exp() for _ in range(50)])[10:].detach()
    assert (eta.std(), (eta[1:] * eta[:-1]).mean()) == pytest.approx((1, expected), abs=0.05)


@pytest.mark.parametrize(("gamma", "expected"), [(0.98, [0.8, 0.9, 0.95, 0.98]), (0.5, [0.5] * 4)])
def test_the_discount_rises_to_gamma_and_is_never_above_it(gamma, expected):
    params = {"gamma": gamma, "initial_gamma": 0.8, "gamma_steps": 1000}
    agent, seen = Setup(env="Pendulum-v1", algorithm="sac", params=params).agent(), []
    for steps in (0, 1000, 2000, 5000):
        agent.steps.fill_(steps)
        seen.append(float(agent.rising_gamma()))
    assert seen == pytest.approx(expected, abs=1e-3)
