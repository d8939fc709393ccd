#!/usr/bin/env python3
"""agreement.py POLICY CASE...: compares a policy with the cases that lock_step.py has run.

It imports each case's dump, gives the jobs the times of the case's own clock, and simulates them
from the start. It prints where each case first differs, and then the number of cases that never do,
the number of admissions before the first difference of each, and both mean delays.
"""

import csv
import io
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Run = tuple[int, str, int, str]  # start, job, end, GPU type


def simulated_runs(policy: str, case: Path, jobs: list[dict[str, Any]]) -> list[Run]:
    times = {
        job["name"]: {"submit_time": job["submit"], "duration": job["duration"]} for job in jobs
    }
    with tempfile.TemporaryDirectory() as scratch:
        site, timeline = Path(scratch, "site"), Path(scratch, "timeline.csv")
        subprocess.run(
            ["trace-import", "--output", site, case / "dump"], check=True, capture_output=True
        )
        rows = list(csv.DictReader((site / "jobs.csv").read_text().splitlines()))
        table = io.StringIO()
        writer = csv.DictWriter(table, list(rows[0]))
        writer.writeheader()
        writer.writerows(row | times[row["job_id"].split("/")[1]] for row in rows)
        options = ["--policy", policy, "--preempted", "restart", "--timeline", str(timeline)]
        subprocess.run(
            ["simulate", "--site", site, *options],
            input=table.getvalue().encode(),
            check=True,
            capture_output=True,
        )
        return sorted(
            {
                (
                    int(row["start_time"]),
                    row["job_id"].split("/")[1],
                    int(row["end_time"]),
                    row["gpu_type"],
                )
                for row in csv.DictReader(timeline.read_text().splitlines())
            }
        )


def events(runs: list[Run]) -> set[tuple[int, str, str]]:
    starts = {(start, job, f"starts on {flavor}") for start, job, _, flavor in runs}
    return starts | {(end, job, "stops") for _, job, end, _ in runs}


def total_delay(runs: list[Run], jobs: list[dict[str, Any]]) -> int:
    """How much later the jobs end than if each had started at once."""
    ends = {job: end for _, job, end, _ in runs}
    return sum(ends[job["name"]] - job["submit"] - job["duration"] for job in jobs)


def main() -> None:
    equal = agreed = admissions = job_count = real_delay = our_delay = 0
    cases = [Path(name) for name in sys.argv[2:]]
    for case in cases:
        jobs = json.loads((case / "runs.json").read_text())
        real = sorted((run[0], job["name"], *run[1:]) for job in jobs for run in job["runs"])
        ours = simulated_runs(sys.argv[1], case, jobs)
        only_real, only_ours = events(real) - events(ours), events(ours) - events(real)
        first = min((event[0] for event in only_real | only_ours), default=sys.maxsize)
        for side, differing in (("Kueue", only_real), ("simulated", only_ours)):
            for time, job, what in sorted(differing):
                if time == first:
                    print(f"{case.name} at {time}, {side}: {job} {what}")
        equal += first == sys.maxsize
        agreed += sum(run[0] < first for run in real)
        admissions += len(real)
        job_count += len(jobs)
        real_delay += total_delay(real, jobs)
        our_delay += total_delay(ours, jobs)
    print(f"{equal} of {len(cases)} cases agree, and {agreed} of {admissions} admissions")
    print(f"mean delay: {real_delay / job_count:.0f}, simulated {our_delay / job_count:.0f}")


if __name__ == "__main__":
    main()
