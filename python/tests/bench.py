"""Prints LABEL|FIGURE|RELATION|LIMIT|UNIT for tests/bench/python.sh. Times are of the processor."""

import os
import sys
import warnings

import gymnasium
from test_policies import Fifo, Shortest

import gpusched


def cpu_seconds(work):
    """The least of three runs, with the time of any commands that they start."""

    def once():
        before = sum(os.times()[:4])
        work()
        return sum(os.times()[:4]) - before

    return min(once() for _ in range(3))


def run_seconds(policy):
    """Reading the table and running it, without making a frame of the results."""
    return cpu_seconds(lambda: gpusched.Simulation(sys.argv[1], 1024, policy).advance())


def steps_per_second(name, steps=50_000):
    env = gymnasium.make(name)

    def play():
        _, info = env.reset(seed=0)
        for _ in range(steps):
            _, _, ended, _, info = env.step(info["action_mask"].argmax())
            if ended:
                _, info = env.reset()

    return steps / cpu_seconds(play)


warnings.simplefilter("ignore")
for own, built_in in ((Fifo, "fifo"), (Shortest, "sjf")):
    ratio = run_seconds(own) / run_seconds(built_in)
    print(f"{built_in} in Python against C, 100,000 jobs|{ratio:.2f}|<|8|times")
for name in ("gpusched/Schedule-v0", "gpusched/Place-v0"):
    print(f"{name}, with its resets|{steps_per_second(name):.0f}|>|50000|steps/s")
