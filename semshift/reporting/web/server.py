"""The server of `semshift serve`: the page and a JSON API for one run. No URL maps to a file."""

import secrets

from starlette.applications import Starlette
from starlette.datastructures import QueryParams
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from semshift.corpus.disclosure import UNRESTRICTED
from semshift.errors import SemshiftError
from semshift.reporting.run import Run
from semshift.reporting.web.endpoints import Endpoints, Handler
from semshift.reporting.web.page import build_report_disclosure, render_served_page

# These prevent other sites from framing or embedding a response, and prevent caching.
_SECURITY_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_FORBIDDEN_MESSAGE = (
    "The token is missing or wrong. Open the whole address that `semshift serve` printed at its last start."
)


def create_application(run: Run, token: str) -> Starlette:
    """Create the ASGI application that serves one run.

    Args:
        run: The run to serve.
        token: The secret that every request must have as its `token` query parameter. It is not a cookie, because a
            cookie would also be sent to the host's other ports.
    """
    disclosure = UNRESTRICTED if run.settings.report.quotes else build_report_disclosure(run)
    page_bytes, endpoints = render_served_page(run, disclosure).encode(), Endpoints(run, disclosure)
    # Warm up the encoder, so that the first request is as fast as later ones.
    first_query = QueryParams(term=run.ranking["word"][0], page="1")
    endpoints.get_term(first_query)
    if run.corpus and run.settings.report.quotes:
        endpoints.get_uses(first_query)

    async def require_token(request: Request, call_next: RequestResponseEndpoint) -> Response:
        if secrets.compare_digest(request.query_params.get("token", "").encode(), token.encode()):
            return await call_next(request)
        return PlainTextResponse(_FORBIDDEN_MESSAGE, 403, _SECURITY_HEADERS)

    async def serve_page(request: Request) -> Response:
        return HTMLResponse(page_bytes, headers=_SECURITY_HEADERS)

    def create_route(endpoint: str, handler: Handler, method: str) -> Route:
        # Async handlers all run on one thread, which the run's caches and kernels require.
        async def handle_request(request: Request) -> Response:
            try:
                return JSONResponse(handler(request.query_params), headers=_SECURITY_HEADERS)
            except SemshiftError as error:
                # An unknown word is a normal response. The page shows similar spellings itself, as links.
                return JSONResponse({"error": str(error).partition(" Near spellings:")[0]}, headers=_SECURITY_HEADERS)
            except OSError as error:
                message = f"A file of the run cannot be read or written: {error.strerror}."
                return JSONResponse({"error": message}, headers=_SECURITY_HEADERS)

        return Route(f"/api/{endpoint}", handle_request, methods=[method])

    routes = [
        Route("/", serve_page),
        *(create_route(endpoint, handler, "GET") for endpoint, handler in endpoints.queries.items()),
        *(create_route(endpoint, handler, "POST") for endpoint, handler in endpoints.commands.items()),
    ]
    # Check the Host header, or another site could read the responses through DNS rebinding.
    host_middleware = Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    return Starlette(
        routes=routes, middleware=[host_middleware, Middleware(BaseHTTPMiddleware, dispatch=require_token)]
    )
