"""Refusing a batch that cannot fit, before the system kills the process for it."""

import os

from clans_env.errors import whole_number

BYTES_PER_GAME = 1000


def check_num_envs(num_envs: object) -> int:
    count = whole_number("num_envs", num_envs, 1, 2**40)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if count * BYTES_PER_GAME > memory:
        raise ValueError(
            f"{count:,} games need about {count * BYTES_PER_GAME / 1e9:,.1f} GB, but there is "
            f"{memory / 1e9:,.1f} GB of memory. Lower num_envs."
        )
    return count
