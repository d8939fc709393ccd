# metrics --isolated: finish-time fairness against a second run.
load helpers

results() {
    printf '%s\n' policy,job_id,status,jct "$@" >results.csv
}

@test "avg_ftf is the mean of each job's JCT over its isolated JCT, in any order of the rows" {
    results p,a,done,10 p,b,done,300 slice,b,done,100 slice,a,done,40
    same "$(metrics --isolated slice --columns avg_ftf results.csv | xargs)" \
        "policy,avg_ftf p,1.625 slice,1"
    same "$(metrics --isolated slice --window 0:0 --columns avg_ftf results.csv | sed -n 2p)" p,0.25
}

@test "a job that did not finish in isolation is left out, with a warning" {
    results p,a,done,10 p,b,done,300 slice,a,done,40 slice,b,rejected,
    metrics --isolated slice --columns avg_ftf results.csv >out 2>err
    same "$(sed -n 2p out)" p,0.25
    contains "$(cat err)" "leaves out 1 rows"
    refuses 1 'no policy "alone"' metrics --isolated alone results.csv
}

@test "each of several runs with the same ids is compared with its own isolated run" {
    printf '%s\n' run,policy,job_id,status,jct 1,p,a,done,10 2,p,a,done,30 3,p,a,done,30 \
        2,slice,a,done,10 1,slice,a,done,40 3,slice,a,rejected, >results.csv
    same "$(metrics --isolated slice --by run,policy results.csv | cells run,policy,avg_ftf)" \
        "1,p,0.25 2,p,3 3,p, 2,slice,1 1,slice,1 3,slice,"
    contains "$(cut -d, -f2- results.csv | metrics --isolated slice 2>&1)" \
        "leaves out 5 rows of jobs that have several results under slice"

    printf '%s\n' run,policy,job_id,status,jct 1,p,a,done,10 2,slice,a,done,40 >results.csv
    same "$(metrics --isolated slice results.csv | cells avg_ftf)" "0.25 1"
}
