"""Ask ROOT's TTree::Draw for each expression of tests/expr/root_draw.json, and store its answers.

Run with a Python that has PyROOT and NumPy:  python tests/validation/root_draw.py
The tree is built from tests/expr/root_draw.json's own events, so the test needs no ROOT.
"""

import json
from pathlib import Path

import numpy as np
import ROOT

TABLE = Path(__file__).parents[1] / "expr" / "root_draw.json"
LEAF_TYPES = {"float32": "F", "int32": "I", "uint32": "i", "uint8": "b", "int64": "L", "bool": "O"}


def tree_of(branches):
    tree, buffers = ROOT.TTree("t", "t"), {}
    for name, branch in branches.items():
        buffers[name] = np.zeros(16, branch["type"])
        length = f"[{branch['counter']}]" if "counter" in branch else ""
        tree.Branch(name, buffers[name], f"{name}{length}/{LEAF_TYPES[branch['type']]}")
    for event in zip(*(branch["values"] for branch in branches.values()), strict=True):
        for buffer, value in zip(buffers.values(), event, strict=True):
            buffer[: np.size(value)] = value
        tree.Fill()
    tree.ResetBranchAddresses()
    return tree


def main():
    table = json.loads(TABLE.read_text())
    tree = tree_of(table["branches"])
    for case in table["cases"]:
        count = tree.Draw(case["value"], case["cut"], "goff")
        total = sum(tree.GetV1()[index] for index in range(count))
        case["root"] = [count, total if np.isfinite(total) else None]
    table["root_version"] = ROOT.gROOT.GetVersion()
    rows = [f"  {json.dumps(name)}: {json.dumps(one)}" for name, one in table["branches"].items()]
    cases = [f"  {json.dumps(case)}" for case in table["cases"]]
    TABLE.write_text(
        f'{{"root_version": "{table["root_version"]}",\n "cases": [\n'
        + ",\n".join(cases)
        + '\n ],\n "branches": {\n'
        + ",\n".join(rows)
        + "\n}}\n"
    )


if __name__ == "__main__":
    main()
