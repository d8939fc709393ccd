#!/usr/bin/env bats
# allocate, on cases worked by hand.

load helpers

# Two models on two types: `big` is 4 times as fast on `fast`, `small` twice.
rates() {
    printf '%s\n' model,gpu_type,partner,steps_per_sec big,fast,,4 big,slow,,1 small,fast,,2 \
        small,slow,,1 "$@" >rates.csv
}

# jobs COLUMNS ROW...: after job_id, num_gpus, model and steps.
jobs_table() {
    printf '%s\n' "job_id,num_gpus,model,steps$1" "${@:2}" >jobs.csv
}

# gives CLUSTER POLICY COLUMNS EXPECTED: with either solver.
gives() {
    for solver in auto glpk; do
        same "$(allocate --cluster "$1" --throughputs rates.csv --policy "$2" --solver $solver \
            --objective objective.csv jobs.csv | cells "$3")" "$4" || return
    done
}

@test "max-min: with x of the fast GPU, (1 + 3x) / 2.5 = (2 - x) / 1.5 at x = 1/2" {
    rates
    jobs_table ,user a,1,big,1,ann b,1,small,1,bo
    gives fast:1,slow:1 max-min job_id,gpu_type,fraction,steps_per_sec,level,user \
        "a,fast,0.5,4,1,ann a,slow,0.5,1,1,ann b,fast,0.5,2,1,bo b,slow,0.5,1,1,bo"
    same "$(cat objective.csv)" $'policy,objective,value\nmax-min,lowest_level,1'
}

@test "max-min is weighted, and goes on past a job at its cap" {
    rates
    jobs_table ,weight a,1,big,1,10 b,1,big,1,3 c,1,big,1,1
    gives fast:2 max-min fraction,level "1,0.1 0.75,0.25 0.25,0.25"
}

@test "aware=no splits time by the sizes of the types, and reports true rates" {
    rates
    jobs_table "" a,1,big,1
    gives fast:1,slow:3 max-min:aware=no gpu_type,fraction,steps_per_sec "fast,0.25,4 slow,0.75,1"
}

@test "makespan shares in proportion to the work left" {
    rates
    jobs_table "" a,1,big,1200 b,1,big,400
    gives fast:1 makespan fraction "0.75 0.25"
    same "$(cells value <objective.csv)" 400
}

@test "finish-time-fair: each of three jobs gets the rate of a third of the cluster" {
    printf '%s\n' job_id,num_gpus,duration a,1,100 b,2,900 c,1,50 >jobs.csv
    rates
    gives 2 finish-time-fair fraction,level "0.6666667,1 0.3333333,1 0.6666667,1"
}

@test "max-throughput gives the fast GPU to the job that gains most" {
    rates
    jobs_table "" a,1,small,1 b,1,big,1
    gives fast:1,slow:1 max-throughput:normalize=no job_id,gpu_type "a,slow b,fast"
    same "$(cells value <objective.csv)" 5
}

@test "share-fifo serves the first, share-sjf the shortest" {
    rates
    jobs_table "" a,1,big,30 b,1,big,20 c,1,big,10
    gives fast:1,slow:1 share-fifo job_id,gpu_type,fraction "a,fast,1 b,slow,1"
    gives fast:1,slow:1 share-sjf job_id,gpu_type,fraction "b,slow,1 c,fast,1"
}

@test "min-cost keeps each job to its cheapest type, and slo=yes buys just enough of another" {
    rates
    jobs_table ,deadline a,1,big,100, b,1,small,100,80
    gives fast:1@3,slow:1@1 min-cost job_id,gpu_type,fraction "a,fast,1 b,slow,1"
    gives fast:1@3,slow:1@1 min-cost:slo=yes job_id,gpu_type,fraction \
        "a,fast,0.75 b,fast,0.25 b,slow,0.75"
    gives fast:1@8,slow:1@1 min-cost:objective=sum job_id,gpu_type "a,fast b,slow"
}

@test "min-cost reports deadlines that cannot be met, alone or together" {
    rates
    jobs_table ,deadline a,1,big,400,10 b,1,big,360,100 c,1,big,240,100
    allocate --cluster fast:1@1 --throughputs rates.csv --policy min-cost:slo=yes jobs.csv >out 2>err
    contains "$(cat err)" '2 deadlines cannot be met, the first that of job "a"'
    same "$(cells fraction <out)" "0.2 0.2 0.6"
}

@test "hierarchical gives 3:2:1, and passes on what an entity cannot use" {
    rates
    jobs_table ,entity {a1,a2,a3,a4}",1,big,1,a" {b1,b2,b3,b4}",1,big,1,b" {c1,c2,c3,c4}",1,big,1,c"
    gives fast:6 hierarchical:weights=a/3/b/2/c/1 fraction \
        "0.75 0.75 0.75 0.75 0.5 0.5 0.5 0.5 0.25 0.25 0.25 0.25"
    gives fast:9 hierarchical:weights=a/3/b/2/c/1:within=fifo job_id,fraction \
        "a1,1 a2,1 a3,1 a4,1 b1,1 b2,1 b3,1 b4,0.3333333 c1,1 c2,0.6666667"
}

@test "hierarchical gives jobs of many weights what a plain bisection does" {
    awk 'BEGIN { print "job_id,num_gpus,duration,entity,weight"
        for (j = 0; j < 80; j++) print j ",1,100,e" j % 4 "," 1.4 ^ (j * 7 % 23) }' >jobs.csv
    local gpus
    for gpus in 3 20 50 76; do
        allocate --cluster $gpus --policy hierarchical jobs.csv | cells fraction | xargs -n 1 >got
        awk -F, -v gpus=$gpus 'function part(j, level) { return level * w[j] < 1 ? level * w[j] : 1 }
            NR == FNR { if (FNR > 1) w[$1] = $5; next }
            {
                low = 0; high = 1
                for (step = 0; step < 60; step++) {
                    level = (low + high) / 2; sum = 0
                    for (j = (FNR - 1) % 4; j < 80; j += 4) sum += part(j, level)
                    if (sum < gpus / 4) low = level; else high = level
                }
                good += ($1 - part(FNR - 1, level)) ^ 2 < 1e-12
            }
            END { exit good != 80 }' jobs.csv got
    done
}

@test "hierarchical nests, with a rule for each entity" {
    rates
    printf '%s\n' entity,weight,within x,1, x/p/q,3,fifo x/p/r,1, >entities.csv
    jobs_table ,entity 1,1,big,1,x/p/q 2,1,big,1,x/p/q 3,1,big,1,x/p/r 4,1,big,1,x/s 5,1,big,1,y
    gives fast:2 hierarchical:entities=entities.csv job_id,fraction "1,0.375 3,0.125 4,0.5 5,1"
}

@test "gandiva-fair: the runner-up's speed-up of 2 buys a quarter of the fast GPU for half a slow one" {
    rates
    jobs_table ,user a1,1,big,1,ann a2,1,big,1,ann b1,1,small,1,bo b2,1,small,1,bo
    gives fast:1,slow:1 gandiva-fair job_id,gpu_type,fraction \
        "a1,fast,0.375 a2,fast,0.375 b1,fast,0.125 b1,slow,0.5 b2,fast,0.125 b2,slow,0.5"
}

@test "gandiva-fair leaves no job on a slow GPU while a faster one is idle" {
    rates big,medium,,2 small,medium,,1.5
    jobs_table ,user a,1,big,1,ann b,1,small,1,bo
    gives slow:4,medium:2,fast:2 gandiva-fair job_id,gpu_type,fraction "a,fast,1 b,fast,1"
    gives medium:1,fast:1,slow:6 gandiva-fair job_id,gpu_type,fraction \
        "a,medium,0.5 a,fast,0.5 b,medium,0.5 b,fast,0.5"
}

@test "pairs are used where they pay" {
    rates big,fast,small,3 small,fast,big,1.5
    jobs_table "" a,1,big,1 b,1,small,1
    gives fast:1 max-min:pairs=yes job_id,partner,fraction,steps_per_sec,level \
        "a,b,1,3,0.75 b,a,1,1.5,0.75"
    rates big,fast,small,1 small,fast,big,1
    gives fast:1 max-min:pairs=yes job_id,partner,fraction "a,,0.5 b,,0.5"
}

@test "pairs never lower an objective, and the solvers agree on it" {
    trace-gen --jobs 24 --arrivals at-once --users 3 --deadlines 2:9 >jobs.csv
    value() {
        allocate --cluster v100:4@3,p100:4@2,k80:4@1 --objective o.csv "$@" jobs.csv &>/dev/null &&
            cells value <o.csv
    }
    for policy in max-min makespan finish-time-fair max-throughput min-cost:objective=sum \
        hierarchical share-fifo share-sjf; do
        awk -v alone="$(value --policy $policy)" -v paired="$(value --policy $policy:pairs=yes)" \
            -v whole="$(value --policy $policy:pairs=yes --solver glpk)" -v policy=$policy 'BEGIN {
                gain = policy ~ /makespan|finish/ ? alone / paired : paired / alone
                if (!(alone > 0 && paired > 0 && gain > 0.999999 && (whole / paired - 1) ^ 2 < 1e-12)) {
                    print policy, alone, paired, whole; exit 1 } }'
    done
}

@test "a gang is counted as spread when the nodes cannot pack all that fit" {
    printf '%s\n' model,gpu_type,num_gpus,placement,steps_per_sec m,g,3,packed,8 m,g,3,spread,4 >rates.csv
    jobs_table "" {a,b,c}",3,m,1"
    gives g:3x4 max-min steps_per_sec "8 8 8"
    jobs_table "" {a,b,c,d}",3,m,1"
    gives g:3x4 max-min steps_per_sec "7 7 7 7"
}

@test "--prices: four jobs share 5 steps a second, against 2.5 for an even slice" {
    rates
    jobs_table "" {a,b,c,d}",1,big,1"
    allocate --cluster fast:1,slow:1 --throughputs rates.csv --prices prices.csv jobs.csv >out
    same "$(cells gpu_type,price,gain <prices.csv)" "fast,0.4,1.6 slow,0.1,0.4"
    allocate --cluster fast:1,slow:9 --throughputs rates.csv --prices prices.csv jobs.csv >out
    same "$(cells gpu_type,price,gain <prices.csv | cut -d' ' -f2)" slow,0,0
}

@test "--prices of a sum: one more GPU is worth what it adds, not what the last one did" {
    rates
    jobs_table "" a,1,big,1 b,1,small,1
    printf '%s\n' node,gpu_type,num_gpus,partition n1,fast,1,p n2,fast,1,q >cluster.csv
    printf '%s\n' job_id,num_gpus,model,steps,partition a,1,big,1,p b,1,small,1,q c,1,small,1,q \
        >parted.csv
    for solver in auto glpk; do
        local run=(allocate --throughputs rates.csv --policy max-throughput:normalize=no
            --solver "$solver" --prices prices.csv)
        "${run[@]}" --cluster fast:1,slow:1 jobs.csv >out
        same "$(cells gpu_type,price,gain <prices.csv)" "fast,1,1 slow,0,0"
        "${run[@]}" --cluster cluster.csv parted.csv >out
        same "$(cells gpu_type,price,gain <prices.csv)" fast,2,2
    done
}

@test "another policy gives its first decision; CPU jobs and jobs that can never run" {
    printf '%s\n' job_id,num_gpus,duration a,2,5 huge,9,5 cpu,0,5 b,0.5,5 c,2,5 >jobs.csv
    allocate --cluster 3 --policy fifo jobs.csv >out 2>err
    same "$(cells job_id,gpu_type,fraction,level <out)" "a,gpu,1, cpu,,1, b,gpu,1,"
    same "$(wc -l <err)" 1
    same "$(allocate --cluster 3 jobs.csv 2>err | cells job_id,fraction)" "a,0.625 cpu,1 b,1 c,0.625"
}

@test "worst_ftf: b waits 100 s for its 20, with (2 x 100 + 20) / 120 jobs present" {
    printf '%s\n' job_id,num_gpus,duration a,1,100 b,1,20 >jobs.csv
    near "$(simulate --cluster 1 --policy share-fifo jobs.csv | metrics | cells worst_ftf)" 3.272727 1e-6
}

@test "what cannot be solved is refused, with the cause" {
    rates
    jobs_table ,entity a,1,big,1,x
    run=(allocate --throughputs rates.csv jobs.csv)
    refuses 1 "needs a price_per_hour" "${run[@]}" --cluster fast:1 --policy min-cost
    refuses 1 "unbounded" "${run[@]}" --cluster fast:1@0 --policy min-cost:objective=sum
    refuses 1 "needs a deadline column" "${run[@]}" --cluster fast:1@1 --policy min-cost:slo=yes
    refuses 2 'a positive number after "x"' "${run[@]}" --cluster fast:1 --policy hierarchical:weights=x
    refuses 2 "has no objective" "${run[@]}" --cluster fast:1 --policy fifo --prices p.csv
    refuses 1 "no/such" "${run[@]}" --cluster fast:1 --objective no/such
    refuses 1 "needs a model" allocate --cluster 1 --policy max-throughput:normalize=no \
        <<<$'job_id,num_gpus,duration\na,1,5'
}

@test "an elastic job's CPUs, memory and nodes go with its size, so that place can place it" {
    printf '%s\n' node,gpu_type,num_gpus,cpus,memory_gb n0,v100,4,16,100 n1,v100,4,16,100 >cluster.csv
    echo job_id,num_gpus,min_gpus,cpus,memory_gb,nodes,gpus_per_node,duration,model,note >jobs.csv
    printf '%s,4,2,16,100,2,2,1000,resnet50,007\n' a b c d >>jobs.csv
    allocate --cluster cluster.csv --policy optimus jobs.csv >allocation.csv
    same "$(cells num_gpus,cpus,memory_gb,nodes,note <allocation.csv)" \
        "2,8,50,1,007 2,8,50,1,007 2,8,50,1,007 2,8,50,1,007"
    same "$(place --cluster cluster.csv allocation.csv 2>err | cells job_id)" "a a b b c c d d"
    same "$(cat err)" ""
}

@test "an elastic job's rate is that of the size that it gets" {
    printf '%s\n' model,gpu_type,num_gpus,steps_per_sec m,v100,1,10 m,v100,2,18 m,v100,4,30 >rates.csv
    printf '%s\n' job_id,num_gpus,max_gpus,model,steps a,1,4,m,30000 >jobs.csv
    same "$(allocate --cluster v100:4 --throughputs rates.csv --policy optimus jobs.csv |
        cells num_gpus,steps_per_sec)" 4,30
}
