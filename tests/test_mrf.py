"""Markov random fields against brute force, their source models, and an independent reader."""

import gzip
import itertools
import warnings

import numpy as np
import pytest
import xarray as xr
from helpers import sigmas, study, warmed
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from test_docs import run_page

import spinsweep as ss
from spinsweep.models.ising.exact import log_z_chain, log_z_torus
from spinsweep.models.mrf import uai
from spinsweep.models.mrf.independence import markov_properties
from spinsweep.testing import check_model, chi_square_sigmas, enumerate_states

EQUAL, UNEQUAL = np.eye(2), 1 - np.eye(2)
CLEAN = "MARKOV\n3\n2 3 2\n2\n2 1 0\n1 2\n\n6\n1 2 3\n4 0 6\n\n2\n0.5 1.5\n"


def random_field(seed, zeros=0.0, spread=1.0):
    """Factors of orders 0 to 4 with scopes in any order, and evidence."""
    rng = np.random.default_rng(seed)
    sizes = rng.choice([1, 2, 2, 2, 3, 3, 5], rng.integers(2, 7))
    scopes = [[v] for v in range(len(sizes))]
    scopes += [rng.permutation(len(sizes))[: rng.integers(5)].tolist() for _ in sizes]
    factors = []
    for scope in scopes:
        kept = rng.random(sizes[scope]) >= zeros * (len(scope) > 1)
        factors.append((scope, np.exp(spread * rng.normal(size=sizes[scope])) * kept))
    evidence = {v: rng.integers(size) for v, size in enumerate(sizes) if rng.random() < 0.15}
    return factors, evidence, sizes


def brute_force(factors, evidence, sizes):
    weights = np.zeros(sizes)
    for x in itertools.product(*map(range, sizes)):
        if all(x[v] == value for v, value in evidence.items()):
            weights[x] = np.prod([table[tuple(x[v] for v in scope)] for scope, table in factors])
    return weights


def grid(L, size=2, strength=0.5):
    rng = np.random.default_rng(0)
    bonds = ss.Ising(L=L, boundary="open").bonds.tolist()
    return ss.MRF(factors=[(bond, rng.normal(size=(size, size)), strength) for bond in bonds])


def quietly(model, **sampling):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return ss.sample(model, **sampling)


@settings(max_examples=150)
@given(st.integers(0, 10**6), st.sampled_from([0, 0.2, 0.5]), st.sampled_from([0.7, 1, 2]))
def test_exact_equals_brute_force(seed, zeros, T):
    factors, evidence, sizes = random_field(seed, zeros, spread=3)
    weights = brute_force(factors, evidence, sizes) ** (1 / T)
    if not weights.any():
        with pytest.raises(ss.InputError, match=r"probability 0.*factor"):
            ss.MRF(factors=factors, evidence=evidence)
        return
    model, p = ss.MRF(factors=factors, evidence=evidence, T=T), weights / weights.sum()
    found = model.exact()
    assert found.log_z == pytest.approx(np.log(weights.sum()), abs=1e-10)
    for v, size in enumerate(sizes):
        expected = np.moveaxis(p, v, 0).reshape(size, -1).sum(axis=1)
        padded = np.pad(expected, (0, max(sizes) - size))
        assert found.marginal.sel(variable=v).values == pytest.approx(padded, abs=1e-10)
    assert model.joint() == pytest.approx(p, abs=1e-10)
    assert p[tuple(model.most_probable().state.values)] == pytest.approx(p.max(), rel=1e-10)


@pytest.mark.parametrize("shape", [(2,), (2, 2), (2, 1), (1, 2), (1, 4), (4, 1), (1, 2, 1)])
def test_the_energy_reads_each_entry_of_a_small_table(shape):
    table = 1.0 + np.arange(np.prod(shape)).reshape(shape)
    model = ss.MRF(factors=[(list(range(len(shape))), table)])
    assert model.hamiltonian(list(np.ndindex(shape))) == pytest.approx(-np.log(table.ravel()))


@pytest.mark.parametrize("method", [None, "gibbs"])
def test_samples_match_or_say_that_they_did_not_mix(method):
    outcomes = []
    for seed in range(60):
        factors, evidence, sizes = random_field(seed, zeros=seed % 3 / 4)
        weights = brute_force(factors, evidence, sizes)
        if weights.any():
            model = ss.MRF(factors=factors, evidence=evidence)
            drawn = quietly(model, method=method, samples=8000, max_sweeps=8000)
            outcomes.append(drawn.status.item())
            index = np.ravel_multi_index(drawn.state.values.T, sizes)
            assert weights.ravel()[index].all()
            counts = np.bincount(index, minlength=weights.size)
            deviation = chi_square_sigmas(counts, weights.ravel() / weights.sum())
            assert drawn.status != "ok" or deviation < 4, seed
    assert outcomes.count("ok") >= (0.8 if method else 1) * len(outcomes) > 30


@pytest.mark.parametrize("method", ["gibbs", "exact"])
def test_the_check_notices_two_percent_in_temperature(method):
    class TooWarm(ss.MRF):
        def prepare(self, rng):
            return warmed(ss.MRF.prepare(self, rng))

    model = ss.MRF.from_model(ss.Potts(L=3, q=3, T=1.2, h=0.1))
    check_model(model, [method])
    with pytest.raises(AssertionError, match="standard deviations"):
        check_model(TooWarm(factors=model.factors, T=1.2), [method])


@pytest.mark.parametrize(
    "shape", [(2,) * 7, (20, 19), (300, 2), (3, 256), (3, 257), (61, 2, 64)], ids=str
)
def test_wide_tables_and_many_values(shape):
    table = np.random.default_rng(0).random(shape)
    for method in "gibbs", "exact":
        drawn = ss.sample(
            ss.MRF(factors=[(range(len(shape)), table)]), method=method, samples=30_000
        )
        counts = np.bincount(
            np.ravel_multi_index(drawn.state.values.T, shape), minlength=table.size
        )
        assert chi_square_sigmas(counts, table.ravel() / table.sum()) < 4


def test_a_light_island_is_not_overlooked():
    table = np.ones((2,) * 13)
    table[tuple(np.eye(13, dtype=int))] = 0  # walls in the state of all zeros
    model = ss.MRF(factors=[(range(13), table)])
    assert quietly(model, method="gibbs", max_sweeps=4000).status == "not_equilibrated"
    assert ss.sample(model).status == "ok"


@pytest.mark.parametrize("seed", [1217, 1219, 1246, 1543])
def test_a_light_trap_is_not_overlooked(seed):
    factors, evidence, sizes = random_field(seed, zeros=seed % 3 / 4, spread=1 + seed % 4)
    model = ss.MRF(factors=factors, evidence=evidence)
    drawn = quietly(model, method="gibbs", samples=20_000, max_sweeps=20_000)
    p = model.joint().ravel()
    counts = np.bincount(np.ravel_multi_index(drawn.state.values.T, sizes), minlength=len(p))
    assert drawn.status != "ok" or chi_square_sigmas(counts, p) < 4


def test_large_fields_that_cannot_mix_say_so():
    free = grid(30).tables()
    tied = ss.MRF(factors=[*free, ((5, 700), EQUAL + 1e-12)])
    assert quietly(tied, max_sweeps=2000).status == "not_equilibrated"
    ring = [((k, (k + 1) % 31), UNEQUAL) for k in range(31)]  # no state is possible
    hopeless = ss.MRF(factors=[*free, *ring])
    assert quietly(hopeless, max_sweeps=2000).status == "not_equilibrated"
    assert np.isnan(hopeless.log_z(max_steps=512).log_z)
    with pytest.raises(ss.InputError, match="no possible state"):
        hopeless.most_probable(sweeps=100)


def test_hard_squares():
    def hard(L):
        bonds = ss.Ising(L=L, boundary="open").bonds.tolist()
        return ss.MRF(factors=[(bond, [[1, 1], [1, 0]]) for bond in bonds])

    assert np.exp(hard(6).exact().log_z) == pytest.approx(5598861, rel=1e-12)  # OEIS A006506
    model = hard(16)
    exact, annealed, drawn = model.exact(), model.log_z(method="anneal"), ss.sample(model)
    assert abs(annealed.log_z - exact.log_z) < 4 * annealed.log_z_err < 0.5
    assert (drawn.method, drawn.status) == ("gibbs", "ok")
    assert abs(sigmas(drawn, 2 * exact.marginal[:, 1].mean() - 1, "magnetization")) < 4


def test_logarithms_hold_what_products_cannot():
    model = ss.MRF.from_model(ss.Ising(L=500, lattice="chain", T=0.001, h=0.5))
    assert model.exact().log_z == pytest.approx(500 * 1500, rel=1e-14)
    with pytest.raises(ss.InputError, match="factor 0 is beyond"):
        model.tables()
    warm = ss.MRF.from_model(ss.Ising(L=3000, lattice="chain", T=1, h=0.1))
    assert warm.exact().log_z == pytest.approx(log_z_chain(3000, True, 1, 0.1), rel=1e-12)


def test_grids_are_solved_or_refused_with_their_width():
    order = np.random.default_rng(0).permutation(256)
    model = grid(16)
    shuffled = ss.MRF(factors=[(order[list(scope)], table) for scope, table in model.tables()])
    found, again = model.exact(), shuffled.exact()
    assert found.induced_width == again.induced_width == 16
    assert again.marginal.values[order] == pytest.approx(found.marginal.values, abs=1e-10)
    with pytest.raises(ss.InputError, match="induced width 16"):
        model.exact(memory=1e6)
    for query in ss.MRF.exact, lambda model: ss.sample(model, method="exact"):
        with pytest.raises(ss.InputError, match="induced width 40"):
            query(grid(40))


def test_annealing_matches_exact_answers():
    model = grid(9, size=3)
    annealed = model.log_z(method="anneal")
    assert abs(annealed.log_z - model.log_z().log_z) < 4 * annealed.log_z_err < 0.5
    best = model.most_probable(method="anneal")
    assert best.energy == pytest.approx(model.most_probable().energy.item(), abs=1e-12)
    torus = ss.MRF.from_model(ss.Ising(L=24, T=2.1))
    found = torus.log_z()
    assert found.method == "anneal"
    assert abs(found.log_z - log_z_torus(24, 1 / 2.1)) < 4 * found.log_z_err < 0.5
    hasty = torus.log_z(max_steps=16)
    assert hasty.status == "dominated" and np.isnan(hasty.log_z)


def test_annealing_that_misses_an_ordered_phase_says_so():
    """A ferromagnet of triples, whose disordered phase is stable far below its transition."""
    rng, count, spins = np.random.default_rng(0), 1000, np.array([-1, 1])
    triple = np.einsum("i,j,k", spins, spins, spins)
    factors = [(rng.choice(count, 3, replace=False), triple, 1) for _ in range(6 * count)]
    cold = ss.MRF(factors=factors, T=7)
    disordered = count * (np.log(2) + 6 * np.log(np.cosh(1 / 7)))
    assert -cold.hamiltonian(np.ones(count, int)) / 7 > disordered + 50
    assert cold.log_z().status == "dominated"
    hot = cold.replace(T=20).log_z()
    assert abs(hot.log_z - count * (np.log(2) + 6 * np.log(np.cosh(1 / 20)))) < 4 * hot.log_z_err


@pytest.mark.parametrize(
    "model",
    [
        ss.Ising(L=2, T=2, h=0.3),
        ss.Ising(L=3, T=2, boundary="open", couplings="bimodal"),
        ss.Ising(graph=[(0, 1, 2.0), (1, 3, -1.0)], h=[1, 2, 3, 4], T=3),
        ss.Ising(L=3, T=2).conditioned(),
        ss.Potts(L=2, q=3, T=1, h=0.4),
        ss.Clock(L=2, q=5, T=1, h=-0.2, boundary="open"),
        ss.PSpin(N=6, p=3, mixed=True, h=0.2, T=1),
        ss.NK(N=7, K=3, T=0.1),
        ss.Hopfield(N=7, P=3, T=1, bias=0.1),
        ss.Hopfield(N=7, P=3, T=1, rule="storkey"),
        ss.Hopfield(N=7, P=3, T=1, rule="dense", order=2),
        ss.Hopfield(N=7, P=3, T=1, rule="dense", order=3),
    ],
    ids=lambda model: model.name,
)
def test_models_convert(model):
    states, energies, p = enumerate_states(model, seed=3)
    field = ss.MRF.from_model(model, seed=3)
    places = np.searchsorted(model.alphabet, states)
    assert field.hamiltonian(places) == pytest.approx(energies, abs=1e-12)
    assert field.joint().ravel() == pytest.approx(p, abs=1e-12)
    assert field.exact().log_z == pytest.approx(special.logsumexp(-energies / model.T), abs=1e-10)


def test_models_that_cannot_convert():
    for model in ss.XY(L=2, T=1), ss.Hopfield(N=40, P=2, T=1, rule="dense"), "ising":
        with pytest.raises(ss.InputError, match=r"discrete|enumerate"):
            ss.MRF.from_model(model)


@pytest.mark.parametrize("T", [2.0, 3.0])
def test_ising_as_a_field_gives_isings_results(T):
    small = ss.MRF.from_model(ss.Ising(L=6, T=T))
    assert small.exact().log_z == pytest.approx(log_z_torus(6, 1 / T), abs=1e-10)
    model = ss.Ising(L=16, T=T)
    drawn = ss.sample(ss.MRF.from_model(model), samples=4000)
    assert (drawn.method, drawn.status) == ("gibbs", "ok")
    assert abs(sigmas(drawn, model.exact()["energy"])) < 4
    assert abs(sigmas(drawn, 0, "magnetization")) < 4
    assert drawn.magnetization.values == pytest.approx((2.0 * drawn.state - 1).mean("site").values)


def test_tempering():
    check_model(
        ss.MRF(**ss.MRF.example), protocol="tempering", temperatures=[0.5, 1], samples=20_000
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(8))
def test_files_agree_with_pygms(here, seed):
    import pygms

    factors, _, sizes = random_field(seed, zeros=0.1)
    factors = [(scope, table) for scope, table in factors if scope]
    for _, table in factors:
        table.flat[0] = 1  # so that some state is possible
    weights, model = brute_force(factors, {}, sizes), ss.MRF(factors=factors)
    model.write_uai("ours.uai")
    theirs = pygms.readUai("ours.uai")
    assert pygms.GraphModel(theirs).joint().table == pytest.approx(weights, rel=1e-12)
    assert ss.MRF(file="ours.uai").identity() == model.identity()
    pygms.writeUai("theirs.uai", theirs)
    for (scope, table), factor in zip(ss.MRF(file="theirs.uai").tables(), theirs, strict=True):
        assert table.transpose(np.argsort(scope)) == pytest.approx(factor.table, abs=1e-6)


def test_evidence_in_every_form(here):
    model = ss.MRF(**ss.MRF.example, evidence={3: 0, 1: 2})
    model.write_uai("a.uai.gz")
    assert (here / "a.uai.gz.evid").read_text() == "2 1 2 3 0\n"
    (here / "old.evid").write_text("1\n2 3 0 1 2\n")
    for evidence in "a.uai.gz.evid", "old.evid", "3=0, 1=2", "1: 2; 3: 0":
        assert ss.MRF(file="a.uai.gz", evidence=evidence).joint() == pytest.approx(model.joint())
    assert (ss.sample(model).state[:, [1, 3]] == [2, 0]).all()
    assert model.replace(evidence={}).identity() == model.replace(evidence=None).identity()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " ").replace(" ", "\t"),
        "Markov field of three\n\n" + CLEAN.replace("MARKOV", "bayes  # a comment"),
        CLEAN.replace("0.5", "5E-1").replace("1 2 3", "1.0 +2 3."),
    ],
)
def test_files_as_people_save_them(here, text):
    (here / "a.uai").write_bytes(text.encode())
    (here / "clean.uai.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert ss.MRF(file="a.uai").identity() == ss.MRF(file="clean.uai.gz").identity()
    assert ss.MRF(file="a.uai").exact().log_z == pytest.approx(np.log(16 * 2))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN[:-5], "line 13: the file ends in the table of factor 1"),
        (CLEAN[: CLEAN.index("\n2\n0.5")], "line 10: the file ends before the table of factor 1"),
        (CLEAN.replace("\n6\n", "\n5\n"), "line 8: the table of factor 0 claims 5 entries"),
        (CLEAN.replace("4 0 6", "4 0"), "line 13: .* factor 0 has too few or too many"),
        (CLEAN + "7", "line 14: the file should end after the table of factor 1"),
        (CLEAN.replace("4 0", "4 -1"), "line 10: factor 0 has the entry -1"),
        (CLEAN.replace("1.5", "nan"), "line 13: factor 1 has the entry nan"),
        (CLEAN.replace("0.5", "0,5"), "line 13: '0,5' is not a number"),
        (CLEAN.replace("\n6\n", f"\n{10**12}\n"), "line 8: .* factor 0 claims 1,000,000,000,000"),
        (f"MARKOV\n3\n10000 10000 10000\n1\n3 0 1 2\n{10**12}\n1", "line 6: factor 0 claims"),
        (f"MARKOV\n{10**12}\n2", "line 2: the number of variables"),
        (f"MARKOV\n1\n2\n{10**12}", "line 4: the number of factors"),
        (f"MARKOV\n1\n{10**12}\n1", "line 3: the size of variable 0"),
        (CLEAN.replace("2 1 0", "2 1 3"), "line 5: a variable of factor 0"),
        (CLEAN.replace("2 1 0", "2 1 1"), "line 5: factor 0 has variable 1 twice"),
        ("", "line 1: a UAI file begins with MARKOV"),
    ],
)
def test_bad_files_name_the_line(here, text, message):
    (here / "bad.uai").write_text(text)
    with pytest.raises(ss.InputError, match=f"^file: bad.uai, {message}"):
        ss.MRF(file="bad.uai")


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"factors": [((0, 1), [1, 2, 3, 4])]}, "factor 0 needs an axis for each"),
        ({"factors": [(0, [1, 2]), (0, [1, 2, 3])]}, "factor 1 gives variable 0 3 values"),
        ({"factors": [(0, [1, 2]), (1, [1, -2])]}, "factor 1 has the entry -2"),
        ({"factors": [(0, [1, np.inf], 1)]}, "factor 0 has the weighted feature inf"),
        ({"factors": [((0, 0), EQUAL)]}, "scope of factor 0"),
        ({"factors": [("ab", EQUAL)]}, "scope of factor 0"),
        ({"factors": [((1, 2), EQUAL)]}, "no factor has variable 0"),
        ({"factors": [(0, [[1], [1, 2]])]}, "factor 0 needs a table of numbers"),
        ({"factors": [(0, [0, 0])]}, "probability 0: factor 0"),
        ({"factors": [((k, (k + 1) % 3), UNEQUAL) for k in range(3)]}, "probability 0.*factors"),
        ({"factors": {(0, 1): EQUAL, (1, 2): EQUAL}, "evidence": "0=0, 2=1"}, "^evidence.*factor"),
        ({"factors": [(0, [1, 2])], "evidence": {0: 2}}, "values 0 to 1, not 2"),
        ({"factors": [(0, [1, 2])], "evidence": {1: 0}}, "no variable 1"),
        ({"factors": [(0, [1, 2])], "evidence": {0: -1}}, "whole numbers"),
        ({"factors": [(0, [1, 2])], "evidence": "0=0, 0=1"}, "both 0 and 1"),
        ({"factors": [(0, [1, 2])], "evidence": "0=-1"}, "pairs of whole numbers"),
        ({"factors": [(0, [0, -np.inf], 0)]}, "factor 0 has the weighted feature nan"),
        ({"file": "missing.uai"}, "no file"),
        ({}, "either file or factors"),
    ],
)
def test_bad_parameters_name_the_cause(params, message):
    with pytest.raises(ss.InputError, match=message):
        ss.MRF(**params)


@pytest.mark.parametrize("path", [5, None, b"a.uai", "", "no/folder.uai"])
def test_a_bad_path_to_write_is_refused(here, path):
    with pytest.raises(ss.InputError):
        grid(2).write_uai(path)


WORDS = st.sampled_from(["", "0", "1", "2", "7", "-1", "2.5", "1e12", "1e999", "nan", "#", "\n"])


@settings(max_examples=600)
@given(
    st.lists(st.tuples(st.integers(0, 20), WORDS | st.text(max_size=4)), max_size=3),
    st.integers(0, 30),
)
def test_the_parser_gives_a_field_or_names_a_line(changes, length):
    words = CLEAN.split()
    for place, word in changes:
        words[place] = word
    for parse, text in (uai.parse_field, words[:length]), (uai.parse_evidence, words[1:length]):
        try:
            found = parse(" ".join(text), "f")
        except ss.InputError as error:
            assert str(error).startswith("f, line ")
            continue
        if parse is uai.parse_field:
            again = parse(uai.field_text(found, found.entries), "f")
            assert (again.packed() == found.packed()).all()


def test_graph_queries():
    ring = [((k, (k + 1) % 4), EQUAL + 0.5) for k in range(4)]
    model = ss.MRF(factors=[*ring, ((3, 4, 5), np.arange(1, 9).reshape(2, 2, 2)), (6, [1, 2])])
    assert model.cliques() == [(0, 1), (0, 3), (1, 2), (2, 3), (3, 4, 5), (6,)]
    assert (model.blanket(3), model.blanket([0, 1])) == ({0, 2, 4, 5}, {2, 3})
    assert model.separated(0, 2, given=[1, 3]) and model.separated([0, 4], 6)
    assert not model.separated(0, 2, given=1)
    assert not model.is_chordal()
    assert ss.MRF(factors=[*ring, ((0, 2), EQUAL)]).is_chordal()
    assert all(model.markov_properties().values())
    assert not any(model.markov_properties(list(model.graph().edges)[1:]).values())
    for query, *arguments in ("blanket", 7), ("separated", 0, 1, 1), ("markov_properties", 5):
        with pytest.raises(ss.InputError):
            getattr(model, query)(*arguments)


def test_zeros_tell_the_markov_properties_apart():
    copies = np.zeros((2,) * 4)
    copies[0, 0, 0, 0] = copies[1, 1, 1, 1] = 0.5
    assert markov_properties(copies, []) == {"pairwise": True, "local": False, "global": False}
    found = markov_properties(copies, [(0, 1), (2, 3)])
    assert found == {"pairwise": True, "local": True, "global": False}


def test_a_study(here):
    grid(3, size=3).write_uai("small.uai")
    grid(8).write_uai("grid.uai")
    config = study(
        {"samples": 2000, "method": "gibbs"},
        {"marginals": {"inference": ["exact", "sampled"]}},
        model="mrf",
        file=["small.uai", "grid.uai"],
        evidence=["none", "0=1, 4=2"],
    )
    ss.run(config)
    summary = xr.open_zarr("results/s/summary.zarr").load()
    assert summary.status.sel(file="grid.uai", evidence="0=1, 4=2") == "invalid"
    for file, evidence in ("small.uai", "0=1, 4=2"), ("grid.uai", "none"):
        model = ss.MRF(file=file, evidence=evidence)
        exact, point = model.exact(), summary.sel(file=file, evidence=evidence)
        point = point.sel(variable=exact["variable"], value=exact["value"])
        for name in "marginal", "log_z":
            assert (point[name].sel(inference="exact") == exact[name]).all()
            sampled = point.sel(inference="sampled")
            assert (abs(sampled[name] - exact[name]) <= 4 * sampled[f"{name}_err"]).all()
            assert 0 < sampled[f"{name}_err"].max() < 0.1
    stored = ss.open_samples("results/s", file="grid.uai", evidence="none")
    assert (stored.state == ss.sample(model, samples=2000, method="gibbs", seed=1).state).all()
    assert (here / "results/s/figures/marginals.png").exists()


@pytest.mark.slow
def test_factors_and_evidence_written_into_a_config(command, write_config):
    factors = [[[0, 1], [[3, 1], [1, 2]]], [[1], [0, 1], 0.5]]
    config = study(model="mrf", factors=factors, evidence=[{0: 0}, {0: 1}])
    done = command("spinsweep", "run", write_config(config))
    assert done.returncode == 0, done.stderr
    found = xr.open_zarr("results/s/summary.zarr").log_z.sel(evidence="0=1")
    assert found.values == pytest.approx(np.log(1 + 2 * np.exp(0.5)))


def test_too_many_factors_for_a_config(here):
    factors = [[[k, k + 1], np.ones((10, 10)).tolist()] for k in range(101)]
    with pytest.raises(ss.InputError, match=r"params\.factors: has too many entries"):
        ss.run(study(model="mrf", factors=factors))


def test_a_far_worse_order_raises_no_false_alarm():
    model = ss.MRF.from_model(ss.Ising(L=20, T=1.5, h=0.3))
    assert ss.sample(model, max_sweeps=2000).status == "ok"


def test_marginals_of_stuck_variables_are_nan(here):
    # The pilot watches the tightest variables, and here those mix well.
    decoys = [((k, k + 1), [[1, 1], [1, 1e-40]]) for k in range(30)]
    stuck = [((31, 32), EQUAL + 1e-12), (31, [1, 9]), (32, [9, 1.5])]
    ss.MRF(factors=decoys + stuck + [(k, [1, 3]) for k in range(33, 1500)]).write_uai("a.uai")
    sampling = {"samples": 1000, "method": "gibbs", "burn_in": 200}
    options = {"marginals": {"inference": "sampled", "max_steps": 16}}
    summary = ss.run(study(sampling, options, model="mrf", file="a.uai"))["s"]
    assert (summary.status, summary.marginal_status) == ("ok", "not_equilibrated")
    assert summary.marginal.isnull().all()


def test_a_value_that_no_sample_has_keeps_an_error(here):
    factors = [[[0], [1, 1e-9, 0]], [[1], [1, 1]]]
    options = {"marginals": {"inference": "sampled"}}
    summary = ss.run(study(None, options, model="mrf", factors=factors, evidence="1=0"))["s"]
    assert summary.marginal.values.tolist() == [[1, 0, 0], [1, 0, 0]]
    assert summary.marginal_err.values.tolist() == [[1 / 300, 1 / 300, 0], [0, 0, 0]]


def test_marginals_out_of_equilibrium_describe_the_protocol_at_any_size(here):
    sampling = {"protocol": "relax", "start": "ordered", "method": "gibbs", "burn_in": 10}
    factors = [[[0, 1], [[1, 0], [0, 0.01]]]]  # chains stay where they start
    options = {"marginals": {"inference": ["auto", "exact"]}}
    summary = ss.run(study(sampling, options, model="mrf", factors=factors))["s"]
    shares = ss.open_samples("results/s").state.mean("sample").values
    assert summary.marginal.sel(inference="auto", value=1).values == pytest.approx(shares)
    assert summary.marginal.sel(inference="exact", value=1, variable=0) < 0.01 < 0.4 < shares[0]


def test_the_manual(here):
    found = run_page("docs/mrf.md")
    assert (found["noisy"] != found["clean"]).mean() > 0.15
    assert (found["restored"] != found["clean"]).mean() < 0.03
