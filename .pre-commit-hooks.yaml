- id: qortex-validate
  name: qortex interop validate
  description: Checks seeds, emissions and curated rule files against the qortex contracts.
  entry: qortex interop validate --skip-unrelated
  language: python
  files: '(?i)(^|/)(seeds|emissions)/.*\.(ya?ml|json)$'
