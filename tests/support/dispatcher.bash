# For tests that run a dispatcher on the folder `run`.

unset CUDA_VISIBLE_DEVICES

table() {
    printf '%s\n' "$@" >jobs.csv
}

# in_background ARGUMENT...: a dispatcher on the folder `run`, whose id is $dispatcher.
in_background() {
    dispatch --state run "$@" >results.csv 2>errors 3>&- &
    dispatcher=$!
}

teardown() {
    [[ -z ${dispatcher:-} ]] || kill "$dispatcher" 2>/dev/null || true
}

states_are() {
    shows status "$1"
}

is_gone() { # PID_FILE
    [[ ! -e /proc/$(<"$1") || $(cut -d' ' -f3 "/proc/$(<"$1")/stat") == Z ]]
}

# shows COLUMNS EXPECTED: whether --status has those cells.
shows() {
    [[ $(dispatch --state run --status 2>/dev/null | cells "$1") == "$2" ]]
}
