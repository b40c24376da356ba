"""Where YAML silently reads a physicist's text as something else, and what to write instead."""

import re

from ruamel.yaml.error import MarkedYAMLError

_COMMENT_AFTER_VALUE = re.compile(r"[ \t]+#[^\s#].*")
_COMMENT_FOR_VALUE = re.compile(r"[ \t]*:[ \t]+(#.*)")
_ESCAPE = re.compile(r"\\(.)([A-Za-z]*)")
_CONTROL_ESCAPES = "0abtnvfreNLP_"

QUOTE_IT = "put the whole value in single quotes"


def quoted(text: str) -> str:
    return "'" + text.strip().replace("'", "''") + "'"


def tag_trap(rest_of_line: str, in_flow: bool) -> str:
    """``cut: ! passed`` would load as ``passed``: the opposite cut."""
    value = re.split(r"[,}]| #" if in_flow else " #", rest_of_line)[0]
    return f"YAML reads a leading '!' as a tag, not as 'not': write {quoted(value)} in quotes"


def alias_trap(name: str) -> str:
    return f"YAML reads a leading '*' as an alias, and no &{name} comes before: write '*{name}'"


def with_comment(value: str, after_key: str, after_value: str) -> str | None:
    """An unquoted value together with a comment that stands in its place or reads like TLatex."""
    if value:
        return value + comment[0] if (comment := _COMMENT_AFTER_VALUE.match(after_value)) else None
    return comment[1] if (comment := _COMMENT_FOR_VALUE.match(after_key)) else None


def comment_trap(whole: str) -> str:
    """``label: p_{T} #mu`` would lose all from the ``#``."""
    return (
        f"YAML drops all from ' #' as a comment: write {quoted(whole)} in quotes, "
        "or, if it is a comment, put the label in quotes"
    )


def escape_trap(written: str) -> str | None:
    r"""``"$\tau$"`` would hold a tab. ``"one\ntwo"`` and ``"\t"`` are meant as they read."""
    for escape in _ESCAPE.finditer(written):
        letter, word = escape.groups()
        in_math = written.count("$", 0, escape.start()) % 2 == 1
        is_command = word == "u" if letter == "n" else bool(word)
        if letter in _CONTROL_ESCAPES and (in_math or is_command):
            return (
                f"between double quotes YAML turns \\{letter} into a control character: "
                f"write {quoted(written[1:-1])} in single quotes"
            )
    return None


def comma_trap(value: str, after_value: str) -> str | None:
    """``[max(a,b) > 1]`` would be two items."""
    if after_value.lstrip().startswith(",") and (
        value.count("(") > value.count(")") or (value.startswith("$") and value.count("$") == 1)
    ):
        return f"inside [ ] or {{ }} YAML ends '{value}' at its comma: {QUOTE_IT}"
    return None


def syntax_advice(error: MarkedYAMLError, line: str) -> str:
    """The parser's complaint, with its likely cause in a config."""
    problem = str(error.problem)
    value = line.partition(": ")[2].strip() or line.strip().removeprefix("- ")
    if "\t" in line:
        advice = "use spaces, not tabs"
    elif line.startswith("```"):
        advice = "remove the lines of Markdown's code fence"
    elif "escape" in problem:
        advice = "a backslash needs single quotes, not double ones"
    elif value.startswith("!"):
        advice = tag_trap(value, in_flow=False)
    elif value and value[0] in "*&`@%|>":
        advice = f"a value that starts with '{value[0]}' needs quotes: write {quoted(value)}"
    elif "quoted" in str(error.context):
        advice = "a quote is not closed"
    elif "flow" in str(error.context):
        advice = f"check the brackets; if a value in them holds any of , : [ ] {{ }}, {QUOTE_IT}"
    elif ": " in value:
        advice = f"if the value holds ': ', {QUOTE_IT}"
    else:
        advice = "check the indentation, and that each key has a colon and a space after it"
    return f"not valid YAML ({problem}); {advice}"
