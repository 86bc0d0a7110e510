"""The scripted bots: the two simple ones, the tactician and search."""
