"""TFRecord framing: length, its checksum, data, its checksum."""

import struct

import google_crc32c

_LENGTH = struct.Struct("<Q")
_HEAD, _TAIL = 12, 4


def _checksum(data: bytes) -> bytes:
    """TFRecord's masked CRC32C."""
    crc = google_crc32c.value(data)
    return struct.pack("<I", (((crc >> 15) | (crc << 17)) + 0xA282EAD8) & 0xFFFFFFFF)


def frame(data: bytes) -> bytes:
    length = _LENGTH.pack(len(data))
    return length + _checksum(length) + data + _checksum(data)


def unframe(framed: bytes) -> bytes:
    """The data of one whole record. Raises ``ValueError`` if any byte has changed."""
    data = framed[_HEAD:-_TAIL]
    if frame(data) != framed:
        raise ValueError("wrong checksum")
    return data
