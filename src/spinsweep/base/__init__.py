"""What every layer shares. Only `jit`, `vector` and `floats` import Numba."""
