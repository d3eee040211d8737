"""libsvm's C-SVC on a precomputed kernel.

The library is called directly. Its Python wrapper takes longer to convert a Gram matrix than libsvm takes to
train on it, and imports scipy.sparse. The structures follow svm.h of version 3.37.
"""
import ctypes
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from libc.stdint cimport int64_t

cdef struct Node:
    int index
    double value

cdef struct Problem:
    int count
    double* labels
    Node** rows

cdef struct Parameters:
    int svm_type, kernel_type, degree
    double gamma, coef0, cache_size, eps, C
    int weights
    int* weight_labels
    double* weight
    double nu, p
    int shrinking, probability

cdef struct Model:
    Parameters parameters
    int classes, count
    Node** vectors
    double** coefficients
    double* rho
    double* probability_a
    double* probability_b
    double* density_marks
    int* indices
    int* labels
    int* counts
    int free_vectors

cdef enum:
    C_SVC = 0
    PRECOMPUTED = 4

ctypedef void (*Printer)(const char*) noexcept nogil
ctypedef void (*SetPrinter)(Printer) noexcept nogil
ctypedef Model* (*Train)(const Problem*, const Parameters*) noexcept nogil
ctypedef void (*Release)(Model**) noexcept nogil
ctypedef void (*SetThreads)(int) noexcept nogil

_library = ctypes.CDLL(str(next(Path(find_spec("libsvm").origin).parent.glob("clib.*"))))
SIZES = {"svm_node": sizeof(Node), "svm_problem": sizeof(Problem), "svm_parameter": sizeof(Parameters),
         "svm_model": sizeof(Model)}


cdef size_t _address(name):
    return ctypes.cast(getattr(_library, name), ctypes.c_void_p).value if hasattr(_library, name) else 0


cdef void _quiet(const char* text) noexcept nogil:
    pass


cdef Train _train = <Train>_address("svm_train")
cdef Release _release = <Release>_address("svm_free_and_destroy_model")
cdef SetThreads _set_threads = <SetThreads>_address("omp_set_num_threads")
(<SetPrinter>_address("svm_set_print_string_function"))(_quiet)


cdef class Solver:
    """A kernel between some positives and a subset of the impostors, summed over kernels and then solved."""

    cdef double[:, ::1] storage
    cdef Node* nodes
    cdef const int64_t[::1] subset
    cdef Py_ssize_t positives, count
    cdef bint empty

    def __init__(self, Py_ssize_t positives, const int64_t[::1] subset):
        if positives < 1 or not subset.shape[0]:
            raise ValueError("an SVM needs both classes")
        self.positives, self.subset, self.count, self.empty = positives, subset, positives + subset.shape[0], True
        # A row is its serial number from 1, its kernel values, and an end mark.
        self.storage = np.empty((self.count * (self.count + 2), 2))
        self.nodes = <Node*>&self.storage[0, 0]

    cdef inline void _put(self, Node* row, Py_ssize_t column, double value) noexcept nogil:
        row[column + 1] = Node(column + 1, value if self.empty else row[column + 1].value + value)

    def add(self, const float[:, :] own, const float[:, :] cross, const float[:, ::1] gram, double weight):
        cdef Py_ssize_t p = self.positives, i, j
        if not (own.shape[0] == own.shape[1] == cross.shape[0] == p and cross.shape[1] == gram.shape[0] == gram.shape[1]
                and 0 <= np.min(self.subset) and np.max(self.subset) < gram.shape[0]):
            raise ValueError("the parts of the kernel differ in shape")
        cdef Node* row
        cdef const float* source
        with nogil:
            for i in range(self.count):
                row = self.nodes + i * (self.count + 2)
                row[0], row[self.count + 1] = Node(0, i + 1), Node(-1, 0)
                for j in range(p):
                    self._put(row, j, weight * (own[i, j] if i < p else cross[j, self.subset[i - p]]))
                if i < p:
                    for j in range(p, self.count):
                        self._put(row, j, weight * cross[i, self.subset[j - p]])
                else:
                    source = &gram[self.subset[i - p], 0]
                    for j in range(p, self.count):
                        self._put(row, j, weight * source[self.subset[j - p]])
        self.empty = False

    def solve(self, double cost, double positive_cost, double tolerance):
        """Return α·y for the positives and then the subset, and the bias."""
        if self.empty or not (cost > 0 and positive_cost > 0 and tolerance > 0):
            raise ValueError("there is no kernel, or a cost is not positive")
        result = np.zeros(self.count)
        cdef double[::1] coefficients = result, labels = np.where(np.arange(self.count) < self.positives, 1.0, -1.0)
        cdef size_t[::1] rows = <size_t>self.nodes + np.arange(self.count, dtype=np.uintp) * (
            (self.count + 2) * sizeof(Node))
        cdef int positive = 1, k
        cdef double ratio = positive_cost / cost, bias
        cdef Problem problem = Problem(self.count, &labels[0], <Node**>&rows[0])
        cdef Parameters parameters = Parameters(C_SVC, PRECOMPUTED, 0, 0, 0, 256, tolerance, cost, 1, &positive, &ratio,
                                                0, 0, 0, 0)
        cdef Model* model
        with nogil:
            # OpenMP's setting belongs to the calling thread. More than one makes libsvm far slower on a busy machine.
            if _set_threads != NULL:
                _set_threads(1)
            model = _train(&problem, &parameters)
            for k in range(model.count):
                coefficients[model.indices[k] - 1] = model.coefficients[0][k]
            bias = -model.rho[0]
            _release(&model)
        return result, bias
