- id: qortex-validate
  name: qortex interop validate
  description: Checks seeds, emissions and curated rule files against the qortex contracts.
  entry: qortex interop validate --skip-unrelated
  language: python
  files: '(?i)(^|/)(seeds|emissions)/.*\.(ya?ml|json)$'

# These two always run, since pre-commit does not count a deleted file as a change.
- id: qortex-compat
  name: contracts stay compatible
  description: Fails if the commit breaks documents or code that worked before it.
  entry: qortex interop compat
  args: [contracts, --against, HEAD]
  language: python
  additional_dependencies: [".[codegen]"]
  pass_filenames: false
  always_run: true

- id: qortex-codegen
  name: generated packages are current
  description: Fails if a generated file does not match the contracts.
  entry: qortex codegen --check
  args: [contracts, --output, generated]
  language: python
  additional_dependencies: [".[codegen]"]
  pass_filenames: false
  always_run: true
