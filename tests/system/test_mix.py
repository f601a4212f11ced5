import numpy as np
import pytest

from support.signals import accuracy_db, noise


@pytest.mark.parametrize("inputs, outputs, period", [(1, 3, 17), (5, 2, 300), (67, 9, 1024)])
def test_it_is_a_product_of_matrices(wj, inputs, outputs, period):
    x, matrix = noise(inputs, 3000), noise(outputs, inputs, seed=2).astype(float) * 4
    np.save(wj.folder / "matrix.npy", matrix)
    out = wj.render({"m": {"plugin": "mix", "matrix": "matrix.npy"}}, x, "--period", period)
    assert accuracy_db(out, matrix @ x) > 120


def test_ones_and_zeros_route_without_changing_a_bit(wj):
    x = noise(3, 1000)
    node = {"plugin": "mix", "matrix": [[0, 0, 1], [0, 0, 0], [-1, 0, 0], [0, 0, 0]]}
    assert np.array_equal(wj.render({"m": node}, x, "--set", "m/matrix/4/2=1"), [x[2], 0 * x[0], -x[0], x[1]])


def test_a_row_of_the_wrong_length_names_both_counts(cpu):
    preset = cpu.preset({"m": {"plugin": "mix", "matrix": [[1, 0], [1, 0, 1]]}}, inputs=2)
    cpu.refuses("check", preset, saying=["preset.yaml:", "row 2 of matrix has 3 factors", "2 channels"])


def test_cells_may_be_levels_and_one_message_sets_them_all_within_the_limits(wj):
    x, seven = noise(2, 4800), 10 ** (-7 / 20)
    node = {"plugin": "mix", "matrix": [["-7 dB", "-7 dB inverted"], [0, "0dB"]], "limits": {"matrix": [-1, "6 dB"]}}
    (wj.folder / "events.csv").write_text("0.02,/m/matrix,0.1,0.2,-5,5\n")
    out = wj.render({"m": node}, x, "--events", "events.csv")
    assert accuracy_db(out[:, :960], np.array([[seven, -seven], [0, 1]]) @ x[:, :960]) > 120
    assert accuracy_db(out[:, 2000:], np.array([[0.1, 0.2], [-1, 10 ** 0.3]]) @ x[:, 2000:]) > 120


def test_live_a_cell_takes_a_level_and_the_matrix_reads_back_whole(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset({"m": {"plugin": "mix", "matrix": [[1, 0], [0, 1]]}}, inputs=2))
    host.osc.send("/m/matrix", 1.0, 2.0, 3.0, 4.0)
    host.osc.send("/m/matrix/2/1", "-20 dB inverted")
    assert host.osc.get("/m/matrix") == pytest.approx([1, 2, -0.1, 4])


@pytest.mark.parametrize("keys, cells, saying", [
    ({}, "1,2,3", "all its 2 numbers"), ({"locked": True}, "1,2", "locked"),
    ({"matrix": [[1, "-7 inverted"]]}, "1,2", "-7 dB inverted")])
def test_a_bad_matrix_is_refused(cpu, keys, cells, saying):
    (cpu.folder / "events.csv").write_text(f"0,/m/matrix,{cells}\n")
    np.save(cpu.folder / "x.npy", noise(2, 100))
    preset = cpu.preset({"m": {"plugin": "mix", "matrix": [[1, 0]], **keys}}, inputs=2)
    cpu.refuses("render", preset, "-i", "x.npy", "-o", "y.npy", "--events", "events.csv", saying=[saying])
