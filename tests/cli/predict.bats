load helpers

HEADER=model,params_b,layers,hidden,seq_len,global_batch,micro_batch,num_gpus,gpu_type,precision,tp,pp,vp,fsdp,recompute

# runs ROW...: writes runs.csv.
runs() {
    printf '%s\n' $HEADER "$@" >runs.csv
}

# slower FIRST SECOND: the second row's step time over the first's.
slower() {
    runs "$@"
    profile-throughput --predict runs.csv | cells steps_per_sec | awk '{ print $1 / $2 }'
}

@test "the added columns agree with each other and with the state that a GPU must hold" {
    runs net,1,20,2048,1024,64,4,1,a100,bf16,1,1,,no,no
    IFS=, read -r tokens steps mfu memory < <(profile-throughput --predict runs.csv |
        cells tokens_per_sec,steps_per_sec,mfu,memory_gb && echo)
    near "$tokens" "$(awk "BEGIN { print $steps * 64 * 1024 }")" 1
    near "$mfu" "$(awk "BEGIN { print $tokens * (6e9 + 6 * 20 * 2048 * 1024) / 312e12 }")" 0.0001
    # 18 GB of state, 34 x 4096 x 2048 x 20 bytes of activations, 1 GiB of logits and 2 GiB
    near "$memory" 25.08 0.01
}

@test "a pipeline's bubble, recomputation and precision cost what they should" {
    # With 4 stages, 4 micro-batches take 7 slots and 8 take 11; in 3 parts each, 4 take 5.
    near "$(slower net,50,48,9216,2048,{4,8},1,4,b300,bf16,1,4,1,no,no)" 1.57 0.03
    near "$(slower net,50,48,9216,2048,4,1,4,b300,bf16,1,4,{3,1},no,no)" 1.4 0.03
    near "$(slower net,5,24,4096,2048,64,2,1,b200,bf16,1,1,,no,{no,yes})" 1.32 0.02
    near "$(slower net,5,24,4096,2048,64,2,1,b200,{fp8,bf16},1,1,,no,no)" 1.5 0.3
}

@test "interleaving does not take a micro-batch through the stages any sooner" {
    # One micro-batch takes 4 slots with or without it. Two take 5, or 4 1/3 in 3 parts each.
    near "$(slower net,50,48,9216,2048,1,1,4,b300,bf16,1,4,{3,1},no,no)" 1 0.03
    near "$(slower net,50,48,9216,2048,2,1,4,b300,bf16,1,4,{3,1},no,no)" 1.15 0.03
}

@test "a step waits for the replica with the most sequences" {
    # Of 5 to 8 sequences, one of 4 replicas has 2. Of 9, one has 3; the update stays the same.
    near "$(slower net,5,24,4096,2048,{5,8},1,4,b200,bf16,1,1,,no,no)" 1 0.0001
    near "$(slower net,5,24,4096,2048,{8,9},1,4,b200,bf16,1,1,,no,no)" 1.42 0.08
    # 9 sequences each are 3 micro-batches of 3, which a limit of 4 would pad to 12.
    runs net,1,20,2048,1024,36,,4,t4,bf16,1,1,,no,no
    contains "$(profile-throughput --predict runs.csv | cells layout)" micro_batch=3
}

@test "a tensor group is slower across nodes than within an NVLink rack" {
    printf '%s\n' gpu_type,domain_gpus gb200-sxm,4 >gpus.csv
    runs net,70,80,8192,4096,64,1,16,gb200{,-sxm},bf16,16,1,,no,no
    profile-throughput --predict --gpu-specs gpus.csv runs.csv | cells mfu >mfu.txt
    same "$(awk '{ print ($1 > 1.5 * $2) }' mfu.txt)" 1
}

@test "--predict never reads a measurement" {
    printf '%s\n' model,num_gpus,gpu_type,measured_tokens_per_sec llama3-8b,8,h100,{1,junk,} >runs.csv
    same "$(profile-throughput --predict runs.csv | cells tokens_per_sec | xargs -n1 | uniq -c | awk '{ print $1 }')" 3
}

@test "--fit learns a slower site, and a slower network, from other runs" {
    printf '%s\n' model,num_gpus,gpu_type,tp,pp,cp,micro_batch,vp,fsdp,recompute >runs.csv
    printf '%s\n' llama3-8b,{8,32,128},h100,{1,2,8},1,1,1,1,yes,no >>runs.csv
    { head -1 runs.csv && echo llama3-70b,256,h100,4,1,1,1,1,yes,yes; } >other.csv
    printf '%s\n' gpu_type,link_gb_per_sec,nic_gbps h100,300,267 >slow.csv
    at_site() { profile-throughput --predict --gpu-specs slow.csv "$1" | cells tokens_per_sec | xargs -n1 | awk '{ print 0.7 * $1 }'; }
    paste -d, runs.csv <(echo measured_tokens_per_sec && at_site runs.csv) >measured.csv
    fitted=$(profile-throughput --predict --fit measured.csv other.csv | cells tokens_per_sec)
    near "$(awk "BEGIN { print $fitted / $(at_site other.csv) }")" 1 0.03
    contains "$(profile-throughput --fit measured.csv)" "slowdown,unnamed,"
}

@test "a bad run is an error that names its line" {
    refused() { runs net,1,20,2048,1024,64,4,8,a100,bf16,1,1,,no,no "$2" && refuses 1 "runs.csv:3: $1" profile-throughput --predict runs.csv; }
    refused "num_gpus: the layout does not divide 8 GPUs" net,1,20,2048,1024,64,4,8,a100,bf16,3,1,,no,no
    refused "the run does not fit in memory on 64 h100" net,70,80,8192,4096,64,1,64,h100,bf16,1,1,,no,yes
    refused 'gpu_type: unknown GPU "h1000"; did you mean h100?' net,1,20,2048,1024,64,4,8,h1000,bf16,1,1,,no,no
    refused 'model: the shape of "net" is not known' net,,,,,,,8,h100,,,,,,
    refused 'params_b: expected billions' net,7e9,20,2048,1024,64,4,8,a100,bf16,1,1,,no,no
    refuses 1 'measured_tokens_per_sec' profile-throughput --fit runs.csv
    refuses 2 '--afresh needs --fit' profile-throughput --predict --afresh runs.csv
}

@test "a misspelt model gets the nearest name, and a batch too small for the replicas a warning" {
    runs Llama-3-70B,,,,,,,64,h100,,,,,,
    refuses 1 "a known model such as llama3-70b" profile-throughput --predict runs.csv
    runs net,1,20,2048,1024,{32,16},4,8,a100,bf16,1,1,,no,no
    contains "$(profile-throughput --predict runs.csv 2>&1)" \
        "runs.csv:3: global_batch: 8 replicas with a micro-batch of 4 need 32 sequences, not 16"
}
