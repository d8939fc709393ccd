load helpers

# mean EXPRESSION <JOBS: of an awk expression over the rows, with columns by name in `c`.
mean() {
    awk -F, "NR == 1 { for (i = 1; i <= NF; i++) name[i] = \$i; next }
        { for (i = 1; i <= NF; i++) c[name[i]] = \$i; sum += $1; last = c[\"submit_time\"] }
        END { print sum / (NR - 1) }"
}

last_submit() {
    tail -n 1 | cut -d, -f2
}

# rate_at_load CLUSTER OPTION...: jobs per hour at load 1, from the same arrivals at rate 1.
rate_at_load() {
    local cluster=$1
    shift
    awk -v slow="$(trace-gen --jobs 50 --rate 1 | last_submit)" \
        -v fast="$(trace-gen --jobs 50 --load 1 --cluster "$cluster" "$@" | last_submit)" \
        'BEGIN { print slow / fast }'
}

two_models() {
    printf '%s\n' model,gpu_type,steps_per_sec a,v100,4 a,k80,1 b,v100,10 b,k80,5 >rates.csv
}

@test "a seed gives the same jobs at any rate, and a longer trace begins with the shorter" {
    trace-gen --jobs 200 --rate 5 --preset llm --seed 3 >slow.csv
    trace-gen --jobs 300 --rate 50 --arrivals bursty --preset llm --seed 3 >fast.csv
    head -n 201 fast.csv | cut -d, -f1,3- >got.csv
    cut -d, -f1,3- slow.csv >expected.csv
    same_file got.csv expected.csv
    same "$(head -n 1 slow.csv)" job_id,submit_time,num_gpus,duration,model,steps,ran_on,user
    trace-gen --jobs 200 --rate 5 --preset llm --seed 4 >other.csv
    run cmp -s other.csv slow.csv
    same "$status" 1
}

@test "without a rate all jobs come at once" {
    same "$(trace-gen --jobs 3 | cells submit_time)" "0 0 0"
}

@test "every pattern of arrivals keeps the mean rate" {
    for arrivals in poisson bursty:size=4 daily; do
        near "$(trace-gen --jobs 20000 --rate 36 --arrivals $arrivals | last_submit)" 2e6 8e4
    done
}

@test "Poisson gaps vary as much as their mean, bursts far more, and days peak at 14:00" {
    local squared='((c["submit_time"] - last) / 100) ^ 2'
    near "$(trace-gen --jobs 20000 --rate 36 | mean "$squared")" 2 0.1
    # 2 (0.9 x 0.02^2 + 0.1 x 9.82^2)
    near "$(trace-gen --jobs 20000 --rate 36 --arrivals bursty | mean "$squared")" 19.3 2.5
    # The busier half of the day has 1/2 + swing/pi of the jobs.
    near "$(trace-gen --jobs 20000 --rate 36 --arrivals daily |
        mean 'c["submit_time"] % 86400 >= 28800 && c["submit_time"] % 86400 < 72000')" 0.755 0.012
}

@test "gavel-multi has Gavel's sizes and run times" {
    trace-gen --jobs 20000 --preset gavel-multi >jobs.csv
    near "$(mean 'c["num_gpus"]' <jobs.csv)" 1.9 0.04
    # 0.8 x 2.25 + 0.2 x 3.5
    near "$(mean 'log(c["duration"] / 60) / log(10)' <jobs.csv)" 2.5 0.015
}

@test "--durations has the mean that it names" {
    near "$(trace-gen --jobs 20000 --durations exp:1h | mean 'c["duration"]')" 3600 80
    near "$(trace-gen --jobs 5000 --durations uniform:10:30 | mean 'c["duration"]')" 20 0.3
    near "$(trace-gen --jobs 5000 --durations log-uniform:1:100 | mean 'c["duration"]')" 21.5 1.1
}

@test "steps take the duration on ran_on, with the models of the given table" {
    two_models
    trace-gen --jobs 40 --throughputs rates.csv --durations fixed:10.1 >jobs.csv
    same "$(cut -d, -f4-7 jobs.csv | tail -n +2 | sort -u)" $'10.1,a,40.4,v100\n10.1,b,101,v100'
}

@test "--load is exact on unnamed GPUs, slow nodes, a slower type and a mix of types" {
    two_models
    local jobs=(--throughputs rates.csv --durations exp:1h)
    near "$(rate_at_load 12 --gpus 1:3,5:1 --durations fixed:30m)" 12 1e-4
    printf '%s\n' node,gpu_type,num_gpus,speed n1,x,4,1 n2,x,4,0.5 >slow.csv
    near "$(rate_at_load slow.csv "${jobs[@]}")" 6 1e-4
    # On a K80 the two models take 4 and 2 hours.
    near "$(rate_at_load k80:6 "${jobs[@]}")" 2 1e-4
    near "$(rate_at_load k80:6,v100:5 "${jobs[@]}")" 7 1e-4
}

@test "--load follows the busiest type when jobs cannot leave it" {
    printf '%s\n' job_id,num_gpus,duration,gpu_types a,1,1h,x b,1,1h, >log.csv
    near "$(rate_at_load x:1,y:9 --like log.csv)" 2 1e-3
    near "$(rate_at_load x:7,y:3 --like log.csv)" 10 1e-3
}

@test "--load follows the busiest partition when jobs cannot leave it" {
    printf '%s\n' node,gpu_type,num_gpus,partition 'n1,x,2,small|all' n2,x,8,all >cluster.csv
    # Half of the jobs share 2 GPUs.
    printf '%s\n' job_id,num_gpus,duration,partition a,1,1h,small b,1,1h,all >log.csv
    near "$(rate_at_load cluster.csv --like log.csv)" 4 1e-3
    near "$(rate_at_load cluster.csv --like log.csv --ignore-partitions)" 10 1e-3
    # A tenth of them leave room there for the others.
    seq -f 'c%g,1,1h,all' 8 >>log.csv
    near "$(rate_at_load cluster.csv --like log.csv)" 10 1e-3
}

@test "--load counts a job only until it is cancelled" {
    printf '%s\n' job_id,submit_time,num_gpus,duration,cancel_time a,0,1,1h,9000 b,100,1,10h,3700 \
        c,200,1,1h, >log.csv
    near "$(rate_at_load 6 --like log.csv)" 6 1e-4
}

@test "--load counts a service for its duration on every type" {
    two_models
    printf '%s\n' job_id,num_gpus,duration,model,required_rate s,1,1h,a,1 >log.csv
    near "$(rate_at_load v100:2,k80:4 --like log.csv --throughputs rates.csv)" 6 1e-4
}

@test "--load counts all the types that a job spans" {
    # The job takes the whole cluster for two hours, at the speed of the slower type.
    printf '%s\n' job_id,num_gpus,duration a,8,1h >log.csv
    near "$(rate_at_load x:4,y:4 --like log.csv --span-types --speed x=1,y=0.5)" 0.5 1e-4
}

@test "a simulation uses the share of the cluster that --load asks for" {
    for cluster in 64 t4:64; do
        near "$(trace-gen --jobs 20000 --load 0.6 --cluster $cluster --preset gavel-multi |
            simulate --cluster $cluster --policy fifo | metrics | cells utilization)" 0.6 0.035
    done
}

@test "every preset runs whole on the cluster that it was made for" {
    for preset in gavel-single gavel-multi philly llm; do
        for cluster in 64 v100:2x8,k80:16; do
            same "$(trace-gen --jobs 300 --preset $preset --load 0.5 --cluster $cluster |
                simulate --cluster $cluster --policy fifo | metrics | cells jobs)" 300
        done
    done
    contains "$(trace-gen --preset gavel-multi --cluster 4 2>&1 >/dev/null)" "5% of the jobs"
}

@test "users, teams, weights, deadlines and estimates" {
    trace-gen --jobs 4000 --rate 1 --users 4 --teams 2 --weights 1:3,5:1 --deadlines 2:4 \
        --estimates 1.5 >jobs.csv
    same "$(cut -d, -f8,9 jobs.csv | tail -n +2 | sort -u | xargs)" \
        "user1,team1 user2,team2 user3,team1 user4,team2"
    near "$(mean 'c["weight"]' <jobs.csv)" 2 0.1
    near "$(mean '(c["deadline"] - c["submit_time"]) / c["duration"]' <jobs.csv)" 3 0.03
    near "$(mean 'c["estimate"] / c["duration"]' <jobs.csv)" 1.5 1e-5
}

@test "--like keeps a log's rows and rate, moves deadlines and drops what ties a job to the log" {
    printf '%s\n' job_id,submit_time,num_gpus,duration,note,deadline,after,recorded_start \
        'a,100,2,10,"x,y",150,,100' 'b,110,0.5,20,=1+1,,a,300' 'c,300,1,30,z,,,300' >log.csv
    trace-gen --like log.csv --jobs 3001 >jobs.csv 2>warnings
    contains "$(cat warnings)" "lose their dependencies"
    same "$(head -n 1 jobs.csv)" job_id,submit_time,num_gpus,duration,note,deadline
    same "$(awk -F, -v OFS=, 'NR > 1 { if ($NF != "") $NF = sprintf("%.3f", $NF - $2); print }' jobs.csv |
        cut -d, -f3- | LC_ALL=C sort -u | tr '\n' ' ')" "0.5,20,'=1+1, 1,30,z, 2,10,\"x,y\",50.000 "
    near "$(last_submit <jobs.csv)" 3e5 2e4
    same "$(trace-gen --like log.csv --arrivals log --rate 72 | last_submit)" 100
}

@test "it streams, and a closed pipe is silent" {
    same "$({ trace-gen --jobs 20000000 2>errors || true; } | head -n 3 | wc -l)" 3
    same "$(cat errors)" ""
    refuses 1 "No space left" sh -c 'trace-gen >/dev/full'
}

@test "bad requests are refused by name" {
    refuses 2 'did you mean "philly"' trace-gen --preset phily
    refuses 2 'did you mean "bursty"' trace-gen --rate 1 --arrivals burst
    refuses 2 "--load needs --cluster" trace-gen --load 0.5
    refuses 2 "not both" trace-gen --rate 1 --load 0.5 --cluster 8
    refuses 2 "need --rate or --load" trace-gen --arrivals daily
    refuses 2 "20000000" trace-gen --jobs 20000001
    refuses 2 "exp:MEAN" trace-gen --durations exp:0
    refuses 2 "--gpus" trace-gen --gpus 1.5
    refuses 2 "--deadlines" trace-gen --deadlines 3:2
    refuses 1 "100-year span" trace-gen --jobs 1000 --rate 0.0001
    refuses 1 "none of these jobs can run" trace-gen --preset llm --cluster k80:8
}

@test "copies of a log's jobs are not tied to the log's arrays, live queue or dates" {
    printf '%s\n' job_id,submit_time,num_gpus,duration,array,array_limit,cancel_time a,100,1,10,x,1,130 \
        b,200,1,10,x,1,230 >log.csv
    trace-gen --like log.csv --jobs 9 >jobs.csv
    same "$(cells array,array_limit <jobs.csv)" ", , , , , , , , ,"
    same "$(cells submit_time,cancel_time <jobs.csv | tr ' ' '\n' | awk -F, '{ printf "%.3f\n", $2 - $1 }' | sort -u)" 30.000
    same "$(trace-gen --like log.csv --scale 2 | cells array | tr ' ' '\n' | sort | uniq -c | awk '{ printf $1 }')" 22
}

@test "a cancel_time that is ignored in the log cancels no copy" {
    printf '%s\n' job_id,submit_time,num_gpus,duration,cancel_time a,10,1,100,0 b,20,1,100,0 >log.csv
    same "$(trace-gen --like log.csv | simulate --cluster 4 | cells status)" "done done"
}

@test "--elastic rounds outwards, but keeps a multiple that is whole" {
    same "$(trace-gen --jobs 1 --gpus 50 --elastic 0.58:1.1 | cells min_gpus,max_gpus)" 29,55
    same "$(trace-gen --jobs 1 --gpus 5 --elastic 0.5:1.5 | cells min_gpus,max_gpus)" 2,8
}

@test "a chain of jobs stays a chain when some are dropped" {
    awk 'BEGIN { print "job_id,num_gpus,duration,after\n1,1,100,"; for (j = 2; j <= 20; j++) print j ",1,100," j - 1 }' >log.csv
    same "$(trace-gen --like log.csv --scale 0.5 | simulate --cluster 64 | metrics | cells jobs,makespan)" 10,1000
}

@test "the parts of a heterogeneous job are repeated together" {
    awk 'BEGIN { print "job_id,num_gpus,duration,het_job"
        for (j = 1; j <= 11; j++) print j "+0,1,100," j "\n" j "+1,8,100," j }' >log.csv
    same "$(trace-gen --like log.csv --scale 1.5 | cells het_job | tr ' ' '\n' | sort | uniq -c | awk '{ print $1 }' | sort -u)" 2
    printf '%s\n' job_id,num_gpus,duration,het_job 1+0,1,10,1 1+1,1,1000,1 >log.csv
    refuses 1 "leaves none" trace-gen --like log.csv --scale 0.5 --seed 2
}

@test "a log that was scaled can be scaled again" {
    printf '%s\n' job_id,num_gpus,duration,after a,1,10, b,1,10,a >log.csv
    trace-gen --like log.csv --scale 2 >twice.csv
    same "$(trace-gen --like twice.csv --scale 2 | cells job_id,after)" \
        "a, a~3, a~2, a~2~3, b,a b~3,a~3 b~2,a~2 b~2~3,a~2~3"
}
