microscope: demo
specimen:
  synthetic:
    classes: [nucleus, cytoplasm]
    controls_per_class: 1
    shape: [64, 64]
    cells_per_field: 2.0
    empty_fields: 0.0
    brightness_range: 30.0
    height_um: 1.0
    depth_um: 2.0
plate: 6-well
fields_per_well: 2
channels:
- name: GFP
  preset: FITC
  exposure_ms: auto
  z: {range_um: 2.0, step_um: 1.0}
- {name: DNA, preset: DAPI, exposure_ms: 100.0, role: nuclei}
seed: 1
features:
  use: [objects, compartments]
