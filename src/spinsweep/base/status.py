"""The words that say what is wrong with a point or a fit, and what to do about it."""

OK = "ok"
INVALID = "invalid"
ABSENT = "absent"
NOT_EQUILIBRATED = "not_equilibrated"
DRIFTING = "drifting"
UNSETTLED = "unsettled"
PARTIAL = "partial"
DEPENDENT = "dependent"
CORRELATED = "correlated"
TOO_FEW_SAMPLES = "too_few_samples"
WIDENED = "widened"
FROZEN = "frozen"
TWO_PEAKS = "two_peaks"
NOT_CONVERGED = "not_converged"
ABOVE_BITS = "above_bits"
NOT_BRACKETED = "not_bracketed"
TOO_COARSE = "too_coarse"
TOO_FEW_SIZES = "too_few_sizes"
RARE = "rare"
FAILED = "failed"
CENSORED = "censored"
DOMINATED = "dominated"
SERIAL = "serial"
GROUPED = "grouped"
UNDERSAMPLED = "undersampled"
REPEATS = "repeats"

ADVICE = {
    INVALID: "these parameters cannot occur together, so the point was left out",
    NOT_EQUILIBRATED: "raise max_sweeps or burn_in, or leave method and burn_in on auto; "
    "in a glass or at a first-order transition, use protocol tempering with close temperatures",
    DRIFTING: "the numbers describe the protocol, not a steady state; raise burn_in for one",
    CORRELATED: "a chain's samples are too alike; raise thin or chains, or leave them on auto",
    UNSETTLED: "some chains had not come to rest; raise max_sweeps, or burn_in if you gave it",
    PARTIAL: "not every pattern was tested; give as many samples and, above T = 0, chains",
    DEPENDENT: "a chain's samples are alike, which lowers a BID; raise thin or chains",
    TOO_FEW_SAMPLES: "an error bar needs at least 32 samples, and a BID about as many",
    WIDENED: "the window held under three distances, so the first three were fitted",
    FROZEN: "the states hardly differ, so the BID is 0",
    TWO_PEAKS: "the window spans two peaks; lower alpha_max",
    NOT_CONVERGED: "the BID model has no best fit in this window; change alpha_max or alpha_min",
    ABOVE_BITS: "the best fit has more dimensions than there are bits, as when a few states that "
    "keep apart are drawn many times; use more bits, or look at the histogram itself",
    NOT_BRACKETED: "the grid holds no clear crossing; extend the axis, or take more samples",
    TOO_COARSE: "temperatures near the crossing are too far apart to reweight; add some",
    TOO_FEW_SIZES: "fewer than three sizes have points that can be trusted",
    RARE: "one chain alone reached the lowest energy, so a lower may exist; raise sweeps",
    FAILED: "the work failed; see spinsweep status, and run again",
    CENSORED: "some runs had not reached an equilibrium, so nash_time is NaN unless half did; "
    "raise max_sweeps",
    DOMINATED: "a few samples carry the estimate; take more samples, or for log_z raise max_steps",
    UNDERSAMPLED: "many states of two patches were seen only once; raise samples or lower patch",
    SERIAL: "the rows drift like a time series, so pairs up to correlated_rows apart were left "
    "out; shuffle them if they are only sorted",
    GROUPED: "the rows come in groups of alike ones, which widens or removes the error bar; "
    "shuffle them if they are independent and only sorted",
    REPEATS: "a few pairs are far closer than all others, as repeated samples are; the window "
    "starts above them",
}

# With any other status, estimates are NaN.
NUMBERS_STAND = frozenset(
    {OK, DRIFTING, UNSETTLED, PARTIAL, DEPENDENT, RARE, CENSORED}
    | {WIDENED, FROZEN, SERIAL, GROUPED, REPEATS}
)
