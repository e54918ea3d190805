# A dry lens, focused from a plane through points that you measure on each plate.
# Copy this file, correct the devices' labels and fill in every blank: nothing moves until then.
# docs/rigs.md describes every key.

connection:
  port: 4827                 # a running Micro-Manager: Tools > Options > Run pycro-manager server
  # Or without the program:
  # config: C:/Micro-Manager-2.0/lab.cfg
  # micro_manager: C:/Micro-Manager-2.0

devices:                     # labels, as in the Device Property Browser
  camera: Camera
  xy: XYStage
  z: ZDrive                  # the focus drive, not a piezo
  objective: Nosepiece       # watched, and never turned

channel_group: Channel

limits:                      # [lowest, highest], found by hand with this plate and this lens
  x_um:
  y_um:
  z_um:                      # the end near the sample must stop the lens short of the plate

# Places within the limits where the lens would touch something. Moves go around them.
# keep_out:
#   - {name: plate clip, x_um: [-2000, 6000], y_um: [28000, 36000]}

travel:
  settle_s: 0.1              # after each move, for the medium to stop swaying
  tolerance_um: 3            # how near its target the stage must read back

# The lens draws back for moves between wells, and is seen to arrive before the stage sets off.
# retract:
#   z_um:                    # within limits.z_um, further from the sample than any field
#   beyond_um: 3000

focus:
  method: surface
  towards_sample:            # increasing or decreasing: what Z does as the lens nears the plate
  points:                    # [x, y, z] in focus, near the corners; a fourth checks the other three
  # - [18000, 18000, 4012.5]
  max_step_um: 200           # refuse to refocus by more than this at once
  # offsets_um: {DAPI: -0.8} # by preset, added to Z

shutters:
  exposure: auto             # the core's shutter, or the one that the preset picks
  # Every other shutter goes in one of these lists.
  path: []                   # light must pass it, as with a turret's shutter: open for the run
  also_close: []             # another light, such as the transmitted one: kept off
  ignore: []                 # a light that the camera triggers: never switched

# For a survey through a wider lens, list both under objectives: see docs/rigs.md.
