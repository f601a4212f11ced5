"""Writes HDF5 and MATLAB files as h5py and MATLAB do, and has the program read them."""

import numpy as np
import pytest
import scipy.io

from support.program import IS_BUNDLE, PROGRAM

h5py = pytest.importorskip("h5py")
READER = PROGRAM.parent / ("../lib/warpjack" if IS_BUNDLE else "src/datasets") / "warpjack-datasets"
needs_reader = pytest.mark.skipif(not READER.exists(), reason="built without HDF5")

MATLAB_CLASSES = {"float64": "double", "float32": "single", "bool": "logical"}
CUBE = np.arange(5 * 3 * 4).reshape(5, 3, 4) * 2 + 1
WAVES = CUBE - 0.5j * CUBE[::-1]
VERSIONS = ["6", "7", "7.3"]


def save_hdf5(path, arrays, **options):
    with h5py.File(path, "w") as file:
        for name, value in arrays.items():
            if isinstance(value, (h5py.ExternalLink, h5py.SoftLink)):
                file[name] = value
            elif isinstance(value, h5py.VirtualLayout):
                file.create_virtual_dataset(name, value)
            else:
                file.create_dataset(name, data=value, **options)


def set_attributes(path, name, **attributes):
    with h5py.File(path, "a") as file:
        file[name].attrs.update(attributes)


def put_variables(group, variables):
    for name, value in variables.items():
        if isinstance(value, dict):
            kind, item = "struct", group.create_group(name)
            put_variables(item, value)
        elif isinstance(value, str):
            kind, item = "char", group.create_dataset(name, data=np.uint16([[ord(letter)] for letter in value]))
        else:
            stored = np.atleast_2d(value).T
            kind = MATLAB_CLASSES.get(stored.real.dtype.name, stored.dtype.name)
            if np.iscomplexobj(stored):
                stored = np.rec.fromarrays([stored.real, stored.imag], names="real,imag")
            item = group.create_dataset(name, data=np.uint8(stored) if kind == "logical" else stored,
                                        compression="gzip")
        item.attrs["MATLAB_class"] = np.bytes_(kind)


def save_matlab(path, variables, version="7"):
    if version != "7.3":
        scipy.io.savemat(path, variables, format="4" if version == "4" else "5", do_compression=version == "7")
        return
    with h5py.File(path, "w", userblock_size=512) as file:
        put_variables(file, variables)
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def copier(cpu, file, name="preset.yaml", **keys):
    return cpu.preset({"frames": {"plugin": "read", "file": file, **keys},
                       "save": {"plugin": "write", "file": "copy.npy", "keep": "all"}}, name)


def read(cpu, file, **keys):
    assert not cpu.run("render", copier(cpu, file, **keys)).stderr.count("warning")
    return cpu.load("copy.npy")


def refuses(cpu, file, *saying):
    cpu.refuses("render", copier(cpu, file), saying=saying)
