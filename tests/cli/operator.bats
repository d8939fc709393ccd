load helpers

# Four GPUs, from Monday 27 January 2025. One GPU is idle while b waits, for a day.
results() {
    as_dates 4,5,6,13 <<'END'
policy,job_id,status,submit_time,start_time,end_time,jct,wait_time,num_gpus,gpu_seconds,cluster_gpus,user,recorded_start
p,a,done,0,0,4,4d,0,3,1036800,4,ana,1
p,b,done,3,4,8,5d,1d,2,691200,4,bo,6
p,c,done,8,10,11,3d,2d,4,345600,4,bo,10
END
}

reasons() {
    as_dates 3,4 <<'END'
policy,job_id,start_time,end_time,reason,blocked_by
p,b,3,4,resources,a
p,c,8,8.5,resources,
p,c,8.5,10,limit,
END
}

# as_dates COLUMN,...: turns days from that Monday into seconds since 1970.
as_dates() {
    awk -F, -v OFS=, -v list="$1" '
        BEGIN { split(list, columns) }
        NR > 1 { for (i in columns) $columns[i] = sprintf("%d", 1737936000 + 86400 * $columns[i]) } 1'
}

@test "accuracy of a case worked out on paper" {
    # Recorded waits are 1, 3 and 2 days, simulated ones 0, 1 and 2.
    same "$(results | metrics --accuracy | cells avg_wait_error,p95_wait_error,job_error,rank_correlation)" \
        "-0.5,-0.3333333,0.5,0.5"
    same "$(results | metrics --accuracy --by week | cells week,jobs,avg_wait_error)" \
        "2025-01-27,2,-0.75 2025-02-03,1,0"
    same "$(results | metrics --accuracy --by user | cells user,job_error)" "ana,1 bo,0.4"
    results | cut -d, -f1-12 >bare.csv
    refuses 1 "no column recorded_start" metrics --accuracy bare.csv
}

@test "errors that cancel in the mean show in job_error and the ranks" {
    printf '%s\n' job_id,submit_time,start_time,jct,recorded_start a,0,0,9,8 b,0,8,9,0 c,0,,,1 >swapped.csv
    same "$(metrics --accuracy swapped.csv 2>warnings | cells unmatched,avg_wait_error,job_error,rank_correlation)" 1,0,2,-1
    contains "$(cat warnings)" "1 jobs that ran in the log did not"
}

@test "the operators' measures" {
    # Idle while a job waits: 1 GPU for a day and 4 for two, of 11 days. 4 GPUs at 2 cost 8 an hour.
    same "$(results | metrics --cluster x:4@2 | cells p50_wait,max_wait,gpu_hours,idle_gpus,owned_cost)" \
        86400,172800,576,0.8181818,2112
    same "$(results | metrics --by user --top 1 --sort max_wait | cells user)" bo
    same "$(results | metrics --by job_id --top 2 | cells job_id,gpu_hours)" "a,288 b,192"
    results >results.csv
    refuses 1 "results are from a cluster of 4" metrics --cluster 5 results.csv
}

@test "GPU time counts in the period in which it was held" {
    same "$(results | metrics --by month --all | cells month,jobs,gpu_hours,utilization)" \
        "2025-01,2,336,0.7 2025-02,1,240,0.4166667"
    same "$(results | metrics --from 2025-02-01 --until 2025-02-05 --all | cells jobs,gpu_hours,utilization)" 1,144,0.375
    results >results.csv
    refuses 2 "--from: expected a date" metrics --from soon results.csv
}

@test "repeated ids and a speedup over other jobs get warnings" {
    contains "$({ results && results; } | metrics 2>&1)" "3 rows repeat a job_id"
    contains "$({ results && results | sed -n 's/^p,a/q,a/p'; } | metrics --baseline p 2>&1)" "different sets of jobs"
    lacks "$({ results && results | sed -n 's/^p,/q,/p'; } | metrics --baseline p 2>&1)" warning
}

@test "reasons are summed by group, and tell a job's story" {
    reasons >reasons.csv
    same "$(results | metrics --reasons reasons.csv --by user | cells user,reason,jobs,wait_time,share)" \
        "bo,resources,2,129600,0.5 bo,limit,1,129600,0.5"
    same "$(results | metrics --reasons reasons.csv --by month | cells month,reason,share)" \
        "2025-01,resources,1 2025-02,limit,0.75 2025-02,resources,0.25"
    same "$(results | metrics --reasons reasons.csv --job b | cells event,blocked_by,duration)" \
        "submitted,, waited,a,86400 ran,,345600 done,,"
    results | grep -v ^p,c >fewer.csv
    refuses 1 'reasons.csv:3: job_id: the results have no job "c"' metrics --reasons reasons.csv fewer.csv
}

@test "sweep has the operators' measures, and finds by them" {
    trace-gen --jobs 60 --rate 4 --durations exp:1h >jobs.csv
    local shown=(--from 2h --until 9h --columns "utilization,p95_wait,gpu_hours,idle_gpus,owned_cost")
    sweep --cluster x:3@2 "${shown[@]}" jobs.csv | cut -d, -f8- >swept.csv
    simulate --cluster x:3@2 jobs.csv | metrics --cluster x:3@2 "${shown[@]}" | cut -d, -f2- >piped.csv
    same_file swept.csv piped.csv
    printf '%s\n' job_id,num_gpus,duration a,1,1h b,1,1h c,1,1h >three.csv
    same "$(sweep --cluster x:1@2 --find 'max_wait<=1h' three.csv | cells cluster_gpus,owned_cost)" 2,8
}

@test "the chart of accuracy puts simulated beside recorded waits" {
    command -v gnuplot >/dev/null || skip "gnuplot is not installed"
    local picture
    picture=$(results | metrics --accuracy --by user | chart accuracy)
    contains "$picture" recorded && contains "$picture" simulated && contains "$picture" bo
    contains "$(results | chart accuracy)" 2025-02-04
}

@test "--scale multiplies the demand of each user and of each part of the log" {
    trace-gen --jobs 2000 --rate 4 --arrivals bursty --users 3 --durations log-uniform:1m:10h --gpus 1:3,4:1 >log.csv
    demand() {
        awk -F, -v pattern="$1" 'NR > 1 && ($8 ~ pattern || (pattern == "early" && $2 < 900000)) { sum += $3 * $4 }
            END { printf "%d", sum }' "$2"
    }
    trace-gen --like log.csv --scale 1.3 >more.csv
    for part in user user1 early; do
        near "$((1000 * $(demand $part more.csv) / $(demand $part log.csv)))" 1300 40
    done
    same "$(cut -d, -f2 more.csv | uniq | wc -l)" "$(cut -d, -f2 log.csv | uniq | wc -l)"
    trace-gen --like log.csv --scale 1 >once.csv
    same_file once.csv log.csv
    same "$(sweep --cluster 64 --scale 0.5,1.3 log.csv | cells scale,jobs)" "0.5,1000 1.3,2600"
    refuses 2 "--scale needs --like" trace-gen --scale 2
    refuses 2 "does not go with --scale" trace-gen --like log.csv --scale 2 --rate 3
}

@test "--scale keeps chains apart, and drops what was recorded" {
    printf '%s\n' job_id,num_gpus,duration,after,recorded_start a,1,5,,0 b,1,5,a,5 >log.csv
    same "$(trace-gen --like log.csv --scale 2 | tr '\n' ' ')" \
        "job_id,num_gpus,duration,after a,1,5, a~2,1,5, b,1,5,a b~2,1,5,a~2 "
}

@test "the report on a log opens with the answer and the error, and names stay text" {
    reasons >reasons.csv
    printf '%s\n' policy,nodes,avg_wait,owned_cost p,1,86400,1000 p,2,10800,2000 >options.csv
    results | sed 's/,bo,/,<i>\&bo,/' | chart report --reasons reasons.csv --options options.csv |
        sed 's/\xc2\xa0/ /g; s/&#39;/_/g' >page.html
    contains "$(cat page.html)" "From 27 Jan 2025 to 7 Feb 2025, 3 jobs used 55% of the time of 4 GPUs"
    # The weeks are off by 3 days and by none, of 6 recorded, so ranges have the factor 1.5.
    contains "$(cat page.html)" "model_s is 50% below the log_s"
    contains "$(cat page.html)" "2 nodes: 3.0 h on average (likely 2.0 h to 4.5 h), against 24 h with 1 nodes. It costs 100% more."
    contains "$(cat page.html)" '<td class="name">&#60;i&#62;&#38;bo</td><td>100%</td><td>36 h</td><td class="name">not enough free GPUs'
    same "$(grep -c 'title="[0-9]* [JF]' page.html)" 11
    same "$(grep -c '<i>\|<script\|avg_wait' page.html)" 0
    lacks "$(results | chart report)" "The options"
}
