# A Z peak in toy dimuon events. Edit it, then:  hepfit run dimuon.yaml -o results/dimuon
style: {label: Toy data}

samples:
  toys: {files: dimuon.root}

histograms:
  mass:
    sample: toys
    value: mass
    cut: Muon_charge[0] != Muon_charge[1]
    bins: 60
    range: [60, 120]
    label: '$m_{\mu\mu}$'
    unit: GeV

fits:
  z:                                        # the model that made the data
    histogram: mass
    model: {sig: voigt, bkg: exponential}   # no start values needed
    parameters:
      sig.width: {value: 2.4952, fixed: true}
  z_gauss:                                  # a wrong one: see its p-value and pulls
    histogram: mass
    model: {sig: gauss, bkg: exponential}
