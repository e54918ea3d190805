microscope: demo
specimen:
  synthetic:
    classes: [nucleus, cytoplasm]
    shape: [64, 64]
    cells_per_field: 2.0
    empty_fields: 0.0
plate: 6-well
fields_per_well: 3
channels:
- {name: GFP, preset: FITC, exposure_ms: 100.0}
- {name: DNA, preset: DAPI, exposure_ms: 100.0, role: nuclei, always: true}
stop: {expected_error: null, seconds: 30.0, min_gain_per_s: null}
features:
  use: [objects, intensity]
allow_for_focus: false
