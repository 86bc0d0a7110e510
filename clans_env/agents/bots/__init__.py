"""The tactician and the search bot. They share a folder because one cache key covers it."""
