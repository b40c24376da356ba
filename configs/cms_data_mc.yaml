# Data against corrected simulation, as a CMS b-tagging group makes it. It runs on the demo's files:
#   hepfit demo && hepfit run configs/cms_data_mc.yaml -o results/data_mc
# It needs the extra 'correctionlib'. For your own NanoAOD, change the files and the cross-sections.
style: {experiment: CMS, label: Toy data, lumi: 1}

corrections:                        # each becomes a function in expressions
  good_block: {file: ../hepfit-demo/certified_lumis.json}
  pileup: {file: ../hepfit-demo/puWeights.json}
  threshold: {file: ../hepfit-demo/btagging.json.gz, name: deepJet_wp_values}
  heavy_sf: {file: ../hepfit-demo/btagging.json.gz, name: deepJet_comb}
  light_sf: {file: ../hepfit-demo/btagging.json.gz, name: deepJet_light}
  jes: {file: ../hepfit-demo/jet_energy.root, object: uncertainty, clamp: true}   # a TH2
  efficiency: {result: classifiers.btag.efficiency_maps.jets, clamp: true}        # made below

samples:
  data:
    files: ../hepfit-demo/muon_data.root
    cut: good_block(run, luminosityBlock) && any(muon) && count(jet) >= 2
    define: &objects
      muon: Muon_pt > 25 && abs(Muon_eta) < 2.4
      # A muon is reconstructed as a jet too, so jets near one are left out.
      clean: min_delta_r(Jet_eta, Jet_phi, Muon_eta[muon], Muon_phi[muon]) > 0.4
      jet: Jet_pt > 30 && abs(Jet_eta) < 2.4 && clean
      tagged: Jet_btagDeepFlavB > threshold("M")

  # With real NanoAOD, add  sum_of_weights: Runs/genEventSumw  to each.
  top: {files: ../hepfit-demo/muon_top.root, cross_section: 12, weight: genWeight}
  wjets: {files: ../hepfit-demo/muon_wjets.root, cross_section: 8, weight: genWeight}

  # Corrections stand in the weight of a combined sample, where they do not change Σw.
  before_tagging:
    combine: [top, wjets]
    cut: any(muon) && count(jet) >= 2
    weight: pu
    define:
      <<: *objects
      pu: pileup(Pileup_nTrueInt, "nominal")
    variations:                     # cuts, efficiency maps and weights all follow
      pileup_up: {define: {pu: 'pileup(Pileup_nTrueInt, "up")'}}
      pileup_down: {define: {pu: 'pileup(Pileup_nTrueInt, "down")'}}
      jes_up: {define: {Jet_pt: 'Jet_pt * (1 + jes(abs(Jet_eta), Jet_pt))'}}
      jes_down: {define: {Jet_pt: 'Jet_pt * (1 - jes(abs(Jet_eta), Jet_pt))'}}

  simulation:
    combine: [before_tagging]
    # P(these tags in data) / P(these tags in simulation). Only the selected jets are looked up.
    weight: prod(jet_weight[jet])
    define:
      heavy_shift: '"central"'
      light_shift: '"central"'
      sf: >
        Jet_hadronFlavour == 0
        ? light_sf(light_shift, "M", Jet_hadronFlavour, abs(Jet_eta), Jet_pt)
        : heavy_sf(heavy_shift, "M", Jet_hadronFlavour, abs(Jet_eta), Jet_pt)
      eff: efficiency("central", "M", Jet_hadronFlavour, abs(Jet_eta), Jet_pt)
      jet_weight: 'tagged ? sf : (1 - sf * eff) / (1 - eff)'
    variations:
      heavy_up: {define: {heavy_shift: '"up"'}}
      heavy_down: {define: {heavy_shift: '"down"'}}
      light_up: {define: {light_shift: '"up"'}}
      light_down: {define: {light_shift: '"down"'}}

classifiers:
  btag:
    sample: before_tagging
    preset: cms
    cut: jet
    scores: {DeepJet: Jet_btagDeepFlavB}
    working_points:
      M: {threshold: threshold("M")}
    efficiency_maps:
      jets:
        variables:
          abseta: {value: abs(Jet_eta), bins: [0, 1.2, 2.4], label: 'Jet $|\eta|$'}
          pt: {value: Jet_pt, bins: [30, 50, 80, 140, 1000], label: 'Jet $p_T$', unit: GeV}

stacks:
  events:
    data: data
    simulation: simulation
    fold: overflow
    variables:
      tags: {value: count(jet && tagged), bins: 5, range: [-0.5, 4.5], label: b-tagged jets}
      vertices: {value: PV_npvs, bins: 15, range: [0, 45], label: Primary vertices}
      best_pt:                      # of the jet with the highest score
        value: Jet_pt[jet][argmax(Jet_btagDeepFlavB[jet])]
        bins: 12
        range: [30, 270]
        label: '$p_T$ of the most b-like jet'
        unit: GeV
  tagged_jets:                      # one part for each flavour
    data: data
    simulation: simulation
    preset: cms
    cut: jet && tagged
    value: Jet_svMass
    bins: 16
    range: [0, 4]
    fold: overflow
    label: Secondary-vertex mass
    unit: GeV
