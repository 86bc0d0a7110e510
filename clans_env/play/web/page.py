"""The page as one file of HTML, with its scripts, style and art inside."""

import base64
import hashlib
import json
import re
import zlib
from functools import cache
from importlib.resources import files

from clans_env.render.art.svg import colour_variables, symbols

_IMPORT = re.compile(r'^import [^;]* from "\./(\w+\.js)";\n', re.MULTILINE)


def page(script: str, data: object = None) -> str:
    """Return the page that runs one of `static/`. Its `pageData()` gives `data`."""
    code = _bundle(script)
    style = "\n".join([colour_variables(), *map(_read, ("page.css", "board.css", "viewer.css"))])
    # The browser runs these two and nothing else, whatever a name in the data may spell.
    policy = (
        f"default-src 'none'; script-src {_hash(code)}; style-src {_hash(style)}; "
        "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'"
    )
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    packed = base64.b64encode(zlib.compress(text.encode())).decode()  # frames repeat a great deal
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="dark">
<title>Clans</title>
<link rel="icon" href="data:,">
<style>{style}</style>
</head>
<body>
<svg class="unseen" aria-hidden="true">{symbols()}</svg>
<div id="page"></div>
<noscript>This page needs JavaScript.</noscript>
<script id="data" type="text/plain">{packed}</script>
<script type="module">{code}</script>
</body>
</html>
"""


@cache
def _bundle(script: str) -> str:
    """Join a module and all that it imports, so their top-level names must differ."""
    joined: dict[str, str] = {}

    def include(name: str) -> None:
        if name not in joined:
            source = _read(name)
            for imported in _IMPORT.findall(source):
                include(imported)
            joined[name] = _IMPORT.sub("", source)

    include(script)
    return "\n".join(joined.values())


def _read(name: str) -> str:
    return (files(__package__) / "static" / name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
