# Overload beside advance reservations, a power cap, limits and borrowing: 40,000 jobs of 200 users
# with random CPUs and memory, on 4,096 GPUs.
# shellcheck source=../support/overload.bash
source "$ROOT/tests/support/overload.bash"

nodes 512 | sed '1s/$/,watts/; 2,$s/$/,300/' >cluster.csv
trace-gen --jobs 40000 --preset gavel-multi --cluster cluster.csv --estimates 1:3 --users 200 --load 1.3 |
    add_hosts | awk -v OFS=, '{ print $0, (NR > 1 ? NR * 7 % 5 : "priority") }' >jobs.csv
printf '%s\n' reservation,nodes,start_time,end_time maintenance,all,400000,430000 >maintenance.csv
awk 'BEGIN { print "reservation,nodes,start_time,end_time"
    for (r = 1; r <= 10; r++) {
        printf "r%d,", r
        for (n = 0; n < 40; n++) printf "%sn%d", (n ? "|" : ""), 40 * r + n
        print "," 60000 * r "," 60000 * r + 20000 } }' >racks.csv
printf '%s\n' user,gpus,running_jobs '*,32,20' >limits.csv

under() { # LABEL OPTION POLICY...
    local policy
    for policy in "${@:3}"; do
        tracked_seconds "$policy with $1" simulate --cluster cluster.csv ${2:+"$2"} --policy "$policy" jobs.csv
    done
}

policies=(backfill fair-share:backfill=yes drf priority las)
under "no constraint" "" "${policies[@]}" priority:borrow=yes:user_quota=8
under "a maintenance of all nodes" --reservations=maintenance.csv "${policies[@]}"
under "ten reservations of 40 nodes" --reservations=racks.csv "${policies[@]}"
under "a power cap" --power-cap=1000000 "${policies[@]}"
under "limits by user" --limits=limits.csv "${policies[@]}"
