# The published runs of Shockwave and its baselines on 120 jobs, each within 10%.
# Matches its authors' results: shockwave allox gandiva-fair max-min finish-time-fair makespan

has_reference shockwave/expected.csv || return 0
data=$REFERENCE/shockwave

# mean_of METRIC POLICY SEEDS
mean_of() {
    for ((seed = 0; seed < $3; seed++)); do
        simulate --cluster 32 --round 120 --overhead 20 --seed $seed --policy "$2" \
            "$data/jobs.csv" 2>/dev/null | metrics | column_of "$1"
    done | awk '{ sum += $1 } END { print sum / NR }'
}

while IFS='|' read -r _ _ policy their_policy metric expected origin _; do
    [[ $origin == published ]] || continue
    seeds=1
    case $their_policy in
    allox) policy=allox:alpha=0 ;; # their code starts the jobs nearly in order of arrival
    gandiva_fair) policy=gandiva-fair:equal=time ;;
    shockwave) policy=shockwave:noise=0.1 seeds=20 ;; # the error of their predictor on these jobs
    esac
    expect_near "$policy, $metric" "$(mean_of "$metric" "$policy" $seeds)" "$expected" 0.1
    # Exact run times shorten the makespan further.
    if [[ $their_policy,$metric == shockwave,makespan ]]; then
        figure "shockwave, $metric" "got $(mean_of "$metric" shockwave 1), theirs $expected"
    elif [[ $their_policy == shockwave ]]; then
        expect_near "shockwave, $metric" "$(mean_of "$metric" shockwave 1)" "$expected" 0.1
    fi
done < <(rows_of "$data/expected.csv")
