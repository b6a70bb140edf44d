"""What the requests' bodies have in common."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from pitwatch.errors import InputError
from pitwatch.monitor.interlock.bypass import MAX_TEXT, one_line
from pitwatch.monitor.site.section import MAX_NAME


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


def _one_line(text: str) -> str:
    try:
        return one_line(text, "reason")
    except InputError as error:
        raise ValueError(str(error)) from None


MAX_ID = 2**63 - 1

Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME)]
Reason = Annotated[str, Field(max_length=MAX_TEXT), AfterValidator(_one_line)]
Id = Annotated[int, Field(ge=1, le=MAX_ID)]
