"""Writes the files in this folder with ROOT itself. Run it with a Python that has PyROOT.

objects.json holds ROOT's own reading of objects.root. The trees follow simple rules in the entry
number, which the tests restate.
"""

import json
import os
from array import array
from pathlib import Path

import ROOT

os.chdir(Path(__file__).parent)

ROOT.gInterpreter.Declare(r"""
#include <Math/Vector3D.h>
#include <ROOT/RNTupleModel.hxx>
#include <ROOT/RNTupleWriter.hxx>

void write_ttree() {
  TFile file("ttree.root", "RECREATE");
  TTree tree("t", "");
  int n; float x[4], grid[2][3], pairs[4][2]; Double32_t packed; char word[8];
  struct { double a; int b; } list;
  std::vector<float> v; std::vector<bool> flags;
  std::string text; TLorentzVector p4; ROOT::Math::XYZVector first, second;
  tree.Branch("n", &n, "n/I", 100);
  tree.Branch("x", x, "x[n]/F", 200);
  tree.Branch("pairs", pairs, "pairs[n][2]/F", 300);
  tree.Branch("grid", grid, "grid[2][3]/F");
  tree.Branch("packed", &packed, "packed/d[0,128,16]");
  tree.Branch("word", word, "word/C");
  tree.Branch("list", &list, "a/D:b/I");
  tree.Branch("v", &v, 256);
  tree.Branch("flags", &flags);
  tree.Branch("text", &text);
  tree.Branch("p4", &p4, 32000, 0);
  tree.Branch("first", &first);
  tree.Branch("second", &second);
  for (int i = 0; i < 60; ++i) {
    n = i % 4; v.clear(); flags.clear();
    for (int j = 0; j < n; ++j) {
      x[j] = i + 0.25 * j; pairs[j][0] = i; pairs[j][1] = j;
      v.push_back(x[j]); flags.push_back(j % 2);
    }
    for (int j = 0; j < 6; ++j) grid[j / 3][j % 3] = i + j;
    packed = i; list.a = 0.5 * i; list.b = -i;
    text = i % 2 ? "odd" : "even"; strcpy(word, text.c_str());
    p4.SetXYZT(i, 0, 0, 2 * i); first.SetXYZ(i, 0, 0); second.SetXYZ(-i, 0, 0);
    tree.Fill();
    if (i == 29) tree.Write();  // an older cycle, of 30 entries
  }
  tree.Write();
}

void write_rntuple() {
  auto model = ROOT::RNTupleModel::Create();
  auto n = model->MakeField<int>("n");
  auto v = model->MakeField<std::vector<float>>("v");
  auto flags = model->MakeField<std::vector<bool>>("flags");
  auto vv = model->MakeField<std::vector<std::vector<int>>>("vv");
  auto grid = model->MakeField<std::array<std::array<float, 3>, 2>>("grid");
  auto text = model->MakeField<std::string>("text");
  auto maybe = model->MakeField<std::optional<double>>("maybe");
  auto pair = model->MakeField<std::pair<int, float>>("pair");
  auto either = model->MakeField<std::variant<int, std::string>>("either");
  std::shared_ptr<float> late; std::shared_ptr<std::vector<int>> late_list;
  auto writer = ROOT::RNTupleWriter::Recreate(std::move(model), "t", "rntuple.root");
  for (int i = 0; i < 60; ++i) {
    if (i == 25) {
      auto updater = writer->CreateModelUpdater();
      updater->BeginUpdate();
      late = updater->MakeField<float>("late");
      late_list = updater->MakeField<std::vector<int>>("late_list");
      updater->CommitUpdate();
    }
    *n = i % 4; v->clear(); flags->clear(); vv->clear();
    for (int j = 0; j < *n; ++j) {
      v->push_back(i + 0.25 * j); flags->push_back(j % 2); vv->push_back(std::vector<int>(j, i));
    }
    for (int j = 0; j < 6; ++j) (*grid)[j / 3][j % 3] = i + j;
    *text = i % 2 ? "odd" : "even"; *pair = {i, -i}; *either = i;
    if (i % 3) *maybe = i; else maybe->reset();
    if (late) { *late = i; *late_list = std::vector<int>(*n, i); }
    writer->Fill();
    if (i % 10 == 9) writer->CommitCluster();
  }
}
""")
ROOT.write_ttree()
ROOT.write_rntuple()

random = ROOT.TRandom3(1)
file = ROOT.TFile("objects.root", "RECREATE")
counts = ROOT.TH1F("counts", ";m [GeV];events", 10, 0, 1)
weighted = ROOT.TH1D("weighted", "", 3, array("d", [0, 0.1, 0.5, 1]))
by_hand = ROOT.TH1D("by_hand", "", 2, 0, 2)
profile = ROOT.TProfile("profile", ";x;mean y", 8, 0, 2)
spread = ROOT.TProfile("spread", "", 8, 0, 2, "s")
efficiency = ROOT.TEfficiency("efficiency", ";p_{T};efficiency", 5, 0, 1)
plane = ROOT.TH2D("plane", "", 2, 0, 1, 3, 0, 1)
for _ in range(500):
    x, y, w = random.Gaus(0.5, 0.3), random.Gaus(), random.Uniform(-0.2, 2)
    counts.Fill(x)
    weighted.Fill(x, w)
    efficiency.Fill(random.Rndm() < x, x)
    plane.Fill(x, y)
    for one in (profile, spread):
        one.Fill(min(x, 1.1), x + y, abs(w))
for one in (profile, spread):
    one.Fill(1.9, 4.0)  # one entry has no error
by_hand.SetBinContent(1, 0.25)
cutflow = ROOT.TH1D("cutflow", "", 3, 0, 3)
cutflow.GetXaxis().SetBinLabel(2, "all")
cutflow.SetBinContent(2, 125.5)
graph, errors, asymmetric = ROOT.TGraph(4), ROOT.TGraphErrors(4), ROOT.TGraphAsymmErrors(4)
for i in range(4):
    for one in (graph, errors, asymmetric):
        one.SetPoint(i, i, i * i)
    errors.SetPointError(i, 0, 0.5 + i)
    asymmetric.SetPointError(i, 0.1, 0.2, 1 + i, 2 + i)
errors.SetTitle("title;t [s];v")
asymmetric.GetXaxis().SetTitle("angle")
matrix, symmetric = ROOT.TMatrixD(2, 3), ROOT.TMatrixDSym(3)
for i in range(3):
    for j in range(3):
        symmetric[i][j] = (i + 1) * (j + 1)
        matrix[i % 2][j] = 10 * (i % 2) + j
file.Write()
others = {"graph": graph, "errors": errors, "asymmetric": asymmetric, "efficiency": efficiency}
for name, one in (others | {"matrix": matrix, "symmetric": symmetric}).items():
    one.Write(name, ROOT.TObject.kOverwrite)
file.mkdir("deep").WriteObject(counts, "counts")


def content(histogram):
    cells = range(histogram.GetNcells())
    return {
        "values": [histogram.GetBinContent(i) for i in cells],
        "errors": [histogram.GetBinError(i) for i in cells],
    }


read_back = {
    "counts": counts,
    "weighted": weighted,
    "profile": profile,
    "plane": plane,
    "passed": efficiency.GetPassedHistogram(),
    "total": efficiency.GetTotalHistogram(),
}
Path("objects.json").write_text(json.dumps({k: content(v) for k, v in read_back.items()}) + "\n")
file.Close()
