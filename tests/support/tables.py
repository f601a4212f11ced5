"""Hands many files at once to the program's table reader."""

import json

import numpy as np

from support.program import TOOLS, tool


def read(folder, kind, contents):
    """What the reader makes of each text. `kind` is taps, angles, mics, xml or track."""
    names = [f"{number}.txt" for number in range(len(contents))]
    for name, content in zip(names, contents):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    results = [json.loads(line) for line in tool(TOOLS / "print_table", kind, *names, cwd=folder).splitlines()]
    assert len(results) == len(contents)
    return results


def holds(result, expected):
    """Taps are [channel][tap], and the others [row][column]."""
    expected = np.asarray(expected, float)
    return ("refusal" not in result and result["rows"] == len(expected) and len(result["values"]) == expected.size
            and np.allclose(result["values"], expected.ravel(), rtol=1e-6, atol=1e-9))


def check_read(folder, kind, texts, expected):
    wrong = [(text, result) for text, result in zip(texts, read(folder, kind, texts)) if not holds(result, expected)]
    assert not wrong, "\n".join(map(repr, wrong))


def check_refused(folder, kind, sayings):
    """`sayings` maps each text to words of its refusal."""
    wrong = [(text, result) for (text, saying), result in zip(sayings.items(), read(folder, kind, list(sayings)))
             if saying not in result.get("refusal", "")]
    assert not wrong, "\n".join(map(repr, wrong))
