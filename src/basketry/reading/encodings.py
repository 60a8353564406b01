"""Bytes to UTF-8: one call names the encoding, and one decoder turns it."""

import codecs
import re
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

import polars as pl

from basketry.errors import BasketryError
from basketry.reading.files import File
from basketry.reading.phrases import listed

# What chardet may answer, and the decoder for it. A few accents do not tell the code pages of the
# last row from Windows-1252. As candidates they draw Western text away from Russian and Chinese.
_DECODERS = {
    **{name: name for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")},
    **{"ascii": "utf-8", "utf-8": "utf-8", "cp1251": "cp1251", "gb18030": "gb18030"},
    **dict.fromkeys(("cp1252", "cp1250", "cp1254", "big5hkscs"), "cp1252"),
}
_SEARCHED_BLOCKS, _EVIDENCE_BYTES, _LEAD_BYTES = 16, 1 << 17, 1 << 6
_MORE_THAN_ASCII = re.compile(rb"[\0\x80-\xff]")
_EXAMPLES = 3
_NOT_ASCII = bytes(range(0x80, 0x100))


def as_utf8(file: File, encoding: str | None) -> File:
    """The same text in UTF-8, with no byte-order mark."""
    encoding = encoding or _detected(file)
    decoder = codecs.lookup(encoding).name
    if decoder.startswith("utf-8"):
        start = len(codecs.BOM_UTF8) * file.start.startswith(codecs.BOM_UTF8)
        return _from(file, start)
    texts = codecs.iterdecode(file.blocks(), decoder)
    try:
        first = next(texts, "").removeprefix("\ufeff")
        return replace(file.holding(map(str.encode, chain([first], texts))), encoding=encoding)
    except UnicodeError:
        raise undecodable(file.name, encoding) from None


def guess_note(file: File, names: pl.Series) -> str:
    """Say which code page was taken, with a few of these names as they came out."""
    examples = names.filter(names.str.contains(r"[^\x00-\x7f]")).unique().sort()[:_EXAMPLES]
    shown = f", which gives names such as {listed(examples.to_list())}" if len(examples) else ""
    return f"Read {file.name} as {file.encoding}{shown}. If names look wrong, give `encoding`."


def undecodable(name: str, encoding: str = "UTF-8") -> BasketryError:
    return BasketryError(
        f"Part of {name} is not {encoding} text. Give its `encoding`, or save it again as UTF-8."
    )


def _detected(file: File) -> str:
    if not (evidence := _evidence(file)):
        return "utf-8"
    import chardet

    # chardet can raise RuntimeError where no candidate fits.
    with suppress(RuntimeError):
        found = chardet.detect(evidence, include_encodings=_DECODERS, compat_names=False)
        if found["encoding"]:
            return _DECODERS[found["encoding"]]
    raise BasketryError(
        f"{file.name} is not text, Parquet, Excel, zip or gzip. If it is text, give its `encoding`."
    )


def _evidence(file: File) -> bytes:
    """The text round the first byte that is more than ASCII, since chardet weighs only a start."""
    start = 0
    if file.start.translate(None, b" \t\r\n:-").isdigit():
        return b""  # FIMI's and SPMF's files hold numbers alone.
    for block in islice(file.blocks(), _SEARCHED_BLOCKS):
        if not block.isascii() or b"\0" in block:
            first = next(_MORE_THAN_ASCII.finditer(block)).start()
            start += first - first % _LEAD_BYTES
            text = file.read(start, start + _EVIDENCE_BYTES)
            # Half a character at the end would rule out the right encoding.
            return text if len(text) < _EVIDENCE_BYTES else text.rstrip(_NOT_ASCII)
        start += len(block)
    return b""


def _from(file: File, skipped: int) -> File:
    def read(start: int, stop: int) -> bytes:
        return file.read(start + skipped, stop + skipped)

    return replace(file, size=file.size - skipped, read=read, path=None) if skipped else file
