"""Splitting millions of short lines, with each distinct word stored once."""
from array import array

from cpython cimport array as arrays
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_GET_SIZE
from cpython.conversion cimport PyOS_string_to_double
from libc.math cimport NAN
from libc.stdint cimport uint64_t
from libc.string cimport memchr, memcmp, memcpy

ctypedef const unsigned char* Text

cdef enum:
    SPACE = 1
    TAB = 2
    COMMA = 4
    SEMICOLON = 8
    ODD = 16

cdef unsigned char[256] KINDS
cdef double[16] TENS
KINDS[:] = [ODD * (byte < 32) for byte in range(256)]
KINDS[32], KINDS[9], KINDS[44], KINDS[59] = SPACE, TAB, COMMA, SEMICOLON
# A quote, and the first bytes of Unicode's other spaces and of a byte-order mark.
for byte in (34, 0xC2, 0xE1, 0xE2, 0xE3, 0xEF):
    KINDS[byte] = ODD
TENS[:] = [10**power for power in range(16)]


cdef inline unsigned int _hash(Text word, Py_ssize_t length) noexcept:
    cdef uint64_t value = length, piece = 0
    cdef Py_ssize_t k = 0
    while k + 8 <= length:
        memcpy(&piece, word + k, 8)
        value = (value ^ piece) * 0x9E3779B97F4A7C15ULL
        value ^= value >> 32
        k += 8
    piece = 0
    while k < length:
        piece = piece << 8 | word[k]
        k += 1
    return ((value ^ piece) * 0x9E3779B97F4A7C15ULL) >> 32


cdef double _decimal(Text place, Text end) except? -1:
    """Return the value of digits with at most a minus sign and a point, or NaN for any other word."""
    cdef Text start = place, point = NULL
    cdef uint64_t whole = 0
    cdef Py_ssize_t digits = 0
    cdef char* parsed
    place += place[0] == 45
    while place < end:
        if 48 <= place[0] <= 57:
            whole, digits = 10 * whole + (place[0] - 48), digits + 1
        elif place[0] == 46 and point == NULL:
            point = place
        else:
            return NAN
        place += 1
    if digits == 0:
        return NAN
    if digits > 15:
        return PyOS_string_to_double(<const char*>start, &parsed, NULL)
    # Both numbers are exact, so their quotient is correctly rounded.
    return (-1.0 if start[0] == 45 else 1.0) * whole / TENS[0 if point == NULL else end - point - 1]


cdef inline bint _has_empty_field(Text place, Text end, unsigned char separator) noexcept:
    cdef unsigned char found = (place[0] == separator) | ((end - 1)[0] == separator)
    cdef Py_ssize_t k
    for k in range(end - place - 1):
        found |= (place[k] == separator) & (place[k + 1] == separator)
    return found


cdef inline int _append(arrays.array items, void* item, Py_ssize_t size) except -1:
    cdef Py_ssize_t count = len(items)
    arrays.resize_smart(items, count + 1)
    memcpy(items.data.as_chars + count * size, item, size)
    return 0


cdef class Splitter:
    """Collects rows as codes into `words`. Field `number_column` of each row goes to `numbers` instead.

    A line with one kind of separator and nothing odd is split here. Others go through `split` and `to_number`.
    """

    cdef readonly arrays.array codes, lengths, lines, numbers
    cdef list spellings
    # An open hash table of codes, -1 where free, that is never over half full.
    cdef arrays.array table
    cdef Py_ssize_t number_column, line, skipped_line
    cdef object split, to_number

    def __init__(self, split, to_number, Py_ssize_t number_column, Py_ssize_t skipped_line):
        self.split, self.to_number, self.number_column, self.skipped_line = split, to_number, number_column, skipped_line
        self.spellings, self.table = [], array("i", [-1]) * 64
        self.codes, self.lengths, self.lines, self.numbers = array("i"), array("i"), array("i"), array("d")

    @property
    def words(self):
        return [each.decode() for each in self.spellings]

    cdef inline int* _slot(self, Text word, Py_ssize_t length):
        cdef size_t mask = len(self.table) - 1, place = _hash(word, length) & mask
        cdef int* table = self.table.data.as_ints
        while table[place] >= 0:
            known = self.spellings[table[place]]
            if PyBytes_GET_SIZE(known) == length and memcmp(PyBytes_AS_STRING(known), word, length) == 0:
                break
            place = (place + 1) & mask
        return table + place

    cdef int _code(self, Text word, Py_ssize_t length) except -1:
        cdef int* slot = self._slot(word, length)
        cdef int code = slot[0]
        cdef bytes known
        if code < 0:
            code = slot[0] = len(self.spellings)
            self.spellings.append(word[:length])
            if 2 * len(self.spellings) > len(self.table):
                self.table = array("i", [-1]) * (2 * len(self.table))
                for index, known in enumerate(self.spellings):
                    self._slot(known, len(known))[0] = index
        return code

    cdef int _end_row(self, int length, double number) except -1:
        cdef int line = self.line
        if length:
            _append(self.lengths, &length, sizeof(int))
            _append(self.lines, &line, sizeof(int))
            if self.number_column >= 0:
                _append(self.numbers, &number, sizeof(double))
        return 0

    cdef int _add_unusual(self, str line) except -1:
        cdef bytes word
        fields = self.split(line)
        for column, field in enumerate(fields):
            word = field.encode()
            self.codes.append(-1 if column == self.number_column else self._code(word, len(word)))
        number = self.to_number(fields[self.number_column]) if 0 <= self.number_column < len(fields) else NAN
        return self._end_row(len(fields), number)

    cdef int _add_plain(self, Text place, Text end, unsigned char separator) except -1:
        cdef Text stop
        cdef int column = 0, code
        cdef double number = NAN
        while place < end:
            stop = <Text>memchr(place, separator, end - place)
            if stop == NULL:
                stop = end
            if stop > place:
                if column == self.number_column:
                    code, number = -1, _decimal(place, stop)
                    if number != number:
                        number = self.to_number(place[: stop - place].decode())
                else:
                    code = self._code(place, stop - place)
                _append(self.codes, &code, sizeof(int))
                column += 1
            place = stop + 1
        return self._end_row(column, number)

    def feed(self, bytes text):
        """Add whole lines of UTF-8."""
        cdef Text place = text, end
        cdef Text stop = place + len(text)
        cdef unsigned char kinds, separator
        while place < stop:
            self.line += 1
            end, kinds = place, 0
            while end < stop and end[0] != 10:
                kinds |= KINDS[end[0]]
                end += 1
            separator = 9 if kinds == TAB else 44 if kinds == COMMA else 59 if kinds == SEMICOLON else 32
            if self.line == self.skipped_line:
                pass
            elif kinds <= SPACE or (separator != 32 and not _has_empty_field(place, end, separator)):
                self._add_plain(place, end, separator)
            else:
                self._add_unusual(place[: end - place].decode())
            place = end + 1
