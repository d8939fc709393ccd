# Gavel's simulator (expected.csv), and exact levels and optima from an independent solver.
# Matches its authors' results: max-min finish-time-fair makespan share-fifo allox

has_reference gavel/expected.csv || return 0
data=$REFERENCE/gavel

# Max-min may be from 12% below to 5% above Gavel; the others at most 5% above. Its Gandiva is also
# compared with the option that divides time as it does.
while IFS='|' read -r jobs cluster throughputs policy window metric expected _; do
    got=$(simulate --cluster "$cluster" --throughputs "$data/$throughputs" --policy "$policy" \
        "$data/jobs/$jobs" 2>/dev/null | metrics ${window:+--window "$window"} |
        column_of "$metric") || got=
    below=1
    [[ ${policy%%:*} == max-min ]] && below=0.12
    expect_near "$jobs, $policy, $metric" "$got" "$expected" "$below" 0.05
done < <(rows_of "$data/expected.csv" | sed '/|gandiva|/ { p; s/|gandiva|/|gandiva:equal=gpu-time|/; }')

# worst_level_error LEVELS <ALLOCATION: the largest error of any job; a missing job counts as 1.
worst_level_error() {
    awk -F, 'NR == FNR { if (FNR > 1) expected[$1] = $2; next }
        FNR == 1 { for (i = 1; i <= NF; i++) if ($i == "level") at = i; next }
        { got[$1] = $at }
        END { for (id in expected) {
                  error = id in got ? got[id] - expected[id] : 1
                  if (error < 0) error = -error
                  if (error > worst) worst = error }
              printf "%.9f", worst }' "$1" -
}

while IFS='|' read -r jobs cluster throughputs lowest makespan total; do
    for solver in auto glpk; do
        run=(allocate --cluster "$cluster" --throughputs "$data/$throughputs" --solver "$solver"
            "$data/jobs/$jobs")
        if [[ -e $data/levels/$jobs ]]; then
            got=$("${run[@]}" 2>/dev/null | worst_level_error "$data/levels/$jobs") || got=
            expect_between "$jobs, worst error of a level, --solver $solver" "$got" 0 0.00001
        fi
        for optimum in "max-min $lowest" "makespan $makespan" "max-throughput $total"; do
            got=$("${run[@]}" --policy "${optimum% *}" --objective objective.csv >/dev/null 2>&1 &&
                column_of value <objective.csv) || got=
            expect_near "$jobs, optimum of ${optimum% *}, --solver $solver" "$got" \
                "${optimum#* }" 0.00001
        done
    done
done < <(rows_of "$data/optima.csv")

paired_jct() { # POLICY
    simulate --cluster v100:36,p100:36,k80:36 --throughputs "$data/throughputs-pairs.csv" \
        --policy "$1" "$data/jobs/single.csv" 2>/dev/null | metrics | column_of avg_jct
}
expect_between "single.csv, pairs=yes lowers avg_jct" "$(paired_jct max-min:pairs=yes)" 0 \
    "$(calc "0.9999 * $(paired_jct max-min)")"
