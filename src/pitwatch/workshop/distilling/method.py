"""The levers of distillation. `benchmarks.compression_levers` measures what each one adds."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Method:
    cuts: int = 20  # in a round
    relu: bool = True  # fade SiLU into ReLU, which costs an engine nothing
    timed_cost: bool = True  # if not, cuts are spent where the FLOPs are
    drop_blocks: bool = True  # a side branch that is down to its last channels may go whole
    feature_gain: float = 12.0
    echoes: int = 3  # how often each of the teacher's answers is learnt from
    blended: float = 0.25  # the share of pictures that are two scenes overlaid
