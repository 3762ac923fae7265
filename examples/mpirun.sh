#!/bin/bash
# Solve without a batch system. The first argument is the number of ranks, and the others go to
# `hyperboard solve`:
#
#     examples/mpirun.sh 16 KRNvKNN --dir /shared/tables
#
# For several hosts, set LAUNCH_OPTIONS to what your mpirun wants, such as "-f hosts" for MPICH or
# "--hostfile hosts" for Open MPI. If a rank dies, the job starts again from its last checkpoint.
ranks=${1:?give the number of ranks, and then the ending}
shift
stopped=$PWD/stopped.$$

for attempt in 1 2 3; do
    mpirun $LAUNCH_OPTIONS -n "$ranks" hyperboard solve "$@" --stop-flag "$stopped"
    status=$?
    if [ -e "$stopped" ]; then  # it was asked to stop; launchers do not all pass on the 75
        rm "$stopped"
        exit 75
    fi
    case $status in 0 | 2 | 130) exit "$status" ;; esac  # done, bad input, or Ctrl-C
    echo "Attempt $attempt failed with status $status." >&2
done
exit 1
