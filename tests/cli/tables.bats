# Tables as people save them, and tables that must be refused.
load helpers

# tidy: jobs, cluster and throughputs in their plainest form.
tidy() {
    printf '%s\n' job_id,submit_time,num_gpus,model,steps,user "a,0,1,net,7200.5,Zoë" b,1.5,2,net,900,Al >jobs.csv
    printf '%s\n' node,gpu_type,num_gpus,price_per_hour n1,v100,2,2.5 n2,k80,1,0.5 >cluster.csv
    printf '%s\n' model,gpu_type,num_gpus,steps_per_sec net,v100,1,2.5 net,v100,2,4.5 net,k80,1,0.5 >rates.csv
}

outcome() {
    simulate --cluster cluster.csv --throughputs rates.csv jobs.csv
}

# same_after COMMAND: it rewrites each of the three tables in turn.
same_after() {
    for table in jobs cluster rates; do
        tidy
        outcome >expected.csv
        sh -c "$1" <$table.csv >changed.csv
        mv changed.csv $table.csv
        outcome | cmp - expected.csv
    done
}

refuses_jobs() { # MESSAGE LINE...
    printf '%s\n' "${@:2}" >jobs.csv
    refuses 1 "$1" simulate --cluster 4 jobs.csv
}

@test "encodings and line ends" {
    same_after "printf '\357\273\277'; cat"
    same_after "iconv -f UTF-8 -t UTF-16"
    same_after "iconv -f UTF-8 -t UTF-16BE"
    same_after "iconv -f UTF-8 -t LATIN1"
    same_after "sed 's/\$/\r/'"
    same_after "tr '\n' '\r'"
    same_after "head -c -1"
}

@test "separators, quotes and decimal commas" {
    same_after "tr , '\t'"
    same_after "tr , '|'"
    same_after "tr ,. ';,'"
    same_after "sed 's/[^,]*/\"&\"/g'"
    same_after "sed 's/,/ , /g'"
}

@test "titles, blank rows and any header case" {
    same_after "printf 'Export of Monday\n\n'; cat"
    same_after "sed 'G; \$a,,,'"
    same_after "sed '1s/.*/\U&/; 1s/_/ /g'"
}

@test "dates, durations and unsorted rows" {
    printf '%s\n' job_id,submit_time,num_gpus,duration b,2025-01-01T03:00:00+01:00,1,1-02:03:04 \
        "a,2025-01-01 00:00,1,3h" >jobs.csv
    same "$(simulate --cluster 1 jobs.csv | cells job_id,wait_time,jct)" "b,3600,97384 a,0,10800"
}

@test "what is ambiguous is refused by its cause" {
    refuses_jobs 'jobs.csv:2: submit_time: the date "03/04/2025" is ambiguous' job_id,submit_time,num_gpus,duration a,03/04/2025,1,1
    refuses_jobs 'jobs.csv:2: duration: "1,234" is ambiguous' 'job_id;num_gpus;duration' 'a;1;1,234'
}

@test "bad jobs are refused by file, line and cause" {
    local header=job_id,num_gpus,duration
    refuses_jobs 'simulate: jobs.csv:3: num_gpus: expected a positive number, got "four"' $header a,1,1 b,four,1
    for bad in NaN inf -1 1e999 99999999999999999999; do
        refuses_jobs "jobs.csv:2: duration:" $header "a,1,$bad"
    done
    refuses_jobs 'jobs.csv:3: job_id: duplicate id "a", first on line 2' $header a,1,1 a,1,1
    refuses_jobs "jobs.csv:2: " $header '"a,1,1' b,1,1
    contains "$(cat refused.err)" quote
    refuses_jobs "jobs.csv:2: short row" $header a,1
    refuses_jobs 'missing column "num_gpus"' job_id,duration a,1
    refuses_jobs "jobs.csv:2: after: a dependency cycle: a after b after a" $header,after a,1,1,b b,1,1,a
    refuses 1 binary simulate --cluster 1 "$(command -v simulate)"
    refuses 1 empty simulate --cluster 1 </dev/null
}

@test "so are bad clusters and throughputs" {
    tidy
    echo n3,v100,-1,1 >>cluster.csv
    refuses 1 "cluster.csv:4: num_gpus:" outcome
    tidy
    echo net,v100,1,3 >>rates.csv
    refuses 1 "rates.csv:5:" outcome
}

@test "input past a limit is refused by the limit's name" {
    local header=job_id,num_gpus,duration
    refuses_jobs "1 MiB" $header "$(head -c 1100000 /dev/zero | tr '\0' x),1,1"
    refuses_jobs "4,096" "$header,$(seq -s, 5000)"
    refuses_jobs "100-year" $header,submit_time a,1,1,0 b,1,1,4e9
    refuses_jobs "10,000,000" $header a,2e7,1
    refuses 1 "10,000,000" simulate --cluster 20000000x1 jobs.csv
    refuses 1 64 simulate --cluster "$(seq -s, -f t%g:1 65)" jobs.csv
    refuses 1 "20,000,000" sh -c "{ echo $header; yes a,1,1 | head -n 20000001; } | simulate --cluster 1"
}

@test "a formula survives the pipeline as text" {
    printf '%s\n' job_id,num_gpus,duration,team '=1+1,1,5,@x' >jobs.csv
    simulate --cluster 1 jobs.csv >results.csv
    same "$(cells job_id,team <results.csv)" "'=1+1,'@x"
    same "$(metrics --by job_id results.csv | cells job_id)" "'=1+1"
}

@test "a later date settles the order of day and month, in a pipe too" {
    awk 'BEGIN { print "job_id,submit_time,num_gpus,duration"
        for (j = 0; j < 9000; j++) print j ",02/01/1970 00:00,1,1"; print "z,25/01/1970 00:00,1,1" }' >jobs.csv
    same "$(simulate --cluster 9000 jobs.csv | sed -n '1,2p; $p' | cells submit_time)" "86400 2073600"
    same "$(simulate --cluster 9000 < <(cat jobs.csv) | sed -n '1,2p; $p' | cells submit_time)" "86400 2073600"
}

@test "times on different clocks are refused" {
    local header=job_id,num_gpus,duration,submit_time
    refuses_jobs 'jobs.csv:2: deadline: "90m" is no date' $header,deadline a,1,1,2024-05-06,90m
    refuses_jobs 'jobs.csv:3: submit_time: "2024-05-06" is a date' $header a,1,1,0 b,1,1,2024-05-06
    refuses_jobs '"9:30" is ambiguous' $header a,1,1,9:30
}

@test "another tool's name for a column is pointed out" {
    printf '%s\n' "job_id,num_gpus,duration,Submitted At" a,1,1,5 >jobs.csv
    contains "$(simulate --cluster 1 jobs.csv 2>&1)" 'did you mean "submit_time"'
}

@test "half a surrogate pair, and the bytes that Windows-1252 lacks, still open" {
    printf 'job_id,num_gpus,duration\n\200\201,1,1\n' >jobs.csv
    same "$(simulate --cluster 1 jobs.csv | cells job_id)" $'\xe2\x82\xac\xc2\x81'
    { printf 'job_id,num_gpus,duration\n' | iconv -t UTF-16LE && printf '\0\330' && printf 'x,1,1\n' | iconv -t UTF-16LE; } >jobs.csv
    same "$(simulate --cluster 1 jobs.csv | cells job_id)" $'\xef\xbf\xbdx'
}

@test "an output may not be an input" {
    tidy
    cp cluster.csv was.csv
    ln -s cluster.csv link.csv
    refuses 2 "also an input" allocate --cluster cluster.csv --throughputs rates.csv --prices link.csv jobs.csv
    refuses 2 "also an input" allocate --cluster 4 --policy hierarchical:entities=cluster.csv --prices cluster.csv jobs.csv
    refuses 2 "both write" allocate --cluster 4 --prices out.csv --objective out.csv jobs.csv
    cmp cluster.csv was.csv
}

@test "a sweep does not resume the runs of an outside program" {
    cp "$ROOT/share/examples/fifo.py" policy.py
    local sweep=(sweep --cluster 4 --jobs 5 --load 0.5 --policy 'external:command=python3 policy.py' --output out.csv)
    "${sweep[@]}"
    echo 'raise SystemExit(1)' >policy.py
    run "${sweep[@]}"
    same "$status" 1
}

@test "a blank or a length of time among dates is refused, and day numbers get a warning" {
    local header=job_id,num_gpus,duration,submit_time
    refuses_jobs "jobs.csv:2: submit_time: the cell is empty" $header a,1,1,NA b,1,1,1700000000
    refuses_jobs "jobs.csv:2: deadline: it is decades before" $header,deadline a,1,1,1700000000,7200
    printf '%s\n' $header a,1,1,44000.25 b,1,1,44001 >jobs.csv
    contains "$(simulate --cluster 1 jobs.csv 2>&1)" "day numbers"
}

@test "NA is an empty cell, except as a name, and time suspended is time held" {
    printf '%s\n' job_id,num_gpus,duration,submit_time,gpu_types,after,cpus,user,suspended_time a,1,5,NA,NA,NA,NULL,NA,3 >jobs.csv
    same "$(simulate --cluster 1 jobs.csv | cells status,jct,user,gpu_types)" done,8,NA,
}

@test "a point marks thousands before a quoted decimal comma as it does after one" {
    printf '%s\n' job_id,num_gpus,duration a,1,3.600 'b,1,"1.234,5"' c,1,7.200 >jobs.csv
    same "$(simulate --cluster 4 jobs.csv | cells jct)" "3600 1234.5 7200"
    refuses_jobs "makes the point on line 2 ambiguous" job_id,num_gpus,duration,weight 'a,1,3.600,"0,5"'
    printf '%s\n' job_id,num_gpus,duration a,1,3.600 c,1,7.200 >jobs.csv
    same "$(simulate --cluster 4 jobs.csv 2>&1 | cells jct)" "3.6 7.2"
}

@test "a row that is commented out is skipped, and a quoted one is not" {
    same_after "sed '2{p; s/^/# /}'"
    same_after "cat; echo '# a note, \"unclosed'"
    printf '%s\n' job_id,num_gpus,duration,user '"# 1",1,5,ann' b,1,5,ann >jobs.csv
    printf '%s\n' '# one job at a time' user,running_jobs '# ann,2' '*,1' >limits.csv
    same "$(simulate --cluster 4 --limits limits.csv jobs.csv | metrics --by job_id | cells job_id,avg_jct)" '"# 1",5 b,10'
}

# warnings LINE...: what simulate says of these jobs.
warnings() {
    printf '%s\n' "$@" >jobs.csv
    { simulate --cluster 4 jobs.csv >results.csv; } 2>&1
}

@test "a doubtful comment or point is pointed out" {
    contains "$(warnings job_id,num_gpus,duration a,1,5 '#b,1,5')" "jobs.csv:3: this row is read as data"
    same "$(warnings job_id,num_gpus,duration '#1,1,5' '#2,1,5')" ""
    contains "$(warnings 'job_id;num_gpus;duration' 'a;1;600' 'b;1;3.600')" "jobs.csv:3: the point"
    same "$(warnings 'job_id;num_gpus;duration' 'a;1;3.600' 'b;1;0.5')" ""
}

@test "NA is no partner and no NVLink domain" {
    tidy
    outcome >expected.csv
    sed -i '1s/$/,partner/; 2,$s/$/,NA/' rates.csv
    outcome | cmp - expected.csv
    printf '%s\n' job_id,num_gpus,model,steps a,16,llama3-8b,10 >jobs.csv
    printf '%s\n' node,gpu_type,num_gpus,nic_gbps,domain n1,h100,8,25, n2,h100,8,25, >cluster.csv
    same "$(simulate --cluster <(sed 's/,$/,NA/' cluster.csv) jobs.csv | cells jct)" \
        "$(simulate --cluster cluster.csv jobs.csv | cells jct)"
}

# warns MESSAGE FLAG LINE...: simulate says so of the table that the flag names.
warns() {
    printf '%s\n' job_id,num_gpus,duration,user a,1,5,ann >jobs.csv
    printf '%s\n' node,gpu_type,num_gpus n1,a100,8 >cluster.csv
    printf '%s\n' "${@:3}" >"$2.csv"
    local side=("--$2" "$2.csv")
    [[ $2 != cluster ]] || side=()
    simulate --cluster cluster.csv "${side[@]}" jobs.csv >results.csv 2>errors
    contains "$(cat errors)" "$1"
}

@test "several names that are read as one are pointed out" {
    warns 'reservations.csv:2: users: "ann,bob" is read as one name' reservations \
        reservation,start_time,end_time,nodes,users 'r,0,9,all,"ann,bob"'
    warns 'limits.csv:2: user: "ann|bob" is read as one name' limits user,gpus 'ann|bob,1'
    warns 'limits.csv:2: class: "NA" is read as a name' limits user,class,gpus ann,NA,1
    warns 'exempt_classes: "a;b" is read as one name' limits gpus,exempt_classes '1,a;b'
    warns 'cluster.csv:2: node: "n[1-4]" is read as one node' cluster node,gpu_type,num_gpus 'n[1-4],a100,8'
    warns 'partition: "a,b" is read as one name' cluster node,gpu_type,num_gpus,partition 'n1,a100,8,"a,b"'
}

@test "a shorthand with a comma in a number, or without one between groups, is pointed out" {
    printf '%s\n' job_id,num_gpus,duration a,1,5 >jobs.csv
    for cluster in 1,024 a100:16,384 a100:8@2,48; do
        contains "$(simulate --cluster $cluster jobs.csv 2>&1)" "is read as a pool of its own"
    done
    for cluster in 'a100:8 v100:4' 'a100:4x8;v100:4' a100:8@2+v100:4; do
        refuses 2 "expected a file, or positive counts" simulate --cluster "$cluster" jobs.csv
    done
    for cluster in 8,8 128,128 8,gpu:128 gpu:1g.5gb:4 'NVIDIA A100:8'; do
        simulate --cluster "$cluster" jobs.csv >results.csv 2>errors
        same "$(cat errors)" ""
    done
}

@test "a column of another table's name is pointed out" {
    warns 'did you mean "users"' reservations reservation,start_time,end_time,nodes,user r,0,9,all,ann
    warns 'did you mean "entities"' reservations reservation,start_time,end_time,nodes,entity r,0,9,all,lab
    warns 'did you mean "state"' outages node,start_time,end_time,status n1,0,9,drain
    warns 'did you mean "num_gpus"' throughputs model,gpu_type,gpus,steps_per_sec net,a100,8,1
    contains "$(warnings job_id,num_gpus,duration,num_nodes a,2,5,2)" 'did you mean "nodes"'
    contains "$(warnings job_id,num_gpus,duration,reservaton a,2,5,r)" 'did you mean "reservation"'
}
