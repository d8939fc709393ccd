# The options that the site report of chart compares, and the time that it covers.
load helpers

# page OPTION...: the report on two policies, of which the first has the shorter waits.
page() {
    printf '%s\n' policy,job_id,submit_time,start_time,end_time,jct,wait_time,num_gpus,gpu_seconds,cluster_gpus \
        new,a,0,10,110,110,10,1,100,1 old,a,0,40,140,140,40,1,100,1 |
        chart report "$@" | sed 's/\xc2\xa0/ /g'
}

@test "an option's unfinished jobs are the mean over its seeds" {
    printf '%s\n' policy,seed,avg_wait,not_done a,{1,2},50,0 b,1,10,0 b,2,10,60 c,{1,2},20,0 >options.csv
    page --options options.csv >page.html
    contains "$(cat page.html)" "policy b</td><td>10 s</td><td>30</td>"
    contains "$(cat page.html)" "comes with policy c"
}

@test "the conclusion says when a shorter wait was passed over for its unfinished jobs" {
    printf '%s\n' policy,avg_wait,not_done a,50,0 b,10,5 >options.csv
    contains "$(page --options options.csv)" "than policy a without more unfinished jobs."
    echo c,20,0 >>options.csv
    contains "$(page --options options.csv)" "shortest wait without more unfinished jobs comes with policy c"
}

@test "the policies of the results are compared with the one that --policy names" {
    contains "$(page --policy old)" "comes with policy new: 10 s on average, against 40 s with policy old."
    contains "$(page --policy new)" "shorter average wait than policy new."
}

# opened OPTION...: the report on one GPU, which is busy from day 10 to day 14. One job of two is from day 0.
opened() {
    local day=86400 policy
    { echo policy,job_id,submit_time,start_time,end_time,jct,wait_time,num_gpus,gpu_seconds,cluster_gpus,recorded_wait,recorded_end
        for policy in slurm fifo; do
            echo "$policy,old,0,$((10 * day - 5)),$((10 * day)),$((10 * day)),$((10 * day - 5)),1,5,1,0,$((10 * day))"
            echo "$policy,new,$((10 * day)),$((10 * day)),$((14 * day)),$((4 * day)),0,1,$((4 * day)),1,0,$((14 * day))"
        done; } | chart report "$@" | sed 's/\xc2\xa0/ /g'
}

@test "the report leaves out the time of which the log has only a few jobs" {
    opened >page.html
    contains "$(cat page.html)" "From day 11 to day 15, 1 jobs used 100% of the time"
    contains "$(cat page.html)" "The time before that is left out"
    contains "$(cat page.html)" "policy fifo</td><td>0 s</td>"
    same "$(grep -o 'title="[^"]*"' page.html | xargs)" "$(printf 'title=day %s: 100%%\n' 1{1..4} | xargs)"
    opened --from 0 --until 12d >page.html
    contains "$(cat page.html)" "From day 1 to day 13, 2 jobs used 17% of the time"
    lacks "$(cat page.html)" "left out"
    refuses 2 "cdf does not take --from" chart cdf --from 0 /dev/null
}
