"""Single positions: FEN, a move generator, probing, and checks independent of the solver."""
