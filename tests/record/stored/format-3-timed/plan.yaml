microscope: demo
specimen:
  synthetic:
    classes: [nucleus, cytoplasm]
    shape: [64, 64]
    cells_per_field: 2.0
    empty_fields: 0.0
plate: 6-well
fields_per_well: 2
channels:
- {name: GFP, preset: FITC, exposure_ms: 100.0}
- {name: DNA, preset: DAPI, exposure_ms: 100.0, role: nuclei}
strategy: {name: scan}
timing: {well_s: 2.0}
features:
  use: [objects, intensity]
allow_for_focus: false
