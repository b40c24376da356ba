# A b-tagging group's plots the ATLAS way, from a flat jet tree (an HDF5 jet file works the same).
# In a clone:  hepfit demo  and then  hepfit run configs/atlas.yaml -o results/atlas
style: {experiment: ATLAS, label: Toy data, text: '$t\bar{t}$, $p_T$ > 20 GeV'}

samples:
  ttbar: {files: ../hepfit-demo/jets_flat.root, weight: weight, define: {pt_gev: pt / 1000}}

classifiers:
  btag:
    sample: ttbar
    preset: atlas                    # flavours b, c, light, tau; points eff60, eff70, eff77, eff85
    cut: pt_gev > 20 && abs(eta) < 2.5
    scores:                          # discriminants from the columns NAME_pb, _pc, _pu and _ptau
      Baseline: {fractions: {c: 0.08}}
      Deep: {fractions: {c: 0.1, tau: 0.02}}
      Graph: {fractions: {c: 0.2, tau: 0.05}}
    reference: Baseline              # ratio panels, with paired errors
    pseudo_continuous: true
    probability_distributions: true
    fraction_scans: {c: {working_point: eff77}}
    against:                         # at a fixed cut, and at flat efficiency in each bin
      pt: {value: pt_gev, bins: [20, 30, 40, 60, 85, 110, 140, 175, 250], label: 'Jet $p_T$', unit: GeV, working_points: [eff77]}
    efficiency_maps:                 # also as ROOT histograms and correctionlib JSON
      pt_eta:
        scores: [Graph]
        variables:
          abseta: {value: abs(eta), bins: [0, 1.2, 2.5], label: 'Jet $|\eta|$'}
          pt: {value: pt_gev, bins: [20, 40, 70, 120, 400], label: 'Jet $p_T$', unit: GeV}
    sculpting:
      mass: {value: mass / 1000, bins: 12, range: [0, 36], label: Jet mass, unit: GeV, classes: [light], working_points: [eff85]}
