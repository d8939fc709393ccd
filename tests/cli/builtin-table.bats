load helpers

# table HEADER ROW...: writes jobs.csv.
table() {
    printf '%s\n' "$@" >jobs.csv
}

# jct JOB: from results.csv.
jct() {
    grep -E "(^|,)(job_id|$1)," results.csv | cells jct
}

# ratio A B
ratio() {
    awk "BEGIN { print $1 / $2 }"
}

@test "no row is measured, spreading or sharing never helps, and pairs go both ways" {
    { profile-throughput --built-in || true; } | sed '/^llama3-70b/Q' >rates.csv
    same "$(awk -F, '
        NR == 1 { next }
        $7 != ($3 > 3072 ? "extrapolated" : "modelled") { print "source", $0 }
        $4 == "packed" && $5 == "" { alone[$1, $2, $3] = $6; next }
        $6 > alone[$1, $2, $3] { print "faster", $0 }
        $5 != "" { pair[$1, $5, $2]; mirror[$5, $1, $2]; pairs++ }
        END { for (key in pair) if (!(key in mirror)) print "one way", key
              if (!pairs) print "no pairs" }' rates.csv)" ""
}

@test "resnet50 on one v100 has the rates that the documented formulas give" {
    table job_id,num_gpus,model,steps,precision half,1,resnet50,1000, full,1,resnet50,1000,fp32
    simulate --cluster v100:2 jobs.csv >results.csv
    # 1.5706 TFLOP x hypot(1 / 125, 0.55 / 300) + (28.416 + 0.819) GB / 675 + 2.5 ms + 6.4 ms
    near "$(jct half)" 65.10 0.05
    # 1.5706 TFLOP x hypot(1 / 15.7, 1.11 / 300) + (56.832 + 0.819) GB / 675 + 8.9 ms
    near "$(jct full)" 194.5 0.1
}

@test "current GPUs are known by the names that drivers give them" {
    table job_id,num_gpus,model,steps j,1,bert-base,1000
    for names in h200=NVIDIA_H200 b200=b200-sxm5-180gb l40s=NVIDIA_L40S a6000=NVIDIA_RTX_A6000 \
        rtx4090=GeForce_RTX_4090 a100-40gb=A100-SXM4-40GB a100=A100-SXM4-80GB mi300x=AMD_Instinct_MI300X \
        a100-pcie=NVIDIA_A100_80GB_PCIe a100-pcie-40gb=A100-PCIE-40GB v100-pcie-16gb=Tesla_V100-PCIE-16GB; do
        simulate --cluster "${names%=*}:1" jobs.csv | cells status,jct >short.txt
        simulate --cluster "${names#*=}:1" jobs.csv 2>&1 | cells status,jct | cmp - short.txt
        contains "$(cat short.txt)" done,
    done
}

@test "an unknown GPU gets advice, and both kinds of it work" {
    table job_id,num_gpus,model,steps j,1,resnet50,1000
    simulate --cluster zeta:1 jobs.csv 2>warnings.txt >/dev/null || true
    contains "$(cat warnings.txt)" "--speed zeta=X,a100=1, or its figures with --gpu-specs"
    a100=$(simulate --cluster a100:1 jobs.csv | cells jct)
    near "$(simulate --cluster zeta:1 --speed zeta=2,a100=1 jobs.csv 2>&1 | cells jct)" "$(ratio "$a100" 2)" 0.001
    printf '%s\n' gpu_type,tflops,memory_gb,memory_gb_per_sec,watts zeta,312,80,2039,400 >gpus.csv
    near "$(simulate --cluster zeta:1 --gpu-specs gpus.csv jobs.csv 2>&1 | cells jct)" "$a100" 0.001
    printf '%s\n' gpu_type,tflops zeta,312 >gpus.csv
    refuses 1 "gpus.csv:2: memory_gb is missing" simulate --cluster zeta:1 --gpu-specs gpus.csv jobs.csv
}

@test "--speed fills the types that a user's table lacks, and leaves its rows alone" {
    printf '%s\n' model,gpu_type,steps_per_sec net,old,2 net,mid,5 >rates.csv
    table job_id,num_gpus,model,steps,gpu_types a,1,net,60,old b,1,net,60,mid c,1,net,60,new
    run_with() { simulate --cluster old:1,mid:1,new:1 --throughputs rates.csv "$@" jobs.csv | cells job_id,jct | xargs -n1 | sort | xargs; }
    same "$(run_with --speed old=1,mid=2,new=4)" "a,30 b,12 c,6"
    same "$(run_with --speed new=3)" "a,30 b,12 c,10"
    sed -i '$d' jobs.csv
    contains "$(run_with --speed old=1,mid=9 2>&1)" "--speed changes nothing here"
}

@test "a rate beyond the rows, or beyond the checked sizes, is called extrapolated" {
    printf '%s\n' model,gpu_type,num_gpus,steps_per_sec net,x,1,1 net,x,4,3 >rates.csv
    table job_id,num_gpus,model,steps a,2,net,10 b,8,net,10
    simulate --cluster x:8 --throughputs rates.csv jobs.csv 2>warnings.txt >/dev/null
    contains "$(cat warnings.txt)" 'on 2 x; such rates are interpolated'
    contains "$(cat warnings.txt)" 'on 8 x; such rates are extrapolated'
    table job_id,num_gpus,model,steps a,16384,llama3-405b,10
    contains "$(simulate --cluster h100:16384 jobs.csv 2>&1)" 'on 16384 h100; such rates are extrapolated'
}

@test "one node more costs a large job about a tenth, and 64 times the GPUs give less than 64 times" {
    table job_id,num_gpus,model,steps j,256,llama-7b,1e6
    packed=$(simulate --cluster h100:33x8 jobs.csv | cells jct)
    table job_id,num_gpus,model,steps,nodes,duration,submit_time other,8,,,2,1e6,0 j,256,llama-7b,1e6,,,1
    near "$(ratio "$(simulate --cluster h100:33x8 jobs.csv | grep -v other | cells jct)" "$packed")" 1.1 0.05
    table job_id,num_gpus,model,steps j,256,llama3-70b,1000
    few=$(simulate --cluster h100:256 jobs.csv | cells jct)
    table job_id,num_gpus,model,steps j,16384,llama3-70b,1000
    near "$(ratio "$few" "$(simulate --cluster h100:16384 jobs.csv | cells jct)")" 45 13
}

@test "a job runs at the rate that --predict gives, and its own layout is no faster than the best" {
    table job_id,num_gpus,model,steps,tp,pp,precision,gpu_type best,64,llama3-70b,100,,,,h100 \
        own,64,llama3-70b,100,8,2,,h100 narrow,64,llama3-70b,100,8,2,fp8,h100
    simulate --cluster h100:24x8 jobs.csv >results.csv
    best=$(jct best) own=$(jct own) narrow=$(jct narrow)
    same "$(awk "BEGIN { print ($best < $own && $narrow < $own) }")" 1
    read -r -a rates < <(profile-throughput --predict jobs.csv | cells steps_per_sec && echo)
    near "$(ratio 100 "${rates[0]}")" "$best" 0.05
    near "$(ratio 100 "${rates[2]}")" "$narrow" 0.05
}

@test "a user's shape runs like the built-in one, also beside a table, and can change it" {
    printf '%s\n' model,params_b,layers,hidden,seq_len,global_batch mine,8.03,32,4096,8192,512 \
        llama3-70b,,,,,4096 >models.csv
    printf '%s\n' model,gpu_type,steps_per_sec net,h100,1 >rates.csv
    jct_of() { table job_id,num_gpus,model,steps "j,64,$1,100" && simulate --cluster h100:8x8 "${@:2}" jobs.csv | cells jct; }
    built_in=$(jct_of llama3-8b)
    near "$(jct_of mine --models models.csv)" "$built_in" 0
    near "$(jct_of mine --models models.csv --throughputs rates.csv)" "$built_in" 0
    near "$(ratio "$(jct_of llama3-70b --models models.csv)" "$(jct_of llama3-70b)")" 2 0.05
    printf '%s\n' model,params_b,layers mine,8,32 >models.csv
    refuses 1 "models.csv:2: hidden is missing" simulate --cluster 1 --models models.csv jobs.csv
}

@test "a model is the same in any case of its name" {
    printf '%s\n' model,global_batch Llama3-8B,1024 >models.csv
    jct_of() { table job_id,num_gpus,model,steps "j,8,$1,100" && simulate --cluster h100:8 "${@:2}" jobs.csv | cells jct; }
    same "$(jct_of llama3-8b --models models.csv)" "$(jct_of Llama3-8B --models models.csv)"
    saves=(--checkpoint 1h --checkpoint-gbps 8)
    same "$(jct_of Llama3-8B "${saves[@]}")" "$(jct_of llama3-8b "${saves[@]}")"
}

@test "a layout that does not divide or fit is an error that names its row" {
    refused() { table "$2" fine,8,llama3-8b,1,, "$3" && refuses 1 "jobs.csv:3: $1" simulate --cluster h100:8x8 jobs.csv; }
    refused "num_gpus: the layout does not divide 64 GPUs" job_id,num_gpus,model,steps,tp,pp j,64,llama3-70b,1,8,3
    refused "num_gpus: the layout does not divide 64 GPUs" job_id,num_gpus,model,steps,tp,cp j,64,llama3-70b,1,3,
    refused '"llama3-405b" does not fit in memory on 16 h100' job_id,num_gpus,model,steps,tp,pp j,16,llama3-405b,1,8,2
    refused "pp: 64 stages are more than the model's 32 layers" job_id,num_gpus,model,steps,tp,pp j,64,llama3-8b,1,1,64
    refused "ep: 16 is more than the model's 8 experts" job_id,num_gpus,model,steps,tp,ep j,64,mixtral-8x7b,1,1,16
    refused 'precision: expected fp32' job_id,num_gpus,model,steps,tp,precision j,8,llama3-8b,1,1,fp7
}

@test "a job that fits in no layout is rejected, and a type that is too small is passed over" {
    table job_id,num_gpus,model,steps small,8,llama3-70b,1 large,8,llama3-405b,1
    simulate --cluster h100:8,b200:8 jobs.csv >results.csv 2>warnings.txt
    near "$(jct small)" "$(simulate --cluster b200:8 jobs.csv | grep -v large | cells jct)" 0
    contains "$(cat warnings.txt)" '"llama3-405b" does not fit in memory on 8 b200'
    contains "$(cat warnings.txt)" 'job "large" (line 3)'
}

@test "ep and precision may mean something else in a table without layouts" {
    table job_id,num_gpus,duration,ep,precision j,1,50,90,0.93
    same "$(simulate --cluster 1 jobs.csv 2>warnings.txt | cells jct,ep,precision)" 50,90,0.93
    contains "$(cat warnings.txt)" "jobs.csv:2: precision"
}

@test "a layout is chosen for the cluster's own nodes" {
    printf '%s\n' gpu_type,domain_gpus h100,2 >gpus.csv
    table job_id,num_gpus,model,steps,gpu_type j,256,llama3-405b,100,h100
    rate=$(profile-throughput --predict --gpu-specs gpus.csv jobs.csv | cells steps_per_sec)
    near "$(simulate --cluster h100:128x2 jobs.csv | cells jct)" "$(ratio 100 "$rate")" 1
    lacks "$(profile-throughput --predict jobs.csv)" "$rate"
}

@test "experts that a row gives a built-in model change its active parameters" {
    jct_with() { # MODEL COLUMNS CELLS
        printf '%s\n' "model,$2" "$1,$3" >models.csv
        table job_id,num_gpus,model,steps "j,64,$1,100"
        simulate --cluster h100:8x8 --models models.csv jobs.csv | cells jct
    }
    same "$(jct_with llama3-8b experts,experts_per_token 8,2)" \
        "$(jct_with own params_b,layers,hidden,seq_len,global_batch,experts,experts_per_token 8.03,32,4096,8192,512,8,2)"
    # With 12.9 of 46.7 billion active at 2 of 8, an expert has 5.6333, and 4 make 24.1667 active.
    near "$(jct_with mixtral-8x7b experts_per_token 4)" \
        "$(jct_with mixtral-8x7b experts_per_token,active_params_b 4,24.166667)" 0.01
    same "$(jct_with mixtral-8x7b experts_per_token 2)" "$(jct_with mixtral-8x7b size_mb 1)"
    printf '%s\n' model,params_b,layers,hidden,experts own,6,32,4096,8 >models.csv
    refuses 1 "models.csv:2: the active parameters cannot be estimated" simulate --cluster h100:8x8 --models models.csv jobs.csv
}
