"""Potts, clock, XY, glasses and graphs against enumeration, identities and their definitions."""

import itertools

import networkx as nx
import numpy as np
import pytest
from helpers import reference_bonds, sigmas, warmed
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, special

import spinsweep as ss
from spinsweep.models.spins import lattice_model
from spinsweep.testing import check_model, enumerate_states

seeds = st.integers(0, 2**32)
FEW = {"chain": 5, "square": 2, "triangular": 2, "honeycomb": 2, "cubic": 2}


def reference_energy(model, states, seed=0):
    arrays = {name: values for name, (_, values) in model.instance(seed).arrays().items()}
    states, (i, j) = np.asarray(states, float), arrays["bonds"].T
    if model.name == "potts":
        return (states[:, i] == states[:, j]) @ -arrays["J"] - (states == 0) @ arrays["h"]
    if model.name == "ising":
        return -(states[:, i] * states[:, j]) @ arrays["J"] - states @ arrays["h"]
    angles = states * (2 * np.pi / model.q if model.name == "clock" else 1)
    return -np.cos(angles[:, i] - angles[:, j]) @ arrays["J"] - np.cos(angles) @ arrays["h"]


@st.composite
def lattice_models(draw):
    kind = draw(st.sampled_from([ss.Ising, ss.Potts, ss.Clock, ss.XY]))
    q = {"q": draw(st.sampled_from([2, 3, 6, 256]))} if "q" in kind.model_fields else {}
    return kind(
        L=draw(st.integers(2, 7)),
        T=1.5,
        lattice=draw(st.sampled_from(list(FEW))),
        boundary=draw(st.sampled_from(["periodic", "open"])),
        couplings=draw(st.sampled_from(["uniform", "bimodal", "gaussian"])),
        J=draw(st.sampled_from([1, -0.7])),
        h=draw(st.sampled_from([0, 0.3])),
        **q,
    )


@given(lattice_models(), st.integers(0, 99))
def test_samples_carry_their_own_energy_and_order(model, seed):
    drawn = ss.sample(model, protocol="relax", burn_in=3, samples=40, chains=40, seed=seed)
    states = drawn.state.values
    expected = reference_bonds(model.lattice, model.L, model.boundary == "periodic")
    assert sorted(model.bonds.tolist()) == sorted(expected.tolist())
    assert np.allclose(drawn.energy * model.sites, reference_energy(model, states, seed), atol=1e-3)
    assert np.allclose(model.hamiltonian(states, seed=seed), reference_energy(model, states, seed))
    if model.name == "potts":
        largest = np.array([np.bincount(row).max() for row in states]) / model.sites
        assert np.allclose(drawn.magnetization, (model.q * largest - 1) / (model.q - 1))
    elif model.name != "ising":
        arrows = np.exp(1j * states * (2 * np.pi / model.q if model.name == "clock" else 1))
        assert np.allclose(drawn.magnetization, np.abs(arrows.mean(1)), atol=1e-5)
        assert np.allclose(drawn.aligned_magnetization, arrows.real.mean(1), atol=1e-5)


@pytest.mark.parametrize("kind", [ss.Potts, ss.Clock])
@pytest.mark.parametrize("lattice", FEW)
@pytest.mark.parametrize(
    "params",
    [{}, {"J": -1, "h": 0.4, "boundary": "open"}, {"couplings": "gaussian", "h": -0.3}],
    ids=str,
)
def test_discrete_models_match_enumeration(kind, lattice, params):
    q = 3 if lattice in ("honeycomb", "cubic") else 4 + (kind is ss.Potts)
    T = 0.45 * ss.Ising(L=2, lattice=lattice).geometry.cell.coordination
    check_model(kind(q=q, L=FEW[lattice], lattice=lattice, T=T, **params), samples=30_000)


@pytest.mark.parametrize(
    "model",
    [
        ss.XY(L=2, T=1.6),
        ss.XY(L=2, T=2, lattice="triangular", J=-1),
        ss.XY(L=4, T=0.8, lattice="chain", boundary="open", h=0.5),
        ss.XY(L=2, T=1.5, couplings="bimodal", h=[0.3, 0, -1, 0.2]),
        ss.Clock(q=256, L=2, lattice="chain", T=0.7, h=0.2),
        ss.Potts(q=256, L=2, lattice="chain", T=0.4, h=0.8),
        ss.Potts(q=3, L=3, T=1.2, h=-0.5),
        ss.Clock(q=20, L=3, lattice="chain", T=0.7, J=-1, h=0.2),
        ss.Ising(L=3, T=2, couplings="bimodal"),
        ss.Ising(L=2, T=2, couplings="bimodal", lattice="cubic", boundary="open", J=-0.7, h=0.3),
        ss.Ising(L=3, T=2.5, couplings="gaussian", lattice="triangular", h=0.2),
        ss.Ising(L=3, T=2, J=np.linspace(-1, 2, 18), h=np.linspace(-1, 1, 9)),
        ss.Ising(graph=[(0, 1, 1), (1, 2, -1), (2, 0, 0.5), (2, 4, 2)], T=1.5),
        ss.Ising(graph=[(0, 1), (1, 2)], T=1e9),
        ss.Potts(q=3, graph=list(itertools.combinations(range(5), 2)), T=2),
        ss.SK(N=10, T=0.8, h=0.1),
        ss.SK(N=17, T=0.9),
        ss.PSpin(N=9, p=3, T=0.9),
        ss.PSpin(N=8, p=4, mixed=True, T=0.9, h=0.2),
    ],
    ids=lambda model: f"{model.name} {list(model.model_dump(exclude_defaults=True))}",
)
def test_other_models_match_enumeration(model):
    check_model(model, samples=30_000)


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        (ss.Ising(L=3, h=0.1), {}),
        (ss.Ising(L=3, couplings="bimodal"), {"realizations": 2, "methods": ["houdayer"]}),
        (ss.Ising(L=3, couplings="bimodal"), {"realizations": 34, "methods": ["metropolis"]}),
        (ss.Ising(L=3, couplings="gaussian"), {"methods": ["houdayer", "heat_bath"]}),
        (ss.Ising(L=3, couplings="gaussian"), {"realizations": 11, "methods": ["hybrid"]}),
        (ss.Potts(L=2, q=4, couplings="bimodal"), {}),
        (ss.Clock(L=2, q=5), {"swap_every": 1}),
        (ss.XY(L=2, couplings="gaussian", J=0.6), {}),
        (ss.PSpin(N=8, p=3), {}),
        (ss.Hopfield(N=8, P=2), {"chains": 50}),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_tempering_matches_enumeration_at_every_rung(model, settings):
    ladder = [0.9, 1.4, 2.5]
    check_model(model, samples=10_000, protocol="tempering", temperatures=ladder, **settings)


@pytest.mark.parametrize(
    ("kind", "params"),
    [(ss.Potts, {"L": 2, "q": 3, "T": 2}), (ss.XY, {"L": 2, "T": 2}), (ss.SK, {"N": 10, "T": 0.7})],
)
def test_the_check_notices_two_percent_in_temperature(kind, params):
    class TooWarm(kind):
        def prepare(self, rng):
            return warmed(kind.prepare(self, rng))

    with pytest.raises(AssertionError, match="standard deviations"):
        check_model(TooWarm(**params), ["metropolis"], samples=200_000)


@pytest.mark.parametrize("boundary", ["periodic", "open"])
@pytest.mark.parametrize("lattice", ["square", "triangular", "honeycomb", "cubic"])
@pytest.mark.parametrize(("kind", "q"), [(ss.Potts, {"q": 3}), (ss.XY, {})])
def test_strips_agree_with_whole_lattices(kind, q, lattice, boundary, monkeypatch):
    monkeypatch.setattr(lattice_model, "FEWEST_CUT", 0)
    T = 0.35 * ss.Ising(L=2, lattice=lattice).geometry.cell.coordination
    model = kind(L=8, T=T, h=0.1, lattice=lattice, boundary=boundary, **q)
    instance, rng, means = model.instance(), np.random.default_rng(0), []
    for count, strips in (7, 4), (32, 1):
        assert model.strips("metropolis", count) == strips
        start = instance.start("random", np.arange(count), rng)
        chains = instance.chains("metropolis", T, start, rng)
        assert np.allclose(np.exp(1j * chains.states()), np.exp(1j * start), atol=1e-5)
        energies = []
        for _ in range(224 // count):
            chains.advance(150)
            energies += instance.energy(chains.states()).tolist()
        means.append((np.mean(energies), np.std(energies) / 224**0.5))
    (cut, cut_err), (whole, whole_err) = means
    assert abs(cut - whole) < 4 * np.hypot(cut_err, whole_err)


def test_rare_color_changes_have_their_exact_rate():
    # A chance of 2^-20 lies wholly in the digits that are drawn only after a tie.
    model, rng = ss.Potts(L=128, q=2, T=4 / np.log(2**20)), np.random.default_rng(0)
    ordered = np.zeros((64, model.sites), np.uint8)
    chains, changed = model.instance().chains("metropolis", model.T, ordered, rng), 0
    for _ in range(400):
        chains.load(ordered)
        chains.advance(1)
        changed += np.count_nonzero(chains.states().T)
    assert changed == pytest.approx(200, abs=4 * 200**0.5)  # half of the proposals are a change


def test_a_cluster_feels_fields_far_smaller_than_its_running_total():
    # As each site's is in a cluster of millions. The lattice is frozen, and turns as a whole.
    h = np.concatenate([[1, -1], np.full(254, 2e-8)])
    model, ordered = ss.Potts(L=16, q=2, h=h, T=254 * 2e-8), np.zeros((512, 256), np.uint8)
    chains = model.instance().chains("swendsen_wang", model.T, ordered, np.random.default_rng(0))
    chains.advance(30)
    share = special.expit(-1)
    assert chains.states().mean() == pytest.approx(
        share, abs=4 * (share * (1 - share) / 512) ** 0.5
    )


@pytest.mark.parametrize("size", [17, 100, 333])
def test_dense_glasses_decide_by_the_exact_field(size):
    # Weak bonds among strong ones, which 16 bits cannot resolve. Cold spins follow their field.
    rng = np.random.default_rng(size)
    J = np.triu(rng.choice([-1, 1], (size, size)) + 1e-4 * rng.standard_normal((size, size)), 1)
    h = np.full(size, 1.0 - size % 2)  # so that the strong bonds can cancel
    instance = ss.Ising(graph=J, h=h).instance()
    start = instance.start("random", np.arange(40), rng)
    chains = instance.chains("metropolis", 1e-12, start, rng)
    chains.advance(1)
    found, spins, close = chains.states(), start.astype(float), 0
    for site, row in enumerate(J + J.T):
        field = spins @ row + h[site]
        clear = np.abs(field) > 2e-5
        assert np.array_equal(found[clear, site], np.sign(field[clear]))
        spins[:, site], close = found[:, site], close + np.sum(clear & (np.abs(field) < 0.01))
    assert close > 20


@pytest.mark.parametrize("kind", [ss.Ising, ss.XY])
def test_tempered_groups_keep_each_realization_apart(kind):
    model = kind(L=4, couplings="gaussian", h=0.2 * (kind is ss.Ising))
    settings = {"protocol": "tempering", "temperatures": [1, 2], "chains": 2, "samples": 6}
    few, many = (
        ss.sample(model, realizations=count, burn_in=400, **settings) for count in (2, 130)
    )
    assert np.array_equal(few.state, many.state[:2])
    for k in 0, 9, 129:
        energies = model.hamiltonian(many.state[k], realization=k)
        assert np.allclose(many.energy[k] * 16, energies, atol=1e-4)
        if kind is ss.XY:
            assert np.allclose(many.stiffness[k] * 32, -energies, atol=1e-4)


def test_identities_between_the_models():
    bits = np.random.default_rng(0).integers(2, size=(2, 9, 25))
    ising = ss.Ising(L=5, J=0.5).hamiltonian(1 - 2 * bits)
    assert np.allclose(ss.Potts(L=5, q=2).hamiltonian(bits), ising - 25)
    assert np.allclose(ss.Clock(L=5, q=2, J=0.5).hamiltonian(bits), ising)
    assert np.allclose(
        ss.Clock(L=5, q=4).hamiltonian(2 * bits[0] + (bits[0] ^ bits[1])), ising.sum(0)
    )

    twin = ss.Ising(L=16, T=1.15, J=0.5).exact()["energy"]
    for model, exact in [
        (ss.Potts(L=16, q=2, T=1.15), twin - 1),
        (ss.Clock(L=16, q=2, T=2.3), 2 * twin),
        (ss.Clock(L=16, q=4, T=1.15), 2 * twin),
    ]:
        assert abs(sigmas(ss.sample(model, samples=3000), exact)) < 4
    assert ss.Potts(L=16, q=2, T=1.15).exact()["energy"] == pytest.approx(twin - 1)
    assert ss.Potts(L=2, q=8).critical_temperature == pytest.approx(1 / np.log(1 + 8**0.5))
    for lattice in "square", "triangular", "honeycomb":
        same = ss.Ising(L=2, J=0.5, lattice=lattice).critical_temperature
        assert ss.Potts(L=2, q=2, lattice=lattice).critical_temperature == pytest.approx(same)


def test_xy_chain_has_its_exact_energy():
    drawn = ss.sample(ss.XY(L=200, T=0.6, lattice="chain", boundary="open"), samples=2000)
    assert abs(sigmas(drawn, -199 / 200 * special.i1(1 / 0.6) / special.i0(1 / 0.6))) < 4
    assert 0 <= drawn.state.min() < drawn.state.max() < 2 * np.pi


@pytest.mark.parametrize(
    ("lattice", "modulus"),
    [("square", 1), ("triangular", 3**0.5), ("honeycomb", 3**-0.5), ("cubic", 1)],
)
def test_cold_planar_spins_have_the_stiffness_of_their_lattice(lattice, modulus):
    drawn = ss.sample(ss.XY(L=6, T=0.002, lattice=lattice), samples=200)
    assert (drawn.stiffness - drawn.twist / 0.002).mean() == pytest.approx(modulus, rel=0.005)
    assert (drawn.vortex_density == 0).all()


@pytest.mark.parametrize(
    ("lattice", "density"), [("square", 1 / 3), ("triangular", 1 / 4), ("honeycomb", 28 / 60)]
)
def test_random_angles_have_the_known_vortex_density(lattice, density):
    # Windings follow the Eulerian numbers: 1, 26, 66, 26, 1 in 120 for a hexagon.
    drawn = ss.sample(ss.XY(L=12, T=1e6, lattice=lattice), samples=2000)
    assert abs(sigmas(drawn, density, "vortex_density")) < 4


def test_helicity_is_the_curvature_of_the_free_energy():
    model = ss.Clock(L=5, q=7, T=0.6, lattice="chain")
    states, _, p = enumerate_states(model)
    steps = np.diff(states, append=states[:, :1]) * 2 * np.pi / 7

    def free_energy(twist):
        return -0.6 * special.logsumexp(np.cos(steps + twist).sum(1) / 0.6) / 5

    found = model.instance().observe(states.astype(np.uint8), np.arange(len(states)))
    curvature = 2 * (free_energy(1e-3) - free_energy(0)) / 1e-6
    assert p @ (found["stiffness"] - found["twist"] / 0.6) == pytest.approx(curvature, rel=1e-4)


@pytest.mark.parametrize(("p", "mixed"), [(2, False), (3, False), (4, True)])
def test_mean_field_terms_are_all_tuples_with_the_stated_variance(p, mixed):
    model = ss.PSpin(N=24, p=p, mixed=mixed)
    arrays = model.instance().arrays()
    terms, weights = arrays["bonds"][1], arrays["J"][1]
    top = (terms >= 0).all(1)
    assert list(map(tuple, terms[top].tolist())) == list(itertools.combinations(range(24), p))
    variance = special.factorial(p) / (2 * 24 ** (p - 1)) / (p - 1 if mixed else 1)
    assert weights[top].var() == pytest.approx(variance, rel=4 * np.sqrt(2 / top.sum()))
    spins = np.append(np.random.default_rng(0).choice([-1, 1], 24), 1)
    assert model.hamiltonian(spins[:24]) == pytest.approx(-spins[terms].prod(1) @ weights)


def test_sk_at_a_temperature_whose_square_is_zero():
    assert ss.SK(N=16, T=1e-300).cost("metropolis", 1) == ss.SK(N=16, T=0.1).cost("metropolis", 1)


def test_sk_at_high_temperature():
    energy = ss.sample(ss.SK(N=128, T=2), samples=64, realizations=32).energy.mean("sample")
    assert abs(energy.mean() + 0.25) < 1 / 128
    assert energy.std() / 32**0.5 < 0.002


def test_realizations_do_not_depend_on_the_setting_or_the_total():
    model = ss.Ising(L=4, T=2, couplings="bimodal")
    few, many = (ss.sample(model, samples=40, realizations=count, seed=5) for count in (2, 40))
    assert np.array_equal(few.state, many.state[:2])
    for k in 1, 39:
        for other in model, model.replace(T=1, h=0):
            energies = other.hamiltonian(many.state[k], seed=5, realization=k)
            assert np.allclose(many.energy[k] * 16, energies)
    assert len({model.hamiltonian(np.ones(16), realization=k) for k in range(9)}) > 2


def test_a_glass_needs_tempering_and_says_so():
    model = ss.Ising(L=6, lattice="cubic", couplings="bimodal")
    with pytest.warns(UserWarning, match="tempering"):
        assert (
            ss.sample(model.replace(T=0.5), samples=32, max_sweeps=20_000).status
            == "not_equilibrated"
        )
    ladder = np.geomspace(0.5, 2, 10)
    drawn = ss.sample(
        model, protocol="tempering", temperatures=ladder, samples=32, max_sweeps=20_000
    )
    assert drawn.attrs["status"] == "ok"
    assert (drawn.swap_rate[:-1] > 0.02).all()
    assert np.isnan(drawn.swap_rate[-1])
    assert (drawn.round_trips > 1).all()


def test_a_first_order_transition_is_not_equilibrated():
    with pytest.warns(UserWarning, match="tempering"):
        ss.sample(ss.Potts(L=24, q=20, T_over_Tc=1), samples=32, max_sweeps=3000)


def test_annealing_finds_the_enumerated_ground_state():
    for model in [
        ss.SK(N=16),
        ss.PSpin(N=14, p=3, h=0.2),
        ss.Ising(L=4, couplings="bimodal"),
        ss.Ising(L=4, couplings="gaussian", J=1e-6),
        ss.Potts(L=3, q=3, couplings="gaussian"),
    ]:
        found = ss.ground_state(model, realizations=3, seed=2)
        for k in range(3):
            lowest = enumerate_states(model.replace(T=1), 2, k)[1].min()
            assert found.ground_energy[k] * model.sites == pytest.approx(lowest, rel=1e-12)
            assert model.hamiltonian(found.state[k, 0], seed=2, realization=k) == pytest.approx(
                lowest
            )
            assert (
                found.ground_hits[k]
                == np.isclose(found.energy[k] * model.sites, lowest, atol=0).sum()
            )
    frustrated = ss.ground_state(ss.XY(L=6, lattice="triangular", J=-1))
    assert frustrated.ground_energy == pytest.approx(-1.5, abs=1e-4)


def test_a_graph_in_every_form(tmp_path):
    edges = np.array([[0, 1, 1.5], [0, 3, -2], [1, 2, 0.25], [2, 3, 1]])
    upper = sparse.coo_array((edges[:, 2], edges[:, :2].T.astype(int)), (4, 4))
    sparse.save_npz(tmp_path / "g.npz", upper + upper.T)
    np.save(tmp_path / "g.npy", edges)
    texts = {
        "plain.txt": "0 1 1.5\n0 3 -2\n1 2 0.25\n2 3 1\n",
        "titled.csv": '\ufeffTitle\r\n"i","j"\r\n0,1,1.5\r\n\r\n0, 3, -2\r\n1,2,.25\r\n2,3,1,',
        "pandas.csv": ",source,target,weight\n0,0,1,1.5\n1,0,3,-2\n2,1,2,0.25\n3,2,3,1\n",
        "german.csv": "i;j;J\n0;1;1,5\n0;3;-2\n;;\n1;2;0,25 # weak\n2;3;1\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    forms = [edges.tolist(), upper, upper.T, (upper + upper.T).toarray(), *tmp_path.iterdir()]
    forms.append(nx.Graph([(int(i), int(j), {"weight": w}) for i, j, w in edges[::-1]]))
    assert len({ss.Ising(graph=form) for form in forms}) == 1
    assert ss.Ising(graph=edges, J=2).hamiltonian([1, 1, -1, 1]) == -2 * (1.5 - 2 - 0.25 - 1)
    assert ss.ground_state(ss.Ising(graph=upper)).ground_energy * 4 == -4.25
    assert ss.Ising(graph=[[0, 1, 2], [1, 0, 3], [2, 3, 0]]).bond_count == 3
    assert ss.Ising(graph=np.triu(np.ones((3, 3)), 1)).bond_count == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("weight,i,j\n1,0,2\n2,1,0\n0,1,2\n3,2,1", "site, site, weight"),
        ("i,j,J\n0,1,\n1,2,", "site, site, weight"),
        ("1 2\n2 3\n3 1", "number the sites from 0"),
        ("5 4\n0 1\n1 2\n2 3\n3 4", "counts"),
        ("O 1 1\n1 2 1\n0 2 1", "line 1"),
        ("0 1\n1 2 1", "line 2"),
        ("nothing here", "has no lines"),
    ],
)
def test_doubtful_edge_lists_are_refused(tmp_path, text, message):
    (tmp_path / "edges.txt").write_text(text)
    with pytest.raises(ss.InputError, match=message):
        ss.Ising(graph=tmp_path / "edges.txt")


def test_a_lone_frozen_chain_is_not_equilibrated():
    model = ss.Ising(L=4, couplings="gaussian", T=0.05)
    with pytest.warns(UserWarning, match="not equilibrated"):
        ss.sample(model, method="swendsen_wang", chains=1, burn_in=500, samples=200)


def test_annealing_is_not_misled_by_a_pinned_site_or_many_colors():
    pinned = ss.ground_state(ss.XY(L=6, h=np.eye(36)[0] * 1000))
    assert 36 * pinned.ground_energy + 1000 == pytest.approx(-72, abs=0.01)
    assert ss.ground_state(ss.Potts(L=12, q=256)).ground_energy == -2


@given(st.sampled_from([ss.Potts, ss.Clock]), st.integers(2, 256), seeds)
def test_bits_encode_states_up_to_their_majority(kind, q, seed):
    model, rng = kind(L=5, q=q), np.random.default_rng(seed)
    states = np.where(
        rng.random((4, 25)) < 0.3, rng.integers(q, size=(4, 25)), rng.integers(q, size=(4, 1))
    )
    planes = model.bits(states).reshape(4, -1, 25)
    decoded = np.einsum("sbi,b->si", planes, 2 ** np.arange(planes.shape[1])[::-1])
    assert model.bit_count == planes[0].size
    assert all(np.bincount(row).argmax() == 0 for row in decoded)
    assert np.allclose(model.hamiltonian(decoded), model.hamiltonian(states))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ss.Potts(L=4, q=1), "q: must be greater than or equal to 2"),
        (lambda: ss.Clock(L=4, q=257), "q: must be less than or equal to 256"),
        (lambda: ss.Ising(L=4, J=np.ones(31)), "J: must be a number or one for each of 32 bonds"),
        (lambda: ss.Ising(L=4, J=np.ones((16, 16))), "give a matrix as graph"),
        (lambda: ss.XY(L=4, J=[np.nan] * 32), "NaN"),
        (lambda: ss.XY(L=4, h=np.ones(15)), "16 sites"),
        (lambda: ss.PSpin(N=1000, p=5), "memory"),
        (lambda: ss.PSpin(N=3, p=4), "p: must be at most N"),
        (lambda: ss.Ising(graph=np.ones((4, 5))), "square"),
        (lambda: ss.Ising(graph=np.arange(16).reshape(4, 4)), "symmetric"),
        (lambda: ss.Ising(graph=np.ones((4, 4))), "joined to itself"),
        (lambda: ss.Ising(graph=sparse.eye(4, k=1) * np.nan), "NaN"),
        (lambda: ss.Ising(graph=[(0, 1), (1, 2), (1, 0)]), "listed twice"),
        (lambda: ss.Ising(graph=[(0, -1)]), "whole numbers"),
        (lambda: ss.Ising(graph=[(0, 1)], L=3), "either a graph"),
        (lambda: ss.Potts(L=4, q=3, lattice="cubic", T_over_Tc=1), "no T_c"),
        (lambda: ss.sample(ss.SK(N=9, T=1), protocol="tempering"), "ladder"),
        (lambda: ss.sample(ss.XY(L=3, T=1), method="heat_bath"), "has no method"),
        (lambda: ss.sample(ss.XY(L=3, T=1e-6)), "single precision"),
        (lambda: ss.ground_state(np.eye(3)), "Ising(graph=matrix)"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ss.InputError) as caught:
        call()
    assert message in str(caught.value)
