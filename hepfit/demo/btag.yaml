# Three toy b taggers. Edit it, then:  hepfit run btag.yaml -o results/btag
style: {label: Toy data}

samples:
  ttbar: {files: jets.root, weight: genWeight}    # event weights broadcast to the jets

classifiers:
  btag:
    sample: ttbar
    cut: Jet_pt > 20 && abs(Jet_eta) < 2.5
    classes:
      b: Jet_hadronFlavour == 5
      c: Jet_hadronFlavour == 4
      light: Jet_hadronFlavour == 0
    signal: b
    scores:
      Baseline: Jet_btagBaseline
      Deep: Jet_btagDeep
      Graph: Jet_btagGraph
    reference: Baseline                           # ratio panels, with paired errors
    working_points:
      eff70: {efficiency: 0.70}
      M: {mistag: 0.01, of: light}
