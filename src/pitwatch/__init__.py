"""Train, shrink and run detectors that guard people near machines."""

import os

# The engines report usage to their makers unless told not to before they are imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
