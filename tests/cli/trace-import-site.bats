# Jobs whose life in a Slurm dump is more than one wait and one run.
load helpers

COLUMNS_OF_LOG='JobID|User|State|Submit|Eligible|Start|End|ElapsedRaw|TimelimitRaw|NodeList|ReqTRES|AllocTRES'
ONE=cpu=1,gres/gpu=1,node=1

# A dump of two nodes, at the time 9000.
start_dump() {
    rm -rf dump && mkdir dump
    printf 'NodeName=%s CPUTot=16 Gres=gpu:4 State=IDLE Partitions=main\n' g1 g2 >dump/scontrol-node.txt
    echo 9000 >dump/time
}

logged() { # ROW...
    start_dump
    printf '%s\n' "$COLUMNS_OF_LOG" "$@" >dump/sacct.txt
    trace-import --output site dump 2>notes
}

submitted() { # ROW|SUBMIT_LINE...
    COLUMNS_OF_LOG="$COLUMNS_OF_LOG|SubmitLine" logged "$@"
}

jobs_have() { # COLUMNS EXPECTED
    same "$(cells "$1" <site/jobs.csv)" "$2"
}

@test "a resized job is one run, whichever start its later records show" {
    local big=cpu=2,gres/gpu=8,node=2 small=cpu=1,gres/gpu=4,node=1 least=cpu=1,gres/gpu=2,node=1
    local first="1|ann|RESIZING|90|90|100|150|50|600|g[1-2]|$big|$big"
    local columns=job_id,submit_time,duration,num_gpus,recorded_state,recorded_wait,recorded_runs
    logged "$first" "1|ann|RESIZING|150|150|100|220|120|600|g1|$big|$small" \
        "1|ann|COMPLETED|220|220|100|400|300|600|g1|$big|$least" "$first"
    jobs_have $columns 1,90,300,8,COMPLETED,10,
    local second="1|ann|RESIZING|150|150|150|220|70|600|g1|$big|$small"
    local third="1|ann|COMPLETED|220|220|220|400|180|600|g1|$big|$least"
    logged "$first" "$second" "$third" "$second" "$third"
    jobs_have $columns 1,90,300,8,COMPLETED,10,
    logged "$first" "1|ann|RUNNING|150|150|100|Unknown|8900|600|g1|$big|$small"
    jobs_have num_gpus,live_state,running_since,running_on 4,running,100,g1
}

@test "a requeued job has the time limit of its last attempt" {
    local first="1|ann|PREEMPTED|100|100|100|150|50|1|g1|$ONE|$ONE"
    logged "$first" "1|ann|COMPLETED|150|160|160|460|300|10|g1|$ONE|$ONE" "$first"
    jobs_have duration,estimate 300,600
    same "$(simulate --site site site/jobs.csv | cells status)" "done"
}

@test "a suspension does not take a job past its time limit, and Elapsed outlasts a change of clocks" {
    local cpu=cpu=1,node=1
    logged "1|ann|COMPLETED|100|100|100|5100|200|10|g1|$ONE|$ONE" "2|ann|COMPLETED|100|100|100|400|200|10|g1|$ONE|$ONE" \
        "3|ann|COMPLETED|100|100|100|5100|200|10|g1|$cpu|$cpu"
    same "$(simulate --site site site/jobs.csv | cells status,jct)" "done,600 done,300 done,200"
    local day=2025-10-26T
    logged "1|ann|COMPLETED|${day}02:40:00|${day}02:40:00|${day}02:50:00|${day}02:10:00|1200|60|g1|$ONE|$ONE"
    jobs_have duration,recorded_wait 1200,600
}

# queued ID STATE FIELD...: adds a job to the live queue.
queued() {
    echo "JobId=$1 UserId=ann(7) JobState=$2 ${*:3} Priority=5 TimeLimit=10:00:00 SubmitTime=200 Partition=main TRES=$ONE" \
        >>dump/scontrol-job.txt
}

@test "a job that cannot start until someone acts is not in the live queue" {
    logged "1|ann|REQUEUED|100|100|100|150|50|600|g1|$ONE|$ONE"
    queued 1 PENDING Priority=0 Reason=launch_failed_requeued_held
    queued 2 PENDING Priority=0 Reason=JobHeldUser
    queued 3 PENDING Reason=Dependency 'Dependency=afterok:2(unfulfilled)'
    queued 4 PENDING Reason=Dependency 'Dependency=afterany:3(unfulfilled)'
    queued 5 RUNNING Priority=0 Reason=JobHeldUser StartTime=300 NodeList=g1
    queued 6 PENDING Reason=Dependency 'Dependency=singleton(unfulfilled)'
    queued 7 PENDING Reason=Dependency 'Dependency=afterok:5(unfulfilled)'
    queued 8 PENDING Reason=Dependency 'Dependency=afterok:1(unfulfilled)'
    trace-import --output site dump 2>notes
    jobs_have job_id,live_state,after "1,, 5,running, 7,pending,5"
    contains "$(cat notes)" "5 jobs are held"
}

@test "a job that never started gets as many nodes as its tasks or GPUs need" {
    local never='ann|CANCELLED|100|100|None|5000|0|10|None assigned'
    logged "1|$never|cpu=20,node=1|" "2|$never|cpu=20,gres/gpu=3,node=1|" "3|$never|cpu=1,gres/gpu=6,node=1|" \
        "4|$never|cpu=16,gres/gpu=4,node=1|"
    jobs_have num_gpus,nodes "0,2 6, 6, 4,1"
    lacks "$(simulate --site site site/jobs.csv | cells status)" rejected
}

@test "slurm-dump saves enough to tell a reservation of cores from one of nodes" {
    mkdir stubs
    cat >stubs/scontrol <<'END'
#!/bin/sh
case $* in
*node) echo 'NodeName=g1 CPUTot=16 Gres=gpu:4 State=IDLE Partitions=main' ;;
*reservation) printf 'ReservationName=%s StartTime=5000 EndTime=6000 Nodes=g1 TRES=cpu=%s Users=bo\n' core 1 node 16 ;;
*job) echo 'JobId=1 UserId=ann(7) JobState=PENDING SubmitTime=200 TRES=cpu=1,gres/gpu=1' ;;
esac
END
    chmod +x stubs/scontrol
    for name in sacct sacctmgr sshare; do ln -s scontrol stubs/$name; done
    PATH=$PWD/stubs:$PATH slurm-dump --since 1h dump
    trace-import --output site dump 2>notes
    same "$(cells reservation <site/reservations.csv)" node
}

@test "--gpu-type names only the GPUs that gres.conf does not" {
    start_dump
    echo 'NodeName=g1 Name=gpu Type=h100 File=/dev/nvidia[0-3]' >dump/gres.conf
    trace-import --gpu-type t4 --output site dump 2>notes
    same "$(cells gpu_type <site/cluster.csv)" "h100 t4"
}

@test "a warning gives the GPU time of the runs that no simulation repeats" {
    local last="1|ann|COMPLETED|400|400|400|500|100|10|g1|$ONE|$ONE"
    logged "1|ann|NODE_FAIL|100|100|100|400|300|10|g1|$ONE|$ONE" "$last"
    contains "$(cat notes)" "75% of the log's GPU time"
    for state in PREEMPTED REQUEUED; do
        logged "1|ann|$state|100|100|100|400|300|10|g1|$ONE|$ONE" "$last"
        lacks "$(cat notes)" "GPU time"
    done
}

# Job 2 runs three times to the end of its work, and is preempted once. It needs 600 + 500 + 100 s.
@test "a job that requeues itself has a row for each run, between the jobs that it follows and leads" {
    local all=cpu=2,gres/gpu=8,node=2
    local second="g[1-2]|$all|$all|sbatch -N2 -d afterok:1 train.sh"
    submitted "1|ann|COMPLETED|100|100|100|200|100|10|g1|$ONE|$ONE|sbatch a.sh" \
        "2|ann|REQUEUED|100|200|200|800|600|10|$second" "2|ann|PREEMPTED|800|920|1000|1050|50|20|$second" \
        "2|ann|REQUEUED|1050|1170|1200|1700|500|20|$second" "2|ann|COMPLETED|1700|1820|1900|2000|100|30|$second" \
        "3|ann|COMPLETED|100|2000|2000|2010|10|10|g1|$ONE|$ONE|sbatch -d afterok:2 b.sh"
    jobs_have job_id,submit_time,duration,estimate,after,recorded_wait \
        "1,100,100,600,,0 2#run1,100,600,600,1,100 2#run2,920,500,1200,2#run1,230 2,1820,100,1800,2#run2,80 3,100,10,600,2,1900"
    same "$(simulate --site site --policy fifo site/jobs.csv | cells end_time)" "200 800 1420 1920 1930"
    same "$(simulate --site site --policy replay site/jobs.csv | cells end_time)" "200 800 1700 2000 2010"
    same "$(simulate --site site site/jobs.csv | cells status)" "done done done done done"
}

@test "a job that has requeued itself waits in the live queue without its finished runs" {
    logged "1|ann|REQUEUED|100|100|100|200|100|600|g1|$ONE|$ONE"
    queued 1 PENDING Reason=Priority
    trace-import --output site dump 2>notes
    jobs_have job_id,live_state,after "1#run1,, 1,pending,1#run1"
    same "$(simulate --site site --forecast 3 site/jobs.csv | cells job_id,wait_p50)" 1,0
}

@test "shards run only on the nodes that have them" {
    local shard=cpu=1,gres/shard=2,node=1
    submitted {1,2}"|ann|COMPLETED|100|100|100|200|100|10|g2|$shard|$shard|sbatch a.sh" \
        "3|ann|COMPLETED|100|100|100|200|100|10|g1|$ONE|$ONE|sbatch a.sh"
    starts_with_first_node() { # GRES POLICY
        printf 'NodeName=%s CPUTot=16 Gres=%s State=IDLE Partitions=main\n' g1 "$1" g2 gpu:l4:1,shard:2 >dump/scontrol-node.txt
        trace-import --output site dump 2>notes
        simulate --site site --policy "$2" --set bf_interval=1 site/jobs.csv 2>warnings | cells start_time
    }
    same "$(starts_with_first_node gpu:a100:4 fifo:skip=yes)" "100 200 100"
    jobs_have gpu_types,constraint "l4, l4, ,"
    same "$(starts_with_first_node gpu:l4:4 slurm)" "100 200 100"
    jobs_have gpu_types,constraint ",gres/shard ,gres/shard ,"
    same "$(simulate --site site --set 'node.g[1-2].Features=ib' site/jobs.csv 2>warnings | cells start_time)" "100 200 100"
    same "$(starts_with_first_node gpu:l4:4,shard:8 slurm)" "100 100 100"
    jobs_have gpu_types,constraint ", , ,"
}

@test "an exclusive job that was given its node's shards may run on a node without any" {
    logged "1|ann|COMPLETED|100|100|100|200|100|10|g2|$ONE|cpu=16,gres/gpu=4,gres/shard=8,node=1"
    printf 'NodeName=%s CPUTot=16 Gres=%s State=IDLE\n' g1 gpu:a100:4 g2 gpu:l4:4,shard:8 >dump/scontrol-node.txt
    trace-import --output site dump 2>notes
    jobs_have num_gpus,gpu_types,constraint,exclusive 4,,,yes
}

@test "one task keeps its GPUs on one node" {
    local ran="ann|COMPLETED|100|100|100|200|100|10|g1|cpu=1,gres/gpu=4,node=1|cpu=1,gres/gpu=4,node=1"
    submitted "1|$ran|sbatch --gpus=4 -n 1 a.sh" "2|$ran|sbatch --gpus=4 --ntasks=1 a.sh" "3|$ran|sbatch --gpus=4 -n 10 a.sh"
    jobs_have job_id,nodes "1,1 2,1 3,"
}

@test "a job with shards still runs if its partition has lost its nodes with shards" {
    local shard=cpu=1,gres/shard=1,node=1 type
    COLUMNS_OF_LOG="$COLUMNS_OF_LOG|Partition" logged "1|ann|COMPLETED|100|100|100|200|100|10|gone|$shard|$shard|main" \
        "2|ann|COMPLETED|100|100|100|200|100|10|g2|$shard|$shard|main"
    for type in a100 l4; do
        printf 'NodeName=%s CPUTot=16 Gres=%s State=IDLE Partitions=%s\n' g1 gpu:$type:4 main g2 gpu:l4:1,shard:2 other \
            >dump/scontrol-node.txt
        trace-import --output site dump 2>notes
        same "$(simulate --site site site/jobs.csv | cells status)" "done done"
    done
}

@test "a note counts the jobs that ask for resources that are not modelled" {
    local row='|ann|COMPLETED|100|100|100|200|100|10|g1|cpu=1,gres/gpu:a100=1,gres/gpu=1'
    logged "1$row,gres/gpumem=20G|$ONE" "2$row,license/ansys=2|$ONE" "3$row,gres/nvme:fast=1|$ONE" "4$row|$ONE"
    grep -q '3 jobs ask for a license or a GRES other than GPUs' notes
}

@test "a GPU type that the log does not record is that of the job's node" {
    submitted "1|ann|COMPLETED|100|100|100|200|100|10|g1|$ONE|$ONE|sbatch a.sh" \
        "2|ann|COMPLETED|400|400|400|500|100|10|g2|$ONE|$ONE|sbatch a.sh" \
        "3|ann|COMPLETED|700|700|700|800|100|10|g2|$ONE|$ONE|sbatch --gres=gpu:v100:1 a.sh"
    jobs_have job_id,ran_on "1, 2, 3,"
    printf 'NodeName=%s CPUTot=16 Gres=%s State=IDLE Partitions=main\n' g1 gpu:a100:1 g2 gpu:v100:1 >dump/scontrol-node.txt
    trace-import --output site dump 2>notes
    grep -q '2 jobs may have asked for a GPU type' notes
    # Only the job that moves from the slow type to the fast one gains.
    same "$(simulate --site site --speed a100=2,v100=1 site/jobs.csv | cells jct)" "100 50 100"
}

@test "a job that took a large node whole may take a small one instead" {
    local row='ann|COMPLETED|100|100|100|200|100|10|big' asked=cpu=4,mem=8G,node=1
    logged "exclusive|$row|$asked,gres/gpu=1|cpu=32,mem=8G,node=1,gres/gpu=4" \
        "no-gpus|$row|$asked|cpu=32,mem=8G,node=1" \
        "all-memory|$row|$asked,gres/gpu=1|cpu=4,mem=128G,node=1,gres/gpu=1" \
        "cpus-per-gpu|$row|$asked,gres/gpu=4|cpu=32,mem=8G,node=1,gres/gpu=4" \
        "threads|$row|cpu=16,mem=8G,node=1|cpu=32,mem=8G,node=1" \
        "large|$row|cpu=24,mem=8G,node=1,gres/gpu=1|cpu=32,mem=8G,node=1,gres/gpu=4"
    printf 'NodeName=%s CPUTot=%s RealMemory=%s Gres=gpu:4 State=IDLE Partitions=main\n' \
        big 32 131072 small 16 65536 >dump/scontrol-node.txt
    echo 'SelectTypeParameters = CR_CORE_MEMORY' >dump/scontrol-config.txt
    trace-import --output site dump 2>notes
    same "$(cells job_id,cpus,memory_gb,exclusive <site/jobs.csv | tr ' ' '\n' | sort | xargs)" \
        "all-memory,4,128, cpus-per-gpu,32,8, exclusive,16,8,yes large,24,8,yes no-gpus,16,8,yes threads,32,8,"
}

@test "all the shards of a GPU fit on it together" {
    local shard=cpu=1,gres/shard=1,node=1
    logged {1..6}"|ann|COMPLETED|100|100|100|200|100|10|g1|$shard|$shard"
    echo 'NodeName=g1 CPUTot=16 Gres=gpu:1,shard:6 State=IDLE Partitions=main' >dump/scontrol-node.txt
    trace-import --output site dump 2>notes
    same "$(simulate --site site site/jobs.csv | cells wait_time)" "0 0 0 0 0 0"
}

@test "a job still runs after one that was requeued and then cancelled in the queue" {
    for state in REQUEUED PREEMPTED; do
        submitted "1|ann|$state|100|100|100|700|600|20|g1|$ONE|$ONE|sbatch a.sh" \
            "1|ann|CANCELLED by 7|700|820|None|760|0|20|None assigned|$ONE||sbatch a.sh" \
            "2|ann|COMPLETED|100|760|760|900|140|10|g1|$ONE|$ONE|sbatch -d afterany:1 b.sh"
        contains "$(simulate --site site site/jobs.csv | cells job_id,status,start_time)" 2,done,760
    done
}

@test "a task that requeues itself follows its own task of another array" {
    local second="g1|$ONE|$ONE|sbatch -a 0%1 -d aftercorr:1 b.sh"
    submitted "1_0|ann|COMPLETED|100|100|100|700|600|20|g1|$ONE|$ONE|sbatch -a 0 a.sh" \
        "2_0|ann|REQUEUED|100|700|700|900|200|10|$second" "2_0|ann|COMPLETED|900|1020|1020|1100|80|10|$second"
    jobs_have job_id,after,array "1_0,,1 2_0#run1,1_0,2 2_0,2_0#run1,2"
}

@test "a long job of another account does not lift a user's MaxWall" {
    COLUMNS_OF_LOG="$COLUMNS_OF_LOG|Account" logged "1|ann|COMPLETED|100|100|100|200|100|600|g1|$ONE|$ONE|biology"
    echo 'AccountingStorageEnforce = limits' >dump/scontrol-config.txt
    printf '%s\n' 'Account|User|MaxWall' 'bio|ann|01:00:00' 'biology|ann|' >dump/sacctmgr-assoc.txt
    trace-import --output site dump 2>notes
    same "$(cells entity,wall_time <site/limits.csv)" bio,3600
}

# walls PARTITION_QOS QOS_ROW...: the MaxWall that are kept after ann, who has 1 hour, ran for 3 in the QOS long.
walls() {
    COLUMNS_OF_LOG="$COLUMNS_OF_LOG|Account|QOS|Partition" logged \
        "1|ann|COMPLETED|100|100|100|8100|8000|180|g1|$ONE|$ONE|bio|long|main"
    echo "PartitionName=main Nodes=g[1-2] QoS=$1" >dump/scontrol-partition.txt
    echo 'AccountingStorageEnforce = limits' >dump/scontrol-config.txt
    printf '%s\n' 'Account|User|MaxWall' 'bio|ann|01:00:00' >dump/sacctmgr-assoc.txt
    printf '%s\n' 'Name|MaxWall|Flags' "${@:2}" >dump/sacctmgr-qos.txt
    trace-import --output site dump 2>notes
    echo "$(cells wall_time <site/limits.csv);$(simulate --site site site/jobs.csv | cells status,end_time)"
}

@test "a MaxWall that another overrides is kept, although a job exceeded it" {
    same "$(walls N/A 'long|04:00:00|')" "3600 14400;done,8100"
    same "$(walls wide 'long|02:00:00|' 'wide|04:00:00|')" "3600 7200 14400;done,8100"
    same "$(walls wide 'long|04:00:00|OverPartQOS' 'wide|02:00:00|')" "3600 14400 7200;done,8100"
    # Where one is left out, the next is checked in its place.
    same "$(walls wide 'long|04:00:00|' 'wide|02:00:00|')" "3600 14400 ;done,8100"
    same "$(walls wide 'long|02:00:00|' 'wide|02:30:00|')" "  ;done,8100"
}

@test "a job that was rerouted from a list of partitions is checked against the MaxWall of its own" {
    COLUMNS_OF_LOG="$COLUMNS_OF_LOG|Partition" submitted \
        "1|ann|COMPLETED|100|100|100|8100|8000|180|g1|$ONE|$ONE|main|sbatch -p a,b a.sh"
    echo "PartitionName=main Nodes=g[1-2] QoS=short" >dump/scontrol-partition.txt
    echo 'AccountingStorageEnforce = limits' >dump/scontrol-config.txt
    printf '%s\n' 'Name|MaxWall' 'short|02:00:00' >dump/sacctmgr-qos.txt
    trace-import --output site dump 2>notes
    same "$(simulate --site site site/jobs.csv | cells status,end_time)" done,8100
}

# shared QOS_OF_OTHER LIMITS [QOS|PARTITION...]: the notes on a dump whose partition main has the QOS small.
shared() {
    local rows=() row
    for row in "${@:3}"; do rows+=("$((${#rows[@]} + 1))|ann|COMPLETED|100|100|100|200|100|5|g1|$ONE|$ONE|$row"); done
    COLUMNS_OF_LOG="$COLUMNS_OF_LOG|QOS|Partition" logged "${rows[@]}"
    printf 'PartitionName=%s Nodes=g[1-2] QoS=%s\n' main small other "$1" >dump/scontrol-partition.txt
    echo 'AccountingStorageEnforce = limits' >dump/scontrol-config.txt
    printf '%s\n' 'Name|GrpJobs|MaxWall' "small|$2" >dump/sacctmgr-qos.txt
    trace-import --output site dump 2>&1
}

@test "limits that a QOS sets for several partitions together are pointed out" {
    local warning="jobs in the partitions main and other share the limits of the QOS small"
    same "$(shared small '2|' 'normal|main' | grep -c "share the limits")" 1
    contains "$(shared N/A '2|' 'normal|main' 'small|other')" "$warning"
    lacks "$(shared N/A '2|' 'small|main' 'small|other')" "share the limits"
    lacks "$(shared N/A '2|' 'normal|main' 'normal|other')" "share the limits"
    lacks "$(shared small '|01:00:00' 'normal|main')" "share the limits"
}

# overran SECONDS PARTITION_FIELDS: job 1 has a limit of 600 s and ran that long, and job 2 follows it.
overran() {
    local end=$((100 + $1))
    COLUMNS_OF_LOG="$COLUMNS_OF_LOG|Partition" submitted "1|ann|TIMEOUT|100|100|100|$end|$1|10|g1|$ONE|$ONE|main|sbatch a.sh" \
        "2|ann|COMPLETED|100|$end|$end|$((end + 10))|10|1|g1|$ONE|$ONE|main|sbatch -d afterany:1 a.sh"
    echo "PartitionName=main Nodes=g[1-2] $2" >dump/scontrol-partition.txt
    echo 'AccountingStorageEnforce = limits' >dump/scontrol-config.txt
    printf '%s\n' 'Name|MaxWall' 'brief|00:10:00' >dump/sacctmgr-qos.txt
    trace-import --output site dump 2>notes
    simulate --site site site/jobs.csv | cells status,end_time
}

@test "a job that ran over its time limit ends in a simulation, and the next one runs" {
    same "$(overran 620 '')" "done,720 done,730"
    same "$(overran 650 '')" "done,730 done,740"
    same "$(overran 620 MaxTime=10)" "done,700 done,710"
    same "$(overran 620 QoS=brief)" "done,700 done,710"
    same "$(overran 1000 'MaxTime=10 OverTimeLimit=10')" "done,1100 done,1110"
    same "$(overran 1220 'MaxTime=10 OverTimeLimit=10')" "done,1300 done,1310"
}

@test "a MaxTime that an earlier run of a job exceeded is left out" {
    COLUMNS_OF_LOG="$COLUMNS_OF_LOG|Partition" logged "1|ann|REQUEUED|100|100|100|1100|1000|20|g1|$ONE|$ONE|main" \
        "1|ann|COMPLETED|1100|1220|1220|1320|100|10|g1|$ONE|$ONE|main"
    echo 'PartitionName=main Nodes=g[1-2] MaxTime=10' >dump/scontrol-partition.txt
    trace-import --output site dump 2>notes
    same "$(simulate --site site site/jobs.csv | cells status,end_time)" "done,1100 done,1320"
}

# The half-life is a week, and bob, who has no job in the log's one week, has a usage of 1000 now.
@test "earlier usage is worked back to the first job of the table" {
    local day=86400 start=8640000
    usage_with() { # LOGGED_ROW...
        logged "1|ann|COMPLETED|$start|$start|$start|$((start + 1))|1|10|g1|$ONE|$ONE" "$@"
        echo $((start + 7 * day)) >dump/time
        queued 5 PENDING Priority=0 Reason=JobHeldUser
        printf '%s\n' 'Account|User|RawShares|RawUsage' 'root|||1000' ' a||1|1000' '  a|bob|1|1000' >dump/sshare.txt
        trace-import --output site dump 2>notes
        cells usage <site/entities.csv | tr -d ' '
    }
    same "$(usage_with)" 2000
    local early=$((start - 28 * day))
    same "$(usage_with "2|ann|COMPLETED|$early|$early|$start|$((start + 1))|1|10|g1|$ONE|$ONE")" 32000
}

@test "a warning says from when the log is whole" {
    local all=cpu=2,gres/gpu=8,node=2
    local busy=("2|ann|COMPLETED|900000|900000|900000|900000|0|10|g1|$ONE|$ONE" "3|ann|COMPLETED|900000|900000|900000|990000|90000|9000|g[1-2]|$all|$all")
    logged "${busy[@]}"
    lacks "$(cat notes)" --from
    logged "1|ann|COMPLETED|36000|36000|900000|900001|1|10|g1|$ONE|$ONE" "${busy[@]}"
    contains "$(cat notes)" "up to 10 days before"
    contains "$(cat notes)" "--from 900000"
    near "$(simulate --site site site/jobs.csv | metrics --from 900000 | cells utilization)" 1 0.001
}

@test "an array with a limit arrives when it was released, and its tasks then wait for the limit" {
    local rest="100|10|g1|$ONE|$ONE|sbatch -a 0-1%1 --begin=now+4900 a.sh"
    submitted "1_1|ann|COMPLETED|100|5100|5100|5200|$rest" "1_0|ann|COMPLETED|100|5000|5000|5100|$rest"
    jobs_have job_id,submit_time,recorded_wait "1_0,5000,0 1_1,5000,100"
    same "$(simulate --site site site/jobs.csv | cells start_time)" "5000 5100"
}

@test "a note counts the jobs that ran on nodes that are gone" {
    logged "1|ann|COMPLETED|100|100|100|200|100|10|g[2-3]|$ONE|$ONE" "2|ann|COMPLETED|100|100|100|200|100|10|g1|$ONE|$ONE" \
        "3|ann|CANCELLED|100|100|None|200|0|10|None assigned|$ONE|"
    contains "$(cat notes)" "1 jobs ran on nodes that the cluster no longer has"
}

@test "a job that the log never ends is not live if it is overdue and not in the queue" {
    logged "1|ann|RUNNING|100|100|100|Unknown|0|10|g1|$ONE|$ONE" "2|ann|PENDING|100|100|Unknown|Unknown|0|10|None assigned|$ONE|" \
        "3|ann|RUNNING|499900|499900|499900|Unknown|100|10|g1|$ONE|$ONE" "4|ann|PENDING|200|200|Unknown|Unknown|0|600|None assigned|$ONE|"
    queued 4 PENDING Reason=Priority
    echo 500000 >dump/time
    trace-import --output site dump 2>notes
    jobs_have live_state,recorded_end ", , running, pending,"
    contains "$(cat notes)" "2 jobs never end in the log"
    same "$(simulate --site site --policy replay site/jobs.csv | head -n 3 | cells status,end_time)" "done,700 cancelled,100"
    : >dump/scontrol-job.txt
    trace-import --output site dump 2>notes
    jobs_have live_state "  running "
}

@test "a note counts the jobs that keep their nodes from other users" {
    local COLUMNS_OF_LOG="$COLUMNS_OF_LOG|SubmitLine" ran="ann|COMPLETED|100|100|100|200|100|10|g1|$ONE|$ONE"
    logged "1|$ran|sbatch --exclusive=user a.sh" "2|$ran|sbatch --exclusive a.sh"
    contains "$(cat notes)" "1 jobs have --exclusive=user"
}
