# b-tagging scale factors from a fit of flavour templates, and their use. On the demo's files:
#   hepfit demo && hepfit run configs/btag_scale_factors.yaml -o results/btag_scale_factors
# In these toy data the true factors of b jets are 0.96 (L), 0.92 (M) and 0.88 (T).
style: {experiment: CMS, label: Toy data, lumi: 1}

corrections:
  good_block: {file: ../hepfit-demo/certified_lumis.json}
  measured: {result: scale_factors.btag, clamp: true}       # made below

samples:
  data:
    files: ../hepfit-demo/muon_data.root
    cut: good_block(run, luminosityBlock)
    define: &objects
      jet: >
        Jet_pt > 30 && abs(Jet_eta) < 2.4
        && min_delta_r(Jet_eta, Jet_phi, Muon_eta, Muon_phi) > 0.4
  top: {files: ../hepfit-demo/muon_top.root, cross_section: 12, weight: genWeight}
  wjets: {files: ../hepfit-demo/muon_wjets.root, cross_section: 8, weight: genWeight}
  simulation:
    combine: [top, wjets]
    define: *objects
    variations:                     # the templates follow, and so the scale factors do
      mass_scale_up: {define: {Jet_svMass: 1.01 * Jet_svMass}}
      mass_scale_down: {define: {Jet_svMass: 0.99 * Jet_svMass}}

scale_factors:
  btag:
    data: data
    simulation: simulation
    preset: cms                     # a template for b, c and light jets; the first is the signal
    cut: jet
    passed:                         # or name a classifier, to take its working points
      L: Jet_btagDeepFlavB > 0.2153
      M: Jet_btagDeepFlavB > 0.6428
      T: Jet_btagDeepFlavB > 0.8768
    value: min(Jet_svMass, 3.99)    # the last bin takes the overflow, so that every jet counts
    bins: 16
    range: [0, 4]
    label: Secondary-vertex mass
    unit: GeV
    parameters:                     # few light jets pass, so another measurement helps
      light.scale_factor: {constraint: [1.2, 0.2]}
    against:
      pt: {value: Jet_pt, bins: [30, 50, 80, 140, 1000], label: 'Jet $p_T$', unit: GeV}

stacks:                             # the tagged jets, before and after the measured factors
  before: &tagged
    data: data
    simulation: simulation
    preset: cms
    cut: jet && Jet_btagDeepFlavB > 0.8768
    value: Jet_pt
    bins: 12
    range: [30, 270]
    label: 'Tagged jet $p_T$'
    unit: GeV
  after:
    <<: *tagged
    weight: 'Jet_hadronFlavour == 5 ? measured("central", "T", 5, Jet_pt) : 1'
