# Real processes against the simulation of them, and what dispatch costs a job.
# shellcheck source=../support/naps.bash
source "$ROOT/tests/support/naps.bash"

# both JOBS ARGUMENT...: the metrics of the real run and of its simulation, beside JOBS.
both() {
    local jobs=$1
    shift
    rm -rf "$jobs.run"
    dispatch --state "$jobs.run" "$@" "$jobs" | metrics >"$jobs.real"
    simulate "$@" "$jobs" 2>/dev/null | metrics >"$jobs.simulated"
}

# compare LABEL JOBS...: the means over those tables, and the one that is furthest apart.
compare() {
    local label=$1 column jobs real simulated worst
    shift
    for column in avg_jct makespan; do
        read -r real simulated worst < <(for jobs; do
            echo "$(column_of $column <"$jobs.real") $(column_of $column <"$jobs.simulated")"
        done | awk '{ r += $1; s += $2; gap = ($1 / $2 - 1) ^ 2; if (gap > worst) worst = gap }
            END { printf "%.3f %.3f %.1f\n", r / NR, s / NR, 100 * sqrt(worst) }')
        target "$label: $column $real s, simulated $simulated s" \
            "$(calc "100 * sqrt(($real / $simulated - 1) ^ 2)")" '<=' 5 "% apart, at worst $worst"
    done
}

# gap COLUMN METRICS OTHER: by how many percent the two differ.
gap() {
    calc "100 * sqrt(($(column_of "$1" <"$2") / $(column_of "$1" <"$3") - 1) ^ 2)"
}

policies=(fifo las:thresholds=2 srtf max-min)
site=(--cluster 'slow:2,fast:2' --speed 'slow=1,fast=2' --round 1)

# A few milliseconds can swap two events, and change one short trace's average by a tenth in the
# simulation too. So there are five traces, side by side, since their jobs only sleep.
for policy in "${policies[@]}"; do
    for seed in 1 2 3 4 5; do
        nap_jobs 40 "$seed" 3 0.5 fast >"naps$seed"
        both "naps$seed" "${site[@]}" --policy "$policy" &
    done
    wait
    compare "$policy" naps?
    for run in naps?.run; do
        [[ -z $(clashes "$run") ]]
    done
done

# What it costs to end one process and start the next, from jobs that are not in any trace here.
seq 200 | sed 's/.*/nap 0.02/; 1icommand' >chain
dispatch --cluster 1 --state chain.run chain | metrics >chain.real
handover=$(calc "$(column_of makespan <chain.real) / 200 - 0.02")
figure "handing a slot on" "$(calc "1000 * $handover") ms"

# One run of each policy, whose queue grows throughout and so adds up every handover. The simulation
# is told of them: --overhead is for restarts, and a first start belongs to the job's duration.
nap_jobs 200 6 3 0.5 fast >long
awk -F, -v OFS=, -v handover="$handover" 'NR > 1 { $4 += handover } 1' long >long.told
for policy in "${policies[@]}"; do
    cp long "long-$policy"
    both "long-$policy" "${site[@]}" --policy "$policy" &
done
wait
for policy in "${policies[@]}"; do
    simulate "${site[@]}" --policy "$policy" --overhead "$handover" long.told 2>/dev/null | metrics >told
    for column in avg_jct makespan; do
        target "$policy, one run of 200 jobs: $column $(column_of $column <"long-$policy.real") s" \
            "$(gap $column "long-$policy.real" told)" '<=' 5 \
            "% apart, $(gap $column "long-$policy".{real,simulated}) without handovers"
    done
    [[ -z $(clashes "long-$policy.run") ]]
done

if profile-throughput --backend cuda --workload mlp,conv --batch-size 64 >rates.csv 2>/dev/null; then
    awk -F, 'NR == 1 { print "job_id,submit_time,num_gpus,model,steps,command"; next }
        { for (j = 0; j < 15; j++) { steps = int($7 * (3 + j * 7 % 12))
            printf "%s%d,%d,1,%s,%d,profile-throughput --train %s --batch-size 64 --steps %d\n",
                $1, j, 2 * j, $1, steps, $1, steps } }' rates.csv >jobs.csv
    gpu=$(column_of gpu_type <rates.csv | sed -n 1p):1
    for policy in fifo las:thresholds=8 srtf max-min; do
        both jobs.csv --cluster "$gpu" --throughputs rates.csv --round 10 --policy "$policy"
        compare "CUDA, $policy" jobs.csv
    done
else
    skipped "dispatch against simulate with the CUDA workloads" "no GPU"
fi

seq 1000 | sed 's/.*/true/' >commands
sed 1icommand commands >jobs.csv
fresh_run() {
    dispatch --cluster "$1" --state "$(mktemp -dp .)" jobs.csv
}
for slots in 2 8; do
    ours=$(wall_seconds fresh_run $slots)
    theirs=$(wall_seconds xargs -a commands -P $slots -n 1 sh -c)
    target "1,000 jobs of true on $slots slots: $ours s, xargs $theirs s" "$(calc "$ours / $theirs")" \
        '<=' 3 times
done
