"""Finding a kernel or a variable by the name that a user writes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from smemlab.compiler import demangle, same_name, user_name
from smemlab.errors import UnknownNameError

_MOST_LISTED = 20


def kernel_names(symbols: Iterable[str]) -> dict[str, str]:
    """Each symbol's name, with its parameter types only where overloads share the name."""
    names = {symbol: user_name(symbol) for symbol in symbols}
    uses = Counter(names.values())
    return {s: name if uses[name] == 1 else _with_parameters(s) for s, name in names.items()}


def find_symbol(wanted: str, names: Mapping[str, str], what: str) -> str | None:
    """The one symbol that `wanted` names. Namespaces and template arguments may be left out."""
    if wanted in names:
        return wanted
    for matches in (_is_exactly, _is_short_for):
        found = [symbol for symbol, name in names.items() if matches(wanted, symbol, name)]
        if len(found) == 1:
            return found[0]
        if found:
            candidates = _listed([names[symbol] for symbol in found])
            raise UnknownNameError(f"{wanted!r} could be any of these {what}s: {candidates}")
    return None


def unknown(wanted: str, names: Collection[str], what: str, file: str) -> str:
    import difflib

    if not names:
        return f"{file} has no {what} named {wanted!r}, nor any other"
    nearest = difflib.get_close_matches(wanted, names, n=1)
    guess = f" (did you mean {nearest[0]!r}?)" if nearest else ""
    return f"{file} has no {what} named {wanted!r}{guess}; it has {_listed(names)}"


def without_arguments(name: str) -> str:
    """Makes ns::k of ns::k<float>(float*)."""
    return name.partition("<")[0].partition("(")[0].strip()


def _is_exactly(wanted: str, symbol: str, name: str) -> bool:
    spelling = _with_parameters(symbol) if wanted.endswith(")") else user_name(symbol)
    return same_name(wanted, name) or same_name(wanted.removeprefix("::"), spelling)


def _is_short_for(wanted: str, _symbol: str, name: str) -> bool:
    scoped = without_arguments(name)
    arguments = name[len(scoped) :]
    scopes = scoped.split("::")
    tails = ["::".join(scopes[start:]) for start in range(len(scopes))]
    return any(wanted == tail or same_name(wanted, tail + arguments) for tail in tails)


def _with_parameters(symbol: str) -> str:
    signature = demangle(symbol)
    depth = 0
    for start in reversed(range(len(signature))):
        depth += {")": 1, "(": -1}.get(signature[start], 0)
        if depth == 0:
            return user_name(symbol) + (signature[start:] if signature.endswith(")") else "")
    return signature


def _listed(names: Collection[str]) -> str:
    shown = ", ".join(map(repr, list(names)[:_MOST_LISTED]))
    return shown if len(names) <= _MOST_LISTED else f"{shown} and {len(names) - _MOST_LISTED} more"
