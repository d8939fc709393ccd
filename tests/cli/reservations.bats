# --reservations, on cases small enough to work out by hand.

load helpers

# starts: the start times of jobs.csv on two nodes of 2 GPUs, given reserved.csv.
starts() {
    simulate --policy fifo:skip=yes --cluster x:2x2 --reservations reserved.csv jobs.csv | cells start_time
}

@test "nodes drain before maintenance, by the estimate or else the duration" {
    printf '%s\n' job_id,num_gpus,duration,estimate a,1,100, b,1,101, c,1,10,200 >jobs.csv
    printf '%s\n' reservation,start_time,end_time,nodes repair,100,300,all >reserved.csv
    same "$(starts)" "0 300 300"
}

@test "a reservation serves its users and its entities, with all below them" {
    printf '%s\n' job_id,num_gpus,duration,user,entity a,1,10,ann, b,1,10,bob,lab/vision c,1,10,cat,labs >jobs.csv
    printf '%s\n' reservation,start_time,end_time,nodes,users,entities 'paper,0,50,x-0|x-1,ann,lab' >reserved.csv
    same "$(starts)" "0 0 50"
}

@test "a job that names a reservation runs within it, or after its last window" {
    printf '%s\n' job_id,num_gpus,duration,user,reservation a,2,10,ann,demo b,2,10,ann,demo \
        c,4,10,ann,demo d,4,10,ann, >jobs.csv
    printf '%s\n' reservation,start_time,end_time,nodes,users,magnetic demo,5,50,x-0,ann,no >reserved.csv
    same "$(starts)" "5 15 50 60"
}

@test "a job that names a reservation of others is told so, and runs as if it named none" {
    printf '%s\n' job_id,num_gpus,duration,user,reservation a,1,10,bob,demo >jobs.csv
    printf '%s\n' reservation,start_time,end_time,nodes,users demo,5,50,x-0,ann >reserved.csv
    same "$(starts 2>warned)" 0
    contains "$(cat warned)" "jobs.csv:2: reservation: the table has none of that name"
}

@test "sweep takes reservations" {
    printf '%s\n' job_id,num_gpus,duration a,4,10 >jobs.csv
    printf '%s\n' reservation,start_time,end_time,nodes repair,0,90,x-1 >reserved.csv
    same "$(sweep --cluster x:2x2 --policy fifo,las --reservations reserved.csv jobs.csv | cells avg_jct)" "100 100"
}

@test "a bad reservation is refused with its line and cause" {
    printf '%s\n' job_id,num_gpus,duration a,1,10 >jobs.csv
    while IFS=' ' read -r row cause; do
        printf '%s\n' reservation,start_time,end_time,nodes "$row" >reserved.csv
        run simulate --cluster x:2x2 --reservations reserved.csv jobs.csv
        same "$status" 1
        contains "$output" "reserved.csv:2: $cause"
    done <<'END'
r,5,5,x-0 end_time: it is not after start_time
r,0,5,x-2 nodes: the cluster has no node "x-2"
r,0,5,x-[0-1] nodes: the cluster has no node "x-[0-1]"; write each name in full
r,0,5, nodes: expected nodes such as n1|n2, or all
,0,5,x-0 reservation:
END
}

@test "a job in a node's queue starts when a maintenance ends, with or without --reasons" {
    printf '%s\n' job_id,submit_time,num_gpus,duration a,0,4,500 b,100,1,500 c,100,4,500 d,110,2,500 >jobs.csv
    printf '%s\n' reservation,start_time,end_time,nodes m,150,650,gpu-0 >reservations.csv
    local run=(simulate --cluster 3x2 --policy sparrow --reservations reservations.csv)
    "${run[@]}" jobs.csv >plain.csv
    "${run[@]}" --reasons reasons.csv jobs.csv >explained.csv
    same "$(grep -e job_id -e ,c, plain.csv | cells start_time)" 650
    same "$(cells start_time <explained.csv)" "0 500 650 1000"
}
