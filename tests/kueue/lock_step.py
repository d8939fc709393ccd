#!/usr/bin/env python3
"""lock_step.py FIRST_SEED COUNT [JOBS]: runs random cases on the Kueue of private-kueue.

Each case has its own namespace, queues and nodes, and a clock of its own. A step submits or ends
one job of each case, and waits until Kubernetes is quiet, so no delay of the controllers shows in
the times. This program also stands in for the kubelets. A preempted job begins again.

It leaves a folder for each case, with kubectl's output in dump/ and each job's runs in runs.json.
"""

import itertools
import json
import random
import ssl
import subprocess
import sys
import time
import urllib.error
import urllib.request
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

Object = dict[str, Any]
KUEUE = "kueue.x-k8s.io/v1beta2"
GPU = "nvidia.com/gpu"
MODELS = ["a100", "v100"]
PRIORITIES = [0, 10, 20]
# Longer than the second for which the controllers collect changes, and than Kubernetes' time
# stamps.
QUIET_SECONDS = 2.2
TRUST = ssl.create_default_context(cafile="run/tls.crt")


def call(method: str, path: str, body: Object | None = None) -> Object:
    kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
    request = urllib.request.Request(
        "https://127.0.0.1:6443" + path,
        json.dumps(body).encode() if body else None,
        {"Authorization": "Bearer private", "Content-Type": kind},
        method=method,
    )
    try:
        with urllib.request.urlopen(request, context=TRUST) as reply:
            return dict(json.load(reply))
    except urllib.error.HTTPError as error:
        if method == "PATCH" and error.code == 404:  # a pod that has just been preempted
            return {}
        sys.exit(f"{method} {path}: {error.read().decode()}")


@dataclass
class Job:
    name: str
    queue: str
    priority: int
    pods: int
    gpus: int  # of each pod
    model: str | None
    submit: int
    duration: int
    # Each is its start, its end or None, and its flavor.
    runs: list[list[Any]] = field(default_factory=list)
    submitted: bool = False
    finished: bool = False
    admitted_at: str = ""  # Kueue's own time stamp of the present run

    def next_event(self) -> float:
        if not self.submitted:
            return self.submit
        return float(self.runs[-1][0] + self.duration if self.admitted_at else "inf")


class Case:
    def __init__(self, seed: int, job_count: int) -> None:
        self.name, self.draw, self.now = f"case{seed}", random.Random(seed), 0
        self.models = MODELS[: self.draw.randint(1, 2)]
        call("POST", "/api/v1/namespaces", {"metadata": {"name": self.name}})
        for model in self.models:
            self.add_flavor(model)
        queues = [f"q{i}" for i in range(self.draw.randint(2, 3))]
        cohorts = self.add_cohorts()
        sizes = {queue: self.add_queue(queue, self.draw.choice(cohorts)) for queue in queues}
        span = job_count * 100_000 // (3 * len(self.models) * len(queues))
        submits = sorted(self.draw.sample(range(span), job_count))
        self.jobs = [self.draw_job(f"j{i:02}", at, sizes) for i, at in enumerate(submits)]

    def named(self, name: str) -> Object:
        return {"name": f"{self.name}-{name}", "labels": {"case": self.name}}

    def create(self, kind: str, name: str, spec: Object) -> None:
        body = {"apiVersion": KUEUE, "kind": kind, "metadata": self.named(name), "spec": spec}
        call("POST", f"/apis/{KUEUE}/{kind.lower()}s", body)

    def add_flavor(self, model: str) -> None:
        """Its one node holds whatever is admitted, so that only Kueue's decisions count."""
        labels = {"case": self.name, f"{GPU}.product": model}
        room = {GPU: "64", "cpu": "1000", "memory": "4000Gi", "pods": "200"}
        ready = [{"type": "Ready", "status": "True"}]
        status = {"capacity": room, "allocatable": room, "conditions": ready}
        node = {"metadata": self.named(model) | {"labels": labels}, "status": status}
        call("POST", "/api/v1/nodes", node)
        self.create("ResourceFlavor", model, {"nodeLabels": labels})

    def add_cohorts(self) -> list[str]:
        if self.draw.random() < 0.7:
            return ["all"]
        self.create("Cohort", "all", {})
        self.create("Cohort", "part", {"parentName": f"{self.name}-all"})
        return ["all", "part", "part"]

    def draw_quota(self, model: str) -> Object:
        quota: Object = {"name": GPU, "nominalQuota": self.draw.choice([4, 4, 6, 8])}
        for limit in ("borrowingLimit", "lendingLimit"):
            if self.draw.random() < 0.25:
                quota[limit] = self.draw.randint(0, 4)
        return {"name": f"{self.name}-{model}", "resources": [quota]}

    def add_queue(self, name: str, cohort: str) -> int:
        """Returns the most GPUs that a job is sure to get."""
        choice = self.draw.choice
        flavors = [self.draw_quota(model) for model in self.models]
        preemption: Object = {
            "withinClusterQueue": choice(["Never", "LowerPriority", "LowerOrNewerEqualPriority"]),
            "reclaimWithinCohort": choice(["Never", "LowerPriority", "Any"]),
        }
        if preemption["reclaimWithinCohort"] != "Never" and self.draw.random() < 0.3:
            preemption["borrowWithinCohort"] = {"policy": "LowerPriority"}
        spec = {
            "cohortName": f"{self.name}-{cohort}",
            "namespaceSelector": {},
            "queueingStrategy": choice(["BestEffortFIFO", "BestEffortFIFO", "StrictFIFO"]),
            "preemption": preemption,
            "flavorFungibility": {
                "whenCanBorrow": choice(["MayStopSearch", "TryNextFlavor"]),
                "whenCanPreempt": choice(["MayStopSearch", "TryNextFlavor"]),
            },
            "fairSharing": {"weight": choice([1, 1, 2])},
            "resourceGroups": [{"coveredResources": [GPU], "flavors": flavors}],
        }
        self.create("ClusterQueue", name, spec)
        local = {"metadata": {"name": name}, "spec": {"clusterQueue": f"{self.name}-{name}"}}
        path = f"/apis/{KUEUE}/namespaces/{self.name}/localqueues"
        call("POST", path, local | {"apiVersion": KUEUE, "kind": "LocalQueue"})
        return int(min(flavor["resources"][0]["nominalQuota"] for flavor in flavors))

    def draw_job(self, name: str, submit: int, sizes: dict[str, int]) -> Job:
        choice = self.draw.choice
        queue = choice([*sizes, "q0"])
        shapes = [(1, 1), (1, 1), (1, 2), (2, 1), (1, 3), (1, 4), (2, 2), (2, 3)]
        pods, gpus = choice([shape for shape in shapes if shape[0] * shape[1] <= sizes[queue]])
        model = choice([None, None, None, *self.models])
        duration = self.draw.randint(30_000, 200_000)
        return Job(name, queue, choice(PRIORITIES), pods, gpus, model, submit, duration)

    def submit(self, job: Job) -> None:
        labels = {
            "kueue.x-k8s.io/queue-name": job.queue,
            "kueue.x-k8s.io/priority-class": f"p{job.priority}",
        }
        pod = {
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 0,
            "nodeSelector": {f"{GPU}.product": job.model} if job.model else {},
            "containers": [{"name": "c", "image": "i", "resources": {"limits": {GPU: job.gpus}}}],
        }
        spec = {"suspend": True, "parallelism": job.pods, "completions": job.pods}
        body = {
            "metadata": {"name": job.name, "labels": labels},
            "spec": spec | {"backoffLimit": 1000, "template": {"spec": pod}},
        }
        call("POST", f"/apis/batch/v1/namespaces/{self.name}/jobs", body)
        job.submitted = True

    def step(self, pods: list[Object]) -> bool:
        """Submits or ends the next job. False if there is none."""
        job = min(self.jobs, key=Job.next_event)
        if job.next_event() == float("inf"):
            return False
        self.now = int(job.next_event())
        if not job.submitted:
            self.submit(job)
            return True
        job.runs[-1][1], job.finished, job.admitted_at = self.now, True, ""
        for pod in pods:
            if owner_of(pod) == (self.name, job.name):
                set_phase(pod, "Succeeded")
        return True

    def note_admissions(self, workloads: dict[tuple[str, str], Object]) -> None:
        for job in self.jobs:
            if job.finished or not job.submitted:
                continue
            status = workloads[self.name, job.name].get("status", {})
            holding = {c["type"]: c for c in status.get("conditions", []) if c["status"] == "True"}
            since = holding.get("Admitted", {}).get("lastTransitionTime", "")
            if job.admitted_at and since != job.admitted_at:
                job.runs[-1][1] = self.now
            if since and since != job.admitted_at:
                flavor = status["admission"]["podSetAssignments"][0]["flavors"][GPU]
                job.runs.append([self.now, None, flavor.removeprefix(f"{self.name}-")])
            job.admitted_at = since

    def save(self) -> None:
        dump = Path(self.name, "dump")
        dump.mkdir(parents=True)
        queries = {
            "queues": ["clusterqueues,cohorts,resourceflavors,nodes", "-l", f"case={self.name}"],
            "jobs": ["localqueues,workloadpriorityclasses,workloads,pods", "-n", self.name],
        }
        for name, query in queries.items():
            with (dump / f"{name}.json").open("w") as file:
                subprocess.run(["kubectl", "get", "-o", "json", *query], stdout=file, check=True)
        Path(self.name, "runs.json").write_text(json.dumps([asdict(job) for job in self.jobs]))


def owner_of(item: Object) -> tuple[str, str]:
    return item["metadata"]["namespace"], item["metadata"]["ownerReferences"][0]["name"]


def set_phase(pod: Object, phase: str) -> None:
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    start = pod["status"].get("startTime", now)
    state: Object = {"running": {"startedAt": start}}
    if phase == "Succeeded":
        state = {"terminated": {"startedAt": start, "finishedAt": now, "exitCode": 0}}
    container = {"name": "c", "image": "i", "ready": phase == "Running", "state": state}
    status = {"phase": phase, "startTime": start, "containerStatuses": [container]}
    path = "/api/v1/namespaces/{namespace}/pods/{name}/status".format(**pod["metadata"])
    call("PATCH", path, {"status": status})


def drop_livelocked(cases: list[Case]) -> None:
    """Ends the cases in which Kueue has preempted a job so often that it will never stop."""
    for workload in call("GET", f"/apis/{KUEUE}/workloads")["items"]:
        evictions = workload.get("status", {}).get("schedulingStats", {}).get("evictions", [])
        for case in cases:
            if case.name == owner_of(workload)[0] and sum(e["count"] for e in evictions) > 20:
                print(f"{case.name}: its jobs preempt each other without end", file=sys.stderr)
                cases.remove(case)
                for queue in {job.queue for job in case.jobs}:
                    path = f"/apis/{KUEUE}/clusterqueues/{case.name}-{queue}"
                    call("PATCH", path, {"spec": {"stopPolicy": "Hold"}})


def await_quiet(cases: list[Case]) -> list[Object]:
    """Starts the pods that get a node, until nothing has changed for a while. Returns the pods."""
    versions: list[str] = []
    since = time.monotonic()
    for turn in itertools.count(1):
        if turn % 30 == 0:
            drop_livelocked(cases)
        pods = call("GET", "/api/v1/pods?fieldSelector=status.phase!%3DSucceeded")
        for pod in pods["items"]:
            if pod["spec"].get("nodeName") and pod["status"]["phase"] == "Pending":
                set_phase(pod, "Running")
        # Workloads are left out, since Kueue may rewrite the reason for a wait without end.
        jobs = call("GET", "/apis/batch/v1/jobs")
        latest = [item["metadata"]["resourceVersion"] for item in pods["items"] + jobs["items"]]
        if latest != versions:
            versions, since = latest, time.monotonic()
        elif time.monotonic() - since > QUIET_SECONDS:
            break
        time.sleep(0.3)
    return list(pods["items"])


def main() -> None:
    first, count = int(sys.argv[1]), int(sys.argv[2])
    for value in PRIORITIES:
        body = {"apiVersion": KUEUE, "kind": "WorkloadPriorityClass", "value": value}
        path = f"/apis/{KUEUE}/workloadpriorityclasses"
        call("POST", path, body | {"metadata": {"name": f"p{value}"}})
    job_count = int(sys.argv[3]) if len(sys.argv) > 3 else 24
    cases = [Case(seed, job_count) for seed in range(first, first + count)]
    going = True
    while going:
        pods = await_quiet(cases)
        listed = call("GET", f"/apis/{KUEUE}/workloads")["items"]
        workloads = {owner_of(workload): workload for workload in listed}
        going = False
        for case in cases:
            case.note_admissions(workloads)
            going |= case.step(pods)
    for case in cases:
        case.save()


if __name__ == "__main__":
    main()
