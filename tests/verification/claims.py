"""Every row of the page: what is claimed, the published figure, and how it is judged."""

from verification.rules import Between, Exact, Measured, Near

ISING_METHODS = "metropolis", "heat_bath", "hybrid", "houdayer", "swendsen_wang", "wolff"

ERROR_BARS = {
    "energy scatter": Between("energy: 11 Ising cases, 600 seeds each", "1", 1 / 1.3, 1.3),
    "bid scatter": Between("BID: the same", "0.9 to 1.4", 1 / 1.7, 1.7),
    "capacity scatter": Between("Hopfield capacity: N = 300, 100 seeds", "1", 1 / 1.5, 1.5),
    "T_c scatter": Between("T_c: rms miss over 40 seeds, in its errors", "at most 1", 0.4, 1.3),
    "exponent_nu scatter": Between("ν: the same", "at most 1", 0.4, 1.3),
}

EXACT_LATTICES = {
    **{
        f"kaufman {method}": Exact(f"square Ising energy, `{method}`, L = 16 to 64", "Kaufman's")
        for method in ISING_METHODS
    },
    "energy bias": Exact(
        "square Ising energy, mean of all seeds in each of the 11 cases above", "Kaufman's"
    ),
    "specific heat": Exact("square Ising specific heat, L = 6 to 33", "Kaufman's"),
    "onsager 2.0": Exact("square Ising energy, T = 2, L = 128", "−1.745565"),
    "onsager 3.0": Exact("square Ising energy, T = 3, L = 128", "−0.817310"),
    "ising chain": Exact("Ising chain energy, 1,000 sites, T = 0.7 to 5", "−tanh(1/T)"),
    "xy chain": Exact("open XY chain energy, T = 0.3 to 3", "−I₁(1/T)/I₀(1/T) per bond"),
    "potts 2": Exact("Potts q = 2 energy, L = 12", "Ising with J/2"),
    "clock 2": Exact("clock q = 2 energy, L = 12", "Ising"),
    "clock 4": Exact("clock q = 4 energy, L = 12", "two Ising models with J/2"),
}

TRANSITIONS = {
    "T_c square": Near("square Ising T_c, from L = 16, 32, 64", "2.269185", 0.2),
    "nu square": Near("its ν", "1", 5),
    "critical energy": Near(
        "its energy at T_c, a line in 1/L from L = 16 to 128", "−1.414214", 0.2
    ),
    "binder square": Measured("its Binder cumulant at T_c, L = 64", "0.61069"),
    "T_c triangular": Near("triangular Ising T_c, from L = 12, 24, 48", "3.640957", 0.2),
    "T_c honeycomb": Near("honeycomb Ising T_c, from L = 12, 24, 48", "1.518651", 0.2),
    "T_c cubic": Near("cubic Ising T_c, from L = 8, 16, 32", "4.511523", 0.2),
    "nu cubic": Near("its ν", "0.63", 5),
    "cubic drift": Between("its Binder crossing of L = 4 and 8, in % of T_c", "−0.5", -0.8, -0.2),
    "binder cubic 16": Near("its Binder cumulant at T_c, L = 16", "0.4765", 1),
    "binder cubic": Near("the same, a line in L^−0.83 from L = 6 to 24", "0.46547", 1.5),
    "T_c potts_3": Near("Potts q = 3 T_c, from L = 8, 16, 32", "0.994973", 0.2),
    "nu potts_3": Near("its ν", "0.8333", 5),
    "potts valley": Between(
        "Potts q = 10, L = 16: valley of P(e) over its lower peak", "first order", high=0.5
    ),
    "potts ordered": Near(
        "Potts q = 10 at T_c, L = 128: energy of the ordered phase", "−1.664252", 0.5
    ),
    "potts random": Near("the same, of the disordered phase", "−0.968203", 0.5),
    "clock lower": Near("clock q = 6: T where m ∝ L^(−1/18), from L = 16 and 48", "0.70", 5),
    "clock upper": Near("clock q = 6: upper T_BKT, from L = 8, 16, 32", "0.90", 3),
    "T_c xy": Near("XY T_BKT, from L = 8, 16, 32", "0.893", 1),
    "xy jump 32": Near("XY: T where the helicity modulus is 2T/π, L = 32", "0.92", 2),
    "xy jump 64": Near("the same, L = 64", "0.92", 2),
}

GLASSES = {
    "T_c bimodal": Near("cubic ±J T_c, from L = 4, 6, 10", "1.102", 13),
    "T_c gaussian": Near("cubic Gaussian T_c, from L = 3, 4, 6", "0.951", 13),
    "ground square": Near(
        "square ±J ground energy, a line in 1/N from L = 6 to 16", "−1.4015", 0.5
    ),
    "ground cubic": Near("cubic ±J ground energy, a line in 1/N from L = 4 to 6", "−1.7876", 0.5),
    "T_c sk": Near(
        "SK T_c, from N⟨q²⟩ = 1/(1 − (T_c/T)²) at T = 1.5, a line in 1/N from N = 32 to 128", "1", 3
    ),
    "sk hot": Near("SK energy, T = 2, N = 256", "−0.25", 1.5),
    "sk enumerated": Between(
        "SK, N = 24: ground states of 100 that equal enumeration", "100", 100, 100
    ),
    **{
        f"sk ground {N}": Near(
            f"SK ground energy, N = {N}, against −0.76317 + 0.70 N^(−2/3)",
            f"about −{0.76317 - 0.70 * N ** (-2 / 3):.4f}",
            1,
        )
        for N in (64, 128, 256)
    },
    "sk ground": Near("the same, a line in N^(−2/3)", "−0.76317", 0.5),
    **{
        f"pspin {p}": Near(
            f"p-spin energy, p = {p}, T = 2, a line in 1/N from N = 16 to 48", "−0.25", 3
        )
        for p in (2, 3)
    },
}

FITS = {
    "published d0": Near("d0 of the 162 fits that DADApy publishes", "their own", 0.001),
    "published r_max": Between("those with the same r_max", "162", 162, 162),
    "fair start": Between("5,000 × 100 fair bits of NumPy's seed 1: least distance", "25", 25, 25),
    "fair counts": Near("their first counts", "4, 6, 34, 52, 120", 0),
    "fair d0": Near("their BID at `alpha_max` = 1", "99.996", 0.001),
    "fair d1": Between("their d1", "0", -0.001, 0.001),
    "constant bits": Between("change of that BID with 50 constant bits", "0", 0, 0),
    "biased 0.3": Near("BID of 1,000 independent bits at p = 0.3, mean of 16", "788", 5),
    "biased 0.1": Near("the same at p = 0.1", "272", 5),
    "copied bits": Near("BID of 9 copies of 100 fair bits, `alpha_max` = 1", "about 300", 3),
}

# At alpha_max 0.1 and 0.3: by Swendsen-Wang, and in the paper.
_SQUARE_BID = {
    (30, 2.0): (("62.6", "61.1"), ("61.3", "59.7")),
    (30, 2.3): (("105.5", "91.8"), ("106.5", "91.4")),
    (30, 3.0): (("523", "533"), ("522.5", "532.7")),
    (100, 2.0): (("634", "628"), ("640", "618")),
    (100, 2.3): (("648", "550"), ("595", "517")),
    (100, 3.0): (("6094", "6145"), ("6098", "6154")),
}
SQUARE_BID = {
    f"bid {L} {T} {alpha} {source}": Near(
        f"L = {L}, T = {T}, `alpha_max` = {alpha}, {source}",
        value,
        15 if (L, T, source) == (100, 2.3, "annealed") else 5,
    )
    for (L, T), sources in _SQUARE_BID.items()
    for source, values in zip(("equilibrium", "annealed"), sources, strict=True)
    for alpha, value in zip((0.1, 0.3), values, strict=True)
}

HOPFIELD = {
    "critical load": Near("replica-symmetric critical load", "0.137905", 0.001),
    "critical overlap": Near("its overlap", "0.96742", 0.001),
    "critical errors": Near("its share of wrong bits", "0.016", 3),
    "capacity 500": Near("capacity, N = 500", "0.175", 3),
    "capacity 2000": Near("capacity, N = 2,000", "0.157", 3),
    "capacity 4000": Near("capacity, N = 4,000", "0.151", 3),
    "capacity 8000": Between("capacity, N = 8,000", "falls toward 0.14", 0.14, 0.151),
    "capacity limit": Near("capacity, a line in 1/√N from N = 500 to 8,000", "about 0.14", 3.5),
    "bit error": Exact("`bit_error`, N = 200 and 400, loads 0.15 to 1", "a binomial tail"),
    "bit error 0.37": Near("`bit_error`, N = 2,000, load 0.37", "0.05", 2),
    "error-free": Between(
        "share of patterns without error at P = N/(2 ln N), N = 4,000", "most", low=0.8
    ),
    "past error-free": Between("the same at twice that P", "few", high=0.05),
    "pseudo-inverse": Between("the same for `pseudo_inverse` at load 0.95, N = 400", "1", 1, 1),
    "glass line": Near(
        "T_g at load 0.1, from N⟨q²⟩ = 1/(1 − ((T_g − 1)/(T − 1))²) at T = 1.6", "1.3162", 2
    ),
    "inverses": Between("share of inverses that are fixed points, 3 patterns", "1", 1, 1),
    "mixture overlap": Near("overlap of their mixture with each", "0.5", 1),
    "mixture melts": Near(
        "the T at which it decays, a line in N^(−1/3) from N = 2,048 to 16,384", "0.46", 5
    ),
    "ten patterns": Between(
        "share of 10 patterns back from 25% noise, N = 1,000 and 10,000", "1", 1, 1
    ),
    "cosine unrelated": Near("cosine of unrelated 0/1 patterns", "0.5", 2),
    "cosine noisy": Near("cosine of a pattern and its copy with 25% noise", "0.75", 2),
    "exponent retrieval": Near("exponent of the BID in N = 256 to 2,048: retrieval", "1", 10),
    "exponent paramagnet": Near("the same: paramagnet", "1", 10),
    "exponent glass": Between("the same: glass, which must be 4 σ below 1", "below 1", high=1),
    "memory": Between("peak GB of Hebbian recall, N = 50,000, load 0.1", "", high=2),
}

_NK_TABLE = {
    ("fitness", "adjacent", 0.0002): "0.6664 0.7043 0.7006 0.6842 0.6587 0.6137 0.5785",
    ("fitness", "random", 0.0002): "0.6666 0.7085 0.7200 0.7121 0.6832 0.6196 0.5785",
    ("walk_length", "adjacent", 0.05): "48.0 43.6 36.8 27.7 18.7 8.67 4.67",
    ("walk_length", "random", 0.05): "48.0 47.0 43.7 34.4 22.3 8.91 4.63",
}
NK = {
    **{
        f"nk {name} {neighbors} {K}": Measured(f"`{name}`, {neighbors}, K = {K}", value, error)
        for (name, neighbors, error), values in _NK_TABLE.items()
        for K, value in zip((0, 2, 4, 8, 16, 48, 95), values.split(), strict=True)
    },
    "smooth optima": Between("K = 0, N = 4 to 13: local optima", "1", 1, 1),
    "smooth fitness": Exact("K = 0: their fitness", "2/3"),
    "smooth walks": Exact("K = 0: walk length", "N/2"),
    "rugged optima": Exact("K = N − 1, N = 4 to 13: local optima", "2^N/(N + 1)"),
    "walsh": Between("highest order of the Walsh spectrum, N = 12, K = 3", "4", 4, 4),
    "uncoupled": Between("NKCS with C = 0: largest difference from NK's fitness", "0", 0, 0),
    "nash": Between(
        "NKCS, N = 24, C = 2: time to equilibrium at K = 16 over K = 4", "below 1", high=1
    ),
}

BOLTZMANN = {
    "rbm full": Near("RBM, 500 hidden units, CD-25 on all of binarized MNIST", "−86.34", 5),
    "rbm": Near("RBM, 500 hidden units, default settings, on 4,000 digits", "−86", 4.6),
    "rbm peer": Between(
        "scikit-learn on those, at the best of a grid of rates", "about −120", high=-90
    ),
}

FIELDS = {
    "gibbs": Between(
        "Gibbs on random small fields: worst χ² in σ of those called `ok`", "brute force", high=4
    ),
    **{
        f"log_z {size} {strength}": Exact(
            f"annealed ln Z, 10 × 10 grid, {size} values, strength {strength}", "elimination"
        )
        for size, strength in ((2, 0.5), (2, 2.0), (3, 1.0))
    },
    "weak tilt": Near("Ising, L = 32, T = 2: `tilt_kl` at ν = 10⁶", "0.6931", 1),
    "cold tilt": Between("`tilt_kl_min` at T = 2, L = 64", "falls to 0", 0, 0.005),
    "best tilt": Between("its ν", "between √N and N", 64, 64**2),
    "hot tilt": Near("`tilt_kl_min` at T = 3, L = 64", "0.3748", 3),
    "information": Near("mutual information of distant patches, L = 32, T = 1.5", "0.6931", 3),
    "given the sign": Between("the same, given the sign of M", "0", -0.001, 0.001),
}

SECTIONS = [
    (
        "Error bars against real scatter",
        "Unless stated, the reported error over the scatter.",
        ERROR_BARS,
    ),
    ("Exact results on lattices", "", EXACT_LATTICES),
    (
        "Transitions",
        "T_c and ν come from the [`transition`](transitions.md) analysis.",
        TRANSITIONS,
    ),
    (
        "Glasses",
        "Small systems place a glass transition only roughly. The SK formula is the leading order, "
        "and ground states are upper bounds from annealing.",
        GLASSES,
    ),
    ("The BID fit", "The first two rows need DADApy's files beside the checkout.", FITS),
    (
        "The BID of the square Ising model",
        "Ours is the mean of 16 runs of 5,000 equilibrium samples; a published figure is one run, "
        "which scatters four times as much. Near T_c at L = 100, the annealed chains of "
        "[the paper](papers.md) are about 15% from equilibrium.",
        SQUARE_BID,
    ),
    ("Hopfield networks", "", HOPFIELD),
    (
        "NK and NKCS",
        "The table is for N = 96, with one random walk on each of 20,000 landscapes.",
        NK,
    ),
    (
        "Boltzmann machines",
        "Log-likelihoods of held-out digits of MNIST (LeCun, Cortes and Burges), in nats. The "
        "first row needs `MNIST` set to a folder with its unpacked idx files.",
        BOLTZMANN,
    ),
    ("Random fields and conditioning", "", FIELDS),
]
CLAIMS = {key: claim for _, _, claims in SECTIONS for key, claim in claims.items()}
