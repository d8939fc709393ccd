# Pods, gangs, shares of a GPU, claims and Workloads.
load helpers

SAMPLES=$ROOT/tests/samples

# pod NAME START END LIMITS [METADATA] [SPEC]: times are minutes into 1970's second day.
pod() {
    printf '{"kind": "Pod", "metadata": {"name": "%s", "namespace": "n", "creationTimestamp": "1970-01-02T00:00:00Z"%s},
        "spec": {"containers": [{"resources": {"limits": {%s}}}]%s}, "status": {"phase": "Succeeded",
        "startTime": "1970-01-02T00:%s:00Z", "containerStatuses": [{"state": {"terminated": {"finishedAt": "1970-01-02T00:%s:00Z"}}}]}},\n' \
        "$1" "${5:+, $5}" "$4" "${6:+, $6}" "$2" "$3"
}

list() { # <OBJECTS
    echo '{"items": ['
    sed '$s/,$//'
    echo ']}'
}

gpus() { # COUNT
    echo "\"nvidia.com/gpu\": \"$1\""
}

@test "the pods of a group that run together are one gang, with their GPU-seconds" {
    for group in '"labels": {"jobset.sigs.k8s.io/jobset-name": "g"}' '"annotations": {"scheduling.k8s.io/group-name": "g"}' \
        '"ownerReferences": [{"kind": "MPIJob", "name": "g"}]' '"labels": {"ray.io/cluster": "g"}'; do
        {
            pod launcher 00 12 '"cpu": "1"' "$group"
            pod a 01 11 "$(gpus 2)" "$group" '"nodeName": "x"'
            pod b 01 06 "$(gpus 2)" "$group" '"nodeName": "y"'
            pod again 20 21 "$(gpus 2)" "$group"
        } | list >pods.json
        same "$(trace-import pods.json 2>report | cells job_id,num_gpus,duration,cpus,nodes)" "n/g,4,450,1,2 n/g#2,2,60,0,1"
        contains "$(cat report)" "4 rows, 4 kept"
    done
}

@test "the pods of a plain Job stay apart, and a pod that is listed twice counts once" {
    { pod a 00 01 "$(gpus 1)" '"ownerReferences": [{"kind": "Job", "name": "j"}]' &&
        pod b 00 01 "$(gpus 1)" '"ownerReferences": [{"kind": "Job", "name": "j"}]'; } | list >pods.json
    same "$(cat pods.json pods.json | trace-import | cells job_id,num_gpus)" "n/a,1 n/b,1"
}

@test "shares of a GPU under HAMi, Volcano and KAI" {
    {
        pod hami 00 01 "$(gpus 1), "'"nvidia.com/gpucores": "30", "nvidia.com/gpumem-percentage": "10"'
        pod volcano 00 01 '"volcano.sh/vgpu-number": "1", "volcano.sh/vgpu-memory": "8192"'
        pod kai 00 01 '' '"annotations": {"gpu-fraction": "0.2", "gpu-fraction-num-devices": "2"}'
    } | list >pods.json
    same "$(trace-import --gpu-memory 16 pods.json | cells num_gpus)" "0.3 0.5 0.4"
    same "$(trace-import pods.json 2>report | cells num_gpus)" "0.3 1 0.4"
    contains "$(cat report)" --gpu-memory
}

@test "a renamed GPU counts, a network adapter does not, and an unknown accelerator is named" {
    {
        pod named 00 01 '"nvidia.com/rtx4090": "2", "nvidia.com/mlnxnics": "4"'
        pod tpu 00 01 '"google.com/tpu": "4"'
    } | list >pods.json
    same "$(trace-import pods.json 2>report | cells num_gpus,gpu_types)" 2,rtx4090
    contains "$(cat report)" "ask for google.com/tpu"
    same "$(trace-import --gpu-resource google.com/tpu pods.json | cells num_gpus)" "2 4"
}

@test "slices and whole GPUs do not stand in for each other" {
    { pod slice 00 10 '"nvidia.com/mig-1g.10gb": "7"' && pod one 00 10 '"nvidia.com/mig-1g.10gb": "1"' &&
        pod whole 00 10 "$(gpus 3)" && pod more 00 10 "$(gpus 1)"; } | list | trace-import >jobs.csv
    trace-import "$SAMPLES/kubectl-nodes/nodes.json" >cluster.csv
    same "$(simulate --cluster cluster.csv --policy fifo:skip=yes jobs.csv | cells wait_time)" "0 600 0 600"
}

@test "a pod's label for a GPU matches the node's fuller name, and no other size" {
    printf '%s\n' node,gpu_type,num_gpus n,NVIDIA-A100-SXM4-80GB,1 >cluster.csv
    printf '%s\n' job_id,num_gpus,duration,gpu_types a,1,1,nvidia-a100-80gb b,1,1,a100-40gb c,1,1,a100-pcie >jobs.csv
    same "$(simulate --cluster cluster.csv jobs.csv | cells status)" "done rejected rejected"
}

@test "a Workload gives the time in the queue and stands for its pods; claims give GPUs" {
    trace-import "$SAMPLES/kubectl-pods/workloads.json" >jobs.csv
    same "$(cells job_id,submit_time,recorded_start,duration,num_gpus,cpus,entity,nodes <jobs.csv)" \
        "ml/fit,86400,93600,600,24,7,research,3 ml/tune-x7k2p,86400,86400,60,2,0,ml,1"
}

@test "pods that share a claim at the same time split its GPUs" {
    local claim='"resourceClaims": [{"name": "g", "resourceClaimName": "c"}]'
    { pod a 00 10 '' '' "$claim" && pod b 00 10 '' '' "$claim"; } | list >pods.json
    refuses 1 "list resourceclaims" trace-import pods.json
    echo '{"metadata": {"name": "c", "namespace": "n"}, "spec": {"devices": {"requests": [{"deviceClassName": "gpu.nvidia.com"}]}}}' | list >claims.json
    same "$(trace-import --with claims.json pods.json | cells num_gpus)" "0.5 0.5"
}

@test "nodes: DRA devices, GPUs that HAMi offers ten times over, and renamed ones" {
    same "$(trace-import "$SAMPLES/kubectl-nodes/shared.json" 2>report | cells node,gpu_type,num_gpus)" \
        "dra,NVIDIA L4,2 hami,Tesla-T4,2 named,l40s,4"
    contains "$(cat report)" example.com/npu
}

@test "JSON may have comments, and an error names its line" {
    { echo '/* a note */' && pod a 00 01 "$(gpus 1) /* within */" | list; } >pods.json
    same "$(trace-import --format kubectl-pods pods.json | cells num_gpus)" 1
    sed -i 's/"phase":/"phase"/' pods.json
    refuses 1 "pods.json:4: bad JSON" trace-import --format kubectl-pods pods.json
}

@test "an evicted pod without an end does not take that of its init container" {
    local lost='"containerStatuses": [{"state": {"terminated": {"reason": "ContainerStatusUnknown", "finishedAt": null}}}]'
    { pod a 00 01 "$(gpus 1)" | sed "s/\"containerStatuses/$lost, \"initContainerStatuses/; s/Succeeded/Failed/" &&
        pod b 00 09 "$(gpus 1)"; } | list >pods.json
    same "$(trace-import pods.json 2>report | cells job_id,duration)" n/b,540
    contains "$(cat report)" "skipped 1 that ended without a container that finished"
}

@test "a priority may be negative, and one that is no number is refused" {
    pod a 00 01 "$(gpus 1)" '' '"priority": -10' | list >pods.json
    same "$(trace-import pods.json | cells priority)" -10
    pod a 00 01 "$(gpus 1)" '' '"priority": "high"' | list >pods.json
    refuses 1 'priority: expected a number, got "high"' trace-import pods.json
}
