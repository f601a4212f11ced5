"""Faust programs for the tests, and Faust's own C as their reference."""

import ctypes
import hashlib
import os
import pathlib
import re
import shutil

import numpy as np
import pytest

from support.program import tool
from support.signals import RATE

needs_faust = pytest.mark.skipif(not shutil.which("faust"), reason="Faust is not installed")

# A bundle brings these along, for a machine without Faust; see faust_carry.py.
CARRIED, REFERENCES = [], []

ROUNDED = ["acos", "asin", "atan", "atan2", "cos", "cosh", "exp", "log", "log10", "log1p", "pow", "sin", "sinh", "tan",
           "tanh", "asinh", "acosh", "atanh"]
BEFORE = """#include <math.h>
static int min(int a, int b) { return a < b ? a : b; }
static int max(int a, int b) { return a > b ? a : b; }
"""
# An exact result, such as that of pow(2, 3) or sin(0), is the same in any library.
ONE_ULP = "static float up(float y, double exact) { return y == exact ? y : nextafterf(y, INFINITY); }\n" + "".join(
    f"static float off_{name}({'float x, float y' if binary else 'float x'}) "
    f"{{ return up({name}f({arguments}), {name}({arguments})); }}\n#define {name}f off_{name}\n"
    for name in ROUNDED for binary in [name in ("atan2", "pow")] for arguments in ["x, y" if binary else "x"])
AFTER = """void run(int frames, float *in, float *out)
{
    float *inputs[64], *outputs[64];
    for (int i = 0; i < 64; i++)
        inputs[i] = in + i * frames, outputs[i] = out + i * frames;
    mydsp *dsp = newmydsp();
    initmydsp(dsp, %d);
    computemydsp(dsp, frames, inputs, outputs);
    deletemydsp(dsp);
}
""" % RATE


def node(code, **keys):
    """A node of `faust`. Call it as the module is imported, so that a bundle carries the code."""
    CARRIED.append(code)
    return {"plugin": "faust", "code": code, **keys}


def node_with_reference(code):
    REFERENCES.append(code)
    return node(code)


def own_c(code):
    """What `faust -lang c` makes of the code, without the two functions that need Faust's headers."""
    folder = pathlib.Path(os.environ["WARPJACK_FAUST_CACHE"], "references")
    path = folder / f"{hashlib.sha256(code.encode()).hexdigest()[:32]}.c"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        source = folder / f"{os.getpid()}.dsp"
        source.write_text(f'import("stdfaust.lib"); {code}')
        text = tool("faust", "-lang", "c", source)
        source.write_text(re.sub(r"^void (metadata|buildUserInterface)mydsp\(.*?^}$", "", text, flags=re.M | re.S))
        source.rename(path)
    return path.read_text()


class Reference:
    """With `one_ulp`, each result of a maths function is the next larger float."""

    def __init__(self, code, folder, one_ulp=False):
        text, library = own_c(code), folder / f"reference{one_ulp:d}.so"
        # Unoptimised, or the compiler would work out constants with maths of its own.
        tool("cc", "-O0", "-ffp-contract=off", "-fwrapv", "-D_GNU_SOURCE", "-w", "-fPIC", "-shared", "-xc", "-", "-o",
             library, "-lm", input=BEFORE + ONE_ULP * one_ulp + text + AFTER)
        self.library = ctypes.CDLL(str(library))
        self.inputs, self.outputs = self.library.getNumInputsmydsp(None), self.library.getNumOutputsmydsp(None)

    def __call__(self, signal):
        """From [input][sample] to [output][sample]."""
        signal, out = np.ascontiguousarray(signal, np.float32), np.zeros((self.outputs, signal.shape[1]), np.float32)
        self.library.run(out.shape[1], *(ctypes.c_void_p(each.ctypes.data) for each in (signal, out)))
        return out
