"""What `auto`, the protocols and the settings promise."""

import numpy as np
import pytest
from helpers import sigmas
from hypothesis import given
from hypothesis import strategies as st

import spinsweep as ss
from spinsweep.sampling.settings import Sampling, make_recipe
from spinsweep.sampling.watching import _decay


@pytest.mark.parametrize("T", [0.5, 1.5, 2.269, 2.5, 4])
def test_auto_gives_independent_symmetric_samples(T):
    drawn = ss.sample(ss.Ising(L=48, T=T), samples=4096, seed=2)
    assert drawn.status == "ok"
    assert abs((drawn.magnetization > 0).mean() - (drawn.magnetization < 0).mean()) < 4 / 64
    # Neighbors in a chain must be as far apart as samples of different chains.
    state = drawn.state.values.astype(np.int32)
    same, other = (np.abs((state[:-lag] * state[lag:]).sum(1)) for lag in (512, 511))
    assert abs(same.mean() - other.mean()) <= 0.1 * other.std() + 1e-3
    if T > 1:
        assert abs(np.corrcoef(drawn.energy[:-512], drawn.energy[512:])[0, 1]) < 0.08


def test_shape_of_the_result():
    model = ss.Ising(L=5, T=2.3)
    drawn = ss.sample(model, samples=700, seed=1)
    assert drawn.state.dims == ("sample", "site")
    assert drawn.state.shape == (700, 25)
    assert set(np.unique(drawn.state)) == {-1, 1}
    assert "chain" in drawn.state.coords
    assert np.allclose(drawn.energy * 25, model.hamiltonian(drawn.state))


@pytest.mark.parametrize("method", ss.Ising.methods)
def test_more_samples_append(method):
    few, many, other = (
        ss.sample(ss.Ising(L=6, T=3), samples=count, seed=seed, method=method).state.values
        for count, seed in [(700, 1), (5000, 1), (700, 2)]
    )
    assert np.array_equal(few, many[:700])
    assert not np.array_equal(few, other)
    assert not np.array_equal(many[:700], many[4096 : 4096 + 700])


def test_equal_parameters_give_equal_bits():
    one = ss.sample(ss.Ising(L=6, T=2), samples=50)
    spelled = ss.Ising(L=np.int64(6), T=2.0, J=1, h=-0.0, lattice="Square")
    assert one.identical(ss.sample(spelled, samples=50.0, method="auto"))
    assert one.drop_vars("state").identical(ss.sample(spelled, samples=50, keep_states=False))


def test_chains_share_no_random_numbers():
    drawn = ss.sample(
        ss.Ising(L=8, T=5),
        method="heat_bath",
        start="ordered",
        burn_in=500,
        samples=1024,
        chains=1024,
    )
    assert len(np.unique(drawn.state.values, axis=0)) == 1024


@given(st.integers(1, 5000), st.integers(0, 20000), st.sampled_from(["metropolis", "wolff"]))
def test_blocks_share_out_the_samples(chains, extra, method):
    settings = Sampling(samples=chains + extra, chains=chains, method=method)
    blocks = make_recipe(ss.Ising(L=4, T=2), settings).blocks()
    used = [number for block in blocks for number in block.chains]
    assert sum(block.samples for block in blocks) == chains + extra
    assert used == list(range(len(used)))
    assert chains - len(blocks) <= len(used) <= chains
    assert len(used) == chains or extra % chains


def test_a_given_burn_in_is_exact():
    # Free spins in a field forget their start at a known rate: h = T ln 2 makes up -> down 1/4.
    model = ss.Ising(L=40, T=1, J=0, h=np.log(2))
    down = 0.0
    for sweeps in range(4):
        drawn = ss.sample(
            model,
            protocol="relax",
            method="metropolis",
            start="ordered",
            burn_in=sweeps,
            chains=512,
            samples=512,
        )
        assert (drawn.state < 0).mean() == pytest.approx(down, abs=0.002)
        assert (drawn.sweep == sweeps).all()
        down = (1 - down) / 4


def test_tau_of_a_known_process():
    # Free spins under the heat bath forget everything in one sweep.
    drawn = ss.sample(ss.Ising(L=10, T=1, J=0, h=0.3), method="heat_bath")
    assert drawn.tau == pytest.approx(0.5, abs=0.03)
    lags = np.arange(200.0)
    tau, independent = _decay(lags, np.exp(-lags / 20))
    assert tau == pytest.approx(20, rel=0.03)
    assert independent == pytest.approx(80, rel=0.03)
    assert _decay(lags, 0.1 + 0.9 * np.exp(-lags))[0] == np.inf


@pytest.mark.parametrize(
    ("T", "settings"),
    [
        (2.269, {"max_sweeps": 200}),
        (2.269, {"burn_in": 300}),
        (2.269, {"burn_in": 0}),
        (1.0, {"start": "random", "burn_in": 3000}),  # stripes
        (1.0, {"start": "random", "max_sweeps": 3000}),
    ],
)
def test_too_short_a_run_is_not_equilibrated(T, settings):
    with pytest.warns(UserWarning, match="not equilibrated"):
        drawn = ss.sample(ss.Ising(L=64, T=T), method="metropolis", samples=512, **settings)
    assert drawn.status == "not_equilibrated"
    assert drawn.state.shape == (512, 4096)


def test_a_metastable_start_is_not_equilibrated():
    with pytest.warns(UserWarning, match="not equilibrated"):
        ss.sample(ss.Ising(L=12, T=1, h=0.002), method="metropolis", max_sweeps=5000)


def test_false_alarms_are_rare():
    for seed in range(40):
        for settings in {}, {"burn_in": 400}, {"burn_in": 2000, "chains": 1, "method": "wolff"}:
            assert ss.sample(ss.Ising(L=8, T=2.4), samples=64, seed=seed, **settings).status == "ok"


def test_one_correlated_chain_is_flagged():
    settings = {"method": "metropolis", "chains": 1, "samples": 500}
    with pytest.warns(UserWarning, match="correlated"):
        assert ss.sample(ss.Ising(L=16, T=2.3), thin=1, **settings).status == "correlated"
    assert ss.sample(ss.Ising(L=16, T=2.3), **settings).status == "ok"


def test_relax_keeps_its_start_and_notes_a_drift():
    settings = {"protocol": "relax", "samples": 512}
    ordered = ss.sample(ss.Ising(L=32, T=1.5), start="ordered", **settings)
    assert (ordered.magnetization > 0.9).all()
    assert ordered.status == "ok"
    assert ss.sample(ss.Ising(L=64, T=1.5), burn_in=50, **settings).status == "drifting"


def test_a_cold_pilot_merges_its_domains_quickly():
    assert ss.sample(ss.Ising(L=75, T=1.5), samples=512, max_sweeps=256).status == "ok"


def test_relax_notes_stripes_and_dependent_samples():
    quenched = ss.sample(ss.Ising(L=40, T=1.2), protocol="relax", samples=512)
    assert (abs(quenched.magnetization) < 0.8).sum() > 10
    assert quenched.status == "drifting"
    settings = {"protocol": "relax", "samples": 1000}
    assert ss.sample(ss.Ising(L=24, T=2.6), thin=1, **settings).status == "dependent"
    assert ss.sample(ss.Ising(L=24, T=2.6), **settings).status == "ok"


@pytest.mark.parametrize(
    "params",
    [
        {"L": 12, "T": 0.7, "h": 2, "lattice": "triangular"},
        {"L": 31, "T": 1.5},
        {"L": 12, "T": 0.5, "h": 1, "lattice": "honeycomb"},
        {"L": 12, "T": 0.5, "h": 3, "boundary": "open"},
    ],
    ids=str,
)
def test_auto_reaches_every_order_of_an_antiferromagnet(params):
    drawn = ss.sample(ss.Ising(J=-1, **params), samples=4096, max_sweeps=5000)
    assert drawn.status == "ok"
    state = drawn.state.values - drawn.state.values.mean(axis=0)
    assert abs((state[:-512] * state[512:]).mean()) < 0.05


def test_anneal_carries_chains_down_the_ladder():
    ladder = [1.0, 3.0, 1.5, 2.0, 2.5]
    drawn = ss.sample(ss.Ising(L=12), protocol="anneal", temperatures=ladder, samples=512)
    assert drawn["T"].values.tolist() == sorted(ladder)
    assert drawn.state.dims == ("T", "sample", "site")
    cold, colder = (np.sign(drawn.magnetization.sel(T=T).values) for T in (1.5, 1.0))
    assert np.array_equal(cold, colder)
    for T in 2.0, 3.0:
        assert abs(sigmas(drawn.sel(T=T), ss.Ising(L=12, T=T).exact()["energy"])) < 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ss.Ising(L=1, T=1), "L: must be greater than or equal to 2, not 1"),
        (lambda: ss.Ising(L=4.5, T=1), "L: must be a valid integer"),
        (lambda: ss.Ising(L=4, T=0), "T: must be greater than 0"),
        (lambda: ss.Ising(L=4, T=float("nan")), "T: must be"),
        (lambda: ss.Ising(L=4, T=True), "T: must be a number"),
        (lambda: ss.Ising(L=4, Temp=2), "Did you mean T?"),
        (lambda: ss.Ising(L=4, T=2, T_over_Tc=1), "either T or T_over_Tc"),
        (lambda: ss.Ising(L=4, T=2).hamiltonian(np.ones(15)), "16 sites"),
        (lambda: ss.Ising(L=2, T=2).hamiltonian([0, 1, 1, 0]), "only -1, 1"),
        (lambda: ss.sample(ss.Ising(L=4)), "needs a temperature"),
        (lambda: ss.sample(ss.Ising(L=4, T=2), method="wolf"), "Did you mean wolff?"),
        (lambda: ss.sample(ss.Ising(L=4, T=2), sample=5), "Did you mean samples?"),
        (lambda: ss.sample(ss.Ising(L=4, T=2), samples=5, chains=6), "cannot share"),
        (lambda: ss.sample(ss.Ising(L=4, T=2), seed=-1), "seed"),
        (lambda: ss.sample(ss.Ising(L=4, T=2), protocol="anneal"), "ladder"),
        (lambda: ss.sample(ss.Ising(L=4), temperatures=[1, -1]), "temperatures"),
        (lambda: ss.sample(ss.Ising(L=1000, T=2), samples=10**9), "memory"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ss.InputError) as caught:
        call()
    assert message in str(caught.value)
