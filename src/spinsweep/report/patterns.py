"""Pictures and tables for a few patterns at hand."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from spinsweep.base.arrays import Array
from spinsweep.base.data import is_image, read_array
from spinsweep.base.errors import InputError, at

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_WRITTEN = 12  # rows or columns whose numbers fit in a plot
MOST_PICTURES = 50


class CosineMatrix(xr.DataArray):
    """Prints and plots as a confusion matrix."""

    __slots__ = ()

    def __repr__(self) -> str:
        if self.ndim != 2:
            return super().__repr__()
        return self.to_pandas().to_string(float_format="{:.2f}".format, max_rows=40, max_cols=20)

    def plot(self, ax: Any = None, **options: Any) -> Any:  # type: ignore[override]
        """Draw on `ax`, or on a new figure, and return the axes. Options go to `imshow`."""
        from matplotlib import pyplot, ticker

        ax = ax or pyplot.subplots(layout="constrained")[1]
        image = ax.imshow(
            np.atleast_2d(self.values), **{"cmap": "RdBu_r", "vmin": -1, "vmax": 1, **options}
        )
        ax.figure.colorbar(image, ax=ax, label="cosine")
        ax.set(xlabel=self.dims[-1], ylabel=self.dims[0])
        for axis in ax.xaxis, ax.yaxis:
            axis.set_major_locator(ticker.MaxNLocator(MOST_WRITTEN, integer=True))
        if max(self.shape) <= MOST_WRITTEN:
            for (row, column), value in np.ndenumerate(np.atleast_2d(self.values)):
                color = "white" if abs(value) > 0.6 else "black"
                ax.text(column, row, f"{value:.2f}", ha="center", va="center", color=color, size=8)
        return ax


def _numbers(source: Any, name: str) -> Array:
    with at(name):
        values = read_array(source)[None] if is_image(source) else read_array(source)
        if values.dtype.kind not in "biuf" or not values.ndim or not values.size:
            raise InputError("must be an array of numbers")
    return values


def cosine_matrix(a: Any, b: Any = None) -> CosineMatrix:
    """The cosine between each pattern of `a` and each of `b`, which is `a` by default.

    Patterns lie along the first axis, so give one image as `image[None]`.
    Values are taken as they are: unrelated patterns give 0 in ±1 and about 0.5 in 0/1. A pattern
    of zeros has a cosine of 0 with everything.
    """
    left, right = _numbers(a, "a"), _numbers(a if b is None else b, "b")
    length = max(values[0].size if values.ndim > 1 else values.size for values in (left, right))
    rows = []
    for name, values in ("a", left), ("b", right):
        other = right if values is left else left
        is_one = values.size == length and (values.ndim == 1 or values.shape == other.shape[1:])
        if not is_one and values[0].size != length:
            raise InputError(f"patterns of shapes {left.shape} and {right.shape} differ in length")
        if not np.isfinite(values).all():
            raise InputError("must not hold NaN or infinity", name)
        rows.append(values.reshape(-1, length).astype(float))
    norms = np.sqrt(np.outer(*((part**2).sum(axis=1) for part in rows)))
    return CosineMatrix(
        rows[0] @ rows[1].T / np.where(norms, norms, 1), dims=("a", "b"), name="cosine"
    )


def plot_recall(
    original: Any, cue: Any, result: Any, shape: tuple[int, int] | None = None
) -> "Figure":
    """A row of original, cue and result for each pattern, with 1 in white and NaN in gray.

    Give a stack of images or one flat pattern. A 2-D array needs `shape`, unless it is square.
    """
    from matplotlib import colormaps, pyplot

    given = {"original": original, "cue": cue, "result": result}
    arrays = {name: _numbers(values, name) for name, values in given.items()}
    first = arrays["original"]
    if any(values.shape != first.shape for values in arrays.values()):
        raise InputError(f"the shapes differ: {', '.join(str(v.shape) for v in arrays.values())}")
    if shape is None:
        side = math.isqrt(first.shape[-1])
        if first.ndim == 2 and first.shape[0] != first.shape[1]:
            raise InputError(
                f"an array of shape {first.shape} may be one image or flat patterns; "
                "give shape=(rows, columns)"
            )
        flat = (side, side) if side**2 == first.size else (1, first.size)
        shape = flat if first.ndim == 1 else (first.shape[-2], first.shape[-1])
    count, rest = divmod(first.size, math.prod(shape))
    if rest or count > MOST_PICTURES:
        raise InputError(
            f"an array of shape {first.shape} is not up to {MOST_PICTURES} images of {shape}"
        )
    height = 1.5 * max(0.2, min(2, shape[0] / shape[1]))
    figure, axes = pyplot.subplots(
        count, 3, figsize=(4.8, height * count + 0.3), squeeze=False, layout="constrained"
    )
    colors = colormaps["gray"].with_extremes(bad="0.6")
    for column, (name, values) in zip(axes.T, arrays.items(), strict=True):
        column[0].set_title(name)
        for ax, image in zip(column, values.reshape(-1, *shape), strict=True):
            ax.imshow(
                image.astype(float),
                cmap=colors,
                vmin=0,
                vmax=1,
                aspect="auto" if shape[0] == 1 else "equal",
            )
            ax.set(xticks=[], yticks=[])
    return figure
