# dispatch as a queue for daily use. Jobs' commands are for the shell that dispatch starts,
# and in_background sets $dispatcher.
# shellcheck disable=SC2016,SC2154
load helpers
load ../support/dispatcher

GATE='until [ -e open ]; do sleep 0.02; done'

queue() {
    dispatch --state run "$@"
}

@test "queued jobs wait out too small a cluster, and the folder remembers its cluster" {
    local status=0
    table job_id,num_gpus,duration,after,command big,4,1,,true next,1,1,big,true small,1,1,,true
    for policy in heft max-min fifo; do
        rm -rf run
        queue --submit jobs.csv
        queue --cluster 1 --policy $policy </dev/null >results.csv 2>errors || status=$?
        same "$status $(cells status <results.csv)" "1 unfinished unfinished done"
        contains "$(cat errors)" 'job "big" can never run on this cluster'
    done
    printf '%s\n' node,gpu_type,num_gpus box,t4,4 >cluster.csv
    same "$(queue --cluster cluster.csv </dev/null 2>errors | cells status)" "done done done"
    contains "$(cat errors)" "cluster was \"1\""
    rm cluster.csv
    table job_id,command 'last,echo $GPUSCHED_NODE'
    queue jobs.csv
    same "$(cat run/logs/last.log)" box
    refuses 2 "--cluster is required" dispatch --state other jobs.csv
}

@test "a date as the first submit time jams nothing, and a future one is waited for" {
    table job_id,submit_time,command dated,2020-01-31T10:00:00Z,true
    queue --submit jobs.csv
    queue --submit -- true
    same "$(queue --cluster 1 </dev/null | cells status)" "done done"
    rm -r run
    in_background --cluster 1 --keep-running </dev/null
    eventually grep -qs clock run/journal
    queue --submit jobs.csv
    queue --wait dated
    kill "$dispatcher" && wait "$dispatcher"
    rm -r run
    local year=$(($(date +%Y) + 2))
    table submit_time,command "$year-06-01T12:00:00Z,true"
    queue --submit jobs.csv
    queue --submit -- true
    same "$(TZ=UTC queue --status | sed 3d | cells submitted)" "$year-06-01 12:00:00"
    same "$(queue --status | cells reason)" "submit_time no_dispatcher"
}

@test "GPUs of one machine are distinct devices, of their own type where NVML knows it" {
    table gpu_types,command 'a100,echo "[$CUDA_VISIBLE_DEVICES]"' 'v100,echo "[$CUDA_VISIBLE_DEVICES]"'
    seen() {
        rm -rf run
        env LD_LIBRARY_PATH="$MOCKS/nvml" "$@" dispatch --cluster a100:1,v100:1 --state run jobs.csv >/dev/null
        cat run/logs/* | xargs
    }
    same "$(seen)" "[0] [1]"
    same "$(seen CUDA_VISIBLE_DEVICES=5,2)" "[5] [2]"
    same "$(seen CUDA_VISIBLE_DEVICES=)" "[] []"
    same "$(seen "MOCK_GPUS=Tesla T4,Tesla V100-SXM2-16GB,NVIDIA A100-SXM4-80GB")" "[2] [1]"
    refuses 1 "than the 1 in CUDA_VISIBLE_DEVICES" env CUDA_VISIBLE_DEVICES=0 dispatch --cluster a100:1,v100:1 --state run jobs.csv
    table command 'echo $CUDA_VISIBLE_DEVICES $GPUSCHED_GPU_TYPE'
    LD_LIBRARY_PATH=$MOCKS/nvml MOCK_GPUS="T4,NVIDIA A100 MIG 1g.5gb" CUDA_VISIBLE_DEVICES=MIG-00000001 \
        dispatch --cluster local --state mig jobs.csv
    same "$(cat mig/logs/1.log)" "MIG-00000001-0000-0000-0000-000000000000 a100_mig_1g.5gb"
}

@test "a job that spans GPU types is told each node's type, and keeps its GPUs through a change" {
    table num_gpus,span_types,command "2,yes,echo \$GPUSCHED_GPU_TYPE \$CUDA_VISIBLE_DEVICES; $GATE"
    in_background --cluster fast:1,slow:1 --speed fast=2,slow=1 jobs.csv
    eventually states_are running
    contains "$(queue --set-priority 1=5 2>&1)" "policy fifo does not read priorities"
    touch open
    wait "$dispatcher"
    same "$(cat run/logs/1.log run/logs/1@1.log | xargs) $(cells preemptions <results.csv)" "fast 0 slow 1 0"
}

@test "a gang has torchrun's variables, and a port that no other running job has" {
    local show='echo $PET_NNODES $PET_NODE_RANK $PET_NPROC_PER_NODE $PET_MASTER_ADDR $PET_MASTER_PORT $MASTER_PORT'
    table num_gpus,command "4,$show" "2,$show"
    queue --cluster 3x2 jobs.csv
    same "$(cut -d' ' -f1-4 run/logs/{1,1@1,2}.log)" $'2 0 2 127.0.0.1\n2 1 2 127.0.0.1\n1 0 2 127.0.0.1'
    same "$(cut -d' ' -f5,6 run/logs/{1,1@1,2}.log | xargs -n 1 | uniq -c | awk '$2 > 1023 { print $1 }' | xargs)" "4 2"
}

@test "a second signal does not lose the results" {
    table command 'touch started; exec sleep 60'
    in_background --cluster 1 jobs.csv
    eventually test -e started
    while kill "$dispatcher" 2>/dev/null && [[ ! -s results.csv ]]; do :; done
    wait "$dispatcher" || true
    same "$(cells status <run/results.csv)" unfinished
}

@test "a --submit that is killed queues nothing, or its job is reported" {
    local client signal
    in_background --cluster 1 --keep-running </dev/null
    eventually grep -qs clock run/journal
    kill -STOP "$dispatcher"
    for signal in TERM KILL; do
        dispatch --state run --submit -- true 3>&- &
        client=$!
        eventually compgen -G 'run/inbox/*.ask'
        kill -$signal $client
        wait $client || true
    done
    kill -CONT "$dispatcher"
    same "$(queue --submit -- true)" 1
    kill "$dispatcher" && wait "$dispatcher" || true
    # Its writes are the environment, the request, the journal and then the answer.
    mocked MOCK_KILL_AT=4 dispatch --state run --submit -- true || true
    same "$(queue --submit -- true 2>errors)" 3
    contains "$(cat errors)" 'was killed after it had queued 1 job, "2"'
    same "$(find run/environments -type f | wc -l) $(find run/inbox -name '*.client' -o -name '*.a*' | wc -l)" "3 0"
}

@test "a submitted command runs word for word, in its submitter's folder and environment" {
    local words=('a b' "it's" '$(touch z)' '' '=1' $'x\ty\nz\r' $'\xe9' '"q",' --gpus)
    mkdir work
    same "$(cd work && SECRET=hunter2 GPUSCHED_OLD=1 dispatch --state ../run --submit --gpus 2 --cell team=red -- \
        sh -c 'printf "[%s]" "$@" >words; echo $SECRET $OURS $GPUSCHED_OLD $GPUSCHED_TEAM $CUDA_VISIBLE_DEVICES ${GPUSCHED_STATE_ID:+marked}' sh "${words[@]}")" 1
    same "$(queue --submit --name lost --gpus 0 -- true)" lost
    rm "$(find run/environments -type f | sort | tail -n 1)"
    OURS=dispatcher queue --cluster 2 </dev/null 2>errors
    printf '[%s]' "${words[@]}" | cmp - work/words
    same "$(cat run/logs/1.log)" "hunter2 red 0,1 marked"
    same "$(stat -c %a run/environments run/environments/* | xargs)" "700 600"
    same "$(grep -rl hunter2 run | cut -d/ -f2 | sort | xargs)" "environments logs"
    contains "$(cat errors)" 'job "lost" has lost its environment'
    states_are "done failed"
}

@test "--submit tells a command from a table, and refuses bad flags" {
    table command true
    same "$(queue --submit -- jobs.csv | xargs)" "job_id 1"
    refuses 2 "a command goes after --" queue --submit python train.py
    refuses 2 "--gpus needs --submit -- COMMAND" queue --submit --gpus 2 jobs.csv
    refuses 2 "--gpus: expected" queue --submit --gpus two -- true
    refuses 2 "num_gpus is given twice" queue --submit --gpus 1 --cell num_gpus=2 -- true
    refuses 1 'has a job "1" already' queue --submit --name 1 -- true
    refuses 2 "ID=NUMBER" queue --set-priority 1
    refuses 1 'no job "9"' queue --wait 9
    states_are waiting
    table time_limit,command UNLIMITED,true
    queue --submit jobs.csv >ids 2>err
    contains "$(cat err)" "jobs.csv:2: time_limit: expected a time"
    states_are "waiting waiting"
}

@test "hold, release and priority change who goes next, and --status says why jobs wait" {
    local note='echo $GPUSCHED_JOB_ID >>order'
    table job_id,user,after,command "gate,ann,,$GATE" "a,bob,,$note" "b,bob,,$note" "c,bob,,$note" "d,bob,c,$note" "e,ann,,$note"
    printf '%s\n' user,running_jobs ann,1 >limits.csv
    in_background --cluster 1 --policy priority --limits limits.csv --keep-running jobs.csv
    eventually states_are "running waiting waiting waiting waiting waiting"
    queue --hold a --hold gate
    same "$(queue --set-priority e=3 2>&1)" ""
    eventually shows reason,priority ", held, resources, resources, dependency, limit,3"
    touch open
    queue --wait b --wait d --wait e
    queue --release a
    queue --wait-all
    same "$(xargs <order)" "e b c d a"
    shows preemptions "0 0 0 0 0 0"
}

@test "a held job blocks no plan, and a run ends when only held jobs are left" {
    table job_id,duration,after,command a,0.02,,true b,0.02,a,true c,0.01,,true
    queue --submit jobs.csv
    queue --hold a
    run queue --cluster 1 --policy heft </dev/null
    contains "$output" "2 jobs are unfinished, of which 1 are held"
    queue --release a
    same "$(queue --policy heft </dev/null | cells status)" "done done done"
}

@test "--requeue runs an ended job again with those after it, and restarts a running one" {
    table job_id,after,command 'old,,[ -e fixed ]'
    queue --cluster 2 jobs.csv
    table job_id,after,command 'bad,,echo try; [ -e fixed ] || exit 3' next,bad,true "long,,echo \$\$ >>pids; $GATE"
    in_background --keep-running jobs.csv
    eventually states_are "failed failed rejected running"
    run queue --tail bad
    same "$status ${lines[0]}" "3 try"
    touch fixed
    queue --requeue bad
    queue --wait next
    queue --requeue old
    queue --wait old
    eventually test -s pids
    queue --hold long && queue --requeue long
    eventually shows status,reason "done, done, done, waiting,held"
    is_gone pids
    touch open
    queue --release long
    queue --wait long
    same "$(wc -l <pids) $(queue --tail bad | xargs)" "2 try try"
    shows preemptions,exit_status "0,0 0,0 0,0 0,0"
}

@test "--tail follows a log until the job ends" {
    queue --submit -- sh -c "echo first; $GATE; echo last"
    dispatch --state run --tail 1 >seen 2>/dev/null 3>&- &
    local tail=$!
    in_background --cluster 1 </dev/null
    eventually grep -q first seen
    touch open
    wait $tail
    same "$(xargs <seen)" "first last"
}

@test "a job is ended at its own time limit or at a wall_time, and the next gets its GPU" {
    printf '%s\n' user,wall_time ann,0.05 >limits.csv
    queue --submit --time-limit 0.05 -- sleep 60
    table job_id,user,time_limit,after,command 'ann,ann,,,sleep 60' 'bob,bob,1h,,true' 'next,bob,,1,true'
    same "$(queue --cluster 1 --limits <(cat limits.csv) jobs.csv 2>errors | cells status)" "timeout timeout done rejected"
    contains "$(cat errors)" 'job "1" has reached its time limit'
    lacks "$(cat errors)" "has no effect"
}

@test "--entities holds a team to its quota" {
    printf '%s\n' entity,quota_gpus red,many >teams.csv
    refuses 1 "teams.csv:2" queue --cluster 2 --entities teams.csv --keep-running </dev/null
    printf '%s\n' entity,quota_gpus red,1 >teams.csv
    table entity,command "red,$GATE" red,true
    in_background --cluster 2 --entities teams.csv jobs.csv
    eventually shows status,reason "running, waiting,limit"
    touch open
    wait "$dispatcher"
}
