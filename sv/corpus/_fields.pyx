"""Splitting millions of short lines, with each distinct word stored once."""
from array import array

from cpython cimport array as arrays
from cpython.unicode cimport PyUnicode_DecodeASCII
from libc.math cimport NAN
from libc.stdlib cimport strtod
from libc.string cimport memchr, memcmp

cdef enum:
    REMEMBERED = 4  # columns in which a word is first compared with the one above it


cdef class Splitter:
    """Collects rows as codes into `words`. Field `number_column` of each row goes to `numbers` instead.

    Plain lines are split here; those with quotes, commas or other scripts go through `split` and `to_number`.
    """

    cdef readonly dict words
    cdef readonly arrays.array codes, lengths, lines, numbers
    cdef Py_ssize_t number_column, line, skipped_line
    cdef object split, to_number

    def __init__(self, split, to_number, Py_ssize_t number_column, Py_ssize_t skipped_line):
        self.split, self.to_number, self.number_column, self.skipped_line = split, to_number, number_column, skipped_line
        self.words = {}
        self.codes, self.lengths, self.lines, self.numbers = array("i"), array("i"), array("i"), array("d")

    cdef int _code(self, str word) except -1:
        code = self.words.get(word)
        if code is None:
            code = self.words[word] = len(self.words)
        return code

    cdef _end_row(self, int length, double number):
        cdef int line = self.line
        if length:
            arrays.extend_buffer(self.lengths, <char*>&length, 1)
            arrays.extend_buffer(self.lines, <char*>&line, 1)
            if self.number_column >= 0:
                arrays.extend_buffer(self.numbers, <char*>&number, 1)

    cdef _add_unusual(self, str line):
        fields = self.split(line)
        for column, word in enumerate(fields):
            self.codes.append(-1 if column == self.number_column else self._code(word))
        number = self.to_number(fields[self.number_column]) if 0 <= self.number_column < len(fields) else NAN
        self._end_row(len(fields), number)

    def feed(self, bytes text):
        """Add whole lines of UTF-8."""
        cdef const unsigned char* place = text
        cdef const unsigned char* stop = place + len(text)
        cdef const unsigned char* end
        cdef const unsigned char* start
        cdef const unsigned char* above[REMEMBERED]
        cdef Py_ssize_t[REMEMBERED] above_length
        cdef int[REMEMBERED] above_code
        cdef char* parsed
        cdef unsigned char unusual, byte
        cdef int column, code
        cdef Py_ssize_t k
        cdef double number
        for column in range(REMEMBERED):
            above_length[column] = 0
        while place < stop:
            self.line += 1
            end = <const unsigned char*>memchr(place, 10, stop - place)
            if end == NULL:
                end = stop
            unusual = 0
            for k in range(end - place):
                byte = place[k]
                unusual |= (byte > 127) | (byte == 44) | (byte == 59) | (byte == 34) | ((byte < 32) & (byte != 9))
            if self.line == self.skipped_line:
                pass
            elif unusual:
                self._add_unusual(place[: end - place].decode())
            else:
                column, number = 0, NAN
                while True:
                    while place < end and place[0] <= 32:
                        place += 1
                    if place == end:
                        break
                    start = place
                    while place < end and place[0] > 32:
                        place += 1
                    if column == self.number_column:
                        code, number = -1, strtod(<const char*>start, &parsed)
                        if <const unsigned char*>parsed != place:
                            number = self.to_number(start[: place - start].decode())
                    elif (column < REMEMBERED and above_length[column] == place - start
                          and memcmp(above[column], start, place - start) == 0):
                        code = above_code[column]
                    else:
                        code = self._code(PyUnicode_DecodeASCII(<char*>start, place - start, NULL))
                        if column < REMEMBERED:
                            above[column], above_length[column], above_code[column] = start, place - start, code
                    arrays.extend_buffer(self.codes, <char*>&code, 1)
                    column += 1
                self._end_row(column, number)
            place = end + 1
