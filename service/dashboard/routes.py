from fastapi.responses import RedirectResponse

from service.routing import make_router

router = make_router("Dashboard")


@router.get("/", include_in_schema=False)
async def home() -> RedirectResponse:
    return RedirectResponse("docs")
