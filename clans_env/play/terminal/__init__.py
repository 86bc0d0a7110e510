"""What `clans play` and `clans replay` read from a person, and say to them."""
