# scripts/bench against the ratios that are kept, with a group that measures nothing.
load helpers

# Each run of the group reports the next line of `figures`: a time ratio, a speed-up and memory.
bench() {
    mkdir -p groups
    [[ -e groups/ratios.tsv ]] || echo header >groups/ratios.tsv
    printf '%s\n' "$@" >figures
    cat >groups/toy.sh <<GROUP
read -r cost gain bytes <"$PWD/figures"
sed -i 1d "$PWD/figures"
target "cost, \$cost s" "\$cost" '<=' 5 times
target gain "\$gain" '>=' 5 "times Gavel"
target memory "\$bytes" '<' 400 "bytes a job"
target seconds "\$cost" '<' 5 s
GROUP
    BENCH_DIR=$PWD/groups "$ROOT/scripts/bench" .
}

@test "RECORD=yes keeps the ratios of the groups that ran, and leaves the others" {
    RECORD=yes bench "9 9 9"
    printf 'other\tcost\ttimes\tless\t3\n' | tee -a groups/ratios-*.tsv
    RECORD=yes bench "2 10 100"
    printf '%s\t%s\t%s\t%s\t%s\n' group measure unit better figure other cost times less 3 \
        toy "cost, _" times less 2 toy gain "times Gavel" more 10 \
        toy memory "bytes a job" less 100 >expected
    same_file groups/ratios-*.tsv expected
}

@test "a ratio that is worse than the kept one in two runs fails the benchmarks" {
    RECORD=yes bench "2 10 100"
    bench "2.5 8 109"
    bench "3 10 100" "2 10 100"
    for figures in "3 10 100" "2 7 100" "2 10 111"; do
        run bench "$figures" "$figures"
        [[ $status == 1 ]]
        contains "$output" "1 slower than kept"
    done
}

@test "a processor without ratios of its own is held to the common ones" {
    RECORD=yes bench "2 10 100"
    mv groups/ratios-*.tsv groups/ratios.tsv
    run bench "3 10 100" "3 10 100"
    contains "$output" "1 slower than kept"
    RECORD=yes bench "3 10 100"
    bench "3 10 100"
    contains "$(cat groups/ratios.tsv)" $'less\t2\n'
}
