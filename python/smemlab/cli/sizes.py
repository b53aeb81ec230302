"""Sizes on the command line."""

from __future__ import annotations

import argparse
import re


def byte_size(text: str) -> int:
    """As in 14336, 14K or 14KB; a kilobyte is 1,024 bytes."""
    match = re.fullmatch(r"(\d+) ?(?:(K)(?:i?B)?|B)?", text, re.IGNORECASE)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 14336 or 14KB")
    return int(match[1]) * (1024 if match[2] else 1)
