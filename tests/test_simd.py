import numba
import numpy as np

from spacy_nerfr.support import simd


@numba.njit
def apply_all(pair, out):
    a, b = simd.load(pair, 0), simd.load(pair, 8)
    simd.prefetch(pair, 0)
    simd.store(out, 0, simd.add(a, b))
    simd.store(out, 8, simd.subtract(a, b))
    simd.store(out, 16, simd.multiply(a, b))
    simd.store(out, 24, simd.divide(a, b))
    simd.store(out, 32, simd.maximum(a, b))
    simd.store(out, 40, simd.zero_below(a, b))
    simd.store(out, 48, simd.exp(a))
    simd.store(out, 56, simd.sqrt(b))
    simd.store(out, 64, simd.splat(simd.lane_sum(b)))
    simd.store(out, 72, simd.splat(simd.lane_max(a)))


def test_vector_operations_equal_numpys():
    random, out = np.random.default_rng(0), np.empty((10, 8), dtype=np.float32)
    for _ in range(200):
        a, b = pair = random.uniform([[-80], [0.1]], 80, (2, 8)).astype(np.float32)
        apply_all(pair, out)
        expected = [a + b, a - b, a * b, a / b, np.maximum(a, b), a * (abs(a) >= b), np.exp(a)]
        expected += [np.sqrt(b), np.full(8, b.sum()), np.full(8, a.max())]
        np.testing.assert_allclose(out, expected, rtol=1e-5)


def test_rows_are_whole_vectors_on_a_cache_line():
    assert [simd.padded(size) for size in (1, 8, 9)] == [8, 8, 16]
    assert all(simd.aligned_zeros(rows, 8).ctypes.data % 64 == 0 for rows in range(1, 20))


@numba.njit
def apply_in_double_precision(singles, doubles, out):
    a, b = simd.widen(simd.load(singles, 0)), simd.load(doubles, 0)
    simd.store(out, 0, simd.exp(b))
    simd.store(out, 8, simd.minimum(a, b))
    simd.store(out, 16, simd.multiply(a, simd.splat64(simd.lane_sum(simd.multiply(b, b)))))


def test_vectors_of_doubles_keep_their_precision():
    random, out = np.random.default_rng(0), np.empty((3, 8))
    for _ in range(200):
        a, b = random.uniform(-80, 80, 8).astype(np.float32), random.uniform(-600, 600, 8)
        apply_in_double_precision(a, b, out)
        expected = [np.exp(b), np.minimum(a, b), a.astype(float) * (b @ b)]
        np.testing.assert_allclose(out, expected, rtol=1e-9)
