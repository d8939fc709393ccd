# Ten times the jobs in overload, for the queue policies, slurm and the placers.
# shellcheck source=../support/overload.bash
source "$ROOT/tests/support/overload.bash"

for policy in $(simulate --list-policies | awk -F, '$2 == "queue" { print $1 }') fifo:skip=yes \
    fair-share:backfill=yes slurm; do
    measure "$policy" --policy "${policy/#learned/learned:model=untrained}"
done
for policy in fifo:skip=yes backfill fair-share fair-share:backfill=yes drf las edf lucid; do
    TRACES=everything measure "$policy" --policy "$policy"
done
for placer in $(simulate --list-placers | column_of name); do
    [[ $placer == plugin ]] ||
        measure "placer $placer" --policy fifo:skip=yes --placer "${placer/#learned/learned:model=untrained}"
done

nodes 512 >large-cluster.csv
trace-gen --jobs 20000 --preset gavel-multi --cluster large-cluster.csv --deadlines 2:20 \
    --estimates 1:3 --load 1.44 --users 1000 | add_hosts | add_fractions >large-cluster-jobs.csv
for policy in backfill las srtf lucid; do
    seconds=$(RUNS=1 cpu_seconds simulate --cluster large-cluster.csv --policy $policy \
        large-cluster-jobs.csv)
    label="$policy with everything, 20,000 jobs on 4,096 GPUs"
    figure "$label" "$seconds s"
    track "$label" "$(calc "$seconds / $(recent_calibration 20)")" '<=' "calibration loops"
done
