"""Encoding detection, and transcoding of text files to UTF-8 with LF line endings."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from dbcascade.io.raw_table import open_binary
from dbcascade.utils.errors import InputError

# The encodings that spreadsheets write. A few accented letters would fit a dozen others too.
_CANDIDATE_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1252", "cp1250", "cp1251", "gb18030", "big5hkscs", "cp932"),
]
_PRIOR_ODDS: dict[str | None, float] = {"cp1252": 1.75}  # Western text wins a close call
_CHUNK_BYTES = 2**20
_MAX_SAMPLE_CHUNKS = 4
_MAX_SAMPLE_CELLS = 2000
_MAX_EXAMPLE_LENGTH = 40
# The four-byte characters of GB18030 contain ASCII digits.
_WORD_PATTERN = re.compile(rb"(?:(?:[\x81-\xfe]\d){2}|[\x40-\xff])+")
_ENCODING_REMEDY = "set encoding to the file's encoding, such as cp1252, cp1251, gbk or shift_jis"


class TextFile:
    """A text file, optionally gzipped, that can be read any number of times.

    If `encoding` is None, it is detected when the first non-ASCII byte is read, at any offset. The
    result is `training_encoding`, if that is set, unless the file is UTF.
    """

    def __init__(
        self, path: Path, encoding: str | None, training_encoding: str | None = None
    ) -> None:
        self.path = path
        self.encoding = encoding
        self._training_encoding = training_encoding
        self.messages: list[str] = []

    def get_legacy_encoding(self) -> str | None:
        """Return the encoding of the text that was read so far, or None for ASCII and UTF."""
        return None if (self.encoding or "utf").startswith("utf") else self.encoding

    def iter_chunks(self, chunk_bytes: int = _CHUNK_BYTES) -> Iterator[bytes]:
        """Yield UTF-8 chunks of about `chunk_bytes` bytes that each end with a newline."""
        partial_line = b""
        for data in self._iter_utf8_chunks(chunk_bytes):
            data = partial_line + data
            end = data.rfind(b"\n") + 1
            partial_line = data[end:]
            if end:
                yield data[:end]
        if partial_line:
            yield partial_line + b"\n"

    def iter_lines(self) -> Iterator[str]:
        """Yield the lines without their line endings."""
        for chunk in self.iter_chunks():
            yield from chunk.decode().split("\n")[:-1]

    def _iter_utf8_chunks(self, chunk_bytes: int) -> Iterator[bytes]:
        decoder = None
        newline_decoder = io.IncrementalNewlineDecoder(None, translate=True)
        has_carriage_returns = False
        for data in self._iter_raw_chunks(chunk_bytes):
            if decoder is None and (self.encoding or not data.isascii() or b"\0" in data):
                self.encoding = self.encoding or self._detect_encoding()
                decoder = codecs.getincrementaldecoder(self.encoding)()
            has_carriage_returns = has_carriage_returns or b"\r" in data
            if decoder is None and not has_carriage_returns:
                yield data
                continue
            is_final = not data
            try:
                text = decoder.decode(data, final=is_final) if decoder else data.decode()
            except UnicodeError:
                raise InputError(
                    f"the file is not valid {self.encoding} text; {_ENCODING_REMEDY}"
                ) from None
            yield newline_decoder.decode(text, final=is_final).replace("\ufeff", "").encode()

    def _iter_raw_chunks(self, chunk_bytes: int) -> Iterator[bytes]:
        """Yield undecoded chunks that end at a newline where possible, then one empty chunk."""
        with open_binary(self.path) as stream:
            while data := stream.read(chunk_bytes):
                yield data + stream.readline(chunk_bytes)
        yield b""

    def _detect_encoding(self) -> str:
        """Detect the encoding, and add a message with an example unless the encoding is UTF."""
        import chardet

        non_ascii_cells = self._sample_non_ascii_cells()
        first_chunk = next(self._iter_raw_chunks(_CHUNK_BYTES))
        if b"\0" in first_chunk:  # UTF-16 cannot be split into words, and needs an even length
            sample = first_chunk[: len(first_chunk) // 2 * 2]
        else:  # digits and duplicates would outweigh the few informative letters
            words = _WORD_PATTERN.findall(b" ".join(non_ascii_cells))
            sample = b" ".join(dict.fromkeys(word for word in words if not word.isascii())) + b"\n"
        results = chardet.detect_all(
            sample,
            ignore_threshold=True,
            include_encodings=_CANDIDATE_ENCODINGS,
            compat_names=False,
        )
        encoding = max(
            results,
            key=lambda result: result["confidence"] * _PRIOR_ODDS.get(result["encoding"], 1),
        )["encoding"]
        if encoding is None:
            raise InputError(f"the file is not text in a common encoding; {_ENCODING_REMEDY}")
        if non_ascii_cells and not encoding.startswith("utf"):
            encoding = self._training_encoding or encoding
            example = non_ascii_cells[0].decode(encoding, errors="replace").strip()
            self.messages.append(
                f"read the file as {encoding} text, in which one cell is "
                f"{example[:_MAX_EXAMPLE_LENGTH]!r}; if that is wrong, {_ENCODING_REMEDY}"
            )
        return encoding

    def _sample_non_ascii_cells(self) -> list[bytes]:
        """Return the first unique cells that contain non-ASCII bytes."""
        unique_cells: dict[bytes, None] = {}
        chunks = (data for data in self._iter_raw_chunks(_CHUNK_BYTES) if not data.isascii())
        for data in islice(chunks, _MAX_SAMPLE_CHUNKS):
            fields = re.split(rb'[,;\t"\r\n]', data)
            unique_cells.update(dict.fromkeys(field for field in fields if not field.isascii()))
        return list(unique_cells)[:_MAX_SAMPLE_CELLS]
