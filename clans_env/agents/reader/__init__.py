"""The reader: a network on public facts and beliefs, which answers for every hand at once.

It has a posterior over eight opponent types for placing and eight for guessing. One type is
uniform, and one places as the reader does. Others are the network's copies of the champion and of
the training population, whose guesses count both at face value and with doubt. The rest are habits
that it counts during the series, such as a card that goes with a row. The network also sees which
style a player's guesses resemble, and whether they name what the reader's moves give away.
"""
