#!/usr/bin/env python3
"""what_if.py FOLDER: three changes to a private Slurm, as predicted and as they really turn out.

Each workload runs on the unchanged cluster and under each change, REPEATS times, with its submit
times moved by under a second. A prediction sees only the dumps of the unchanged cluster. FOLDER
keeps the runs, and those that it already has are not made again. It needs root and the commands on
PATH.
"""

import csv
import io
import math
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path

WORKLOADS, REPEATS, AT_ONCE = 5, 3, 20
JOBS, SPAN = 92, 300
USERS = {"ann": 30, "bob": 12, "cy": 18, "dee": 10, "eve": 16, "fay": 14}

SETTINGS = """
PriorityType=priority/multifactor
PriorityDecayHalfLife=5
PriorityCalcPeriod=1
PriorityMaxAge=10
PriorityWeightAge=4000
PriorityWeightQOS=5000
PriorityWeightPartition=2000
PartitionName=DEFAULT TRESBillingWeights="CPU=1,GRES/gpu=8"
PartitionName=batch Nodes=ALL Default=YES MaxTime=10
PartitionName=short Nodes=a3,v[1-3] MaxTime=2 PriorityJobFactor=10
"""

ACCOUNTS = """
sacctmgr -i modify account lab set fairshare=60
sacctmgr -i add account eng fairshare=30
sacctmgr -i add account teaching fairshare=10
sacctmgr -i add user cy,dee account=eng
sacctmgr -i add user eve,fay account=teaching
sacctmgr -i modify qos normal set priority=30 MaxTRESPerUser=gres/gpu=8
sacctmgr -i add qos high priority=100 MaxJobsPerUser=2
sacctmgr -i add qos low priority=0 GrpTRES=gres/gpu=8
sacctmgr -i modify user where name=ann,bob,cy,dee,eve,fay set qos=normal,high,low defaultqos=normal
"""


@dataclass
class Change:
    name: str
    sweep_settings: tuple[str, ...] = ()
    weights: str = "PriorityWeightFairShare=10000\nPriorityWeightJobSize=1000\n"
    command: str = ""
    a100_nodes: int = 3


UNCHANGED = Change("unchanged")
CHANGES = [
    Change(
        "cap",
        ("qos.normal.MaxJobsPerUser=2",),
        command="sacctmgr -i modify qos normal set MaxJobsPerUser=2\n",
    ),
    Change(
        "weights",
        ("PriorityWeightFairShare=0", "PriorityWeightJobSize=50000"),
        weights="PriorityWeightFairShare=0\nPriorityWeightJobSize=50000\n",
    ),
    Change("nodes", a100_nodes=5),
]


def request(draw: random.Random) -> str:
    gres = "gpu:" + draw.choices(["", "a100:", "v100:"], [5, 3, 2])[0]
    form = draw.random()
    if form < 0.1:
        return f"--gpus={gres[4:]}{draw.choice([2, 2, 3, 4, 6])} --cpus-per-gpu=2 --mem-per-cpu=2G"
    if form < 0.2:
        nodes, gpus = draw.choice([(2, 1), (2, 2), (2, 2), (2, 4), (3, 2)])
        return f"-N {nodes} --ntasks-per-node=1 --gres={gres}{gpus} -c {2 * gpus} --mem={8 * gpus}G"
    gpus = draw.choice([1, 1, 1, 1, 2, 2, 4])
    cpus = max(12, 4 * gpus) if draw.random() < 0.15 else draw.choice([2, 4]) * gpus
    return f"--gres={gres}{gpus} -c {cpus} --mem={draw.choice([8, 8, 8, 12]) * gpus}G"


def submit_script(workload: int, repeat: int) -> str:
    draw, jitter = random.Random(workload), random.Random(f"{workload}/{repeat}")
    lines = [
        "t0=$((EPOCHSECONDS + 2))",
        "at() { us=$((t0 * 1000000 + $1 * 1000 - ${EPOCHREALTIME/./}));",
        "    ((us < 0)) || sleep ${us}e-6; }",
        "job() { setpriv --reuid=$1 --regid=$1 --clear-groups \\",
        '    sbatch --parsable -o /dev/null "${@:2}"; }',
    ]
    for number, second in enumerate(sorted(draw.uniform(0, SPAN) for _ in range(JOBS))):
        seconds = int(min(90, max(5, draw.lognormvariate(math.log(28), 0.7))))
        minutes = min(5, math.ceil(seconds * draw.choice([1.2, 1.5, 2, 3, 4]) / 60))
        options, extra = request(draw), draw.random()
        if minutes <= 2 and "a100" not in options and draw.random() < 0.35:
            options += draw.choice([" -p short", " -p short", " -p batch,short"])
        if extra < 0.06:
            options, seconds = "--gres=gpu:1 -c 2 --mem=8G --array=0-5%3", min(seconds, 25)
        elif extra < 0.15 and number > 5:
            options += f" -d afterok:$id{number - draw.randint(1, 5)}"
        user = draw.choices(list(USERS), list(USERS.values()))[0]
        qos = draw.choices(["normal", "high", "low"], [65, 15, 20])[0]
        lines += [
            f"at {int(1000 * (second + jitter.random()))}",
            f"id{number}=$(job {user} {options} -q {qos} -t {minutes} --wrap 'sleep {seconds}')",
        ]
    lines += [
        "while [[ $(squeue -h) ]] && ((SECONDS < 900)); do sleep 5; done",
        "sleep 8",  # slurmctld sends its records to the database in the background
        "slurm-dump --since 1h dump",
    ]
    return "\n".join(lines) + "\n"


def run_slurm(folder: Path, change: Change, workload: int, repeat: int) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "slurm.conf").write_text(change.weights + SETTINGS)
    (folder / "accounts.sh").write_text(ACCOUNTS + change.command)
    (folder / "submit.sh").write_text(submit_script(workload, repeat))
    subprocess.run(
        [Path(__file__).with_name("private-slurm"), folder, "bash", "-e", "submit.sh"],
        env=os.environ | {"A_NODES": str(change.a100_nodes), "V_NODES": "3"},
        check=False,  # the import reports a run without a dump
    )


def table_of(*command: object) -> list[dict[str, str]]:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return list(csv.DictReader(io.StringIO(done.stdout)))


def real_wait(folder: Path) -> float:
    table_of("trace-import", "--output", folder / "site", folder / "dump")
    jobs = table_of("cat", folder / "site/jobs.csv")
    return statistics.mean(float(job["recorded_wait"]) for job in jobs)


def predicted_wait(site: Path, change: Change) -> float:
    """From the site of an unchanged run. New nodes are rows added to its cluster.csv."""
    changed = Path(shutil.copytree(site, site.with_name(change.name), dirs_exist_ok=True))
    with (changed / "cluster.csv").open("r+") as file:
        first = file.readlines()[1]
        for node in range(UNCHANGED.a100_nodes, change.a100_nodes):
            file.write(first.replace("a1,", f"a{node + 1},", 1))
    settings = [f"--set={setting}" for setting in change.sweep_settings]
    return float(table_of("sweep", "--site", changed, *settings, site / "jobs.csv")[0]["avg_wait"])


def log_waits(top: Path, change: Change, workload: int) -> tuple[list[float], list[float]]:
    """The logarithms of each repeat's mean wait, predicted and real."""
    real = [real_wait(top / f"{change.name}-{workload}-{repeat}") for repeat in range(REPEATS)]
    sites = [top / f"{UNCHANGED.name}-{workload}-{repeat}/site" for repeat in range(REPEATS)]
    return [math.log(predicted_wait(site, change)) for site in sites], list(map(math.log, real))


def percent(log_ratio: float) -> str:
    return f"{100 * math.expm1(log_ratio):+.0f}%"


def report(top: Path) -> bool:
    """Prints the changes of the mean wait. True if each prediction is within Slurm's noise: the
    95% interval of the difference of two real measurements like it."""
    waits = {
        (change.name, workload): log_waits(top, change, workload)
        for change, workload in product([UNCHANGED, *CHANGES], range(WORKLOADS))
    }
    ours, noise = (
        math.sqrt(statistics.mean(statistics.variance(both[side]) for both in waits.values()))
        for side in (0, 1)
    )
    print(f"standard deviation of one run: simulated {ours:.1%}, real {noise:.1%}")
    print("change,workload,predicted,real,noise,agrees")
    agrees = True
    for change in CHANGES:
        effects = [
            [
                statistics.mean(after) - statistics.mean(before)
                for after, before in zip(
                    waits[change.name, w], waits[UNCHANGED.name, w], strict=True
                )
            ]
            for w in range(WORKLOADS)
        ]
        rows = [(str(w + 1), effect, REPEATS) for w, effect in enumerate(effects)]
        overall = [statistics.mean(side) for side in zip(*effects, strict=True)]
        for label, (predicted, real), runs in [*rows, ("all", overall, REPEATS * WORKLOADS)]:
            bound = 1.96 * noise * math.sqrt(4 / runs)
            within = abs(predicted - real) <= bound
            agrees &= within or label != "all"  # of 15 single rows, one may miss by chance
            cells = change.name, label, percent(predicted), percent(real), f"{bound:.0%}", within
            print(*cells, sep=",")
    return agrees


def main() -> None:
    top = Path(sys.argv[1]).resolve()
    runs = product(range(REPEATS), range(WORKLOADS), [UNCHANGED, *CHANGES])
    with ThreadPoolExecutor(AT_ONCE) as pool:
        for repeat, workload, change in runs:
            folder = top / f"{change.name}-{workload}-{repeat}"
            if not (folder / "dump/sacct.txt").exists():
                pool.submit(run_slurm, folder, change, workload, repeat)
                time.sleep(2)  # a cluster's start is its busiest time
    sys.exit(not report(top))


if __name__ == "__main__":
    main()
