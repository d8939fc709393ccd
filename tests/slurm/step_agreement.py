#!/usr/bin/env python3
"""step_agreement.py SITE TOLERANCE: how many of Slurm's real starts the policy slurm also decides.

For each real start, the simulation is put into the recorded state and runs on; it agrees if it
starts that job within TOLERANCE seconds of the real time. The line printed has three counts: the
starts, those agreed from the state just before the start, and those agreed from the state at the
last submission or end before it. The last is stricter, since starting too early then counts too.
"""

import csv
import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

Row = dict[str, str]
Run = tuple[int, int, str]  # start, end, nodes


def read(path: Path) -> list[Row]:
    with path.open() as file:
        return list(csv.DictReader(file))


def as_csv(rows: list[Row]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(
        text, [name for name in rows[0] if not name.startswith("recorded_")], extrasaction="ignore"
    )
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def runs_of(job: Row) -> list[Run]:
    if not job["recorded_start"]:
        return []
    if not job["recorded_runs"]:
        return [(int(job["recorded_start"]), int(job["recorded_end"]), job["recorded_nodes"])]
    runs = []
    for item in job["recorded_runs"].split("|"):
        times, nodes = item.split("@")
        start, end = times.split("-")
        runs.append((int(start), int(end), nodes.replace("+", "|")))
    return runs


def size(job: Row) -> float:
    return float(job["num_gpus"])


def infer_splits(jobs: list[Row], cluster: dict[str, Row]) -> dict[tuple[str, int], str]:
    """The log does not say how a --gpus job was split over its nodes. This fills them in order, as
    far as the other runs of the log leave room, and gives NODE:GPUS lists by job and start."""
    runs = [
        (start, end, nodes.split("|"), job) for job in jobs for start, end, nodes in runs_of(job)
    ]
    runs.sort(key=lambda run: run[0])
    held = [
        {
            node: size(job) if len(nodes) == 1 else size(job) // len(nodes) if job["nodes"] else 1
            for node in nodes
        }
        for _, _, nodes, job in runs
    ]

    def free(node: str, time: int, column: str) -> float:
        used = sum(
            float(job[column]) * (gpus[node] / size(job) if size(job) else 1 / len(nodes))
            for (start, end, nodes, job), gpus in zip(runs, held, strict=True)
            if start <= time < end and node in gpus
        )
        return float(cluster[node][column]) - used

    splits = {}
    for (start, end, nodes, job), gpus in zip(runs, held, strict=True):
        if job["nodes"] or len(nodes) == 1:
            continue
        times = [other[0] for other in runs if start <= other[0] < end]
        for node in nodes:
            room = min(
                int(free(node, time, column) * size(job) / float(job[column]) + 1e-6)
                for time in times or [start]
                for column in ("num_gpus", "cpus", "memory_gb")
            )
            gpus[node] += max(0, min(room, size(job) - sum(gpus.values())))
        if sum(gpus.values()) == size(job):
            splits[job["job_id"], start] = "|".join(
                f"{node}:{count:.0f}" for node, count in gpus.items()
            )
    return splits


def state_at(
    jobs: list[Row], time: int, until: int, requeue_delay: int, splits: dict[tuple[str, int], str]
) -> list[Row]:
    """The jobs as a live queue at `time`. A run that was preempted earlier is a job of its own."""
    rows = []
    for job in jobs:
        if int(job["submit_time"]) > until:
            continue
        row, runs = dict(job), runs_of(job)
        for number, (start, end, nodes) in enumerate(runs):
            if start >= time:
                break
            pinned = {
                "running_since": str(start),
                "running_on": splits.get((job["job_id"], start), nodes),
            }
            if number + 1 == len(runs) or end >= time:
                row = job | pinned
                break
            rows.append(
                job | pinned | {"job_id": f"{job['job_id']}.{number}", "duration": str(end - start)}
            )
            row |= {"requeued_at": str(end), "eligible_since": str(end + requeue_delay + 1)}
        rows.append(row)
    return rows


def simulated_starts(site: Path, rows: list[Row], time: int) -> dict[str, float]:
    command = [
        "simulate",
        "--site",
        str(site),
        "--policy",
        "slurm:live=yes",
        "--set",
        f"dump_time={time}",
    ]
    output = subprocess.run(
        command, input=as_csv(rows), capture_output=True, text=True, check=True
    ).stdout
    return {
        row["job_id"]: float(row["start_time"])
        for row in csv.DictReader(io.StringIO(output))
        if row["start_time"]
    }


def main() -> None:
    source, tolerance = Path(sys.argv[1]), int(sys.argv[2])
    jobs = read(source / "jobs.csv")
    settings = {row["name"]: row["value"] for row in read(source / "settings.csv")}
    delay = int(settings.get("requeue_delay") or settings.get("cred_expire") or 120)
    starts = [(start, job["job_id"]) for job in jobs for start, _, _ in runs_of(job)]
    events = {int(job["submit_time"]) for job in jobs} | {
        int(job["cancel_time"]) for job in jobs if job["cancel_time"]
    }
    events |= {end for job in jobs for _, end, _ in runs_of(job)}
    events |= {end + delay + 1 for job in jobs for _, end, _ in runs_of(job)[:-1]}
    splits = infer_splits(jobs, {row["node"]: row for row in read(source / "cluster.csv")})
    agreed = [0, 0]
    with tempfile.TemporaryDirectory() as scratch:
        site = Path(shutil.copytree(source, Path(scratch) / "site"))
        if (
            site / "entities.csv"
        ).exists():  # usage must come from the jobs, not from the run's end
            entities = [row | {"live_usage": ""} for row in read(site / "entities.csv")]
            (site / "entities.csv").write_text(as_csv(entities))
        for start, job_id in sorted(starts):
            for kind, time in enumerate([start, max(event for event in events if event <= start)]):
                rows = state_at(jobs, time, start + tolerance, delay, splits)
                simulated = simulated_starts(site, rows, time).get(job_id)
                agrees = simulated is not None and abs(simulated - start) <= tolerance
                agreed[kind] += agrees
                if not agrees and "--verbose" in sys.argv:
                    print(
                        f"{job_id}: from {time}, real {start}, simulated {simulated}",
                        file=sys.stderr,
                    )
    print(len(starts), *agreed)


if __name__ == "__main__":
    main()
