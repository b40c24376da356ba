# b tagging the CMS way, for any NanoAOD simulation that has DeepJet:
#   hepfit run configs/cms.yaml -o results/cms --set samples.ttbar.files='/path/to/*.root'
# Without --set it reads the toy jets that `hepfit demo` writes in a clone.
style: {experiment: CMS, label: Private work, text: '$p_T$ > 20 GeV, $|\eta|$ < 2.5'}

samples:
  ttbar: {files: ../hepfit-demo/jets.root, tree: Events, weight: genWeight}

classifiers:
  btag:
    sample: ttbar
    preset: cms                      # flavours b, c, light; points L, M, T, XT, XXT on light jets
    cut: Jet_pt > 20 && abs(Jet_eta) < 2.5
    scores:
      DeepJet: {value: Jet_btagDeepFlavB, missing: [-1]}
      # From NanoAOD v12 on there are more to compare:
      # ParticleNet: {value: Jet_btagPNetB, missing: [-1]}
      # RobustParT: {value: Jet_btagRobustParTAK4B, missing: [-3]}
    reference: DeepJet
    pseudo_continuous: true
    against:                         # at a fixed cut, and at a flat mistag rate in each bin
      pt: {value: Jet_pt, bins: [20, 30, 50, 70, 100, 140, 200, 300], label: 'Jet $p_T$', unit: GeV, working_points: [M]}
      eta: {value: abs(Jet_eta), bins: 5, range: [0, 2.5], label: 'Jet $|\eta|$', working_points: [M], flat: false}
    efficiency_maps:                 # for scale-factor weights: ROOT histograms and correctionlib JSON
      pt_eta:
        working_points: [L, M, T]
        variables:
          abseta: {value: abs(Jet_eta), bins: [0, 1.2, 2.5], label: 'Jet $|\eta|$'}
          pt: {value: Jet_pt, bins: [20, 50, 100, 1000], label: 'Jet $p_T$', unit: GeV}
