"""The reader: a network on public facts and beliefs, which answers for every hand at once."""
