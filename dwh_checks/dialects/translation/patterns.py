"""A regular expression for another engine, with each shorthand spelt out as the file's own engine means it."""

import re

from sqlglot import exp

from dwh_checks.dialects.translation.unknown import Unknown
from dwh_checks.dialects.translation.vocabulary import Vocabulary
from dwh_checks.dialects.trees import line_of

_PLAIN_ESCAPE = r"\\[!-/:-@\[-`{-~tnr]"
_PIECE = re.compile(
    rf"""(?P<same> {_PLAIN_ESCAPE} | \(\?: | \((?!\?) | [)|^] | (?:[*+?]|{{[0-9]+(?:,[0-9]*)?}})(?![+*{{])
                 | [^\\\[\]{{}}().$*+?] )
       | (?P<set> \[(?P<negated>\^?)(?P<members>(?:{_PLAIN_ESCAPE}|\\[dws]|(?!&&)[^\\\[\]])+)\] )
       | (?P<shorthand> \\[dwsDWS] | \. )
       | (?P<end> \$(?=\)*(?:\||\Z)) )
       | \[\^?\[:\w+:\] | \(\?\w+\)? | \\?.""",
    re.VERBOSE | re.DOTALL,
)


def translated(literal: exp.Expr, slot: str, source: Vocabulary, target: Vocabulary) -> str:
    """A `pattern` is looked for, a `whole_pattern` must match all of the text, and what a `search` finds is used."""

    def unknown(piece: str) -> Unknown:
        return Unknown(f"{piece} in the pattern '{literal.name}'", line_of(literal))

    def members(shorthand: str) -> str:
        if shorthand not in source.pattern_sets:
            raise unknown(shorthand)
        return source.pattern_sets[shorthand]

    def member(found: re.Match[str]) -> str:
        return members(found[1]) + (r"\-" if found[2] else "") if found[1] else found[0]

    def piece(found: re.Match[str]) -> str:
        text = found[0]
        if found["set"]:
            inside = re.sub(r"(\\[dws])(-)?|\\.", member, found["members"])
            return f"[{found['negated']}{inside}]"
        if found["shorthand"]:
            negation = "^" if text == "." or text.isupper() else ""
            return f"[{negation}{members(text.lower())}]" if members(text.lower()) else r"(?:.|\n)"
        if found["end"] and slot != "search":
            return source.before_end + target.pattern_end
        if found["same"]:
            return text
        raise unknown(text)

    pattern = _PIECE.sub(piece, literal.name)
    if slot == "search" and re.search(pattern, ""):  # engines go on from such a match in different ways
        raise unknown("a match of no character")
    return f"^(?:{pattern}){target.pattern_end}" if slot == "whole_pattern" else pattern
