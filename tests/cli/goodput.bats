# Checkpoint and restart costs, spare nodes, stragglers and spot nodes. Every expected time is
# worked out in the test.
load helpers

ten_hours() {
    printf 'job_id,num_gpus,duration\na,%s,10h\n' "${1:-4}" >jobs.csv
}

# outages NODE,START,END[,STATE]...
outages() {
    printf '%s\n' node,start_time,end_time,state "$@" >outages.csv
}

@test "a job saves after each interval of work, and not at its end" {
    printf 'job_id,num_gpus,duration\nlong,4,10h\nshort,4,30m\n' >jobs.csv
    simulate --cluster 8 --checkpoint 1h --checkpoint-cost 60 jobs.csv >results.csv
    same "$(cells end_time,useful_gpu_seconds <results.csv)" "$((36000 + 9 * 60)),144000 1800,7200"
    near "$(metrics results.csv | cells goodput)" "$(awk 'BEGIN { print 37800 / 38340 }')" 1e-5
    lacks "$(simulate --cluster 8 --checkpoint 1h jobs.csv | metrics)" goodput
}

@test "a save takes the longer, the larger the model" {
    printf 'job_id,num_gpus,duration,model\nsmall,64,90m,llama3-8b\nlarge,64,90m,llama3-70b\n' >jobs.csv
    read -r small large <<<"$(simulate --cluster h100:16x8 --checkpoint 1h --checkpoint-gbps 80 jobs.csv |
        cells end_time)"
    # A parameter has 12 to 16 bytes of state, and 10 GB are written each second.
    near "$small" $((5400 + 8 * 14 / 10)) 3
    near "$large" $((5400 + 70 * 14 / 10)) 16
}

@test "a failure undoes what came after the last finished save, and the restart has its cost" {
    ten_hours
    local flags=(--cluster 1x4 --checkpoint 1h --checkpoint-cost 60 --outages outages.csv
        --overhead 30 --restart-cost 100 jobs.csv)
    outages gpu-0,5000,6000,
    same "$(simulate "${flags[@]}" | cells end_time,lost_time,useful_gpu_seconds)" \
        "$((6000 + 130 + 9 * 3600 + 8 * 60)),$((5000 - 3660)),144000"
    outages gpu-0,3630,6000, # in the middle of the first save
    same "$(simulate "${flags[@]}" | cells end_time,lost_time,useful_gpu_seconds)" \
        "$((6000 + 130 + 10 * 3600 + 9 * 60)),3630,144000"
}

@test "a preempted job pays for its save, or under restart loses its unsaved work" {
    printf 'job_id,num_gpus,duration,submit_time\nlong,4,3h,0\nshort,4,100,1000\n' >jobs.csv
    local flags=(--cluster 4 --policy srtf --checkpoint 2h --checkpoint-cost 60 jobs.csv)
    same "$(simulate "${flags[@]}" | cells end_time)" "$((10800 + 100 + 60 + 60)) 1100"
    same "$(simulate "${flags[@]}" --preempted restart | cells end_time,useful_gpu_seconds)" \
        "$((1100 + 10800 + 60)),43200 1100,400"
}

@test "auto saves at Young's interval for each job's own number of nodes" {
    # sqrt(2 * 60 s * 1000 d / nodes) is 101,823 s on one node and 50,912 s on four.
    printf 'job_id,num_gpus,duration\none,8,10d\nfour,32,10d\n' >jobs.csv
    same "$(simulate --cluster 5x8 --mtbf 1000d --checkpoint auto --checkpoint-cost 60 jobs.csv |
        cells failures,end_time)" "0,$((864000 + 8 * 60)) 0,$((864000 + 16 * 60))"
}

# The node is reclaimed twice in 10^6 s, so Young's interval for a save of 1 s is 1,000 s.
@test "auto counts the listed reclaims whose notice is too short for a save" {
    printf 'job_id,num_gpus,duration\na,4,10500\n' >jobs.csv
    outages gpu-0,400000,400100,reclaimed gpu-0,999900,1000000,reclaimed
    local run=(simulate --cluster 2x4 --checkpoint auto --checkpoint-cost 1 --outages outages.csv jobs.csv)
    same "$("${run[@]}" --spot-notice 0 | cells end_time)" 10510
    same "$("${run[@]}" --spot-notice 1 | cells end_time)" 10500
}

# Two nodes fail twice in 500,000 s, so Young's interval for a save of 1 s is 1,000 s.
@test "auto takes the same rate from the outages however long they last" {
    printf 'job_id,num_gpus,duration\na,4,10500\n' >jobs.csv
    local end
    for end in 500100 3650d; do
        outages gpu-0,200000,200100, "gpu-1,500000,$end,down"
        same "$(simulate --cluster 2x4 --checkpoint auto --checkpoint-cost 1 --outages outages.csv \
            jobs.csv | cells end_time)" 10510
    done
}

@test "goodput under random failures is what Daly's formula gives" {
    # A failure every M = 4 h, saves of d = 5 min every t = 1 h, and restarts of R = 10 min.
    printf 'job_id,num_gpus,duration\na,32,2000d\n' >jobs.csv
    near "$(simulate --cluster 4x8 --mtbf 16h --repair 1 --checkpoint 1h --checkpoint-cost 5m \
        --restart-cost 10m jobs.csv | metrics | cells goodput)" \
        "$(awk 'BEGIN { M = 14400; print 3600 / (M * exp(600 / M) * (exp(3900 / M) - 1)) }')" 0.005
}

@test "a spare takes a failed node's place, and a repaired node becomes a spare unless one is short" {
    printf 'job_id,num_gpus,duration\nwide,8,10h\nsmall,4,1h\ntoo_wide,12,1h\n' >jobs.csv
    outages gpu-0,3600,7200, gpu-1,10800,100000,
    simulate --cluster 3x4 --spare-nodes 1 --checkpoint 0 --outages outages.csv \
        --timeline timeline.csv jobs.csv >results.csv 2>warnings
    same "$(cells status,start_time,end_time <results.csv)" \
        "done,0,36000 done,36000,39600 rejected,,"
    contains "$(cat warnings)" "rejected 1 jobs that do not fit on the nodes that --spare-nodes leaves"
    same "$(awk -F, '$2 == "wide" { print $3, $5 }' timeline.csv | sort -u | sort -n | xargs)" \
        "0 gpu-0 0 gpu-1 3600 gpu-1 3600 gpu-2 10800 gpu-0 10800 gpu-2"

    ten_hours 8
    outages gpu-0,100,5000, gpu-1,200,9000,
    same "$(simulate --cluster 3x4 --spare-nodes 1 --checkpoint 0 --outages outages.csv jobs.csv |
        cells end_time)" $((36000 + 5000 - 200))
}

@test "a spare does not replace a node that has more GPUs, more memory or another partition" {
    printf '%s\n' job_id,num_gpus,memory_gb,partition,duration a,8,500,p,1000 >jobs.csv
    outages first,100,200,
    local spare
    for spare in 4,500,p 8,250,p 8,500,q; do
        printf '%s\n' node,gpu_type,num_gpus,memory_gb,partition first,a100,8,500,p \
            "spare,a100,$spare" >cluster.csv
        same "$(simulate --cluster cluster.csv --spare-nodes 1 --outages outages.csv jobs.csv \
            2>warnings | cells status,end_time)" done,1200
        contains "$(cat warnings)" 'no spare can take the place of node "first"'
    done
}

@test "a spare does not replace a node whose reservation is still to come" {
    printf '%s\n' job_id,submit_time,num_gpus,duration,user,reservation first,0,1,1,bob, \
        named,500,4,100,ann,course wide,200000,8,100,bob, >jobs.csv
    printf '%s\n' reservation,start_time,end_time,nodes,users course,1000,100000,gpu-0,ann >reserved.csv
    outages gpu-0,100,200, gpu-0,150000,300000,
    local run=(simulate --cluster 3x4 --spare-nodes 1 --reservations reserved.csv jobs.csv)
    same "$("${run[@]}" --outages outages.csv | cells start_time)" "0 1000 200000"
    sed -i s/gpu-0/gpu-2/ reserved.csv
    contains "$("${run[@]}" 2>&1)" 'node "gpu-2" is a spare, so the jobs of reservation "course"'
}

@test "a straggler, listed or random, slows the whole of each job that it is part of" {
    printf 'job_id,num_gpus,duration\ngang,8,10h\nother,4,10h\n' >jobs.csv
    outages gpu-1,3600,7200,slow
    simulate --cluster 3x4 --outages outages.csv --straggler-speed 0.25 jobs.csv >results.csv
    same "$(cells end_time,failures,useful_gpu_seconds <results.csv)" \
        "$((36000 + 2700)),0,288000 36000,0,144000"

    # Each of 4 nodes is slow for 1 h in 10, so all are healthy for 0.9^4 of the time.
    printf 'job_id,num_gpus,duration\na,32,1000d\n' >jobs.csv
    near "$(simulate --cluster 4x8 --stragglers 9h jobs.csv | metrics | cells goodput)" \
        "$(awk 'BEGIN { print 0.5 + 0.5 * 0.9 ^ 4 }')" 0.005
}

@test "a job on a reclaimed node keeps its work only if the notice is time enough to save" {
    ten_hours
    outages gpu-0,1000,2000,reclaimed
    local flags=(--cluster 1x4 --outages outages.csv --checkpoint-cost 90 jobs.csv)
    same "$(simulate "${flags[@]}" | cells end_time,failures,preemptions,lost_time)" \
        "$((36000 + 1000 + 90)),0,1,0"
    same "$(simulate "${flags[@]}" --spot-notice 30 | cells end_time,failures,lost_time)" \
        "38000,1,1000"
}

@test "only spot nodes are taken back, at the rate given" {
    printf 'node,gpu_type,num_gpus,spot\nown,h100,8,no\nrented,h100,8,yes\n' >cluster.csv
    printf 'job_id,num_gpus,duration\na,8,1001d\nb,8,1000d\n' >jobs.csv
    for cluster in cluster.csv 'h100:2x8 --spot-nodes 1'; do
        # shellcheck disable=SC2086
        simulate --cluster $cluster --spot-life 12h --spot-return 1 jobs.csv >results.csv
        read -r own rented <<<"$(cells preemptions <results.csv)"
        same "$own" 0
        near "$rented" 2000 150
    done
}

@test "sweep compares intervals by goodput" {
    ten_hours
    same "$(sweep --cluster 4 --checkpoint-cost 1h --set checkpoint=2h,5h jobs.csv |
        cells goodput)" "0.7142857 0.9090909"
}

@test "settings that make no sense are refused" {
    ten_hours
    refuses 2 "cannot have a cost" simulate --cluster 4 --checkpoint 0 --checkpoint-cost 1 jobs.csv
    refuses 2 "would leave no node" simulate --cluster 2x4 --spare-nodes 2 jobs.csv
    refuses 2 "from 0.001 to 1" simulate --cluster 4 --stragglers 1d --straggler-speed 2 jobs.csv
    contains "$(simulate --cluster 4 --checkpoint auto jobs.csv 2>&1)" "no failures to go by"
    contains "$(simulate --cluster 4 --spot-life 1d jobs.csv 2>&1)" "no node is a spot node"
}

@test "the preset acme runs whole on a large cluster, and 2% of its jobs take 32 GPUs or more" {
    trace-gen --preset acme --jobs 5000 --load 0.7 --cluster a100:256x8 |
        simulate --cluster a100:256x8 >results.csv
    same "$(metrics results.csv | cells jobs,not_done)" 5000,0
    near "$(cells num_gpus <results.csv | tr ' ' '\n' | awk '$1 >= 32' | wc -l)" 107 30
}

@test "a flag that changes nothing, and a goodput that was not measured, are explained" {
    printf 'job_id,num_gpus,duration\na,1,2h\n' >jobs.csv
    contains "$(simulate --cluster 1 --checkpoint 1h --checkpoint-gbps 10 jobs.csv 2>&1)" \
        "--checkpoint-gbps: no job's model has a shape"
    simulate --cluster 1 jobs.csv >results.csv
    refuses 2 "if given --checkpoint-cost" metrics --columns goodput results.csv
    same "$(simulate --cluster 1 --checkpoint-cost 0 jobs.csv | metrics --columns goodput 2>&1 | cells goodput)" 1
}

@test "a job whose shape or partition needs a spare node is rejected, and blocks nobody" {
    printf '%s\n' node,gpu_type,num_gpus,partition a,v100,4,p b,v100,4,p 'c,v100,4,p|q' >cluster.csv
    printf '%s\n' job_id,num_gpus,duration,nodes,partition shape,3,100,3,p last,1,100,,q fits,1,100,,p >jobs.csv
    same "$(simulate --cluster cluster.csv --spare-nodes 1 jobs.csv | cells status)" "rejected rejected done"
}

# At 360 s, a restart of 600 s would leave `a` three eighths of twice its speed.
@test "pollux counts the time of a save against a change of size" {
    printf '%s\n' job_id,num_gpus,min_gpus,max_gpus,duration a,1,1,2,700 b,1,1,1,10 >jobs.csv
    same "$(simulate --cluster 2 --policy pollux:ramp=no --checkpoint-cost 600 jobs.csv |
        cells end_time,preemptions)" "700,0 10,0"
}

# Two cheap hours lie an hour apart. Pausing between them saves 0.3, and an hour's save costs 0.4.
@test "time-shift counts the time of a save against a pause" {
    printf '%s\n' node,gpu_type,num_gpus,watts n,h100,1,1000 >cluster.csv
    printf '%s\n' time,price_per_kwh 0,0.1 1h,0.4 2h,0.1 3h,0.5 >tariff.csv
    printf '%s\n' job_id,num_gpus,duration,deadline a,1,2h,9h >jobs.csv
    local run=(simulate --cluster cluster.csv --tariff tariff.csv --policy time-shift:pause=yes jobs.csv)
    same "$("${run[@]}" | cells cost,preemptions)" 0.2,1
    same "$("${run[@]}" --checkpoint-cost 1h | cells cost,preemptions)" 0.5,0
}
