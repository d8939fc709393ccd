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

on_large_cluster() { # LABEL POLICY...
    local policy
    for policy in "${@:2}"; do
        tracked_seconds "$policy with $1" \
            simulate --cluster large-cluster.csv --policy "$policy" large-cluster-jobs.csv
    done
}

generate=(trace-gen --preset gavel-multi --cluster large-cluster.csv --deadlines 2:20 --estimates 1:3
    --users 1000)
nodes 512 >large-cluster.csv
"${generate[@]}" --jobs 20000 --load 1.44 | add_hosts | add_fractions >large-cluster-jobs.csv
on_large_cluster "everything, 20,000 jobs on 4,096 GPUs" backfill las srtf lucid optimus

# The faster type fills up, and under las jobs then keep moving to it.
nodes 6000 >large-cluster.csv
"${generate[@]}" --jobs 60000 --load 1.3 | add_hosts >large-cluster-jobs.csv
on_large_cluster "hosts, 60,000 jobs on 48,000 GPUs" backfill las
