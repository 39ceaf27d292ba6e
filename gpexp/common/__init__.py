"""What every layer uses, and that knows nothing of GP: array types, numba kernels, processes, checked options,
random streams, comparing scores, a cache, and the digest of this source.
"""
