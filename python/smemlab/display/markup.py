"""HTML and SVG elements. A plain string is always escaped, so users' text stays text."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable
from typing import TypeAlias

CHARACTER_WIDTH = 7.3  # of the monospaced text in a drawing

# Control characters, marks that reorder text, and what UTF-8 cannot encode.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Markup(str):
    """Text that is HTML already."""

    __slots__ = ()


Content: TypeAlias = "str | Iterable[Content] | None"


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def joined(*content: Content) -> Markup:
    parts: list[str] = []
    for item in content:
        if isinstance(item, Markup):
            parts.append(item)
        elif isinstance(item, str):
            parts.append(html.escape(printable(item), quote=False))
        elif item is not None:
            parts.append(joined(*item))
    return Markup("".join(parts))


def tag(selector: str, *content: Content, **attributes: str | float | None) -> Markup:
    """`selector` is an element with its classes, as in "td.number". In names, _ stands for -."""
    name, *classes = selector.split(".")
    attributes = {"class": " ".join(filter(None, classes)) or None, **attributes}
    written = "".join(
        f' {key.replace("_", "-")}="{_attribute(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    end = "" if name == "input" else f"</{name}>"
    return Markup(f"<{name}{written}>{joined(content)}{end}")


def _attribute(value: str | float) -> str:
    return html.escape(printable(value)) if isinstance(value, str) else f"{round(value, 1):g}"


def drawing(width: float, height: float, description: str, *content: Content) -> Markup:
    """It shrinks a little to fit a narrow page, and then scrolls."""
    svg = tag(
        "svg",
        content,
        viewBox=f"0 0 {width:.0f} {height:.0f}",
        style=f"width:{width:.0f}px;min-width:{width * 0.75:.0f}px",
        role="img",
        aria_label=description,
    )
    return tag("div.sm-scroll", svg)


def box(look: str, x: float, y: float, width: float, height: float, tip: str = "") -> Markup:
    title = tag("title", tip) if tip else None
    return tag(f"rect.{look}", title, x=x, y=y, width=width, height=height, rx=min(3, width / 4))


def label(look: str, x: float, y: float, text: str) -> Markup:
    """`y` is the middle of the text. `x` is its middle too, unless `look` has "start" or "end"."""
    return tag(f"text.{look}", text, x=x, y=y)


def line(look: str, x1: float, y1: float, x2: float, y2: float) -> Markup:
    return tag(f"line.{look}", x1=x1, y1=y1, x2=x2, y2=y2)


def arrowhead(look: str, x: float, y: float, direction: int = 1) -> Markup:
    """Its tip is at (x, y), and points right for a direction of 1."""
    return tag(f"path.{look}", d=f"M{x:.1f} {y:.1f}l{-8 * direction} -4v8z")


def text_width(*texts: str) -> float:
    return max(map(len, texts), default=0) * CHARACTER_WIDTH


def heading(title: Content, *details: Content) -> Markup:
    return tag("div.sm-heading", tag("b", title), tag("span.sm-dim", *details))


def caption(*content: Content) -> Markup:
    return tag("div.sm-caption", *content)


def legend(*entries: tuple[str, str]) -> Markup:
    """Each entry is a look, as `box` takes it, and what it means."""
    swatches = (
        tag("span", tag("svg", box(look, 1, 1, 12, 12), width=14, height=14), meaning)
        for look, meaning in entries
    )
    return tag("div.sm-legend", swatches)


def figures(*entries: tuple[str, str, bool]) -> Markup:
    """A row of headline numbers: each with its name, and whether it is bad news."""
    tiles = (tag("div" + ".sm-bad" * bad, tag("b", value), name) for value, name, bad in entries)
    return tag("div.sm-figures", tiles)


def advice(kind: str, text: str) -> Markup:
    """Any lines after the first are code."""
    words, _, code = text.partition("\n")
    return tag("div.sm-advice", tag("b", kind), " ", words, tag("pre", code) if code else None)
