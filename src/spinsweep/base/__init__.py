"""What every layer shares. Only `jit`, `instructions`, `vector` and `floats` import Numba."""
