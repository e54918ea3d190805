microscope: demo
specimen:
  synthetic:
    classes: [nucleus, cytoplasm]
    controls_per_class: 1
    shape: [64, 64]
    cells_per_field: 3.0
    empty_fields: 0.0
    response: {flat: 0.0}
plate: 12-well
fields_per_well: 1
exclude: [C01, C02, C03, C04, B03, B04, A04]
readout: nuclear_ratio
time: {duration_s: 1800.0, visits: 4, stimulus_s: 300.0}
channels:
- {name: GFP, preset: FITC, exposure_ms: 200.0}
- {name: DNA, preset: DAPI, exposure_ms: 100.0, role: nuclei}
seed: 1
features:
  use: [objects, compartments]
