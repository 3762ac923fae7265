"""Stand-ins for the back end, the exchange and the seeder, for all ranks of a job at once.

They move no bits. `checks` makes sure that each call is sound, `loads` that the division among the
ranks is, and `accounts` estimates what each call would cost.
"""
