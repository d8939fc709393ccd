# Rules are planted in a simulation, hidden, and must be found again from the starts alone.
load helpers

jobs() {
    trace-gen --jobs 700 --load 0.8 --cluster 32 --seed 1 --arrivals bursty:size=3 --users 6 \
        --gpus 1:5,2:3,4:2,8:1 --durations log-uniform:10m:12h --estimates 1:3 | cut -d, -f1-4,8,9
}

# record OPTION... <JOBS: the log of a simulation, without the columns that tell its rules.
record() {
    simulate "$@" 2>/dev/null | awk -F, -v OFS=, '
        NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; $5 = "recorded_start" }
        { print $2, $4, $at["num_gpus"], $at["duration"], $at["estimate"], $at["user"], $5 }'
}

# The names of the findings for the log on standard input.
found() {
    calibrate --cluster a:8x4 --output site --hold-out 0 >fit.csv
    cells finding <fit.csv | sed 's/^as_given *//'
}

@test "a log without hidden rules gets none, and its jobs are left alone" {
    jobs | record --cluster a:8x4 --policy slurm >log.csv
    same "$(found <log.csv)" ""
    same "$(cd site && echo *)" "cluster.csv jobs.csv settings.csv"
    same_file site/jobs.csv log.csv
    same "$(jobs | record --cluster a:8x4 --policy fifo | found)" scheduler
    contains "$(cat site/settings.csv)" sched/builtin
}

@test "limits per user are found, with the user who is exempt" {
    printf '%s\n' user,running_jobs '*,3' user1,20 >limits.csv
    same "$(jobs | record --cluster a:8x4 --policy slurm --limits limits.csv | found)" jobs_per_user
    contains "$(cells user,running_jobs <site/limits.csv)" '*,3 user1,'
    printf '%s\n' user,gpus '*,12' >limits.csv
    same "$(jobs | record --cluster a:8x4 --policy slurm --limits limits.csv | found)" gpus_per_user
    same "$(cells user,gpus <site/limits.csv)" '*,12'
}

@test "lost capacity is found where it was planted" {
    printf '%s\n' node,start_time,end_time,state a-{6,7},2d,5d,drain >outages.csv
    same "$(jobs | record --cluster a:8x4 --policy slurm --outages outages.csv | found)" capacity
    # The share of the drained time that lies within the planted days.
    near "$(awk -F, 'NR > 1 { all += $3 - $2; if ($3 > 172800 && $2 < 432000)
        inside += ($3 < 432000 ? $3 : 432000) - ($2 > 172800 ? $2 : 172800) } END { print inside / all }' site/outages.csv)" 1 0.15
}

@test "chains are found, and most of the links are the planted ones" {
    jobs | awk -F, -v OFS=, 'NR == 1 { print $0, "after"; next } { print $0, NR % 4 ? "" : last[$5]; last[$5] = $1 }' >chained.csv
    same "$(record --cluster a:8x4 --policy slurm <chained.csv | found)" chains
    near "$(paste -d, chained.csv site/jobs.csv | awk -F, 'NR > 1 && $NF != "" { links++; right += $NF == $7 }
        END { print right / links }')" 1 0.15
}

@test "a node kept for short jobs is found" {
    printf '%s\n' node,gpu_type,num_gpus,partition n0,a,4,s n{1..7}',a,4,s|l' >cluster.csv
    same "$(jobs | awk -F, -v OFS=, '{ print $0, NR == 1 ? "partition" : $6 <= 7200 ? "s" : "l" }' |
        record --cluster cluster.csv --policy slurm | found)" short_job_nodes
    same "$(grep -c ',short$' site/cluster.csv)" 1
    near "$(awk -F, '$1 == "short" { print $NF }' site/partitions.csv)" 7200 900
}

@test "fair share is found" {
    same "$(jobs | record --cluster a:8x4 --policy fair-share:backfill=yes:depth=100:size=0 | found)" priority
    contains "$(cat site/settings.csv)" PriorityWeightFairShare,1000
}

@test "the written site scores as reported, and the held-out fit sees no later start" {
    printf '%s\n' user,running_jobs '*,3' >limits.csv
    jobs | record --cluster a:8x4 --policy backfill --limits limits.csv >log.csv
    calibrate --cluster <(printf '%s\n' node,gpu_type,num_gpus n{1..8},a,4) --output site log.csv >fit.csv
    simulate --site site site/jobs.csv | metrics --accuracy | cut -d, -f2- | tail -n 1 >again
    contains "$(tail -n 2 fit.csv | head -n 1)" "$(cat again)"
    same "$(sweep --site site site/jobs.csv | cells policy)" slurm
    awk -F, -v OFS=, 'NR > 530 { $7 = sprintf("%.3f", $7 + 50000) } 1' log.csv |
        calibrate --cluster site/cluster.csv --output other --threads 1 >other.csv
    same "$(tail -n 1 other.csv | cut -d, -f1,5,8)" "$(tail -n 1 fit.csv | cut -d, -f1,5,8)"
    contains "$(tail -n 1 fit.csv)" held_out,175
    # A site that has limits keeps them.
    cp limits.csv other/limits.csv
    lacks "$(calibrate --site other --output third --hold-out 0 log.csv)" per_user
}

@test "bad input and usage are refused, and leave nothing behind" {
    export TMPDIR=$PWD/tmp && mkdir tmp site
    jobs | tee site/jobs.csv >bare.csv
    refuses 1 "needs 20 GPU jobs with a recorded_start" calibrate --cluster 32 --output out bare.csv
    refuses 2 "either --cluster or --site" calibrate --output out bare.csv
    refuses 2 "would overwrite an input" calibrate --cluster 32 --output site site/jobs.csv
    [[ ! -e out && -z $(ls tmp) ]]
}

@test "jobs without GPUs count towards a limit on running jobs" {
    printf '%s\n' user,running_jobs '*,3' >limits.csv
    jobs | awk -F, -v OFS=, 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i } NR % 3 == 0 { $at["num_gpus"] = 0 } 1' >mixed.csv
    contains "$(record --cluster a:8x4 --policy slurm --limits limits.csv <mixed.csv | found)" jobs_per_user
    same "$(cells user,running_jobs <site/limits.csv)" '*,3'
}

# Each job is preempted after 10 s by a short one, and then runs for 500 s. They never overlap.
preempted_log() {
    mkdir given
    printf '%s\n' node,gpu_type,num_gpus n1,a,4 >given/cluster.csv
    printf '%s\n' name,value format_version,1 scheduler,slurm batch_sched_delay,0 requeue_delay,0 \
        PreemptType,preempt/qos PreemptMode,REQUEUE >given/settings.csv
    printf '%s\n' qos,preempts low, high,low >given/qos.csv
    echo job_id,submit_time,duration,num_gpus,class,recorded_start,recorded_wait,recorded_runs
    for t in {1..12}000; do
        echo "l$t,$t,500,4,low,$t,100,$t-$((t + 10))@n1|$((t + 110))-$((t + 610))@n1"
        echo "h$t,$((t + 10)),100,4,high,$((t + 10)),0,"
    done
}

@test "a preempted job holds its GPUs only during its recorded runs" {
    preempted_log >log.csv
    calibrate --site given --output site --hold-out 0 log.csv >fit.csv 2>warnings
    same "$(cat warnings)" ""
    sed -i '4s/@n1$//' log.csv
    refuses 1 "log.csv:4: recorded_runs: expected" calibrate --site given --output site log.csv
}

@test "the wait after a preemption is scored, as metrics scores it" {
    preempted_log >log.csv
    calibrate --site given --output site --hold-out 0 log.csv >fit.csv
    same "$(cells recorded_avg_wait <fit.csv)" 50
    same "$(tail -n 1 fit.csv | cut -d, -f2-11)" \
        "$(simulate --site site site/jobs.csv | metrics --accuracy | tail -n 1 | cut -d, -f2-)"
    sed -i '3s/,0,$/,soon,/' log.csv
    refuses 1 "log.csv:3: recorded_wait: expected" calibrate --site given --output site log.csv
}

# given_log [OPTION...]: the jobs on standard input, with the starts that the site `given` gives them.
given_log() {
    printf '%s\n' name,value format_version,1 scheduler,slurm SchedulerType,sched/backfill \
        PriorityType,priority/basic >given/settings.csv
    cat >true.csv
    simulate --site given "$@" true.csv 2>/dev/null | cut -d, -f5 | sed 1s/start_time/recorded_start/ | paste -d, true.csv -
}

@test "the limit of an array or an account is not taken for a chain" {
    mkdir given
    printf '%s\n' node,gpu_type,num_gpus n{1..8},a,4 >given/cluster.csv
    jobs | awk -F, -v OFS=, '{ print $0, NR == 1 ? "array,array_limit" : $5 == "user1" ? "all,2" : "," }' | given_log >log.csv
    same "$(calibrate --site given --output site --hold-out 0 log.csv | cells finding)" as_given
    printf '%s\n' entity,gpus user{1,2},8 >given/limits.csv
    jobs | awk -F, -v OFS=, '{ print $0, NR == 1 ? "entity" : $5 }' | given_log >log.csv
    same "$(calibrate --site given --output site --hold-out 0 log.csv | cells finding)" as_given
}

@test "GPUs that the site's CPUs already leave idle are no sign of an outage" {
    mkdir given
    printf '%s\n' node,gpu_type,num_gpus,cpus n{1..4},a,4,8 >given/cluster.csv
    # The log differs from the site only in its choice of nodes.
    trace-gen --jobs 100 --load 0.7 --cluster 16 --seed 1 --users 6 --gpus 1:5,2:3,4:2 \
        --durations log-uniform:10m:12h --estimates 1:3 | cut -d, -f1-4,8,9 |
        awk -F, -v OFS=, '{ print $0, NR == 1 ? "cpus" : NR % 3 ? 2 : 7 }' |
        given_log --set SelectTypeParameters=CR_LLN >log.csv
    same "$(calibrate --site given --output site --hold-out 0 log.csv | cells finding)" as_given
}

@test "where CPUs often leave GPUs idle, a little more idling is chance, and an outage is still found" {
    mkdir given
    printf '%s\n' node,gpu_type,num_gpus,cpus n{1..8},a,4,8 >given/cluster.csv
    printf '%s\n' node,start_time,end_time,state n{7,8},3d,6d,drain >outages.csv
    trace-gen --jobs 700 --load 0.55 --cluster 32 --seed 4 --users 6 --gpus 1:5,2:3,4:2 \
        --durations log-uniform:10m:12h --estimates 1:3 | cut -d, -f1-4,8,9 |
        awk -F, -v OFS=, '{ print $0, NR == 1 ? "cpus" : NR % 3 ? 2 : 7 }' >jobs.csv
    given_log --set SelectTypeParameters=CR_LLN <jobs.csv >log.csv
    same "$(calibrate --site given --output site --hold-out 0 log.csv | cells finding)" as_given
    given_log --set SelectTypeParameters=CR_LLN --outages outages.csv <jobs.csv >log.csv
    same "$(calibrate --site given --output site --hold-out 0 log.csv | cells finding)" "as_given capacity"
}

@test "nodes without GPUs are neither counted as lost nor kept for short jobs" {
    printf '%s\n' node,gpu_type,num_gpus c{1..9},,0 n{0..7},a,4 d{1..9},,0 >mixed.csv
    printf '%s\n' node,start_time,end_time,state a-{6,7},2d,5d,drain >outages.csv
    jobs | record --cluster a:8x4 --policy slurm --outages outages.csv >log.csv
    calibrate --cluster a:8x4 --output site --hold-out 0 log.csv >gpus_only.csv
    calibrate --cluster mixed.csv --output site --hold-out 0 log.csv >fit.csv
    same_file fit.csv gpus_only.csv
    printf '%s\n' node,gpu_type,num_gpus,partition n0,a,4,s n{1..7}',a,4,s|l' >cluster.csv
    jobs | awk -F, -v OFS=, '{ print $0, NR == 1 ? "partition" : $6 <= 7200 ? "s" : "l" }' |
        record --cluster cluster.csv --policy slurm | calibrate --cluster mixed.csv --output site --hold-out 0 >fit.csv
    same "$(grep ',short$' site/cluster.csv)" n0,a,4,short
}

@test "a site made from a log allows the overruns that the log has, and no more" {
    for case in 600=0 690=2 9000=UNLIMITED; do
        printf '%s\n' job_id,submit_time,num_gpus,duration,estimate,recorded_start "a,0,1,${case%=*},600,0" b{1..20},0,1,9,60,0 |
            calibrate --cluster a:8x4 --output site --hold-out 0 >fit.csv
        same "$(grep OverTimeLimit site/settings.csv)" "OverTimeLimit,${case#*=}"
    done
}
