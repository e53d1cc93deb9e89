"""An apostrophe keeps a spreadsheet from running text as a formula. Writing adds it, and reading drops it."""

import pyarrow as pa
import pyarrow.compute as pc

# Text that already looks guarded is guarded again, so that reading undoes exactly what writing did.
_FORMULA = r"'*(?:[\t\r\n]| *[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}])"


def guarded(text: pa.Array) -> pa.Array:
    risky = pc.match_substring_regex(text, f"^{_FORMULA}")
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, r"^-\d+(\.\d+)?$"))
    return pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text)


def unguarded(text: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pc.any(pc.starts_with(text, "'")).as_py():
        return text
    return pc.replace_substring_regex(text, f"^'({_FORMULA})", r"\1")
