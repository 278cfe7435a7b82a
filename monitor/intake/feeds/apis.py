"""What the poller knows of the two APIs that can be asked for one story: WordPress's and the Guardian's."""

from __future__ import annotations

import re

import httpx

from monitor.errors import SettingsError

_WORDPRESS = re.compile(r"/wp/v2/[\w-]+/?$")


class FeedAddress:
    def __init__(self, url: str) -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise SettingsError("--feed: a feed's address must start with http:// or https:// and name a host")
        self._is_wordpress = bool(_WORDPRESS.search(address.params.get("rest_route", address.path)))
        self._is_guardian = address.host.endswith("guardianapis.com") or "api-key" in address.params
        defaults = {"orderby": "modified", "per_page": "50"} if self._is_wordpress else {}
        if self._is_guardian:
            defaults = {"show-fields": "all", "order-by": "newest", "order-date": "last-modified", "page-size": "50"}
        missing = {name: value for name, value in defaults.items() if name not in address.params}
        self._address = address.copy_merge_params(missing) if missing else address
        self.host, self.url = address.host, str(self._address)
        self.base = f"{address.scheme}://{address.netloc.decode()}{address.path}"
        self.name = address.netloc.decode() + address.path
        """For logs and metrics: without the query and the password, which may be secret."""

    def story_url(self, article_id: str) -> str | None:
        address = self._address
        if self._is_guardian and re.fullmatch(r"\w[\w-]*(?:/\w[\w.-]*)*", article_id):
            kept = {name: value for name, value in address.params.items() if name.startswith(("api-key", "show-"))}
            return str(address.copy_with(path=f"/{article_id}", params=kept))
        if not self._is_wordpress or not article_id.isdecimal():
            return None
        if route := address.params.get("rest_route"):
            return str(address.copy_with(params={"rest_route": f"{route.rstrip('/')}/{article_id}"}))
        return str(address.copy_with(path=f"{address.path.rstrip('/')}/{article_id}", query=None))
