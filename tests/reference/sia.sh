# Tables 3 and 4 of Sia's paper, within 7% or the printed digit.
# Matches its authors' results: sia

has_reference sia/expected.csv || return 0
cd "$REFERENCE/sia" || return

# measure FILES CLUSTER POLICY SEED: lines of "METRIC VALUE", over all the files.
measure() {
    local jobs round=60 name
    [[ $3 != max-throughput* ]] || round=360
    for jobs in $1; do
        simulate --cluster "$2" --round $round --decide rounds --start-overhead restart \
            --throughputs throughputs.csv --efficiency efficiency.csv --models models.csv \
            --seed "$4" --policy "$3" "$jobs" 2>/dev/null | sed "1s/^/file,/; 2,\$s|^|$jobs,|"
    done >"$SCRATCH/results"
    for name in file submit_time end_time gpu_seconds preemptions jct; do
        column_of $name <"$SCRATCH/results" >"$SCRATCH/$name"
    done
    (cd "$SCRATCH" && paste file submit_time end_time gpu_seconds preemptions jct) |
        grep -v '^file' | sort -g -k6 | awk '
        { jct[NR] = $6; sum += $6; gpu += $4; restarts += $5
          if (!($1 in first) || $2 < first[$1]) first[$1] = $2
          if ($3 > last[$1]) last[$1] = $3 }
        END { for (file in first) { files++; spans += last[file] - first[file] }
              print "avg_jct_hours", sum / NR / 3600
              print "p99_jct_hours", jct[int(0.99 * NR) + 1] / 3600
              print "avg_makespan_hours", spans / files / 3600
              print "gpu_hours_per_job", gpu / NR / 3600
              print "restarts_per_job", restarts / NR }'
}

# The type-blind Pollux draws its GPUs at random, so its figures are means of ten seeds.
measure_seeds() { # FILES CLUSTER POLICY
    local seed seeds=1
    [[ $3 != pollux:aware=no ]] || seeds=10
    for ((seed = 0; seed < seeds; seed++)); do
        measure "$@" $seed
    done | awk -v seeds=$seeds '{ sum[$1] += $2 } END { for (name in sum) print name, sum[name] / seeds }'
}

# Whether a row is known to differ: docs/validation.md says by how much, and why.
differs() { # POLICY METRIC FILES
    case $1,$2,$3 in
    *,restarts_per_job,* | max-throughput*,p99_jct_hours,*saturn*) ;;
    pollux:aware=no,avg_makespan_hours,* | pollux:aware=no,p99_jct_hours,*philly*) ;;
    pollux:aware=no,gpu_hours_per_job,*philly*) ;;
    *) return 1 ;;
    esac
}

declare -A measured
while IFS='|' read -r files cluster policy _ metric expected _; do
    policy=${policy/rounds=gavel/rounds=sia} # their copy of Gavel has its own priorities
    key="$files $cluster $policy"
    [[ -n ${measured[$key]:-} ]] || measured[$key]=$(measure_seeds "$files" "$cluster" "$policy")
    got=$(sed -n "s/^$metric //p" <<<"${measured[$key]}")
    label="${files#jobs/} on ${cluster%%,*}, ${policy%%:*}, $metric"
    if differs "$policy" "$metric" "$files"; then
        figure "$label" "got $got, theirs $expected"
    else
        expect_near "$label" "$got" "$expected" "$(calc "(0.05 / $expected > 0.07 ? 0.05 / $expected : 0.07)")"
    fi
done < <(rows_of expected.csv)

# What the README of their simulator prints for Gavel on Helios.
helios=${measured["jobs/saturn-*.csv t4:6x4,a100:2x8,rtx2080ti:3x8 max-throughput:normalize=no:rounds=sia"]:-}
[[ -n $helios ]] || return 0
for row in "p99_jct_hours 46.33" "avg_makespan_hours 43.25" "gpu_hours_per_job 12.01" "restarts_per_job 7.408"; do
    expect_near "their simulator's Gavel on Helios, ${row% *}" "$(sed -n "s/^${row% *} //p" <<<"$helios")" \
        "${row#* }" 0.07
done
