# Each sample under tests/samples holds the traps of its format.
load helpers

SAMPLES=$ROOT/tests/samples
WORK=job_id,num_gpus,duration

# gives SAMPLE COLUMNS EXPECTED [OPTION]...
gives() {
    trace-import "${@:4}" "$SAMPLES/$1" >table.csv 2>report
    same "$(cells "$2" <table.csv)" "$3"
}

reports() {
    contains "$(cat report)" "$1"
}

log() { # ROW...
    printf '%s\n' 'JobID|Submit|Start|Elapsed|State|AllocTRES' "$@" >log.txt
}

@test "every format is detected, gzipped or not, and every row is accounted for" {
    formats=$(trace-import --list-formats | sed '1d; s/,.*//')
    contains "$formats" sacct
    for format in $formats; do
        [[ $format != csv ]] || continue # it has to be asked for
        for sample in "$SAMPLES/$format"/*; do
            trace-import "$sample" >plain.csv 2>report
            reports ": $format: "
            read -r rows kept skipped < <(sed -nE 's/.* ([0-9]+) rows, ([0-9]+) kept, ([0-9]+) skipped$/\1 \2 \3/p' report)
            same "$rows $skipped" "$((kept + skipped)) $(awk '$2 == "skipped" { n += $3 } END { print n + 0 }' report)"
            [[ $format == pollux-profile ]] || gzip <"$sample" | trace-import | cmp - plain.csv
        done
    done
}

@test "sacct: steps, arrays, states, limits and typed GPUs" {
    gives sacct/parsable.txt $WORK,estimate,entity,class,gpu_types,ran_on,recorded_start \
        "10,2,3600,7200,vision,normal,,v100,1736154030 11_3,1,86420,86400,speech,high,a100,a100,1736154120"
    reports "skipped 1 that are steps"
    reports "skipped 2 that never started"
    gives sacct/parsable.txt $WORK "10,2,3600 11_3,1,86420 12,0,600 13,1,7200" --keep-cpu-jobs --until 2025-01-06T11:05
}

@test "sacct: fixed width, old GRES columns, odd delimiters and no header" {
    gives sacct/fixed.txt $WORK,estimate "20,2,600,3600 21,1,864001, 90000000_120,1,30,"
    gives sacct/gres.txt $WORK,ran_on "30,4,10, 31,3,20,v100 32,1,30,"
    gives sacct/headerless.txt $WORK,name "40,2,60,plain 41,1,120,a|b"
    echo '7|100|0:30|gres/gpu=3' >log.txt
    same "$(trace-import --columns JobID,Submit,Elapsed,AllocTRES log.txt | cells $WORK)" 7,3,30
}

@test "sacct: whole keys, several types, parts, requeues and joined exports" {
    log '1|0|1|10|COMPLETED|gres/gpumem=9G,gres/gpu:a100=1,gres/gpu:v100=2' '2+1|0|1|10|FAILED|gres/gpu=1' \
        '3|0|1|10|COMPLETED|gres/shard=4' '4|0|1|10|REQUEUED|gres/gpu=1' '4|20|21|10|COMPLETED|gres/gpu=1' \
        'JobID|Submit|Start|Elapsed|State|AllocTRES' '4|20|21|10|COMPLETED|gres/gpu=1'
    same "$(trace-import log.txt | cells job_id,num_gpus)" "1,3 2+1,1 4,1 4#2,1"
}

@test "sacct: Elapsed outlasts a change of clocks, a held job arrives when eligible, a name is text" {
    printf '%s\n' 'JobID|JobName|Submit|Eligible|Start|End|ElapsedRaw|TimelimitRaw|AllocTRES' \
        '1|"=a|b|2025-10-26T01:00:00|2025-10-26T02:00:00|2025-10-26T02:50:00|2025-10-26T02:10:00|1200|30|gres/gpu=1' >log.txt
    same "$(trace-import log.txt | cells duration,estimate,submit_time)" 1200,1800,1761444000
    same "$(trace-import --ignore-eligible log.txt | cells submit_time)" 1761440400
    contains "$(trace-import log.txt)" '"""=a|b"'
}

@test "sacct: a log that cannot give GPU counts or times is refused, with the line that would" {
    printf '%s\n' 'JobID|JobName|Partition|Account|AllocCPUS|State|ExitCode' '1|a|gpu|x|4|COMPLETED|0:0' >log.txt
    refuses 1 "sacct -a -X -D -P" trace-import log.txt
    log '1|0|1|10|COMPLETED|billing=8+'
    refuses 1 "sacct -a -X -D -P" trace-import log.txt
    log '1|0|1|10|COMPLETED|cpu=8'
    refuses 1 AccountingStorageTRES trace-import log.txt
    log '1|45663.375|45663.376|10|COMPLETED|gres/gpu=1'
    refuses 1 "count of days" trace-import log.txt
    log '1|Ystday 20:14|Ystday 20:15|10|COMPLETED|gres/gpu=1'
    refuses 1 "log.txt:2:" trace-import log.txt
}

@test "sacct --json, in its older and newer shapes" {
    gives sacct-json/21.08.json $WORK,estimate,state 50,2,600,1800,COMPLETED
    gives sacct-json/24.05.json $WORK,state,gpu_types 60_0,4,300,TIMEOUT,h100
}

@test "sinfo, scontrol and sshare" {
    gives sinfo/nodes.txt node,gpu_type,num_gpus,partition \
        "v1,v100,4,gpu|debug a1,a100,2,gpu a1,a100_1g.10gb,7,gpu c1,,0,cpu"
    gives sinfo/ranges.txt node,num_gpus "r1n09,8 r1n10,8 r2n09,8 r2n10,8 solo,2 k7,2 k11,2 k12,2"
    gives scontrol/nodes.txt node,num_gpus,cpus,memory_gb "n1,4,14,64 n2,0,8,1"
    gives sshare/tree.txt entity,weight "science,3 science/vision,2 science/speech, guests,1"
    printf '%s\n' 'NODELIST PARTITION GRES' 'n[1-9999999]x[1-9999999] p gpu:1' >nodes.txt
    refuses 1 "nodes.txt:2:" trace-import nodes.txt
}

@test "kubectl: quantities, MIG, and pods without devices" {
    gives kubectl-nodes/nodes.json node,num_gpus,cpus,memory_gb "g1,3,63.5,256 g1,7,63.5,256 c1,0,4,8"
    gives kubectl-pods/pods.json $WORK,cpus,memory_gb vision/fit,3,100,2.75,16
    reports "resource claims"
}

@test "SWF and PBS" {
    gives swf/log.swf $WORK "1,4,100.5 2,1,60 3,2,50" --procs-per-gpu 2
    reports "pieces of a preempted job"
    gives pbs/accounting.log $WORK,entity "1.s,4,500,deep vision 2[1].s,7,100,g 3.s,2,10,g"
}

@test "Philly, Helios and Acme" {
    gives philly/cluster_job_log $WORK a,2,180
    gives philly-csv/philly.csv $WORK,user "0,2,30,aa 1,1,45,bb"
    gives philly-machines/cluster_machine_list node,num_gpus "m1,8 m2,2"
    reports contradicts
    gives helios/cluster_log.csv $WORK,partition 1,16,100,vcAb
    gives helios-cluster/cluster_gpu_number.csv partition,num_gpus "vcAb,8 vcCd,24"
    gives acme/trace_kalos.csv $WORK,submit_time dlca,16,60,1685577600
}

@test "Alibaba's traces" {
    gives pai2020/pai_task_table.csv $WORK,submit_time,user "ja,0.5,100,100,ana jb,3,86.666667,250,bo je,2,75,700,bo" \
        --with "$SAMPLES/pai2020-jobs/pai_job_table.csv"
    gives openb/pods.csv $WORK "p0,0.25,100 p1,2,50"
    gives openb-nodes/nodes.csv node,num_gpus,cpus "n0,0,32 n1,2,64"
    gives spot2026/jobs.csv $WORK,class "1,6,100,HP 2,0.25,40,Spot"
    gives spot2026-nodes/nodes.csv node,gpu_type,num_gpus "0,A10,1 1,H800,8"
}

@test "the files of Gavel, Tiresias and Pollux" {
    gives gavel/long.trace submit_time,num_gpus,steps,weight "7.5,2,600,3 9,1,90,1"
    gives gavel/short.trace submit_time,num_gpus,steps "7.5,2,600 9,1,90"
    reports "cut off"
    gives gavel-throughputs/rates.json gpu_type,placement,partner,steps_per_sec \
        "k80,packed,,0 k80,packed,,1.5 k80,packed,LM,0.75 v100,packed,,20 v100,packed,,9 v100,spread,,12"
    gives tiresias/jobs.csv $WORK "0,2,120 0#2,1,45"
    gives tiresias-cluster/cluster_spec.csv num_gpus,rack "4,switch-0 4,switch-0 4,switch-1 4,switch-1"
    gives pollux-profile/placements.csv num_gpus,placement,batch_size,steps_per_sec \
        "1,packed,32,10 7,packed,224,5 7,spread,224,2"
    mkdir net && printf '%s\n' progress,iteration 1,40 2,80 >net/validation-256.csv
    gives pollux/workload.csv num_gpus,batch_size,steps 4,256,80 --with .
}

@test "a log runs on its own cluster, with replay as the baseline" {
    trace-import "$SAMPLES/sinfo/nodes.txt" >cluster.csv
    same "$(trace-import "$SAMPLES/sacct/parsable.txt" | simulate --cluster cluster.csv --policy replay,fifo |
        metrics --by policy,user | cells policy,user,avg_wait)" "replay,ana,30 replay,bo,60 fifo,ana,0 fifo,bo,0"
}

@test "a node that a cluster table could not hold is refused" {
    printf 'NodeName=\357\273\277 Gres=gpu:1\n' >nodes.txt
    refuses 1 "nodes.txt:1: expected a node name" trace-import nodes.txt
    printf '%s\n' sn,cpu_milli,memory_mib,gpu,model n0,1,7e34,1,T4 >nodes.csv
    refuses 1 "nodes.csv:2: CPUs or memory are past the limit" trace-import nodes.csv
}

@test "broken input is refused, and nothing is written" {
    echo hello >text
    refuses 1 "text:1: no known format" trace-import text
    refuses 1 empty trace-import </dev/null
    gzip <"$SAMPLES/sacct/parsable.txt" | head -c 200 >cut.gz
    refuses 1 cut.gz trace-import cut.gz
    head -c 400 "$SAMPLES/kubectl-pods/pods.json" >cut.json
    refuses 1 cut.json: trace-import cut.json
}
