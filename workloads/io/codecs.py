"""Streaming decompression of the codecs that Spark, Databricks and users apply to a file."""

import gzip
import struct
import zlib
from collections.abc import Iterator
from io import BufferedReader

import cramjam
import xxhash
import zstandard

from workloads.io.errors import InputError

CHUNK_BYTES = 1 << 16
MAX_BLOCK_BYTES = 1 << 26  # lz4-java stops at 32 MiB, and Spark's default is 32 KiB

_LZ4_MAGIC = b"LZ4Block"
_LZ4_HEADER = struct.Struct("<8sBIII")
_LZ4_CHECKSUM_SEED = 0x9747B28C
_SNAPPY_MAGIC = b"\x82SNAPPY\x00"
# A zstd decompressor cannot cap its output, and a byte may unpack to 32 KiB, so it gets small sips.
_ZSTD_SIP_BYTES = 2048
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "is an office document, not text",
    b"\xfd7zXZ": "is compressed with xz; unpack it first",
    b"BZh91AY": "is compressed with bzip2; unpack it first",
    b"PAR1": "is a Parquet file; export it as CSV",
}


class DamagedDataError(InputError):
    """The stream cannot be read any further. What came before the damage has been delivered."""


def unpack(file: BufferedReader) -> Iterator[bytes]:
    """Yield the content in pieces of bounded size, choosing the codec by the first bytes."""
    head = file.peek(8)[:8]
    for magic, cause in _UNSUPPORTED.items():
        if head.startswith(magic):
            raise DamagedDataError(cause)
    try:
        if head.startswith(zstandard.FRAME_HEADER) or head[1:4] == b"\x2a\x4d\x18":  # skippable
            yield from _zstd(file)
        elif head.startswith(b"\x1f\x8b"):
            with gzip.GzipFile(fileobj=file) as stream:
                yield from iter(lambda: stream.read1(CHUNK_BYTES), b"")
        elif head == _LZ4_MAGIC:
            yield from _lz4(file)
        elif head == _SNAPPY_MAGIC:
            yield from _snappy(file)
        elif head.startswith((b"ZV\x00", b"ZV\x01")):
            yield from _lzf(file)
        else:
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")
    except EOFError:
        raise DamagedDataError("the compressed data stops inside a block") from None
    except (gzip.BadGzipFile, zlib.error, zstandard.ZstdError, cramjam.DecompressionError) as error:
        raise _damaged(str(error)) from None


def _damaged(cause: str) -> DamagedDataError:
    return DamagedDataError(f"the compressed data is damaged ({cause})")


def _exactly(file: BufferedReader, count: int) -> bytes:
    _check_block_size(count)
    data = file.read(count)
    if len(data) < count:
        raise EOFError
    return data


def _check_block_size(count: int) -> None:
    if count > MAX_BLOCK_BYTES:
        raise _damaged(f"a block claims {count:,} bytes, and the limit is {MAX_BLOCK_BYTES:,}")


def _headers(file: BufferedReader, size: int) -> Iterator[bytes]:
    while header := file.read(size):
        if len(header) < size:
            raise EOFError
        yield header


def _zstd(file: BufferedReader) -> Iterator[bytes]:
    decompressor = zstandard.ZstdDecompressor()
    frame = None
    while data := file.read(_ZSTD_SIP_BYTES):
        while data:  # Spark ends a frame at every flush
            frame = frame or decompressor.decompressobj()
            yield frame.decompress(data)
            data, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
    if frame is not None:
        raise EOFError


def _lz4(file: BufferedReader) -> Iterator[bytes]:
    """lz4-java's block stream, which is not the LZ4 frame format."""
    for header in _headers(file, _LZ4_HEADER.size):
        magic, token, stored_size, size, checksum = _LZ4_HEADER.unpack(header)
        if magic != _LZ4_MAGIC or token >> 4 not in (1, 2):
            raise _damaged("no lz4 block starts here")
        _check_block_size(size)
        block = _exactly(file, stored_size)
        if size == 0:  # closes a stream; another may follow
            continue
        if token >> 4 == 2:
            block = bytes(cramjam.lz4.decompress_block(block, output_len=size))
        if xxhash.xxh32_intdigest(block, _LZ4_CHECKSUM_SEED) & 0x0FFFFFFF != checksum:
            raise _damaged("an lz4 block has the wrong checksum")
        yield block


def _snappy(file: BufferedReader) -> Iterator[bytes]:
    """snappy-java's stream, which is neither Snappy's own framing nor Hadoop's."""
    for header in _headers(file, 4):
        if header == _SNAPPY_MAGIC[:4]:
            _exactly(file, 12)  # the rest of the magic, and two version numbers
            continue
        block = _exactly(file, int.from_bytes(header))
        _check_block_size(cramjam.snappy.decompress_raw_len(block))
        yield bytes(cramjam.snappy.decompress_raw(block))


def _lzf(file: BufferedReader) -> Iterator[bytes]:
    """The chunks of compress-lzf, each stored or compressed."""
    for header in _headers(file, 5):
        stored_size = int.from_bytes(header[3:])
        if header.startswith(b"ZV\x00"):
            yield _exactly(file, stored_size)
        elif header.startswith(b"ZV\x01"):
            from workloads.io.lzf import expand  # numba is slow to import

            size = int.from_bytes(_exactly(file, 2))
            block = expand(_exactly(file, stored_size), size)
            if block is None:
                raise _damaged("an lzf chunk does not unpack to its stated size")
            yield block
        else:
            raise _damaged("no lzf chunk starts here")
