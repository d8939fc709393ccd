#!/usr/bin/env bats
# The columns nodes, gpus_per_node and span_types, and their flags.

load helpers

jobs_with() {
    printf '%s\n' "job_id,num_gpus,duration,$1" "${@:2}" >jobs.csv
}

# ignored WARNING: jobs.csv gets this warning, and job a runs at once for 10 s.
ignored() {
    simulate --cluster 4x4 jobs.csv >results.csv 2>err
    contains "$(cat err)" "$1"
    same "$(cells job_id,end_time <results.csv | cut -d' ' -f1)" a,10
}

@test "a shape that contradicts num_gpus gets a warning, and no job gets a shape" {
    jobs_with nodes,gpus_per_node a,8,10,1,8 b,8,1,3,4
    ignored "jobs.csv:3: nodes: 3 times gpus_per_node is 12, but num_gpus is 8; no job"
    same "$(cells nodes,gpus_per_node <results.csv)" "1,8 3,4"
    jobs_with gpus_per_node a,8,10,8 b,1,1,8
    ignored "jobs.csv:3: gpus_per_node: expected a whole number that divides num_gpus"
    jobs_with gpus_per_node a,8,10,8 b,8,1,a100:4
    ignored 'got "a100:4"'
    jobs_with nodes a,8,10,1 b,2,1,3
    ignored "jobs.csv:3: nodes: 3 nodes need a GPU each"
    jobs_with nodes a,8,10,1 b,2,1,1.5
    ignored "jobs.csv:3: nodes: expected a whole number"
}

@test "span_types and suspended_time in other senses only pass through" {
    jobs_with span_types a,8,10,yes 'b,2,1,x|y'
    ignored 'jobs.csv:3: span_types: expected yes or no, got "x|y"; the whole column is ignored'
    same "$(simulate --cluster x:4,y:4 jobs.csv 2>err | cells status)" "rejected done"
    for when in 2024-05-01T10:00:00 1714557600 never; do
        jobs_with suspended_time a,8,10,5 "b,2,1,$when"
        ignored "jobs.csv:3: suspended_time: expected a duration"
        same "$(cells suspended_time <results.csv)" "5 $when"
    done
}

@test "cancel_time may be a date, and in another sense only passes through" {
    jobs_with submit_time,cancel_time 'a,1,900,2025-01-31 09:00,2025-01-31 09:05' 'b,1,900,2025-01-31 09:00,NA'
    same "$(simulate --cluster 2 jobs.csv | cells status,gpu_seconds)" "cancelled,300 done,900"
    jobs_with cancel_time a,8,10,5 b,2,1,never
    ignored "jobs.csv:3: cancel_time: expected a time"
    jobs_with submit_time,cancel_time a,8,10,0,0 b,2,1,7,0
    ignored "jobs.csv:3: cancel_time: it is before submit_time"
}

@test "a column nodes that holds names gives no shapes, and passes through" {
    jobs_with nodes a,8,1,gpu17 'b,1,1,gpu[1-2]'
    same "$(simulate --cluster 2x4 jobs.csv 2>err | cells status,nodes)" "done,gpu17 done,gpu[1-2]"
    same "$(cat err)" ""
    jobs_with nodes a,8,1,1 b,1,1,17 'c,8,1,17;18'
    same "$(simulate --cluster 2x4 jobs.csv 2>err | cells status,nodes)" "done,1 done,17 done,17;18"
    contains "$(cat err)" "jobs.csv:4: nodes: this is no number"
}

@test "a shape that no nodes can give is rejected, unless shapes are ignored" {
    jobs_with nodes,gpus_per_node a,8,1,,8 b,3,1,3, c,0,1,3, d,2,1,2,
    same "$(simulate --cluster 2x4 jobs.csv 2>err | cells status)" "rejected rejected rejected done"
    contains "$(cat err)" "3 for nodes or gpus_per_node that the cluster cannot give"
    same "$(simulate --cluster 2x4 --ignore-shapes jobs.csv | cells status)" "done done done done"
    same "$(simulate --cluster 8 jobs.csv 2>err | cells status)" "done done done done"
    contains "$(cat err)" "the cluster has no nodes"
}

@test "place keeps shapes, and spans types" {
    jobs_with nodes a,3,1,2 cpu,0,1,2
    same "$(place --cluster 2x4 jobs.csv 2>err | cells job_id,node)" "a,gpu-0 a,gpu-0 a,gpu-1 cpu,gpu-0 cpu,gpu-1"
    jobs_with user a,3,1,ann
    same "$(place --cluster x:2,y:2 --span-types jobs.csv 2>err | cells gpu_type)" "x x y"
}

@test "with --span-types a job larger than any type runs at the slowest one's speed" {
    jobs_with user a,8,600,ann
    same "$(simulate --cluster x:4,y:4 --speed x=4,y=2 jobs.csv 2>err | cells status)" rejected
    same "$(simulate --cluster x:4,y:4 --speed x=4,y=2 --span-types jobs.csv | cells end_time)" 300
}

@test "dispatch runs a CPU job once on each of its nodes" {
    # shellcheck disable=SC2016
    printf '%s\n' job_id,num_gpus,nodes,command 'a,0,2,echo $GPUSCHED_NODE >>ran' >jobs.csv
    same "$(dispatch --cluster 3x1 --state state jobs.csv | cells status)" "done"
    same "$(sort ran | xargs)" "gpu-0 gpu-1"
}

@test "place keeps the shapes and span_types that come through an allocation" {
    jobs_with nodes,span_types a,2,10,2, b,6,10,,yes
    allocate --cluster x:2x2,y:2x2 --speed x=1,y=1 jobs.csv >allocation.csv
    place --cluster x:2x2,y:2x2 --rounds 8 --fill allocation.csv >placed.csv
    same "$(awk -F, '$2 == "a" { print $1, $3 }' placed.csv | sort | uniq -c | awk '{ print $1 }' | sort -u)" 1
    same "$(awk -F, '$2 == "b" { print $1 }' placed.csv | uniq -c | awk '{ print $1 }' | sort -u)" 6
}

@test "a job that spans types is preempted for any of them" {
    printf '%s\n' node,gpu_type,num_gpus,cpus x,a,3,24 y,b,4,32 >cluster.csv
    local policy type cpus
    for policy in srtf srsf las:thresholds=200 priority; do
        for type in a b; do
            for cpus in "" 6; do
                printf '%s\n' job_id,submit_time,num_gpus,duration,span_types,gpu_types,priority,cpus \
                    "wide,0,6,5000,yes,,0,$cpus" "short,100,2,50,no,$type,1,$cpus" >jobs.csv
                same "$(simulate --cluster cluster.csv --speed a=1,b=1 --policy $policy jobs.csv | cells end_time)" "5050 150"
            done
        done
    done
}
