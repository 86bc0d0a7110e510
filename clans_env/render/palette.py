"""The table's colours: firelight on a cave floor."""

FLOOR = (33, 27, 26)
SLAB = (49, 41, 38)
LIT_SLAB = (68, 56, 49)
FAINT = (92, 79, 71)
DIM = (134, 119, 107)
MUTED = (176, 160, 143)
BONE = (247, 237, 216)
INK = (38, 29, 26)
GOLD = (255, 205, 84)
LEATHER = (214, 158, 94)

SEATS = (240, 112, 84), (86, 168, 232), (132, 196, 96), (190, 140, 236), (240, 140, 184)
VIRTUAL = (156, 160, 166)
