load helpers

# Four GPUs. Under p, user u's jobs take 10 and 40 s for 10 and 20 s of work, and v's takes 100 s
# for 25. Under q they take 10, 20 and 45 s.
results() {
    cat <<'END'
policy,job_id,status,submit_time,start_time,end_time,jct,wait_time,num_gpus,gpu_seconds,ideal_time,ftf,preemptions,cluster_gpus,cost,user,deadline
p,a,done,100,100,110,10,0,2,20,10,1,0,4,0.5,u,110
p,b,done,110,130,150,40,20,4,80,20,1.6,0,4,2,u,140
p,big,rejected,50,,,,,9,0,,,0,4,,v,500
p,c,done,100,100,200,100,75,4,100,25,2.5,3,4,2.5,v,
q,a,done,100,100,110,10,0,2,20,10,1,0,4,0.5,u,110
q,b,done,110,110,130,20,0,4,80,20,0.8,0,4,2,u,140
q,big,rejected,50,,,,,9,0,,,0,4,,v,500
q,c,done,100,120,145,45,20,4,80,25,1.2,0,4,2.5,v,
END
}

@test "every metric of a case worked out on paper" {
    # jain: x = 1, 1/2, 1/4, so 1.75^2 / (3 x 1.3125) = 7/9.
    same "$(results | metrics --baseline q | head -n 2)" \
        "policy,jobs,not_done,avg_jct,p50_jct,p95_jct,p99_jct,avg_wait,makespan,avg_slowdown,utilization,jain,worst_ftf,deadline_miss_rate,preemptions,cost,energy_kwh,speedup
p,3,1,50,40,100,100,31.666667,100,2.333333,0.5,0.7777778,2.5,0.6666667,3,5,,0.5"
}

@test "groups share their policy's makespan in utilization, and have their own baselines" {
    same "$(results | metrics --by user,policy --baseline p | cells user,policy,makespan,utilization,speedup)" \
        "u,p,50,0.25,1 v,p,100,0.25,1 u,q,30,0.5555556,1.666667 v,q,45,0.4444444,2.222222"
}

@test "a group that mixes policies gets a warning" {
    same "$(results | metrics --by user 2>warnings | cells jobs,utilization)" "4,0.3448276 2,0.3103448"
    contains "$(cat warnings)" "mixes several policies"
}

@test "--window counts rows by position, done or not" {
    # Under p the window lasts from 110 to 150: b's 80 GPU-seconds and 40 of c's, out of 160.
    same "$(results | grep -v ^q,c | metrics --window 1:2 | cells jobs,not_done,avg_jct,utilization)" \
        "1,1,40,0.75 1,1,20,1"
    same "$(results | metrics --window 3: | cells avg_jct)" "100 45"
    contains "$(results | metrics --window 9:9 2>&1)" "no group has more than 4 rows"
}

@test "percentiles are by nearest rank, in any order and with ties" {
    same "$(awk 'BEGIN { print "jct"; for (i = 0; i < 1000; i++) print i * 389 % 1000 + 1 }' |
        metrics | cells p50_jct,p95_jct,p99_jct)" 500,950,990
    same "$(printf '%s\n' jct 7 7 7 1 7 9 7 | metrics | cells p50_jct,p95_jct)" 7,9
}

@test "a job without ideal time has no slowdown" {
    same "$(printf '%s\n' jct,ideal_time 5,0 0,0 6,2 | metrics | cells jobs,avg_slowdown,jain)" 3,3,1
}

@test "a table is aligned, wraps at the width, and defuses control characters" {
    same "$(results | sed 's/^q/é\x1b/' |
        COLUMNS=30 metrics --format table --columns jobs,energy_kwh,avg_wait,jain,makespan)" \
        "policy  jobs  avg_wait   jain
p          3     31.67  0.778
é?         3     6.667  0.943

policy  makespan
p            100
é?            45"
}

@test "a terminal gets the table without asking" {
    command -v script >/dev/null || skip "script is not installed"
    results >results.csv
    contains "$(script -qec 'metrics results.csv' /dev/null)" "policy  jobs  not_done"
}

@test "the queue model gives Erlang C, halved for fixed run times" {
    # Two servers at load 1/2 wait with probability 1/3, so a third of a service time on average.
    same "$(awk 'BEGIN { print "submit_time,jct,wait_time,gpu_seconds,cluster_gpus"
                         for (i = 0; i < 5; i++) print i * 60 ",60,0,120,4" }' |
        metrics --queue-model | cells offered_load,servers,predicted_wait)" 0.5,2,10
    same "$(results | metrics --queue-model | cells predicted_wait)" " "
}

@test "jobs that were cut short load the queue model too" {
    # M/D/1 at a load of 1/2 waits half a service time. Every other job times out.
    same "$(awk 'BEGIN { print "submit_time,status,jct,wait_time,num_gpus,gpu_seconds,cluster_gpus"
                         for (i = 0; i < 5; i++) print i * 120 (i % 2 ? ",timeout,," : ",done,60,0") ",1,60,1" }' |
        metrics --queue-model | cells offered_load,servers,predicted_wait)" 0.5,1,30
}

@test "utilization is unknown if a job ran and has no end" {
    printf '%s\n' status,submit_time,start_time,end_time,jct,num_gpus,gpu_seconds,cluster_gpus \
        done,0,0,10,10,1,10,2 unfinished,0,,,,1,0,2 >results.csv
    same "$(metrics --all results.csv | cells jobs,utilization,idle_gpus)" 1,0.5,1
    echo unfinished,0,0,,,1,1000,2 >>results.csv
    same "$(metrics --all results.csv | cells jobs,utilization,idle_gpus)" 1,,
    # The two long jobs take turns and lose their work each time.
    printf '%s\n' job_id,num_gpus,duration a,1,10 b,1,9000 c,1,9000 >jobs.csv
    same "$(sweep --cluster 1 --policy round-robin --preempted restart jobs.csv | cells jobs,utilization)" 1,
}

@test "the queue model agrees with a simulated M/M/4 queue" {
    trace-gen --jobs 40000 --rate 3 --durations exp:1h | simulate --cluster 4 --policy fifo |
        metrics --queue-model >metrics.csv
    # Erlang C for 3 erlangs on 4 servers is 27/53, and the mean wait as many hours.
    near "$(cells predicted_wait <metrics.csv)" 1834 180
    near "$(cells avg_wait <metrics.csv)" 1834 280
}

@test "a series worked out on paper" {
    printf '%s\n' policy,job_id,submit_time,start_time,end_time,jct,num_gpus,preemptions,cluster_gpus \
        p,a,0,0,20,20,1,0,4 p,b,0,5,30,30,1,1,4 p,cpu,10,10,15,5,0,0,4 >results.csv
    printf '%s\n' policy,job_id,start_time,end_time,node,gpu,gpu_type,gpu_share \
        p,a,0,20,n1,0,x,1 p,b,5,10,n2,0,x,1 p,b,15,30,n1,1,x,0.5 p,cpu,10,15,n1,,,0 >timeline.csv
    # From 5 to 10, each node of two GPUs has one free.
    local expected="0,0.5,1.5,1.5,0.375,0.5 10,0.5,2,1.25,0.3125,0 20,0,1,0.5,0.125,0"
    local columns=time,queue_length,running,gpus_in_use,utilization,fragmentation
    same "$(metrics --series 10 --timeline timeline.csv results.csv | cells $columns)" "$expected"
    printf '%s\n' node,gpu_type,num_gpus n1,x,3 n2,x,1 >cluster.csv
    same "$(metrics --series 10 --timeline timeline.csv --cluster cluster.csv results.csv |
        cells fragmentation)" "0 0 0"
    refuses 1 "that this cluster lacks" metrics --series 10 --timeline timeline.csv --cluster 4 results.csv
    refuses 1 "results.csv:3: preemptions: only --timeline" metrics --series 10 results.csv
    refuses 1 "more than 10000000 rows" metrics --series 0.000001 --timeline timeline.csv results.csv
}

@test "a series counts the GPUs of a job that was replayed outside the cluster" {
    printf '%s\n' job_id,submit_time,jct,num_gpus,gpu_seconds,cluster_gpus a,0,10,8,80,4 >results.csv
    printf '%s\n' job_id,start_time,end_time,node,gpu,gpu_share a,0,10,,,0 >timeline.csv
    same "$(metrics --series 10 --timeline timeline.csv results.csv | cells running,gpus_in_use)" 1,8
}

@test "a series counts a job once, whatever rows it has without a GPU" {
    printf '%s\n' node,gpu_type,num_gpus,cpus n1,x,2,4 n2,x,2,4 >cluster.csv
    series() {
        simulate --cluster cluster.csv --timeline timeline.csv |
            metrics --series 1m --timeline timeline.csv | cells queue_length,running,gpus_in_use
    }
    same "$(printf '%s\n' job_id,num_gpus,duration,nodes,cpus a,0,60,2,2 | series)" 0,1,0
    contains " $(printf '%s\n' job_id,num_gpus,duration,num_ps a,2,60,1 | series) " " 0,1,2 "
}

@test "a series of several runs under one policy gets a warning" {
    printf '%s\n' job_id,num_gpus,duration a,2,10 >jobs.csv
    for gpus in 2 4; do simulate --cluster $gpus jobs.csv; done >results.csv
    contains "$(metrics --series 10 results.csv 2>&1)" "1 rows repeat a job_id"
    lacks "$(simulate --cluster 2 --policy fifo,las jobs.csv | metrics --series 10 2>&1)" warning
}

@test "a series in one pipeline obeys Little's law" {
    trace-gen --jobs 300 --preset gavel-multi --load 1 --cluster v100:4x4 |
        simulate --cluster v100:4x4 --policy las --timeline timeline.csv | tee results.csv |
        metrics --series 1d --timeline timeline.csv >series.csv
    near "$(awk -F, 'NR > 1 { sum += $3 * 86400 } END { printf "%.1f", sum / 300 }' series.csv)" \
        "$(metrics results.csv | cells avg_wait)" 1
    head -n 50 timeline.csv >other.csv
    refuses 1 "not the timeline of these results" metrics --series 1d --timeline other.csv results.csv
}

@test "bad input names file, line and cause" {
    results >results.csv
    refuses 1 "empty input" metrics /dev/null
    head -n 1 results.csv >header.csv
    refuses 1 "header.csv: the table has no results" metrics header.csv
    sed '3s/,40,/,soon,/' results.csv >bad.csv
    refuses 1 'bad.csv:3: jct:' metrics bad.csv
    sed '2s/done/over/' results.csv >bad.csv
    refuses 1 'bad.csv:2: status: expected done' metrics bad.csv
    refuses 1 'no column "usr"; did you mean "user"' metrics --by usr results.csv
    refuses 1 'no policy "pp"; did you mean "p"' metrics --baseline pp results.csv
    refuses 2 "needs policy" metrics --by user --baseline p results.csv
    refuses 2 "FIRST:LAST" metrics --window 5:2 results.csv
    refuses 2 'did you mean "avg_jct"' metrics --columns avgjct results.csv
    refuses 2 "--timeline needs --series" metrics --timeline t.csv results.csv
    refuses 1 "No space left" sh -c 'metrics results.csv >/dev/full'
}

@test "a series counts the GPUs that a job held, not those it asked for" {
    printf '%s\n' job_id,submit_time,start_time,end_time,jct,num_gpus,gpu_seconds,cluster_gpus a,0,0,10,10,1,40,4 >results.csv
    same "$(metrics --series 10 results.csv | cells gpus_in_use)" 4
}

@test "a day on which the cluster stood idle has a row" {
    printf '%s\n' job_id,submit_time,num_gpus,duration a,2026-01-01,1,60 b,2026-01-03,1,60 >jobs.csv
    same "$(simulate --cluster 1 jobs.csv | metrics --by day | cells day,jobs)" "2026-01-01,1 2026-01-02,0 2026-01-03,1"
}

@test "--accuracy compares the waits of jobs that timed out" {
    printf '%s\n' job_id,num_gpus,duration,recorded_wait a,1,20,0 b,1,200,20 >jobs.csv
    printf '%s\n' wall_time 100 >limits.csv
    same "$(simulate --cluster 1 --limits limits.csv jobs.csv | metrics --accuracy |
        cells jobs,unmatched,avg_wait,job_error)" 2,0,10,0
    # The first job held its two GPUs for 30 of its 100 seconds, and the second never ran.
    printf '%s\n' status,submit_time,start_time,end_time,jct,num_gpus,gpu_seconds,preemptions,recorded_wait \
        timeout,0,10,100,,2,60,1,70 cancelled,0,,50,,2,0,0,5 >results.csv
    same "$(metrics --accuracy results.csv | cells jobs,unmatched,avg_wait)" 1,1,70
}

@test "a job that was cancelled before its submit time never waits" {
    printf '%s\n' job_id,status,submit_time,start_time,end_time,jct,num_gpus,gpu_seconds,cluster_gpus \
        a,done,0,0,100,100,1,100,2 b,cancelled,50,,,,1,0,2 >results.csv
    same "$(metrics --series 50 results.csv | cells queue_length)" "0 0"
    same "$(metrics --all results.csv | cells not_done,idle_gpus)" 1,0
}

@test "a cost or an energy that leaves out jobs gets a warning" {
    printf '%s\n' job_id,num_gpus,duration a,1,1h b,1,1h c,0,1h >jobs.csv
    printf '%s\n' time,gpu_type,price_per_hour 0,a100,1 >tariff.csv
    printf '%s\n' node,gpu_type,num_gpus,watts n1,a100,1,400 n2,v100,1, >cluster.csv
    simulate --cluster cluster.csv --tariff tariff.csv jobs.csv >results.csv
    same "$(metrics results.csv 2>errors | cells cost,energy_kwh)" 1,0.4
    contains "$(cat errors)" "cost leaves out 1 jobs"
    contains "$(cat errors)" "energy_kwh leaves out 1 jobs"
    same "$(metrics --by job_id results.csv 2>&1 >/dev/null)" ""
    same "$(simulate --cluster a100:2@1 jobs.csv | metrics 2>&1 >/dev/null)" ""
}
