"""What chess is: boards, men, rules, material, metrics, values, positions and their moves."""
