# An oil, water or silicone lens, focused by a hardware lock (PFS, CRISP, PureFocus).
# For a Definite Focus, or a ZDC that focuses once, write `method: one-shot` below.
# Copy this file, correct the devices' labels and fill in every blank: nothing moves until then.
# docs/rigs.md describes every key.

connection:
  port: 4827                 # a running Micro-Manager: Tools > Options > Run pycro-manager server

devices:                     # labels, as in the Device Property Browser
  camera: Camera
  xy: XYStage
  z: ZDrive                  # the focus drive
  objective: Nosepiece       # watched, and never turned
  lock: PFS
  lock_offset: PFSOffset     # a position list's values for it go to it, and never to ZDrive

channel_group: Channel

immersion: true              # the lens never retracts, and the stage must travel slowly

limits:                      # [lowest, highest], found by hand with this plate and this lens
  x_um:                      # a wide lens meets the plate's skirt under the outer wells:
  y_um:                      # leave them outside the limits, and exclude them in the plan
  z_um:                      # the end near the sample must stop the lens short of the glass
  lock_offset:               # in the device's own units; needed if the position list stores it

travel:
  # The stage's own properties, set for the run and put back after it. Their names differ from
  # stage to stage: look for the speed in the Device Property Browser.
  # stage_properties: {MotorSpeedX-S(mm/s): 2, MotorSpeedY-S(mm/s): 2}
  step_um: 2000              # long moves are made in steps, so the stage never gathers speed
  slowest_mm_per_s: 0.5      # sizes the timeouts
  settle_s: 0.3

focus:
  method: lock
  towards_sample:            # increasing or decreasing: what Z does as the lens nears the plate
  max_step_um: 100           # the lock is let go if it takes the lens this far from your focus
  lock:
    wait_s: 5                # at each height
    range_um: 20             # then try either side, away from the sample first,
    steps: 2                 # and give the field up as "no focus"
    still_s: 1.5             # how long Z is watched where it may be reported late, as on a Ti2
    # between_wells: true    # faster, on a continuous glass bottom; test-shot tries it
  # offsets_um: {DAPI: -0.4} # by preset: the lock is let go, and Z steps by this much

shutters:
  exposure: auto             # the core's shutter, or the one that the preset picks
  # Every other shutter goes in one of these lists.
  path: []                   # light must pass it, as with a turret's shutter: open for the run
  also_close: []             # another light, such as the transmitted one: kept off
  ignore: []                 # a light that the camera triggers: never switched

# For a survey through a wider lens, list both under objectives: see docs/rigs.md.
