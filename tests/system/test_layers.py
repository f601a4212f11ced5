"""Includes point one way, as the table in docs/architecture.md says, and so do the calls within some folders."""
import collections
import graphlib
import re

import pytest

from support.program import ROOT

pytestmark = pytest.mark.skipif(not (ROOT / "src").exists(), reason="a bundle has no sources")

LIBRARIES = {"jack/": "jack", "lo/": "control", "civetweb": "web", "yaml": "preset", "cuda": "gpu", "cufft": "gpu",
             "hdf5": "datasets", "matio": "datasets", "zmq": "net"}


def folder_of(path):
    top, below, *_ = path.relative_to(ROOT).parts
    return below if top == "src" else top


def read_layers():
    """For each folder, all that it may include. A row that names a later one is a KeyError, so none is circular."""
    section = (ROOT / "docs/architecture.md").read_text().split("## Source layout")[1]
    layers = {}
    for folder, bases in re.findall(r"^\| `(?:src/)?(\w+)` \|.*\|(.*)\|$", section, re.M):
        layers[folder] = {folder}.union(*(layers[base] for base in re.findall(r"`(\w+)`", bases)))
    return layers


def includes():
    for top in "src", "gpu", "examples":
        for path in (ROOT / top).rglob("*"):
            if path.suffix in (".c", ".h", ".cu", ".cuh"):
                for name in re.findall(r'^\s*#\s*include [<"](.*?)[>"]', path.read_text(), re.M):
                    yield path, name


def test_includes_point_one_way():
    layers, wrong = read_layers(), []
    for path, name in includes():
        places = (folder / name for folder in (path.parent, ROOT / "gpu", ROOT / "src", ROOT / "src/include"))
        header = next((place.resolve() for place in places if place.is_file()), None)
        if header is None:
            is_allowed = all(folder_of(path) in (owner, "examples")
                             for library, owner in LIBRARIES.items() if name.startswith(library))
        elif name == "engine/backend.h" and folder_of(path) == "gpu":
            is_allowed = path.parent.name == "gpu" or path.stem == "lane"
        else:
            is_allowed = folder_of(header) in layers[folder_of(path)]
        if not is_allowed:
            wrong.append(f"{path.relative_to(ROOT)} includes {name}")
    assert not wrong


def read_modules(folder):
    """The code of each source file together with its header, without comments, by the name that they share."""
    modules = collections.defaultdict(str)
    for path in sorted((ROOT / folder).glob("*.[ch]")):
        modules[path.stem] += re.sub(r"//.*", "", path.read_text())
    return modules


@pytest.mark.parametrize("folder", ["src/control", "src/web", "src/plugins/audio/convolve"])
def test_calls_go_one_way(folder):
    """A module depends on those that it includes, and on those whose functions it names. So a header that
    declares another file's function is a cycle too."""
    modules = read_modules(folder)
    owners = {function: name for name, code in modules.items()
              for function in re.findall(r"^(?!static)\w[^(;{]*?(\w+)\([^;{]*\)\n\{", code, re.M)}
    assert owners
    depends = {}
    for name, code in modules.items():
        included = re.findall(rf'#include "(?:{folder.removeprefix("src/")}/)?(\w+)\.h"', code)
        called = [owners[word] for word in re.findall(r"\w+", code) if word in owners]
        depends[name] = sorted({*included, *called} - {name})
    try:
        graphlib.TopologicalSorter(depends).prepare()
    except graphlib.CycleError as cycle:
        pytest.fail(f"a cycle in {folder}: " + " -> ".join(reversed(cycle.args[1])))
