"""Policies and placers in Python, and simulations that Python steps."""

import heapq
import traceback

import pandas as pd
import pytest
from conftest import CLUSTER, table
from pandas.testing import assert_frame_equal

import gpusched

pytestmark = pytest.mark.filterwarnings("ignore:offered load")


class Fifo(gpusched.Policy):
    def start(self):
        self.queue = []

    def on_arrival(self, job):
        heapq.heappush(self.queue, job)

    def decide(self, scheduler):
        while self.queue and scheduler.assign(self.queue[0]):
            heapq.heappop(self.queue)


class Shortest(gpusched.Policy):
    reads_run_times = skip = True

    def key(self, job):
        return job.work_left


@pytest.mark.parametrize(("own", "built_in"), [(Fifo, "fifo"), (Shortest(), "sjf")])
@pytest.mark.parametrize("options", [{}, {"mtbf": "30d", "checkpoint": "1h"}, {"schedulers": 2}])
def test_a_python_policy_equals_the_built_in_one(jobs, own, built_in, options):
    got, expected = (gpusched.simulate(jobs, CLUSTER, p, **options) for p in (own, built_in))
    assert_frame_equal(got.drop(columns="policy"), expected.drop(columns="policy"))


def test_a_policy_sees_progress_and_columns_and_places_and_resizes(tmp_path):
    class Grow(gpusched.Policy):
        def on_arrival(self, job):
            self.seen = [job["note"], job.sizes()]

        def on_completion(self, job):
            self.ended = job

        def decide(self, scheduler):
            for job in scheduler.running():
                self.seen += [job.work_done, job.gpus(), [n.idle_gpus for n in scheduler.nodes()]]
                scheduler.release(job)
                scheduler.resize(job, 2)
                assert scheduler.test(job) is None
                assert scheduler.assign(job, nodes={0: 2})
            for job in scheduler.waiting():
                assert scheduler.assign(job, gpus=[3])
                scheduler.wake_at(10)

    jobs = table(
        ("a", 1, 1, 2, "m", 100, "x y"),
        columns="job_id,num_gpus,min_gpus,max_gpus,model,steps,note",
    )
    rates = table(
        ("m", "t4", 1, 1), ("m", "t4", 2, 2), columns="model,gpu_type,num_gpus,steps_per_sec"
    )
    policy = Grow()
    results = gpusched.simulate(jobs, "t4:2x2", policy, throughputs=rates, timeline=tmp_path / "t")
    assert policy.seen == ["x y", [1, 2], 10, [3], [2, 1]]
    assert (results.policy[0], results.end_time[0]) == ("Grow", 55)
    assert list(pd.read_csv(tmp_path / "t").node) == ["t4-1", "t4-0", "t4-0"]
    assert (policy.ended.running, policy.ended.held) == (False, 55)
    with pytest.raises(gpusched.UsageError, match="run has ended"):
        policy.scheduler.nodes()


def test_a_timer_renews_a_key():
    class LeastHeld(gpusched.Policy):
        preempt = True

        def key(self, job):
            self.scheduler.wake_at(self.scheduler.now + 10, job)
            return job.held

    results = gpusched.simulate(table(("a", 0, 1, 25), ("b", 0, 1, 10)), 1, LeastHeld)
    assert list(results.end_time) == [35, 20]


def test_a_placer_chooses_the_nodes():
    class Last(gpusched.Placer):
        def place(self, job, rooms):
            return self.scheduler.assign(job, gpus=[1]) if job["job_id"] == "b" else reversed(rooms)

    sim = gpusched.Simulation(
        table(("a", 0, 3, 9), ("b", 0, 1, 9)), "t4:3x2", placer=Last, timeline=True
    )
    sim.run()
    rows = sim.timeline()
    assert list(zip(rows.node, rows.gpu, strict=True)) == [
        ("t4-2", 0),
        ("t4-2", 1),
        ("t4-1", 0),
        ("t4-0", 1),
    ]


@pytest.mark.parametrize("hook", ["start", "on_arrival", "decide", "on_completion", "place"])
def test_an_exception_comes_out_with_its_traceback(jobs, hook):
    def breaks_here(*_):
        raise ZeroDivisionError("mine")

    base = gpusched.Placer if hook == "place" else Fifo
    broken = type("Broken", (base,), {hook: breaks_here})
    with pytest.raises(ZeroDivisionError, match="mine") as caught:
        gpusched.simulate(jobs, CLUSTER, *((Fifo, broken) if hook == "place" else (broken,)))
    assert traceback.extract_tb(caught.tb)[-1].name == "breaks_here"


def test_a_mistake_is_an_exception(jobs):
    class Twice(gpusched.Policy):
        def decide(self, scheduler):
            job = scheduler.waiting()[0]
            scheduler.assign(job)
            scheduler.assign(job)

    class Peeks(Shortest):
        reads_run_times = False

    with pytest.raises(gpusched.UsageError, match="job 0 is running already"):
        gpusched.simulate(jobs, CLUSTER, Twice)
    with pytest.raises(gpusched.UsageError, match="key of job 0 is not a number"):
        gpusched.simulate(jobs, CLUSTER, Peeks)
    with pytest.raises(gpusched.UsageError, match="state outside"):
        gpusched.Simulation(jobs, CLUSTER, Fifo).snapshot()


def test_a_simulation_is_stepped_taken_back_and_forked():
    sim = gpusched.Simulation(cluster="a100:2x2", policy="manual")
    sim.submit(2, 100, running_on=[2, 3], user="ada")
    waits = sim.submit(4, 10)
    while sim.step(until=1):
        pass
    assert [job["user"] for job in sim.scheduler.running()] == ["ada"]
    snapshot = sim.snapshot()
    sim.cancel(0)
    assert sim.step()
    assert sim.scheduler.events() == [("eviction", 0), ("arrival", 0), ("cancellation", 0)]
    assert sim.scheduler.assign(waits)
    fork = sim.fork()
    sim.restore(snapshot)
    assert sim.step()
    assert sim.scheduler.assign(waits)
    assert list(sim.run().end_time) == [100, 110]
    assert list(fork.run().end_time) == [1, 11]
    assert [result.state for result in fork.results()] == ["cancelled", "done"]
