# calibrate on the log of TACC Lonestar6, scored on the jobs submitted after the log opens.

has_reference lonestar6/ls6-a.sacct.gz || return 0

log=$REFERENCE/lonestar6
trace-import "$log/ls6-a.sacct.gz" >jobs.csv 2>/dev/null
calibrate --cluster "$log/cluster-76.csv" --output site --hold-out 0 jobs.csv >fit.csv
simulate --site site --policy slurm site/jobs.csv | metrics --accuracy --from 2022-11-01 >score.csv
expect_between "Lonestar6, error of the mean wait" "$(column_of avg_wait_error <score.csv)" -0.15 0.15
expect_between "Lonestar6, error of the p95 wait" "$(column_of p95_wait_error <score.csv)" -0.15 0.15
expect_between "Lonestar6, rank correlation" "$(column_of rank_correlation <score.csv)" 0.55 1
