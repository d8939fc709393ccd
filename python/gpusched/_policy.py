"""The base classes of policies and placers that are written in Python."""

import copy
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from . import _core
from ._core import Job, Room, Scheduler, UsageError


class _Extension:
    """What policies and placers share."""

    #: What results call it. The default is the name of its class.
    name: str | None = None
    #: Whether it may read job.work_left and the columns duration and steps, which tell the future.
    reads_run_times = False

    #: These are set before `start`.
    scheduler: Scheduler
    seed: int

    def start(self) -> None:
        """Called at the beginning of each run. Make the run's state here."""


class Policy(_Extension):
    """A scheduling policy. Give it `key`, or `decide`, and any of the other methods."""

    #: With `key`: a job may pass one before it that does not fit.
    skip = False
    #: With `key`: a waiting job takes GPUs from running jobs with higher keys.
    preempt = False

    #: The options of these names, in seconds. They are set before `start`.
    round: float
    overhead: float

    def key(self, job: Job) -> float:
        """The job's place in the queue, lowest first. Asked at its arrival and at its timers."""
        return 0

    def decide(self, scheduler: Scheduler) -> None:
        """Starts and stops jobs. Called once at each instant, after its events."""

    def on_arrival(self, job: Job) -> None:
        """A job is waiting: it is new, or it has just been evicted."""

    def on_completion(self, job: Job) -> None:
        """A job has ended, and its GPUs are free."""

    def on_eviction(self, job: Job) -> None:
        """A job lost its GPUs unfinished, and will arrive again at once."""

    def on_cancellation(self, job: Job) -> None:
        """A waiting job was withdrawn."""

    def on_timer(self, job: Job | None) -> None:
        """The time of Scheduler.wake_at has come."""

    def on_capacity(self) -> None:
        """GPUs came or went, as when a node fails."""


class Placer(_Extension):
    """Chooses the nodes of each job."""

    #: Whether it may refuse one job, and place another that asks for the same.
    refuses_by_job = False

    def place(
        self, job: Job, rooms: list[Room]
    ) -> Iterable[Room] | Mapping[int, int] | bool | None:
        """Answers where the job would go, given the nodes that have room on one GPU type.

        Return rooms in the order in which to fill them, or a dict of GPUs by node. None leaves the
        job waiting. To name GPUs, return self.scheduler.assign(job, gpus=...). The policy may only
        be testing, so an answer is not a start.
        """
        raise NotImplementedError


# In the order of hooks.c.
_POLICY_HOOKS = (
    "on_arrival",
    "on_completion",
    "on_eviction",
    "on_cancellation",
    "on_timer",
    "on_capacity",
    "key",
    "decide",
)

_Own = TypeVar("_Own", bound=_Extension)


def _overrides(policy: Policy, method: str) -> bool:
    return getattr(getattr(policy, method), "__func__", None) is not getattr(Policy, method)


def _name_and_flags(extension: _Extension) -> tuple[str, int]:
    name = extension.name or type(extension).__name__
    return name, _core.GS_READS_RUN_TIMES if extension.reads_run_times else 0


def _starter(given: _Own, schedulers: int) -> Callable[[Scheduler, int], _Own]:
    """A function that readies the object for a run; or with several schedulers, a copy for each."""

    def ready(scheduler: Scheduler, seed: int) -> _Own:
        own = given
        if schedulers > 1:
            last = getattr(given, "scheduler", None)
            own = copy.deepcopy(given, {id(last): None} if last else {})
        own.scheduler, own.seed = scheduler, seed
        return own

    return ready


def set_policy(config: _core.Config, given: Policy, schedulers: int) -> None:
    name, flags = _name_and_flags(given)
    decides = _overrides(given, "decide")
    if decides and _overrides(given, "key"):
        raise UsageError(f"{name} has both key and decide; a policy has one of them")
    if not decides:
        flags |= _core.GS_QUEUE_SKIP * given.skip | _core.GS_QUEUE_PREEMPT * given.preempt
    ready = _starter(given, schedulers)

    def create(
        scheduler: Scheduler, seed: int, length: float, overhead: float
    ) -> tuple[object, ...]:
        policy = ready(scheduler, seed)
        policy.round, policy.overhead = length, overhead
        policy.start()
        return tuple(getattr(policy, h) if _overrides(policy, h) else None for h in _POLICY_HOOKS)

    config.set_policy(name, flags, decides, create)


def set_placer(config: _core.Config, given: Placer, schedulers: int) -> None:
    name, flags = _name_and_flags(given)
    ready = _starter(given, schedulers)

    def create(
        scheduler: Scheduler, seed: int, _round: float, _overhead: float
    ) -> tuple[object, ...]:
        placer = ready(scheduler, seed)
        placer.start()

        def place(job: Job, gpu_type: int | None) -> bool:
            rooms = scheduler.rooms(job, gpu_type)
            answer = placer.place(job, rooms) if rooms else None
            if answer is None or isinstance(answer, bool):
                return bool(answer)
            if isinstance(answer, Mapping):
                return scheduler.assign(job, gpu_type, nodes=dict(answer))
            chosen = [answer] if isinstance(answer, Room) else answer
            return scheduler.assign(job, gpu_type, nodes=[room.node for room in chosen])

        return (place,)

    config.set_placer(name, flags | _core.GS_REFUSES_BY_JOB * given.refuses_by_job, create)
