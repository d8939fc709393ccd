# The share of missed deadlines, within 2 points of the authors' simulator, and the average JCTs
# within 20%.
# Matches its authors' results: chronus

has_reference chronus/expected.csv || return 0
cd "$REFERENCE/chronus" || return

while IFS='|' read -r jobs cluster policy _ metric expected _; do
    results=$(simulate --cluster "$cluster" --round 1200 --overhead 30 --policy "$policy" "$jobs" 2>/dev/null)
    if [[ $metric == best_effort_avg_jct ]]; then
        got=$(paste -d, <(column_of deadline <<<"$results") <(column_of jct <<<"$results") |
            awk -F, '$1 == "" { sum += $2; count++ } END { if (count) printf "%.0f", sum / count }')
    else
        got=$(metrics <<<"$results" | column_of "$metric") || got=
    fi
    if [[ $metric == deadline_miss_rate ]]; then
        expect_near "$jobs, $metric" "$got" "$expected" "$(calc "0.02 / $expected")"
    else
        expect_near "$jobs, $metric" "$got" "$expected" 0.2
    fi
done < <(rows_of expected.csv)

# Their simulator rejects no job, so there is no figure of theirs for plain chronus. It must keep its
# promises, and refuse fewer jobs than admission in the order of deadlines does.
for row in slo-0.csv:15x8 mix1-0.csv:15x8 slo-full.csv:120x8; do
    has_reference "chronus/${row%:*}" || continue
    simulate --cluster "${row#*:}" --round 1200 --overhead 30 --policy chronus,edf:admit=yes,chronus:refused=wait,edf \
        "${row%:*}" 2>"$SCRATCH/warnings" | metrics >"$SCRATCH/metrics"
    mapfile -t missed < <(column_of deadline_miss_rate <"$SCRATCH/metrics")
    expect_between "${row%:*}, chronus, deadline_miss_rate" "${missed[0]}" 0 "${missed[1]}"
    expect_same "${row%:*}, warnings of broken promises" "$(grep -c 'chronus.*ended late' "$SCRATCH/warnings")" 0
    # From a run of their simulator, made as those of expected.csv were.
    [[ $row != slo-full* ]] ||
        expect_between "${row%:*}, chronus:refused=wait, deadline_miss_rate" "${missed[2]}" 0.129 0.169
    figure "${row%:*}, deadline_miss_rate" "chronus:refused=wait ${missed[2]}, edf ${missed[3]}"
done
