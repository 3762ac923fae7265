"""Boards, men, material and symmetry; and R, which places the tensor in memory and on ranks."""
