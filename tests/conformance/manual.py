"""Rewrites the manual's list of instructions: `cd tests && python -m conformance.manual`."""

import re
from collections import defaultdict
from pathlib import Path

from smemlab import _core

PAGE = Path(__file__).parents[2] / "docs" / "supported-cuda.md"
GENERATED = re.compile(r"(?<=<!-- generated -->\n).*(?=<!-- end -->)", re.DOTALL)
TYPE = re.compile(r"pred|([bsuf]|bf|tf)\d+(x2)?|e\dm\dx2")


def code(words):
    return " ".join(f"`{word}`" for word in words)


def arithmetic_rows():
    families = defaultdict(list)
    for operation in _core.operations():
        family, *words = operation["spelling"].split(".")
        families[family].append(words)
    for family, spellings in sorted(families.items()):
        words = dict.fromkeys(word for spelling in spellings for word in spelling)
        types = sorted(
            filter(TYPE.fullmatch, words), key=lambda t: (re.sub(r"\d", "", t), len(t), t)
        )
        modifiers = [word for word in words if word not in types]
        yield f"| `{family}` | {code(types)} | {code(modifiers)} | {len(spellings)} |"


def listing():
    arithmetic = {operation["spelling"].split(".")[0] for operation in _core.operations()}
    others = sorted(set(_core.instruction_families().split()) - arithmetic - {"smemlab"})
    lines = [
        f"Memory, control flow and synchronisation: {code(others)}.",
        "",
        "| arithmetic | types | modifiers | spellings |",
        "|---|---|---|---:|",
        *arithmetic_rows(),
    ]
    return "\n".join(lines) + "\n"


def current_page():
    return GENERATED.sub(listing(), PAGE.read_text(encoding="utf-8"))


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
