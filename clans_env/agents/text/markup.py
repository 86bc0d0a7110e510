"""Undressing a reply: its thoughts, its special tokens, and the markup around its answer."""

import re

from clans_env.support.checks import folded

THOUGHT = r"(?:think|thought|reason|analysis|scratch|monologue)\w{,9}"
_THOUGHT_EDGE = re.compile(
    rf"([<◁][\w|:/]{{,12}}{THOUGHT}\|?[>▷]|\[/?{THOUGHT}\]"
    r"|<\|channel\|?>(?:analysis|thought|final|commentary)|<channel\|>"
    r"|\Aanalysis(?=[a-z])|assistantfinal)"  # those channels, where their tokens were stripped
)
_ENDS_THOUGHT = re.compile(r"/|end|final|commentary|^<channel")
_SPECIAL_TOKEN = re.compile(
    r"<\|[^<>]+\|>|<(?:\w+_of_turn|bos|eos|pad|/?s|br ?/?)>|\[(?:tool_calls|end of text)\]"
)
_INLINE = re.compile(r"[*_`]|</?(?:[biu]|em|strong|code|span)>|^[-+•] ", re.MULTILINE)

# Striking a move out takes it back, so ~~, <del> and <strike> are not among these.
OPENING_TAG = r"<(?!del\b|strike\b)[a-z][\w:-]*(?: [\w-]+=[^<>]*)?(?<!/)>"
_RULE = r"^(?:-{3,}|={3,}|```+\w*|~~~+\w*)$"
_OPENING = re.compile(rf"(?:{_RULE}|{OPENING_TAG}|[\s*_`#>]|[-+•] |\d+[.)] )*+", re.MULTILINE)
_CLOSING = re.compile(rf"(?:{_RULE}|</(?!del>|strike>)[\w:-]+>|[\s*_`])++", re.MULTILINE)


def spoken(reply: str) -> str:
    """Return what a reply says outside its thinking, folded line by line."""
    text = "\n".join(map(folded, reply.splitlines()))
    first, *rest = _THOUGHT_EDGE.split(re.sub(r"```think\w*\n([^`]*)", r"<think>\1</think>", text))
    kept, depth = [first], 0
    for edge, after in zip(rest[::2], rest[1::2], strict=True):
        depth += -1 if _ENDS_THOUGHT.search(edge) else 1
        if depth < 0:  # the prompt opened this thought
            kept, depth = [], 0
        if not depth:
            kept.append(after)
    if depth:
        raise ValueError("Your thinking never ended. Be brief, and close it.")
    return _SPECIAL_TOKEN.sub("\n", "\n".join(kept))


def unwrapped(text: str) -> str:
    """Drop the Markdown and the tags that open and close a text. Those inside it stay."""
    # A pattern that ended in \Z would be tried from every place, in quadratic time.
    text = _CLOSING.sub(lambda run: run[0] * (run.end() < len(text)), text)
    return _OPENING.sub("", text, count=1)


def plain(text: str) -> str:
    """Drop emphasis and bullets, and leave one line."""
    return " ".join(_INLINE.sub(" ", text).split())
