# --limits, --entities, --preempted and draining, on cases small enough to work out by hand.

load helpers

# starts CLUSTER OPTION...: the start times of jobs.csv under sjf, which takes equal jobs in order.
starts() {
    simulate --policy sjf --cluster "$@" jobs.csv | cells start_time
}

@test "each user has a limit of their own, and a named row replaces it" {
    printf '%s\n' job_id,num_gpus,duration,user a,4,10,ann b,4,10,ann c,4,10,bob d,4,10,bob e,4,10, >jobs.csv
    printf '%s\n' user,gpus '*,4' >limits.csv
    same "$(starts 32 --limits limits.csv)" "0 10 0 10 0"
    echo bob,8 >>limits.csv
    same "$(starts 32 --limits limits.csv)" "0 10 0 0 0"
}

@test "CPUs, memory and running jobs are limited by class, partition and entity" {
    printf '%s\n' job_id,num_gpus,duration,cpus,memory_gb,class,partition,entity \
        a,1,10,6,1,x,, b,1,10,6,1,x,, c,1,10,1,40,,p, d,1,10,1,40,,p, e,1,10,1,1,,,org/s \
        f,1,10,1,1,,,org/t >jobs.csv
    printf '%s\n' class,partition,entity,cpus,memory_gb,running_jobs x,,,10,, ,p,,,64, ,,org,,,1 >limits.csv
    same "$(starts 8 --limits limits.csv)" "0 10 0 10 0 10"
}

@test "a limit on one GPU type sends the next job to another" {
    printf '%s\n' job_id,num_gpus,duration a,2,100 b,2,100 >jobs.csv
    printf '%s\n' gpu_type,gpus h100,2 >limits.csv
    same "$(simulate --cluster h100:8,v100:8 --speed h100=2,v100=1 --limits limits.csv jobs.csv | cells end_time)" "50 100"
}

@test "a job above a limit is rejected, and one that reaches its wall time is stopped" {
    printf '%s\n' job_id,num_gpus,duration,estimate wide,8,10, stated,1,10,7200 long,1,5000, \
        exact,1,3600, >jobs.csv
    printf '%s\n' gpus,wall_time 4,1h >limits.csv
    simulate --cluster 8 --limits limits.csv jobs.csv >results.csv 2>errors
    same "$(cells status,end_time <results.csv)" "rejected, rejected, timeout,3600 done,3600"
    contains "$(cat errors)" 'rejected 2 jobs that alone are above a quota or limit, such as "wide" (line 2)'
    same "$(metrics results.csv | cells jobs,not_done)" 1,3
}

@test "an entity borrows up to its limit, and only what others lend" {
    printf '%s\n' job_id,num_gpus,duration,entity a,4,10,x b,4,10,x c,4,10,x d,4,10,x >jobs.csv
    printf '%s\n' entity,quota_gpus,borrow_gpus,lend_gpus x,4,, y,12,, >entities.csv
    same "$(starts 16 --entities entities.csv)" "0 10 20 30"
    printf '%s\n' entity,quota_gpus,borrow_gpus,lend_gpus x,4,8, y,12,, >entities.csv
    same "$(starts 16 --entities entities.csv)" "0 0 0 10"
    printf '%s\n' entity,quota_gpus,borrow_gpus,lend_gpus x,4,8, y,12,,4 >entities.csv
    same "$(starts 16 --entities entities.csv)" "0 0 10 10"
}

@test "several schedulers count against one limit" {
    printf '%s\n' job_id,num_gpus,duration a,1,10 b,1,10 >jobs.csv
    printf '%s\n' running_jobs 1 >limits.csv
    same "$(starts 8 --limits limits.csv --schedulers 2)" "0 10"
}

@test "a preempted job keeps its work, or goes back to its last checkpoint" {
    printf '%s\n' job_id,submit_time,num_gpus,duration long,0,1,100 short,50,1,10 >jobs.csv
    ends() { simulate --cluster 1 --policy srtf "$@" jobs.csv | cells end_time; }
    same "$(ends --preempted resume)" "110 60"
    same "$(ends --preempted restart)" "160 60"
    same "$(ends --preempted restart --checkpoint 20)" "120 60"
}

@test "a draining node keeps its job and takes no other" {
    printf '%s\n' job_id,submit_time,num_gpus,duration a,0,1,1000 b,20,1,10 >jobs.csv
    printf '%s\n' node,start_time,end_time,state gpu-0,10,2000,drain >outages.csv
    same "$(simulate --cluster 2 --outages outages.csv --policy fifo,max-min jobs.csv |
        cells start_time,end_time,preemptions)" "0,1000,0 2000,2010,0 0,1000,0 2000,2010,0"
}

@test "a bad limit names its file, line and cause" {
    printf '%s\n' job_id,num_gpus,duration a,1,10 >jobs.csv
    printf '%s\n' user,gpus ann,4 bob,-1 >limits.csv
    refuses 1 "limits.csv:3: gpus:" simulate --cluster 1 --limits limits.csv jobs.csv
    printf '%s\n' user,max ann,4 >limits.csv
    refuses 1 'missing column "gpus"' simulate --cluster 1 --limits limits.csv jobs.csv
    printf '%s\n' entity,lend_gpus x,4 >entities.csv
    refuses 1 "entities.csv:2: lend_gpus: it needs a quota_gpus" \
        simulate --cluster 1 --entities entities.csv jobs.csv
}

@test "jobs that fit together are no overload, however closely they arrive" {
    printf '%s\n' job_id,submit_time,num_gpus,duration a,0,2,9000 b,1,2,9000 c,2,2,9000 >jobs.csv
    same "$(starts 6 2>errors)" "0 1 2"
    same "$(wc -c <errors)" 0
}

@test "a job that always fails before it saves is given up, and the others go on" {
    printf '%s\n' job_id,num_gpus,duration huge,64,60d next,1,60 >jobs.csv
    simulate --cluster a100:70x1 --mtbf 3d --repair 60 jobs.csv >results.csv 2>errors
    same "$(cells status <results.csv)" "unfinished done"
    contains "$(cat errors)" "give --checkpoint"
    same "$(simulate --cluster a100:70x1 --mtbf 3d --repair 60 --checkpoint 20m jobs.csv |
        cells status)" "done done"
}

@test "a power cap that allows a whole GPU allows its seven slices" {
    printf '%s\n' node,gpu_type,num_gpus,watts,idle_watts,mig n,a100,1,300,0,yes >cluster.csv
    { echo job_id,num_gpus,duration; seq -f 's%g,0.14,100' 7; } >jobs.csv
    same "$(simulate --cluster cluster.csv --power-cap 300 jobs.csv | cells start_time)" "0 0 0 0 0 0 0"
}

@test "an exclusive job under a limit on nodes is not drawn to nodes that are in use" {
    printf '%s\n' node,gpu_type,num_gpus n1,gpu,4 n2,gpu,4 n3,gpu,4 >cluster.csv
    printf '%s\n' job_id,submit_time,num_gpus,duration,user,exclusive a,0,1,100,bob, b,1,4,10,ann,yes >jobs.csv
    printf '%s\n' user,nodes ann,1 >limits.csv
    same "$(starts cluster.csv --limits limits.csv --placer spread)" "0 1"
}

@test "a job borrows if its cells would lie on more nodes than its limit allows" {
    printf '%s\n' node,gpu_type,num_gpus n1,gpu,2 n2,gpu,2 n3,gpu,4 >cluster.csv
    printf '%s\n' job_id,num_gpus,duration,user a,4,10,ann >jobs.csv
    printf '%s\n' user,nodes ann,1 >limits.csv
    same "$(starts cluster.csv --limits limits.csv --placer hived:cells=ann/2x2/bob/1x4 2>warnings)" 0
    contains "$(cat warnings)" "borrow idle GPUs"
}

@test "a borrower that spans types gives up its room under a limit on any of them" {
    printf '%s\n' job_id,submit_time,num_gpus,duration,span_types,gpu_types,user wide,0,6,5000,yes,,ann \
        short,100,1,50,no,b,bob >jobs.csv
    printf '%s\n' gpu_type,gpus b,3 >limits.csv
    same "$(simulate --cluster a:3,b:4 --speed a=1,b=2 --limits limits.csv --policy priority:user_quota=2:borrow=yes jobs.csv |
        cells start_time)" "0 100"
}

@test "--set adds a QOS that another is to preempt" {
    mkdir site
    printf '%s\n' node,gpu_type,num_gpus n1,gpu,4 >site/cluster.csv
    printf '%s\n' name,value format_version,1 PreemptType,preempt/qos PreemptMode,CANCEL >site/settings.csv
    printf '%s\n' job_id,submit_time,num_gpus,duration,class a,0,4,100,low b,5,2,10,high >jobs.csv
    simulate --site site --policy slurm --set qos.high.Preempt=low,spot jobs.csv >results.csv 2>notes
    same "$(cells status <results.csv)" "cancelled done"
    contains "$(cat notes)" '--set adds the QOS "spot"'
}

# `short` needs n2 and n3, so ann must also give up n1, which has too few CPUs to be of use.
@test "a job that preempts may take the place of its user's job under a limit on nodes" {
    printf '%s\n' node,gpu_type,num_gpus,cpus n1,gpu,1,2 n2,gpu,1,4 n3,gpu,1,4 n4,gpu,2,8 >cluster.csv
    printf '%s\n' job_id,submit_time,num_gpus,cpus,duration,user,nodes long,0,1,1,900,ann, mid,1,1,1,500,bob, \
        first,2,2,8,50,cy,1 short,3,2,8,100,ann, >jobs.csv
    printf '%s\n' user,nodes ann,2 >limits.csv
    same "$(simulate --cluster cluster.csv --limits limits.csv --policy srtf --placer first-fit jobs.csv |
        cells start_time)" "0 1 2 3"
}
