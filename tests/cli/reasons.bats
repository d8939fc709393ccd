# simulate --reasons.

load helpers

# story JOB OPTION...: the job's rows of reasons, for jobs.csv.
story() {
    simulate --reasons reasons.csv "${@:2}" jobs.csv >results.csv
    sed -n "1p; /^[^,]*,$1,/p" reasons.csv | cells start_time,end_time,reason,blocked_by
}

@test "a job waits for those ahead of it, and then for room" {
    printf '%s\n' job_id,submit_time,num_gpus,duration a,0,8,100 b,1,8,100 c,2,1,10 >jobs.csv
    same "$(story b --cluster 8)" "1,100,resources,a"
    same "$(story c --cluster 8)" "2,100,priority,b 100,200,resources,b"
}

@test "small later jobs that are backfilled are not ahead of a wide one" {
    printf '%s\n' job_id,submit_time,num_gpus,duration a,0,4,100 wide,1,8,100 small,2,1,10 >jobs.csv
    same "$(story wide --cluster 8 --policy backfill)" "1,100,resources,a"
}

@test "dependencies, limits and a slow scheduler are named" {
    printf '%s\n' job_id,num_gpus,duration,user,after a,1,10,ann, b,1,100,ann, c,1,5,bob,a\|b >jobs.csv
    printf '%s\n' user,running_jobs '*,1' >limits.csv
    same "$(story b --cluster 8 --limits limits.csv)" "0,10,limit,user=ann"
    same "$(story c --cluster 8)" "0,100,dependency,b"
    same "$(story b --cluster 8 --decision-delay 2)" "0,4,scheduler,"
}

@test "power, outages and reservations are named" {
    printf '%s\n' node,gpu_type,num_gpus,watts n,a100,2,100 >cluster.csv
    printf '%s\n' job_id,submit_time,num_gpus,duration a,0,1,50 b,10,1,50 >jobs.csv
    same "$(story b --cluster cluster.csv --power-cap 150)" "10,50,power,"
    printf '%s\n' node,start_time,end_time,state n,5,70,drain >outages.csv
    same "$(story b --cluster cluster.csv --outages outages.csv)" "10,70,node_down,"
    printf '%s\n' reservation,start_time,end_time,nodes repair,55,80,n >reservations.csv
    same "$(story b --cluster cluster.csv --reservations reservations.csv)" "10,80,reservation,"
}

@test "a job that has room and is not started waits for the policy" {
    printf '%s\n' job_id,num_gpus,duration,recorded_start a,1,10,500 >jobs.csv
    same "$(story a --cluster 8 --policy replay)" "0,500,policy,"
}

@test "under every policy the rows add up to wait_time, and asking changes no result" {
    awk 'BEGIN { print "job_id,submit_time,num_gpus,duration,user,deadline,cpus,after"
        for (j = 0; j < 24; j++) printf "j%d,%d,%d,%d,u%d,%d,%d,%s\n", j, 40 * j, 2 ^ (j % 3),
            200 + j * 137 % 700, j % 4, 40 * j + 9000, 1 + j % 5, j % 7 == 6 ? "j" j - 3 : "" }' >jobs.csv
    printf '%s\n' node,gpu_type,num_gpus,cpus,price_per_hour m,v100,4,12,1 n,v100,4,12,1 >cluster.csv
    printf '%s\n' user,gpus '*,4' >limits.csv
    printf '%s\n' node,start_time,end_time n,300,700 >outages.csv
    local policies options=(--cluster cluster.csv --limits limits.csv --outages outages.csv --placer random)
    policies=$(simulate --list-policies | cut -d, -f1 | sed -E '1d; s/^learned/&:model=untrained/
        /^(replay|external|plugin|manual|kueue|optimal|lp-round|search)$/d' | paste -sd,)
    simulate "${options[@]}" --policy "$policies" jobs.csv >plain.csv
    simulate "${options[@]}" --policy "$policies" --reasons reasons.csv jobs.csv >results.csv
    same_file results.csv plain.csv
    same "$(awk -F, 'FNR == 1 { next } NR == FNR { sum[$1, $2] += $4 - $3; next }
        $3 == "done" { waited += $8 > 0; if ((sum[$1, $2] - $8) ^ 2 > 1e-10) print $1, $2 }
        END { if (waited < 100) print "too few waits" }' reasons.csv results.csv)" ""
}

@test "a job waits for resources that a gang of another partition holds on its second node" {
    printf '%s\n' node,gpu_type,num_gpus,partition a,v100,1,p 'b,v100,1,p|q' >cluster.csv
    printf '%s\n' job_id,num_gpus,duration,submit_time,partition gang,2,100,0,p late,1,100,10,q >jobs.csv
    simulate --cluster cluster.csv --reasons reasons.csv jobs.csv >results.csv
    same "$(cells job_id,reason,blocked_by <reasons.csv)" late,resources,gang
}

@test "the wait for a slow scheduler ends when the job is cancelled" {
    printf '%s\n' job_id,num_gpus,duration,cancel_time a,1,100,3 >jobs.csv
    same "$(story a --cluster 8 --decision-delay 10)" "0,3,scheduler,"
}

@test "a job that spans types is in the way on each of them" {
    printf '%s\n' job_id,num_gpus,duration,span_types,gpu_types first,8,100,yes, second,8,100,yes, \
        v,1,10,,v100 a,1,10,,a100 >jobs.csv
    same "$(story v --cluster v100:4,a100:4)" "0,100,priority,second 100,200,resources,second"
    same "$(story a --cluster v100:4,a100:4)" "0,100,priority,second 100,200,resources,second"
}

@test "a wait that the end of an outage or a reservation ends is not put down to the policy" {
    printf '%s\n' job_id,submit_time,num_gpus,duration,gpu_types a,0,4,1000,a100 b,10,4,50, >jobs.csv
    printf '%s\n' node,start_time,end_time v100-0,5,70 >outages.csv
    printf '%s\n' reservation,start_time,end_time,nodes repair,20,80,v100-0 >reservations.csv
    local cluster=(--cluster 'v100:4,a100:4')
    same "$(story b "${cluster[@]}" --outages outages.csv)" "10,70,resources,"
    same "$(story b "${cluster[@]}" --reservations reservations.csv)" "10,80,resources,"
    same "$(story b "${cluster[@]}" --outages outages.csv --decide rounds --round 100)" \
        "10,70,resources, 70,100,policy,"
}

@test "an exclusive job waits for a reservation only if it would otherwise have idle nodes" {
    printf '%s\n' job_id,submit_time,num_gpus,duration,nodes,exclusive a,0,3,100,1, b,0,3,100,1, x,1,2,10,2,yes >jobs.csv
    printf '%s\n' reservation,start_time,end_time,nodes repair,9000,9010,gpu-2 >reservations.csv
    same "$(story x --cluster 3x4 --reservations reservations.csv)" "1,100,resources,b"
    printf '%s\n' reservation,start_time,end_time,nodes repair,5,50,gpu-3 >reservations.csv
    same "$(story x --cluster 4x4 --reservations reservations.csv)" "1,50,reservation,"
}

@test "a limit on nodes stops being the reason when another user leaves room on a counted node" {
    printf '%s\n' job_id,submit_time,num_gpus,duration,user a,0,2,1000,ann b,0,2,100,bob wide,1,12,10,bob \
        c,2,2,10,ann >jobs.csv
    printf '%s\n' user,nodes ann,1 >limits.csv
    same "$(story c --cluster 3x4 --limits limits.csv)" "2,100,limit,user=ann 100,1000,priority,wide 1000,1010,resources,wide"
}
