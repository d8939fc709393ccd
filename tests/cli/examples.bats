# The examples of the README, the guides, the manual pages and --help, as a user would type them.
load helpers

# Those that need Slurm, several machines, a GPU, the user's own script, minutes, or this suite.
UNRUNNABLE='--hostfile|--cluster local|train\.py|^import |scripts/|^make |train-placer|^slurm-dump '

# sacct and sinfo print the samples. Without gnuplot, chart is left out.
set_up_site() {
    mkdir -p stubs docs
    printf '#!/bin/sh\ncat %q\n' "$ROOT/tests/samples/sacct/parsable.txt" >stubs/sacct
    printf '#!/bin/sh\ncat %q\n' "$ROOT/tests/samples/sinfo/nodes.txt" >stubs/sinfo
    printf '#!/bin/sh\ncat %q\n' "$ROOT/tests/samples/sshare/tree.txt" >stubs/sshare
    command -v gnuplot >/dev/null || printf '#!/bin/sh\ncat >/dev/null\n' >stubs/chart
    chmod +x stubs/*
    ln -s "$ROOT/share" share
    cp -r "$ROOT/tests/slurm/dump" dump
    PATH=$PWD/stubs:$PATH
    trace-gen --jobs 60 --rate 2 >jobs.csv
}

# run_examples LEAST <EXAMPLES: they are parted by NULs, and at least that many must be run.
run_examples() {
    local count=0 example
    while IFS= read -rd '' example; do
        ! grep -qE -- "$UNRUNNABLE" <<<"$example" || continue
        echo "$example"
        bash -eo pipefail -c "$example" >example.out </dev/null
        ((++count))
    done
    ((count >= $1))
}

# The commands in a page's blocks of sh.
commands_in() {
    awk '/^```/ { if (inside) printf "%c", 0; inside = $0 == "```sh"; next } inside' "$1"
}

@test "the README's examples run, and print what it shows" {
    set_up_site
    commands_in "$ROOT/README.md" | run_examples 3
    same "$(commands_in "$ROOT/README.md" | grep -az baseline | head -zn 1 | tr -d '\0' | sed '$s/$/ --format table/' | bash)" \
        "$(awk '/^```text/ { inside = !seen++; next } /^```/ { inside = 0 } inside' "$ROOT/README.md")"
}

@test "the guide from a log to an answer runs" {
    set_up_site
    commands_in "$ROOT/docs/what-if.md" | run_examples 6
}

@test "the manual pages' examples run" {
    set_up_site
    for page in "$ROOT"/man/*.1; do
        awk '/^\.Sh/ { wanted = /EXAMPLES/ } /^\.Ed/ && inside { printf "%c", 0; inside = 0 }
            inside { gsub(/\\e/, "\\"); print } wanted && /^\.Bd/ { inside = 1 }' "$page"
    done | run_examples 15
}

@test "the examples of --help run" {
    set_up_site
    for source in "$ROOT"/cmd/*.c; do
        "$(basename "$source" .c)" --help | sed -n '/^Example:/,/^$/p' | sed 1d
        printf '\0'
    done | run_examples 8
}

@test "the manual has every policy and placer, with each option" {
    { simulate --list-policies | cut -d, -f1,4 && simulate --list-placers | cut -d, -f1,2; } |
        grep -v '^name,' | tr ', ' '\n' | sed 's/=.*//' | sort -u >words
    while read -r word; do
        grep -qwF -- "$word" "$ROOT/man/gpusched-policies.7" || same "$word" documented
    done <words
}
