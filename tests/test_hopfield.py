"""Hopfield networks against explicit weights, enumeration and theory."""

import numpy as np
import pytest
from helpers import warmed
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import spinsweep as ss
from spinsweep.testing import check_model

theory = ss.hopfield_theory
RULES = ["hebb", "clipped", "storkey", "pseudo_inverse"]
seeds = st.integers(0, 2**32)


def random_spins(seed, *shape):
    return np.random.default_rng(seed).choice([-1, 1], shape)


def textbook_weights(patterns, rule, multiplicity=1):
    """Straight from the definitions."""
    sites = patterns.shape[1]
    weights = (patterns.T * multiplicity) @ patterns / sites
    if rule == "clipped":
        weights = np.sign(weights.round(9))
    elif rule == "pseudo_inverse":
        weights = np.linalg.pinv(patterns, rtol=1e-10) @ patterns
    elif rule == "storkey":
        weights = np.zeros((sites, sites))
        for xi in patterns:
            h = (weights @ xi)[:, None] - weights * xi  # h[i, j] leaves out i and j
            weights = weights + (np.outer(xi, xi) - xi[:, None] * h.T - h * xi) / sites
            np.fill_diagonal(weights, 0)
    np.fill_diagonal(weights, 0)
    return weights


@st.composite
def networks(draw):
    seed, rule, sites = draw(seeds), draw(st.sampled_from(RULES)), draw(st.integers(4, 150))
    count = draw(st.integers(1, sites - 1 if rule == "pseudo_inverse" else 70) | st.just(3))
    rng, multiplicity = np.random.default_rng(seed), np.ones(count)
    if rule in ("hebb", "clipped"):
        options = [multiplicity, rng.integers(1, 4, count), rng.integers(1, 30, count) / 10]
        multiplicity = options[draw(st.integers(0, 2))]
    bias = rng.normal(0, 0.2, sites) * draw(st.booleans())
    patterns = random_spins(seed, count, sites)
    net = ss.Hopfield(patterns=patterns, rule=rule, multiplicity=multiplicity, bias=bias)
    return net, textbook_weights(patterns, rule, multiplicity), bias


@given(networks(), seeds)
def test_async_recall_descends_to_a_fixed_point_of_the_explicit_weights(network, seed):
    net, weights, bias = network
    cues = random_spins(seed, 6, net.sites)
    states, energies = net.recall(cues, trace=True)
    assert np.allclose(net.weights, weights)
    assert np.allclose(energies[:, 0], -(cues @ weights * cues).sum(1) / 2 - cues @ bias)
    assert np.allclose(energies[:, -1], net.hamiltonian(states))
    assert (np.diff(energies) <= 1e-9).all()
    assert ((states @ weights + bias) * states >= -1e-9).all()
    assert np.array_equal(states, net.recall(cues))


@given(networks(), seeds, st.integers(0, 12))
def test_sync_sweeps_are_the_sign_of_the_field(network, seed, sweeps):
    net, weights, bias = network
    states = cues = random_spins(seed, 4, net.sites)
    for _ in range(sweeps):
        field = (states @ weights + bias).round(9)
        states = np.where(field == 0, states, np.sign(field))
    assert np.array_equal(net.replace(update="sync").recall(cues, sweeps=sweeps), states)


def chains_of(net, states, T, explicit):
    """With the Hebb rule's own kernel, or site by site on its weights."""
    from spinsweep.models.hopfield.networks import MatrixNetwork

    instance = net.instance()
    if explicit:
        instance.network = MatrixNetwork(instance.network.weights())
    return instance.chains("heat_bath", T, states.astype(np.int8), np.random.default_rng(1))


@given(st.integers(2, 140), st.integers(1, 100), st.sampled_from([0, 0.4, 2]), st.data())
def test_blocks_move_as_single_sites_do(sites, count, T, data):
    seed, alike = data.draw(seeds), data.draw(st.sampled_from([0.5, 0.05]))
    patterns = ss.noisy_copy(np.tile(random_spins(seed, sites), (count, 1)), alike, seed=seed)
    # In steps of 1 / N, a bias can cancel a field exactly.
    bias = np.random.default_rng(seed).integers(-3, 4, sites) / data.draw(
        st.sampled_from([sites, 7])
    )
    net, cues = ss.Hopfield(patterns=patterns, bias=bias), random_spins(seed + 1, 3, sites)
    blocks, singly = (chains_of(net, cues, T, explicit) for explicit in (False, True))
    for sweeps in 1, 2:
        blocks.advance(sweeps)
        singly.advance(sweeps)
        assert np.array_equal(blocks.states(), singly.states())


def test_a_series_is_its_steps():
    net, cues, gaps = ss.Hopfield(N=70, P=9), random_spins(0, 2, 70), [0, 3, 1, 0, 2]
    at_once, stepped = (chains_of(net, cues, 1, False) for _ in range(2))
    for states, gap in zip(at_once.series(gaps).reshape(5, 2, 70), gaps, strict=True):
        stepped.advance(gap)
        assert np.array_equal(states, stepped.states())


@pytest.mark.parametrize(
    ("sites", "count"), [(4100, 600), (65_534, 3), (65_535, 3), (200_000, 3), (50, 17_000)]
)
def test_many_sites_and_many_patterns(sites, count):
    patterns = random_spins(1, count, sites).astype(np.float32)
    states = cues = ss.noisy_copy(patterns[:3], 0.3, seed=1) * [[1], [-1], [1]]
    for _ in range(3):
        field = states @ patterns.T @ patterns - count * states
        states = np.where(field == 0, states, np.sign(field))
    assert np.array_equal(
        ss.Hopfield(patterns=patterns, update="sync").recall(cues, sweeps=3), states
    )


@given(st.integers(2, 5), st.integers(1, 40), seeds)
def test_dense_recall_ends_in_a_local_minimum(order, count, seed):
    patterns = random_spins(seed, count, 21)
    net = ss.Hopfield(patterns=patterns, rule="dense", order=order)
    state, energies = net.recall(random_spins(seed + 1, 21), trace=True)
    assert energies[-1] == pytest.approx(-((patterns @ state / 21) ** order).sum() * 21 / order)
    assert (np.diff(energies) <= 1e-9).all()
    assert (net.hamiltonian(state * (1 - 2 * np.eye(21))) >= energies[-1] - 1e-9).all()


@pytest.mark.parametrize(
    "params",
    [
        {"multiplicity": 2, "bias": 0.2},
        {"multiplicity": 1.3},
        {"rule": "clipped", "T": 5},
        {"rule": "storkey", "bias": np.linspace(-0.3, 0.3, 8)},
        {"rule": "pseudo_inverse", "T": 0.6},
        {"rule": "dense", "T": 0.7},
        {"rule": "dense", "order": 4, "T": 0.7},
    ],
    ids=str,
)
def test_heat_bath_matches_enumeration(params):
    check_model(ss.Hopfield(**{"N": 8, "P": 3, "T": 1.1, **params}), samples=60_000, chains=100)


def test_the_check_notices_two_percent_in_temperature():
    class TooWarm(ss.Hopfield):
        def prepare(self, rng):
            return warmed(ss.Hopfield.prepare(self, rng))

    with pytest.raises(AssertionError, match="standard deviations"):
        check_model(TooWarm(N=8, P=3, T=0.7), samples=200_000, chains=100)


def test_theory():
    assert theory.critical_load().load == pytest.approx(0.137905, abs=1e-6)
    assert theory.critical_load().overlap == pytest.approx(0.96742, abs=1e-5)
    assert theory.critical_load(1e-4).load == pytest.approx(0.137905, abs=1e-5)
    assert theory.overlap(0.14) == theory.overlap(0.01, T=1) == 0
    m = theory.overlap(0, T=0.5)  # one pattern: the Curie-Weiss magnet
    assert m == pytest.approx(np.tanh(m / 0.5), abs=1e-9)
    assert m > 0.9
    assert theory.bit_error(10_000, 3700) == pytest.approx(0.05, abs=2e-4)


def test_warm_retrieval_follows_the_theory():
    drawn = ss.sample(
        ss.Hopfield(N=4000, load=0.03, T=0.5), samples=50, burn_in=40, thin=2, realizations=12
    )
    overlaps = drawn.overlap.mean("sample").values
    assert abs(overlaps.mean() - theory.overlap(0.03, 0.5)) < 4 * overlaps.std(ddof=1) / 12**0.5
    assert abs(overlaps.mean() - theory.overlap(0, 0.5)) > 4 * overlaps.std(ddof=1) / 12**0.5


@pytest.mark.parametrize("sites", [1000, 10_000])
def test_ten_patterns_return_exactly(sites):
    patterns = np.random.default_rng(2).integers(2, size=(10, sites))
    cues = ss.noisy_copy(patterns, 0.25, seed=1)
    assert np.array_equal(ss.Hopfield(patterns=patterns).recall(cues), patterns)
    cosines = ss.cosine_matrix(patterns, cues).values
    assert np.diag(cosines).mean() == pytest.approx(0.75, abs=0.02)
    assert cosines[~np.eye(10, dtype=bool)].mean() == pytest.approx(0.5, abs=0.02)


def test_pseudo_inverse_keeps_every_pattern_and_takes_dependent_ones():
    net = ss.Hopfield(N=300, load=0.9, rule="pseudo_inverse")
    assert np.array_equal(net.recall(net.memories), net.memories)
    some = net.memories[:20]
    repeated = ss.Hopfield(patterns=np.vstack([some, -some[:5], some[:1]]), rule="pseudo_inverse")
    assert np.allclose(repeated.weights, textbook_weights(some, "pseudo_inverse"))


def test_higher_multiplicity_gives_a_larger_basin():
    shares = []
    for multiplicity in 1, 1.3, 2:
        net = ss.Hopfield(N=400, P=40, multiplicity=multiplicity)
        cues = ss.noisy_copy(np.tile(net.memories[0], (300, 1)), 0.42, seed=1)
        shares.append((net.recall(cues) @ net.memories[0].astype(int) >= 360).mean())
    assert np.diff(shares).min() > 0.05


def test_a_realization_is_the_same_at_every_setting():
    one = ss.Hopfield(N=70, P=7).realize(seed=3, realization=2).memories
    other = ss.Hopfield(N=70, load=0.1, T=1, rule="storkey", noise=0.1)
    assert np.array_equal(other.realize(seed=3, realization=2).memories, one)
    assert not np.array_equal(other.realize(seed=3).memories, one)
    drawn = ss.sample(ss.Hopfield(N=70, P=7), seed=3, realizations=3, samples=20, burn_in=0)
    assert np.array_equal(drawn.state.sel(realization=2), one[np.arange(20) % 7])


@pytest.mark.parametrize(
    "convert", [lambda b: b, np.uint8, lambda b: 2 * b - 1, lambda b: 2.0 * b - 1]
)
def test_answers_have_the_alphabet_and_shape_of_the_cue(convert):
    images = convert(random_spins(0, 3, 12, 10) > 0)
    net, cues = ss.Hopfield(patterns=images), ss.noisy_copy(images, 0.1, seed=0)
    assert 0.05 < (cues != images).mean() < 0.15
    for pick in (lambda x: x), (lambda x: x[1]), (lambda x: x.reshape(3, -1)), (lambda x: x[None]):
        answer = net.recall(pick(cues))
        assert answer.dtype == images.dtype
        assert np.array_equal(answer, pick(images))
    assert net.hamiltonian(images).shape == (3,)


@pytest.mark.parametrize("rule", [*RULES, "dense"])
def test_a_missing_part_is_filled_and_the_rest_held(rule):
    images = (random_spins(0, 4, 16, 16) > 0).astype(float)
    missing = np.zeros((16, 16), bool)
    missing[6:] = True
    cues = np.where(missing, np.nan, images)
    cues[:, 0, 0] = 1 - cues[:, 0, 0]
    answers = ss.Hopfield(patterns=images, rule=rule).recall(cues, missing=missing)
    assert np.array_equal(answers, np.where(missing, images, cues))


def test_classification():
    net = ss.Hopfield(N=1000, P=5)
    a, b, c, _, _ = net.memories
    states = net.recall([b, -c, np.sign(a - b + c)])
    found = net.classify([*states, random_spins(0, 1000)])
    assert found.outcome.values.tolist() == ["pattern", "inverse", "mixture", "unsettled"]
    assert found.pattern.values.tolist()[:2] == [1, 2]
    assert abs(found.overlap[2]) == pytest.approx(0.5, abs=0.1)
    glass = ss.Hopfield(N=300, load=0.4)
    assert glass.classify(glass.recall(random_spins(0, 300))).outcome == "spurious"

    pair = ss.Hopfield(patterns=[1, 1], update="sync")
    with pytest.warns(UserWarning, match="1 of 1 recalls ended in a two-cycle"):
        assert pair.classify(pair.recall([1, -1])).outcome == "two_cycle"


def test_files(tmp_path):
    images = random_spins(0, 3, 9, 11) > 0
    np.save(tmp_path / "all.npy", images.astype(np.uint8))
    for number, mode in enumerate(["1", "L", "RGB"]):
        Image.fromarray(images[number]).convert(mode).save(tmp_path / f"{number}.png")
    files = [tmp_path / f"{number}.png" for number in range(3)]
    for source in tmp_path / "all.npy", tmp_path, str(tmp_path / "*.png"), files:
        assert np.array_equal(ss.Hopfield(patterns=source).memories, images)
    assert ss.Hopfield(patterns=files[0]).memories.shape == (1, 9, 11)
    assert np.array_equal(ss.Hopfield(patterns=tmp_path).recall(files[1]), images[1])

    Image.fromarray(np.arange(99, dtype=np.uint8).reshape(9, 11)).save(tmp_path / "gray.png")
    Image.fromarray(images[0, :5]).save(tmp_path / "small.png")
    np.save(tmp_path / "pickled.npy", np.array([{}]))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "all.npy").read_bytes()[:-50])
    (tmp_path / "text.png").write_text("no picture")
    for source, message in [
        (tmp_path / "gray.png", "gray.png has 99 gray values"),
        ([files[0], tmp_path / "small.png"], r"small.png has shape \(5, 11\)"),
        (tmp_path / "pickled.npy", "not an array of numbers"),
        (tmp_path / "cut.npy", "not an array of numbers"),
        (tmp_path / "text.png", "not a readable image"),
        (tmp_path / "none.npy", "there is no file"),
    ]:
        with pytest.raises(ss.InputError, match=message):
            ss.Hopfield(patterns=source)


def test_pictures_as_people_save_them(tmp_path):
    drawing = random_spins(0, 6, 7) > 0
    white_on_nothing = np.stack([np.full((6, 7), 255), 255 * drawing], -1).astype(np.uint8)
    black_on_nothing = np.stack([np.zeros((6, 7)), 255 * ~drawing], -1).astype(np.uint8)
    deep = np.where(drawing, 60000, 1000).astype(np.uint16)
    for number, pixels in (2, white_on_nothing), (9, black_on_nothing), (10, deep):
        Image.fromarray(pixels).save(tmp_path / f"{number}.png")
    Image.fromarray(~drawing).save(tmp_path / "11.png")
    assert np.array_equal(ss.Hopfield(patterns=tmp_path).memories, [*[drawing] * 3, ~drawing])
    assert ss.cosine_matrix(tmp_path / "2.png", tmp_path / "9.png").values.tolist() == [[1]]
    frame = Image.fromarray(drawing)
    frame.save(tmp_path / "two.tif", save_all=True, append_images=[frame])
    with pytest.raises(ss.InputError, match="several frames"):
        ss.Hopfield(patterns=tmp_path / "two.tif")


def test_a_dense_network_of_high_order_recalls_from_far():
    net = ss.Hopfield(N=2000, P=3, rule="dense", order=20)
    assert np.array_equal(net.recall(ss.noisy_copy(net.memories, 0.4, seed=1)), net.memories)


def test_cosine_matrix_prints_as_a_table():
    matrix = ss.cosine_matrix([[1, 1, 0, 0], [0, 0, 0, 0]], [[1, 0, 1, 0], [1, 1, 0, 0]])
    assert matrix.values.tolist() == [[0.5, 1], [0, 0]]
    assert str(matrix).splitlines()[2].split() == ["0", "0.50", "1.00"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ss.Hopfield(patterns=[[1, 0, 1], [1, 0]]), "patterns: must be one array"),
        (lambda: ss.Hopfield(patterns=[[1, np.nan], [1, 0]]), "hold 0, 1, nan"),
        (lambda: ss.Hopfield(patterns=[[1, 0.5], [1, 0]]), "hold 0, 0.5, 1"),
        (lambda: ss.Hopfield(patterns=[[1, -1], [1, 0]]), "hold -1, 0, 1"),
        (lambda: ss.Hopfield(patterns=[]), "at least two bits"),
        (lambda: ss.Hopfield(N=100, load=0.001), "gives no pattern"),
        (lambda: ss.Hopfield(N=100), "one of load and P"),
        (lambda: ss.Hopfield(N=9, P=2, T=-1), "T: must be greater than or equal to 0"),
        (lambda: ss.Hopfield(N=9, P=2, multiplicity=[1, 2, 3]), "shape (2,)"),
        (lambda: ss.Hopfield(N=9, P=2, multiplicity=0), "greater than 0"),
        (lambda: ss.Hopfield(N=9, P=2, bias=[np.nan] * 9), "finite"),
        (lambda: ss.Hopfield(N=9, P=9, rule="pseudo-inverse"), "fewer than N"),
        (
            lambda: ss.Hopfield(patterns=np.eye(3), rule="pseudo_inverse").weights,
            "fewer than N = 3",
        ),
        (lambda: ss.Hopfield(N=9, P=2).recall(np.ones(8)), "cues: the shape (8,)"),
        (lambda: ss.Hopfield(N=9, P=2).recall([np.nan] * 9), "cues: must hold"),
        (lambda: ss.Hopfield(N=9, P=2).recall(np.ones(9), missing=[True]), "missing"),
        (lambda: ss.Hopfield(N=10**6, P=2, rule="storkey").recall(np.ones(10**6)), "memory"),
        (lambda: ss.sample(ss.Hopfield(N=9, P=2), protocol="equilibrium"), "T above 0"),
        (lambda: ss.cosine_matrix(np.ones((4, 25)), np.ones((3, 100))), "differ in length"),
        (lambda: ss.plot_recall(*np.ones((3, 12, 36))), "give shape"),
        (lambda: ss.noisy_copy([0, 1], 25), "noise"),
        (lambda: ss.cosine_matrix(np.eye(3), np.eye(4)), "differ in length"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ss.InputError) as caught:
        call()
    assert message in str(caught.value)
