# Racks, NVLink domains and switches from Slurm and Kubernetes.
load helpers

SAMPLES=$ROOT/tests/samples

nodes() {
    printf 'NodeName=gpu[01-06] Gres=gpu:h100:4\n' >slurm.conf
}

@test "a tree: the first of parallel switches stands for them, in the file as in scontrol's output" {
    same "$(trace-import "$SAMPLES/topology-conf/tree.conf" 2>report | cells switch,parent)" \
        "leaf1,spine1 leaf2,spine1 spine1,core core,"
    contains "$(cat report)" "found 2 that list what an earlier line has too"
    contains "$(cat report)" "no link speeds"
    same "$(trace-import "$SAMPLES/topology-conf/scontrol.txt" | cells switch,parent,uplink_gbps)" \
        "leaf1,spine1, spine1,, leaf2,spine1,"
    nodes
    same "$(trace-import --with "$SAMPLES/topology-conf/tree.conf" slurm.conf 2>report | cells rack)" \
        "leaf1 leaf1 leaf2 leaf2  "
    contains "$(cat report)" "no switch or block for 2 of the nodes"
}

@test "blocks are NVLink domains, and larger block sizes are switches above them" {
    nodes
    trace-import --with "$SAMPLES/topology-conf/block.conf" --topology-output topology.csv slurm.conf >cluster.csv
    same "$(cells rack,domain <cluster.csv)" "nvl1,nvl1 nvl1,nvl1 nvl2,nvl2 nvl2,nvl2 nvl3,nvl3 nvl3,nvl3"
    same "$(cells switch,parent <topology.csv)" "nvl1,4-nodes/1 nvl2,4-nodes/1 nvl3,4-nodes/2 4-nodes/1, 4-nodes/2,"
    printf '%s\n' 'BlockName=nvl'{'1 BlockIndex=0 Nodes=gpu[01-02]','2 BlockIndex=1 Nodes=gpu[03-04]','3 BlockIndex=2 Nodes=gpu[05-06]'}' BlockSize=2' \
        'AggregatedBlock=nvl[1-2] BlockIndex=3 Nodes=gpu[01-04] BlockSize=4' | trace-import >reported.csv
    same_file reported.csv topology.csv
    same "$(printf 'job_id,submit_time,num_gpus,duration\na,0,8,5\n' |
        simulate --cluster cluster.csv --topology topology.csv | cells end_time)" 5
}

@test "a cycle, an unknown switch and a duplicate name their line" {
    conf() { printf '%s\n' 'SwitchName=a Nodes=n1' "$@" >topology.conf; }
    conf 'SwitchName=b Switches=a,c' 'SwitchName=c Switches=b'
    refuses 1 'topology.conf:2: a cycle: switch "b" is below itself' trace-import topology.conf
    conf 'SwitchName=b Switches=a,typo'
    refuses 1 'topology.conf:2: Switches: unknown switch "typo"' trace-import topology.conf
    conf 'SwitchName=a Nodes=n2'
    refuses 1 'topology.conf:2: duplicate switch "a", first on line 1' trace-import topology.conf
    conf 'SwitchName=b Node=n2'
    refuses 1 'topology.conf:2: "b" has neither Nodes nor Switches' trace-import topology.conf
    conf && nodes
    refuses 1 "topology.conf: no switch or block has one of the input's nodes" \
        trace-import --with topology.conf slurm.conf
    refuses 1 "no node has a switch" trace-import --topology-output topology.csv slurm.conf
    [[ ! -e topology.csv ]]
}

@test "a Slurm dump's topology becomes the site's, and slows its jobs" {
    mkdir dump && (cd dump && nodes && echo 'PartitionName=all Nodes=ALL' >>slurm.conf)
    printf 'SwitchName=%s\n' 'left Nodes=gpu[01-03]' 'right Nodes=gpu[04-06]' 'top Switches=left,right' |
        gzip >dump/topology.conf.gz
    trace-import --output site dump
    same "$(cells rack <site/cluster.csv)" "left left left right right right"
    same "$(cells switch,parent <site/topology.csv)" "left,top right,top top,"
    printf 'model,gpu_type,num_gpus,steps_per_sec\nm,h100,1,1\nm,h100,24,12\n' >rates.csv
    # Half of each step is communication, which keeps 0.9 of its speed between racks.
    same "$(printf 'job_id,submit_time,num_gpus,model,duration\na,0,24,m,18\n' |
        simulate --site site --throughputs rates.csv | cells end_time)" 19
}

@test "a site whose switches have no parent can be simulated" {
    mkdir dump && (cd dump && nodes && echo 'PartitionName=all Nodes=ALL' >>slurm.conf)
    printf 'SwitchName=%s\n' 'left Nodes=gpu[01-03]' 'right Nodes=gpu[04-06]' >dump/topology.conf
    trace-import --output site dump
    same "$(printf 'job_id,submit_time,num_gpus,duration\na,0,1,18\n' | simulate --site site | cells end_time)" 18
}

@test "Kubernetes nodes: well-known labels, or those that the flags name" {
    trace-import --topology-output topology.csv "$SAMPLES/kubectl-nodes/network.json" >cluster.csv
    same "$(cells rack,domain <cluster.csv)" "l1,u1.0 l1,u1.0 nn-3,"
    same "$(cells switch,parent <topology.csv)" "s1, l1,s1 nn-1, nn-2,nn-1 nn-3,nn-2"
    mkdir dump && cp "$SAMPLES/kubectl-nodes/network.json" dump
    trace-import --rack-label example.com/rack,example.com/row --domain-label example.com/row --output site dump
    same "$(cells rack,domain <site/cluster.csv)" "r1,east west/r1,west ,"
    same "$(cells switch,parent <site/topology.csv)" "east, r1,east west, west/r1,west"
    trace-import --rack-label absent --output site dump
    [[ ! -e site/topology.csv ]]
}
