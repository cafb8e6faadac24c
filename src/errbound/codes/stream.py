"""A range coder's bytes: symbols go in with their probabilities, and come out with the same.

Probabilities are held to 24 bits, so no symbol costs more than that. A checksum of what was
sent ends the message, since a range decoder turns any bytes into some symbols.
"""

import zlib
from functools import cache
from typing import Any

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.codes.lengths import rissanen_bits
from errbound.errors import InputError

_MOST_DIGITS = 40


def damaged() -> InputError:
    return InputError(
        "the message does not decode: it is damaged, or these are not the inputs that it was "
        "encoded with; pass the same inputs, in the same order, to the matching decoder"
    )


class Writer:
    """A range encoder that keeps a checksum of the symbols written."""

    def __init__(self) -> None:
        self._coder = _streams().queue.RangeEncoder()
        self._checksum = 0

    def symbols(self, symbols: Any, probabilities: Any) -> None:
        """Write symbols from one distribution, or from one row of `probabilities` each."""
        sent = np.asarray(symbols, dtype=np.int32)
        shares = np.asarray(probabilities, dtype=float)
        if len(sent) and shares.shape[-1] > 1:
            if shares.ndim == 1:
                self._coder.encode(sent, _fixed_model(shares))
            else:
                self._coder.encode(sent, _model_family(), np.ascontiguousarray(shares))
        self._checksum = zlib.crc32(sent.astype("<i4").tobytes(), self._checksum)

    def digits(self, number: int, width: int) -> None:
        self.symbols([number >> place & 1 for place in range(width)], [0.5, 0.5])

    def integer(self, number: int) -> None:
        """Write an integer of at least 1: how many binary digits follow its first, then those."""
        width = number.bit_length() - 1
        self.symbols([width], _widths())
        self.digits(number, width)

    def finish(self) -> bytes:
        words = self._coder.get_compressed().astype("<u4")
        return bytes(words.tobytes()) + self._checksum.to_bytes(4, "little")


class Reader:
    """A range decoder for what `Writer` wrote. Trust nothing that it returns before `finish`."""

    def __init__(self, message: bytes) -> None:
        if not isinstance(message, bytes | bytearray | memoryview):
            raise InputError(f"the message must be bytes, not {type(message).__name__}")
        message = bytes(message)
        if not message or len(message) % 4:
            raise damaged()
        words = np.frombuffer(message, dtype="<u4").astype(np.uint32)
        self._coder = _streams().queue.RangeDecoder(words[:-1])
        self._checksum = 0
        self._expected = int(words[-1])

    def symbols(self, number: int, probabilities: Any) -> Ints:
        shares = np.asarray(probabilities, dtype=float)
        received = np.zeros(number, dtype=np.int32)
        if number and shares.shape[-1] > 1:
            try:
                if shares.ndim == 1:
                    received = self._coder.decode(_fixed_model(shares), number)
                else:
                    received = self._coder.decode(_model_family(), np.ascontiguousarray(shares))
            except (AssertionError, ValueError):  # the words are no message under this model
                raise damaged() from None
        self._checksum = zlib.crc32(received.astype("<i4").tobytes(), self._checksum)
        return received.astype(np.intp)

    def digits(self, width: int) -> int:
        return sum(int(bit) << place for place, bit in enumerate(self.symbols(width, [0.5, 0.5])))

    def integer(self, most: int) -> int:
        width = int(self.symbols(1, _widths())[0])
        number = (1 << width) + self.digits(width)
        if number > most:
            raise damaged()
        return number

    def finish(self) -> None:
        if self._checksum != self._expected:
            raise damaged()


def _streams() -> Any:
    import constriction

    return constriction.stream


def _fixed_model(shares: Floats) -> Any:
    """Return the coder's model for symbols that share one distribution."""
    return _streams().model.Categorical(np.ascontiguousarray(shares), perfect=False)


def _model_family() -> Any:
    """Return the coder's model for symbols that each come with a row of probabilities."""
    return _streams().model.Categorical(perfect=False)


@cache
def _widths() -> Floats:
    """Give the integers of each width the mass that Rissanen's code would, to within a bit."""
    return np.array([2.0 ** (w - rissanen_bits(3 << w >> 1)) for w in range(_MOST_DIGITS)])
