load helpers

TESTBED=(--cluster "$ROOT/share/traces/testbed-cluster.csv")

# rise <CURVE: the last quarter's mean reward, less the first's.
rise() {
    awk -F, 'NR > 1 { reward[++n] = $2 }
        END { for (i = 1; i <= n / 4; i++) sum += reward[n + 1 - i] - reward[i]; print sum / (i - 1) }'
}

avg_jct() { # PLACER
    sweep "${TESTBED[@]}" --preset interference --load 0.5 --jobs 300 --seed 101..103 --summary --placer "$1" |
        cells avg_jct
}

@test "the reward rises, and the model beats the untrained one in every command" {
    train-placer "${TESTBED[@]}" --steps 200 --output placer.model >curve.csv
    awk "BEGIN { exit !($(rise <curve.csv) > 0.02) }"
    near "$(tail -n 1 curve.csv | cut -d, -f3)" 0 0.1
    trained=$(avg_jct learned:model=placer.model)
    untrained=$(avg_jct learned:model=untrained)
    awk "BEGIN { exit !($trained < 0.95 * $untrained) }"
    local use=(--cluster p100:30x2 --placer learned:model=placer.model)
    contains "$(trace-gen --preset interference --jobs 20 | place "${use[@]}" 2>&1)" "20 of 20 jobs placed"
    same "$(printf '%s\n' num_gpus,command 3,true | dispatch "${use[@]}" --state run | cells status)" "done"
    ! command -v gnuplot || contains "$(chart learning curve.csv)" reward
}

@test "--resume after a kill ends with the same model and curve" {
    local train=(train-placer "${TESTBED[@]}" --steps 130 --staleness 1)
    "${train[@]}" --output whole.model >whole.csv
    run mocked MOCK_KILL_AT=200 "${train[@]}" --output broken.model
    same "$status" 137
    run cmp -s whole.model broken.model
    same "$status" 1
    "${train[@]}" --output broken.model --resume | cmp - whole.csv
    cmp whole.model broken.model
    refuses 1 broken.model "${train[@]}" --output broken.model --resume --seed 5
}

@test "a model that is cut short, foreign or for another task is refused" {
    trace-gen --jobs 5 >jobs.csv
    train-placer --task order --cluster 4 --jobs 10 --graphs 3 --steps 2 --output order.model
    same "$(simulate --cluster 4 --policy learned:model=order.model jobs.csv | metrics | cells jobs)" 5
    head -c 5000 order.model >cut.model
    refuses 1 "cut.model: " simulate --cluster 4 --policy learned:model=cut.model jobs.csv
    refuses 1 "jobs.csv: " simulate --cluster 4 --policy learned:model=jobs.csv jobs.csv
    refuses 1 "order.model: " simulate --cluster 4 --placer learned:model=order.model jobs.csv
}

@test "--history fits the reward network to a past run" {
    trace-gen --preset interference --jobs 1500 --load 0.5 "${TESTBED[@]}" |
        simulate "${TESTBED[@]}" --placer random --timeline timeline.csv >results.csv
    train-placer "${TESTBED[@]}" --history timeline.csv --steps 100 --output placer.model results.csv >curve.csv
    near "$(tail -n 1 curve.csv | cut -d, -f3)" 0 0.1
}

@test "--history refuses a timeline with the runs of two policies" {
    trace-gen --preset interference --jobs 50 --load 0.5 "${TESTBED[@]}" >jobs.csv
    simulate "${TESTBED[@]}" jobs.csv >results.csv
    simulate "${TESTBED[@]}" --policy fifo,las --timeline timeline.csv jobs.csv >/dev/null
    refuses 1 'policy: "las" is a second run' train-placer "${TESTBED[@]}" --output model \
        --steps 1 --history timeline.csv results.csv
}

# An untrained reward network predicts a speed of 1, so its error tells what was read.
@test "--history times each run of a job by that run's GPU type" {
    echo job_id,num_gpus,duration >results.csv
    echo job_id,start_time,end_time,node,gpu_type >timeline.csv
    for i in {10..39}; do
        echo "$i,1,400" >>results.csv
        printf '%s\n' "$i,${i}000,${i}100,a-0,a" "$i,${i}100,${i}200,b-0,b" >>timeline.csv
    done
    near "$(train-placer --cluster a:2x1,b:2x1 --speed a=3,b=1 --history timeline.csv --steps 0 \
        --output model results.csv | cells reward_error)" 0 0.05
}

@test "--history does not take a resized job's speed for that of its placement" {
    awk 'BEGIN { print "job_id,submit_time,num_gpus,duration,max_gpus"
        for (i = 0; i < 60; i++) print i "," 1000 * i ",1,400," (i % 2 ? 1 : 4) }' |
        simulate --cluster 4 --policy optimus --timeline timeline.csv >results.csv
    same "$(head -n 3 results.csv | cells jct)" "100 400"
    near "$(train-placer --cluster 4 --history timeline.csv --steps 0 --output model results.csv |
        cells reward_error)" 0 0.05
}

@test "--resume refuses a checkpoint whose side table has changed" {
    local flag header before after train=(train-placer --cluster v100:2x2 --steps 0 --resume)
    while read -r flag header before after; do
        printf '%s\n' "$header" "$before" >table.csv
        "${train[@]}" "--$flag" table.csv --output "$flag.model" >curve.csv
        "${train[@]}" "--$flag" table.csv --output "$flag.model" | cmp - curve.csv
        printf '%s\n' "$header" "$after" >table.csv
        refuses 1 "other flags or tables" "${train[@]}" "--$flag" table.csv --output "$flag.model"
    done <<END
models model,cpu_pressure vgg16,0.1 vgg16,0.9
gpu-specs gpu_type,memory_gb v100,16 v100,32
efficiency model,batch_size,gain vgg16,32,1 vgg16,32,0.5
END
}

@test "a side table may be a pipe, though each trace of --task order needs it" {
    printf '%s\n' model,cpu_pressure vgg16,0.9 >models.csv
    local train=(train-placer --task order --cluster v100:4 --jobs 5 --steps 1 --output model)
    "${train[@]}" --models models.csv >file.csv
    "${train[@]}" --models <(cat models.csv) >pipe.csv
    same_file pipe.csv file.csv
}

@test "--task place warns of the flags for traces that it does not use" {
    local train=(train-placer --cluster v100:2x2 --steps 0 --output model)
    printf '%s\n' job_id,num_gpus,duration a,1,5 >jobs.csv
    contains "$("${train[@]}" --jobs 9 2>&1)" "--jobs has no effect"
    contains "$("${train[@]}" --gpus 2 jobs.csv 2>&1)" "--gpus has no effect"
    "${train[@]}" --gpus 2 2>errors
    "${train[@]}" --like jobs.csv 2>>errors
    [[ ! -s errors ]]
}

@test "two ranks give the same model each time" {
    need_mpi
    for name in one two; do
        on_ranks 2 train-placer "${TESTBED[@]}" --steps 10 --output $name.model </dev/null
    done
    cmp one.model two.model
}

@test "the same flags leave the mark that checkpoints of the first release have" {
    train-placer --task order --cluster 4 --jobs 10 --graphs 3 --steps 0 --output first.model >curve.csv
    same "$(od -An -tx1 -j41 -N8 first.model | xargs)" "54 0a 12 96 b1 85 9c 87"
}
