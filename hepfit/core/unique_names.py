"""Names for files and ROOT objects, made from whatever names a config holds."""

import re
import unicodedata
from collections.abc import Iterable

MAX_NAME = 100


class UniqueNames:
    """Hands out identifiers, all different even where a file system ignores case."""

    def __init__(self, taken: Iterable[str] = (), length: int = MAX_NAME) -> None:
        self._taken = {name.lower() for name in taken}
        self._length = length

    def new(self, *parts: str) -> str:
        text = unicodedata.normalize("NFKD", "_".join(filter(None, parts)))
        text = "".join(sign for sign in text if not unicodedata.combining(sign))
        name = stem = "_".join(re.findall("[A-Za-z0-9]+", text))[: self._length] or "unnamed"
        count = 1
        while name.lower() in self._taken:
            count += 1
            name = f"{stem}_{count}"
        self._taken.add(name.lower())
        return name
