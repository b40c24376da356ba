samples:
  data:
    files: Zmumu_Run2011A.csv
    define: {m: sqrt(2 * pt1 * pt2 * (cosh(eta1 - eta2) - cos(phi1 - phi2)))}
    cut: iso1 < 3
scale_factors:
  isolation:
    data: data
    passed: iso2 < 3
    value: m
    bins: 40
    range: [70, 110]
    model: {sig: voigt, bkg: exponential}
    parameters: {sig.width: {value: 2.4952, fixed: true}}
    against: {pt: {value: pt2, bins: [20, 28, 34, 39, 43, 48, 200]}}
