# The largest inputs: a million distinct jobs to allocate, and ten million to simulate on 155,000 GPUs.
# shellcheck source=../support/distinct.bash
source "$ROOT/tests/support/distinct.bash"

calibration=$(calibration_seconds)

distinct_jobs 1000000 8
seconds=$(RUNS=1 cpu_seconds allocate --cluster "$(printf 't%d:60000\n' {0..7} | paste -sd,)" \
    --throughputs rates.csv jobs.csv)
target "allocate, a million distinct jobs on 8 types: $seconds s" "$(calc "$seconds / $calibration")" \
    '<=' 3 "calibration loops"
rm rates.csv

cluster=h100:5000x8,a100:7000x8,v100:4375x8,t4:3000x8
trace-gen --jobs 10000000 --preset philly --load 0.9 --estimates 1:3 --cluster $cluster >jobs.csv
for policy in las backfill; do
    env time -f '%U %S %M' -o used simulate --cluster $cluster --policy $policy jobs.csv >/dev/null 2>&1
    read -r user system kilobytes <used
    target "$policy, 10 million jobs on 155,000 GPUs: $(calc "$user + $system") s" \
        "$(calc "($user + $system) / $calibration")" '<=' 37.5 "calibration loops"
    target "$policy, its memory" "$(calc "$kilobytes * 1024 / 1e9")" '<=' 3 GB
done
