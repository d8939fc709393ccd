# Ten times the jobs in overload, for the queue policies, slurm and the placers.
# shellcheck source=../support/overload.bash
source "$ROOT/tests/support/overload.bash"

for policy in $(simulate --list-policies | awk -F, '$2 == "queue" { print $1 }') fifo:skip=yes \
    fair-share:backfill=yes slurm; do
    measure "$policy" --policy "${policy/#learned/learned:model=untrained}"
done
# Several of the other policies take over 20 s on this trace.
for policy in fifo:skip=yes backfill fair-share fair-share:backfill=yes; do
    TRACES=everything measure "$policy" --policy "$policy"
done
for placer in $(simulate --list-placers | column_of name); do
    [[ $placer == plugin ]] ||
        measure "placer $placer" --policy fifo:skip=yes --placer "${placer/#learned/learned:model=untrained}"
done
