# The options and marks of chart that a figure in print needs.
load helpers

setup() {
    command -v gnuplot >/dev/null || skip "gnuplot is not installed"
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    printf '%s\n' policy,load,seed,avg_jct a,0.5,1,10 a,0.5,2,20 a,0.5,3,30 b,0.5,1,40 b,0.5,2,40 >bars.csv
    { cat bars.csv && printf '%s\n' a,0.9,1,50 b,0.9,1,60; } >sweep.csv
}

texts_of() {
    sed -n 's/.*<text>\(.*\)<\/text>.*/\1/p' "$1" | sed 's/<[^>]*>//g' | paste -sd'|'
}

@test "a picture has the size, font, labels and ranges that it is given" {
    chart sweep sweep.csv --output a.svg --size 4x3 --font Times --font-size 12 --title '' \
        --x-label 'my load' --y-label JCT --x-range 0:1 --y-range 20:1m20s
    contains "$(cat a.svg)" 'viewBox="0 0 384 288"'
    contains "$(cat a.svg)" 'font-family="Times" font-size="16.00"'
    contains "$(texts_of a.svg)" "20|40|60|80|0|0.5|1|JCT (seconds)|"
    contains "$(texts_of a.svg)" "|my load"
    chart sweep sweep.csv --output a.pdf --size 240x170pt
    contains "$(grep -a MediaBox a.pdf)" "0 0 240 170"
}

@test "curves differ in their dashes" {
    chart sweep sweep.csv --output a.svg
    grep -o '<path [^>]*' a.svg >paths
    contains "$(grep 'rgb(230, 159,   0)' paths)" stroke-dasharray
    lacks "$(grep 'rgb(  0, 114, 178)' paths)" stroke-dasharray
}

@test "the seeds of a sweep make one bar, with its interval" {
    # The deviation of a's is 10, and Student's t for three samples is 4.303: 43.03 / sqrt(3).
    chart bars bars.csv >bars.txt
    contains "$(grep ' a |' bars.txt)" "20 s +-24.8 s"
    same "$(grep -c '|#' bars.txt)" 2
    printf '%s\n' policy,seeds,avg_jct,avg_jct_ci95 a,3,20,5 >summary.csv
    contains "$(chart bars summary.csv)" "20 s +-5 s"
}

@test "a look that cannot be had is refused" {
    refuses 2 "--size: expected such as" chart sweep sweep.csv --output a.svg --size big
    refuses 2 "--size is too narrow" chart sweep sweep.csv --output a.svg --size 1x3
    refuses 2 "--size is too low" chart sweep sweep.csv --output a.svg --size 4x0.5
    refuses 2 "--font: expected a name" chart sweep sweep.csv --output a.svg --font "x';system 'id"
    refuses 2 "--font needs an --output" chart sweep sweep.csv --font Times
    refuses 2 "--y-range: expected LOW:HIGH, rising" chart sweep sweep.csv --y-range 5:1
    refuses 2 "the axis of bars starts at 0" chart bars bars.csv --x-range 5:9
    [[ ! -e a.svg ]]
}
