microscope: demo
specimen:
  synthetic:
    classes: [nucleus, cytoplasm]
    shape: [80, 80]
    cells_per_field: 2.0
    empty_fields: 0.0
plate: 12-well
fields_per_well: 3
channels:
- {name: GFP, preset: FITC, exposure_ms: 200.0}
- {name: DNA, preset: DAPI, exposure_ms: 100.0, role: nuclei}
seed: 1
features:
  use: [objects, compartments]
