# The order of queue policies after outages, cancellations and changes of speed.
load helpers

outage() { # NODE START END
    printf 'node,start_time,end_time\n%s,%s,%s\n' "$@" >outages.csv
}

# Five hours of work on four GPUs, shared equally, end together after 75 minutes.
@test "under gandiva every running job yields in its turn" {
    printf '%s\n' job_id,num_gpus,duration {a,b,c,d,e},1,3600 >jobs.csv
    simulate --cluster 4 --round 60 --overhead 0 --policy gandiva jobs.csv >results.csv
    for end in $(cells end_time <results.csv); do
        near "$end" 4500 60
    done
}

@test "gandiva moves a job to a faster node that has been repaired" {
    outage fast-0 0 100
    printf '%s\n' job_id,num_gpus,duration a,1,4000 >jobs.csv
    same "$(simulate --cluster fast:1x1,slow:1x1 --speed fast=4,slow=1 --outages outages.csv \
        --policy gandiva jobs.csv | cells end_time)" 1075
}

@test "srtf ranks a running job by the work left after its node was slow" {
    printf '%s\n' node,start_time,end_time,kind gpu-0,0,100,slow >outages.csv
    printf '%s\n' job_id,num_gpus,duration,submit_time a,1,1000,0 b,1,300,950 >jobs.csv
    same "$(simulate --cluster 1x1 --outages outages.csv --policy srtf jobs.csv |
        cells preemptions)" "0 0"
}

@test "the cancel time of a job that has ended causes no decision" {
    printf '%s\n' job_id,num_gpus,duration,submit_time,cancel_time z,1,1,0,50 a,1,100,10, \
        b,1,100,10, >jobs.csv
    same "$(simulate --cluster 1 --policy las:thresholds=none jobs.csv | cells start_time)" "0 10 110"
}

@test "hawk does not count the work of a cancelled job at its node" {
    printf '%s\n' job_id,num_gpus,duration,submit_time,cancel_time a,1,4000,0, b,1,8000,0, \
        c,1,100000,1,2 d,1,4000,3, >jobs.csv
    contains "$(simulate --cluster 2x1 --policy hawk:reserved=0 jobs.csv |
        cells job_id,start_time)" d,4000
}

# x starts again at 91 and ends at 191, before y's turn by deadline.
@test "edf reckons with an evicted job that will be late" {
    outage gpu-0 90 91
    printf '%s\n' job_id,num_gpus,duration,submit_time,deadline x,1,100,0,120 y,1,50,95,150 >jobs.csv
    same "$(simulate --cluster 1x1 --outages outages.csv --policy edf:admit=yes jobs.csv |
        cells status)" "done rejected"
}

# At 1011, b has waited 6 s and a 1000 s, which outweighs the 400 s by which a is longer.
@test "under sjf a job that has lost its node keeps its age" {
    outage gpu-0 1010 1011
    printf '%s\n' job_id,num_gpus,duration,submit_time x,1,1000,0 a,1,500,1 b,1,100,1005 >jobs.csv
    same "$(simulate --cluster 1x1 --outages outages.csv --policy sjf:aging=1 jobs.csv |
        cells end_time)" "1000 1511 1611"
}

@test "under las a promoted job that has lost its node stays promoted" {
    outage gpu-0 250 251
    printf '%s\n' job_id,num_gpus,duration,submit_time a,1,1000,0 b,1,100,100 c,1,100,200 >jobs.csv
    contains "$(simulate --cluster 1x1 --checkpoint 0 --outages outages.csv \
        --policy las:thresholds=100:promote=1:order=submit jobs.csv | cells job_id,start_time)" c,301
}
