"""Single positions: FEN, a move generator, probing, and checks that are independent of the solver."""
