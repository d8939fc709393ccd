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
