# MPI on this machine alone, for tests and benchmarks.

has_mpi() {
    command -v mpirun >/dev/null && [[ $(sweep --help) != *"without MPI"* ]]
}

# on_ranks N COMMAND...: Open MPI itself leaks, so these runs are not checked for that.
on_ranks() {
    ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
        timeout 600 mpirun --oversubscribe --bind-to none --mca plm_rsh_agent false \
        --mca pml ob1 --mca btl self,vader -n "$@"
}
