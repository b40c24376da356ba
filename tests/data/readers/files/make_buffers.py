"""Writes buffers.root with ROOT itself, and ROOT's reading of it. It needs PyROOT.

The histograms are written with entries still in their buffers. The RNTuple has negative chars.
"""

import json
import os
from pathlib import Path

import ROOT

os.chdir(Path(__file__).parent)
random = ROOT.TRandom3(1)
file = ROOT.TFile("buffers.root", "RECREATE")
buffered = {
    "waiting": ROOT.TH1D("waiting", "", 5, 0, 1),
    "emptied": ROOT.TH1D("emptied", "", 5, 0, 1),
    "without_range": ROOT.TH1D("without_range", "", 5, 0, 0),
}
plane, profile = ROOT.TH2D("plane", "", 2, 0, 1, 2, 0, 1), ROOT.TProfile("profile", "", 2, 0, 1)
for one in (*buffered.values(), plane, profile):
    one.SetBuffer(100)
    for i in range(20):
        one.Fill(random.Gaus(0.5, 0.4), random.Uniform(-0.2, 2))
        if i == 9 and one is buffered["emptied"]:
            one.BufferEmpty()
cutflow = ROOT.TH1D("cutflow", "", 3, 0, 3)
for i in range(3):
    cutflow.Fill(str(i), 100 / 2**i)
file.Write()
read_back = {
    name: {
        "values": [one.GetBinContent(i) for i in range(7)],
        "errors": [one.GetBinError(i) for i in range(7)],
    }
    for name, one in buffered.items()
}
Path("buffers.json").write_text(json.dumps(read_back) + "\n")
file.Close()
ROOT.gInterpreter.Declare(r"""
#include <ROOT/RNTupleModel.hxx>
#include <ROOT/RNTupleWriter.hxx>

void write_chars() {
  TFile file("buffers.root", "UPDATE");
  auto model = ROOT::RNTupleModel::Create();
  auto charge = model->MakeField<char>("charge");
  auto charges = model->MakeField<std::vector<char>>("charges");
  auto writer = ROOT::RNTupleWriter::Append(std::move(model), "t", file);
  for (char value : {-1, 1}) { *charge = value; charges->push_back(value); writer->Fill(); }
}
""")
ROOT.write_chars()
