# A curve through points from a CSV file, a regression, and a training log.
#   hepfit demo && hepfit run configs/tables.yaml -o results/tables
style: {label: Toy data}

samples:
  points: {files: ../hepfit-demo/points.csv}
  log: {files: ../hepfit-demo/training.csv}
  jets: {files: ../hepfit-demo/jets.root, weight: genWeight}

fits:
  rise:
    points: {sample: points, x: t, y: v, yerr: dv}
    model: b1*(1 - exp(-b2*x))
    parameters: {b1: 500, b2: 1e-4}         # a bare number is a start value

regressions:
  jet_pt:
    sample: jets
    actual: Jet_pt_true
    predicted: Jet_pt
    label: 'p_{T}'
    unit: GeV
    against:                                # bias and resolution in bins of any variable
      eta: {value: abs(Jet_eta), bins: 5, range: [0, 2.5], label: '|#eta|'}

learning_curves:
  training: {sample: log, epoch: epoch, train: loss, validation: val_loss}
