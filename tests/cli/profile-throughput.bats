# Commands under test are for the shell that profile-throughput starts.
# shellcheck disable=SC2016
load helpers

unset CUDA_VISIBLE_DEVICES
QUICK=(--seconds 0.1 --batch-size 4)

on_host_cuda() {
    GPUSCHED_CUDA_PLUGIN=$MOCKS/host_cuda.so profile-throughput --backend cuda "$@"
}

is_gone() {
    [[ -s pid ]] && ! kill -0 "$(<pid)" 2>/dev/null
}

@test "20 steps a second after a slow start are reported as 20" {
    # On the virtual clock: 5 steps a second for 2 s, then 20 a second.
    awk 'BEGIN { for (t = 0; t < 600; t++) print "at", t / 20 "\nstep", t < 40 ? int(t / 4) : t - 30 }' >script
    mocked MOCK_CLOCK=0 profile-throughput --model net --gpu-type mine --seconds 20 --exec 'cat script' >rates.csv
    near "$(cells steps_per_sec <rates.csv)" 20 0.001
    same "$(cells model,gpu_type,source <rates.csv)" net,mine,measured
    printf '%s\n' job_id,num_gpus,model,steps a,1,net,2000 >jobs.csv
    near "$(simulate --cluster mine:1 --throughputs rates.csv jobs.csv | cells jct)" 100 0.01
}

@test "a bar of preparation takes none of the time for measuring" {
    # 100 items in 1 s, a pause, six slow steps, and then 10 steps a second.
    for pause in 25 40; do
        awk -v pause=$pause 'function bar(t, n, total) { print "at", t "\n" n "/" total " [00:00<00:00, 1.00it/s]" }
            BEGIN { for (n = 0; n <= 100; n += 10) bar(n / 100, n, 100)
                for (n = 0; n < 400; n++) bar(1 + pause + (n < 6 ? n : 5.4 + n / 10), n, 9000) }' >script
        near "$(mocked MOCK_CLOCK=0 profile-throughput --model m --gpu-type t --exec 'cat script' | cells steps_per_sec)" 10 0.01
    done
}

@test "--gpus shows a command that many, and NVML gives the type and the power" {
    LD_LIBRARY_PATH=$MOCKS/nvml MOCK_GPUS="Tesla T4,Tesla T4" mocked MOCK_CLOCK=0 \
        profile-throughput --model m --gpus 1,2 --seconds 9 --step-pattern ' it ([0-9]+)' \
        --exec 'echo $CUDA_VISIBLE_DEVICES >>seen; for i in $(seq 20); do echo at $i it $i; done' >rates.csv
    same "$(sed 's/-0000-[-0]*//g' seen | xargs)" "GPU-00000000 GPU-00000000,GPU-00000001"
    same "$(cells gpu_type,num_gpus <rates.csv)" "t4,1 t4,2"
    same "$(cells watts <rates.csv)" "100 300"
}

@test "an empty CUDA_VISIBLE_DEVICES shows a command no GPU, and a MIG slice is a GPU" {
    export LD_LIBRARY_PATH=$MOCKS/nvml MOCK_GPUS="NVIDIA A100 MIG 1g.5gb"
    local measure=(profile-throughput --model m --seconds 9 --step-pattern ' it ([0-9]+)'
        --exec 'echo "[$CUDA_VISIBLE_DEVICES]" >seen; for i in $(seq 20); do echo at $i it $i; done')
    same "$(mocked MOCK_CLOCK=0 CUDA_VISIBLE_DEVICES= "${measure[@]}" | cells gpu_type) $(<seen)" "cpu []"
    same "$(mocked MOCK_CLOCK=0 CUDA_VISIBLE_DEVICES=MIG-00000000 "${measure[@]}" | cells gpu_type)" a100_mig_1g.5gb
    refuses 2 'NVML does not know "MIG-f"' env CUDA_VISIBLE_DEVICES=MIG-f "${measure[@]}"
}

@test "ranks that each see one GPU train together, unless it is the same one" {
    need_mpi
    [[ -e $MOCKS/host_cuda.so ]] || skip "the CUDA mock is not built"
    export GPUSCHED_CUDA_PLUGIN=$MOCKS/host_cuda.so
    local measure=(profile-throughput --backend cuda --workload mlp --batch-size 2 --seconds 0.01)
    same "$(on_ranks 2 sh -c 'HOST_CUDA_DEVICE=$OMPI_COMM_WORLD_RANK exec "$@"' sh "${measure[@]}" | cells num_gpus)" 2
    run on_ranks 2 env HOST_CUDA_DEVICE=1 "${measure[@]}"
    contains "$output" "ranks 0 and 1 have the same GPU"
}

@test "a command that fails or reports nothing is an error that shows its output" {
    refuses 1 $'exit status 3; its output ends:\nno such dataset' \
        profile-throughput --model m --exec 'echo no such dataset >&2; exit 3'
    refuses 1 "reported no steps" profile-throughput --model m --exec 'echo hello'
    refuses 1 "no steps in time" mocked MOCK_CLOCK=0 \
        profile-throughput --model m --startup 5 --exec 'echo $$ >pid; echo at 6; exec sleep 600'
    is_gone
    same "$(profile-throughput --model m --exec 'echo CUDA out of memory; exit 1' | cells steps_per_sec)" 0
}

@test "what a command started is ended, also when the profiler is interrupted" {
    profile-throughput --model m --exec 'setsid sh -c "echo \$\$ >pid; exec sleep 60" & wait' 3>&- &
    eventually test -s pid
    kill $!
    eventually is_gone
}

@test "built-in workloads give rows alone and in pairs, which simulate takes" {
    profile-throughput --backend cpu --workload mlp,stream --pairs "${QUICK[@]}" >rates.csv
    same "$(cells model,partner <rates.csv)" "mlp, stream, mlp,mlp mlp,stream stream,mlp stream,stream"
    printf '%s\n' job_id,num_gpus,model,steps a,1,mlp,10 b,1,stream,10 >jobs.csv
    same "$(simulate --cluster cpu:1 --throughputs rates.csv --policy max-min:pairs=yes jobs.csv | cells status)" "done done"
    contains "$(profile-throughput --workload conv,attention,embedding "${QUICK[@]}" 2>&1)" "using the "
}

@test "power on a CPU comes from RAPL, or the cell is empty" {
    local run=(profile-throughput --backend cpu --workload mlp --batch-size 4 --seconds 0.1)
    same "$(GPUSCHED_POWERCAP=$PWD "${run[@]}" | cells watts)" ""
    mkdir intel-rapl:0 && cd intel-rapl:0
    echo package-0 >name && echo 1000000000000 >max_energy_range_uj && echo 0 >energy_uj
    near "$(mocked MOCK_CLOCK=0.002 MOCK_RAPL=energy_uj GPUSCHED_POWERCAP=.. "${run[@]}" | cells watts)" 50 0.01
}

@test "a missing plug-in is named, and out of GPU memory is a rate of 0" {
    GPUSCHED_CUDA_PLUGIN=absent.so refuses 1 "--backend cuda: " profile-throughput --backend cuda
    same "$(HOST_CUDA_BYTES=1000 on_host_cuda --workload mlp "${QUICK[@]}" 2>errors | cells steps_per_sec)" 0
    contains "$(cat errors)" "ran out of GPU memory"
}

@test "a workload runs in BF16 where the GPU has it, and its row says which" {
    local measure=(--workload embedding --batch-size 1 --seconds 0.01)
    same "$(on_host_cuda "${measure[@]}" | cells precision)" bf16
    same "$(on_host_cuda "${measure[@]}" --precision fp32 | cells precision)" fp32
    same "$(HOST_CUDA_MAJOR=7 on_host_cuda "${measure[@]}" | cells precision)" fp32
    refuses 1 "compute capability 8" profile-throughput --backend cpu "${measure[@]}" --precision bf16
}

@test "--gemm is right at sizes that divide by nothing" {
    for n in 1 67 131; do
        on_host_cuda --gemm $n --seconds 0.01 >product.csv
        same "$(cells method <product.csv)" "moc moc-tiled vendor vendor-kernel tiled-kernel"
        profile-throughput --backend cpu --threads 3 --gemm $n --seconds 0.01 | tail -n +2 >>product.csv
        same "$(cells error <product.csv | wc -w)" 7
        for error in $(cells error <product.csv); do
            near "$error" 0 0.00001
        done
    done
}

@test "under mpirun, --gemm is spread over the ranks and steps are data-parallel" {
    need_mpi
    for n in 2 101; do
        on_ranks 3 profile-throughput --backend cpu --gemm $n --seconds 0.01 >product.csv
        same "$(cells ranks <product.csv)" "3 1"
        near "$(cells error <product.csv | cut -d' ' -f1)" 0 0.00001
    done
    same "$(on_ranks 2 profile-throughput --backend cpu --workload mlp "${QUICK[@]}" | cells num_gpus,placement)" 2,packed
}

@test "--estimate recovers a rate that follows from the others" {
    awk 'BEGIN { print "model,gpu_type,steps_per_sec"
        for (m = 1; m <= 8; m++) for (t = 1; t <= 4; t++) print "m" m ",t" t "," (m == 5 && t == 3 ? "" : m * t) }' >holes.csv
    profile-throughput --estimate holes.csv >filled.csv 2>errors
    same "$(grep -c estimated filled.csv) $(wc -l <filled.csv)" "1 33"
    near "$(grep ^m5,t3, filled.csv | cut -d, -f3)" 15 0.75
    contains "$(cat errors)" cross-validated
}

@test "--estimate replaces a rate of NA as it does an empty one" {
    printf '%s\n' model,gpu_type,steps_per_sec a,v100,4 a,k80,1 b,v100,8 b,k80,NA >holes.csv
    same "$(profile-throughput --estimate holes.csv | grep ^b,k80)" b,k80,2,estimated
}

@test "--estimate leaves a rate that is listed for every batch size" {
    printf '%s\n' model,gpu_type,batch_size,steps_per_sec a,v100,,4 a,k80,32,1 b,v100,32,8 b,k80,32,4 |
        profile-throughput --estimate >filled.csv
    printf '%s\n' job_id,num_gpus,model,batch_size,steps j,1,a,32,400 >jobs.csv
    same "$(simulate --cluster v100:1 --throughputs filled.csv jobs.csv | cells jct)" 100
}

@test "--train resumes from its checkpoint" {
    export GPUSCHED_CHECKPOINT_DIR=$PWD
    profile-throughput --backend cpu --train mlp --batch-size 2 --steps 3
    same "$(profile-throughput --backend cpu --train mlp --batch-size 2 --steps 4)" "step 4"
}
