"""Lists, paged by key, so that a page costs the same however far in it is."""

from collections.abc import Callable
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, Field
from sqlalchemy import Select
from sqlalchemy.orm import InstrumentedAttribute, Session

from service import limits
from service.queries import QueryModel

Item = TypeVar("Item")


class Page(BaseModel, Generic[Item], use_attribute_docstrings=True):
    items: list[Item]
    next: str | None = None
    """The `cursor` of the next page, if there is one."""


class Paging(QueryModel):
    limit: Annotated[int, Field(ge=1, le=limits.MAX_PAGE_SIZE)] = 100
    cursor: Annotated[str, Field(pattern=r"^[0-9]{1,18}$")] | None = None
    """The `next` of the page before."""


def fetch_page(
    session: Session,
    query: Select[Any],
    number: InstrumentedAttribute[int],
    paging: Paging,
    show: Callable[[Any], Item],
    *,
    newest_first: bool = True,
) -> Page[Item]:
    if paging.cursor is not None:
        query = query.where(number < int(paging.cursor) if newest_first else number > int(paging.cursor))
    rows = session.scalars(query.order_by(number.desc() if newest_first else number).limit(paging.limit + 1)).all()
    cursor = str(getattr(rows[-2], number.key)) if len(rows) > paging.limit else None
    return Page(items=[show(row) for row in rows[: paging.limit]], next=cursor)
