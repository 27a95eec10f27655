"""Users' text in Markdown, where it must stay text."""

import re

_MARKUP = re.compile(r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])|^[-+=:]", re.MULTILINE)
_NUMBERING = re.compile(r"^(\d+)([.)])(?=\s|$)", re.MULTILINE)


def text(words: str) -> str:
    r"""
    >>> print(text("1. <b> a|b *x* _y_ order_id"))
    1\. \<b\> a\|b \*x\* \_y\_ order_id
    """
    lines = "\n".join(line.strip() for line in words.splitlines())
    return _NUMBERING.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", lines))


def sql(code: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}sql\n{code.strip()}\n{fence}"
