"""The table and the viewer in a browser. Only the server needs the `web` extra."""
