# The lifetime of the B0, from three fits that build on each other. On the demo's files:
#   hepfit demo && hepfit run configs/lifetime.yaml -o results/lifetime
# In these toy data the true lifetime is 1.52 ps.
style: {experiment: LHCb, label: Toy data}

corrections:
  b0_weight: {result: fits.mass, sweight: b0}   # a function of the fitted mass

samples:
  simulation: {files: ../hepfit-demo/decays_simulation.root}
  data: {files: ../hepfit-demo/decays_data.root}

histograms:
  mass: &mass {sample: data, value: mass, bins: 100, range: [5.1, 5.6], label: '$m(J/\psi K_S^0)$', unit: GeV}
  simulated_mass: {<<: *mass, sample: simulation}
  time:                             # the B0 alone: the sWeights subtract all else
    {sample: data, value: time, weight: b0_weight(mass), bins: 40, range: [0, 10], label: Decay time, unit: ps}

fits:
  # 1. The peak's tail, where there is no background to hide it.
  tails:
    histogram: simulated_mass
    model: {b0: crystal_ball}
    plot: {log_y: true}

  # 2. The data, with a small second peak.
  mass:
    histogram: mass
    model: {b0: crystal_ball, bs: crystal_ball, bkg: exponential}
    parameters:
      b0.alpha: {from: tails}       # fixed; `use: constraint` would bring their errors along
      b0.n: {from: tails}
      bs.*: {tied: b0.*}            # the same shape, with its own yield and position
      bs.mean: {tied: b0.mean + 0.0872}
    derived:
      ratio: bs.yield / b0.yield
      resolution_scale: b0.sigma / tails.b0.sigma
    significance: bs
    variations:                     # each is carried through the sWeights to the lifetime
      background: {model: {bkg: chebyshev(2)}}
    plot:
      box: [b0.yield, bs.yield, b0.mean, b0.sigma]
      legend: {b0: '$B^0$', bs: '$B_s^0$', bkg: Background}

  # 3. The decay time. Its errors allow for the weights.
  lifetime:
    histogram: time
    method: unbinned
    model: exponential
    derived: {lifetime: -1 / slope}
    plot: {log_y: true, box: [lifetime], legend: {lifetime: '$\tau$ [ps]'}}
