"""Assembles the DWARF that PTX spells out as data directives, for pyelftools to read.

The cubin has the same sections, but with relocations that pyelftools does not know.
"""

import inspect
import io
import re
from typing import Any

from elftools.dwarf.dwarfinfo import DebugSectionDescriptor, DwarfConfig, DWARFInfo


class Sections:
    def __init__(self, ptx: str) -> None:
        self.symbols = [""]  # a symbol's made-up address is its place here
        self._bodies = dict(re.findall(r"\.section\s+\.(debug_\w+)\s*\{([^}]*)\}", ptx))

    def open(self) -> DWARFInfo | None:
        if not self._bodies.get("debug_info", "").strip():
            return None
        arguments: dict[str, Any] = dict.fromkeys(inspect.signature(DWARFInfo).parameters)
        arguments["config"] = DwarfConfig(
            little_endian=True, machine_arch="x64", default_address_size=8
        )
        for name in ("debug_info", "debug_abbrev", "debug_loc"):
            data = self._assemble(self._bodies.get(name, ""))
            arguments[f"{name}_sec"] = DebugSectionDescriptor(
                io.BytesIO(data), name, 0, len(data), 0
            )
        return DWARFInfo(**arguments)

    def _assemble(self, body: str) -> bytes:
        data = bytearray()
        for bits, values in re.findall(r"^\s*\.b(\d+)\s+([^/\n]+)", body, re.MULTILINE):
            for value in values.split(","):
                number = self._evaluate(value.strip()) % (1 << int(bits))
                data += number.to_bytes(int(bits) // 8, "little")
        return bytes(data)

    def _evaluate(self, value: str) -> int:
        if value[0].isdigit() or value[0] == "-":
            return int(value, 0)
        if value.startswith(".debug_"):  # an offset into another section
            return int(value.partition("+")[2] or 0)
        self.symbols.append(value)
        return len(self.symbols) - 1
