load helpers

need_gnuplot() {
    command -v gnuplot >/dev/null || skip "gnuplot is not installed"
    export COLUMNS=120
}

# tables NAME: a table for every kind, in which a policy, a job and a GPU type have that name.
tables() {
    local name=\"${1//\"/\"\"}\"
    printf '%s\n' policy,job_id,submit_time,jct,wait_time,gpu_seconds,cluster_gpus \
        "$name,$name,0,7200,0,7200,2" "$name,b,0,14400,3600,10800,2" plain,b,0,28800,0,9,2 >results.csv
    printf '%s\n' policy,job_id,start_time,end_time,node,gpu "$name,$name,0,7200,n,0" \
        "$name,b,3600,14400,n,1" plain,b,0,9,n,0 >timeline.csv
    printf '%s\n' policy,time,queue_length "$name,0,1" "$name,60,3" >series.csv
    printf '%s\n' policy,load,seed,avg_jct "$name,0.5,1,10" "$name,0.5,2,12" "$name,0.9,1,30" >sweep.csv
    printf '%s\n' job_id,gpu_type,fraction "$name,$name,0.5" "b,t4,1" >allocation.csv
}

KINDS=(jct:results cdf:results bars:results gantt:timeline series:series sweep:sweep
    allocation:allocation)

# The text of an SVG, without its tags and our word joiners.
svg_text() {
    sed -E 's/<[^>]*>//g; s/&lt;/</g; s/&gt;/>/g; s/&quot;/"/g; s/&amp;/\&/g; s/\xe2\x81\xa0//g' "$1"
}

@test "the extension picks the format, and the same table gives the same bytes" {
    need_gnuplot
    tables las
    for format in svg:'<?xml' png:PNG pdf:%PDF txt:'completion time'; do
        chart jct results.csv --output "jct.${format%%:*}"
        grep -aqF "${format#*:}" "jct.${format%%:*}"
    done
    chart jct results.csv | cmp - jct.txt
    run grep -ac CreationDate jct.pdf
    same "$output" 0
}

@test "bars have the table's values and lengths in proportion, with a unit" {
    need_gnuplot
    tables las
    chart bars results.csv >chart.txt
    contains "$(cat chart.txt)" "average JCT (hours)"
    contains "$(grep 'las |' chart.txt)" "# 3 h"
    near "$(awk '/\|#/ { n[++rows] = gsub(/#/, "") } END { print n[1] / n[2] }' chart.txt)" 0.375 0.015
    metrics results.csv | chart bars | cmp - chart.txt
}

@test "a Gantt chart puts each job in its GPU's lane at its time" {
    need_gnuplot
    printf '%s\n' policy,job_id,start_time,end_time,node,gpu p,late,50,100,n10,0 p,early,0,50,n9,1 \
        q,other,0,9,n9,1 >timeline.csv
    same "$(chart gantt --policy p timeline.csv | awk -F'|' '/^ *n[0-9]/ {
        gsub(/ /, "", $1); match($2, /[a-z]+/)
        printf "%s %s %d;", $1, substr($2, RSTART, RLENGTH), (RSTART > 50) }')" "n9/1 early 0;n10/0 late 1;"
}

@test "large tables are summed up, so that the pictures stay small" {
    need_gnuplot
    trace-gen --jobs 6000 --load 0.9 --cluster 200 |
        simulate --cluster 200 --policy fifo --timeline timeline.csv >results.csv
    contains "$(chart gantt timeline.csv)" "How busy the GPUs were"
    chart cdf results.csv --output cdf.svg
    (($(wc -c <cdf.svg) < 50000))
    contains "$(awk 'BEGIN { print "job_id,gpu_type,fraction"; while (i++ < 4000) print i ",t4,1" }' |
        chart allocation)" "100 jobs |"
}

@test "a sweep and its summary give the same chart" {
    need_gnuplot
    local grid=(--cluster 8 --policy "fifo,las" --rate "0.2,0.4" --seed 1..3 --jobs 50)
    sweep "${grid[@]}" | chart sweep --output runs.svg
    sweep "${grid[@]}" --summary | chart sweep --output summary.svg
    contains "$(svg_text runs.svg)" "arrival rate (jobs per hour)"
    contains "$(svg_text runs.svg)" "95% interval"
    same_file runs.svg summary.svg
}

@test "columns are found by name, and decimal commas anywhere tell what a point means" {
    need_gnuplot
    tables las
    reversed() { awk -F, '{ for (i = NF; i > 0; i--) printf "%s%s", $i, (i > 1 ? "," : "\n") }' "$1"; }
    sweep --cluster 8 --policy fifo,las --rate 0.2,0.4 --seed 1,2 --jobs 20 >sweep.csv
    metrics --by job_id results.csv >bars.csv 2>/dev/null
    for kind in sweep series bars; do
        chart $kind $kind.csv >expected.txt
        reversed $kind.csv | chart $kind >got.txt
        same_file got.txt expected.txt
    done
    printf '%s\n' time,queue_length 0,0.5 86400,2 | chart series >expected.txt
    printf '%s\n' 'time;queue_length' '0;0,5' '86.400;2' | chart series >got.txt
    same_file got.txt expected.txt
}

@test "against size, clusters of different types are different curves" {
    need_gnuplot
    local legend
    legend=$(sweep --cluster t4:2x4 --cluster t4:4x4 --cluster a100:8 --cluster a100:16 --rate 0.2 --jobs 20 |
        chart sweep | tail -n 1 | xargs)
    same "$legend" "A fifo, t4:Nx4 B fifo, a100:N"
    same "$(sweep --rate 1,2,4 --jobs 99 --find 'avg_wait<1h' | chart sweep --metric cluster_gpus |
        tail -n 1 | xargs)" "A fifo"
}

@test "the answers of a search for several seeds make one bar, as in their summary" {
    need_gnuplot
    local vary search=(sweep --cluster a100:4x8 --policy 'fifo,las' --jobs 300 --seed 1..3
        --find 'avg_wait<10m')
    for vary in cluster_gpus:--rate=10 rate:--vary=rate; do
        "${search[@]}" "${vary#*:}" | chart bars --metric "${vary%:*}" >got.txt
        "${search[@]}" "${vary#*:}" --summary | chart bars --metric "${vary%:*}" >expected.txt
        same "$(grep -o '# .*' got.txt)" "$(grep -o '# .*' expected.txt)"
        same "$(grep -c '#' got.txt)" 2
    done
    sweep --cluster a100:8 --cluster a100:16 --rate 1,2 --jobs 20 --seed 1..2 | chart bars >got.txt
    same "$(grep -c 'fifo, a100:[0-9]*, rate' got.txt)" 4
}

@test "different clusters are never averaged like seeds" {
    need_gnuplot
    printf '%s\n' policy,cluster,cluster_gpus,avg_jct 'p,"a:8,b:8",16,10' 'p,"a:2,b:14",16,90' \
        'p,"a:16,b:16",32,5' | chart sweep >chart.txt
    contains "$(cat chart.txt)" "B p, a:2,b:14"
    # The answers of --find for two cluster tables.
    printf '%s\n' policy,cluster,rate,cluster_gpus,avg_jct p,new.csv,{1,2},8,1 p,old.csv,{1,2},16,1 |
        chart sweep --metric cluster_gpus >chart.txt
    contains "$(cat chart.txt)" "B p, old.csv"
}

@test "a sweep of nodes makes one curve against the cluster's size" {
    need_gnuplot
    sweep --cluster v100:2x4 --rate 0.4 --jobs 50 --set nodes=2..4 | chart sweep >chart.txt
    same "$(tail -n 1 chart.txt | xargs)" "A fifo"
}

@test "a sweep of a time is drawn against it, whatever units the times have" {
    need_gnuplot
    printf '%s\n' policy,overhead,avg_jct las,{0,30s,2m,1h},9 >units.csv
    printf '%s\n' policy,overhead,avg_jct las,{0s,30s,120s,3600s},9 >seconds.csv
    chart sweep --x overhead units.csv >units.txt
    chart sweep --x overhead seconds.csv >seconds.txt
    contains "$(cat units.txt)" "overhead (minutes)"
    same_file units.txt seconds.txt
    printf '%s\n' policy,size,avg_jct las,{1M,2M},9 >millions.csv
    refuses 1 '"1M"' chart sweep --x size millions.csv
}

@test "names appear as text in every chart, and run nothing" {
    need_gnuplot
    # shellcheck disable=SC1003,SC2016 # the point is that nothing expands these
    for name in '`touch ran`$(touch ran)<script>"@x'\''%s_^{a}\' $'a\n!touch ran;&#x3c;\\U+41]]>'; do
        tables "$name"
        for kind in "${KINDS[@]}"; do
            contains "$(chart "${kind%:*}" "${kind#*:}.csv")" "${name//$'\n'/\\n}"
            chart "${kind%:*}" "${kind#*:}.csv" --title "$name" --output chart.svg
            contains "$(svg_text chart.svg)" "${name//$'\n'/\\n}"
            [[ $(cat chart.svg) != *'<script'* && $(cat chart.svg) != *'&#x3c'* ]]
            lacks "$(grep '<text' chart.svg)" ']]>'
        done
    done
    [[ ! -e ran ]]
}

@test "a report has the table and the charts, and refers to nothing outside" {
    need_gnuplot
    tables '<script>"x"&'
    chart report results.csv --timeline timeline.csv --title '<b>' --output report.html
    contains "$(cat report.html)" '<td class="name">&#60;script&#62;&#34;x&#34;&#38;</td><td>2</td><td>0</td><td>3 h</td>'
    contains "$(cat report.html)" '<h1>&#60;b&#62;</h1>'
    same "$(grep -c '<img alt="[^"]*" src="data:image/svg+xml,' report.html)" 6
    same "$(grep -c '<script\|<link\|<a \|src="[^d]' report.html)" 0
    contains "$(chart report sweep.csv)" 'alt="Average JCT against offered load'
}

@test "a report of a long sweep says common settings once, and leads with its charts" {
    need_gnuplot
    sweep --cluster 8 --rate 0.2,0.4 --seed 1..16 --jobs 9 | chart report >report.html
    contains "$(cat report.html)" "<p>placer = pack; cluster = 8; cluster_gpus = 8</p>"
    same "$(grep -o '<img\|<table' report.html | uniq | xargs)" "<img <table"
    same "$(grep -c '>pack<' report.html)" 0
}

@test "in text, curves that coincide all show" {
    need_gnuplot
    printf '%s\n' policy,load,avg_jct {a,b,c}",0.5,9" {a,b,c}",0.9,9" >sweep.csv
    contains "$(chart sweep sweep.csv)" ABCABCABC
}

@test "without gnuplot, the message says what to install" {
    tables las
    refuses 1 "apt-get install gnuplot-nox" env PATH=/nonexistent "$(command -v chart)" bars results.csv
    refuses 1 "gnuplot-nox" env PATH=/nonexistent "$(command -v chart)" report results.csv --output r.html
    [[ ! -e r.html ]]
}

@test "bad requests and tables are refused, and leave an old file as it was" {
    tables las
    refuses 2 'did you mean "gantt"' chart gant timeline.csv
    refuses 2 "name a kind" chart
    refuses 2 ".svg, .png, .pdf" chart jct results.csv --output jct.gif
    refuses 2 "gantt does not take --metric" chart gantt --metric jct timeline.csv
    refuses 1 'missing column' chart gantt results.csv
    refuses 1 'did you mean "avg_wait"' chart bars --metric avg_wiat results.csv
    refuses 1 'no row of the policy "x"' chart cdf --policy x results.csv
    refuses 1 "no row has a cost" chart bars --metric cost results.csv
    refuses 1 "expected the output of simulate" chart bars allocation.csv
    echo total,,1.5 >>allocation.csv
    refuses 1 'job "total": fraction: expected at most 1' chart allocation allocation.csv
    echo old >old.svg
    sed -i s/,30$/,many/ sweep.csv
    refuses 1 "sweep.csv:4: avg_jct" chart sweep sweep.csv --output old.svg
    for kind in "${KINDS[@]}" report:; do
        refuses 1 "empty input" chart "${kind%:*}" /dev/null
    done
    same "$(cat old.svg)" old
}
