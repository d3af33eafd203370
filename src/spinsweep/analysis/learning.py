"""How well a trained machine does on the rows that it has not seen."""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field

from spinsweep.analysis.own_data import bid
from spinsweep.analysis.protocol import Analysis, Layout, Measurement, Samples, with_errors
from spinsweep.base import status
from spinsweep.base.arrays import Array
from spinsweep.base.keys import stream
from spinsweep.base.validation import Count, Real
from spinsweep.base.variables import Variable
from spinsweep.learn import costs
from spinsweep.learn.settings import FINE_TUNING
from spinsweep.models.learned import TRAINED

if TYPE_CHECKING:
    import xarray as xr

MOST_ROWS = 10_000  # of the training rows that are scored, and of the data for its BID
MOST_REPAIRED = 1000
WINDOW = "alpha_max", "alpha_min"


class Learning(Analysis):
    """The likelihood, repair and classification of held-out rows, at T = 1."""

    name = "learning"
    needs = frozenset({TRAINED})
    reads_samples = False
    headline = ("log_likelihood", "reconstruction_error", "accuracy")
    provides = (
        Variable("log_likelihood", "log-likelihood (nats)", "the mean ln P of a held-out row"),
        Variable("training_log_likelihood", "training log-likelihood", "that of a training row"),
        Variable(
            "reconstruction_error",
            "reconstruction error",
            "the mean square distance of a held-out bit from what the other units make of it",
        ),
        Variable("repair_error", "repair error", "the share of wrong bits after a repair"),
        Variable("accuracy", "accuracy", "of the machine, fine-tuned into a classifier"),
        Variable("random_start_accuracy", "accuracy, random start", "that without pretraining"),
        Variable("log_z", "ln Z", "ln of the partition function at T = 1"),
        Variable("is_bound", "bound", "1 if the log-likelihoods are lower bounds", "number"),
        Variable("learning_status", "status", "ok, or dominated if ln Z is not settled", "word"),
    )
    derives = (
        Variable("data_bid", "BID of the data", "that of the data's rows, in the window of bid"),
        Variable("data_bid_status", "fit status", "that of data_bid", "word"),
    )

    noise: Annotated[Real, Field(gt=0, lt=0.5)] = 0.1
    """The probability that a bit is flipped before the repair."""
    max_steps: Annotated[Count, Field(ge=16, le=10**7)] = costs.MOST_STEPS
    """The longest run of annealed importance sampling, where ln Z cannot be summed."""

    def measure(self, samples: Samples) -> Measurement:
        from spinsweep.learn import inference, partition
        from spinsweep.learn.rows import Rows

        model: Any = samples.model
        network, (seen, unseen) = model.instance(samples.seed).network, model.split()
        held_out = Rows(model.rows[unseen])
        log_z = partition.log_z(network, samples.seed, samples.tick, most_steps=self.max_steps)

        def likelihood(rows: Rows) -> tuple[float, float]:
            mean, error = _mean(inference.by_blocks(rows, network.log_weight))
            return mean - log_z.value, np.hypot(error, log_z.error)

        def wrong_after_repair(clean: Array, stream: Array) -> Array:
            mended = inference.repairs(network, clean, self.noise, stream, samples.tick)[1]
            return (mended != clean[:, : model.visible]).mean(axis=1)

        def misses(clean: Array, stream: Array) -> Array:
            return inference.reconstruction_errors(network, clean)

        repaired = Rows(held_out.values[:MOST_REPAIRED])
        found = {
            "log_likelihood": likelihood(held_out),
            "training_log_likelihood": likelihood(Rows(model.rows[seen[:MOST_ROWS]])),
            "reconstruction_error": _mean(inference.by_blocks(held_out, misses)),
            "repair_error": _mean(inference.by_blocks(repaired, wrong_after_repair)),
            "log_z": (log_z.value, log_z.error),
        }
        word = status.OK if np.isfinite(log_z.value) else status.DOMINATED
        facts = {"is_bound": float(network.is_bound), "learning_status": word}
        return with_errors(found | _accuracies(samples, network)) | facts

    def combine(self, summary: "xr.Dataset", layout: Layout) -> dict[str, "xr.DataArray"]:
        """Beside the dreams' BID, that of the data."""
        import xarray as xr

        if "bid" not in summary:
            return {}
        found = {
            "data_bid": xr.full_like(summary.bid, np.nan),
            "data_bid_err": xr.full_like(summary.bid, np.nan),
            "data_bid_status": xr.full_like(summary.bid, status.INVALID, object),
        }
        fits: dict[Any, xr.Dataset] = {}
        for window in itertools.product(*(np.ravel(summary[key]).tolist() for key in WINDOW)):
            cells: Any = layout.cells.items() if window[0] > window[1] else ()
            for index, model in cells:
                if (key := (model.data, window)) not in fits:
                    fits[key] = bid(_bits(model), *window)
                place = dict(zip(layout.sizes, index, strict=True)) | {
                    option: summary.get_index(option).get_loc(value)
                    for option, value in zip(WINDOW, window, strict=True)
                    if option in summary.bid.dims
                }
                for name, values in found.items():
                    values.variable[place] = fits[key][name.removeprefix("data_")].item()
        return found

    @classmethod
    def seconds(cls, model: Any, samples: int, variants: Sequence[Analysis]) -> float:
        def sweep(rows: int) -> float:
            return costs.sweep_seconds(model.sizes, model.fully_linked, rows)

        total = 5 * costs.FIRST_STEPS * sweep(costs.CHAINS) + 100 * sweep(MOST_REPAIRED)
        if model.classes is not None and not model.fully_linked:
            total += 2 * costs.tuning_seconds(model.sizes, len(model.data), FINE_TUNING)
        return len(variants) * total

    @classmethod
    def memory(cls, model: Any, samples: int) -> float:
        return model.cost("", costs.CHAINS).memory


def _mean(values: Array) -> tuple[float, float]:
    return values.mean(), values.std(ddof=1) / len(values) ** 0.5 if len(values) > 1 else np.nan


def _bits(model: Any) -> Array:
    """In random order. Where the data is gray, bits are drawn from it."""
    rows = model.rows[np.concatenate(model.split())[:MOST_ROWS]]
    return rows > stream("bits").random(rows.shape, np.float32)


def _accuracies(samples: Samples, network: Any) -> dict[str, tuple[float, float]]:
    from spinsweep.learn.feed_forward import FeedForward
    from spinsweep.learn.rows import Rows

    model: Any = samples.model
    if model.classes is None or not (stack := network.feed_forward()):
        return {}
    (seen, unseen), count, found = model.split(), int(model.classes.max()) + 1, {}
    for name, classifier in (
        ("accuracy", FeedForward.on_top_of(stack, count)),
        ("random_start_accuracy", FeedForward.at_random(model.sizes, count, samples.seed)),
    ):
        rows, labels = Rows(model.rows[seen]), model.classes[seen]
        classifier.fine_tune(rows, labels, FINE_TUNING, samples.seed, samples.tick)
        guesses = classifier.log_probabilities(Rows(model.rows[unseen])).argmax(axis=1)
        found[name] = _mean(guesses == model.classes[unseen])
    return found
