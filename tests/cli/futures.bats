# The run times and arrivals that simulate --forecast draws.
load helpers

@test "time spent suspended counts once" {
    mkdir site
    printf '%s\n' node,gpu_type,num_gpus n1,a100,4 >site/cluster.csv
    printf '%s\n' name,value format_version,1 scheduler,slurm batch_sched_delay,0 dump_time,10000 \
        >site/settings.csv
    # Every past job held its nodes for 500 s, and the running one has for 100.
    printf '%s\n' job_id,submit_time,duration,suspended_time,estimate,num_gpus,live_state,running_since,running_on \
        p{1..12},1,450,50,1000,0,,, r,9900,10,50,1000,4,running,9900,n1 w,9950,,,1000,4,pending,, >jobs.csv
    same "$(simulate --site site --forecast 9 jobs.csv | cells wait_p50)" 400
}

@test "one job from long before the log does not thin out the arrivals" {
    mkdir site
    printf '%s\n' node,gpu_type,num_gpus n1,a100,4 >site/cluster.csv
    printf '%s\n' name,value format_version,1 scheduler,slurm dump_time,110000 PriorityType,priority/multifactor \
        >site/settings.csv
    # Urgent jobs of 150 s come every 100 s, so the waiting job cannot start while they last.
    {
        printf '%s\n' job_id,submit_time,duration,estimate,num_gpus,nice,live_state,running_since,running_on,recorded_end \
            old,1,150,150,4,0,,,,100000 r,109990,,150,4,0,running,109990,n1, w,109995,,150,4,10,pending,,,
        for t in {1000..1099}00; do echo "p$t,$t,150,150,4,-10,,,,$((t + 150))"; done
    } >jobs.csv
    (($(simulate --site site --forecast 20 jobs.csv 2>/dev/null | cells wait_p10) > 3600))
    grep -v ^old jobs.csv | simulate --site site --forecast 20 2>/dev/null >without.csv
    simulate --site site --forecast 20 jobs.csv 2>/dev/null >with.csv
    near "$(cells wait_p50 <with.csv)" "$(cells wait_p50 <without.csv)" 300
}
