"""What the poller knows of the APIs that list stories in pages, and can be asked for one: how to address them."""

from __future__ import annotations

import re
from typing import Literal

from monitor.errors import SettingsError
from monitor.infra.http import web_address

Api = Literal["WordPress API", "WordPress.com API", "Ghost API", "Guardian API"]

_ROUTES: dict[Api, re.Pattern[str]] = {
    "WordPress API": re.compile(r"/wp/v2/(?:sites/[^/]+/)?[\w-]+/?$"),
    "WordPress.com API": re.compile(r"/rest/v1(?:\.\d)?/sites/[^/]+/posts/?$"),
    "Ghost API": re.compile(r"/ghost/api/(?:\w+/)?content/(?:posts|pages)/?$"),
}
_PAGE_SIZE = 50
_DEFAULTS: dict[Api | None, dict[str, str]] = {
    "WordPress API": {"orderby": "modified", "per_page": str(_PAGE_SIZE), "_embed": "author,wp:term"},
    "WordPress.com API": {"order_by": "modified", "number": str(_PAGE_SIZE)},
    "Ghost API": {"order": "updated_at desc", "limit": str(_PAGE_SIZE), "include": "tags,authors"},
    "Guardian API": {"show-fields": "all", "order-by": "newest", "order-date": "last-modified", "page-size": "50"},
}
_KEPT_FOR_ONE_STORY = ("api-key", "show-", "key", "include", "_embed", "rest_route")
_GUARDIAN_CALLS_A_DAY = 500


class FeedAddress:
    """Raises SettingsError."""

    def __init__(self, url: str, api: Api | None = None) -> None:
        if (address := web_address(url)) is None:
            raise SettingsError("--feed: a feed's address must start with http:// or https:// and name a host")
        route, is_guardians = address.params.get("rest_route", address.path), address.host.endswith("guardianapis.com")
        found = (name for name, pattern in _ROUTES.items() if pattern.search(route))
        self.api: Api | None = "Guardian API" if is_guardians else next(found, api)
        missing = {name: value for name, value in _DEFAULTS.get(self.api, {}).items() if name not in address.params}
        self._address = address.copy_merge_params(missing) if missing else address
        self.host, self.url = address.host, str(self._address)
        self.base = f"{address.scheme}://{address.netloc.decode()}{address.path}"
        self.name = address.netloc.decode() + address.path
        """For logs and metrics: without the query and the password, which may be secret."""
        self.least_gap = 2.5 * 86_400 / _GUARDIAN_CALLS_A_DAY if is_guardians else 0.0
        """Seconds between calls for the list, and between those for single stories, that keep to a free quota."""

    @property
    def page_size(self) -> int:
        sizes = (self._address.params.get(name, "") for name in ("per_page", "number", "limit"))
        return next((int(size) for size in sizes if size.isdecimal()), _PAGE_SIZE)

    def page_url(self, number: int) -> str:
        return str(self._address.copy_set_param("page", number))

    def story_url(self, article_id: str, below: str = "") -> str | None:
        """`below` is a route under the story's own."""
        address = self._address
        kept = {name: value for name, value in address.params.items() if name.startswith(_KEPT_FOR_ONE_STORY)}
        if self.api == "Guardian API" and re.fullmatch(r"\w[\w-]*(?:/\w[\w.-]*)*", article_id):
            return str(address.copy_with(path=f"/{article_id}", params=kept))
        if self.api in (None, "Guardian API") or not article_id.isalnum():
            return None
        if route := kept.get("rest_route"):
            return str(address.copy_with(params=kept | {"rest_route": f"{route.rstrip('/')}/{article_id}{below}"}))
        path = f"{address.path.rstrip('/')}/{article_id}{below}{'/' * (self.api == 'Ghost API')}"
        return str(address.copy_with(path=path, params=kept or None))
