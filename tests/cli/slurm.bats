# slurm-dump, the import of a dump, --site, --set, --forecast and the rules of the policy slurm.
load helpers

DUMP=$ROOT/tests/slurm/dump

# site NODES [SETTING...]: a site of that many nodes with 4 GPUs and 16 CPUs, whose passes come each second.
site() {
    mkdir -p site
    { echo node,gpu_type,num_gpus,cpus,partition && seq -f 'n%g,a100,4,16,main' "$1"; } >site/cluster.csv
    printf '%s\n' name,value format_version,1 bf_interval,1 bf_resolution,1 batch_sched_delay,0 "${@:2}" >site/settings.csv
}

# jobs COLUMNS ROW...: jobs with an id, a submit time, a duration, a time limit, GPUs and those columns.
jobs() {
    printf '%s\n' "job_id,submit_time,duration,estimate,num_gpus${1:+,$1}" "${@:2}" >jobs.csv
}

# got COLUMNS [SETTING...]: those columns of the results under the settings.
got() {
    local settings=("${@:2}")
    simulate --site site --policy slurm "${settings[@]/#/--set=}" jobs.csv 2>warnings | cells "$1"
}

@test "backfill books whole nodes for every waiting job" {
    site 1
    # The small job fits beside the wide one, but would still hold the booked node.
    jobs nodes a,0,100,100,2,1 wide,1,10,10,3,1 small,2,5,500,1,1 short,3,5,50,1,1
    same "$(got start_time)" "0 100 100 3"
    same "$(got start_time SchedulerType=sched/builtin)" "0 100 100 105"
    site 2
    jobs nodes a,0,100,100,4,1 b,0,200,200,2,1 first,1,900,900,4,1 second,2,50,50,4,1 long,3,10,500,2,1
    same "$(got start_time)" "0 0 100 200 250"
    same "$(got start_time bf_job_part_count_reserve=1)" "0 0 100 200 3"
}

@test "a fraction takes the first GPU with room, and two free halves are no whole GPU" {
    site 1
    # The halves are on the last and the first GPU. The whole one is booked for when the first ends.
    jobs "" three,0,5,5,3 last,0,100,100,0.5 first,8,200,200,0.5 two,9,300,300,2 whole,11,10,10,1 \
        short,13,20,20,0.5 long,14,500,500,0.5
    same "$(got start_time)" "0 0 8 9 100 13 100"
}

# tree SWITCH,PARENT... -- RACK...: a site under topology/tree, with a node in each of those racks.
tree() {
    local switches=() racks
    while [[ $1 != -- ]]; do switches+=("$1") && shift; done
    racks=("${@:2}")
    site ${#racks[@]} TopologyPlugin,topology/tree
    printf '%s\n' switch,parent "${switches[@]}" >site/topology.csv
    printf '%s\n' rack "${racks[@]}" | paste -d, site/cluster.csv - >racked.csv && mv racked.csv site/cluster.csv
}

# used_nodes [SETTING...]: the nodes of each job, in order of start and name.
used_nodes() {
    simulate --site site --policy slurm "${@/#/--set=}" --timeline timeline.csv jobs.csv >results.csv 2>warnings
    cells job_id,node <timeline.csv | tr ' ' '\n' | sort -u | xargs
}

@test "under topology/tree a job takes the smallest leaf switch that is enough, and its nodes in order" {
    tree {big,small},top top, -- big big big small small
    jobs nodes a,0,100,100,8,2
    same "$(used_nodes)" "a,n4 a,n5"
    same "$(used_nodes TopologyParam=TopoOptional)" "a,n1 a,n2"
    same "$(used_nodes SelectTypeParameters=CR_LLN)" "a,n1 a,n2"
    # Best fit would put c beside b, which leaves fewer CPUs free.
    jobs cpus,node_list a,0,100,100,1,1,n4 b,0,100,100,1,8,n5 c,1,100,100,1,1,
    same "$(used_nodes)" "a,n4 b,n5 c,n4"
    same "$(used_nodes TopologyPlugin=topology/flat)" "a,n4 b,n5 c,n5"
    # A lighter node comes first, and then its own switch.
    jobs nodes a,0,100,100,8,2
    same "$(used_nodes 'node.n[1-2,4-5].Weight=2')" "a,n1 a,n3"
}

@test "under topology/tree a job that no leaf switch holds stays below the smallest switch that does" {
    tree {e1,e2},east {w1,w2},west {east,west},top top, -- e1 e1 e1 e2 e2 w1 w1 w2 w2
    jobs nodes a,0,100,100,16,4
    same "$(used_nodes)" "a,n6 a,n7 a,n8 a,n9"
    jobs nodes a,0,100,100,20,5
    same "$(used_nodes)" "a,n1 a,n2 a,n3 a,n4 a,n5"
    # The required node's switch is used up, and then the one closest to it.
    jobs nodes,node_list a,0,100,100,12,3,n8
    same "$(used_nodes)" "a,n6 a,n8 a,n9"
}

@test "under topology/tree no job spans switches that nothing connects" {
    tree left, right, -- left left right
    jobs nodes,node_list a,0,100,100,4,1,n1 b,1,10,10,8,2, c,2,10,10,12,3, d,3,10,10,8,2,'n2|n3'
    same "$(got status,start_time)" "done,0 done,100 rejected, rejected,"
    same "$(got start_time TopologyPlugin=topology/flat | cut -d' ' -f2)" 1
    rm site/topology.csv
    same "$(got start_time | cut -d' ' -f2)" 1
    contains "$(cat warnings)" "topology/tree has no effect without a table of switches"
}

@test "a job whose nodes a limit refuses still keeps to one fabric, and gets the nodes that it requires" {
    tree left, right, -- left right right
    jobs nodes,class,user,node_list a,0,100,100,1,1,lo,u,n1 b,0,100,100,1,1,lo,u,n2 c,10,10,10,2,2,lo,u,
    same "$(got start_time qos.lo.MaxTRESPerUser=node=2)" "0 0 100"
    sed -i '$s/$/n3/' jobs.csv
    same "$(got start_time qos.lo.MaxTRESPerUser=node=2 TopologyPlugin=topology/flat)" "0 0 100"
}

@test "a heterogeneous job with more GPUs than its limit on nodes can hold is rejected" {
    site 3
    jobs nodes,class,user,het_job {a,b},0,10,10,4,1,lo,u,h {c,d},0,10,10,1,1,lo,v,k
    same "$(got status qos.lo.MaxTRESPerUser=node=1)" "rejected rejected done done"
}

@test "only a job without a shape may split its GPUs" {
    site 2
    jobs nodes a,0,100,100,3,1 b,0,100,100,3,1 two,1,10,10,2,1
    same "$(got start_time)" "0 0 100"
    jobs nodes a,0,100,100,3,1 b,0,100,100,3,1 two,1,10,10,2,
    same "$(got start_time)" "0 0 1"
}

@test "a job goes to the node with the fewest free CPUs, or under LLN the most" {
    site 2
    jobs cpus a,0,100,100,1,4 b,0,100,100,1,4 whole,1,10,10,4,4
    sed -i '1s/$/,nodes/;2,$s/$/,1/' jobs.csv
    same "$(got start_time)" "0 0 1"
    same "$(got start_time partition.main.LLN=yes partition.main.Default=yes)" "0 0 100"
}

@test "multifactor priority weighs fair share, QOS, nice and partition tiers" {
    site 1 PriorityType,priority/multifactor PriorityWeightFairShare,1000 PriorityCalcPeriod,1
    jobs user,class,nice,partition a,0,100,100,4,ann,x,,main b,1,10,10,4,ann,y,,fast c,2,10,10,4,bob,x,,main
    sed -i 's/main$/main|fast/' site/cluster.csv
    # Ann has used the cluster and Bob has not: their factors are 1/2 and 1.
    same "$(got start_time)" "0 110 100"
    same "$(got start_time qos.y.Priority=1 PriorityWeightQOS=499)" "0 110 100"
    same "$(got start_time qos.y.Priority=1 PriorityWeightQOS=501)" "0 100 110"
    same "$(got start_time partition.fast.PriorityTier=2)" "0 100 110"
    sed -i 's/bob,x,/&501/' jobs.csv
    same "$(got start_time)" "0 100 110"
}

@test "a job that has a node to itself is billed for all of its CPUs" {
    site 2 PriorityType,priority/multifactor PriorityWeightFairShare,1000 PriorityCalcPeriod,1
    jobs user,cpus,exclusive a,0,100,100,4,ann,4,yes b,0,100,100,4,bob,8, c,1,10,10,8,ann,2, d,2,10,10,8,bob,2,
    same "$(got start_time)" "0 0 110 100"
    sed -i 's/yes$//' jobs.csv
    same "$(got start_time)" "0 0 100 110"
}

@test "a preempted job restarts after the requeue delay, or is cancelled, after any grace time" {
    site 1 PreemptType,preempt/qos PreemptMode,REQUEUE cred_expire,60
    printf '%s\n' qos,preempts low, high,low >site/qos.csv
    jobs class low,0,100,200,4,low high,30,10,10,4,high
    same "$(got start_time,end_time)" "0,191 30,40"
    same "$(got start_time,end_time qos.low.GraceTime=20)" "0,211 50,60"
    same "$(got status,end_time qos.low.PreemptMode=cancel)" "cancelled,30 done,40"
    same "$(got start_time PreemptExemptTime=5)" "0 100"
    same "$(got start_time PreemptMode=REQUEUE,PRIORITY)" "0 100"
}

@test "a job over a limit blocks nobody, and --set changes limits under any policy" {
    site 1
    jobs user a,0,100,100,2,ann b,1,100,100,2,ann c,2,500,500,2,bob
    same "$(got start_time)" "0 1 100"
    same "$(got start_time 'user.*.GrpTRES=gres/gpu=2')" "0 100 2"
    same "$(simulate --site site --set user.ann.MaxJobs=1 --policy fifo jobs.csv | cells start_time)" "0 100 2"
    same "$(got start_time qos.normal.MaxJobsPerUser=1)" "0 1 100"
    contains "$(cat warnings)" 'no job has a class, so the limit on the class or QOS "normal" holds nothing'
    printf '%s\n' entity,user ann,ann bob,bob >site/entities.csv
    same "$(got start_time user.ann.QOS=spare qos.spare.GrpJobs=1)" "0 100 2"
    lacks "$(cat warnings)" "holds nothing"
    # A QOS's own GrpTRES overrides the account's, which still counts its jobs.
    site 1 scheduler,slurm
    printf '%s\n' entity,class,gpus lab,,2 ,low,4 >site/limits.csv
    jobs user,entity,class a,0,100,100,1,ann,lab,normal b,1,50,50,2,ann,lab,low c,2,9,9,1,bob,lab,normal
    same "$(got start_time)" "0 1 51"
    rm site/{limits,entities}.csv
    jobs user a,0,100,100,2,ann b,1,100,100,2,ann c,2,500,500,2,bob
    same "$(sweep --site site --set user.ann.MaxJobs=1 --policy slurm jobs.csv | cells avg_wait)" 33
}

@test "in the main loop a job that names its node blocks only that node" {
    site 2 SchedulerType,sched/builtin
    jobs node_list a,0,100,100,3,n1 named,1,10,10,4,n1 other,2,10,10,4, beside,2,10,10,1,n1
    same "$(got start_time)" "0 100 2 110"
}

# `pair` books n1 and one more node, so the long job may have the third.
@test "a job on several nodes waits for the one that it names" {
    site 3
    jobs nodes,node_list a,0,100,100,4,1,n1 pair,1,10,10,2,2,n1 long,2,500,500,4,1,
    same "$(got start_time)" "0 100 2"
    sed -i '/^n1/s/,4,/,2,/' site/cluster.csv
    jobs nodes,node_list large,0,10,10,8,2,n1 other,2,10,10,4,1,
    same "$(got status SchedulerType=sched/builtin)" "rejected done"
}

@test "a wait for an array's throttle is a wait for a limit" {
    site 2
    jobs array,array_limit 7_{0..2},0,10,10,1,7,2
    simulate --site site --policy slurm --reasons reasons.csv jobs.csv >/dev/null
    same "$(cells job_id,start_time,end_time,reason,blocked_by <reasons.csv)" 7_2,0,10,limit,array=7
}

@test "arrays, heterogeneous jobs, constraints, --exclusive, cancellation and time limits" {
    site 2
    jobs array,array_limit 1_0,0,10,10,1,1,2 1_1,0,10,10,1,1,2 1_2,0,10,10,1,1,2
    same "$(got start_time)" "0 0 10"
    jobs nodes,het_job a,0,50,50,4,1, 2+0,1,10,10,4,1,2 2+1,1,10,10,4,1,2
    same "$(got start_time)" "0 50 50"
    jobs constraint,exclusive a,0,50,50,1,big, 'b,1,10,10,1,(big|huge)&ib,yes' c,2,10,10,1,none,
    same "$(got status,start_time node.n2.Features=big,ib)" "done,0 done,50 rejected,"
    jobs cancel_time a,0,500,60,8, b,1,10,10,8,20
    same "$(got status,end_time)" "timeout,90 cancelled,20"
}

@test "an exclusive job has a large node to itself under every policy" {
    site 1
    got_under() { simulate --site site --policy "$1" "${@:3}" jobs.csv 2>warnings | cells "$2"; }
    jobs cpus,exclusive a,0,100,100,1,2, whole,1,50,50,1,2,yes long,2,500,500,1,2, short,3,10,10,1,2,
    for policy in slurm backfill; do
        same "$(got_under $policy start_time)" "0 100 150 3"
        same "$(got_under $policy start_time --set partition.main.Exclusive=yes --set partition.main.Default=yes)" "0 100 150 650"
        same "$(got_under $policy start_time --set SelectType=select/linear)" "0 100 150 650"
    done
    same "$(got_under fifo start_time)" "0 100 150 150"
    # It preempts all jobs on the node, and is itself preempted for a single GPU.
    jobs exclusive a,0,100,100,1, b,0,100,100,1, whole,10,50,50,1,yes short,20,5,5,1,
    same "$(got_under srtf end_time --overhead 0)" "150 150 65 25"
}

@test "a limit on nodes counts each node once, under every policy" {
    site 3
    jobs class,user a,0,100,100,3,normal,ann b,1,50,50,2,normal,ann c,2,10,10,1,normal,ann d,3,10,10,4,normal,bob \
        wide,4,10,10,5,normal,bob
    for policy in slurm backfill fifo; do
        simulate --site site --policy $policy --set qos.normal.MaxTRESPerUser=node=1,gres/gpu:a100=8 jobs.csv >results.csv 2>warnings
        same "$(cells status,start_time <results.csv)" "done,0 done,100 done,2 done,3 rejected,"
    done
}

@test "a job at its limit on nodes preempts on a node that the limit counts" {
    site 1 PreemptType,preempt/qos PreemptMode,CANCEL
    jobs class a,0,100,100,2,high b,0,100,100,2,low c,5,10,10,2,high
    same "$(got status,start_time qos.low.Priority=0 qos.high.Preempt=low qos.high.GrpTRES=node=1)" "done,0 cancelled,0 done,5"
}

@test "a heterogeneous job that can never start whole is rejected whole" {
    site 2
    jobs nodes,het_job a,0,50,50,4,1, 2+{0,1,2},1,10,10,3,1,2 b,2,500,500,4,1,
    same "$(got status,start_time)" "done,0 rejected, rejected, rejected, done,2"
    contains "$(cat warnings)" "rejected 3 parts of heterogeneous jobs"
    # One part is too large for the cluster, for a limit, or has no node.
    jobs class,constraint,het_job 1+0,0,10,10,1,,,1 1+1,0,10,10,9,,,1 2+0,0,10,10,3,low,,2 2+1,0,10,10,1,,,2 \
        3+0,0,10,10,1,,,3 3+1,0,10,10,1,,none,3
    same "$(got status qos.low.GrpTRES=gres/gpu=2)" "rejected rejected rejected rejected rejected rejected"
    jobs class,het_job 1+{0,1},0,10,10,2,low,1
    same "$(got status qos.low.GrpTRES=gres/gpu=3) $(got status qos.low.GrpTRES=gres/gpu=4)" "rejected rejected done done"
    # These fit only if the second part chooses first.
    jobs node_list,het_job 1+0,0,10,10,1,,1 1+1,0,10,10,4,n1,1
    same "$(got start_time)" "0 0"
}

@test "a count in a constraint loosens only the terms beside it" {
    site 3
    jobs constraint 'a,0,50,50,4,([x*1&y*1])&ib' 'b,0,50,50,4,([x*1&y*1])&ib' 'c,0,50,50,4,[(x&y)*1]'
    same "$(got status,start_time node.n1.Features=x node.n2.Features=y,ib node.n3.Features=ib)" "done,0 done,50 rejected,"
}

@test "a dump becomes a site" {
    trace-import --output site "$DUMP" 2>notes
    same "$(cells job_id,duration,num_gpus,nodes,after,cancel_time,recorded_wait <site/jobs.csv)" \
        "1,2000,4,1,,,1000 2,1000,8,2,,,0 3,600,3,,2,,900 4,600,4,1,,1740800400, 5_0,500,1,1,,,0 5_1,500,1,1,,,500 7,600,0.25,,,,0 8,600,8,2,,, 9_0,600,1,1,,, 9_2,600,1,1,,,"
    contains "$(cells job_id,entity,partition,nice,constraint <site/jobs.csv)" "3,physics/optics,main,5,ib|big 4,biology,main|debug,,"
    same "$(cells user,entity,class,gpus,memory_gb,running_jobs,wall_time <site/limits.csv)" \
        ",physics/optics,,8,1024,, maria,physics/optics,,,,5, *,,normal,8,,, ,,spare,,,,43200"
    same "$(cells reservation,nodes,entities <site/reservations.csv)" "course,g2,physics/optics service,g1|g2,"
    same "$(cells node,state <site/outages.csv) $(cells weight <site/cluster.csv)" "g3,drain 1 1 1"
    for setting in TopologyPlugin spec_cores_first GrpTRESMins; do
        contains "$(cat notes)" "not modelled: $setting"
    done
    # Each start of this log has one right answer, which no recorded column may give away.
    cut -d, -f1-33 site/jobs.csv >jobs.csv
    contains "$(got start_time,preemptions)" "1740800000,1 1740800100,0 1740801100,0 ,0 1740804000,0 1740804500,0 1740811000,0"
    contains "$(simulate --site site --policy replay site/jobs.csv | cells wait_time,preemptions)" "1000,1 0,0 900,0"
}

@test "a hand-kept slurm.conf and gres.conf serve" {
    mkdir dump
    printf '%s\n' 'PriorityWeightAge=7 # days' 'NodeName=DEFAULT Sockets=2 CoresPerSocket=8' "NodeName=g[1-2] \\" \
        '  Gres=gpu:4' 'PartitionName=DEFAULT MaxTime=2-0' 'PartitionName=all Nodes=ALL Default=YES' >dump/slurm.conf
    echo 'NodeName=g[1-2] Name=gpu Type=h100 File=/dev/nvidia[0-3]' >dump/gres.conf
    gzip <"$DUMP/sacct.txt" >dump/sacct.txt.gz
    trace-import --output site dump 2>notes
    same "$(cells node,gpu_type,num_gpus,cpus,partition <site/cluster.csv)" "g1,h100,4,16,all g2,h100,4,16,all"
    same "$(cells max_time <site/partitions.csv)" 172800
    contains "$(cat site/settings.csv notes)" "PriorityWeightAge,7"
    contains "$(cat notes)" "there is no sacctmgr-qos.txt"
}

@test "a forecast starts from the live queue" {
    site 1 scheduler,slurm dump_time,10000
    # Every past job ran half of its limit, and the running one is 100 s into its 500.
    jobs live_state,running_since,running_on,after p{1..12},1,500,1000,0,,,, r,9900,,1000,4,running,9900,n1, \
        w,9950,,1000,4,pending,,, new,,,1000,4,pending,,,w
    same "$(simulate --site site --forecast 9 jobs.csv | cells job_id,wait_p10,wait_p90,reason)" \
        "w,400,400,resources new,900,900,dependency"
    # A requeued job has lost its place, and may still be in its delay.
    site 1 scheduler,slurm dump_time,10000 PriorityType,priority/multifactor
    jobs live_state,requeued_at,eligible_since p{1..12},1,500,1000,0,,, old,9000,,1000,4,pending,9800,9921 \
        w,9500,,1000,4,pending,, late,9100,,1000,4,pending,9990,11500
    same "$(simulate --site site --forecast 9 jobs.csv | cells job_id,wait_p50)" "old,500 w,0 late,1500"
    site 1
    refuses 1 "without a live queue" simulate --site site --forecast 9 jobs.csv
}

@test "a bad site or setting is refused with its cause" {
    site 1
    jobs "" a,0,1,1,1
    refuses 2 'did you mean "PriorityWeightAge"' simulate --site site --set PriorityWeightAg=1 jobs.csv
    refuses 2 "expected cpu=N" simulate --site site --set 'user.*.GrpTRES=gpus=1' jobs.csv
    refuses 2 "--set needs --site" simulate --cluster 4 --set bf_interval=1 jobs.csv
    site 1 bf_window,soon
    refuses 1 "settings.csv:6: bf_window: expected" simulate --site site jobs.csv
    sed -i s/format_version,1/format_version,2/ site/settings.csv
    refuses 1 "up to format_version 1" simulate --site site jobs.csv
    refuses 1 "is no site" simulate --site "$DUMP" jobs.csv
    refuses 1 "lists no node" trace-import --output new site
}

@test "slurm-dump keeps no secret, replaces names alike, and saves what it may read" {
    mkdir stubs
    cat >stubs/slurm <<'END'
#!/bin/sh
case ${0##*/}:$* in
sacct:--helpformat) echo SubmitLine ;;
sacct:*) sed -E 's/ib\|big/ib/; s/\|/\x1f/g' "$DUMP/sacct.txt" ;;
sacctmgr:*event*) echo "Access denied" >&2 && exit 1 ;;
sacctmgr:*) cat "$DUMP/sacctmgr-$3.txt" ;;
scontrol:*reservation) cat "$DUMP/scontrol-res.txt" ;;
scontrol:*) for what; do :; done && cat "$DUMP/scontrol-$what.txt" ;;
*) cat "$DUMP/sshare.txt" ;;
esac
END
    chmod +x stubs/slurm
    for name in sacct sacctmgr scontrol sshare; do ln -s slurm stubs/$name; done
    DUMP=$DUMP PATH=$PWD/stubs:$PATH slurm-dump --since 36h --chunk 1d --anonymize dump 2>notes
    contains "$(cat notes)" "sacctmgr-event.txt: sacctmgr failed: Access denied"
    same "$(grep -rlE 'secret|maria|kenji|optics|biology|owl|course' dump)" ""
    trace-import --output hidden dump 2>notes
    trace-import --output site "$DUMP" 2>notes
    local columns=job_id,submit_time,num_gpus,nodes,partition,after,nice,array_limit,recorded_runs
    same "$(cells $columns <hidden/jobs.csv)" "$(cells $columns <site/jobs.csv)"
    same "$(cells user,entity <hidden/limits.csv | cut -d' ' -f2)" "$(cells user,entity <hidden/jobs.csv | cut -d' ' -f2)"
    refuses 2 "--since: expected" slurm-dump --since 2025-02-30 other
}

@test "backfill's depth counts no job that is over a limit, and ends with a full table" {
    site 1
    jobs user a,0,100,100,2,ann wide,1,10,10,4,bob over{1..3},2,10,10,1,ann short,3,5,50,1,cy
    same "$(got start_time user.ann.MaxJobs=1 bf_max_job_test=2 bf_node_space_size=9 | cut -d' ' -f6)" 3
    # The booking of `wide` cuts time into three stretches, so the pass ends at `next`.
    jobs user a,0,100,100,2,ann wide,1,10,10,4,bob next,2,10,10,4,bob short,3,5,50,1,cy
    same "$(got start_time bf_node_space_size=4)" "0 100 110 3"
    same "$(got start_time bf_node_space_size=3)" "0 100 110 120"
}

@test "priorities are whole numbers, and age counts up to PriorityMaxAge" {
    site 1 PriorityType,priority/multifactor PriorityWeightAge,100 PriorityCalcPeriod,1 PriorityMaxAge,10
    # At 300 s the ages give 49.8 and 40 points; from 660 s on, 100 each.
    jobs nice a,0,310,310,4, old,1,10,10,4,-10 new,60,10,10,4,-19.9
    same "$(got start_time)" "0 310 320"
    jobs nice a,0,310,310,4, old,1,10,10,4,-10 new,60,10,10,4,-20
    same "$(got start_time)" "0 320 310"
    jobs nice a,0,900,900,4, old,1,10,10,4,-10 new,60,10,10,4,-11
    same "$(got start_time)" "0 910 900"
}

PREEMPTING=(PreemptType=preempt/qos PreemptMode=REQUEUE qos.high.Preempt=low qos.low.Priority=0)

@test "a job is preempted by the first pass after its exempt time" {
    site 1
    jobs class low,0,1000,1000,4,low high,10,100,100,4,high
    same "$(got start_time "${PREEMPTING[@]}" PreemptExemptTime=2)" "0 120"
}

@test "a job preempts only on the GPU types that its limits allow" {
    site 1
    echo n2,v100,4,16,main >>site/cluster.csv
    jobs class,gpu_types,user a,0,1000,1000,4,low,a100,ann v,0,1000,1000,4,low,v100,ann \
        high,10,100,100,4,high,,bob
    same "$(got start_time,preemptions "${PREEMPTING[@]}" qos.high.MaxTRESPerUser=gres/gpu:a100=0)" \
        "0,0 0,1 10,0"
}

@test "no job is preempted for one that a replica would still keep out" {
    site 1
    jobs class low,0,1000,1000,3,low high,10,100,100,4,high
    printf '%s\n' service,time,requests_per_sec chat,0,1 chat,5000,0 >demand.csv
    contains "$(simulate --site site --demand demand.csv "${PREEMPTING[@]/#/--set=}" jobs.csv |
        cells job_id,end_time,preemptions)" "low,1000,0 high,5100,0"
}

@test "an exclusive job takes another empty node if a limit forbids the first" {
    site 1
    echo n2,v100,4,16,main >>site/cluster.csv
    jobs class,exclusive,user a,0,100,100,4,normal,yes,ann
    same "$(got end_time qos.normal.MaxTRESPerUser=gres/gpu:a100=1)" 100
}

@test "a job without a partition is under the limits of the default one, which --set can change" {
    site 1
    echo n2,a100,4,16,other >>site/cluster.csv
    printf '%s\n' partition,default main,no other,yes >site/partitions.csv
    jobs user a,0,100,100,1,ann b,0,100,100,1,ann
    same "$(got start_time partition.other.MaxJobsPerUser=1)" "0 100"
    same "$(got start_time partition.main.MaxJobsPerUser=1)" "0 0"
    same "$(got start_time partition.main.MaxJobsPerUser=1 partition.main.Default=yes)" "0 100"
}

@test "under assoc_limit_stop a job over its limit books its node from 500 s on" {
    site 1 assoc_limit_stop,yes
    jobs user a,0,900,900,1,ann over,1,10,900,1,ann long,2,10,600,1,bob short,2,10,400,1,bob
    same "$(got start_time user.ann.MaxJobs=1)" "0 900 900 2"
}

# `wide` is booked for 60 + 600 + 30 s, so a job with a limit of 580 s can go first at 101, but none of 600 s.
@test "backfill expects an overdue job to use all of OverTimeLimit and KillWait" {
    site 1
    jobs nodes a,0,500,60,2,1 wide,100,10,10,4,1 small,101,50,580,1,1 longer,101,50,600,1,1
    same "$(got start_time OverTimeLimit=10)" "0 500 101 510"
    same "$(got start_time OverTimeLimit=10 KillWait=0)" "0 500 510 510"
    # The gap opens when `a` passes its limit, although nothing else happens then.
    jobs nodes a,0,500,60,2,1 wide,1,10,10,4,1 small,2,50,580,1,1
    same "$(got start_time OverTimeLimit=10)" "0 500 60"
}

@test "a limit of the partition's QOS overrides the same limit of the job's QOS and account" {
    site 1 scheduler,slurm
    jobs user,entity,class,partition j{1..4},0,100,100,1,ann,lab,normal,main
    local wide=(qos.wide.MaxTRESPerUser=gres/gpu=3 partition.main.QOS=wide) narrow=qos.normal.MaxTRESPerUser=gres/gpu=1
    same "$(got start_time "$narrow")" "0 100 200 300"
    same "$(got start_time "$narrow" "${wide[@]}")" "0 0 0 100"
    same "$(got start_time "$narrow" "${wide[@]}" qos.normal.Flags=OverPartQOS)" "0 100 200 300"
    same "$(got start_time "${wide[@]}" qos.normal.{MaxTRESPerUser=gres/gpu=4,Flags=OverPartQOS})" "0 0 0 0"
    printf '%s\n' entity,user lab, lab/ann,ann >site/entities.csv
    # These are different limits, so both hold.
    same "$(got start_time account.lab.GrpTRES=gres/gpu=2 "${wide[@]}")" "0 0 100 100"
    same "$(got start_time account.lab.GrpTRES=gres/gpu=2 qos.wide.GrpTRES=gres/gpu=3 partition.main.QOS=wide)" "0 0 0 100"
}

@test "the first MaxWall in Slurm's order is the only one that holds" {
    site 1 scheduler,slurm
    printf '%s\n' entity,user lab, lab/ann,ann >site/entities.csv
    jobs user,entity,class,partition a,0,100,120,1,ann,lab,normal,main b,0,200,240,1,ann,lab,normal,main \
        c,0,400,480,1,ann,lab,normal,main
    local walls=(user.ann.MaxWall=2 qos.normal.MaxWall=4 qos.long.MaxWall=8 partition.main.QOS=long)
    same "$(got status "${walls[0]}")" "done rejected rejected"
    same "$(got status "${walls[@]:0:2}")" "done done rejected"
    same "$(got status,end_time "${walls[@]}")" "done,100 done,200 done,400"
    same "$(got status "${walls[@]}" qos.normal.Flags=OverPartQOS)" "done done rejected"
    same "$(got status "${walls[@]}" partition.main.MaxTime=5)" "done done rejected"
}

@test "a QOS also overrides the limits of all users and of the root account" {
    site 1 scheduler,slurm
    jobs user,entity,class j{1..3},0,100,100,1,ann,lab,normal
    same "$(got start_time 'user.*.MaxJobs=1' qos.normal.MaxJobsPerUser=2)" "0 0 100"
    same "$(got start_time account.root.GrpTRES=gres/gpu=1 qos.normal.GrpTRES=gres/gpu=2)" "0 0 100"
    same "$(got status 'user.*.MaxWall=1' qos.normal.MaxWall=2)" "done done done"
    same "$(got start_time 'user.*.MaxJobs=1' qos.other.MaxJobsPerUser=2)" "0 100 200"
}

@test "a QOS that is also a partition's still counts its jobs in all partitions" {
    site 2 scheduler,slurm
    sed -i '/^n2/s/main/other/' site/cluster.csv
    jobs user,class,partition {a,b},0,100,100,1,ann,normal,other {c,d},1,100,100,1,ann,normal,main
    same "$(got start_time qos.normal.MaxTRESPerUser=gres/gpu=2 partition.main.QOS=normal)" "0 0 100 100"
}

@test "OverTimeLimit lets a job run past MaxTime" {
    site 1
    jobs partition a,0,1000,600,1,main b,0,2000,600,1,main
    same "$(got status,end_time partition.main.MaxTime=10 OverTimeLimit=10)" "done,1000 timeout,1200"
}

@test "--set changes all reservations at once" {
    site 2
    jobs "" a,0,100,100,1
    same "$(got start_time reservation.r.{Nodes=n1,StartTime=0,EndTime=600} 'reservation.*.Nodes=ALL')" 600
}

@test "a running job keeps its node in a forecast, whatever would stop it from starting now" {
    site 1 scheduler,slurm dump_time,10000
    jobs live_state,running_since,running_on,user p{1..12},1,500,1000,0,,,,old r{1,2},9900,,1000,2,running,9900,n1,ann \
        w,9950,,1000,1,pending,,,bob
    printf '%s\n' user,gpus ann,2 >site/limits.csv
    same "$(simulate --site site --forecast 9 jobs.csv 2>warnings | cells wait_p50)" 400
    same "$(cat warnings)" ""
    rm site/limits.csv
    printf '%s\n' node,start_time,end_time,state n1,9950,10100,drain >site/outages.csv
    same "$(simulate --site site --forecast 9 jobs.csv | cells wait_p50)" 400
    rm site/outages.csv
    echo extra,9900,,1000,4,running,9900,n1,ann >>jobs.csv
    simulate --site site --forecast 9 jobs.csv 2>warnings >/dev/null
    contains "$(cat warnings)" '1 running jobs, such as "extra", do not fit'
}

@test "a job that is not yet submitted needs no date in a forecast" {
    site 1 scheduler,slurm dump_time,1767312100
    jobs live_state,running_since,running_on p{1..12},2026-01-01,500,1000,0,,, \
        r,2026-01-02,,1000,4,running,1767312000,n1 new,,,1000,4,pending,,
    same "$(simulate --site site --forecast 9 jobs.csv | cells job_id,wait_p50)" new,400
    sed -i s/1767312000/yesterday/ jobs.csv
    refuses 1 'jobs.csv:14: running_since: expected seconds' simulate --site site --forecast 9 jobs.csv
}

@test "under Fair Tree a user with Fairshare=parent ranks first and one without shares last" {
    site 1 PriorityType,priority/multifactor PriorityWeightFairShare,1000 PriorityCalcPeriod,1
    jobs user,entity a,0,100,100,4,ann,lab b,1,10,10,4,bob,lab c,2,10,10,4,ann,lab
    printf '%s\n' entity,user,inherits lab,, lab/ann,ann, lab/bob,bob, >site/entities.csv
    same "$(got start_time)" "0 100 110"
    same "$(got start_time user.bob.Fairshare=0)" "0 110 100"
    same "$(got start_time user.bob.RawUsage=1)" "0 100 110"
    same "$(got start_time user.bob.RawUsage=1 user.ann.Fairshare=parent)" "0 110 100"
}

@test "RawUsage of an account counts against its users" {
    site 1 PriorityType,priority/multifactor PriorityWeightFairShare,1000 PriorityCalcPeriod,1
    jobs user,entity a,0,100,100,4,ann,x b,1,10,10,4,bob,y c,2,10,10,4,ann,x
    printf '%s\n' entity,user x, y, x/ann,ann y/bob,bob >site/entities.csv
    same "$(got start_time)" "0 100 110"
    same "$(got start_time account.y.RawUsage=1000000)" "0 110 100"
}
