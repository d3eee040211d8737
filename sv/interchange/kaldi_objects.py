"""Kaldi's matrices, vectors and diagonal GMMs, in binary and as text."""

import io
import re
import struct
from typing import IO

import numpy as np

from sv.arrays import FloatArray
from sv.interchange.streams import PIECE, Malformed, array, exactly

BINARY = b"\0B"
LONGEST_TOKEN = 4096
LONGEST_TEXT = 2**28
_WORD = re.compile(rb"\s*+(\S{1,64})\s")
# A column of a compressed matrix maps its bytes linearly between four percentiles, which lie at these codes.
_KNOTS = np.array([0, 64, 192, 255])
_SHARES = np.array([np.interp(np.arange(256), _KNOTS, row) for row in np.eye(4)], np.float32)


def token(file: io.BufferedReader) -> bytes:
    """Read a word and the one separator after it. At the end of the file the word is empty."""
    if whole := _WORD.match(file.peek(1)):
        file.read(whole.end())
        return whole[1]
    while (ahead := file.peek(1))[:1].isspace():
        file.read(len(ahead) - len(ahead.lstrip()))
    word = b""
    while (ahead := file.peek(1)) and not ahead[:1].isspace():
        word += file.read(len(ahead[:64].split(None, 1)[0]))
        if len(word) > LONGEST_TOKEN:
            raise Malformed(f"it has a word of over {LONGEST_TOKEN} bytes")
    file.read(1)
    return word


def is_binary(file: io.BufferedReader) -> bool:
    """Read the mark that starts a binary object, if it is there."""
    return file.peek(1)[:1] == BINARY[:1] and exactly(file, 2) == BINARY


def _size(file: IO[bytes]) -> int:
    width, size = struct.unpack("<bi", exactly(file, 5))
    if width != 4:
        raise Malformed("a size is not a 4-byte integer")
    return int(size)


def _expand(file: IO[bytes], form: bytes) -> FloatArray:
    least, span, rows, columns = struct.unpack("<ffii", exactly(file, 16))
    if not rows or not columns:
        return np.zeros((0, 0))
    if form == b"CM3":
        return least + array(file, "u1", rows, columns) * np.float32(span / 255)
    if form == b"CM2":
        return least + array(file, "<u2", rows, columns) * np.float32(span / 65535)
    percentiles = least + array(file, "<u2", columns, 4) * np.float32(span / 65535)
    codes = array(file, "u1", columns, rows)
    if rows < 256:
        return np.einsum("ck,kcr->rc", percentiles, _SHARES[:, codes])
    return (percentiles @ _SHARES).take(codes + 256 * np.arange(columns)[:, None]).T


def _read_text(file: io.BufferedReader) -> FloatArray:
    pieces: list[bytes] = []
    held = 0
    while not pieces or not pieces[-1].endswith(b"]"):
        ahead = file.peek(PIECE)
        pieces.append(file.read(ahead.find(b"]") + 1 or len(ahead)))
        started = held or pieces[-1].strip()
        if not ahead or held > LONGEST_TEXT or (not held and started and not pieces[-1].lstrip().startswith(b"[")):
            raise Malformed("it holds no matrix or vector of real numbers, in binary or between [ and ]")
        held += len(pieces[-1]) if started else 0
    body = b"".join(pieces).strip()[1:-1].replace(b";", b"\n")
    if not body.strip():
        return np.zeros((0, 0))
    try:
        values = np.loadtxt(body.decode("ascii").splitlines(), comments=None, ndmin=2)
    except ValueError:
        raise Malformed("its rows differ in length, or hold something that is not a number") from None
    return values if b"\n" in body else values[0]


def read_array(file: io.BufferedReader, binary: bool) -> FloatArray:
    """Read a vector or a matrix, in either precision or compressed."""
    if not binary:
        return _read_text(file)
    form = token(file)
    if form in (b"CM", b"CM2", b"CM3"):
        with np.errstate(all="ignore"):
            return _expand(file, form)
    if form not in (b"FM", b"DM", b"FV", b"DV"):
        raise Malformed("it holds no matrix or vector of real numbers")
    shape = [_size(file) for _ in range(2 if form.endswith(b"M") else 1)]
    return array(file, "<f4" if form.startswith(b"F") else "<f8", *shape)


def encode(values: FloatArray, binary: bool) -> bytes:
    """Return a vector or a matrix in single precision."""
    if binary:
        sizes = b"".join(struct.pack("<bi", 4, length) for length in values.shape)
        return (b"FM " if values.ndim == 2 else b"FV ") + sizes + values.astype("<f4").tobytes()
    row = "%.9g " * values.shape[-1]
    rows = f"\n  {row}" * len(values) if values.ndim == 2 else f" {row}"
    return f" [{rows % tuple(values.ravel().tolist())}]\n".encode()


def compress(matrix: FloatArray) -> bytes:
    """Return a matrix at about a byte a value or, as Kaldi does for 8 rows or fewer, at two."""
    least = float(matrix.min())
    span = float(np.float32(float(matrix.max()) - least)) or 1 + abs(least)
    header, steps = struct.pack("<ffii", least, span, *matrix.shape), (matrix.astype(np.float64) - least) / span * 65535
    if len(matrix) <= 8:
        return b"CM2 " + header + np.rint(steps).astype("<u2").tobytes()
    quarter, rising = len(matrix) // 4, np.arange(4)
    knots = np.rint(np.sort(steps.T)[:, [0, quarter, 3 * quarter, -1]])
    knots = np.minimum(np.maximum.accumulate(knots - rising, axis=1), 65532) + rising
    codes = np.array([np.interp(column, own, _KNOTS) for column, own in zip(steps.T, knots, strict=True)])
    return b"CM " + header + knots.astype("<u2").tobytes() + np.rint(codes).astype("u1").tobytes()


def read_diagonal_gmm(file: io.BufferedReader) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the weights, means and variances of a DiagGmm."""
    binary = is_binary(file)
    if (start := token(file)) not in (b"<DiagGMM>", b"<DiagGMMBegin>"):
        full = " (convert a full-covariance one with fgmm-global-to-gmm)" if start.startswith(b"<FullGMM") else ""
        raise Malformed(f"it is not a diagonal GMM{full}")
    parts = {}
    while (name := token(file)) in (b"<GCONSTS>", b"<WEIGHTS>", b"<MEANS_INVVARS>", b"<INV_VARS>"):
        with np.errstate(invalid="ignore"):
            parts[name] = read_array(file, binary).astype(np.float64)
    weights, scaled, precisions = (parts.get(key) for key in (b"<WEIGHTS>", b"<MEANS_INVVARS>", b"<INV_VARS>"))
    if name not in (b"</DiagGMM>", b"<DiagGMMEnd>") or weights is None or scaled is None or precisions is None:
        raise Malformed("the GMM lacks a part, or its end")
    if scaled.ndim != 2 or not scaled.size or scaled.shape != precisions.shape or weights.shape != scaled.shape[:1]:
        raise Malformed("the GMM's weights, means and variances differ in shape")
    with np.errstate(all="ignore"):
        means, variances = scaled / precisions, 1 / precisions
        fit = np.abs(means).max() < 1e15 and 1e-30 <= variances.min() <= variances.max() < 1e30
        if not (fit and weights.min() >= 0 and abs(weights.sum() - 1) <= 1e-2):
            raise Malformed("the GMM needs finite means, variances above 0, and weights from 0 up that sum to 1")
    return weights, means, variances


def encode_diagonal_gmm(weights: FloatArray, means: FloatArray, variances: FloatArray, binary: bool) -> bytes:
    with np.errstate(divide="ignore"):
        constants = np.log(weights) - 0.5 * (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=1)
    parts = {"GCONSTS": constants, "WEIGHTS": weights, "MEANS_INVVARS": means / variances, "INV_VARS": 1 / variances}
    body = b"".join(f"<{name}> ".encode() + encode(values, binary) for name, values in parts.items())
    return BINARY * binary + b"<DiagGMM> " + body + b"</DiagGMM> "
