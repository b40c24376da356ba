# A mass peak: two models compared, a yield in a window, and a toy study.
#   hepfit demo && hepfit run configs/peak.yaml -o results/peak
style: {experiment: LHCb, label: Toy data}

samples:
  toys:
    files: ../hepfit-demo/dimuon.root       # paths are relative to this file
    cut: nMuon == 2 && Muon_charge[0] != Muon_charge[1]

histograms:
  mass: {sample: toys, value: mass, bins: 60, range: [60, 120], label: 'm_{#mu#mu}', unit: GeV}

fits:
  falling:
    histogram: mass
    model: {sig: voigt, bkg: exponential}
    parameters:
      sig.width: {value: 2.4952, constraint: [2.4952, 0.0023]}
    derived:
      purity: sig.yield / (sig.yield + bkg.yield)
      core: {of: sig, window: [86, 96]}     # the signal between 86 and 96 GeV
    profiles: sig.sigma
    toys: 500                               # are the p-value and the errors calibrated?
    plot: {log_y: true, legend: {sig: 'Z #rightarrow #mu#mu', bkg: Background}}
  flat:
    histogram: mass
    model: {sig: voigt, bkg: uniform}
    parameters:
      sig.width: {value: 2.4952, constraint: [2.4952, 0.0023]}

fit_comparisons:
  background: {fits: [flat, falling]}

require:                                    # otherwise the exit status is 3
  - fits.falling.pvalue > fits.flat.pvalue
