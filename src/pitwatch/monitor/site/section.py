"""What every part of the site file has in common."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A mapping in the site file. Unknown keys are refused, and errors never quote a value."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
        coerce_numbers_to_str=True,
    )
