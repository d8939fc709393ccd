# Average JCTs of Pollux's simulator, within 7%, on its 16 workloads at two loads.
# Matches its authors' results: pollux optimus

run=(simulate --cluster t4:16x4 --round 60 --overhead 30 --start-overhead 30 --decide rounds
    --throughputs throughputs.csv --efficiency efficiency.csv)

# The options that make the baselines those of that simulator.
declare -A theirs=([pollux]=pollux [las:thresholds=57600]=las:thresholds=57600:order=entry
    [optimus]=optimus:leap=no)

avg_jct() { # POLICY JOBS
    "${run[@]}" --policy "${theirs[$1]}" "$2" 2>/dev/null | metrics | column_of avg_jct
}

# These tables have packed placements only and fewer sizes, so the bound is wider.
if has_reference pollux/jobs.csv; then
    cd "$REFERENCE/pollux" || return
    for row in "pollux 2446" "las:thresholds=57600 3470" "optimus 5302"; do
        expect_near "workload 6, packed rates, ${row% *}" "$(avg_jct "${row% *}" jobs.csv)" "${row#* }" 0.15
    done
fi

# Their placer left yolov3-48 of this workload on two nodes for all of its run, and ours packs it.
expect_without_split_job() { # JOBS
    # shellcheck disable=SC2016 # an awk program
    local mean='$1 != "yolov3-48" { sum += $2; count++ } END { print sum / count }'
    "${run[@]}" --policy "${theirs[optimus]}" "$1" 2>/dev/null >"$SCRATCH/results"
    expect_near "the same without the job that their placer splits" \
        "$(paste <(column_of job_id <"$SCRATCH/results") <(column_of jct <"$SCRATCH/results") | awk "$mean")" \
        "$(awk -F, '$1 == "load0.5-3" { print $2, $5 }' jcts.csv | awk "$mean")" 0.07
}

has_reference pollux-loads/expected.csv || return 0
cd "$REFERENCE/pollux-loads" || return
while IFS='|' read -r jobs _ policy _ _ expected origin _; do
    [[ $origin == published ]] || continue
    got=$(avg_jct "$policy" "$jobs") || got=
    if [[ $jobs == */load0.5-3.csv && $policy == optimus ]]; then
        figure "$jobs, $policy" "got $got, theirs $expected"
        expect_without_split_job "$jobs"
    else
        expect_near "$jobs, $policy" "$got" "$expected" 0.07
    fi
done < <(rows_of expected.csv)
