"""The setting `paging` of `read`."""

from typing import Self

from pydantic import Field, model_validator

from chainwf.core.workflow.settings import Invalid, Settings


class Paging(Settings):
    """How to get from one page of a web API to the next."""

    next: str | None = Field(
        None,
        min_length=1,
        description="Where a reply has the next address, such as `links.next`; `link` for the header.",
    )
    param: str | None = Field(None, min_length=1, description="The parameter that takes a cursor, a page or an offset.")
    cursor: str | None = Field(None, min_length=1, description="Where a reply has the next cursor.")
    page: int | None = Field(None, ge=0, description="The number of the first page.")
    offset: int | None = Field(None, ge=1, description="The step, which is the size of a page.")
    max_pages: int = Field(10_000, ge=1, le=1_000_000, description="The run fails if there are more.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        ways = [way for way in (self.next, self.cursor, self.page, self.offset) if way is not None]
        if len(ways) != 1 or bool(self.param) == bool(self.next):
            raise Invalid("give 'next', or else 'param' with one of 'cursor', 'page' and 'offset'")
        return self
