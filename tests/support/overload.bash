# Ten times the jobs at load 1.3 on 128 GPUs. Sourcing this makes four kinds of trace: with random
# CPUs and memory, with fractions of a GPU, with 1,000 users, and with all of these, as real logs have.

nodes() { # COUNT
    awk -v count="$1" 'BEGIN { print "node,gpu_type,num_gpus,cpus,memory_gb,price_per_hour"
        for (n = 0; n < count; n++)
            print "n" n "," (n < count / 2 ? "v100,8,64,512,2" : "a100,8,64,512,3") }'
}
nodes 16 >cluster.csv
generate=(trace-gen --jobs 50000 --preset gavel-multi --cluster cluster.csv --deadlines 2:20
    --estimates 1:3)

# draw(n) gives a number from 1 to n, the same in every awk.
draw='function draw(n) { state = (state ? state : 1) * 48271 % 2147483647; return 1 + state % n }'
add_hosts() {
    awk -F, -v OFS=, "$draw"'
        NR == 1 { print $0, "cpus,memory_gb"; next }
        { print $0, draw(8 * $3), draw(64 * $3) }'
}
# Half of the jobs on one GPU ask for a part of it, which takes a tenth off the load.
add_fractions() {
    awk -F, -v OFS=, "$draw"'
        NR > 1 && $3 == 1 && draw(2) == 1 { $3 = draw(99) / 100 }
        { print }'
}
"${generate[@]}" --load 1.3 | add_hosts >hosts.csv
"${generate[@]}" --load 1.44 | add_fractions >fractions.csv
"${generate[@]}" --load 1.3 --users 1000 >users.csv
"${generate[@]}" --load 1.44 --users 1000 | add_hosts | add_fractions >everything.csv

measure() { # LABEL OPTION...; TRACES may name other traces
    local trace small large jobs=5000 run=(simulate --cluster cluster.csv "${@:2}")
    # These two preempt at every time slice, and would take minutes.
    [[ $1 != round-robin && $1 != gandiva ]] || jobs=2000
    for trace in ${TRACES:-hosts fractions users}; do
        head -n $((jobs + 1)) "$trace.csv" >small.csv
        head -n $((10 * jobs + 1)) "$trace.csv" >large.csv
        small=$(RUNS=2 cpu_seconds "${run[@]}" small.csv)
        large=$(RUNS=1 cpu_seconds "${run[@]}" large.csv)
        growth "$1 with $trace" $jobs "$small" "$large"
    done
}
