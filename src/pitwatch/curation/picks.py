"""A frame that was picked for labelling."""

from dataclasses import dataclass
from datetime import timedelta

from pitwatch.boxes import Detections, Size
from pitwatch.curation.footage import Recording
from pitwatch.curation.interest import Interest
from pitwatch.images import Image


@dataclass(frozen=True, eq=False)
class Pick:
    image: str  # its path below the output folder
    recording: Recording
    frame: int  # from 0
    time: float  # seconds into the recording
    size: Size
    thumbnail: Image
    interest: Interest
    detections: Detections  # model-labelled

    def to_json(self) -> dict[str, object]:
        started = self.recording.started
        return {
            "image": self.image,
            "camera": self.recording.camera,
            "source": str(self.recording.path),
            "frame": self.frame,
            "time": self.time,
            "recorded": started and (started + timedelta(seconds=self.time)).isoformat(),
            "reason": self.interest.reason,
        }
