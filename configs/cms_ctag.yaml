# c tagging the CMS way, on two scores at once, and a comparison with data.
# In a clone:  hepfit demo  and then  hepfit run configs/cms_ctag.yaml -o results/ctag
style: {experiment: CMS, label: Toy data}

samples:
  ttbar: {files: ../hepfit-demo/jets.root, weight: genWeight, cross_section: 830}    # in pb
  data: {files: ../hepfit-demo/jets_data.root}

classifiers:
  ctag:
    sample: ttbar
    preset: cms
    signal: c
    scores:                          # c / (c + light) and c / (c + b)
      CvL: {probabilities: {c: Jet_Graph_pc, light: Jet_Graph_pu}, form: ratio}
      CvB: {probabilities: {c: Jet_Graph_pc, b: Jet_Graph_pb}, form: ratio}
    working_points: {}               # none on one score alone
    score_pairs:
      Graph:
        scores: [CvL, CvB]
        working_points:
          L: {threshold: {CvL: 0.3, CvB: 0.3}}
          M: {mistag: {light: 0.05, b: 0.05}}    # the cuts that keep most c jets at these rates
          T: {mistag: {light: 0.01, b: 0.02}}

stacks:                              # by flavour, normalised by cross-section × luminosity / Σw
  pc: {data: data, simulation: ttbar, preset: cms, lumi: 0.006, value: Jet_Graph_pc, bins: 20, range: [0, 1], label: Graph c probability, log_y: true}
