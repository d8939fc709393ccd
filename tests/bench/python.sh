# Policies in Python against the same in C, and the steps of the Gymnasium environments.
# It needs the package and the venv of `make check-python`.

python=$ROOT/build/venv/bin/python
export PYTHONPATH=$MOCKS/../../python
if [[ ! -x $python || ! -d $PYTHONPATH/gpusched ]]; then
    skipped "Python" "run make check-python first"
    return
fi
trace-gen --jobs 100000 --preset gavel-multi --load 0.9 --cluster 1024 >jobs.csv
while IFS='|' read -r label got relation limit unit; do
    target "$label" "$got" "$relation" "$limit" "$unit"
done < <("$python" "$ROOT/python/tests/bench.py" jobs.csv)
