# For `rule_files:` in prometheus.yml. The boxes' scrape job must be named pitwatch.
groups:
  - name: pitwatch
    rules:
      - alert: PitwatchDown
        expr: up{job="pitwatch"} == 0 or pitwatch_alive == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "The monitor on {{ $labels.instance }} is down or hung."
      - alert: PitwatchCameraUnhealthy
        expr: pitwatch_camera_healthy == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Camera {{ $labels.camera }} on {{ $labels.instance }} guards nothing."
      - alert: PitwatchAnalysisSlow
        expr: avg_over_time(pitwatch_camera_delay_seconds[5m]) > 0.3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Camera {{ $labels.camera }} on {{ $labels.instance }} is analysed late."
      - alert: PitwatchPlcLost
        expr: pitwatch_machine_connected == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the PLC of {{ $labels.machine }}."
      - alert: PitwatchMachineStopped
        expr: pitwatch_machine_permit == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.machine }} has had no permit for 15 minutes."
      - alert: PitwatchGuardBypassed
        expr: pitwatch_machine_bypassed == 1
        labels: {severity: warning}
        annotations:
          summary: "A guard of {{ $labels.machine }} is bypassed."
      - alert: PitwatchStorageFault
        expr: pitwatch_storage_fault == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot keep its records: {{ $labels.fault }}."
      - alert: PitwatchEvidenceLost
        expr: >-
          increase(pitwatch_events_dropped_total[15m]) > 0
          or increase(pitwatch_media_dropped_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has dropped events, snapshots or clips."
      - alert: PitwatchBrokerLost
        expr: pitwatch_mqtt_connected == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach its broker. Events wait on its disk."
