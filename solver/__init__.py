"""Finding values: the moves as shifts, the fixpoint, its back ends and stubs, and single proofs."""
