"""Codes that a workbook stores as numbers, and shows through a format such as 00000 or 000-0000."""

import re
from xml.etree import ElementTree

from errbound.io import zipped

_STYLES = "xl/styles.xml"
_PIECE = re.compile(r'(0)|\\(.)|"([^"]*)"|([- ()])')  # a digit's place, or text to show as it is
_ADDRESS = re.compile(r"([A-Z]+)([0-9]+)")

Template = list[str | None]  # None is the place of a digit


def shown_codes(bundle: zipped.ZipFile, sheet: str) -> dict[str, dict[int, str]]:
    """Return what such cells show, by their column's letters and their row. `sheet` is an entry."""
    templates = _templates(bundle)
    if not templates:
        return {}
    shown: dict[str, dict[int, str]] = {}
    with bundle.open(sheet) as file:
        for _, element in ElementTree.iterparse(file):
            tag = element.tag.rpartition("}")[2]
            if tag == "row":
                element.clear()
            if tag != "c" or element.get("t", "n") != "n":
                continue
            template = templates.get(element.get("s", "0"))
            address = _ADDRESS.fullmatch(element.get("r", ""))
            digits = element.findtext("{*}v", "").removesuffix(".0")
            if template and address and digits.isdecimal():
                shown.setdefault(address[1], {})[int(address[2])] = _filled(template, digits)
    return shown


def _templates(bundle: zipped.ZipFile) -> dict[str, Template]:
    """Return the formats of codes, by the numbers of the styles that have them."""
    if _STYLES not in bundle.namelist():
        return {}
    styles = ElementTree.fromstring(zipped.read_entry(bundle, _STYLES))
    by_format = {}
    for number_format in styles.findall("{*}numFmts/{*}numFmt"):
        code = number_format.get("formatCode", "").partition(";")[0]
        template = [
            None if digit else escaped or text or sign
            for digit, escaped, text, sign in _PIECE.findall(code)
        ]
        if template.count(None) > 1 and not _PIECE.sub("", code):
            by_format[number_format.get("numFmtId")] = template
    templates = {}
    for number, style in enumerate(styles.findall("{*}cellXfs/{*}xf")):
        if style.get("numFmtId") in by_format:
            templates[str(number)] = by_format[style.get("numFmtId")]
    return templates


def _filled(template: Template, digits: str) -> str:
    """Put the digits in their places. The first place takes any that are too many."""
    places = template.count(None)
    digits = digits.zfill(places)
    first = len(digits) - places + 1
    parts = iter([digits[:first], *digits[first:]])
    return "".join(next(parts) if piece is None else piece for piece in template)
