# Kueue's decisions, in situations like those of its concept pages and its scheduler's tests.
load helpers

# queues COLUMNS ROW...
queues() {
    printf '%s\n' "name,$1" "${@:2}" >queues.csv
}

# run_jobs JOB...: a job is ID:QUEUE:PRIORITY:GPUS[:CPUS]. One arrives each second, and runs for 100.
run_jobs() {
    local job time=0
    {
        echo job_id,entity,priority,num_gpus,cpus,submit_time,duration
        for job; do
            [[ $job == *:*:*:*:* ]] || job+=:
            echo "${job//:/,},$((time++)),100"
        done
    } >jobs.csv
    simulate --cluster x:99,y:99 --policy "kueue:queues=queues.csv$OPTIONS" --timeline timeline.csv --speed x=1,y=1 jobs.csv >results.csv
}

# waiting IDS JOB...: once all have arrived, exactly those wait.
waiting() {
    run_jobs "${@:2}"
    same "$(awk -F, 'FNR == 1 { next } FILENAME == "timeline.csv" { runs[$2] += $3 <= 50 && $4 > 50; next }
        !runs[$1] { printf "%s%s", n++ ? " " : "", $1 }' timeline.csv jobs.csv)" "$1"
}

# gets TYPE IDS JOB...: the job `new` runs on that type, and those wait.
gets() {
    waiting "${@:2}"
    same "$(awk -F, '$2 == "new" { print $7; exit }' timeline.csv)" "$1"
}

@test "nominal quota, borrowing and lending limits, and nested cohorts" {
    queues parent,gpus,borrow_gpus,lend_gpus a,c,4,, b,c,4,1, keep,c,4,,1 alone,,4,,
    waiting new old:alone:0:3 new:alone:0:2
    waiting "" new:a:0:9
    waiting new old:a:0:9 new:a:0:1
    waiting "" old:a:0:9 new:keep:0:3
    waiting new old:b:0:5 new:b:0:1
    run_jobs new:b:0:6 other:nowhere:0:1
    same "$(cells status <results.csv)" "rejected rejected"
    queues kind,parent,gpus,borrow_gpus,lend_gpus a,,left,2,, b,,right,2,, left,cohort,top,1,1, right,cohort,top,,,1 top,cohort,,3,,
    waiting "" new:a:0:4
    waiting new old:a:0:4 new:a:0:1
    waiting "" old:a:0:4 new:b:0:4
    waiting new old:a:0:4 more:b:0:4 new:b:0:1
}

@test "StrictFIFO blocks, BestEffortFIFO passes, and priority goes first" {
    queues gpus,strategy strict,4,StrictFIFO best,4,
    waiting "big new" old:strict:0:3 big:strict:0:2 new:strict:0:1
    waiting big old:best:0:3 big:best:0:2 new:best:0:1
    waiting big old:strict:0:3 big:strict:0:2 new:strict:1:1
}

@test "a job within its quota goes before a borrower, and keeps its quota from being borrowed" {
    queues parent,gpus,strategy a,c,4,StrictFIFO b,c,0,
    run_jobs old:a:0:4 borrower:b:9:4 own:a:0:4
    same "$(cells start_time <results.csv)" "0 200 100"
    waiting "own new" old:b:0:2 own:a:0:4 new:b:0:1
}

@test "a StrictFIFO queue gets freed quota before a job that was passed over" {
    queues parent,gpus,strategy best,c,4, strict,c,0,StrictFIFO
    run_jobs old:best:0:4 own:best:0:4 borrower:strict:0:4
    same "$(cells start_time <results.csv)" "0 200 100"
    OPTIONS=:strict_first=no run_jobs old:best:0:4 own:best:0:4 borrower:strict:0:4
    same "$(cells start_time <results.csv)" "0 100 200"
    printf '%s\n' job_id,entity,num_gpus,duration borrower,strict,4,100 own,best,4,100 >jobs.csv
    same "$(simulate --cluster 8 --policy kueue:queues=queues.csv jobs.csv | cells start_time)" "100 0"
}

@test "preemption within a ClusterQueue" {
    queues gpus,preempt_within q,6,LowerPriority newer,6,LowerOrNewerEqualPriority never,6,
    waiting low low:q:-1:2 mid:q:0:2 high:q:1:2 new:q:1:2
    waiting "low mid" low:q:-1:2 mid:q:0:2 high:q:1:2 new:q:1:3
    waiting new low:q:-1:3 mid:q:0:3 new:q:-1:1
    waiting new low:q:-1:3 mid:q:0:3 new:q:0:4
    waiting low low:q:-1:1 mid:q:0:1 high:q:1:3 new:q:1:2
    waiting mid low:q:-1:1 mid:q:0:2 high:q:1:3 new:q:1:2
    waiting later first:q:0:3 later:q:0:3 new:q:1:1
    waiting new low:never:0:6 new:never:1:1
    run_jobs first:newer:0:3 big:newer:0:6 small:newer:0:3
    same "$(cells start_time,preemptions <results.csv)" "0,0 100,0 2,1"
}

@test "reclaiming within a cohort" {
    queues parent,gpus,borrow_gpus,preempt_within,reclaim a,c,6,6,LowerPriority,LowerPriority b,c,6,6,Never,Any
    waiting mid low:a:-1:3 mid:b:0:3 high:b:1:6 new:a:1:3
    waiting "" high:a:1:4 low:b:-1:4 new:a:1:4
    waiting new high:a:1:4 one:b:-1:4 two:b:-1:4 new:a:1:4
    waiting low mid:a:0:4 low:a:-1:4 other:b:-1:4 new:a:1:4
    waiting new own:a:0:2 one:b:0:4 two:b:0:4 new:a:0:4
    waiting low low:a:0:4 high:a:1:4 own:b:0:2 new:b:0:4
    waiting "own low" own:a:-1:3 kept:a:0:2 low:b:-1:3 mid:b:0:4 new:a:0:4
    queues parent,gpus,lend_gpus,preempt_within,reclaim a,c,6,4,LowerPriority,LowerPriority b,c,6,2,,
    waiting mid low:a:-1:3 mid:b:0:3 high:b:1:4 new:a:1:3
    waiting "own low" own:a:-1:3 kept:a:0:2 low:b:-1:3 mid:b:0:4 new:a:0:4
    queues kind,parent,gpus,reclaim a,,team,0,Any team,cohort,top,4, b,,top,0,
    waiting old old:b:9:4 new:a:0:4
}

@test "preempting in order to borrow" {
    queues parent,gpus,preempt_within,reclaim,borrow_preempt,max_priority a,c,1,Never,LowerPriority,LowerPriority,0 \
        b,c,1,LowerPriority,Any,LowerPriority,0 spot,c,1,,,, pool,c,10,,,,
    waiting low low:spot:-1:10 new:a:0:10
    waiting new old:b:1:10 new:a:2:10
    waiting old old:b:1:13 new:a:2:1
    waiting new old:a:1:13 new:a:2:1
    waiting one big:a:1:10 small:a:1:1 one:b:1:1 two:b:2:1 new:b:3:1
    waiting "mid lower" high:b:2:10 mid:b:1:1 low:spot:-1:1 lower:spot:-2:1 new:b:2:2
}

@test "flavor fungibility" {
    local columns=parent,flavor,gpu_types,gpus,preempt_within,when_can_borrow,when_can_preempt,preference
    queues $columns a,c,first,x,2,LowerPriority,,, a,c,second,y,4,,,, b,c,first,x,2,,,,
    gets x "" new:a:0:4
    gets y "" old:a:0:4 new:a:1:2
    queues $columns a,c,first,x,2,,TryNextFlavor,, a,c,second,y,4,,,, b,c,first,x,2,,,,
    gets y "" new:a:0:4
    gets x "" old:a:0:4 new:a:0:4
    queues $columns a,,first,x,4,LowerPriority,,MayStopSearch, a,,second,y,4,,,,
    gets x "" old:a:0:4 new:a:1:4
    same "$(cells preemptions <results.csv)" "1 0"
    queues $columns a,c,first,x,4,LowerPriority,TryNextFlavor,, a,c,second,y,0,,,, b,c,second,y,4,,,,
    gets y "" old:a:0:4 new:a:1:4
    sed -i '2s/$/PreemptionOverBorrowing/' queues.csv
    gets x "" old:a:0:4 new:a:1:4
}

@test "CPUs have quotas too, in the GPUs' flavor or in a resource group of their own" {
    queues flavor,gpu_types,gpus,cpus,preempt_within a,first,x,8,4, a,second,y,8,8, b,gpu,y,8,,LowerPriority b,plain,,,4,
    gets y "" new:a:0:1:6
    waiting new old:b:0:1:3 new:b:0:1:2
    waiting cpu gpu:b:-1:1:0 cpu:b:0:0:4 new:b:1:1:1
}

@test "fair sharing" {
    OPTIONS=:fair=yes
    queues parent,gpus,preempt_within,reclaim {a,b,c},all,6,LowerPriority,Any
    waiting b5 a{1,2,3}:a:0:2 b{1,2,3,4,5}:b:0:2 c1:c:0:2 new:c:0:2
    waiting a1 a2:a:0:2 a1:a:0:6 b2:b:0:6 b1:b:0:4 new:c:0:6
    waiting b5 a{1,2,3}:a:0:2 b{1,2,3,4,5}:b:0:2 c1:c:0:2 new:a:0:2
    waiting "a1 b1" a3:a:0:6 a{2,1}:a:0:1 b3:b:0:6 b{2,1}:b:0:1 new:c:0:4
    waiting new a1:a:0:6 b1:b:0:6 c1:c:0:6 new:c:0:2
    waiting new a1:a:0:6 b{1,2,3,4,5}:b:0:2 new:a:0:4
    waiting "a1 a2" a{1,2}:a:-1:2 a{3,4}:a:0:2 b{1,2,3,4,5}:b:0:2 new:a:0:4
    waiting "low b6" low:a:-1:2 a{2,3}:a:0:2 b{1,2,3,4,5,6}:b:0:2 new:a:0:4
    waiting huge huge:b:0:18 new:a:0:4
    waiting new a1:a:0:4 huge:b:0:14 new:a:0:10
    waiting new b3:b:0:6 b{2,1}:b:0:4 new:a:0:12
    waiting "a1 b1" a2:a:-1:2 a1:a:-1:4 b{2,1}:b:0:6 new:a:0:8
    waiting b2 b3:b:0:4 b2:b:0:2 b1:b:0:4 c1:c:0:2 new:a:0:7
    waiting "b1 c1" b2:b:0:5 b1:b:0:4 c2:c:0:5 c1:c:0:4 new:a:0:7
    waiting new a1:a:0:7 b2:b:0:5 c2:c:0:5 new:b:0:4
    waiting new b{2,1}:b:0:6 c1:c:0:6 new:a:0:8
    queues kind,parent,gpus,reclaim,weight a,,all,0,Any,3 b,,all,0,Any,1 all,cohort,,4,,
    waiting "b2 b3 b4 a4" b{1,2,3,4}:b:0:1 a{1,2,3,4}:a:0:1
}

@test "a required topology waits for one rack, and a preferred one spreads" {
    printf '%s\n' node,gpu_type,num_gpus,rack n1,x,4,r1 n2,x,4,r2 >cluster.csv
    printf '%s\n' job_id,num_gpus,duration,submit_time,topology a,3,10,0,required b,3,10,0,required \
        c,2,5,1,required d,2,5,1,preferred e,5,5,1,required >jobs.csv
    same "$(simulate --cluster cluster.csv --policy kueue jobs.csv | cells start_time,status)" "0,done 0,done 10,done 1,done ,rejected"
}

@test "a cluster's own objects give the queues" {
    trace-import "$ROOT/tests/samples/kueue/queues.json" >queues.csv 2>report
    contains "$(cat report)" "quota of pods"
    printf '%s\n' job_id,user,entity,class,num_gpus,submit_time,duration a,asr,asr,,5,0,100 b,cv,vision,,4,1,50 \
        c,cv,vision,urgent,4,2,10 >jobs.csv
    same "$(simulate --cluster a100:8,h100:6 --policy kueue:queues=queues.csv jobs.csv | cells end_time,preemptions)" "160,1 61,1 12,0"
}

@test "a folder of objects gives a site, whose quotas --set changes" {
    mkdir dump
    cp "$ROOT/tests/samples/kueue/queues.json" dump
    refuses 1 "no nodes" trace-import --output site dump
    sed 's/research/speech/; s/"nvidia.com\/gpu": "8"/"nvidia.com\/gpu": "1"/' "$ROOT/tests/samples/kubectl-pods/workloads.json" | gzip >dump/work.json.gz
    echo '{"items": [{"kind": "Node", "metadata": {"name": "n", "labels": {"nvidia.com/gpu.product": "H100"}},
        "status": {"allocatable": {"nvidia.com/gpu": "8"}}}]}' >dump/nodes.json
    trace-import --output site dump
    status_with() {
        simulate --site site --policy kueue "$@" site/jobs.csv | grep ml/fit | grep -oE 'done|rejected'
    }
    same "$(status_with)" "done"
    same "$(status_with --set clusterQueue.speech.fast.borrowingLimit=2)" rejected
    same "$(status_with --set cohort.lab.nominalQuota=0 --set clusterQueue.vision.lendingLimit=2)" rejected
    refuses 2 "no such queue" simulate --site site --set clusterQueue.nobody.weight=2 site/jobs.csv
}

@test "a bad queues table is refused by line and cause" {
    queues kind,parent a,cohort,b b,cohort,a
    refuses 1 "queues.csv:3: parent: the cohorts form a cycle" run_jobs j:a:0:1
    queues gpus,reclaim a,1,Always
    refuses 1 "queues.csv:2: reclaim: expected Never" run_jobs j:a:0:1
    queues gpus a,1 a,2
    refuses 1 "queues.csv:3: rows of" run_jobs j:a:0:1
}

@test "under load every job ends, and no queue passes its quota and borrowing limit" {
    queues kind,parent,gpus,borrow_gpus,preempt_within,reclaim,borrow_preempt,strategy t0,,near,4,2,LowerOrNewerEqualPriority,Any,LowerPriority, \
        t1,,near,4,3,LowerPriority,LowerPriority,,StrictFIFO t2,,top,4,4,,Any,, near,cohort,top,,,,,,
    trace-gen --jobs 300 --load 1.2 --cluster 12 --gpus 1,2,4 --durations exp:100 |
        awk 'NR == 1 { print $0 ",entity,priority"; next } { print $0 ",t" NR % 3 "," NR % 7 % 3 }' >jobs.csv
    for fair in no yes; do
        simulate --cluster 64 --policy "kueue:queues=queues.csv:fair=$fair" --timeline timeline.csv jobs.csv >results.csv
        same "$(grep -c ,done, results.csv)" 300
        same "$(awk -F, 'FNR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; next }
                FILENAME == "jobs.csv" { queue[$1] = $at["entity"]; next }
                { print $3, 1, queue[$2]; print $4, -1, queue[$2] }' jobs.csv timeline.csv | sort -k1,1g -k2,2n |
            awk '{ held[$3] += $2; all += $2; if (held[$3] > most[$3]) most[$3] = held[$3]; if (all > peak) peak = all }
                END { print most["t0"], most["t1"], most["t2"], peak }')" "6 7 8 12"
    done
}

@test "skipping the jobs that lack quota equals a try for each, in one queue or in short ones" {
    make_jobs() { # LOAD QUEUES
        trace-gen --jobs 300 --load "$1" --cluster 12 --gpus 1,2,4 --durations exp:100 |
            awk -v queues="$2" 'NR == 1 { print $0 ",entity,priority,cpus"; next }
                { print $0 ",t" NR % queues "," NR % 7 % 3 "," 1 + NR * NR % 29 }' >jobs.csv
    }
    results() { simulate --cluster 64 --policy "kueue:queues=queues.csv$1" jobs.csv | cut -d, -f2-; }
    for within in Never LowerPriority; do
        queues parent,gpus,cpus,preempt_within "t0,c,6,40,$within" "t1,c,6,40,$within"
        make_jobs 2 1
        results "" >skipped.csv
        same "$(grep -c ,done, skipped.csv)" 300
        results :long=never | cmp - skipped.csv
        make_jobs 0.6 2
        results "" >skipped.csv
        same "$(grep -c ,done, skipped.csv)" 300
        results :long=never | cmp - skipped.csv
    done
}

# workload NAME QUEUE GPUS CREATED [ADMITTED [FINISHED]]: times are minutes after midnight.
workload() {
    local at='2026-01-01T%02d:%02d:00Z' conditions='' admission=''
    condition() { printf '{"type": "%s", "status": "True", "lastTransitionTime": "'"$at"'"}' "$1" $(($2 / 60)) $(($2 % 60)); }
    if [[ $5 ]]; then
        conditions=$(condition Admitted "$5")${6:+,$(condition Finished "$6")}
        admission='"admission": {"clusterQueue": "'$2'", "podSetAssignments": [{"flavors": {"nvidia.com/gpu": "slow"}}]},'
    fi
    printf '{"kind": "Workload", "metadata": {"name": "%s", "namespace": "ml", "creationTimestamp": "'"$at"'"},
        "spec": {"queueName": "%s", "maximumExecutionTimeSeconds": 3600, "podSets": [{"count": 1, "template": {"spec":
            {"containers": [{"resources": {"limits": {"nvidia.com/gpu": "%s"}}}]}}}]},
        "status": {%s "conditions": [%s]}},' "$1" $(($4 / 60)) $(($4 % 60)) "$2" "$3" "$admission" "$conditions"
}

# Every past job ran for 30 minutes. At 10:00, `now` has held all 4 slow GPUs of queue a since 09:50.
@test "a dump keeps the live queue, and a forecast starts from it" {
    mkdir dump
    {
        echo '{"items": ['
        for i in {1..12}; do workload "past$i" b 1 0 0 30; done
        workload now a 4 580 590
        workload next a 4 595
        workload last a 4 596
        workload free a 1 597
        echo '{"kind": "Node", "metadata": {"name": "n", "labels": {"nvidia.com/gpu.product": "T4"}},
            "status": {"allocatable": {"nvidia.com/gpu": "64"},
                "conditions": [{"lastHeartbeatTime": "2026-01-01T09:59:59Z"}]}}]}'
    } >dump/all.json
    trace-import --output site dump
    queues flavor,gpus,kind,parent a,fast,1,, a,slow,4,, b,slow,20,, ml/a,,,local,a
    mv queues.csv site
    same "$(grep -v past site/jobs.csv | cells live_state,running_on)" "running,slow pending, pending, pending,"
    same "$(simulate --site site --forecast 5 site/jobs.csv | cells job_id,wait_p10,wait_p90,reason)" \
        "ml/next,1200,1200,limit ml/last,3000,3000,limit ml/free,0,0,"
    same "$(simulate --site site --policy kueue:fair=yes --set clusterQueue.a.slow.nominalQuota=8 --forecast 5 site/jobs.csv |
        cells wait_p50)" "0 1200 0"
    same "$(simulate --site site site/jobs.csv | grep -v past | cells policy,duration)" \
        "kueue,600 kueue,1800 kueue,1800 kueue,1800"
    refuses 2 "live queue" simulate --site site --policy las --forecast 5 site/jobs.csv
}

@test "a wait for quota names the queue or cohort, and an admitted job's wait for nodes does not" {
    queues parent,flavor,gpus,borrow_gpus a,lab,f,4,0 b,lab,f,4,
    printf '%s\n' job_id,entity,num_gpus,submit_time,duration a1,a,4,0,10 a2,a,4,1,10 b1,b,8,2,10 >jobs.csv
    simulate --cluster 16 --policy kueue:queues=queues.csv --reasons why.csv jobs.csv >/dev/null
    same "$(cells job_id,start_time,end_time,reason,blocked_by <why.csv)" \
        "a2,1,10,limit,clusterQueue=a flavor=f b1,2,20,limit,cohort=lab flavor=f"
    printf '%s\n' job_id,entity,num_gpus,submit_time,duration a1,a,4,0,10 b1,b,4,0,30 a2,a,4,1,10 >jobs.csv
    simulate --cluster 4 --policy kueue:queues=queues.csv --reasons why.csv jobs.csv >/dev/null
    same "$(grep -E '^policy|,a2,' why.csv | cells start_time,end_time,reason)" "1,10,limit 10,40,resources"
}

@test "a job that was refused before an eviction gets the quota that it leaves" {
    queues parent,gpus,reclaim a,c,1,Never b,c,3,Any
    waiting large large:a:1:4 small:a:0:2 owner:b:5:1
}

# outcomes CLUSTER COLUMNS [FLAG...]
outcomes() {
    simulate --cluster "$1" --policy kueue:queues=queues.csv --speed x=1,y=1 "${@:3}" jobs.csv | cells "$2"
}

@test "a job that is preempted preempts in another flavor at once" {
    queues flavor,gpu_types,gpus,preempt_within default,x,x,1,LowerPriority default,y,y,1,
    printf '%s\n' job_id,num_gpus,duration,submit_time,priority,gpu_types mid,1,100,0,5, low,1,1000,0,0, \
        high,1,5000,10,9,x >jobs.csv
    same "$(outcomes x:1,y:1 end_time)" "100 1090 5010"
}

@test "a job that requires a rack preempts nobody unless it then has one" {
    queues gpus,preempt_within default,4,LowerPriority
    printf '%s\n' node,gpu_type,num_gpus,rack n0,x,2,r0 n1,x,2,r1 n2,y,1,r2 >cluster.csv
    printf '%s\n' job_id,num_gpus,duration,submit_time,priority,gpu_types,topology a,1,100,0,9,x, b,1,100,1,0,x, \
        c,1,100,2,9,x, d,1,100,3,0,x, high,2,10,10,5,x,required >jobs.csv
    same "$(outcomes cluster.csv end_time)" "100 101 102 103 111"
}

@test "a flavor is passed over if no rack of it holds the job, or the job's limits forbid it" {
    queues flavor,gpu_types,gpus default,x,x,4 default,y,y,4
    printf '%s\n' node,gpu_type,num_gpus,rack n0,x,2,r0 n1,x,2,r1 n2,y,4,r2 >cluster.csv
    printf '%s\n' job_id,num_gpus,duration,topology a,4,100,required >jobs.csv
    same "$(outcomes cluster.csv end_time)" 100
    printf '%s\n' job_id,num_gpus,duration,user a,4,100,ann >jobs.csv
    printf '%s\n' user,gpu_type,gpus ann,x,2 >limits.csv
    same "$(outcomes cluster.csv end_time --limits limits.csv)" 100
}

@test "a job spans only the types of its flavor" {
    printf '%s\n' job_id,num_gpus,duration a,6,100 >jobs.csv
    queues flavor,gpu_types,gpus default,x,x,6 default,y,y,1
    same "$(outcomes x:4,y:4 status --span-types)" rejected
    queues flavor,gpu_types,gpus 'default,both,x|y,6'
    same "$(outcomes x:4,y:4 status --span-types)" "done"
    printf '%s\n' job_id,num_gpus,duration a,3,100 b,3,100 >jobs.csv
    queues flavor,gpu_types,gpus default,x,x,6 default,y,y,1
    same "$(outcomes x:4,y:4 start_time --span-types)" "0 100"
}

@test "a priority of 0 is not replaced by that of the class" {
    queues kind,gpus,priority default,queue,1, urgent,class,,100
    printf '%s\n' job_id,num_gpus,duration,submit_time,priority,class a,1,100,0,, b,1,100,1,50, \
        zero,1,100,2,0,urgent unset,1,100,3,,urgent >jobs.csv
    same "$(outcomes x:1,y:1 start_time)" "0 200 300 100"
}

# object KIND NAME SPEC [STATUS]
object() {
    printf '{"kind": "%s", "metadata": {"name": "%s", "namespace": "ml"}, "spec": {%s}, "status": {%s}},\n' "$@"
}

# cluster_queue NAME FLAVOR:QUOTA...: in the cohort lab. A flavor's further resources may follow its quota.
cluster_queue() {
    local flavor flavors=''
    for flavor in "${@:2}"; do
        flavors+=${flavors:+,}'{"name": "'${flavor%%:*}'", "resources": [{"name": "nvidia.com/gpu", "nominalQuota": '${flavor#*:}'}]}'
    done
    object ClusterQueue "$1" '"cohortName": "lab", "resourceGroups": [{"flavors": ['"$flavors"']}]'
}

# node NAME PRODUCT GPUS [LABELS]
node() {
    printf '{"kind": "Node", "metadata": {"name": "%s", "labels": {"nvidia.com/gpu.product": "%s"%s}},
        "status": {"allocatable": {"nvidia.com/gpu": "%s"}}},\n' "$1" "$2" "${4:+, $4}" "$3"
}

# site_of <OBJECTS: dumped at 10:00, after a dozen jobs of 30 minutes in the queue `past`.
site_of() {
    mkdir -p dump
    {
        echo '{"items": ['
        cat
        for i in {1..12}; do workload "past$i" past 1 0 0 30; done
        echo '{}]}'
    } >dump/all.json
    trace-import --until 2026-01-01T10:00:00Z --output site dump 2>report
}

# The median wait of each waiting job.
forecast() {
    simulate --site site --forecast 5 site/jobs.csv | cells wait_p50
}

@test "a waiting Workload goes to its LocalQueue's ClusterQueue, though another has that name" {
    {
        node n T4 64
        cluster_queue default other:8
        cluster_queue team slow:4
        workload now team 4 580 590
        workload next default 4 595
        object LocalQueue default '"clusterQueue": "team"'
    } | site_of
    same "$(forecast)" 1200
}

@test "the label of a node pool stands for the GPUs of its nodes, in a flavor and in a Workload" {
    {
        object ResourceFlavor slow '"nodeLabels": {"pool": "cheap", "os": "linux"}'
        object ResourceFlavor fast '"nodeLabels": {"pool": "dear"}'
        object ResourceFlavor any '"nodeLabels": {"os": "linux"}'
        node t T4 4 '"pool": "cheap", "os": "linux"'
        node l L4 4 '"pool": "cheap", "os": "linux"'
        node h H100 4 '"pool": "dear", "os": "linux"'
        cluster_queue a slow:8 fast:4
        cluster_queue b any:1
        for name in one two; do workload $name a 4 595 | sed 's/{"containers"/{"nodeSelector": {"pool": "dear"}, "containers"/'; done
        workload free a 4 596 | sed 's/{"containers"/{"nodeSelector": {"os": "linux"}, "containers"/'
    } | site_of
    same "$(cells flavor,gpu_types <site/queues.csv)" "slow,T4|L4 fast,H100 any,"
    same "$(forecast)" "0 1800 0"
    lacks "$(cat report)" "fill in"
}

@test "MIG slices take the quota of their own resource, not that of whole GPUs" {
    local slices='{"name": "nvidia.com/mig-1g.10gb", "nominalQuota": 4'
    {
        node n A100 "8\", \"nvidia.com/mig-1g.10gb\": \"14"
        cluster_queue a "fast:0}, $slices" "slow:4}, $slices"
        workload now a 4 580 590 | sed 's|com/gpu|com/mig-1g.10gb|g; s|"flavors": {|&"cpu": "slow", |'
        for name in one two; do workload $name a 4 595 | sed 's|com/gpu|com/mig-1g.10gb|g'; done
        workload whole a 4 596
    } | site_of
    same "$(forecast)" "0 1200 0"
    same "$(grep -e live_state -e now site/jobs.csv | cells running_on)" "slow|slow/1g.10gb"
}

@test "a Workload's duration is that on the GPUs of its flavor" {
    {
        node t T4 4
        node h H100 16 '"pool": "p"'
        object ResourceFlavor slow '"nodeLabels": {"pool": "p"}'
        cluster_queue past slow:16
    } | site_of
    same "$(simulate --site site --speed T4=1,H100=4 site/jobs.csv | sed -n 1,2p | cells jct)" 1800
    sed -i 's/"nodeLabels": {"pool": "p"}/"nodeLabels": {"nvidia.com\/gpu.product": "T4"}/' dump/all.json
    same "$(trace-import --format kubectl-pods dump/all.json | sed -n 1,2p | cells ran_on)" T4
}

@test "the pods that a live Workload has given back hold no quota" {
    {
        node n T4 64
        cluster_queue a slow:8
        workload now a 1 580 590 | sed 's/"count": 1/"name": "main", "count": 8/; s/"slow"}/&, "count": 8/
            s/"conditions"/"reclaimablePods": [{"name": "other", "count": 1}, {"name": "main", "count": 6}], &/'
        workload fits a 6 595
        workload next a 1 596
    } | site_of
    same "$(forecast)" "0 1200"
}

@test "a waiting job's duration is the mean of the jobs that are kept, each counted once" {
    {
        node n T4 64
        workload long a 1 0 0 420 | sed 's/"podSets": \[/&{"count": 1, "template": {"spec": {"containers": []}}},/'
        echo '{"metadata": {"name": "cleanup", "creationTimestamp": "2026-01-01T00:00:00Z"}, "spec": {"containers": []},
            "status": {"phase": "Succeeded", "startTime": "2026-01-01T00:00:00Z",
                "containerStatuses": [{"state": {"terminated": {"finishedAt": "2026-01-01T00:00:01Z"}}}]}},'
        workload next a 1 595 | sed 's/3600/9999/'
    } | site_of
    same "$(grep -e live_state -e next site/jobs.csv | cells duration)" 3600
}

@test "a job whose rack is taken tries the next flavor" {
    queues flavor,gpu_types,gpus,strategy default,x,x,8,StrictFIFO default,y,y,4,
    printf '%s\n' node,gpu_type,num_gpus,rack n0,x,4,r0 n1,x,4,r1 n2,y,4,r2 >cluster.csv
    printf '%s\n' job_id,num_gpus,duration,topology {a,b}",3,100,required" {c,d,e}",2,500,required" >jobs.csv
    same "$(outcomes cluster.csv start_time)" "0 0 0 0 100"
}

@test "a job that prefers a rack holds no quota until the nodes have room" {
    queues gpus default,12
    printf '%s\n' node,gpu_type,num_gpus,rack n0,x,4,r0 n1,y,4,r1 n2,x,4,r2 >cluster.csv
    printf '%s\n' job_id,num_gpus,duration,gpu_types,topology a,4,100,x, b,8,100,x,preferred c,4,100,y, >jobs.csv
    same "$(outcomes cluster.csv start_time)" "0 100 0"
}

@test "a Workload that requires a level above the rack may span racks" {
    local level rack=cloud.google.com/gce-topology-subblock block=cloud.google.com/gce-topology-block
    {
        for i in 1 2 3; do node "n$i" T4 8 "\"$rack\": \"r$i\", \"$block\": \"b\""; done
        cluster_queue a slow:24
        for level in $rack:1 $block:2; do
            workload "w${level#*:}" a 8 595 | sed "s|\"count\": 1|\"count\": ${level#*:}, \"topologyRequest\": {\"required\": \"${level%:*}\"}|"
        done
    } | site_of
    same "$(forecast)" "0 0"
    same "$(grep -v past site/jobs.csv | cells topology)" "required preferred"
    contains "$(cat report)" "1 that require a level above the rack"
}

@test "--set refuses to give a cohort the setting of a ClusterQueue" {
    { node n T4 8 && cluster_queue a slow:4 && object Cohort lab ''; } | site_of
    refuses 2 "only a ClusterQueue has" simulate --site site --set cohort.lab.reclaimWithinCohort=Any site/jobs.csv
    simulate --site site --set cohort.lab.weight=2 site/jobs.csv >/dev/null
}

@test "the import says when the queues' status shows that fair sharing is on" {
    { node n T4 8 && cluster_queue a slow:4; } | site_of
    lacks "$(cat report)" fair=yes
    { node n T4 8 && object ClusterQueue a '' '"fairSharing": {"weightedShare": 0}'; } | site_of
    contains "$(cat report)" "--policy kueue:fair=yes"
}

@test "jobs that fill a memory quota in decimal gigabytes all fit it" {
    {
        node n T4 64
        cluster_queue a 'slow:8}, {"name": "memory", "nominalQuota": "40G"'
        for name in w{1..5}; do workload "$name" a 1 595 | sed 's/"limits": {/&"memory": "10G", /'; done
    } | site_of
    same "$(forecast)" "0 0 0 0 1800"
}

@test "a running pod that Kueue does not manage takes no quota of its namespace's queue" {
    running_pod() { # METADATA
        node n T4 64
        cluster_queue ml slow:4
        workload next ml 4 595
        echo '{"metadata": {"name": "notebook", "namespace": "ml", "creationTimestamp": "2026-01-01T09:50:00Z"'"$1"'},
            "spec": {"activeDeadlineSeconds": 3600, "containers": [{"resources": {"limits": {"nvidia.com/gpu": "4"}}}]},
            "status": {"phase": "Running", "startTime": "2026-01-01T09:50:00Z"}},'
    }
    running_pod '' | site_of
    same "$(forecast)" 0
    running_pod ', "labels": {"kueue.x-k8s.io/queue-name": "ml"}' | site_of
    same "$(forecast)" 1200
}

@test "a node that is cordoned or not ready takes no job after the dump" {
    {
        node good T4 4
        node cordoned T4 4 | sed 's/"status"/"spec": {"unschedulable": true}, &/'
        node lost T4 4 | sed 's/"allocatable"/"conditions": [{"type": "Ready", "status": "Unknown"}], &/'
        cluster_queue a slow:12
        for name in w{1..3}; do workload "$name" a 4 595; done
    } | site_of
    same "$(forecast)" "0 1800 3600"
    contains "$(cat report)" "2 nodes are cordoned or not ready"
}

@test "a job that cannot reclaim GPUs while it borrows CPUs of another group holds up no other" {
    queues parent,flavor,gpus,cpus,reclaim a,c,gpu,4,,Any a,c,plain,,2, b,c,gpu,1,, b,c,plain,,8,
    waiting big old:b:0:4:1 big:a:0:4:4 new:a:0:1:1
}

@test "a job does not preempt more to make up for quota that is held back" {
    queues parent,gpus,strategy,preempt_within a,c,4,StrictFIFO, b,c,4,,LowerPriority
    waiting "own new" one:b:0:4 two:b:1:3 own:a:0:2 new:b:2:4
}

@test "a flavor is judged by its worst resource alone" {
    queues parent,flavor,gpu_types,gpus,cpus,preempt_within,when_can_borrow,when_can_preempt \
        a,c,first,x,4,0,LowerPriority,TryNextFlavor,MayStopSearch a,c,second,y,4,8,,, b,c,first,x,0,8,,,
    gets x "" old:a:0:4:0 new:a:1:4:1
}

@test "the dump's time follows a node's latest heartbeat, whichever condition has it" {
    mkdir dump
    {
        echo '{"items": ['
        workload now a 1 0 0
        node n T4 4 | sed 's/"allocatable"/"conditions": [{"lastHeartbeatTime": "2026-01-01T09:59:59Z"}, {"lastHeartbeatTime": "2025-01-01T00:00:00Z"}], &/'
        echo '{}]}'
    } >dump/all.json
    trace-import --output site dump
    same "$(cells duration <site/jobs.csv)" 36000
}

# `prepare` has all the CPU quota from 09:50, and the past jobs ran for 30 minutes.
@test "a site keeps a Workload without GPUs, which holds quota that others wait for" {
    mkdir dump
    {
        echo '{"items": ['
        for i in {1..12}; do workload "past$i" a 1 0 0 30; done
        workload prepare a 0 580 590 | sed 's/"limits": {/&"cpu": "8", /'
        workload train a 1 595 | sed 's/"limits": {/&"cpu": "1", /'
        node n T4 64
        echo '{}]}'
    } >dump/all.json
    trace-import --until 2026-01-01T10:00:00Z --output site dump
    queues flavor,gpus,cpus a,slow,20,8
    mv queues.csv site
    same "$(simulate --site site --forecast 5 site/jobs.csv | cells job_id,wait_p50)" ml/train,1200
}

# plain_pod NAME GPUS STATUS: created at 09:55, outside Kueue.
plain_pod() {
    printf '{"metadata": {"name": "%s", "namespace": "ml", "creationTimestamp": "2026-01-01T09:55:00Z"},
        "spec": {"activeDeadlineSeconds": 3600, "containers": [{"resources": {"limits": {"nvidia.com/gpu": "%s"}}}]},
        "status": {%s}},\n' "$@"
}

# `now` holds 4 of the 12 GPUs until 10:20. Of the pods that wait, `small` fits at once.
@test "a pod that Kueue does not manage waits only for nodes" {
    local queue
    for queue in a ml; do
        {
            node n T4 12
            cluster_queue $queue slow:4
            workload now $queue 4 580 590
            plain_pod small 6 '"phase": "Pending"'
            plain_pod large 6 '"phase": "Pending"'
            plain_pod ended 6 '"phase": "Succeeded", "startTime": "2026-01-01T00:00:00Z", "containerStatuses":
                [{"state": {"terminated": {"finishedAt": "2026-01-01T00:30:00Z"}}}]' | sed s/09:55/00:00/
        } | site_of
        same "$(simulate --site site --forecast 5 site/jobs.csv | cells wait_p50,reason)" "0, 1200,resources"
        same "$(simulate --site site site/jobs.csv | grep -v past | cells status)" "done done done done"
    done
    { node n T4 8 && plain_pod small 6 '"phase": "Pending"'; } | site_of
    same "$(grep -v past site/jobs.csv | cells entity)" ml
}

@test "a job outside the queues may use every type, and takes no quota" {
    queues flavor,gpu_types,gpus default,x,x,2
    printf '%s\n' job_id,entity,num_gpus,duration,gpu_types a,-,2,10,y b,-,2,10,x c,,2,10,x d,-,4,10,x >jobs.csv
    same "$(outcomes x:4,y:4 start_time)" "0 0 0 10"
}

# amd COMMAND...: the same object, with AMD's names.
amd() {
    "$@" | sed 's|nvidia.com/gpu.product|amd.com/gpu.product-name|; s|nvidia.com/gpu"|amd.com/gpu"|g'
}

@test "a Workload takes neither the quota nor the nodes of another vendor's GPUs" {
    local product
    for product in MI300X ''; do
        {
            node n H100 8
            amd node m "$product" 8
            cluster_queue a slow:8 fast:4 | sed 's|nvidia.com|amd.com|2'
            cluster_queue b slow:8
            for name in one two; do amd workload $name a 4 595; done
            amd workload lost b 4 596
            for name in n{1..3}; do workload "$name" a 4 597; done
        } | site_of
        same "$(simulate --site site --forecast 5 site/jobs.csv | cells wait_p50,reason)" \
            "0, 1800,limit ,rejected 0, 0, 1800,resources"
    done
    { node n H100 8 && cluster_queue a slow:8 && amd workload lost a 4 595; } | site_of
    same "$(simulate --site site --forecast 5 site/jobs.csv | cells reason)" rejected
}

@test "a flavor has a quota for each vendor" {
    local also='{"name": "amd.com/gpu", "nominalQuota": 4'
    {
        node n H100 16
        amd node m MI300X 16
        cluster_queue a "fast:0}, $also" "slow:4}, $also" | sed 's/"cohortName": "lab"/"preemption": {}/'
        amd workload now a 4 580 590
        for name in one two; do amd workload $name a 4 595; done
        workload free a 4 596
    } | site_of
    same "$(forecast)" "0 1200 0"
    same "$(simulate --site site --set clusterQueue.a.fast/amd.com/gpu.nominalQuota=8 --forecast 5 site/jobs.csv |
        cells wait_p50)" "0 0 0"
    cluster_queue a "slow:4}, $also" | sed 's/^/{"items": [/; s/,$/]}/' | trace-import >queues.csv 2>report
    contains "$(cat report)" "several vendors"
    { node n '' 8 && amd node m '' 8; } | site_of
    contains "$(cat report)" 'several vendors have the type "gpu"'
}

@test "the GPUs of a cluster with one vendor need no types" {
    { amd node m MI300X 8 && amd cluster_queue a slow:8 && amd workload next a 4 595; } | site_of
    same "$(cells flavor,gpu_types <site/queues.csv)" slow,
    same "$(forecast)" 0
}

# pod_jobs ROW...: two nodes of 8 GPUs have 3 and 5 free until 100.
pod_jobs() {
    queues gpus default,99
    printf '%s\n' node,gpu_type,num_gpus,cpus,rack n0,x,8,64,r n1,x,8,64,r >cluster.csv
    printf '%s\n' job_id,num_gpus,duration,submit_time,nodes,pod_gpus,topology,cpus a,5,100,0,1,,, b,3,2,0,1,,, \
        c,3,99,1,1,,, "$@" >jobs.csv
}

@test "a pod is not cut between nodes" {
    local topology
    for topology in '' preferred required; do
        pod_jobs "fours,8,10,5,,4,$topology," "ones,8,10,5,,1,$topology,"
        same "$(outcomes cluster.csv start_time)" "0 0 1 100 5"
        pod_jobs "twos,8,10,5,,2,$topology," "fewer,6,10,5,,2,$topology,"
        same "$(outcomes cluster.csv start_time)" "0 0 1 100 5"
        pod_jobs "fives,15,10,5,,5,$topology," "cpus,12,10,5,,4,$topology,120" "fits,12,10,5,,4,$topology,96"
        same "$(outcomes cluster.csv status)" "done done done rejected rejected done"
    done
    pod_jobs odd,8,10,5,,3,,
    refuses 1 "jobs.csv:5: pod_gpus: expected a whole number that divides num_gpus" simulate --cluster cluster.csv --policy kueue jobs.csv
}

@test "a job that may span types is not admitted in a flavor that cannot hold its pods" {
    printf '%s\n' node,gpu_type,num_gpus n0,x,3 n1,x,5 n2,y,4 >cluster.csv
    printf '%s\n' job_id,num_gpus,duration,pod_gpus a,8,100,4 >jobs.csv
    queues flavor,gpu_types,gpus default,x,x,8 'default,both,x|y,8'
    same "$(outcomes cluster.csv status --span-types)" "done"
    queues flavor,gpu_types,gpus default,x,x,8 default,y,y,8
    same "$(outcomes cluster.csv status --span-types)" rejected
}

@test "pods stay whole under every placer" {
    local placer
    queues gpus default,99
    trace-gen --jobs 200 --load 1.2 --cluster 32 --gpus 1,3,6,12 --durations exp:100 |
        awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; print $0 ",pod_gpus"; next }
            { gpus = $at["num_gpus"]; print $0 "," (gpus < 6 ? gpus : 2 + NR % 2) }' >jobs.csv
    for placer in pack spread random first-fit topology; do
        outcomes x:4x8 status --placer $placer --timeline timeline.csv | tr ' ' '\n' | sort -u >statuses
        same "$(cat statuses)" "done"
        same "$(awk -F, 'FNR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; next }
            FILENAME == "jobs.csv" { pod[$1] = $NF; next }
            { held[$2 SUBSEP $at["node"]]++ }
            END { for (key in held) { split(key, part, SUBSEP); cut += held[key] % pod[part[1]] != 0 }; print cut }' \
            jobs.csv timeline.csv)" 0
    done
}

@test "jobs share one queue if the dump has priority classes or LocalQueues but no ClusterQueue" {
    {
        node n T4 8
        object PriorityClass high ''
        object LocalQueue a '"clusterQueue": "team"'
        workload next a 4 595
        plain_pod small 4 '"phase": "Pending"'
    } | site_of
    contains "$(cat report)" "the dump has no ClusterQueue"
    same "$(forecast)" "0 0"
}

@test "a setting that a later row of its queue replaces gets a warning" {
    queues flavor,gpus,strategy,weight q,f,4,StrictFIFO,2 q,g,0,strictfifo,2.0 q,h,0,, other,f,1,BestEffortFIFO,1
    run_jobs j:q:0:1 2>report
    same "$(wc -c <report)" 0
    queues flavor,gpus,strategy q,f,4,BestEffortFIFO q,g,0,StrictFIFO
    run_jobs j:q:0:1 2>report
    contains "$(cat report)" 'queues.csv:3: strategy: "StrictFIFO" replaces what an earlier row gives'
    queues flavor,gpus,weight q,f,4,1 q,g,0,3
    run_jobs j:q:0:1 2>report
    contains "$(cat report)" "queues.csv:3: weight:"
    queues flavor,gpu_types,gpus 'q,f,x|y,4' 'r,f,y|x,4' s,f,,4 t,f,y,4
    run_jobs j:q:0:1 2>report
    contains "$(cat report)" 'queues.csv:5: gpu_types: "y" replaces what an earlier row gives'
}

# pods NAME COUNT GPUS CREATED [ADMITTED]: a Workload of several pods, in the queue a.
pods() {
    workload "$1" a "${@:3}" | sed "s/\"count\": 1/\"count\": $2/"
}

# Until 10:20, the two nodes have 3 and 5 GPUs free.
@test "the pods of a Workload wait for nodes that hold them whole" {
    {
        node n T4 8
        node m T4 5
        cluster_queue a slow:99
        workload now a 5 580 590 | sed 's/"nvidia.com\/gpu": "5"/&, "cpu": "9"/'
        pods fours 2 4 595
    } | sed '/"name": "m"/{n; s/"allocatable": {/&"cpu": "8", /}' | site_of
    same "$(forecast)" 1200
    {
        node n T4 64
        cluster_queue a slow:99
        pods twos 3 2 595
        pods ones 3 1 595
        pods single 1 4 595
        pods mixed 2 4 595 | sed 's|"podSets": \[|&{"template": {"spec": {"containers": [{"resources": {"limits": {"nvidia.com/gpu": "2"}}}]}}},|'
    } | site_of
    same "$(grep -v past site/jobs.csv | cells num_gpus,pod_gpus)" "6,2 3, 4, 10,2"
    contains "$(cat report)" "1 that have pods of different sizes"
}

# `first` ends at 10:10, and leaves `second` 7 GPUs on one node and 3 on the other until then.
@test "a running Workload holds its GPUs though its pods no longer find whole room" {
    {
        node n T4 8
        node m T4 3
        cluster_queue a slow:99
        pods first 1 1 570 580 | sed 's/"limits": {/&"cpu": "9", /'
        pods second 2 4 580 590
        pods next 3 1 595
    } | sed '/"name": "m"/{n; s/"allocatable": {/&"cpu": "8", /}' | site_of
    same "$(forecast)" 600
}

# Each worker takes 46 of a node's 48 CPUs.
@test "the CPUs of a launcher do not make the workers too large for their nodes" {
    local gpus launcher='{"template": {"spec": {"containers": [{"resources": {"limits": {"cpu": "CPUS"}}}]}}},'
    for gpus in 4 8; do
        {
            for name in l m n; do node $name T4 $gpus | sed 's/"allocatable": {/&"cpu": "48", /'; done
            cluster_queue a slow:99
            for cpus in 4 8; do
                pods "ray$cpus" 2 $gpus 500 510 530 |
                    sed 's/"limits": {/&"cpu": "46", /; s|"podSets": \[|&'"${launcher/CPUS/$cpus}|"
            done
        } | site_of
        same "$(grep -v past site/jobs.csv | cells cpus)" "96 92"
        same "$(simulate --site site site/jobs.csv | grep -v past | cells status)" "done done"
    done
}
