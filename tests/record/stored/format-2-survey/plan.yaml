microscope: demo
specimen:
  synthetic:
    classes: [nucleus, cytoplasm]
    controls_per_class: 1
    shape: [64, 64]
    cells_per_field: 0.3
    empty_fields: 0.0
  mounting:
    offsets_um:
      40x: [4.0, -3.0]
plate: 6-well
exclude: [A03, B03]
objective: 40x
survey: {objective: 10x, cells_per_well: 2, fields_per_well: 1}
channels:
- {name: GFP, preset: FITC, exposure_ms: 200.0}
- {name: DNA, preset: DAPI, exposure_ms: 100.0, role: nuclei}
seed: 1
features:
  use: [objects, compartments]
min_cells: 1
