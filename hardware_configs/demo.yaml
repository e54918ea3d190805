# The rig that `microscope: demo` names. A copy of this file is an ordinary rig, which asks for
# confirmation and takes no specimen.
connection:
  config: demo.cfg
devices:
  camera: Camera
  xy: XY
  z: Z
  objective: Objective
limits:
  x_um: [-500000, 500000]
  y_um: [-500000, 500000]
  z_um: [-300, 300]
travel:
  settle_s: 0.02
focus:
  method: stored
  towards_sample: increasing
timeout_s: 30
objectives:
  10x: {pixel_size_um: 1.0, immersion: false, limits: {z_um: [-300, 300]}}
  20x: {pixel_size_um: 0.5, immersion: false, limits: {z_um: [-300, 300]}}
  40x: {pixel_size_um: 0.25, immersion: false, limits: {z_um: [-300, 300]}}
nosepiece:
  z_um: -250
  turn: true
