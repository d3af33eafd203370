"""What every layer shares. Only `jit` and `vector` import Numba."""
