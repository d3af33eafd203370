"""NK and NKCS landscapes against brute force and published values."""

import itertools
import math
import tracemalloc

import numpy as np
import pytest
import xarray as xr
from helpers import study, warmed
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.linalg import hadamard

import spinsweep as ss
from spinsweep.testing import check_model

TABLE = {
    "adjacent": (
        [0.6664, 0.7043, 0.7006, 0.6842, 0.6587, 0.6137, 0.5785],
        [48.0, 43.6, 36.8, 27.7, 18.7, 8.67, 4.67],
    ),
    "random": (
        [0.6666, 0.7085, 0.7200, 0.7121, 0.6832, 0.6196, 0.5785],
        [48.0, 47.0, 43.7, 34.4, 22.3, 8.91, 4.63],
    ),
}
TABLE_K = [0, 2, 4, 8, 16, 48, 95]


@st.composite
def small_models(draw):
    N = draw(st.integers(1, 9))
    walk = draw(st.sampled_from(["random", "greedy"]))
    if draw(st.booleans()):
        rng = np.random.default_rng(draw(st.integers(0, 999)))
        return ss.NK(neighbors=rng.random((N, N)) < 0.3, walk=walk)
    wiring = draw(st.sampled_from(["random", "adjacent"]))
    return ss.NK(N=N, K=draw(st.integers(0, N - 1)), neighbors=wiring, walk=walk)


def every_genotype(N):
    return np.arange(2**N)[:, None] >> np.arange(N) & 1


def mutants(states):
    return states[..., None, :] ^ np.eye(states.shape[-1], dtype=states.dtype)


def within(values, expected, known=0.0):
    values = np.ravel(values)
    return abs(values.mean() - expected) <= 4 * math.hypot(stats.sem(values), known)


def run(*arguments, **settings):
    return ss.run(study(*arguments, **settings))["s"].to_dataset()


@given(small_models())
def test_optima_match_brute_force(model):
    genotypes = every_genotype(model.sites)
    fitness = model.fitness(genotypes, seed=3, realization=2)
    around = model.fitness(mutants(genotypes), seed=3, realization=2)
    assert model.local_optima(seed=3, realization=2) == (around.max(axis=1) < fitness).sum()
    best = model.global_optimum(seed=3, realization=2)
    assert best.fitness == fitness.max()
    assert (best.state == genotypes[fitness.argmax()]).all()
    assert np.allclose(model.hamiltonian(genotypes, seed=3, realization=2), -model.sites * fitness)


@pytest.mark.parametrize(("N", "K"), [(16, 15), (19, 2), (19, 18)])
def test_enumeration_reaches_across_blocks(N, K, monkeypatch):
    from spinsweep.models.nk import structure

    monkeypatch.setattr(structure, "STRETCH", 2**17)
    model = ss.NK(N=N, K=K)
    numbers = np.arange(2**N, dtype="<u4")
    genotypes = np.unpackbits(numbers.view(np.uint8).reshape(-1, 4), 1, N, "little")
    fitness = model.fitness(genotypes)
    peaks = np.all([fitness > fitness[numbers ^ 1 << gene] for gene in range(N)], axis=0)
    assert model.local_optima() == peaks.sum()
    assert model.global_optimum().fitness == fitness.max()


def test_hashed_tables_look_random():
    """The Walsh coefficients of independent uniform numbers are independent and normal."""
    tables = ss.NK(N=14, K=13).instance().tables()
    assert stats.kstest(tables.ravel(), "uniform").pvalue > 1e-4
    half = hadamard(128, float)
    scores = half @ (tables - 0.5).reshape(14, 128, 128) @ half * math.sqrt(12 / 2**14)
    assert stats.kstest(scores.ravel(), "norm").pvalue > 1e-4
    assert abs(scores).max() < 6
    assert abs(np.corrcoef(tables) - np.eye(14)).max() < 5 / 2**7


@pytest.mark.parametrize(("N", "K"), [(25, 0), (25, 3), (14, 4)])
def test_dynamic_programming_agrees_with_enumeration(N, K):
    from spinsweep.models.nk import structure

    land = ss.NK(N=N, K=K, neighbors="adjacent").instance()
    found = structure.best_on_ring(land, float), structure.survey(land, float)[1]
    assert (found[0] == found[1]).all()


@given(small_models())
def test_the_walsh_terms_rebuild_the_hamiltonian(model):
    genotypes, walsh = every_genotype(model.sites), model.walsh()
    spins = np.pad(2 * genotypes - 1, ((0, 0), (0, 1)), constant_values=1)
    products = spins[:, walsh.genes.values].prod(axis=2)
    energies = model.hamiltonian(genotypes)
    assert np.allclose(-products @ walsh.coupling.values, energies)
    assert len(np.unique(walsh.genes, axis=0)) == walsh.sizes["term"]
    # The transform of the whole landscape has nothing beyond order K + 1, and something there.
    whole = np.array([[-1.0]])
    for _ in range(model.sites):
        whole = np.kron([[1, 1], [-1, 1]], whole)
    power = np.bincount(genotypes.sum(axis=1), (whole @ energies) ** 2)[1:]
    assert np.allclose(power[: model.width] / power.sum(), walsh.walsh_spectrum)
    assert power[model.width - 1] > 1e-12 > power[model.width :].sum()
    tables = model.instance().terms()
    assert np.allclose(sum(t[tuple(genotypes[:, list(g)].T)] for g, t in tables), energies)


def test_a_matrix_is_directed():
    matrix = np.zeros((4, 4), int)
    matrix[0, [1, 3]] = 1
    model = ss.NK(neighbors=matrix)
    assert model.instance().arrays()["genes"][1].tolist()[:2] == [[0, 1, 3], [1, -1, -1]]
    assert model.walsh().genes[-1].values.tolist() == [0, 1, 3]
    assert model == ss.NK(neighbors=matrix + np.eye(4))
    labeled = ss.NK(N=4, K=0, neighbors=matrix)
    assert labeled.global_optimum().equals(model.global_optimum())
    assert labeled.exact() == {}


@given(small_models())
def test_an_instance_holds_its_tables(model):
    arrays, genotypes = model.instance().arrays(), every_genotype(model.sites)
    genes, table = arrays["genes"][1], arrays["table"][1]
    index = (genotypes[:, genes] * (genes >= 0)) @ 2 ** np.arange(model.width)
    assert np.allclose(table[np.arange(model.sites), index].mean(axis=1), model.fitness(genotypes))


@given(small_models())
def test_trajectories_climb_to_an_optimum(model):
    walks = model.walks(8, seed=1)
    state = walks.start.values.copy()
    for step in range(walks.sizes["step"]):
        gene = walks.gene.values[:, step]
        assert ((gene >= 0) == ((step > 0) & (step <= walks.walk_length))).all()
        rows, around = np.flatnonzero(gene >= 0), model.fitness(mutants(state), seed=1)
        assert (around[rows, gene[rows]] > model.fitness(state, seed=1)[rows]).all()
        if model.walk == "greedy":
            assert (around.argmax(axis=1) == gene)[rows].all()
        state[rows, gene[rows]] ^= 1
        assert (model.fitness(state, seed=1) == walks.fitness[:, step]).all()
    assert (state == walks.state).all()
    assert (model.fitness(mutants(state), seed=1).max(axis=1) < walks.fitness[:, -1]).all()


@pytest.mark.parametrize("walk", ["random", "greedy"])
@pytest.mark.parametrize(("N", "K"), [(96, 0), (96, 2), (96, 8), (96, 95), (128, 14), (300, 3)])
def test_sampled_walks_end_at_optima(walk, N, K):
    model = ss.NK(N=N, K=K, walk=walk)
    ends = ss.sample(model, samples=6, realizations=6, seed=2)
    for k in 0, 5:
        states, fitness = ends.state.values[k], ends.fitness.values[k]
        assert (model.fitness(states, seed=2, realization=k) == fitness).all()
        assert (model.fitness(mutants(states), seed=2, realization=k).max(axis=1) < fitness).all()


def test_random_walks_end_as_their_markov_chain_says():
    from spinsweep.testing import chi_square_sigmas

    model, genotypes = ss.NK(N=9, K=4), every_genotype(9)
    fitness, share = model.fitness(genotypes), np.full(512, 1 / 512)
    for index in fitness.argsort():
        fitter = [other for other in index ^ 1 << np.arange(9) if fitness[other] > fitness[index]]
        if fitter:
            share[fitter] += share[index] / len(fitter)
            share[index] = 0
    for sampled in model, ss.NKCS(N=9, K=4, C=0, S=0, species=1), ss.NKCS(N=9, K=4, C=0):
        ends = ss.sample(sampled, samples=50_000).state.values[:, :9] @ 2 ** np.arange(9)
        assert chi_square_sigmas(np.bincount(ends, minlength=512)[share > 0], share[share > 0]) < 4
        assert (share[ends] > 0).all()


def test_a_step_goes_to_each_fitter_neighbor_with_equal_odds():
    from spinsweep.testing import chi_square_sigmas

    # A gene that enters every contribution leaves the fewest bits to each, so the most doubt.
    matrix = np.random.default_rng(0).random((120, 120)) < 0.04
    matrix[:, 70] = True
    model = ss.NK(neighbors=matrix)
    starts = np.random.default_rng(1).integers(2, size=(8, 120))
    gains = model.fitness(mutants(starts)) - model.fitness(starts)[:, None]
    firsts = model.walks(starts.repeat(1500, axis=0)).gene.values[:, 1].reshape(8, -1)
    counts = np.array([np.bincount(row, minlength=120) for row in firsts])
    assert ((counts > 0) == (gains > 0)).all()
    odds = (gains > 0) / (gains > 0).sum(axis=1, keepdims=True) / 8
    assert chi_square_sigmas(counts[gains > 0], odds[gains > 0]) < 4


@pytest.mark.parametrize("neighbors", TABLE)
def test_the_published_table(neighbors):
    for K, fitness, length in zip(TABLE_K, *TABLE[neighbors], strict=True):
        model = ss.NK(N=96, K=K, neighbors=neighbors)
        ends = ss.sample(model, samples=1, realizations=4000, keep_states=False)
        assert within(ends.fitness, fitness, 0.0002)
        assert within(ends.walk_length, length, 0.05)


def test_exact_limits(here):
    points = {"samples": 4, "realizations": 1000}
    summary = run(points, ["walks"], "nk", N=10, K=[0, 9])
    smooth, rugged = summary.sel(K=0), summary.sel(K=9)
    assert (smooth.local_optima, smooth.reached_best) == (1, 1)
    assert abs(smooth.fitness - 2 / 3) < 4 * smooth.fitness_err
    assert abs(smooth.walk_length - 5) < 4 * smooth.walk_length_err
    assert abs(rugged.local_optima - 1024 / 11) < 4 * rugged.local_optima_err < 1


def test_the_exact_count_of_optima_is_never_capped():
    assert ss.NK(N=1010, K=1009).exact() == {"local_optima": 2**1010 / 1011}
    assert ss.NK(N=3000, K=2999).exact() == {}


def test_walks_that_were_cut_short_leave_no_mean_length(here):
    sampling = {"samples": 1, "realizations": 200, "burn_in": 12}
    summary = run(sampling, {"walks": {"optima": False}}, "nk", N=[10, 20], K=0)
    assert 0.75 < ss.open_samples("results/s", N=20).walk_length.notnull().mean() < 1
    assert summary.status.values.tolist() == ["ok", "unsettled"]
    assert np.isnan(summary.walk_length.sel(N=20))
    lengths = ss.open_samples("results/s", N=10).walk_length.values.ravel()
    assert summary.walk_length.sel(N=10) == pytest.approx(lengths.mean())
    assert summary.walk_length_err.sel(N=10) == pytest.approx(stats.sem(lengths))


def test_costly_walks_come_in_blocks_that_a_larger_request_keeps():
    few, many = (ss.sample(ss.NK(N=100, K=99), samples=count) for count in (512, 1100))
    assert (many.state[:512] == few.state).all()
    assert len(np.unique(many.fitness)) == 1100


def test_the_correlation_follows_from_the_spectrum():
    model = ss.NK(N=12, K=3)
    found, spectrum = model.correlation(), model.walsh().walsh_spectrum
    for d in range(13):
        exact = sum(
            share * (-1) ** j * stats.hypergeom.pmf(j, 12, order, d)
            for order, share in enumerate(spectrum.values, 1)
            for j in range(order + 1)
        )
        assert (
            abs(found.fitness_correlation[d] - exact) <= 4 * found.fitness_correlation_err[d] + 1e-9
        )
    assert found.fitness_correlation_err.max() < 0.06


def test_memory_does_not_grow_with_two_to_the_k():
    model = ss.NK(N=2000, K=1999)
    ss.sample(ss.NK(N=5, K=1), samples=32)
    tracemalloc.start()
    walks = model.walks(2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 32 * 2000**2
    assert (walks.walk_length < 25).all()


def test_temperatures():
    check_model(ss.NK(N=6, K=5, T=1e6), samples=20_000)
    check_model(ss.NK(N=7, K=2), protocol="tempering", temperatures=[0.2, 0.4], samples=20_000)

    class TooWarm(ss.NK):
        def group(self, seed, realizations):
            return warmed(ss.NK.group(self, seed, realizations))

    with pytest.raises(AssertionError, match="standard deviations"):
        check_model(TooWarm(N=8, K=3, T=0.4), samples=200_000)


def test_annealing_finds_the_optimum():
    model = ss.NK(N=60, K=4, neighbors="adjacent")
    assert ss.ground_state(model).ground_energy == pytest.approx(-model.global_optimum().fitness)


def test_uncoupled_species_are_nk():
    genotypes = np.random.default_rng(0).integers(2, size=(50, 36))
    alone = ss.NK(N=12, K=3).fitness(genotypes[:, :12], seed=4)
    assert (ss.NKCS(N=12, K=3, C=0, species=3).fitness(genotypes, seed=4)[:, 0] == alone).all()


@pytest.mark.parametrize(("species", "S", "C"), [(2, 1, 1), (5, 2, 1), (4, 3, 5)])
def test_coupled_species(species, S, C):
    model = ss.NKCS(N=5, K=2, C=C, S=S, species=species)
    for own, genes in enumerate(model.instance().arrays()["genes"][1]):
        assert len(set(genes)) == len(genes)
        counts = np.bincount(genes // 5, minlength=species)
        assert counts[own // 5] == 3
        assert sorted(np.delete(counts, own // 5))[::-1] == [C] * S + [0] * (species - 1 - S)
    runs = model.coevolve(200, generations=40)
    states = runs.state.values
    gains = model.fitness(mutants(states)) - model.fitness(states)[:, None]
    nash = (gains[:, np.arange(5 * species), np.arange(5 * species) // 5] < 0).all(axis=1)
    assert 0 < nash.sum() < 200
    assert (runs.nash_time.notnull() == nash).all()
    changed = (runs.fitness.diff("time") != 0).any("member")
    assert ((changed * changed.time).max("time") == runs.nash_time)[nash].all()


def test_equilibria_come_sooner_with_k_and_later_with_c(here):
    sampling = {"samples": 32, "realizations": 48}
    summary = run(sampling, ["coevolution"], "nkcs", N=24, K=[2, 8, 16], C=[1, 2, 3])
    time, error = summary.nash_time, summary.nash_time_err
    for line, sign in ({"C": 2}, -1), ({"K": 8}, 1):
        errors = error.sel(line).values
        assert (sign * np.diff(time.sel(line)) > 2 * np.hypot(errors[1:], errors[:-1])).all()
    assert (summary.nash_fraction.diff("time") >= 0).all()
    assert summary.time[-1] == 10_000
    ends = ss.open_samples("results/s", K=8, C=2).nash_time.fillna(np.inf)
    assert time.sel(K=8, C=2) == np.quantile(ends, 0.5, method="inverted_cdf")


def test_censored_runs_are_not_averaged(here):
    sampling = {"samples": 64, "realizations": 8, "max_sweeps": 300}
    summary = run(sampling, ["coevolution"], "nkcs", N=12, K=2, C=[0, 6])
    calm, wild = summary.sel(C=0), summary.sel(C=6)
    assert 0 < wild.settled < 0.5
    assert (wild.nash_status, wild.status) == ("censored", "unsettled")
    assert np.isnan(wild.nash_time)
    assert np.isnan(wild.avalanche_tail[-1])
    ends = ss.open_samples("results/s", C=6)
    assert wild.fitness == pytest.approx(ends.fitness.where(ends.nash_time >= 0).mean())
    assert (calm.settled, calm.avalanche_species, calm.avalanche_tail[0]) == (1, 1, 1)


def figures_of(config):
    from spinsweep.pipeline.config import load_config
    from spinsweep.report.figures import _drawings
    from spinsweep.report.view import View

    summary = ss.run(config)["s"].to_dataset().load()
    (resolved,) = load_config(config).studies.values()
    return summary, {one.name: one.figure for one in _drawings(View(resolved, summary))}


def test_nothing_settles(here):
    sampling = {"samples": 16, "realizations": 2, "max_sweeps": 50}
    summary, figures = figures_of(study(sampling, None, "nkcs", N=24, K=1, C=12, S=4, species=6))
    assert (summary.settled, summary.nash_status) == (0, "censored")
    assert summary[["fitness", "avalanche_size"]].to_dataarray().isnull().all()
    assert "species_fitness" in figures


def test_only_the_landscapes_that_were_asked_for_can_be_unsettled():
    # About one walk in 200 needs more than 19 of its 26 genes changed.
    few, many = (
        ss.sample(ss.NK(N=26, K=0), samples=16, realizations=count, burn_in=19)
        for count in (2, 512)
    )
    assert (few.walk_length == many.walk_length[:2]).all()
    assert (few.status == "ok").all()
    assert (many.status == "unsettled").all()


def test_a_few_settled_runs_give_no_estimate(here):
    sampling = {"samples": 40, "realizations": 1, "max_sweeps": 60}
    summary = run(sampling, None, "nkcs", N=24, K=8, C=1)
    assert 2 <= 40 * summary.settled < 32
    assert summary[["fitness", "avalanche_size"]].to_dataarray().isnull().all()


def test_no_figure_is_empty(here):
    _, figures = figures_of(study({"samples": 1, "realizations": 1}, None, "nkcs", N=4, K=1, C=1))
    assert figures.keys() <= {"states"}


def test_trajectories_have_no_temperature(here):
    sampling = {"samples": 32, "realizations": 1}
    _, figures = figures_of(study(sampling, None, "nk", N=6, K=[0, 2], T=[0, 1]))
    (plot,) = figures["trajectories"].axes
    assert [line.get_label() for line in plot.lines] == ["K = 0", "K = 2"]
    assert "exact" not in [text.get_text() for text in figures["walks"].legends[0].texts]


def test_a_color_means_the_same_in_every_panel(here):
    sampling = {"samples": 32, "realizations": 1}
    _, figures = figures_of(study(sampling, ["walks"], "nk", N=[4, 12], K=[0, 2, 8]))
    few, all_three = figures["trajectories"].axes
    assert (few.lines[1].get_color() == all_three.lines[1].get_color()).all()


@pytest.mark.parametrize("listed", [False, True])
def test_a_matrix_beside_a_word(here, listed):
    np.save("ring.npy", np.roll(np.eye(6), 1, axis=1))
    config = study({"samples": 32, "realizations": 2}, None, "nk", N=6, K=[1, 2])
    entry, wirings = config["studies"]["s"], ["adjacent", "ring.npy"]
    if listed:
        entry["points"] = [{"neighbors": one} for one in wirings]
    else:
        entry["params"]["neighbors"] = wirings
    words = ss.run(config)["s"].status.transpose("neighbors", "K")
    assert words.values.tolist() == [["ok", "ok"], ["ok", "invalid"]]
    genes = [ss.open_instance("results/s", neighbors=one, K=1).genes for one in wirings]
    assert genes[0].equals(genes[1])


def test_annealed_chains_at_rest_do_not_pass_for_more_samples():
    for chains, word in (32, "dependent"), (64, "ok"):
        settings = {"samples": 64, "chains": chains, "temperatures": [0, 0.5]}
        assert ss.sample(ss.NK(N=8, K=2), protocol="anneal", **settings).status.sel(T=0) == word


def test_a_smooth_landscape_only_undoes_a_forced_mutation(here):
    summary = run({"samples": 40, "realizations": 2}, ["coevolution"], "nkcs", N=6, K=0, C=0)
    assert summary.avalanche_size == 1
    assert summary.avalanche_tail.values.tolist() == [1, 0]


def test_a_grid_with_impossible_cells(here, command, write_config):
    sampling = {"samples": 200, "realizations": 4}
    config = study(sampling, ["walks", "landscape", "bid"], "nk", N=[8, 16, 96], K=[0, 4, 8, 48])
    done = command("spinsweep", "run", write_config(config))
    assert done.returncode == 0, done.stderr
    summary = xr.open_zarr("results/s/summary.zarr").load()
    for N, K in itertools.product([8, 16, 96], [0, 4, 8, 48]):
        point = summary.sel(N=N, K=K)
        assert point.status == ("ok" if K < N else "invalid")
        assert np.isfinite(point.fitness) == (K < N)
        assert np.isfinite(point.local_optima) == (K < N <= 28)
    assert summary.bid.sel(N=96, K=0) == 0
    assert summary.bid.sel(N=96, K=48) == pytest.approx(96, rel=0.05)
    assert summary.walsh_spectrum.sel(N=16, K=4).notnull().sum() == 5
    stored = ss.open_samples("results/s", N=96, K=4)
    drawn = ss.sample(ss.NK(N=96, K=4), seed=1, **sampling)
    assert (stored.state == drawn.state).all()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ss.NK(neighbors=np.ones((3, 4))), r"neighbors: .* square, not of shape \(3, 4\)"),
        (lambda: ss.NK(neighbors=[[1, 2], [0, 1]]), r"only 0 and 1, but entry \[0, 1\] is 2"),
        (lambda: ss.NK(neighbors=[[1, np.nan], [0, 1]]), "only 0 and 1"),
        (lambda: ss.NK(N=4, K=1, neighbors="adjcent"), "Did you mean adjacent"),
        (lambda: ss.NK(N=4, K=4), "K: must be below N"),
        (lambda: ss.NK(K=1, neighbors=np.ones((3, 3))), "K: .* mark 2 other genes on average"),
        (lambda: ss.NK(N=4), "K: this must be given"),
        (lambda: ss.NK(N=10**5, K=10**5 - 1), "past the limits"),
        (lambda: ss.NKCS(N=4, K=1, C=5), "C: must be at most N, which is 4"),
        (lambda: ss.NKCS(N=4, K=1, C=1, S=2), "S: must be below species, which is 2"),
        (lambda: ss.NK(N=29, K=2).local_optima(), "enumeration ends at 28"),
        (lambda: ss.NK(N=96, K=2).global_optimum(), "needs adjacent"),
        (lambda: ss.NK(N=96, K=48).walsh(), "the limit is"),
        (lambda: ss.NK(N=4, K=1).fitness([0, 1, 2, 0]), "genotypes: must hold 0/1"),
        (lambda: ss.NK(N=4, K=1).walks(np.ones((2, 5))), "starts: must end in an axis of 4"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(ss.InputError, match=message):
        make()


@pytest.mark.slow
@pytest.mark.parametrize("neighbors", TABLE)
def test_the_published_table_through_a_study(here, neighbors, check):
    sampling = {"samples": 1, "realizations": 20_000}
    analyses = {"walks": {"optima": False}}
    summary = run(sampling, analyses, "nk", N=96, K=TABLE_K, neighbors=neighbors)
    for name, K in itertools.product(("fitness", "walk_length"), TABLE_K):
        check(f"nk {name} {neighbors} {K}", summary[name].sel(K=K), summary[f"{name}_err"].sel(K=K))
