# Every block and every study, on the demo's files. make_format_2.py stores its results in format_2/.
style: {experiment: CMS, label: Toy data, lumi: 1}

samples:
  muons: {files: dimuon.root, variations: {scale_up: {define: {mass: 1.001 * mass}}}}
  jets: {files: jets_flat.root, weight: weight}
  log: {files: training.csv}
  points: {files: points.csv}
  pairs: {files: pairs_data.root}
  simulated_pairs: {files: pairs_simulation.root, weight: genWeight}
  data: {files: muon_data.root}
  top: {files: muon_top.root, cross_section: 12, weight: genWeight}
  wjets: {files: muon_wjets.root, cross_section: 8, weight: genWeight}
  simulation:
    combine: [top, wjets]
    variations: {heavier: {define: {Jet_svMass: 1.05 * Jet_svMass}}}

histograms:
  mass: &mass {sample: muons, value: mass, bins: 10, range: [86, 96], unit: GeV}
  selected: {<<: *mass, cut: mass_true > 91}
  flavours: {sample: jets, preset: atlas, value: eta, bins: [-2, 0, 2]}
  plane: {sample: jets, value: eta, bins: [-2, 0, 2], y: {value: pt, bins: [0, 5e4, 2e5]}}

fits:
  peak:
    histogram: mass
    model: gauss
    derived: {core: {window: [90, 92]}}
    minos: [mean]
    profiles: mean
    contours: [[mean, sigma]]
    toys: 10
  flat: {histogram: mass, model: uniform}
  binned: {histogram: mass, model: gauss, against: {eta: {value: 'Muon_eta[0]', bins: [-3, 0, 3]}}}
  turn_on: {efficiency: {passed: selected, total: mass}, model: erf}
  line: {points: {sample: points, x: t, y: v, yerr: dv}, model: a + b*x}

fit_comparisons:
  both: {fits: [flat, peak]}

scale_factors:
  isolation:
    data: pairs
    simulation: simulated_pairs
    truth: is_z
    passed: probe_iso < 0.15
    value: mass
    bins: 12
    range: [60, 120]
    model: {sig: gauss, bkg: exponential}
    against: {eta: {value: probe_eta, bins: [-2.4, 0, 2.4]}}
  tagged:
    data: data
    simulation: simulation
    preset: cms
    passed: {L: Jet_btagDeepFlavB > 0.6, M: Jet_btagDeepFlavB > 0.85}
    value: min(Jet_svMass, 3.99)
    bins: 6
    range: [0, 4]
    parameters: {light.scale_factor: {constraint: [1.2, 0.2]}, c.scale_factor: {constraint: [1, 0.2]}}

stacks:
  vertices: {data: data, simulation: simulation, normalise: data, value: PV_npvs, bins: [0, 20, 50]}
  jets:
    data: data
    simulation: simulation
    preset: cms
    normalise: data
    variables: {mass: {value: Jet_svMass, bins: 4, range: [0, 4]}}

regressions:
  mass:
    sample: muons
    actual: mass_true
    predicted: mass
    against: {mass: {value: mass_true, bins: [80, 91, 100]}}

learning_curves:
  log: {sample: log, epoch: epoch, train: loss, validation: val_loss}

classifiers:
  btag:
    sample: jets
    classes: &flavours
      b: HadronConeExclTruthLabelID == 5
      c: HadronConeExclTruthLabelID == 4
      light: HadronConeExclTruthLabelID == 0
    signal: b
    scores:
      Deep: {probabilities: {b: Deep_pb, c: Deep_pc, light: Deep_pu}, fractions: {c: 0.1}}
      Graph: Graph_pb
    reference: Deep
    working_points: {half: {efficiency: 0.5}}
    variations: {tilted: {weight: 1 + 0.1 * eta}}
    pseudo_continuous: true
    probability_distributions: true
    fraction_scans: {c: {working_point: half, values: [0.05, 0.3]}}
    against: {eta: &eta {value: eta, bins: [-2, 0, 2]}}
    efficiency_maps: {map: {scores: [Deep], variables: {eta: *eta, pt: {value: pt, bins: [0, 1e6]}}}}
    sculpting: {eta: {<<: *eta, classes: [c]}}
    score_pairs: {pair: {scores: [Deep, Graph]}}
  probability:
    sample: jets
    classes: {b: HadronConeExclTruthLabelID == 5, rest: HadronConeExclTruthLabelID != 5}
    signal: b
    scores: {Graph: Graph_pb}
    working_points: {half: {threshold: 0.5}}
    confusion: true
    best: [f1]
    scan: true
    significance: true
    calibration: true
    split: {train: eta < 0, test: eta >= 0}

multiclass:
  flavour: {sample: jets, classes: *flavours, scores: {b: Graph_pb, c: Graph_pc, light: Graph_pu}}

plots:
  fits_peak: {log_y: true}
  together: {overlay: [histograms.mass, histograms.selected], reference: histograms.mass}

require: [fits.peak.valid]
