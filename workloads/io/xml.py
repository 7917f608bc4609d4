"""Parsing XML without namespaces or entities, so that each element knows its line."""

import re
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers.expat import ErrorString

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser, ParseError

from workloads.io.errors import InputError

MAX_NESTING = 100
# XML allows nothing before its declaration. Swapping the two keeps the line numbers.
_BLANKS_AND_DECLARATION = re.compile(r"\A(\s+)(<\?xml[^>]*>)")


class _Builder(TreeBuilder):
    def __init__(self) -> None:
        super().__init__()
        self.xml = DefusedXMLParser(target=self)
        self._open: list[str] = []

    def start(self, tag: str, attributes: dict[str, str], /) -> Element:
        place = f"line {self.xml.parser.CurrentLineNumber}"
        if len(self._open) == MAX_NESTING:
            raise InputError(f"{place}: nested more than {MAX_NESTING} deep")
        self._open.append(tag.rpartition("}")[2])
        return super().start(self._open[-1], attributes | {"@": place})

    def end(self, tag: str, /) -> Element:
        return super().end(self._open.pop())


def parse_xml(text: str) -> Element:
    """Every element gets the attribute `@`: its place in the file."""
    parser = _Builder().xml
    try:
        parser.feed(_BLANKS_AND_DECLARATION.sub(r"\2\1", text))
        root: Element = parser.close()
    except ParseError as error:
        place = f"line {error.position[0]}, column {error.position[1] + 1}"
        raise InputError(f"{place}: not valid XML: {ErrorString(error.code)}") from None
    except DefusedXmlException:
        raise InputError("XML entities and external DTDs are not expanded") from None
    return root
