# Where the output of Slurm 20.11 to 26.05 differs. The forms are those of each release's source or output.
load helpers

JOB='JobId=1 UserId=ann(7) JobState=PENDING TimeLimit=01:00:00 SubmitTime=1700000000 Partition=main NumNodes=1'
ASKED=cpu=1,mem=8G,node=1,gres/gpu=2

# imported FILE LINE...: imports a dump of one node that has this file too.
imported() {
    rm -rf dump site && mkdir dump
    echo 'NodeName=g1 CPUTot=32 Gres=gpu:a100:4 RealMemory=65536 State=IDLE Partitions=main' >dump/scontrol-node.txt
    echo 1700000100 >dump/time
    echo "$JOB ReqTRES=$ASKED" >dump/scontrol-job.txt
    printf '%s\n' "${@:2}" >"dump/$1"
    trace-import --output site dump 2>notes
}

@test "a live job's request reads alike in each release" {
    local forms=(
        "TRES=$ASKED CpusPerTres=gpu:4 TresPerNode=gpu:a100:2"                                 # 20.11
        "TRES=$ASKED CpusPerTres=gres:gpu:4 TresPerNode=gres:gpu:a100:2"                       # 21.08, 22.05
        "ReqTRES=$ASKED AllocTRES=(null) CpusPerTres=gres:gpu:4 TresPerNode=gres:gpu:a100:2"   # 23.02
        "ReqTRES=$ASKED AllocTRES=(null) CpusPerTres=gres/gpu:4 TresPerNode=gres/gpu:a100:2"   # from 23.11
        "ReqTRES=$ASKED AllocTRES=(null) SubmitLine=sbatch --gres=gpu:9 a.sh Partition=x CpusPerTres=gres/gpu:4 TresPerNode=gres/gpu:a100:2" # 25.11
    )
    for form in "${forms[@]}"; do
        imported scontrol-job.txt "$JOB $form"
        same "$(cells num_gpus,nodes,gpu_types,cpus,partition <site/jobs.csv)" 2,1,a100,8,main
    done
    for per_task in gpu:a100:1 gres:gpu:a100:1 cpu=4,gres/gpu:a100=1; do
        imported scontrol-job.txt "$JOB ReqTRES=$ASKED TresPerTask=$per_task"
        same "$(cells num_gpus,nodes,gpu_types <site/jobs.csv)" 2,,a100
    done
}

@test "a job is exclusive by OverSubscribe before 26.05, and by Exclusive from then on" {
    local form
    for form in OverSubscribe=NO,yes 'OverSubscribe=OK,' 'OverSubscribe=NO Exclusive=NO,' 'OverSubscribe=NO Exclusive=NODE,yes'; do
        imported scontrol-job.txt "$JOB ReqTRES=$ASKED ${form%,*}"
        same "$(cells job_id,exclusive <site/jobs.csv)" "1,${form#*,}"
    done
    for form in OverSubscribe=USER 'OverSubscribe=NO Exclusive=USER'; do
        imported scontrol-job.txt "$JOB ReqTRES=$ASKED $form"
        same "$(cells job_id,exclusive <site/jobs.csv)" 1,
        contains "$(cat notes)" "1 jobs have --exclusive=user"
    done
    # An older slurm-dump kept only OverSubscribe.
    imported scontrol-job.txt "$JOB ReqTRES=$ASKED OverSubscribe=NO"
    echo 'SLURM_VERSION = 26.05.3' >dump/scontrol-config.txt
    trace-import --output other dump 2>notes
    same "$(cells job_id,exclusive <other/jobs.csv)" 1,

    local ran="ann|COMPLETED|1699990000|1699990000|1699990060|$ASKED|$ASKED"
    imported sacct.txt 'JobID|User|State|Submit|Start|End|ReqTRES|AllocTRES|Exclusive' "5|$ran|NODE" "6|$ran|NO"
    same "$(cells job_id,exclusive <site/jobs.csv)" "1, 5,yes 6,"
}

@test "a partition of 26.05 is exclusive by Exclusive" {
    imported scontrol-partition.txt 'PartitionName=main Nodes=g1 Exclusive=NO OverSubscribe=NO' \
        'PartitionName=whole Nodes=g1 Exclusive=NODE OverSubscribe=NO' 'PartitionName=own Nodes=g1 Exclusive=USER'
    same "$(cells partition,exclusive <site/partitions.csv)" "main, whole,yes own,"
    contains "$(cat notes)" "not modelled: Exclusive=USER, first at own"
}

@test "a waiting heterogeneous job that the log has under its raw ids counts once" {
    local waits="ann|PENDING|1700000000|Unknown|Unknown|$ASKED|"
    imported sacct.txt 'JobID|JobIDRaw|User|State|Submit|Start|End|ReqTRES|AllocTRES' "1|1|$waits" "2|2|$waits" "3|3|$waits"
    printf '%s\n' "$JOB HetJobId=1 HetJobOffset=0 ReqTRES=$ASKED" "${JOB/=1/=2} HetJobId=1 HetJobOffset=1 ReqTRES=$ASKED" \
        "${JOB/=1/=3} ReqTRES=$ASKED" >dump/scontrol-job.txt
    trace-import --output other dump 2>notes
    same "$(cells job_id,het_job <other/jobs.csv)" "1+0,1 1+1,1 3,"
}

@test "a waiting job that lists several QOS has the first" {
    imported scontrol-job.txt "$JOB QOS=low,spare ReqTRES=$ASKED"
    same "$(cells class <site/jobs.csv)" low
}

@test "settings whose default, place or spelling has changed" {
    imported scontrol-config.txt 'SLURM_VERSION = 20.11.9' 'SchedulerParameters = preempt_youngest_first'
    contains "$(cells name,value <site/settings.csv)" "youngest_first,yes bf_max_job_test,100"
    imported scontrol-config.txt 'SLURM_VERSION = 20.11.9' 'SchedulerParameters = bf_max_job_test=7'
    same "$(grep bf_max_job_test site/settings.csv)" bf_max_job_test,7
    imported scontrol-config.txt 'SLURM_VERSION = 25.11.0' 'PreemptParameters = youngest_first' 'PreemptType = (null)' \
        'PreemptMode = PRIORITY,REQUEUE' 'TopologyPlugin = topology/flat' 'SchedulerParameters = enable_job_state_cache'
    contains "$(cells name,value <site/settings.csv)" youngest_first,yes
    lacks "$(cat site/settings.csv)" bf_max_job_test
    lacks "$(cat notes)" "not modelled"
}

@test "nodes, accounts, QOS and reservations of old and new releases" {
    imported scontrol-node.txt 'NodeName=g1 CPUTot=32 Gres=gpu:4 State=DOWN*' \
        'NodeName=g2 CPUEfctv=30 CPUTot=32 Gres=gpu:4 State=DOWN+NOT_RESPONDING' \
        'NodeName=g3 CPUEfctv=32 CPUTot=32 Gres=gpu:4 State=IDLE+PLANNED Topology=default:s1'
    same "$(cells cpus <site/cluster.csv) $(cells node <site/outages.csv)" "32 30 32 g1 g2"
    for parent in 'Par Name' ParentName; do
        imported sacctmgr-assoc.txt "Account|User|$parent|Share" 'optics||physics|3'
        same "$(cells entity,weight <site/entities.csv)" physics/optics,3
    done
    imported sacctmgr-qos.txt 'Name|Flags|GrpTRES|GrpJobs|LimitFactor' 'half|PartQOS,Relative|gres/gpu=50|3|2.000000'
    contains "$(cat notes)" "not modelled: GrpTRES in per cent"
    contains "$(cat notes)" "not modelled: LimitFactor"
    same "$(cells running_jobs <site/limits.csv)" 3
    lacks "$(cat site/limits.csv)" 50
    imported scontrol-res.txt 'ReservationName=r StartTime=1700001000 EndTime=1700002000 Nodes=g1 AllowedPartitions=(null) QOS=high Users=(null)'
    contains "$(cat notes)" "not modelled: access to a reservation by QOS"
}

@test "the log with and without submit lines, and a job that never started" {
    local head='JobID|User|State|Submit|Eligible|Start|End|ElapsedRaw|ReqTRES|AllocTRES'
    imported sacct.txt "$head" "5|ann|CANCELLED by 7|1699990000|1699990000|1699990060|1699990060|0|$ASKED|"
    contains "$(cells job_id,cancel_time,recorded_start <site/jobs.csv) " "5,1699990060, "
    imported sacct.txt "$head|SubmitLine" \
        "5|ann|CANCELLED by 7|1699990000|1699990000|None|1699990060|0|$ASKED||sbatch --spread-segments --nice=4 a.sh"
    contains "$(cells job_id,cancel_time,recorded_start,nice <site/jobs.csv)" "5,1699990060,,4"
}

@test "a site and a cluster table read slurm.conf alike" {
    mkdir dump && cp "$ROOT/tests/samples/slurm-conf/slurm.conf" dump
    trace-import --output site dump 2>notes
    same "$(cells node,num_gpus,cpus,memory_gb,partition <site/cluster.csv)" \
        "$(trace-import dump/slurm.conf 2>notes | cells node,num_gpus,cpus,memory_gb,partition)"
    echo 'NodeName=g7 g8' >>dump/slurm.conf
    refuses 1 "slurm.conf:12: expected KEY=VALUE" trace-import --output site dump
}
