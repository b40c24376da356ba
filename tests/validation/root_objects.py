"""Write tests/expr/objects.root, and store ROOT's answers for tests/expr/root_objects.json.

The tree has matrices, nested vectors, four-vectors and a collection as Delphes writes it.
Run with a Python that has PyROOT:  python tests/validation/root_objects.py
"""

import json
import math
import os
import tempfile
from pathlib import Path

import ROOT

FOLDER = Path(__file__).resolve().parents[1] / "expr"
SOURCE = """
#include <vector>
#include "Math/Vector4D.h"
#include "TClonesArray.h"
#include "TFile.h"
#include "TLorentzVector.h"
#include "TRandom3.h"
#include "TTree.h"
using namespace ROOT::Math;
#ifdef __ROOTCLING__
#pragma link C++ class std::vector<TLorentzVector>+;
#pragma link C++ class std::vector<ROOT::Math::PtEtaPhiMVector>+;
#pragma link C++ class std::vector<std::vector<float> >+;
#endif

class Jet : public TObject {
 public:
  Float_t PT, Eta, Phi, Mass, Tau[3];
  TLorentzVector Soft;
  TLorentzVector P4() const { TLorentzVector v; v.SetPtEtaPhiM(PT, Eta, Phi, Mass); return v; }
  ClassDef(Jet, 1)
};

void write_objects(const char* path) {
  TFile file(path, "RECREATE", "", 209);
  TTree tree("t", "t");
  TRandom3 r(1);
  double m[3][2], cube[2][2][2];
  int one;
  std::vector<int> k;
  std::vector<std::vector<float>> vv;
  TLorentzVector p4, split;
  TVector3 v3;
  PtEtaPhiMVector polar, other(7, 0, 0, 1);
  PtEtaPhiEVector energetic;
  PxPyPzEVector plain;
  std::vector<TLorentzVector> old;
  std::vector<PtEtaPhiMVector> muons;
  TClonesArray jets("Jet"), fat("Jet");
  tree.Branch("m", m, "m[3][2]/D");
  tree.Branch("cube", cube, "cube[2][2][2]/D");
  tree.Branch("one", &one);
  tree.Branch("k", &k);
  tree.Branch("vv", &vv);
  tree.Branch("p4", &p4);
  tree.Branch("dotted.", &split);
  tree.Branch("v3", &v3);
  tree.Branch("polar", &polar);
  tree.Branch("energetic", &energetic);
  tree.Branch("plain.", &plain);
  tree.Branch("whole", &plain, 32000, 0);
  tree.Branch("twice", &polar);
  tree.Branch("twice", &other);
  tree.Branch("old", &old);
  tree.Branch("muons", &muons);
  tree.Branch("Jet", &jets);
  tree.Branch("FatJet", &fat);
  auto random = [&] {
    TLorentzVector v;
    v.SetPtEtaPhiM(20 + r.Exp(30), r.Gaus(), r.Uniform(-3, 3), r.Uniform(1, 20));
    return v;
  };
  for (int event = 0; event < 12; event++) {
    for (int i = 0; i < 6; i++) m[i / 2][i % 2] = r.Rndm();
    for (int i = 0; i < 8; i++) cube[i / 4][i / 2 % 2][i % 2] = r.Rndm();
    one = r.Integer(2);
    k.resize(r.Integer(3));
    for (auto& index : k) index = r.Integer(3);
    vv.assign(3 + r.Integer(2), {});
    for (auto& row : vv) for (int n = 1 + r.Integer(3); n--;) row.push_back(r.Rndm());
    p4 = random(), split = random(), v3 = random().Vect();
    if (event == 3) p4.SetE(p4.P() / 2);
    auto v = random();
    polar = PtEtaPhiMVector(v.Pt(), v.Eta(), v.Phi(), v.M()), energetic = polar, plain = polar;
    old.clear(), muons.clear(), jets.Clear(), fat.Clear();
    for (int n = r.Integer(3); n--;) {
      old.push_back(v = random());
      muons.emplace_back(v.Pt(), v.Eta(), v.Phi(), v.M());
    }
    for (auto* array : {&jets, &fat}) for (int n = r.Integer(4), i = 0; i < n; i++) {
      auto* jet = (Jet*)array->ConstructedAt(i);
      v = random(), jet->Soft = random();
      jet->PT = v.Pt(), jet->Eta = v.Eta(), jet->Phi = v.Phi(), jet->Mass = v.M();
      for (auto& tau : jet->Tau) tau = r.Rndm();
    }
    tree.Fill();
  }
  tree.Write();
}
"""


def fitted(text, starts, counts):
    """Each parameter's value and error, from a likelihood fit with the bins' integrals."""
    histogram, function = ROOT.TH1D(text, "", len(counts), 0, 10), ROOT.TF1("f", text, 0, 10)
    for index, count in enumerate(counts):
        histogram.SetBinContent(index + 1, count)
    function.SetParameters(*map(float, starts))
    ROOT.Math.MinimizerOptions.SetDefaultTolerance(1e-4)
    ROOT.Math.MinimizerOptions.SetDefaultStrategy(2)
    assert int(histogram.Fit(function, "LIQNB")) == 0
    return {
        function.GetParName(i): [function.GetParameter(i), function.GetParError(i)]
        for i in range(len(starts))
    }


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("objects.C").write_text(SOURCE)
        ROOT.gROOT.LoadMacro("objects.C+")
        ROOT.write_objects("objects.root")
        (FOLDER / "objects.root").write_bytes(Path("objects.root").read_bytes())
        table = json.loads((FOLDER / "root_objects.json").read_text())
        file = ROOT.TFile(str(FOLDER / "objects.root"))
        tree = file["t"]
        for text in table["draw"]:
            values = [tree.GetV1()[i] for i in range(tree.Draw(text, "", "goff"))]
            total = sum((place + 1) * value for place, value in enumerate(values))
            table["draw"][text] = [len(values), total if math.isfinite(total) else None]
        for text in table["formulas"]:
            function = ROOT.TF1("f", text, 0, 10)
            names = [function.GetParName(i) for i in range(function.GetNpar())]
            for index in range(len(names)):
                function.SetParameter(index, 0.7 + 0.4 * index)
            table["formulas"][text] = [names, [function.Eval(x) for x in (0.5, 2.0, 7.5)]]
        for text, case in table["fits"].items():
            case["root"] = fitted(text, case["starts"], table["counts"]["values"])
    parts = [
        f' "{key}": {{\n'
        + ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in own.items())
        for key, own in table.items()
        if key != "root_version"
    ]
    (FOLDER / "root_objects.json").write_text(
        f'{{"root_version": "{ROOT.gROOT.GetVersion()}",\n' + "\n },\n".join(parts) + "\n }\n}\n"
    )


if __name__ == "__main__":
    main()
