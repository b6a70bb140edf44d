# A pitwatch site. Edit it, then run:
#   pitwatch site check THIS_FILE --save zones.jpg
#   pitwatch watch THIS_FILE
# Paths count from this file's folder. Times are seconds. Points are fractions of the frame, from
# [0, 0] at the top left to [1, 1] at the bottom right. A setting after # is optional.
version: 1

model: model.onnx
# conf: 0.25        # the least score that counts (default: the model's own)
# size: 640x480     # the network's input (default: the model's own)
# state: site.state # the folder for events, clips and walk tests

cameras:
  tail:
    # RTSP, HTTP MJPEG, a USB camera (/dev/video0) or a video file. To keep a password out of this
    # file, name an environment variable: "rtsp://admin:${TAIL_PASSWORD}@192.0.2.20/stream"
    source: rtsp://192.0.2.20/stream
    # fps: 10                     # analyse at most this many frames a second
    # crop: false                 # look at the whole of each frame, not only round the zones
    # skip_still: false           # run the network even when nothing has changed
    # lighting: off               # or auto, or CLIP,GRID: see docs/lighting.md
    # health: {fixed_view: false} # for a camera that rides on a support
    zones:
      approach:
        rule: intrusion
        points: [[0.05, 0.35], [0.75, 0.35], [0.75, 1], [0.05, 1]]
        # classes: [coal miner]   # if the model does not call people "person"
        # armed_by: belt running  # alarm only while this signal of a machine is on
      belt:
        rule: intrusion
        points: [[0.1, 0.5], [0.6, 0.5], [0.6, 1], [0.1, 1]]
        severity: critical
        # stops: conveyor         # a machine below; this makes it a stop zone

      # The other rules. Without points, one covers the whole frame.
      # helmets: {rule: no_helmet, helmet: helmet}
      # fallen: {rule: person_down, classes: tumble}
      # rail: {rule: climbing_over, classes: climb over}
      # gate: {rule: line_crossing, points: [[0.8, 0.2], [0.8, 1]], inward: left, alarm_on: in}
      # lumps: {rule: object_in_zone, classes: large coal, min_size: 0.1}
      # trough: {rule: object_missing, classes: towline, points: [[0, 0.8], [1, 0.8], [1, 1]]}
      # drum: {rule: too_close, to: shearer, distance: 0.1}

# pitwatch is an added layer of protection, not a certified safety function. The PLC must watch the
# heartbeat, so read docs/interlock.md first. Addresses count from 0.
# machines:
#   conveyor:
#     modbus: "192.0.2.10:502"
#     permit_coil: 0
#     heartbeat_register: 0
#     reset_input: 0
#     signals: {belt running: 1}

# storage: {keep_days: 365, keep_media_days: 30, max_gb: 20}
# mqtt: {host: 192.0.2.30, tls: true, username: pitwatch, password: "${MQTT_PASSWORD}"}
# metrics: {port: 9464}

# The control room is at http://127.0.0.1:8470 on this computer. To reach it from others:
# web: {host: 0.0.0.0, cert_file: box.crt, key_file: box.key}
