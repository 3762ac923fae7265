"""The machine: MPI or its absence, memory, and the cache of compiled kernels."""
