# The efficiency of a muon's isolation in data and in simulation, from Z decays. On the demo's files:
#   hepfit demo && hepfit run configs/tag_and_probe.yaml -o results/tag_and_probe
# In these toy data the true scale factor is 0.96 in every bin.
style: {experiment: CMS, label: Toy data, lumi: 1}

samples:                            # one row for each pair of a tag and a probe
  data: {files: ../hepfit-demo/pairs_data.root}
  drell_yan: {files: ../hepfit-demo/pairs_simulation.root, weight: genWeight}

scale_factors:
  isolation:
    data: data
    simulation: drell_yan
    truth: is_z                     # these are counted. Without it, simulation is fitted like data
    passed: probe_iso < 0.15

    value: mass                     # the spectrum that tells signal from background
    bins: 60
    range: [60, 120]
    label: '$m_{\mu\mu}$'
    unit: GeV
    model: {sig: voigt, bkg: exponential}   # the first part is the signal
    parameters:
      sig.width: {value: 2.4952, fixed: true}

    against:
      pt: {value: probe_pt, bins: [20, 30, 40, 50, 70, 200], label: 'Probe $p_T$', unit: GeV}
      map:
        variables:
          abseta: {value: abs(probe_eta), bins: [0, 1.2, 2.4], label: 'Probe $|\eta|$'}
          pt: {value: probe_pt, bins: [20, 35, 50, 200], label: 'Probe $p_T$', unit: GeV}

    variations:                     # each is a source of the systematic error
      signal_shape:                 # simulation's own peak, smeared
        model: {sig: {shape: simulation, resolution: gauss}, bkg: exponential}
      background_shape: {model: {sig: voigt, bkg: chebyshev(2)}}
      narrow_range: {bins: 45, range: [70, 115]}
