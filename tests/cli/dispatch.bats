# Jobs' commands are for the shell that dispatch starts, and in_background sets $dispatcher.
# shellcheck disable=SC2016,SC2154
load helpers
load ../support/naps
load ../support/dispatcher

@test "a job needs only a command, and has its variables, log and folder" {
    table command,team '"echo $GPUSCHED_JOB_ID $GPUSCHED_NUM_GPUS $GPUSCHED_RANK $CUDA_VISIBLE_DEVICES $GPUSCHED_TEAM; echo oops >&2; touch $GPUSCHED_CHECKPOINT_DIR/saved",a b'
    dispatch --cluster 1 --state run jobs.csv >results.csv
    same "$(cells job_id,status,exit_status,team <results.csv)" "1,done,0,a b"
    same "$(cat run/logs/1.log)" $'1 1 0 0 a b\noops'
    [[ -f run/checkpoints/1/saved ]]
    same "$(stat -c %a run)" 700
    same "$(metrics results.csv | cells jobs)" 1
    cmp results.csv run/results.csv
}

@test "hostile ids and cells stay text, and write nothing outside the folder" {
    table job_id,note,command '../x,$(touch z),printenv GPUSCHED_JOB_ID GPUSCHED_NOTE' \
        '$(touch y),,printenv GPUSCHED_JOB_ID' '..,,true' "$(printf 'n%.0s' {1..400}),,true" \
        $'"a\tb\nc\\",,true' '=1+1,,true'
    dispatch --cluster 2 --state run jobs.csv >results.csv
    same "$(echo ./*)" "./jobs.csv ./results.csv ./run"
    same "$(cat run/logs/%2E.%2Fx.log)" $'../x\n$(touch z)'
    same "$(find run/checkpoints -mindepth 1 | wc -l)" 6
    contains "$(cat results.csv)" "'=1+1,done"
    dispatch --cluster 2 --state run jobs.csv | cmp - results.csv
}

@test "a failure is retried, recorded and passed to those after it; the others go on" {
    table job_id,after,num_gpus,command 'bad,,1,echo try; exit 3' 'next,bad,1,true' 'huge,,9,true' \
        'flaky,,1,[ $GPUSCHED_RESTARTS = 1 ]' 'last,flaky,1,true' 'shot,,1,kill -9 $$'
    dispatch --cluster 2 --state run --retries 2 jobs.csv >results.csv 2>errors
    same "$(cells status,exit_status,preemptions <results.csv)" \
        "failed,3,0 rejected,,0 rejected,,0 done,0,0 done,0,0 failed,137,0"
    same "$(wc -l <run/logs/bad.log)" 3
    contains "$(cat errors)" 'job "bad" failed with exit status 3'
}

@test "bad input runs nothing" {
    table job_id,command 'a,touch ran' b,
    refuses 1 "jobs.csv:3: command" dispatch --cluster 1 --state run jobs.csv
    table job_id,command 'a,touch ran'
    refuses 1 "jobs.csv:2: policy srtf reads run times" dispatch --cluster 1 --state run --policy srtf jobs.csv
    refuses 1 "empty" dispatch --cluster 1 --state run </dev/null
    refuses 2 "one policy" dispatch --cluster 1 --state run --policy fifo,las jobs.csv
    refuses 2 "period" dispatch --cluster 1 --state run --policy fair-share:period=0.1 --keep-running
    refuses 1 "needs a deadline column" dispatch --cluster 1 --state run --policy edf jobs.csv
    refuses 2 "--state" dispatch --cluster 1 jobs.csv
    mkdir -m 755 open && touch open/file
    refuses 1 "not private" dispatch --cluster 1 --state open jobs.csv
    [[ ! -e ran ]]
}

@test "--cluster local finds GPUs through NVML, within CUDA_VISIBLE_DEVICES" {
    table num_gpus,command '2,echo $CUDA_VISIBLE_DEVICES'
    export LD_LIBRARY_PATH=$MOCKS/nvml
    same "$(MOCK_GPUS=T4,T4,T4,T4 dispatch --cluster local --state all jobs.csv | cells cluster_gpus)" 4
    MOCK_GPUS=T4,T4,T4,T4 CUDA_VISIBLE_DEVICES=3,1 dispatch --cluster local --state some jobs.csv
    MOCK_GPUS=denied,T4,T4 dispatch --cluster local --state cgroup jobs.csv
    same "$(sed 's/-0000-[-0]*//g; s/-0000000//g' {all,some,cgroup}/logs/1.log | xargs)" "GPU0,GPU1 GPU3,GPU1 GPU1,GPU2"
    refuses 1 "--cluster local" dispatch --cluster local --state none jobs.csv
}

@test "every policy runs real jobs, and hands a GPU on only when it is free" {
    nap_jobs 8 5 0.06 0.02 >jobs.csv
    simulate --list-policies | cut -d, -f1 | sed '1d; /replay/d; s/^learned/&:model=untrained/
        s/^external/&:command=external-fifo/; /^plugin/d; s/^las/&:thresholds=0.05/' >policies
    xargs -P 3 -I{} sh -c 'dispatch --cluster v100:2x2@1 --state "$1" --policy "$1" --round 0.1 \
        jobs.csv >"$1.csv"' sh {} <policies
    while read -r policy; do
        same "$policy $(grep -c ,done, "$policy.csv") $(clashes "$policy")" "$policy 8 "
    done <policies
}

@test "a preempted job is asked to end, is killed after its grace, and comes back" {
    table job_id,duration,command \
        'long,1000,"trap """" TERM; [ $GPUSCHED_RESTARTS = 1 ] && exit; echo $$ >pid; exec sleep 60"' \
        'stays,500,until [ -e open ]; do sleep 0.02; done'
    in_background --cluster 2 --policy srtf --grace 0.3 --timeline timeline.csv jobs.csv
    eventually test -s pid
    printf '%s\n' job_id,duration,command 'short,1,! kill -0 $(cat pid)' | dispatch --state run --submit
    eventually states_are "done running done"
    touch open
    wait "$dispatcher"
    same "$(cells status,preemptions <results.csv)" "done,1 done,0 done,0"
    same "$(cells job_id <timeline.csv)" "stays long short long"
    # However slow the machine, the GPU is not handed on before the grace is over.
    cells submit_time,start_time <results.csv | awk -F'[ ,]' '{ exit !($6 - $5 >= 0.3) }'
}

@test "--preempt stop pauses a job in place" {
    # Each job can end only after the other has run, and the second sees the first stopped.
    table job_id,command 'a,echo $$ >>a; until [ -e seen ]; do sleep 0.02; done; touch over' \
        'b,echo $$ >>b; until [ -s a ] && grep -q "^State:.T" /proc/$(cat a)/status; do sleep 0.02; done; touch seen; until [ -e over ]; do sleep 0.02; done'
    dispatch --cluster 1 --state run --policy round-robin:quantum=0.1 --preempt stop jobs.csv \
        >results.csv 2>errors
    contains "$(cat errors)" "keeps its GPU memory"
    same "$(cells status <results.csv) $(cat a b | wc -l)" "done done 2"
    nap_jobs 6 9 0.3 0.02 >jobs.csv
    dispatch --cluster 2 --state naps --policy round-robin:quantum=0.1 --preempt stop jobs.csv >results.csv
    same "$(grep -c ,done, results.csv) $(clashes naps)" "6 "
    for log in naps/logs/*; do
        same "$(awk '$1 == "held" { print $2 }' "$log" | sort -u | wc -l)" 1
    done
}

@test "what a job leaves behind is ended before its GPU is handed on" {
    table command 'setsid sh -c "echo \$\$ >pid; exec sleep 60" & while [ ! -s pid ]; do sleep 0.01; done' \
        '! kill -0 $(cat pid)'
    same "$(dispatch --cluster 1 --state run jobs.csv | cells status)" "done done"
}

@test "jobs are submitted and cancelled while it runs, and others are left alone" {
    table job_id,duration,command 'first,100,echo $$ >>pid; exec sleep 60'
    in_background --cluster 1 --policy sjf jobs.csv
    eventually test -s pid
    refuses 1 "another dispatcher" dispatch --cluster 1 --state run jobs.csv
    mkdir elsewhere
    same "$(cd elsewhere && printf '%s\n' team,duration,command 'x,1,touch here' 'y,2,touch never' |
        dispatch --state ../run --submit | cells job_id)" "2 3"
    refuses 1 'jobs.csv:2: job_id: the state folder has a job "first"' dispatch --state run --submit jobs.csv
    refuses 1 'no job "nine"' dispatch --state run --cancel nine
    dispatch --state run --cancel 3
    states_are "running waiting cancelled"
    dispatch --state run --cancel first
    wait "$dispatcher"
    same "$(cells status,team <results.csv)" "unfinished, done,x unfinished,y"
    same "$(echo elsewhere/*) $(wc -l <pid)" "elsewhere/here 1"
    is_gone pid
}

@test "a policy remembers past usage when jobs are submitted" {
    in_background --cluster 1 --policy fair-share:period=0:age=0 --keep-running </dev/null
    eventually test -e run/journal
    printf '%s\n' job_id,user,command 'a1,ann,true' 'gate,cat,until [ -e open ]; do sleep 0.02; done' |
        dispatch --state run --submit
    eventually states_are "done running"
    printf '%s\n' job_id,user,command 'a2,ann,echo ann >>order' 'b,bob,echo bob >>order' |
        dispatch --state run --submit
    touch open
    eventually states_are "done done done done"
    same "$(xargs <order)" "bob ann"
    kill "$dispatcher" && wait "$dispatcher"
}

@test "one scheduler serves through submissions, a cancellation and a new rate" {
    printf '%s\n' '#!/bin/sh' 'echo started >>starts' 'exec external-fifo' >policy && chmod +x policy
    printf '%s\n' model,gpu_type,steps_per_sec net,gpu,1000 >rates.csv
    table job_id,model,command 'gate,net,echo $$ >>pid; i=0; until [ -e open ]; do echo step $((i += 1)); sleep 0.02; done'
    in_background --cluster 1 --policy external:command=./policy --throughputs rates.csv jobs.csv
    eventually test -s pid
    local starts
    starts=$(wc -l <starts)
    printf '%s\n' job_id,command 'b,touch b' 'c,touch c' | dispatch --state run --submit
    dispatch --state run --cancel b
    eventually test -s run/throughputs.csv
    touch open
    wait "$dispatcher"
    same "$(cells status,preemptions <results.csv)" "done,0 unfinished,0 done,0"
    same "$(wc -l <starts) $(wc -l <pid)" "$starts 1"
}

@test "a planner of the whole trace plans again for submitted jobs, around the running one" {
    table job_id,duration,command 'gate,5,echo $$ >>pid; until [ -e open ]; do sleep 0.02; done'
    in_background --cluster 2 --policy heft jobs.csv
    eventually test -s pid
    printf '%s\n' job_id,duration,command 'b,1,true' | dispatch --state run --submit
    eventually states_are "running done"
    touch open
    wait "$dispatcher"
    same "$(cells status,preemptions <results.csv) $(wc -l <pid)" "done,0 done,0 1"
}

@test "jobs submitted with no dispatcher wait for the next" {
    table command 'touch ran'
    dispatch --state run --submit jobs.csv
    states_are waiting
    same "$(dispatch --cluster 1 --state run </dev/null | cells status)" "done"
    [[ -e ran ]]
}

@test "--follow starts each row as it comes, and refuses only a bad one" {
    local status=0
    # shellcheck disable=SC2094 # the writer of the rows waits for the dispatcher's warning
    {
        printf '%s\n' job_id,num_gpus,command 'a,1,touch a'
        eventually test -e a
        printf 'b,four,true\nc,1,"echo 1\n'
        eventually grep -q refused errors
        printf 'echo 2"'
    } | dispatch --cluster 1 --state run --follow >results.csv 2>errors || status=$?
    same "$status $(xargs <run/logs/c.log)" "1 1 2"
    contains "$(cat errors)" 'stdin:3: num_gpus: expected a positive number, got "four"'
    states_are "done done"
}

@test "step reports are saved as a table, and correct the rates that the policy uses" {
    # On any machine the first job makes at most 50 steps a second, and the second far more.
    local report='i=0; until grep -qs ,$GPUSCHED_GPU_TYPE, run/throughputs.csv; do echo step $((i += GPUSCHED_STRIDE)); sleep 0.02; done'
    printf '%s\n' model,gpu_type,steps_per_sec net,wrong,100000 net,right,300 net,third,1 >rates.csv
    table job_id,model,steps,gpu_types,stride,command "a,net,40,wrong,1,\"$report\"" "b,net,80,right,1000000,\"$report\""
    dispatch --cluster wrong:1,right:1 --state run --throughputs rates.csv jobs.csv
    table job_id,model,steps,command 'c,net,1,echo $GPUSCHED_GPU_TYPE'
    dispatch --cluster wrong:1,right:1 --state run --throughputs rates.csv jobs.csv
    same "$(cat run/logs/c.log)" right
    table job_id,num_gpus,model,steps "a,1,net,$(awk -F, '$2 == "right" { printf "%f", 10 * $6 }' run/throughputs.csv)"
    near "$(simulate --cluster right:1 --throughputs run/throughputs.csv jobs.csv | cells jct)" 10 0.001
}

@test "lucid scores a waiting job again when rates are measured" {
    # Only the host is long enough to take the guest. The two reports raise net's paired rate on x
    # far above its rate alone, and so lower the guest's score from 2 to 0.
    local gate='until [ -e packed ]; do' report='echo step $((i += GPUSCHED_STRIDE));' nap='sleep 0.02; done'
    printf '%s\n' model,gpu_type,partner,steps_per_sec net,x,,1000 net,y,,1000 net,x,net,500 \
        big,x,,1 big,x,big,0.9 big,x,net,1 net,x,big,1000 >rates.csv
    table job_id,submit_time,model,duration,gpu_types,stride,command \
        "host,0,big,9000,x,,$gate $nap" "slow,0,net,100,x,1,i=0; $gate $report $nap" \
        "fast,0,net,100,y,1000000,i=0; $gate $report $nap" 'guest,0.001,net,1000,x,,touch packed'
    in_background --cluster x:2,y:1 --policy lucid:estimate=exact --throughputs rates.csv jobs.csv
    eventually test -e packed
    wait "$dispatcher"
    same "$(cells status <results.csv)" "done done done done"
}

@test "Ctrl-C stops the jobs and writes the results so far; the same command goes on" {
    local status=0
    table command true 'echo $$ >pid; [ -e again ] || exec sleep 60' true
    in_background --cluster 1 jobs.csv
    eventually test -s pid
    kill -INT "$dispatcher"
    wait "$dispatcher" || status=$?
    same "$status $(cells status <results.csv)" "1 done unfinished unfinished"
    is_gone pid
    touch again
    same "$(dispatch --cluster 1 --state run jobs.csv | cells status,preemptions)" "done,0 done,1 done,0"
    table command false
    refuses 1 "with another command" dispatch --cluster 1 --state run jobs.csv
}

count_records() { # KIND
    grep -sc $'\t'"$1"$'\t' run/journal || [[ -e run/journal ]] || echo 0
}

has_more_records() { # KIND COUNT
    (($(count_records "$1") > $2 || $(count_records 'done') >= 60))
}

@test "kill -9 at 50 seeded moments loses nothing, repeats nothing and leaves nothing" {
    nap_jobs 60 3 0.2 0.01 | sed '1!s/,nap/,echo $GPUSCHED_JOB_ID $$ >>launches; exec nap/' >jobs.csv
    RANDOM=7
    touch launches
    local run=(--cluster 3 --policy las:thresholds=0.1 --grace 1 jobs.csv)
    for ((kill = 0; kill < 50; kill++)); do
        if ((kill % 2)); then # in the middle of a write
            mocked MOCK_KILL_AT=$((3 + RANDOM % 4)) dispatch --state run "${run[@]}" >results.csv 2>errors 3>&- || true
        else # just after a job has started or ended
            local kind=start records
            ((RANDOM % 4)) || kind='done'
            records=$(count_records $kind)
            in_background "${run[@]}"
            eventually has_more_records $kind "$records"
            kill -9 "$dispatcher" || true
            wait "$dispatcher" || true
        fi
        dispatch --state run --status 2>/dev/null | awk -F, '$2 == "done" { print $1, "recorded" }' >>launches || true
    done
    same "$(dispatch --cluster 3 --state run --policy las:thresholds=0.1 jobs.csv | grep -c ,done,)" 60
    grep -q recorded launches
    same "$(awk '$2 == "recorded" { done[$1] = 1 } $2 != "recorded" && $1 in done' launches)" ""
    same "$(clashes run)" ""
    while read -r _ process; do
        [[ $process == recorded ]] || ! grep -qs nap "/proc/$process/comm"
    done <launches
}

@test "jobs that outlive all of the dispatcher's processes are ended before they run again" {
    table command '[ -e pid ] && { ! grep -q "^State:.[^Z]" /proc/$(cat pid)/status; exit; }; echo $PPID >supervisor; echo $$ >pid; exec sleep 60'
    in_background --cluster 1 jobs.csv
    eventually test -s pid
    local agent
    agent=$(cut -d' ' -f4 "/proc/$(<supervisor)/stat")
    same "$(<"/proc/$agent/comm")" node-agent # an orphan's parent is not ours to kill
    kill -STOP "$agent" "$(<supervisor)"
    kill -9 "$dispatcher" "$(<supervisor)" "$agent"
    kill -0 "$(<pid)"
    same "$(dispatch --cluster 1 --state run jobs.csv | cells status)" "done"
}

@test "a job whose supervisor alone is killed is ended, and then runs again" {
    table command '[ -e pid ] && { ! grep -qs "^State:.[^Z]" /proc/$(cat pid)/status; exit; }; trap "" TERM; echo $PPID >supervisor; echo $$ >pid; exec sleep 60' \
        'until [ -e open ]; do sleep 0.02; done'
    in_background --cluster 2 --grace 0.2 jobs.csv
    eventually test -s pid
    kill -9 "$(<supervisor)"
    eventually states_are "done running"
    touch open
    wait "$dispatcher"
    same "$(cells status,preemptions <results.csv)" "done,1 done,0"
}

@test "a job has nothing of the job before it, and fails alone if its directory is gone" {
    mkdir gone
    (cd gone && printf '%s\n' job_id,secret,command 'a,x,true' | dispatch --state ../run --submit)
    rmdir gone
    table job_id,command 'b,! printenv GPUSCHED_SECRET && ! ls -l /proc/$$/fd | grep -e a.log -e socket -e lock'
    same "$(dispatch --cluster 1 --state run jobs.csv | cells job_id,status,exit_status)" "a,failed,127 b,done,0"
    contains "$(cat run/logs/a.log)" "cannot enter the working directory"
}

@test "a torn last line is dropped; a damaged or newer journal is refused" {
    table command 'echo ran >>log'
    dispatch --cluster 1 --state run jobs.csv >first.csv
    printf '0123abcd\tdo' >>run/journal
    dispatch --cluster 1 --state run jobs.csv 2>errors | cmp - first.csv
    contains "$(cat errors)" "cut short"
    same "$(cat log)" ran
    sed -i '3s/.$/x/' run/journal
    refuses 1 "run/journal:3: the record is damaged" dispatch --cluster 1 --state run jobs.csv
    echo "gpusched-journal 3" >run/journal
    refuses 1 "has format 3" dispatch --state run --status
}

@test "a journal of format 1 opens whole" {
    cp -r "$ROOT/tests/samples/state" run
    states_are "done failed rejected cancelled waiting"
    same "$(dispatch --cluster v100:2 --state run </dev/null | cells job_id,status,exit_status,team)" \
        "a,done,0,x b,failed,3,x c,rejected,,y d,unfinished,,y e,done,0,z"
    contains "$(cat run/throughputs.csv)" net,v100,1,packed
    same "$(head -n 1 run/journal)" "gpusched-journal 1"
    dispatch --state run --requeue d
    same "$(head -n 1 run/journal)" "gpusched-journal 2"
    states_are "done failed rejected waiting done"
}

@test "a full disk stops the run, and loses nothing that was recorded" {
    { echo command && yes 'mkdir ran-$GPUSCHED_JOB_ID || touch again-$GPUSCHED_JOB_ID' | head -n 40; } >jobs.csv || true
    (ulimit -f 4 && refuses 1 "run/journal: File too large" dispatch --cluster 1 --state run jobs.csv)
    dispatch --state run --status | awk -F, '$2 == "done" { print $1 }' >recorded
    [[ -s recorded ]]
    same "$(dispatch --cluster 1 --state run jobs.csv | grep -c ,done,)" 40
    while read -r job; do
        [[ ! -e again-$job ]]
    done <recorded
}

@test "a gang has a process on each node, and fails as one" {
    table num_gpus,command '4,echo $GPUSCHED_RANK/$GPUSCHED_NUM_NODES $GPUSCHED_NODE $CUDA_VISIBLE_DEVICES' \
        '3,[ $GPUSCHED_RANK = 0 ] && exec sleep 60; exit 5'
    same "$(dispatch --cluster 2x2 --state run jobs.csv | cells status,exit_status)" "done,0 failed,5"
    same "$(cat run/logs/1.log run/logs/1@1.log)" $'0/2 gpu-0 0,1\n1/2 gpu-1 2,3'
}

@test "under mpirun each rank runs its node's processes, and a gang starts together" {
    need_mpi
    nap_jobs 10 2 0.15 0.03 >jobs.csv
    echo 'gang,0,4,1,u,600,touch at$GPUSCHED_RANK; until [ -e at0 -a -e at1 ]; do sleep 0.01; done; grep -z _WORLD_RANK /proc/$PPID/environ | xargs -0; ! printenv OMPI_COMM_WORLD_RANK' >>jobs.csv
    on_ranks 2 dispatch --cluster 2x2 --state run --policy las:thresholds=0.1 <jobs.csv >results.csv
    same "$(grep -c ,done, results.csv) $(clashes run)" "11 "
    contains "$(cat run/logs/gang@1.log)" OMPI_COMM_WORLD_RANK=1
    run on_ranks 3 dispatch --cluster 2x2 --state run jobs.csv
    contains "$output" "the cluster has 2 nodes"
}
