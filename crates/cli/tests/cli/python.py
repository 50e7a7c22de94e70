"""The Python side of python.rs. Its argument is `write`, `read` or `hostile`."""

import itertools
import json
import math
import os
import struct
import sys
import zipfile

import ml_dtypes
import numpy as np
import safetensors
import safetensors.numpy

NUMPY = {"f64": "f8", "f32": "f4", "f16": "f2", "bool": "b1"}
NUMPY |= {f"{kind}{8 * size}": f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)}
OTHERS = {"bf16": ml_dtypes.bfloat16, "e4m3": ml_dtypes.float8_e4m3fn, "e5m2": ml_dtypes.float8_e5m2}
DTYPES = {name: np.dtype(code) for name, code in (NUMPY | OTHERS).items()}
STORED = {"F8_E4M3": "e4m3", "F8_E5M2": "e5m2"}


def sample(name, shape):
    """Random bits. Those of a one-byte dtype count up, so 256 elements hold every one."""
    dtype, count = DTYPES[name], math.prod(shape)
    raw = np.random.default_rng(0).integers(0, 256, count * dtype.itemsize, dtype=np.uint8)
    if dtype.itemsize == 1:
        raw = raw & 1 if name == "bool" else np.arange(count).astype(np.uint8)
    return raw.view(dtype).reshape(shape)


def described(array):
    name = next(name for name, dtype in DTYPES.items() if dtype == array.dtype.newbyteorder("="))
    with np.errstate(invalid="ignore"):
        values = array.ravel().astype(float if name[0] in "fe" or name == "bf16" else object).tolist()
    text = {"nan": "NaN", "inf": "inf", "-inf": "-inf"}
    return {"dtype": name, "shape": list(array.shape), "values": [text.get(str(v), v) for v in values]}


def arrays(names):
    shapes = [(), (0,), (3, 0, 2), (256,), (2, 3, 4)]
    return {f"{name}/é {shape}": sample(name, shape) for name in names for shape in shapes}


def write():
    files = {}
    for name, order, ends, version in itertools.product(NUMPY, "CF", "<>", (1, 2, 3)):
        array = sample(name, (2, 3, 4))
        array = array.astype(array.dtype.newbyteorder(ends), order=order)
        stem = f"{name}-{order}-{'little' if ends == '<' else 'big'}-{version}"
        with open(f"{stem}.npy", "wb") as file:
            np.lib.format.write_array(file, array, version=(version, 0))
        files[f"{stem}.npy"] = {stem: array}
    archived = arrays(NUMPY) | {"turned": sample("f32", (3, 5)).astype(">f4").T}
    np.savez("plain.npz", **archived)
    np.savez_compressed("compressed.npz", **archived)
    safetensors.numpy.save_file(arrays(DTYPES), "all.safetensors", metadata={"format": "pt"})
    files |= {"plain.npz": archived, "compressed.npz": archived, "all.safetensors": arrays(DTYPES)}
    with open("expected.json", "w") as file:
        json.dump({path: {k: described(v) for k, v in held.items()} for path, held in files.items()}, file)


def load(path):
    if path.endswith(".safetensors"):
        with open(path, "rb") as file:
            held = safetensors.deserialize(file.read())
        dtype = lambda view: DTYPES[STORED.get(view["dtype"], view["dtype"].lower())]
        return {name: np.frombuffer(view["data"], dtype(view)).reshape(view["shape"]) for name, view in held}
    return {os.path.basename(path)[:-4]: np.load(path)} if path.endswith(".npy") else dict(np.load(path))


def read():
    with open("expected.json") as file:
        expected = json.load(file)
    for path, held in expected.items():
        assert {name: described(array) for name, array in load(f"back/{path}").items()} == held, path
    print(sum(map(len, expected.values())))


def hostile():
    x = np.zeros(1000, np.float32)
    np.save("cut.npy", x)
    np.savez("cut.npz", x=x)
    safetensors.numpy.save_file({"x": x}, "cut.safetensors")
    for extension in ("npy", "npz", "safetensors"):
        os.truncate(f"cut.{extension}", 3000)
    np.save("pickled.npy", np.array([{}]))
    np.savez("pickled.npz", x=np.array([{}]))
    with open("claims.npy", "wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (3 << 30,)})

    # Sixty-five entries of the index share one array of 64 MiB.
    np.savez_compressed("bomb.npz", x00=np.zeros(1 << 26, np.uint8))
    with zipfile.ZipFile("bomb.npz") as archive, open("bomb.npz", "rb") as file:
        start, whole = archive.start_dir, file.read()
    entry = whole[start:-22]
    index = b"".join(entry.replace(b"x00", b"x%02d" % number) for number in range(65))
    # With room for each to have bytes of its own, only the limit stands in the way.
    for name, size in [("overlaps.npz", start), ("bomb.npz", 65 * start)]:
        end = struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, 65, 65, len(index), size, 0)
        with open(name, "wb") as file:
            file.write(whole[:start].ljust(size, b"\0") + index + end)


globals()[sys.argv[1]]()
