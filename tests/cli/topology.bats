# --topology, NVLink domains, and the placer topology.
load helpers

# rates.csv: half of a step of "m" on 16 or 32 GPUs is communication.
# cluster NODE...: each is RACK[,DOMAIN], with 8 GPUs and ports of 100 Gbit/s.
cluster() {
    printf '%s\n' model,gpu_type,num_gpus,steps_per_sec m,h100,1,1 m,h100,16,8 m,h100,32,16 >rates.csv
    printf '%s\n' "$@" | awk -F, 'BEGIN { print "node,gpu_type,num_gpus,nic_gbps,rack,domain" }
        { print "n" NR ",h100,8,100," $1 "," $2 }' >cluster.csv
}

switches() { # SWITCH,PARENT,UPLINK_GBPS...: with ideal load balancing
    { echo switch,parent,uplink_gbps,efficiency && printf '%s,1\n' "$@"; } >topology.csv
}

jobs_of() { # COLUMNS ROW...
    printf '%s\n' "job_id,submit_time,num_gpus,duration$1" "${@:2}" >jobs.csv
}

ends() { # FLAG...
    simulate --cluster cluster.csv --throughputs rates.csv "$@" jobs.csv | cells end_time
}

nodes_of() { # JOB FLAG...: its nodes and their GPUs, as NODE:COUNT
    simulate --cluster cluster.csv --throughputs rates.csv --timeline timeline.csv "${@:2}" jobs.csv >/dev/null
    awk -F, -v job="$1" '$2 == job { print $5 }' timeline.csv | sort | uniq -c | awk '{ print $2 ":" $1 }' | xargs
}

@test "an uplink slows a job that crosses it, by its share of communication" {
    cluster a b
    jobs_of ,model j,0,16,100,m
    switches a,top,200 b,top,800 top,,
    same "$(ends --topology topology.csv)" 250 # 50 + 50 x 800 / 200
    printf '%s\n' switch,parent,oversubscription,efficiency a,top,2,1 b,top,,1 top,,, >topology.csv
    same "$(ends --topology topology.csv)" 150
    cluster a a
    same "$(ends --topology topology.csv)" 100
}

@test "two jobs share an uplink equally, and the one that is left speeds up" {
    cluster a b a b
    switches a,top,800 b,top,800 top,,
    jobs_of ,model short,0,16,100,m long,0,16,200,m
    same "$(ends --topology topology.csv)" "150 250"
    same "$(ends --topology topology.csv --placer topology)" "100 200"
}

@test "without --topology a user's packed and spread rates hold, whatever the domains and ports" {
    cluster a,x b,x c d
    printf '%s\n' model,gpu_type,num_gpus,placement,steps_per_sec m,h100,16,packed,8 m,h100,16,spread,4 |
        tee spread.csv >rates.csv
    jobs_of ,model j,0,16,100,m
    same "$(ends) $(ends --placer spread)" "100 200"
    # Half of the spread step is communication, on four ports of each node.
    cluster a b c d && cp spread.csv rates.csv
    switches a,top,200 b,top, c,top, d,top, top,,
    same "$(ends --placer spread --topology topology.csv)" 300
}

@test "a bad topology is an error that names the row" {
    cluster a b
    jobs_of ,model j,0,16,100,m
    bad() { refuses 1 "$1" simulate --cluster "${2:-cluster.csv}" --topology topology.csv jobs.csv; }
    switches a,p, b,p, p,q, q,p,
    bad 'topology.csv:5: parent: a cycle: the way up from "q" through "p" leads back to it'
    switches a,a, b,,
    bad 'topology.csv:2: parent: a cycle'
    switches a,top, b,tpo, top,,
    bad 'topology.csv:3: parent: unknown switch "tpo"'
    switches a,top, bb,top, top,,
    bad 'cluster.csv:3: rack: unknown switch "b", which has no row in topology.csv'
    switches a,, b,, a,,
    bad 'topology.csv:4: switch: duplicate switch "a", first on line 2'
    switches a,top,0 b,top, top,,0
    bad 'topology.csv:2: uplink_gbps: expected a positive number'
    { echo switch,parent && echo a,s1 && echo b, && seq 15 | awk '{ print "s" $1 ",s" $1 + 1 }' && echo s16,; } >topology.csv
    bad 'topology.csv:2: switch "a" is deeper than the limit of 16 levels'
    switches a,,
    bad "give the cluster as a table with a rack column" h100:2x8
}

@test "a topology that can change nothing gets a warning" {
    cluster a b
    switches a,top,1 b,top,1 top,,
    jobs_of "" j,0,16,100
    same "$(ends --topology topology.csv 2>report)" 100
    contains "$(cat report)" "the topology changes no job's speed"
}

@test "the placer takes the lowest switch that has room, and the fullest domain" {
    cluster a b c d e
    switches a,p, b,q, c,p, d,q, e,q, p,top, q,top, top,,
    jobs_of "" j,0,16,1
    same "$(nodes_of j --topology topology.csv --placer topology)" "n1:8 n3:8"
    cluster a,big a,small a,big a,small a,big
    same "$(nodes_of j --placer topology)" "n2:8 n4:8"
}

@test "the placer keeps tensor groups whole, and waits for that unless it may split them" {
    cluster a a a
    jobs_of ,tp x,0,5,10, y,0,5,10, z,0,5,20, j,1,8,1,4
    same "$(ends --placer topology) $(ends --placer topology:split=yes)" "10 10 20 11 10 10 20 2"
    cluster a,one a,one a,one
    same "$(ends --placer topology)" "10 10 20 2"
    cluster a a a
    jobs_of ,tp x,0,1,10, y,1,8,1, j,1,12,1,4 wide,20,16,1,16
    same "$(nodes_of j --placer topology) $(ends --placer topology)" "n1:4 n3:8 10 2 2 21"
}

@test "a job that may span types keeps its tensor groups whole, and avoids load, on one type" {
    cluster a a a
    echo other,a100,1,100,a, >>cluster.csv
    jobs_of ,tp x,0,5,10, y,0,5,10, z,0,5,20, j,1,8,1,4
    same "$(ends --placer topology --span-types)" "10 10 20 11"
    jobs_of ,tp x,0,1,10, y,1,8,1, j,1,12,1,4
    same "$(nodes_of j --placer topology --span-types)" "n1:4 n3:8"
    jobs_of ,tp too-wide,0,25,10,5
    same "$(ends --placer topology --span-types)" 10

    cluster a a b b c d
    echo other,a100,1,100,a, >>cluster.csv
    echo m,a100,1,1 >>rates.csv
    switches a,top,800 b,top,800 c,top,800 d,top,800 top,,
    printf '%s\n' node,start_time,end_time n2,0,1 n4,0,1 >outages.csv
    jobs_of ,model first,0,16,100,m second,2,16,100,m
    same "$(ends --topology topology.csv --outages outages.csv --placer topology:avoid_load=yes \
        --span-types --speed h100=2,a100=1)" "100 102"
}

@test "the placer gives each pipeline stage a switch of its own" {
    cluster a a a b b b
    switches a,top, b,top, top,,
    jobs_of ,tp,pp j,0,32,1,8,2
    same "$(nodes_of j --topology topology.csv --placer topology)" "n1:8 n2:8 n4:8 n5:8"
    jobs_of ,tp,pp j,0,32,1,8,1
    same "$(nodes_of j --topology topology.csv --placer topology)" "n1:8 n2:8 n3:8 n4:8"
}

@test "avoid_load goes round an uplink that another job uses" {
    cluster a a b b c d
    switches a,top,800 b,top,800 c,top,800 d,top,800 top,,
    printf '%s\n' node,start_time,end_time n2,0,1 n4,0,1 >outages.csv
    jobs_of ,model first,0,16,100,m second,2,16,100,m
    same "$(ends --topology topology.csv --outages outages.csv --placer topology)" "149 151"
    same "$(ends --topology topology.csv --outages outages.csv --placer topology:avoid_load=yes)" "100 102"
}

@test "built-in models: 16 racks are slower than one, 33 nodes a little slower than 32, NVL72 faster" {
    load ../support/fat_tree
    run_time() { simulate --cluster cluster.csv "$@" jobs.csv | cells jct; }
    jobs_of ,model j,0,64,1000,llama3-8b
    fat_tree 16 16 1 4 1 && sed -i s/,8,400/,4,400/ cluster.csv
    same "$(run_time --topology topology.csv)" 1000
    fat_tree 16 1 16 4 1 && sed -i s/,8,400/,4,400/ cluster.csv
    near "$(run_time --topology topology.csv)" 1110 100
    fat_tree 33 33 1 1 1
    jobs_of ,model,nodes j,0,256,1000,llama3-70b,33
    near "$(run_time --topology topology.csv)" 1110 100
    # Given a tp, the job cannot fall back on smaller tensor groups. One domain keeps them on NVLink.
    jobs_of ,model,nodes,tp j,0,256,1000,llama3-70b,33,8
    near "$(run_time --topology topology.csv)" 1400 190
    sed -i '1s/$/,domain/; 2,$s/$/,all/' cluster.csv
    same "$(run_time)" 1000
}

@test "a modelled job takes its duration on the fewest nodes, also if the last is not full" {
    cluster a a
    jobs_of ,model j,0,12,1000,llama-7b
    same "$(simulate --cluster cluster.csv jobs.csv | cells jct)" 1000
}

@test "a job on scattered GPUs does not gain speed from a layout that is short of memory" {
    load ../support/fat_tree
    fat_tree 16 16 1 1 1
    jobs_of ,model,nodes j,0,16,1000,llama3-70b,16
    same "$(simulate --cluster cluster.csv jobs.csv | cells jct | awk '{ print ($1 > 1000) }')" 1
}

@test "the study of large models runs, on fewer jobs" {
    mkdir docs
    awk '/^```/ { inside = $0 == "```sh"; next } inside' "$ROOT/docs/large-models.md" |
        sed 's/--jobs 30000/--jobs 600/; s/--seed 1\.\.10/--seed 1..2/' >study.sh
    command -v gnuplot >/dev/null || sed -i 's/^chart /: /' study.sh
    bash -eo pipefail study.sh >study.out
    contains "$(cat study.out)" carbon_kg
    same "$(cells not_done <network.csv)" "0 0 0 0 0 0 0 0 0 0"
}

@test "a topology without link speeds gets a warning" {
    cluster a b
    jobs_of ,model j,0,16,100,m
    printf '%s\n' switch,parent,bandwidth a,top,200 b,top,200 top,, >topology.csv
    contains "$(ends --topology topology.csv 2>&1)" "topology.csv: no switch has an uplink_gbps"
    switches a,top,200 b,top, top,,
    same "$(ends --topology topology.csv 2>&1)" 250
}
