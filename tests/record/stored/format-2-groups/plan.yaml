microscope: demo
specimen:
  synthetic:
    classes: [nucleus, cytoplasm]
    controls_per_class: 0
    shape: [80, 80]
    cells_per_field: 2.0
    empty_fields: 0.0
plate: 12-well
fields_per_well: 2
channels:
- {name: GFP, preset: FITC, exposure_ms: 200.0}
strategy: {name: scan}
features:
  use: [objects, intensity]
