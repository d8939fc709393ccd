#!/usr/bin/env python3
"""Trains an agent to order jobs, and compares it with built-in policies on unseen seeds.

It needs gpusched and sb3-contrib from pip. Usage: train_agent.py [STEPS]
"""

import sys
import warnings

import pandas as pd
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

import gpusched
from gpusched.envs import ScheduleEnv

CLUSTER, WINDOW, JOB_FEATURES = "a100:16", 32, 5
OPTIONS = {
    "cluster": CLUSTER,
    "window": WINDOW,
    "may_wait": False,
    "reward": "wait",
    "trace": {"jobs": 300, "load": 0.95},
}
TEST_SEEDS = range(1000, 1020)  # training starts from seeds 0 to 15, then draws them above 2**32


class Scorer(nn.Module):
    """One small network scores every job in the window, so what it learns holds for any place."""

    latent_dim_pi, latent_dim_vf = WINDOW + 1, 64

    def __init__(self, features: int) -> None:
        super().__init__()
        self.score = nn.Sequential(nn.Linear(JOB_FEATURES, 16), nn.Tanh(), nn.Linear(16, 1))
        self.forward_critic = nn.Sequential(nn.Linear(features, self.latent_dim_vf), nn.Tanh())

    def forward_actor(self, observations: torch.Tensor) -> torch.Tensor:
        jobs = observations[:, : WINDOW * JOB_FEATURES].reshape(-1, WINDOW, JOB_FEATURES)
        return nn.functional.pad(self.score(jobs).squeeze(-1), (0, 1))  # waiting is masked

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.forward_actor(observations), self.forward_critic(observations)


class ScoringPolicy(MaskableActorCriticPolicy):
    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor = Scorer(self.features_dim)

    def _build(self, lr_schedule) -> None:
        super()._build(lr_schedule)
        self.action_net = nn.Identity()  # the scores are the logits


def train(steps: int) -> MaskablePPO:
    torch.set_num_threads(1)
    envs = VecNormalize(make_vec_env(ScheduleEnv, 16, seed=0, env_kwargs=OPTIONS), norm_obs=False)
    agent = MaskablePPO(
        ScoringPolicy, envs, n_steps=256, batch_size=512, n_epochs=4, learning_rate=3e-3, seed=0
    )
    return agent.learn(steps)


def compare(agent: MaskablePPO, seed: int) -> pd.DataFrame:
    env = ScheduleEnv(**OPTIONS)
    observation, _ = env.reset(seed=seed)
    ended = False
    while not ended:
        action, _ = agent.predict(observation, action_masks=env.action_masks(), deterministic=True)
        observation, _, ended, _, _ = env.step(int(action))
    built_in = gpusched.simulate(env.trace(seed), CLUSTER, "fifo,fifo:skip=yes,backfill,sjf")
    return gpusched.metrics(pd.concat([built_in, env.results("agent")]))


def main() -> None:
    warnings.simplefilter("ignore", gpusched.InputWarning)  # of traces that happen to be overloaded
    agent = train(int(sys.argv[1]) if len(sys.argv) > 1 else 300_000)
    rows = pd.concat(compare(agent, seed) for seed in TEST_SEEDS)
    hours = rows.groupby("policy", sort=False)[["avg_jct", "p95_jct"]].mean() / 3600
    print(f"Hours, averaged over {len(TEST_SEEDS)} unseen seeds:\n{hours.round(1)}")


if __name__ == "__main__":
    main()
