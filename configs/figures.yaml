# Figures restyled from YAML alone: three in the look of puma's examples, and a CMS data/MC plot.
# In a clone:  hepfit demo  and then  hepfit run configs/figures.yaml -o results/figures
# docs/guides/figures.md explains the options.
style:
  experiment: ATLAS
  label: Toy data
  com: 13
  text: '$t\bar{t}$, $f_c$ = 0.018'

corrections:
  certified: {file: ../hepfit-demo/certified_lumis.json}

samples:
  ttbar: {files: ../hepfit-demo/jets_flat.root, weight: weight, define: {pt_gev: pt / 1000}}
  data: {files: ../hepfit-demo/muon_data.root, cut: 'certified(run, luminosityBlock)'}
  top: {files: ../hepfit-demo/muon_top.root, cross_section: 12, weight: genWeight}
  wjets: {files: ../hepfit-demo/muon_wjets.root, cross_section: 8, weight: genWeight}

classifiers:
  btag:
    sample: ttbar
    preset: atlas
    classes: {b: {}, c: {}, light: {}}         # the preset's flavours, without τ
    scores:
      Baseline: {fractions: {c: 0.018}, colour: '#3f90da', range: [-10, 10]}
      Deep: {fractions: {c: 0.018}, colour: '#ffa90e', range: [-10, 10]}
    reference: Baseline
    working_points: {eff70: {efficiency: 0.7}}
    against:
      pt: {value: pt_gev, bins: [20, 30, 40, 60, 85, 110, 140, 175, 250], label: '$p_T$', unit: GeV}

stacks:
  muon:
    {data: data, simulation: [wjets, top], lumi: 1, cut: any(Muon_pt > 25),
     value: max(Muon_pt), bins: 20, range: [25, 225], unit: GeV, fold: overflow}

plots:                                         # later entries win
  '*': {draw: false}                           # only the four figures below

  classifiers_btag_rejection:
    draw: true
    size: [9, 8.3]
    rc: &grid {axes.grid: true, grid.color: lightgrey, grid.linestyle: solid}
    x_range: [0.5, 1]
    hide: working_points
    curves: {c: {line: dashdot}}
    legend: {position: upper right, texts: {light: Light-flavour jets}}

  discriminant:                                # a new figure: colour is flavour, line is tagger
    draw: true
    overlay: [classifiers.btag.scores.Baseline, classifiers.btag.scores.Deep]
    reference: Baseline
    bins: 49
    size: [8.5, 7]
    log_y: false
    x_label: '$b$-jet discriminant'
    y_label: Normalised number of jets
    ratio_label: "Ratio to\nBaseline"
    ratio_range: [0.5, 1.5]
    legend: {columns: 1, order: [light, c, b], texts: {light: Light-flavour jets, Baseline: Baseline}}

  classifiers_btag_against_pt_eff70_fixed_b:
    draw: true
    rc: *grid
    guides: [{y: 0.7, colour: black, line: dotted}]
    band: true                                 # shaded boxes in place of bars
    legend: {position: upper right}

  stacks_muon:
    draw: true
    experiment: CMS                            # this figure's own label
    text: '$\mu$ + jets'
    size: [8, 8.5]
    log_y: true
    x_label: 'Muon $p_T$ [GeV]'
    y_range: [1, 2.0e+5]
    ratio_label: Data / MC
    ratio_range: [0.5, 1.5]
    box: false                                 # no χ²
    curves: {top: {colour: '#f89c20'}, wjets: {colour: '#5790fc'}}
    legend: {position: upper right, columns: 2, texts: {top: '$t\bar{t}$', wjets: W + jets, band: MC stat.}}
