# Shared by scripts/check-reference and scripts/bench, and so by tests/reference/*.sh and
# tests/bench/*.sh. Those files are sourced, each in a subshell with `set -euo pipefail`, in an
# empty folder, with the commands on PATH, $ROOT the checkout and $REFERENCE the reference data.

export LC_ALL=C
# shellcheck source=ranks.bash
source "$ROOT/tests/support/ranks.bash"

# calc EXPRESSION: its value by awk, to 6 digits.
calc() {
    awk "BEGIN { printf \"%.6g\\n\", ($1) }"
}

# holds CONDITION: whether awk finds it true.
holds() {
    awk "BEGIN { exit !($1) }"
}

# rows_of TABLE: its rows without the header and quotes, for `IFS='|' read -r ...`.
rows_of() {
    awk -F'"' -v OFS= 'NR > 1 { sub(/\r$/, "")
        for (i = 1; i <= NF; i += 2) gsub(/,/, "|", $i)
        print }' "$1"
}

# column_of NAME <TABLE: that column's cells, one per line.
column_of() {
    awk -F'"' -v OFS= '{ for (i = 2; i <= NF; i += 2) gsub(/,/, ";", $i); print }' |
        awk -F, -v name="$1" '
            NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) at = i; if (!at) exit 1; next }
            { print $at }'
}

# has_policy SPEC: whether simulate knows the policy.
has_policy() {
    [[ $'\n'$(simulate --list-policies | column_of name)$'\n' == *$'\n'"${1%%:*}"$'\n'* ]]
}

# verdict WORD LABEL DETAIL: prints and counts a line.
verdict() {
    printf '%-8s%-64s %s\n' "$1" "$2" "$3"
    echo "$1" >>"$SCRATCH/verdicts"
}

skipped() { # LABEL REASON
    verdict skipped "$1" "$2"
}

is_number() {
    [[ $1 =~ ^-?[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?$ ]]
}

# expect_between LABEL GOT LOW HIGH: a reference row.
expect_between() {
    local word=FAILED
    is_number "$2" && holds "$2 >= $3 && $2 <= $4" && word=ok
    verdict "$word" "$1" "got ${2:-nothing}, expected $3 to $4"
}

# expect_near LABEL GOT EXPECTED SHARE [SHARE_ABOVE]: within that share of EXPECTED either way.
expect_near() {
    local word=FAILED gap=
    if is_number "$2"; then
        holds "$2 >= $3 * (1 - $4) && $2 <= $3 * (1 + ${5:-$4})" && word=ok
        gap=$(awk "BEGIN { if ($3) printf \" (%+.3f%%)\", 100 * ($2 / $3 - 1) }")
    fi
    verdict "$word" "$1" "got ${2:-nothing}, expected $3$gap"
}

# expect_same LABEL GOT EXPECTED: the same text.
expect_same() {
    local word=FAILED
    [[ $2 == "$3" ]] && word=ok
    verdict "$word" "$1" "got ${2:-nothing}, expected $3"
}

# target LABEL FIGURE OPERATOR BOUND [UNIT]: a speed target, such as `target fifo 12.5 '<=' 15 times`.
target() {
    local word=MISSED
    is_number "$2" && holds "$2 $3 $4" && word=met
    verdict "$word" "$1" "$2${5:+ $5} (target $3 $4)"
    case ${5:-} in
    times* | "calibration loops" | "bytes a "* | GB) track "$1" "$2" "$3" "$5" ;;
    esac
}

# track LABEL FIGURE OPERATOR UNIT: notes a figure that holds on any machine, for scripts/bench to
# compare with the one that is kept. The operator is that of a target: `<=` if less is better.
# The times in the label, such as "0.25 s", are no part of its name.
track() {
    local name better="less"
    name=$(sed -E 's/[0-9][0-9.e+-]* (m?s|GFLOP\/s)\b/_/g' <<<"$1")
    [[ $3 == '<'* ]] || better="more"
    ! is_number "$2" || printf '%s\t' "$SUITE" "$name" "$4" "$better" "$2" | sed 's/\t$/\n/' >>"$SCRATCH/ratios"
}

# figure LABEL TEXT: a measurement without a target.
figure() {
    verdict figure "$1" "$2"
}

# best_of FORMAT COMMAND...: the least, over $RUNS runs, of the sum of the times in FORMAT.
best_of() {
    local TIMEFORMAT=$1 run times
    shift
    times=$(for ((run = 0; run < ${RUNS:-3}; run++)); do
        { time "$@" >/dev/null 2>"$SCRATCH/stderr"; } 2>&1 || { cat "$SCRATCH/stderr" >&2 && exit 1; }
    done) || return
    awk '{ t = $1 + $2; if (NR == 1 || t < best) best = t }
         END { print (best > 0.001 ? best : 0.001) }' <<<"$times"
}

# cpu_seconds COMMAND...: user and system time, best of $RUNS (3). Its output is dropped.
cpu_seconds() {
    best_of '%3U %3S' "$@"
}

wall_seconds() {
    best_of '%3R' "$@"
}

# in_turns COMMAND... -- COMMAND...: the CPU seconds of each and their ratio, as medians of 7 turns.
# A shared machine changes speed from minute to minute, which a pair of neighbouring runs cancels.
in_turns() {
    local first=() turn field one other
    while [[ $1 != -- ]]; do first+=("$1") && shift; done
    for ((turn = 0; turn < 7; turn++)); do
        one=$(RUNS=1 cpu_seconds "${first[@]}") || return
        if [[ $2 == calibration_loop ]]; then
            other=$(recent_calibration 2)
        else
            other=$(RUNS=1 cpu_seconds "${@:2}")
        fi || return
        echo "$one $other $(calc "$one / $other")"
    done >"$SCRATCH/turns"
    for field in 1 2 3; do
        cut -d' ' -f$field "$SCRATCH/turns" | sort -g | sed -n 4p
    done | xargs
}

# peak_bytes PROGRAM...: its largest resident size, by GNU time.
peak_bytes() {
    env time -f %M -o "$SCRATCH/peak" "$@" >/dev/null 2>"$SCRATCH/stderr" ||
        { cat "$SCRATCH/stderr" >&2 && return 1; }
    echo $(($(<"$SCRATCH/peak") * 1024))
}

# The loop that carries a peer's time from one machine to another.
calibration_loop() {
    python3 -c 'sum(i*i%7 for i in range(20_000_000))'
}

calibration_seconds() {
    if [[ ! -s $SCRATCH/calibration ]]; then
        cpu_seconds calibration_loop >"$SCRATCH/calibration" || return
    fi
    cat "$SCRATCH/calibration"
}

# recent_calibration SECONDS: the time of one calibration loop that ended at most that long ago.
recent_calibration() {
    local ended=0 seconds
    [[ ! -s $SCRATCH/recent ]] || read -r ended seconds <"$SCRATCH/recent"
    if ((EPOCHSECONDS - ended > $1)); then
        seconds=$(RUNS=1 cpu_seconds calibration_loop) || return
        echo "$EPOCHSECONDS $seconds" >"$SCRATCH/recent"
    fi
    echo "$seconds"
}

# growth LABEL JOBS SMALL LARGE: the CPU seconds of a trace and of one ten times as long.
growth() {
    target "$1: $2 jobs $3 s, ten times $4 s" "$(calc "$4 / $3")" '<=' 20 times
    track "$1: ${2}0 jobs" "$(calc "$4 / $(recent_calibration 20)")" '<=' "calibration loops"
}

# tracked_seconds LABEL COMMAND...: the CPU seconds of one run, kept in calibration loops.
tracked_seconds() {
    local seconds
    seconds=$(RUNS=1 cpu_seconds "${@:2}") || return
    figure "$1" "$seconds s"
    track "$1" "$(calc "$seconds / $(recent_calibration 20)")" '<=' "calibration loops"
}

# has_reference PATH: whether the reference data has it; if not, says so as a skipped line.
has_reference() {
    [[ -e $REFERENCE/$1 ]] && return
    skipped "$1" "not in $REFERENCE"
    return 1
}

count_of() { # WORD
    grep -cx "$1" "$SCRATCH/verdicts" || true
}

# run_suite FILE: sources the file as described above. One that stops early has FAILED.
run_suite() {
    local status
    SUITE=$(basename "$1" .sh)
    echo "== $SUITE"
    mkdir "$SCRATCH/work"
    (
        set -euo pipefail
        cd "$SCRATCH/work"
        # shellcheck source=/dev/null
        source "$1"
    ) </dev/null
    status=$?
    ((status == 0)) || verdict FAILED "${1#"$ROOT"/}" "stopped with status $status"
    rm -rf "$SCRATCH/work"
}

# run_suites DIR FILE...: runs each file, with the reference data in DIR.
run_suites() {
    local file
    REFERENCE=$(realpath -m "$1")
    SCRATCH=$(mktemp -d)
    trap 'rm -rf "$SCRATCH"' EXIT
    : >"$SCRATCH/verdicts"
    : >"$SCRATCH/ratios"
    shift
    for file; do
        run_suite "$file"
    done
}
