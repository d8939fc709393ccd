# Which rate, price, limit or reservation a job gets when several tables name the same thing.
load helpers

# table FILE LINE...
table() {
    printf '%s\n' "${@:2}" >"$1"
}

# got COLUMNS FLAG...: those columns of the results of jobs.csv under fifo.
got() {
    simulate --policy fifo "${@:2}" jobs.csv 2>warnings | cells "$1"
}

@test "the closest name of a GPU type serves, in any order" {
    table jobs.csv job_id,num_gpus,duration,ran_on,model a,1,3600,v100,net
    same "$(got jct --cluster A100-SXM4-80GB:1 --speed v100=1,a100=2,a100_80gb=3)" 1200
    same "$(got jct --cluster A100-SXM4-80GB:1 --speed v100=1,a100_80gb=3,a100=2)" 1200
    table rates.csv model,gpu_type,steps_per_sec net,v100,1 net,h100,6 net,h100_pcie,4
    same "$(got jct --cluster H100-PCIe-80GB:1 --throughputs rates.csv)" 900
    same "$(got jct --cluster H100-80GB-HBM3:1 --throughputs rates.csv)" 600
    table specs.csv gpu_type,watts v100_pcie,250 v100_pcie_16gb,200
    table tariff.csv time,price_per_kwh 0,1
    same "$(got energy_kwh --cluster V100-PCIe-HBM2-16GB:1 --gpu-specs specs.csv --tariff tariff.csv \
        --throughputs rates.csv)" 0.2
}

@test "a type is priced only by the closest name in a tariff" {
    table jobs.csv job_id,num_gpus,duration a,1,3600 b,1,3600
    table tariff.csv time,gpu_type,price_per_hour 0,a100_80gb,3 1800,a100,2
    same "$(got cost --cluster a100_40gb:1,a100_80gb:1 --tariff tariff.csv)" "2 3"
    table tariff.csv time,gpu_type,price_per_hour 0,a100_80gb,3 0,a100,2
    same "$(got cost --cluster a100:2 --tariff tariff.csv)" "2 2"
}

@test "a model's rows link ran_on to a cluster that only --speed describes" {
    table jobs.csv job_id,num_gpus,duration,ran_on,model a,1,3600,v100,net
    table rates.csv model,gpu_type,steps_per_sec net,v100,1 net,a100,3
    same "$(got jct --cluster new:1,a100:1 --throughputs rates.csv --speed new=2,a100=1)" 600
    same "$(got jct --cluster new:1 --throughputs rates.csv --speed new=2,a100=1)" 600
    same "$(cat warnings)" ""
    same "$(got jct --cluster new:1 --throughputs rates.csv --speed new=4,a100=2,v100=1)" 900
    same "$(got jct --cluster new:1 --throughputs rates.csv --speed new=2)" 1800
}

@test "a reservation knows an entity by its path and by its last part" {
    table entities.csv entity lab/vision lab/speech
    table jobs.csv job_id,num_gpus,duration,entity a,1,10,vision b,1,10,lab/vision c,1,10,speech
    for case in vision:1000 lab/vision:1000 lab:0; do
        table reserved.csv reservation,start_time,end_time,nodes,entities "r,0,1000,all,${case%:*}"
        same "$(got start_time --cluster 4 --entities entities.csv --reservations reserved.csv)" \
            "0 0 ${case#*:}"
    done
}

# site LIMIT...: one node, and two users in physics/optics, of whom maria has three jobs.
site() {
    mkdir -p site
    table site/settings.csv name,value format_version,1
    table site/cluster.csv node,gpu_type,num_gpus n1,a100,8
    table site/entities.csv entity,user physics, physics/optics, physics/optics/maria,maria \
        physics/optics/ann,ann
    table site/limits.csv user,entity,running_jobs,wall_time "$@"
    table jobs.csv job_id,num_gpus,duration,user,entity {a,b,c},1,100,maria,physics/optics
}

@test "--set for all users, or for their account, replaces the limits that they had" {
    site maria,physics/optics,2,
    same "$(got start_time --site site)" "0 0 100"
    for owner in 'user.*' account.optics account.physics account.root; do
        same "$(got start_time --site site --set "$owner.MaxJobs=3")" "0 0 0"
        same "$(got start_time --site site --set "$owner.MaxJobs=-1")" "0 0 0"
        same "$(got start_time --site site --set "$owner.MaxJobs=1")" "0 100 200"
    done
    same "$(got start_time --site site --set account.optics.GrpJobs=3)" "0 0 100"
    site maria,physics/optics,,60
    same "$(got end_time --site site --set account.optics.MaxWall=2)" "100 100 100"
}

@test "--set for one user makes an exception to a limit for each" {
    for entity in '' physics physics/optics; do
        site "*,$entity,1,"
        same "$(got start_time --site site --set user.maria.MaxJobs=2)" "0 0 100"
        same "$(got start_time --site site --set user.maria.MaxJobs=-1)" "0 0 0"
        same "$(got start_time --site site --set user.ann.MaxJobs=2)" "0 100 200"
    done
}

@test "outages and reservations on another clock than the jobs get a warning" {
    table dated.csv reservation,node,nodes,start_time,end_time r,gpu-0,all,2025-01-31,2025-02-01
    table plain.csv reservation,node,nodes,start_time,end_time r,gpu-0,all,0,3600
    for flag in --outages --reservations; do
        table jobs.csv job_id,num_gpus,duration,submit_time a,1,10,0
        same "$(got start_time --cluster 1 $flag dated.csv)" 0
        contains "$(cat warnings)" "dated.csv: its times are dates, but the jobs' count from 0"
        same "$(got start_time --cluster 1 $flag plain.csv)" 3600
        same "$(cat warnings)" ""
        table jobs.csv job_id,num_gpus,duration,submit_time a,1,10,2025-01-31
        same "$(got wait_time --cluster 1 $flag plain.csv)" 0
        contains "$(cat warnings)" "plain.csv: its times count from 0, but the jobs' are dates"
        same "$(got wait_time --cluster 1 $flag dated.csv)" 86400
        same "$(cat warnings)" ""
    done
}

@test "an account's QOS reaches jobs that name an account below it by its last part" {
    site
    table jobs.csv job_id,num_gpus,duration,entity a,1,100,optics b,1,100,physics/optics c,1,100,
    same "$(got start_time --site site --set qos.low.GrpJobs=1 --set account.physics.QOS=low)" "0 100 0"
}

@test "a node speed that rescales jobs on their own type gets a warning" {
    table cluster.csv node,gpu_type,num_gpus,speed n1,a100,1,2 n2,v100,1,1
    table jobs.csv job_id,num_gpus,duration,ran_on a,1,3600,a100
    same "$(got jct --cluster cluster.csv)" 1800
    contains "$(cat warnings)" "a100 has the speed 2 in the cluster"
    same "$(got jct --cluster cluster.csv --speed a100=2,v100=1)" 3600
    same "$(cat warnings)" ""
    table jobs.csv job_id,num_gpus,duration,ran_on a,1,3600,v100
    same "$(got jct --cluster cluster.csv)" 1800
    same "$(cat warnings)" ""
}

@test "a cluster that is only partly priced gets a warning" {
    printf '%s\n' job_id,num_gpus,duration a,1,1h b,1,1h >jobs.csv
    contains "$(simulate --cluster a100:1@2,v100:1 jobs.csv 2>&1)" "GPUs of type v100 lack a price"
    lacks "$(simulate --cluster a100:1@2,v100:1@1 jobs.csv 2>&1)" "lack a price"
}

@test "a warning names the GPU type that a tariff leaves without a price" {
    printf '%s\n' job_id,num_gpus,duration {a,b},1,3600 >jobs.csv
    printf '%s\n' time,gpu_type,price_per_hour 0,a100,1 >tariff.csv
    contains "$(simulate --cluster a100:1,v100:1 --tariff tariff.csv jobs.csv 2>&1)" "type v100 lack a price"
    lacks "$(simulate --cluster a100:1,v100:1@1 --tariff tariff.csv jobs.csv 2>&1)" "lack a price"
}

@test "a warning names a limit or reservation that misses its jobs only by case" {
    printf '%s\n' job_id,num_gpus,duration,user,class a,1,10,ann,low >jobs.csv
    printf '%s\n' user,class,gpus bob,,1 ,LOW,1 >limits.csv
    printf '%s\n' reservation,start_time,end_time,nodes,users r,50,60,gpu-0,ANN >reservations.csv
    simulate --cluster 1x4 --limits limits.csv --reservations reservations.csv jobs.csv 2>notes
    contains "$(cat notes)" 'the class "LOW" in the limits matches no job'
    contains "$(cat notes)" 'the user "ANN" in the reservations matches no job'
    lacks "$(cat notes)" bob
}

@test "a warning names a misspelt column of a models table" {
    printf '%s\n' job_id,num_gpus,duration a,1,10 >jobs.csv
    printf '%s\n' model,seq_lenn llama3-8b,2048 >models.csv
    contains "$(simulate --cluster 1 --models models.csv jobs.csv 2>&1)" seq_len\"
}
