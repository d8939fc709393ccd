#!/usr/bin/env bats
# place, and through it how closely the rounds keep to an allocation.

load helpers

allocation() {
    printf '%s\n' job_id,gpu_type,fraction,num_gpus,partner,model "$@" >allocation.csv
}

# worst_gap <PLACEMENT: the largest gap, in rounds and after any round, between the time that a job
# of allocation.csv has had on a type and its fraction. It fails if a GPU is given out twice.
worst_gap() {
    awk -F, 'function check(rounds) {
            for (key in fraction) {
                gap = had[key] - rounds * fraction[key]
                if (gap * gap > worst * worst) worst = gap < 0 ? -gap : gap } }
        FNR == 1 { next }
        NR == FNR { fraction[$1, $2] += $3; gpus[$1] = $4; next }
        $1 != round { check($1); round = $1; split("", load) }
        { had[$2, $5] += 1 / gpus[$2]; if ((load[$3, $4] += $6) > 1) twice = 1 }
        END { check(round + 1); print twice ? "over-booked" : round == "" ? "no rounds" : worst }' allocation.csv -
}

@test "warnings name the jobs that can never be placed, and a --fill that has no allocation" {
    printf '%s\n' job_id,num_gpus,gpu_types large,9, other,1,h100 good,1, >jobs.csv
    same "$(place --cluster v100:8 --fill jobs.csv 2>notes | cells job_id)" good
    contains "$(cat notes)" 'the cluster lacks (see --ignore-gpu-types), job "other" (line 3)'
    contains "$(cat notes)" "--fill changes nothing"
}

@test "a job gets its fraction of the rounds, and with --fill whatever is idle" {
    allocation a,gpu,0.5,2,, b,gpu,0.25,1,,
    same "$(place --cluster 3 --rounds 4 allocation.csv | cells round,job_id)" "0,a 0,a 0,b 2,a 2,a"
    same "$(place --cluster 3 --rounds 4 --fill allocation.csv | wc -l)" 13
}

@test "single-GPU jobs stay within 3 rounds of their fractions, for 200 rounds and for 2,000" {
    for seed in 1 2 3 4; do
        trace-gen --jobs $((8 + 3 * seed)) --arrivals at-once --weights 1,2,3 --seed $seed |
            allocate --cluster v100:3,p100:4,k80:2 >allocation.csv
        for rounds in 200 2000; do
            near "$(place --cluster v100:3,p100:4,k80:2 --rounds $rounds --fill allocation.csv |
                worst_gap)" 1.5 1.5
        done
    done
}

@test "so do gangs of one size that divides each type" {
    trace-gen --jobs 11 --arrivals at-once --weights 1,2,3 --gpus 4 |
        allocate --cluster v100:3x4,p100:2x4,k80:3x4 >allocation.csv
    near "$(place --cluster v100:3x4,p100:2x4,k80:3x4 --rounds 2000 allocation.csv | worst_gap)" 1.5 1.5
}

@test "gangs that no schedule can satisfy fall behind alike" {
    allocation a,gpu,0.5,2,, b,gpu,0.5,2,, c,gpu,0.5,2,,
    same "$(place --cluster 3 --rounds 300 allocation.csv | cut -d, -f2 | grep -v job_id | sort |
        uniq -c | awk '{ printf "%d ", $1 / 2 }')" "100 100 100 "
}

@test "a job that keeps its type keeps its GPUs, and large jobs are placed first" {
    allocation a,g,1,1,, b,g,1,3,, c,g,1,4,,
    place --cluster g:2x4 --rounds 3 allocation.csv >out
    same "$(cut -d, -f2- out | sort -u | wc -l)" 9
    same "$(cut -d, -f2,3 out | sort -u | wc -l)" 4
}

@test "a pair shares its GPU" {
    printf '%s\n' model,gpu_type,partner,steps_per_sec m,g,,1 m,g,m,0.8 >rates.csv
    allocation a,g,1,1,b,m b,g,1,1,a,m
    same "$(place --cluster g:1 --throughputs rates.csv allocation.csv | cells job_id,gpu,gpu_share)" \
        "a,0,0.5 b,0,0.5"
    refuses 1 "give the allocation's --throughputs" place --cluster g:1 allocation.csv
}

@test "a jobs table is placed in input order, and what does not fit is counted" {
    printf '%s\n' job_id,submit_time,num_gpus a,9,2 b,0,4 c,0,0.5 d,0,0.25 e,0,99 cpu,0,0 >jobs.csv
    place --cluster 4 jobs.csv >out 2>err
    same "$(cells job_id,gpu,gpu_share <out)" "a,0,1 a,1,1 c,2,0.5 d,2,0.25 cpu,,0"
    same "$(tail -n 1 err)" "place: 4 of 6 jobs placed, 2 left out; 68.75% of the GPUs allocated"
}

@test "an allocation saved with semicolons and decimal commas reads the same" {
    same "$(place --cluster 1 --rounds 2 <<<$'Job_ID;GPU_Type;Fraction;Num_GPUs\na;gpu;0,5;0,5' |
        cells round,job_id,gpu_share)" 0,a,0.5
}

@test "an allocation that cannot hold is refused by its line" {
    bad() {
        allocation a,gpu,0.5,1,, "${@:2}"
        refuses 1 "$1" place --cluster gpu:1,k80:1 allocation.csv
    }
    bad 'allocation.csv:3: gpu_type: the cluster has no type "tpu"' b,tpu,1,1,,
    bad "allocation.csv:3: fraction" b,gpu,half,1,,
    bad "allocation.csv:4: num_gpus" a,k80,0.1,1,, b,gpu,0.1,many,,
    bad "add up to more than 1" a,k80,0.6,1,,
    bad "two rows" a,gpu,0.1,1,,
    bad "uses 1.5 GPUs of type gpu" b,gpu,1,1,,
    bad 'allocation.csv:3: job "b" cannot run there' b,k80,0.1,2,,
    bad 'no other job has the id "z"' b,k80,0.1,1,z,
    bad "without the same row" b,k80,0.1,1,a,
    refuses 1 "stdin" place --cluster 1 </dev/null
}

@test "interference counts the speed of a node" {
    printf '%s\n' node,gpu_type,num_gpus,speed slow,x,2,0.5 fast,x,2,1 >cluster.csv
    printf '%s\n' job_id,num_gpus,duration a,2,100 b,2,100 >jobs.csv
    same "$(place --cluster cluster.csv --placer interference jobs.csv | cells job_id,node)" \
        "a,fast a,fast b,slow b,slow"
}

@test "an allocation keeps the columns that placers read" {
    printf '%s\n' job_id,num_gpus,user a,1,u b,1,v >jobs.csv
    allocate --cluster 2x4 jobs.csv | place --cluster 2x4 --placer hived:cells=u/4/v/4 >rounds.csv
    same "$(cells node <rounds.csv)" "gpu-0 gpu-1"
}

@test "an allocation may have a job that spans types, within the whole cluster's GPUs" {
    printf '%s\n' job_id,num_gpus,span_types a,6,yes >jobs.csv
    allocate --cluster x:4,y:4 --policy fifo jobs.csv >allocation.csv
    same "$(place --cluster x:4,y:4 allocation.csv | cells job_id)" "a a a a a a"
    sed -n '2s/^a/b/p' allocation.csv >second.csv
    cat second.csv >>allocation.csv
    refuses 1 "uses 12 GPUs; the cluster has 8" place --cluster x:4,y:4 allocation.csv
}
