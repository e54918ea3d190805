microscope: demo
specimen:
  synthetic:
    shape: [64, 64]
    cells_per_field: 3.0
    empty_fields: 0.0
    dose:
      curves: [full]
    replicates: 1
plate: 96-well
fields_per_well: 2
exclude: [B01, B02, B03, B04, B05, B06, B07, B08, B09, B10, B11, B12, C01, C02, C03, C04, C05, C06, C07,
  C08, C09, C10, C11, C12, D01, D02, D03, D04, D05, D06, D07, D08, D09, D10, D11, D12, E01, E02, E03,
  E04, E05, E06, E07, E08, E09, E10, E11, E12, F01, F02, F03, F04, F05, F06, F07, F08, F09, F10, F11,
  F12, G01, G02, G03, G04, G05, G06, G07, G08, G09, G10, G11, G12, H01, H02, H03, H04, H05, H06, H07,
  H08, H09, H10, H11, H12]
conditions:
  by: [compound]
  dose: dose
readout: nuclear_ratio
channels:
- {name: GFP, preset: FITC, exposure_ms: 200.0}
- {name: DNA, preset: DAPI, exposure_ms: 100.0, role: nuclei}
seed: 1
features:
  use: [objects, compartments]
