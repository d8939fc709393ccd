# The choices of planners and elastic policies under outages, overheads and rounds.
load helpers

outage() { # NODE START END
    printf 'node,start_time,end_time\n%s,%s,%s\n' "$@" >outages.csv
}

@test "allox does not wait for a type with too few GPUs in service" {
    outage v100-0 0 100000
    printf '%s\n' job_id,num_gpus,duration a,4,1000 >jobs.csv
    same "$(simulate --cluster v100:2x2,k80:1x4 --speed v100=2,k80=1 --outages outages.csv \
        --policy allox jobs.csv | cells start_time)" 0
}

@test "a job that has lost its node is still the oldest" {
    outage gpu-0 100 110
    printf '%s\n' job_id,num_gpus,duration,submit_time,deadline a,1,1000,0, b,1,5000,1, c,1,5000,2, \
        d,1,1,20000,30000 >jobs.csv
    for policy in marble allox:window=1; do
        same "$(simulate --cluster 1 --outages outages.csv --policy $policy jobs.csv |
            cells end_time)" "1110 6110 11110 20001"
    done
    contains "$(simulate --cluster 1 --outages outages.csv --policy elasticflow jobs.csv |
        cells job_id,end_time)" a,1110
}

# It does 10, 20 and 40 steps in the first three rounds. The rest takes 10 s on 4 GPUs.
@test "a job that has lost its node does not ramp up again" {
    outage gpu-0 30 40
    printf '%s\n' model,gpu_type,num_gpus,steps_per_sec m,gpu,{1\,1,2\,2,3\,3,4\,4} >rates.csv
    printf '%s\n' job_id,num_gpus,min_gpus,max_gpus,model,steps a,4,1,4,m,110 >jobs.csv
    same "$(simulate --cluster 4 --throughputs rates.csv --round 10 --checkpoint 0 \
        --outages outages.csv --policy pollux:ramp=yes jobs.csv | cells end_time)" 50
}

@test "an accepted job that a failure makes late is counted as late, and not as rejected" {
    outage gpu-0 500 510
    printf '%s\n' job_id,num_gpus,duration,deadline a,1,1000,1100 >jobs.csv
    for policy in chronus elasticflow oasis; do
        simulate --cluster 1 --outages outages.csv --policy $policy jobs.csv >results.csv 2>warnings
        same "$(cells end_time <results.csv)" 1510
        contains "$(cat warnings)" "accepted jobs that ended late"
        lacks "$(cat warnings)" "not accepted"
    done
}

@test "chronus promises no lease that begins between two rounds" {
    printf '%s\n' job_id,num_gpus,duration,deadline a,1,100,100 b,1,100,200 >jobs.csv
    same "$(simulate --cluster 1 --decide rounds --policy chronus:lease=100 jobs.csv |
        cells status)" "done rejected"
}

@test "rounds that an overhead lengthens are whole rounds under --decide rounds" {
    printf '%s\n' job_id,num_gpus,duration a,1,1000 b,1,1000 >jobs.csv
    simulate --cluster 1 --decide rounds --overhead 250 --policy max-min jobs.csv >results.csv 2>warnings
    contains "$(cat warnings)" "rounds last 720 s"
}

# The estimate of `a` doubles at 1000, 2000 and 4000. Only then has it more left than `b`.
@test "chronus:refused=wait sees that a job has outlived its estimate" {
    printf '%s\n' job_id,num_gpus,duration,estimate,deadline a,1,100000,1000, b,1,2000,2000, >jobs.csv
    same "$(simulate --cluster 1 --policy chronus:refused=wait:estimate=column:lease=100 jobs.csv |
        cells start_time)" "0 4000"
}

@test "heft tries a fast node that comes after many slow ones" {
    printf '%s\n' job_id,num_gpus,duration,after,after_delay a,1,100,, b,1,100,a,1 >jobs.csv
    same "$(simulate --cluster k80:40x1,v100:1x1 --speed v100=1,k80=0.1 --policy heft jobs.csv |
        cells end_time)" "100 200"
}

# The sum of the speed-ups to the power -3 is 2 on two GPUs each, and 2.02 with three for `a`.
@test "with GLPK too, pollux tells sizes apart at a high fairness" {
    printf '%s\n' model,gpu_type,num_gpus,steps_per_sec up,gpu,{1\,1,2\,2,3\,3} \
        flat,gpu,{1\,1,2\,1.2,3\,1.3} >rates.csv
    printf '%s\n' job_id,num_gpus,min_gpus,max_gpus,model,steps a,1,1,3,up,120 b,1,1,3,flat,120 >jobs.csv
    for solver in auto glpk; do
        same "$(simulate --cluster 4 --throughputs rates.csv --solver $solver \
            --policy pollux:fairness=3 jobs.csv | cells end_time)" "60 100"
    done
}

partitions() { # NODE,TYPE,GPUS,PARTITIONS...
    printf '%s\n' node,gpu_type,num_gpus,partition "$@" >cluster.csv
}

# all_of_admission COLUMNS EXPECTED [FLAG...]
all_of_admission() {
    for policy in chronus elasticflow oasis; do
        same "$policy $(simulate --cluster cluster.csv --policy $policy "${@:3}" jobs.csv |
            cells "$1")" "$policy $2"
    done
}

@test "a deadline is promised only on the GPUs of the job's partition" {
    partitions n1,gpu,1,small n2,gpu,4,large
    printf '%s\n' job_id,num_gpus,duration,deadline,partition a,1,1000,1100,small \
        b,1,1000,1100,small c,1,1000,1100,large >jobs.csv
    all_of_admission status,end_time "done,1000 rejected, done,1000"
}

@test "a partition has no more room than one that contains it" {
    partitions 'n1,gpu,1,small|both' n2,gpu,1,both n3,gpu,4,other
    printf '%s\n' job_id,num_gpus,duration,submit_time,deadline,partition a,2,1000,0,1100,both \
        b,1,1000,1,1100,small c,1,1000,2000,3100,small d,2,1000,2001,3100,both >jobs.csv
    all_of_admission status "done rejected done rejected"
}

# `wide` is on n1 when `own` arrives. With a deadline it moves to n2, and without one just the same.
@test "an accepted job gets its partition's nodes from the jobs of a larger partition" {
    partitions 'n1,gpu,1,small|both' n2,gpu,1,both
    for deadline in 1100 ''; do
        printf '%s\n' job_id,num_gpus,duration,submit_time,deadline,partition \
            "wide,1,1000,0,$deadline,both" own,1,1000,10,1020,small >jobs.csv
        all_of_admission end_time,preemptions "1000,1 1010,0"
    done
}

@test "an accepted job gets its type's GPUs from a job that spans types" {
    printf '%s\n' job_id,submit_time,num_gpus,duration,deadline,span_types,gpu_types \
        wide,0,6,500,,yes, due,100,2,450,600,no,b >jobs.csv
    for policy in chronus elasticflow oasis; do
        same "$(simulate --cluster a:3,b:4 --round 50 --policy $policy jobs.csv |
            cells end_time)" "950 550"
    done
}

# `first` could start at once on both types, and would then hold a GPU that `second` books.
@test "an accepted job does not span to GPUs that another may book" {
    printf '%s\n' job_id,submit_time,num_gpus,duration,deadline,span_types,gpu_types \
        spare,0,1,1000,,no,a first,50,2,400,450,yes, second,100,1,100,200,no,b >jobs.csv
    for policy in chronus elasticflow; do
        same "$(simulate --cluster a:2,b:1 --round 50 --policy $policy jobs.csv |
            cells end_time)" "1400 450 200"
    done
}

@test "maintenance and outages count against the partition that they are in" {
    partitions n1,gpu,1,small n2,gpu,4,large n3,slow,1,small
    printf '%s\n' job_id,num_gpus,duration,submit_time,deadline,partition a,1,1000,10,5000,small >jobs.csv
    printf '%s\n' reservation,nodes,start_time,end_time r,n1,0,9000 >reservations.csv
    outage n1 0 9000
    all_of_admission end_time 1010 --speed gpu=2,slow=1 --reservations reservations.csv
    all_of_admission end_time 1010 --speed gpu=2,slow=1 --outages outages.csv
    outage n2 0 9000
    all_of_admission end_time 510 --speed gpu=2,slow=1 --outages outages.csv
}

@test "a job is not rejected while its partition is down" {
    partitions n1,gpu,1,small n2,gpu,4,large
    printf '%s\n' job_id,num_gpus,duration,submit_time,deadline,partition a,1,1000,10,5000,small >jobs.csv
    outage n1 0 100
    all_of_admission end_time 1100 --outages outages.csv
}

@test "a plan does not keep GPUs idle for a job that has left" {
    printf '%s\n' user,wall_time u,100 >limits.csv
    for job in 'a,1,10000,0,,100,' a,1,10000,0,,,u 'a,1,100,0,10000,,'; do
        printf '%s\n' job_id,num_gpus,duration,submit_time,estimate,cancel_time,user $job \
            b,1,20000,20,,, c,1,30000,30,,, >jobs.csv
        for policy in heft search; do
            same "$(simulate --cluster 1 --limits limits.csv --policy $policy:estimate=column jobs.csv |
                cells start_time)" "0 100 20100"
        done
    done
}

@test "a plan does not wait for the jobs after a cancelled one" {
    printf '%s\n' job_id,num_gpus,duration,submit_time,cancel_time,after a,1,1000,0,100, \
        b,1,1000,0,,a c,1,1000,10,, >jobs.csv
    same "$(simulate --cluster 1 --policy heft jobs.csv | cells job_id,start_time)" "a,0 b, c,100"
}

# `c` is planned after `gang`, which needs the GPU that `a` frees and that of `b`.
@test "a job that starts before its planned time delays no other" {
    printf '%s\n' job_id,num_gpus,duration,submit_time,cancel_time a,1,1000,0,100 b,1,1000,0, \
        gang,2,1000,1, c,1,5000,2, >jobs.csv
    same "$(simulate --cluster 2 --policy heft jobs.csv | cells start_time)" "0 0 1000 2000"
}

# `a` could make way for `b` only by moving to the idle GPU, which is not in its partition.
@test "flow stops no job for a move to another partition" {
    printf '%s\n' job_id,num_gpus,duration,submit_time,gpu_types,partition x,1,9000,0,fast,p \
        a,1,5000,1,,p b,1,5000,3000,slow,p >jobs.csv
    for own in p 'p|also'; do
        partitions n1,fast,1,q "n2,slow,1,$own" n3,fast,1,p
        same "$(simulate --cluster cluster.csv --speed fast=2,slow=1 --policy flow jobs.csv |
            cells start_time,preemptions)" "0,0 1,1 4500,0"
    done
}

@test "lp-round takes the jobs that cannot be on time by submission, and not by row" {
    printf '%s\n' job_id,num_gpus,duration,submit_time,deadline c,1,1000,200,300 b,1,1000,100,200 \
        a,1,1000,0,100 >jobs.csv
    same "$(simulate --cluster 1 --policy lp-round:objective=deadlines jobs.csv | cells start_time)" \
        "2000 1000 0"
}

@test "shockwave plans a partition as it would a cluster of its own" {
    trace-gen --jobs 40 --cluster 4 --load 1.5 --gpus 1 | sed '1s/$/,partition/; 1!s/$/,small/' >jobs.csv
    partitions n1,gpu,4,small
    alone=$(simulate --cluster cluster.csv --policy shockwave jobs.csv | cells status,end_time)
    lacks "$alone" rejected
    partitions n1,gpu,4,small n2,gpu,32,large
    same "$(simulate --cluster cluster.csv --policy shockwave jobs.csv | cells status,end_time)" "$alone"
}

@test "a bound of no late jobs has no sign" {
    printf '%s\n' node,gpu_type,num_gpus,cpus n,a,2,4 >cluster.csv
    printf '%s\n' job_id,num_gpus,cpus,duration,deadline a,1,4,10,10 b,1,4,10,10 >jobs.csv
    contains "$(simulate --cluster cluster.csv --policy optimal:objective=deadlines:orders=no jobs.csv 2>&1)" \
        "none has less than 0:"
}
