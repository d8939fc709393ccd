"""Simulate GPU-cluster scheduling, with tables as pandas frames.

The functions take the options of the commands of the same names, with _ for -, and give the same
numbers. docs/python.md is the manual.
"""

from . import envs
from ._commands import chart, generate, metrics, sweep
from ._core import (
    Error,
    Gpu,
    GpuType,
    InputWarning,
    Job,
    Node,
    Result,
    Room,
    Scheduler,
    Snapshot,
    UsageError,
)
from ._core import version as __version__
from ._policy import Placer, Policy
from ._simulation import Simulation, simulate

__all__ = [
    "Error",
    "Gpu",
    "GpuType",
    "InputWarning",
    "Job",
    "Node",
    "Placer",
    "Policy",
    "Result",
    "Room",
    "Scheduler",
    "Simulation",
    "Snapshot",
    "UsageError",
    "__version__",
    "chart",
    "envs",
    "generate",
    "metrics",
    "simulate",
    "sweep",
]
