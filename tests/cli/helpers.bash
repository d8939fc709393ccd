# Shared by the command tests. Each test runs in an empty folder of its own.

ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
export ROOT
# shellcheck source=../support/ranks.bash
source "$ROOT/tests/support/ranks.bash"
# Test files run side by side, and one mpirun removes a shared session folder as another makes it.
export OMPI_MCA_orte_tmpdir_base=$BATS_FILE_TMPDIR

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
}

# same GOT EXPECTED. A command that fails inside "$(...)" goes unnoticed, so EXPECTED must not be
# the output of a command under test: compare two of those with same_file.
same() {
    [[ $1 == "$2" ]] && return
    printf 'got:\n%s\nexpected:\n%s\n' "$1" "$2" >&2
    return 1
}

# same_file GOT EXPECTED: the files have the same bytes, and more than a header.
same_file() {
    (($(wc -l <"$2") > 1)) || { echo "$2 has fewer than two lines" >&2 && return 1; }
    diff -a -- "$1" "$2" >&2
}

# contains TEXT PART
contains() {
    [[ -n $2 && $1 == *"$2"* ]] && return
    printf 'got:\n%s\nexpected it to contain:\n%s\n' "$1" "$2" >&2
    return 1
}

# lacks TEXT PART: the text is not empty, and the part is not in it.
lacks() {
    [[ -n $1 && $1 != *"$2"* ]] && return
    printf 'got:\n%s\nexpected some text without:\n%s\n' "$1" "$2" >&2
    return 1
}

# near GOT EXPECTED TOLERANCE: each must be one number.
near() {
    awk -v got="$1" -v expected="$2" -v tolerance="$3" '
        function is_number(text) { return text ~ /^-?[0-9.]+(e[-+]?[0-9]+)?$/ }
        BEGIN { exit !(is_number(got) && is_number(expected) && is_number(tolerance) &&
                       got - expected <= tolerance && expected - got <= tolerance) }' && return
    echo "got $1, expected $2 within $3" >&2
    return 1
}

# cells NAME[,NAME...] <TABLE: those columns of a table without quoted cells, rows joined by spaces.
cells() {
    awk -F, -v names="$1" '
        NR == 1 { count = split(names, wanted); for (i = 1; i <= NF; i++) at[$i] = i; next }
        { for (i = 1; i <= count; i++) {
              if (!(wanted[i] in at)) { print "no column " wanted[i]; exit 1 }
              printf "%s%s", (i > 1 ? "," : NR > 2 ? " " : ""), $at[wanted[i]] } }
        END { if (!NR) { print "no table"; exit 1 } }'
}

# refuses STATUS MESSAGE COMMAND...: it exits so, says so on stderr, and writes nothing to stdout.
refuses() {
    local expected=$1 message=$2 status=0
    shift 2
    "$@" >refused.out 2>refused.err || status=$?
    contains "$(cat refused.err)" "$message" && same "$status" "$expected" &&
        same "$(cat refused.out)" ""
}

# mocked VARIABLE=VALUE... COMMAND...: runs it with tests/mocks/libc.c, which has the variables.
mocked() {
    env LD_PRELOAD="$MOCKS/libc.so" ASAN_OPTIONS="${ASAN_OPTIONS:-}:verify_asan_link_order=0" "$@"
}

# decimal_comma_locale: builds a German locale, and exports LOCPATH so that LC_ALL=de_DE
# selects it.
decimal_comma_locale() {
    [[ -e /usr/share/i18n/locales/de_DE ]] || skip "the locales package is not installed"
    export LOCPATH=$BATS_FILE_TMPDIR
    [[ -e $LOCPATH/de_DE ]] || localedef -i de_DE -f ISO-8859-1 "$LOCPATH/de_DE"
    same "$(LC_ALL=de_DE env printf %.1f 1)" 1,0
}

need_mpi() {
    has_mpi || skip "MPI is not installed, or not built in"
}

# eventually COMMAND...: waits until it succeeds, for up to 30 s.
eventually() {
    local end=$((SECONDS + 30))
    while ((SECONDS < end)); do
        "$@" && return
        sleep 0.02
    done
    echo "never true: $*" >&2
    return 1
}
