# Slow and split schedulers: --decision-delay and --schedulers.
load helpers

@test "a job starts when another scheduler's job stops counting against its limit" {
    printf '%s\n' user,running_jobs '*,1' >limits.csv
    local run=(simulate --cluster 2x4 --schedulers 2 --decision-delay 10 --limits limits.csv
        --policy 'fifo,srtf,max-min' jobs.csv)
    printf '%s\n' job_id,num_gpus,duration,user a,1,100,ann b,1,100,ann >jobs.csv
    same "$("${run[@]}" | cells start_time)" "10 120 10 120 10 120"
    printf '%s\n' job_id,num_gpus,duration,user,cancel_time a,1,100,ann,3 b,1,100,ann, >jobs.csv
    same "$("${run[@]}" | cells start_time)" " 13  13  13"
}

@test "a job does not launch on a node that began to drain or went down while it was placed" {
    printf '%s\n' job_id,num_gpus,duration a,1,100 b,1,100 >jobs.csv
    local state
    for state in drain down; do
        printf '%s\n' node,start_time,end_time,state "gpu-0,5,500,$state" >outages.csv
        same "$(simulate --cluster 1x4 --decision-delay 10 --outages outages.csv jobs.csv |
            cells start_time)" "510 520"
    done
}
