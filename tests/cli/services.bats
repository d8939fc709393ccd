# Inference services beside training. A replica completes 10 requests a second and the target is
# 1 s, so one replica (M/M/1) meets it for 1 - e^-(10 - rate) of the requests: 95% up to 7 a second.
load helpers

# demand TIME,RATE...: of the service chat.
demand() {
    { echo service,time,requests_per_sec && printf 'chat,%s\n' "$@"; } >demand.csv
}

# service [COLUMNS CELLS]
service() {
    printf 'service,replica_rate,latency_target%s\nchat,10,1%s\n' "${1:+,$1}" "${2:+,$2}" >services.csv
}

serve() {
    simulate --demand demand.csv --services services.csv "$@" jobs.csv
}

# row_of ID COLUMNS <RESULTS
row_of() {
    awk -F, -v id="$1" 'NR == 1 || $2 == id' | cells "$2"
}

@test "one replica serves on target what M/M/1 gives, and a service is no job to metrics" {
    printf 'job_id,num_gpus,duration\na,1,100\n' >jobs.csv
    demand 0,6 3600,0
    service
    serve --cluster 2 >results.csv
    same "$(row_of chat status,end_time,num_gpus,gpu_seconds,offered_requests <results.csv)" \
        service,3600,1,3600,21600
    near "$(metrics results.csv | cells served_on_target)" "$(awk 'BEGIN { print 1 - exp(-4) }')" 1e-6
    same "$(metrics results.csv | cells jobs,not_done,avg_jct,makespan)" 1,0,100,100
    near "$(metrics results.csv | cells utilization)" "$(awk 'BEGIN { print 3700 / 7200 }')" 1e-6
}

@test "training borrows the trough, is preempted at the peak, and resumes after the delay" {
    printf 'job_id,num_gpus,duration\ntrain,4,2h\n' >jobs.csv
    demand 0,5 1000,10 2000,5 9000,0
    service num_gpus,scale_down_delay 4,300
    serve --cluster 2x4 --reasons reasons.csv >results.csv
    same "$(row_of train end_time,preemptions <results.csv)" "$((7200 + 1300)),1"
    same "$(row_of chat num_gpus,gpu_seconds <results.csv)" "8,$((4 * 9000 + 4 * 1300))"
    same "$(cells start_time,end_time,reason,blocked_by <reasons.csv)" 1000,2300,resources,chat
    same "$(serve --cluster 2x4 --preempted restart | row_of train end_time,lost_time)" 9500,1000
}

@test "a new replica serves only after its start-up, unless it is started ahead" {
    printf 'job_id,num_gpus,duration\na,1,1\n' >jobs.csv
    demand 0,0 1000,2 2000,0
    service min_replicas,startup_time 0,250
    near "$(serve --cluster 2 | metrics | cells served_on_target)" \
        "$(awk 'BEGIN { print 0.75 * (1 - exp(-8)) }')" 1e-6
    service min_replicas,startup_time,lead_time 0,250,250
    serve --cluster 2 >results.csv
    near "$(metrics results.csv | cells served_on_target)" "$(awk 'BEGIN { print 1 - exp(-8) }')" 1e-6
    same "$(row_of chat gpu_seconds <results.csv)" 1250
}

@test "a job of the service's name describes its replicas and its life" {
    printf 'job_id,num_gpus,duration,model,user\nchat,2,600,m,ann\na,1,100,,bob\n' >jobs.csv
    printf 'model,gpu_type,num_gpus,steps_per_sec\nm,gpu,2,20\n' >rates.csv
    demand 0,15
    simulate --cluster 4 --throughputs rates.csv --demand demand.csv jobs.csv >results.csv
    same "$(cells job_id,status,end_time,gpu_seconds,user <results.csv)" \
        "a,done,100,100,bob chat,service,600,1200,ann"
    near "$(metrics results.csv | cells served_on_target)" "$(awk 'BEGIN { print 1 - exp(-5) }')" 1e-6
}

@test "a service ends at the cancel_time of its job" {
    demand 0,2
    service
    local cancel
    for cancel in 400:400,300,600 5000:1100,1000,2000 100:,0,0; do
        printf '%s\n' job_id,submit_time,num_gpus,duration,cancel_time "chat,100,1,1000,${cancel%:*}" >jobs.csv
        same "$(serve --cluster 1 | cells end_time,gpu_seconds,offered_requests)" "${cancel#*:}"
    done
}

@test "replicas take idle GPUs first, then those of the lowest priority and the smallest jobs" {
    printf '%s\n' job_id,num_gpus,duration,priority urgent,4,1h,5 wide,8,1h,0 small,4,1h,0 >jobs.csv
    service num_gpus,min_replicas 4,0
    local expected=("0 0 0" "0 0 1" "0 1 1") replicas
    for replicas in 1 2 3; do
        demand 0,0 100,$((replicas * 10 - 5)) 200,0
        same "$(serve --cluster 5x4 | cells preemptions)" "${expected[replicas - 1]} "
    done
}

@test "a replica spans nodes if it must, and one that is lost with a node is replaced" {
    printf 'job_id,num_gpus,duration\na,1,1\n' >jobs.csv
    printf 'node,start_time,end_time\ngpu-0,400,5000\n' >outages.csv
    demand 0,2 1000,0
    service num_gpus,startup_time 8,100
    serve --cluster 3x4 --outages outages.csv >results.csv
    same "$(row_of chat failures,gpu_seconds <results.csv)" 1,8000
    near "$(metrics results.csv | cells served_on_target)" \
        "$(awk 'BEGIN { print 0.9 * (1 - exp(-8)) }')" 1e-6
}

@test "an overloaded service turns requests away, and says that it lacked GPUs" {
    printf 'job_id,num_gpus,duration\na,1,1\n' >jobs.csv
    demand 0,100 1000,0
    service
    near "$(serve --cluster 1 2>warnings | metrics | cells served_on_target)" "$(awk 'BEGIN {
        for (r = 0; r < 10; r += 0.001) if ((s = r * (1 - exp(r - 10))) > most) most = s
        print most / 100 }')" 1e-6
    contains "$(cat warnings)" 'service "chat" lacked GPUs for its replicas for 100% of its time'
}

@test "replicas count against the power cap, and jobs yield to them" {
    printf 'node,gpu_type,num_gpus,watts\nn,h100,4,500\n' >cluster.csv
    printf 'job_id,num_gpus,duration\na,2,1000\n' >jobs.csv
    demand 0,0 100,2 200,0
    service min_replicas 0
    same "$(serve --cluster cluster.csv --power-cap 1000 | row_of a end_time)" 1100
    same "$(serve --cluster cluster.csv --power-cap 1500 | row_of a end_time)" 1000
}

@test "demand repeats by its period, and the last row lasts as long as the one before" {
    printf 'job_id,num_gpus,duration\na,1,1\n' >jobs.csv
    demand 0,1 12h,3
    service
    same "$(serve --cluster 2 | row_of chat end_time,offered_requests)" 86400,172800
    service period,end_time 1d,7d
    same "$(serve --cluster 2 | row_of chat end_time,offered_requests)" 604800,$((7 * 172800))
}

@test "under every policy the service fares the same, jobs finish, and no GPU is held twice" {
    trace-gen --jobs 8 --rate 30 --gpus 1,2,4 --durations uniform:10m:40m --deadlines 50 |
        cut -d, -f1-4,8,9 >jobs.csv
    demand 0,5 600,55 1500,20 2400,5 3000,0
    service num_gpus 2
    local policies
    policies=$(simulate --list-policies | cut -d, -f1 | grep -vxE 'name|replay|learned|kueue|external|plugin|optimal|lp-round|search' | paste -sd,)
    serve --cluster 4x4@1 --policy "$policies" --timeline timeline.csv >results.csv
    same "$(awk -F, '$2 == "chat" { $1 = ""; print }' results.csv | sort -u | wc -l)" 1
    same "$(awk -F, '$3 == "unfinished"' results.csv)" ""
    same "$(sed 1d timeline.csv | sort -t, -k1,1 -k5,6 -k3,3g | awk -F, '
        { gpu = $1 FS $5 FS $6 } gpu == last && $3 < end && ($2 == "chat" || holder == "chat") { print }
        { last = gpu; end = $4; holder = $2 }')" ""
    contains "$(metrics --series 1h --timeline timeline.csv results.csv)" gpus_in_use
}

@test "several schedulers and sweep see the same service" {
    trace-gen --jobs 40 --rate 60 --gpus 1,2 --durations exp:20m | cut -d, -f1-4 >jobs.csv
    demand 0,5 600,55 1500,5 3000,0
    service
    serve --cluster 2x4 --schedulers 3 --decision-delay 5 | metrics >several.csv
    sweep --cluster 2x4 --demand demand.csv --services services.csv jobs.csv >swept.csv
    same "$(cells jobs <several.csv)" 40
    near "$(cells served_on_target <swept.csv)" "$(cells served_on_target <several.csv)" 1e-6
}

@test "faults in the tables are named with their lines" {
    printf 'job_id,num_gpus,duration\na,1,1\n' >jobs.csv
    service
    demand 0,1 60,2 60,3
    refuses 1 "demand.csv:4: requests_per_sec: line 3 gives another value" serve --cluster 2
    printf 'service,time,requests_per_sec\nchta,0,1\n' >demand.csv
    refuses 1 'demand.csv:2: service: services.csv has no row for "chta"; did you mean "chat"?' \
        serve --cluster 2
    demand 0,1 60,0
    service target_share 99
    refuses 1 "services.csv:2: target_share: expected a share below 1" serve --cluster 2
    service gpu_types h100
    refuses 1 'services.csv:2: gpu_types: the cluster has no "h100"' serve --cluster 2
    service period,end_time 61,36000d
    refuses 1 "services.csv:2: period: the repeats pass the limit" serve --cluster 2
    contains "$(simulate --cluster 2 --demand demand.csv jobs.csv 2>&1)" "without --services"
}

@test "a service has no place in a graph of jobs" {
    demand 0,5 3600,0
    service
    printf 'job_id,num_gpus,duration,after\nchat,1,600,\nb,1,10,chat\n' >jobs.csv
    refuses 1 'jobs.csv:3: after: "chat" is a service' serve --cluster 4
    printf 'job_id,num_gpus,duration,after\nchat,1,600,b\nb,1,10,\n' >jobs.csv
    refuses 1 'jobs.csv:2: after: "chat" is a service' serve --cluster 4
}

@test "a replica preempts the job of the lowest priority, whatever its GPU type" {
    demand 10,1 500,0
    service
    printf '%s\n' job_id,num_gpus,duration,priority,gpu_types high,1,1000,9,v100 low,1,1000,0,a100 >jobs.csv
    contains "$(serve --cluster v100:1,a100:1 | cells job_id,end_time)" "high,1000 low,1490"
}

@test "a replica on several nodes preempts on the type where that does least harm" {
    demand 10,1 500,0
    service num_gpus 8
    local header=job_id,num_gpus,duration,priority,gpu_types cluster
    printf '%s\n' $header high,8,1000,9,v100 low,8,1000,0,a100 >jobs.csv
    for cluster in v100:2x4,a100:2x4 v100:1x8,a100:2x4 v100:2x4,a100:1x8; do
        same "$(serve --cluster $cluster | cells end_time)" "1000 1490 500"
    done

    # A gang's GPUs count once, however many of the replica's nodes it is on.
    printf '%s\n' $header a,4,1000,0,v100 b,4,1000,0,v100 gang,6,1000,0,a100 >jobs.csv
    same "$(serve --cluster v100:2x4,a100:2x4 | cells end_time)" "1000 1000 1490 500"
}

@test "replicas that start together all preempt where the priority is lowest" {
    demand 0,0 100,12 200,0
    service min_replicas 0
    printf '%s\n' job_id,num_gpus,duration,priority high1,1,1000,9 high2,1,1000,9 low1,1,1000,0 \
        low2,1,1000,0 >jobs.csv
    same "$(serve --cluster 2x2 | cells end_time)" "1000 1000 1100 1100 200"
}

@test "a replica preempts no job that it can do without" {
    demand 0,0 100,2 200,0
    service min_replicas,num_gpus 0,4
    printf '%s\n' job_id,num_gpus,duration a,1,1000 b,1,1000 c,1,1000 d,5,1000 >jobs.csv
    same "$(serve --cluster 8 --preempted restart | cells end_time)" "1000 1000 1000 1200 200"

    # The small fractions go first, but only the two on one GPU are in the way.
    service min_replicas 0
    printf '%s\n' job_id,num_gpus,duration a,0.7,1000 b,0.3,1000 c,0.7,1000 d,0.3,1000 >jobs.csv
    same "$(serve --cluster 2 --preempted restart | cells end_time)" "1000 1000 1200 1200 200"
}

@test "a replica takes the fullest node of any type that the power cap allows" {
    demand 0,0 100,2 2000,0
    service min_replicas 0
    printf '%s\n' job_id,submit_time,num_gpus,duration,gpu_types a,0,7,1000,a100 b,200,8,100,v100 >jobs.csv
    same "$(serve --cluster v100:8,a100:8 | row_of b start_time)" 200

    printf '%s\n' node,gpu_type,num_gpus,watts hungry,h100,1,700 frugal,h100,1,350 >cluster.csv
    printf 'job_id,num_gpus,duration\na,1,1\n' >jobs.csv
    same "$(serve --cluster cluster.csv --power-cap 400 | row_of chat gpu_seconds)" 1900
}

@test "a replica is divided evenly, and its smaller parts may preempt on smaller nodes" {
    printf '%s\n' node,gpu_type,num_gpus a,h100,4 b,h100,3 c,h100,3 >cluster.csv
    printf 'job_id,num_gpus,duration\na,1,1000\n' >jobs.csv
    demand 0,0 100,2 200,0
    service min_replicas,num_gpus 0,10
    same "$(serve --cluster cluster.csv | cells gpu_seconds,end_time)" "1000,1100 1000,200"
}

@test "a service keeps to its job's types and partition, even if no replica fits there" {
    printf '%s\n' node,gpu_type,num_gpus,partition a,h100,2,p b,v100,8,p >cluster.csv
    demand 0,2
    service
    local asked
    for asked in 4,h100,p 1,a100,p 1,,q; do
        printf '%s\n' job_id,duration,num_gpus,gpu_types,partition "chat,100,$asked" >jobs.csv
        same "$(serve --cluster cluster.csv 2>warnings | cells gpu_seconds,on_target_requests)" 0,0
        contains "$(cat warnings)" 'service "chat" lacked GPUs'
    done
    service partition p
    same "$(serve --cluster cluster.csv | cells gpu_seconds)" 100
}

@test "under a power cap too, a replica preempts no job that it can do without" {
    printf 'node,gpu_type,num_gpus,watts\nn,h100,16,100\n' >cluster.csv
    printf '%s\n' job_id,num_gpus,duration a,1,1000 b,1,1000 c,1,1000 d,5,1000 >jobs.csv
    demand 0,0 100,2 200,0
    service min_replicas,num_gpus 0,4
    same "$(serve --cluster cluster.csv --power-cap 800 --preempted restart | cells end_time)" \
        "1000 1000 1000 1200 200"
}

@test "a replica keeps off the node of an exclusive job, or preempts that job" {
    service
    demand 100,1 200,0
    local gpus
    for gpus in 1 0; do
        printf '%s\n' job_id,num_gpus,duration,exclusive whole,$gpus,1000,yes >jobs.csv
        serve --cluster 2x4 --timeline timeline.csv >results.csv
        same "$(row_of whole node <timeline.csv),$(row_of chat node <timeline.csv)" gpu-0,gpu-1
        same "$(serve --cluster 1x4 | row_of whole preemptions,end_time)" 1,1100
    done
}
