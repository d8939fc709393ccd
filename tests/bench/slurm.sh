# The policy slurm at a large site: a million jobs of 500 users in 25 accounts, on 4,096 GPUs at a
# load of 0.9, with multifactor priority and Slurm's stock timers.
mkdir site
awk 'BEGIN { print "node,gpu_type,num_gpus,cpus,memory_gb,partition"
    for (n = 0; n < 512; n++) printf "n%03d,a100,8,128,1024,gpu\n", n }' >site/cluster.csv
printf '%s\n' name,value format_version,1 PriorityType,priority/multifactor PriorityWeightAge,1000 \
    PriorityWeightFairShare,10000 PriorityWeightJobSize,1000 >site/settings.csv
printf '%s\n' partition,default,billing_weights 'gpu,yes,CPU=1|GRES/gpu=16' >site/partitions.csv
printf '%s\n' user,gpus '*,512' >site/limits.csv
# Sizes are powers of two up to 64, and run times lognormal with a median of half an hour, up to a day.
make_jobs() { # COUNT LOAD
    awk -v count="$1" -v offered="$2" 'BEGIN {
    srand(1); split("1 1 1 1 1 1 1 1 1 1 2 2 2 4 4 8 8 8 16", sizes)
    for (j = 0; j < count; j++) {
        gpus[j] = rand() < 0.01 ? 32 * (1 + (rand() < 0.3)) : sizes[1 + int(19 * rand())]
        time[j] = int(1800 * exp(1.4 * sqrt(-2 * log(1 - rand())) * cos(6.283185 * rand()))) + 1
        if (time[j] > 86400) time[j] = 86400
        work += gpus[j] * time[j]
    }
    print "job_id,submit_time,duration,estimate,num_gpus,nodes,cpus,memory_gb,user,entity"
    for (j = 0; j < count; j++) {
        now -= log(1 - rand()) * work / count / (offered * 4096); user = int(500 * rand() ^ 2)
        printf "%d,%d,%d,%d,%d,%d,%d,%d,u%d,a%d\n", j, now, time[j], 900 * int(time[j] * (1 + 3 * rand()) / 900 + 1),
            gpus[j], (gpus[j] + 7) / 8, 8 * gpus[j], 64 * gpus[j], user, user % 25
    } }' >jobs.csv
}

make_jobs "${SLURM_BENCH_JOBS:-1000000}" 0.9
env time -f '%U %S %M' -o used simulate --site site --policy slurm jobs.csv >results.csv
read -r user system kilobytes <used
expect_same "slurm, jobs not done" "$(metrics results.csv | column_of not_done)" 0
figure "slurm, average wait" "$(metrics results.csv | column_of avg_wait) s"
target "slurm, a million jobs on 4,096 GPUs" "$(calc "$user + $system")" '<=' 60 s
target "slurm, its memory" "$(calc "$kilobytes * 1024 / 1e9")" '<=' 1 GB

# Under lasting overload each backfill pass books hundreds of jobs.
make_jobs 20000 1.3
tracked_seconds "slurm, 20,000 jobs at a load of 1.3" simulate --site site --policy slurm jobs.csv

# The cluster drains before a maintenance, and works off the backlog after it.
make_jobs 100000 0.9
printf '%s\n' reservation,nodes,start_time,end_time maintenance,all,300000,330000 >site/reservations.csv
tracked_seconds "slurm, 100,000 jobs and a maintenance" simulate --site site --policy slurm jobs.csv
