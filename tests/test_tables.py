"""Tables and array files, as people save them."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import spinsweep as ss
from spinsweep.base import tables
from spinsweep.base.cells import parse
from spinsweep.base.data import read_array
from spinsweep.base.formats import open_file
from spinsweep.base.table_layout import number

BITS = [[0, 1, 1, 0], [1, 1, 0, 0], [0, 0, 0, 1], [1, 0, 1, 1]]
PLAIN = "0,1,1,0\n1,1,0,0\n0,0,0,1\n1,0,1,1\n"


def read(folder, text, **options):
    path = folder / "table.csv"
    path.write_bytes(text.encode())
    return open_file(path, **options)


def labeled(template):
    return "".join(template.format(k=k, row=row) for k, row in enumerate(PLAIN.split()))


@pytest.fixture(params=["small", "large"])
def either_parser(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(tables, "FEW_BYTES", 0)


@pytest.mark.parametrize(
    ("text", "ignored"),
    [
        (PLAIN, []),
        ("\ufeff" + PLAIN.replace("\n", "\r\n"), []),
        (PLAIN.replace("\n", "\r"), []),
        (PLAIN.replace(",", ";").replace("1", "1,0"), []),
        (PLAIN.replace(",", "   ").replace("1", "1,0"), []),
        (PLAIN.replace(",", "\t").replace("\n", "\t\n \n") + "\t\t\t\n", []),
        (PLAIN.replace(",", ", ").replace("1", "TRUE").replace("0", "false"), []),
        (PLAIN.replace("1", '"1"').replace("0", '"0e0"'), []),
        ("My bits, run 7\n\n" + PLAIN.replace(",", ""), []),
        ("sep=,\nExported,2024-01-01\n\na,b,c,d\n" + PLAIN, []),
        ("```\n0,1,2,3\n" + PLAIN + "```", []),
        (",0,1,2,3\n" + labeled("{k},{row}\n"), ["number 0"]),
        ('"a","b","c","d"\n' + labeled('"{k}",{row}\n'), ["number 0"]),
        ("a,b,c,d,\n" + labeled("{row},{k}\n"), ["number 4"]),
        (labeled("1{k},{row}\n"), ["number 0"]),
        (labeled("mouse {k},{row}\n"), ["number 0"]),
        ("ID,1001,1007,1200,1300\n" + labeled("{k},{row}\n"), ["ID"]),
        ("a,b,c,d,Label\n" + labeled("{row},1\n"), ["Label"]),
        ("# x1 x2 x3 x4 y\n" + labeled("{row},0\n").replace(",", " "), ["y"]),
        ("0,1,2,3,target\n" + labeled("{row},0\n"), ["target"]),
        ("a,b,c,d,note\n" + labeled('{row},"good, or not"\n'), ["note"]),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(either_parser, tmp_path, text, ignored):
    table = read(tmp_path, text)
    assert (table.values.tolist(), table.ignored) == (BITS, ignored)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n ,,\n", "is empty"),
        ("a,b,c\n", "no row of numbers"),
        (PLAIN + "\n1,0,1\n" + PLAIN, "line 6: has 3 cells, and other rows have 4"),
        ("0,1,1\n" + PLAIN, "line 1: has 3 cells"),
        (PLAIN + "1,0,1,1,0\n", "line 5: has 5 cells"),
        (",1,1,0\n" + PLAIN, "line 1: the cell in column number 0 is empty"),
        ("a,b,c,d\n0,1,1,\n" + PLAIN, "line 2: the cell in column d is empty"),
        ("a,b,c,d,e\n" + PLAIN.replace("\n", ",\n"), "line 2: the cell under 'e' is empty"),
        ("#DIV/0!,1,1,0\n" + PLAIN, "line 1.*#DIV"),
        ("about 1,1,1,0\n" + PLAIN, "line 1.*about 1"),
        ("a,b,c,d\n(1),(1),(1),0\n" + PLAIN, "line 2: the cell in column a"),
        (labeled("[{row}]\n"), "brackets"),
        ("0,1,1,0\n" + PLAIN.replace("\n", "-\n"), "line 2.*'0-'"),
        (PLAIN + "1,NaN,0,0\n", "line 5.*NaN"),
        ("0,5;1.234,5\n1,5;2\n", "line 1.*1.234,5"),
        ("1,234\t5\n2\t7\n", "line 1.*decimals or thousands"),
        (labeled("s{k},{row}\n") + "Total,2,2,2,2\n", "line 5.*totals"),
        ("0110\n011\n0110\n1111\n", "line 2: has 3 characters"),
        ("01x0\n0111\n0110\n1111\n", "line 1.*01x0"),
        ("PK\3\4\0\0", "not a table"),
    ],
)
def test_a_damaged_table_is_named_by_its_line(either_parser, tmp_path, text, message):
    with pytest.raises(ss.InputError, match=message):
        read(tmp_path, text)


@given(
    st.sampled_from([(9, 3), (40, 12), (1500, 90)]),
    st.sampled_from([",", ";", "\t", " "]),
    st.sampled_from(["bits", "spins", "truths", "counts", "reals"]),
    st.booleans(),
    st.booleans(),
)
def test_what_pandas_writes_is_read_back(tmp_path_factory, shape, sep, kind, header, index):
    reals = np.random.default_rng(shape[0]).normal(size=shape).round(5)
    values = {
        "bits": (reals > 0) * 1,
        "spins": np.sign(reals),
        "truths": reals > 0,
        "counts": (20 * reals).astype(int),
        "reals": reals,
    }[kind]
    path = tmp_path_factory.mktemp("tables") / "table.txt"
    frame = pd.DataFrame(values).add_prefix("" if shape[1] > 3 else "c")
    frame.to_csv(path, sep=sep, header=header, index=index, decimal="," if sep == ";" else ".")
    assert np.array_equal(read_array(path), values)


@pytest.mark.parametrize("cell", ["1", "0.25"])
@pytest.mark.parametrize("damage", ["", "1,1", "nan", "one"])
def test_large_tables_name_their_damage_too(tmp_path, cell, damage):
    rows = [[cell, "0"] * 50 for _ in range(2000)]
    rows[600][7] = damage
    with pytest.raises(ss.InputError, match="line 601"):
        read(tmp_path, "\n".join(map(",".join, rows)))


@pytest.mark.parametrize("late", ["7", "-12", "0.5"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r\r\n"])
def test_a_late_value_widens_the_rows_before_it(either_parser, tmp_path, late, end):
    table = read(tmp_path, (PLAIN * 60 + f"1,0,{late},1\n" + PLAIN).replace("\n", end))
    assert table.values.tolist() == [*BITS * 60, [1, 0, float(late), 1], *BITS]
    assert table.values.dtype == {"7": np.int8, "-12": np.int64, "0.5": float}[late]
    assert table.lines[-1] == (489 if end == "\r\r\n" else 245)


WORDS = st.builds(
    str.__add__, st.sampled_from(["true", "FALSE", "Yes", "no", "tru"]), st.text("e1", max_size=1)
)


@settings(max_examples=400)
@given(
    st.from_regex(r"-?0{0,22}[0-9]{0,9}(\.0{0,9}[0-9]{0,21})?[01.e+-]{0,5}", fullmatch=True) | WORDS
)
def test_the_compiled_parser_agrees_with_python_or_gives_up(cell):
    values = np.zeros((1, 1))
    text = np.frombuffer(f"{cell}\n".encode(), np.uint8)
    if parse(text, 0, ord(","), ord("."), np.ones(1, bool), values)[1]:
        assert values[0, 0] == number(cell)


@pytest.mark.parametrize("style", ["%.18e", "%.17g", "%r", "%.6f"])
def test_real_values_keep_every_bit(tmp_path, style):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(3000, 20)) * 10.0 ** rng.integers(-30, 9, (3000, 20))
    cells = [[style % value for value in row] for row in values.tolist()]
    found = read(tmp_path, "\n\n".join(map(" ".join, cells)))
    assert found.values.tolist() == [list(map(float, row)) for row in cells]
    assert found.lines == list(range(1, 6000, 2))


def test_values_halfway_between_two_floats_round_to_even(tmp_path):
    odd = np.random.default_rng(1).integers(2**53, 2**54, (4000, 4)) | 1
    cells = [[str(Decimal(n) / 8) for n in row] for row in odd.tolist()]
    found = read(tmp_path, "\n".join(map(" ".join, cells)))
    assert found.values.tolist() == [list(map(float, row)) for row in cells]


def test_words_and_chosen_columns(tmp_path):
    words = np.random.default_rng(0).choice(["AA", "AG", "GG"], (30, 6))
    pd.DataFrame(words).add_prefix("rs").to_csv(tmp_path / "words.csv")
    assert np.array_equal(read_array(tmp_path / "words.csv"), words)
    assert read(tmp_path, "ACGT" * 5 + "\n" + "TTGA" * 5).values[1, :4].tolist() == list("TTGA")
    table = read(tmp_path, "a,b,c,d\n" + PLAIN, skip=["B", -1])
    assert (table.values.tolist(), table.ignored) == (np.array(BITS)[:, ::2].tolist(), ["b", "d"])


def test_numbers_that_only_look_like_labels(tmp_path):
    distances = np.abs(np.arange(9) - np.arange(9)[:, None])
    for values in distances, distances[:3, :3], distances[:1]:
        np.savetxt(tmp_path / "matrix.txt", values, "%d")
        assert np.array_equal(open_file(tmp_path / "matrix.txt").values, values)
    table = read(tmp_path, "bits,label\n" + labeled("{row}{row}{row}{row};{k}\n").replace(",", ""))
    assert (table.values.tolist(), table.ignored) == (np.tile(BITS, 4).tolist(), ["number 1"])


def test_archives(here):
    bits = np.array(BITS, np.int8)
    np.savez("one.npz", X=bits, y=np.arange(4))
    np.savez_compressed("two.npz", first=1 - bits, second=bits)
    sparse.save_npz("sparse.npz", sparse.csr_array(bits))
    zarr.save_array("array.zarr", bits)
    zarr.save_group("group.zarr", X=bits)
    dataset = xr.Dataset({"state": (("sample", "site"), bits), "energy": ("sample", np.ones(4))})
    dataset.to_zarr("set.zarr", consolidated=False)
    dataset.to_netcdf("set.nc")
    names = "one.npz two.npz:second sparse.npz array.zarr group.zarr set.zarr set.nc set.nc:state"
    for name in names.split():
        assert read_array(name).tolist() == BITS
    np.savez("pickled.npz", np.array([{}]))
    for name, message in [
        ("two.npz", "first, second; choose one, as in two.npz:first"),
        ("two.npz:secnd", "Did you mean second"),
        ("pickled.npz", "pickled objects"),
    ]:
        with pytest.raises(ss.InputError, match=message):
            read_array(name)


def test_models_take_their_arrays_from_tables(here):
    (here / "patterns.txt").write_text(PLAIN.replace(",", ""))
    assert np.array_equal(ss.Hopfield(patterns="patterns.txt").patterns, BITS)
    field = np.random.default_rng(0).normal(size=9)
    pd.Series(field, name="h").to_csv("column.csv")
    np.savetxt("row.txt", field[None])
    for name in "column.csv", "row.txt":
        assert ss.Ising(L=3, h=name) == ss.Ising(L=3, h=field)


def test_bytes_of_another_encoding_keep_categories_apart(tmp_path):
    (tmp_path / "a.csv").write_bytes(("é,è,é\nè,é,è\n" * 5).encode("cp1252"))
    assert len(np.unique(open_file(tmp_path / "a.csv").values)) == 2
