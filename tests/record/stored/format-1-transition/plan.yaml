microscope: demo
specimen:
  synthetic:
    shape: [80, 80]
    cells_per_field: 2.0
    empty_fields: 0.0
    switch: {}
plate: 48-well
fields_per_well: 3
channels:
- {name: GFP, preset: FITC, exposure_ms: 200.0}
features:
  use: [objects]
setting: transition
series:
- wells: [A01, A02, A03, A04, A05, A06, A07, A08]
