"""How far the samples of one point can be trusted, in one group of realizations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spinsweep.base import status, variables
from spinsweep.base.statistics import MIN_BLOCKS
from spinsweep.base.variables import Variable, with_error_variables
from spinsweep.sampling.plan import Plan
from spinsweep.sampling.settings import Recipe


@dataclass(frozen=True)
class Verdict:
    status: str
    method: str
    burn_in: int
    thin: int
    tau: float
    tau_err: float
    swap_rate: float
    round_trips: float
    equilibrium: bool  # was promised, so each sample got a random symmetry
    unfit_for_bid: bool  # and a chain's samples are too alike
    errors_hold: bool  # the jackknife's blocks are independent


def verdict_variables(protocol: str | None) -> list[Variable]:
    usual = variables.status, variables.method, variables.burn_in, variables.thin, variables.tau
    swaps = (variables.swap_rate, variables.round_trips) if protocol == "tempering" else ()
    return with_error_variables([*usual, *swaps])


def judge(recipe: Recipe, plans: Sequence[Plan]) -> Verdict:
    """Join the plans that the blocks followed."""
    word = next((plan.status for plan in plans if plan.status != status.OK), status.OK)
    # A pilot's plan is one measurement, however many blocks follow it.
    measured = plans[:1] if recipe.burn_in is None else plans
    tau = float(np.mean([plan.tau for plan in measured]))
    tau_err = float(np.linalg.norm([plan.tau_err for plan in measured]) / len(measured))
    block, thin = recipe.block(0), min(plan.thin for plan in plans)
    # With few chains the jackknife takes stretches, which must be longer than the memory.
    stretch = thin * max(1, recipe.samples // MIN_BLOCKS)
    errors_hold = block.steps == 1 or len(block.chains) >= MIN_BLOCKS or stretch >= 3 * tau
    alike = block.steps > 1 and any(plan.thin < plan.independent_after / 2 for plan in plans)
    if word in status.NUMBERS_STAND and recipe.samples * recipe.realizations < MIN_BLOCKS:
        word = status.TOO_FEW_SAMPLES
    elif word == status.OK and recipe.equilibrium and not errors_hold:
        word = status.CORRELATED
    elif word == status.OK and not recipe.equilibrium and (alike or not errors_hold):
        word = status.DEPENDENT
    return Verdict(
        status=word,
        method=recipe.moves.method,
        burn_in=plans[0].burn_in,
        thin=thin,
        tau=tau,
        tau_err=tau_err,
        swap_rate=float(np.mean([plan.swap_rate for plan in plans])),
        round_trips=float(np.mean([plan.round_trips for plan in plans])),
        equilibrium=recipe.equilibrium,
        unfit_for_bid=recipe.equilibrium and alike,
        errors_hold=errors_hold,
    )
