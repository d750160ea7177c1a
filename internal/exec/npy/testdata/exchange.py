"""exchange.py write|check FOLDER: write one array in every form that NumPy has, or check what Go wrote."""

import itertools
import sys
from pathlib import Path

import numpy as np

ARRAY = np.arange(24).reshape(2, 3, 4)
TYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]


def write(folder: Path) -> None:
    for code, (end, mark), version in itertools.product(TYPES, [("little", "<"), ("big", ">")], [1, 2, 3]):
        array = ARRAY.astype(mark + code)
        for order, stored in [("c", array), ("f", np.asfortranarray(array))]:
            with open(folder / f"{code}_{end}_{order}_{version}.npy", "wb") as file:
                np.lib.format.write_array(file, stored, version=(version, 0))
    np.savez(folder / "plain.npz", c=ARRAY, f=np.asfortranarray(ARRAY))
    np.savez_compressed(folder / "compressed.npz", c=ARRAY, f=np.asfortranarray(ARRAY))


def check(folder: Path) -> None:
    arrays = np.load(folder / "go.npz")
    expected = {
        "/a/b:0 é": ARRAY.astype("f2"),
        "bfloat16": ARRAY.astype("f4"),
        "int4": np.array([-8, 7, 1], "i1"),
        "scalar": np.array(True),
        "empty": np.zeros((0, 3), "u8"),
    }
    assert sorted(arrays) == sorted(expected)
    for key, want in expected.items():
        np.testing.assert_array_equal(arrays[key], want, strict=True)


{"write": write, "check": check}[sys.argv[1]](Path(sys.argv[2]))
