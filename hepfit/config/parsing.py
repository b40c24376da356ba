"""YAML text to nodes.

The nodes are built from ruamel.yaml's events, since only those still show what its loader would
silently drop or expand: tags, the spelling of numbers and keys, and aliases.
"""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import Reader, ReaderError

from hepfit.config import yaml_pitfalls
from hepfit.config.document import MAX_DEPTH, ConfigNode, Mistake, refuse
from hepfit.core.errors import HepfitError, KeyPath

MAX_BYTES = 1_000_000
MAX_VALUES = 200_000

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_WHOLE = re.compile(r"[-+]?[0-9]{1,30}")
_DECIMAL = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_SPECIAL = re.compile(r"[-+]?\.(inf|nan)", re.IGNORECASE)


def typed(text: str) -> Any:
    """What unquoted text means in YAML 1.2: ``1e-3`` is a number, ``no`` and dates are text."""
    if _WHOLE.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text):
        return float(text)
    if _SPECIAL.fullmatch(text):
        return float(text.replace(".", ""))
    return _WORDS.get(text.lower(), text)


def parse_file(path: Path) -> ConfigNode:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise HepfitError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    if content.startswith(b"root\0"):
        raise HepfitError(f"{path} is a ROOT file, not a config: 'hepfit init {path}' writes one")
    if len(content) > MAX_BYTES:
        raise HepfitError(f"{path} is over the limit of {MAX_BYTES:,} bytes for a config")
    try:
        text = content.decode(str(Reader(content).encoding))
    except ReaderError as error:
        raise HepfitError(
            f"{path} is not UTF-8 text ({error.reason}, at position {error.position}): "
            "save it as UTF-8"
        ) from None
    # Text that is copied from a web page has no-break spaces, which YAML takes for letters.
    return parse_text(text.removeprefix("\ufeff").replace("\xa0", " "), str(path))


def parse_text(text: str, file: str, path: KeyPath = ()) -> ConfigNode:
    """Parse a whole file or, with a ``path``, the one-line value to be put there."""
    builder = _NodeBuilder(text, file, numbered=not path)
    try:
        node = builder.document(path)
    except MarkedYAMLError as error:
        builder.note_syntax(error)
    except (ReaderError, AssertionError, OverflowError) as error:
        builder.mistakes.append(Mistake(file, None, path, f"not valid YAML ({error})"))
    refuse(builder.mistakes)
    return node


class _NodeBuilder:
    def __init__(self, text: str, file: str, numbered: bool) -> None:
        self.mistakes: list[Mistake] = []
        self._text, self._file, self._numbered = text, file, numbered
        self._events = YAML(typ="safe", pure=True).parse(text)
        # An anchor's node and its number of values; None while it is still being read.
        self._anchors: dict[str, tuple[ConfigNode, int] | None] = {}
        self._count = 0

    def document(self, path: KeyPath) -> ConfigNode:
        nodes = []
        for event in self._events:
            if isinstance(event, events.DocumentStartEvent):
                node = self._node(next(self._events), path, None, False)
                nodes += [] if node.value is None else [node]
                if len(nodes) > 1:
                    self._note(event, (), "a config is one YAML document: remove this '---'")
        return replace(nodes[0], line=None) if nodes else ConfigNode(None, self._file)

    def note_syntax(self, error: MarkedYAMLError) -> None:
        # These are noticed lines after their cause.
        starts_earlier = re.search("quoted|flow|simple key", str(error.context))
        mark = (starts_earlier and error.context_mark) or error.problem_mark
        line = self._rest_of_line(mark.index - mark.column)
        if not any(mistake.line == self._line(mark) for mistake in self.mistakes):
            advice = yaml_pitfalls.syntax_advice(error, line)
            self.mistakes.append(Mistake(self._file, self._line(mark), (), advice))

    def _node(self, event: Any, path: KeyPath, key: Any, in_flow: bool) -> ConfigNode:
        """The value that starts with ``event``; ``key`` is the event of its key, if it has one."""
        line, count_before = self._line((key or event).start_mark), self._count
        self._grow(event, path, 1)
        if isinstance(event, events.AliasEvent):
            return replace(self._alias(event, path), line=line)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            # In `!a && b` the event starts at what YAML takes for an anchor.
            start = event.start_mark.index
            tag_start = self._text.rfind("!", start - event.start_mark.column, start + 1)
            rest = self._rest_of_line(tag_start if tag_start >= 0 else start)
            self._note(event, path, yaml_pitfalls.tag_trap(rest, in_flow))
        if event.anchor:
            self._anchors[event.anchor] = None
        if isinstance(event, events.ScalarEvent):
            self._check_scalar(event, path, key, in_flow)
            value = event.value if event.style or event.tag else typed(event.value)
            node = ConfigNode(value, self._file, line, event.value, self._with_comment(event, key))
        elif isinstance(event, events.MappingStartEvent):
            node = ConfigNode(self._mapping(path, bool(event.flow_style)), self._file, line)
        else:
            node = ConfigNode(self._sequence(path, bool(event.flow_style)), self._file, line)
        if event.anchor:
            self._anchors[event.anchor] = node, self._count - count_before
        return node

    def _sequence(self, path: KeyPath, in_flow: bool) -> list[ConfigNode]:
        items: list[ConfigNode] = []
        while not isinstance(event := next(self._events), events.SequenceEndEvent):
            items.append(self._node(event, (*path, len(items)), None, in_flow))
        return items

    def _mapping(self, path: KeyPath, in_flow: bool) -> dict[str, ConfigNode]:
        items: dict[str, ConfigNode] = {}
        inherited: dict[str, ConfigNode] = {}
        while not isinstance(key := next(self._events), events.MappingEndEvent):
            name = self._node(key, path, None, in_flow).spelling
            if name is None:
                self._note(key, path, "a key must be a name, not a list or a mapping")
            node = self._node(next(self._events), (*path, str(name)), key, in_flow)
            if name == "<<":
                for source in node.value if isinstance(node.value, list) else [node]:
                    if not isinstance(source.value, dict):
                        self._note(key, path, "'<<' merges mappings only")
                    inherited = source.children() | inherited
            elif name in items:
                first = f" (first on line {items[name].line})" if self._numbered else ""
                self._note(key, (*path, name), f"is given twice{first}")
            elif name is not None:
                items[name] = node
        return inherited | items

    def _alias(self, event: Any, path: KeyPath) -> ConfigNode:
        if anchored := self._anchors.get(event.anchor):
            node, count = anchored
            self._grow(event, (*path, *max((at for at, _ in node.walk()), key=len)), count)
            return node
        if event.anchor in self._anchors:
            self._note(event, path, f"*{event.anchor} is used inside its own value")
        else:
            self._note(event, path, yaml_pitfalls.alias_trap(event.anchor))
        return ConfigNode({}, self._file)

    def _check_scalar(self, event: Any, path: KeyPath, key: Any, in_flow: bool) -> None:
        start, end = event.start_mark.index, event.end_mark.index
        problem = None
        if event.style == '"':
            problem = yaml_pitfalls.escape_trap(self._text[start:end])
        elif in_flow and not event.style:
            problem = yaml_pitfalls.comma_trap(event.value, self._rest_of_line(end))
        if re.search("[\0\ud800-\udfff]", event.value):
            problem = "holds a character that is not text"
        if problem:
            self._note(key or event, path, problem)

    def _with_comment(self, event: Any, key: Any) -> str | None:
        after_key, after = (self._rest_of_line(at.end_mark.index) for at in (key or event, event))
        return None if event.style else yaml_pitfalls.with_comment(event.value, after_key, after)

    def _grow(self, event: Any, path: KeyPath, count: int) -> None:
        self._count += count
        if self._count > MAX_VALUES:
            self._note(event, (), f"over the limit of {MAX_VALUES:,} values, with aliases expanded")
        elif len(path) > MAX_DEPTH:
            self._note(event, path[:2], f"nested more than {MAX_DEPTH} deep")
        else:
            return
        refuse(self.mistakes)

    def _rest_of_line(self, index: int) -> str:
        return re.split("[\r\n]", self._text[index : index + 200], maxsplit=1)[0]

    def _line(self, mark: Any) -> int | None:
        return int(mark.line) + 1 if self._numbered else None

    def _note(self, event: Any, path: KeyPath, message: str) -> None:
        self.mistakes.append(Mistake(self._file, self._line(event.start_mark), path, message))
