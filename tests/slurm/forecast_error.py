#!/usr/bin/env python3
"""forecast_error.py RUN...: how well simulate --forecast foretold the starts in those runs.

A run has a dump with a live queue in mid/, one from after the run in end/, and what squeue expected
in extra/squeue.txt. The line printed has the number of jobs that squeue gave a start for, the mean
absolute error of the median forecast on them, that of squeue, and the share of all waiting jobs
that started between p10 and p90.
"""

import csv
import io
import subprocess
import sys
import tempfile
from pathlib import Path


def run(*command: object) -> list[dict[str, str]]:
    done = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, check=True
    )
    return list(csv.DictReader(io.StringIO(done.stdout)))


def real_starts(site: Path, now: int) -> dict[str, int]:
    """Each job's first start from `now` on."""
    starts = {}
    for job in run("cat", site / "jobs.csv"):
        times = [item.split("-")[0] for item in job["recorded_runs"].split("|") if item] or [
            job["recorded_start"]
        ]
        later = [int(time) for time in times if time and int(time) >= now]
        if later:
            starts[job["job_id"]] = later[0]
    return starts


def main() -> None:
    ours, theirs, inside = [], [], []
    for folder in map(Path, sys.argv[1:]):
        now = int((folder / "mid/time").read_text())
        with (folder / "extra/squeue.txt").open() as file:
            expected = {
                row["JOBID"]: row["START_TIME"] for row in csv.DictReader(file, delimiter="|")
            }
        with tempfile.TemporaryDirectory() as scratch:
            mid, end = Path(scratch, "mid"), Path(scratch, "end")
            run("trace-import", "--output", mid, folder / "mid")
            run("trace-import", "--output", end, folder / "end")
            starts = real_starts(end, now)
            for row in run("simulate", "--site", mid, "--forecast", 100, mid / "jobs.csv"):
                if row["job_id"] not in starts:
                    continue
                wait = starts[row["job_id"]] - now
                low, median, high = (
                    float(row[f"wait_p{percent}"] or "inf") for percent in (10, 50, 90)
                )
                inside.append(low <= wait <= high)
                if expected.get(row["job_id"], "").isdigit():
                    ours.append(abs(median - wait))
                    theirs.append(abs(max(0, int(expected[row["job_id"]]) - now) - wait))
    print(
        len(ours),
        round(sum(ours) / len(ours)),
        round(sum(theirs) / len(ours)),
        round(sum(inside) / len(inside), 3),
    )


if __name__ == "__main__":
    main()
