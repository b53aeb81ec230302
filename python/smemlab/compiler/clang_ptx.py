"""Mends the two ways in which clang's PTX says less than nvcc's."""

import os
import re
from collections.abc import Sequence

from .inputs import is_under
from .ptxtext import files_in


def like_nvcc(ptx: bytes, header_directories: Sequence[str]) -> bytes:
    ptx = re.sub(rb"\t// (?:begin|end) inline asm\n", b"", ptx)
    # nvcc aligns dynamic shared memory to at least 16 bytes, and programs rely on that.
    ptx = re.sub(rb"(\.extern \.shared \.align) [1248] ", rb"\1 16 ", ptx)
    return _at_callers_lines(ptx, header_directories)


def _at_callers_lines(ptx: bytes, header_directories: Sequence[str]) -> bytes:
    """Where a library's function was inlined, only a comment gives the user's line. Use that."""
    users = {
        os.path.normpath(path): number
        for number, path in files_in(ptx).items()
        if not is_under(path, header_directories)
    }

    def relocate(location: re.Match[bytes]) -> bytes:
        for frame in location[1].split(b" @[ "):
            place = re.fullmatch(rb"(.*?):(\d+)(?::\d+)?[ \]]*", frame)
            if place and (number := users.get(os.path.normpath(os.fsdecode(place[1])))):
                return b".loc\t%d %s 0" % (number, place[2])
        return location[0]

    return re.sub(rb"\.loc\t[\d ]+// (.* @\[ .*)", relocate, ptx)
