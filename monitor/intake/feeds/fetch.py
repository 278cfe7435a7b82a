"""Fetch from the web politely and within bounds: of time, of size, and of where a link may lead."""

from __future__ import annotations

import asyncio
import ipaddress
import socket
import time
import zlib
from base64 import b64encode
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property

import httpx
from protego import Protego

from monitor.infra import limits
from monitor.infra.http import failure_in_words, retry_after, status_in_words
from monitor.infra.php import hidden_error_status
from monitor.intake.documents import is_gzip
from monitor.text.encoding import decode

AGENT = "HeadlineMonitor"
TIMEOUT_SECONDS = 30

_REDIRECTS = 10
_ROBOTS_BYTES, _ROBOTS_SECONDS = 512_000, 3600
_DEFAULT_WAIT, _LONGEST_CRAWL_DELAY = 60, 60
_HOSTS_REMEMBERED = 1000
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class FetchError(Exception):
    """Its message never holds the address, which may carry a key."""

    def __init__(self, cause: str, status: int | None = None, wait: float = 0) -> None:
        super().__init__(cause)
        self.status, self.wait = status, wait


class Forbidden(FetchError):
    """robots.txt or our own settings rule the address out."""


@dataclass(frozen=True)
class Response:
    body: bytes | None
    """None when nothing has changed."""
    url: str
    charset: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def validators(self) -> dict[str, str]:
        """The headers that make the next request conditional."""
        names = {"If-None-Match": "etag", "If-Modified-Since": "last-modified"}
        given = {ask: value for ask, name in names.items() if (value := self.headers.get(name)) and value.isascii()}
        return _trustworthy(given)

    @cached_property
    def utf8(self) -> bytes:
        body = self.body or b""
        return decode(body, self.charset).encode() if self.charset and not is_gzip(body) else body


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(ip, ipaddress.IPv6Address):
        ip = ip.ipv4_mapped or ip.sixtofour or (ipaddress.ip_address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else ip)
    return ip.is_global and not ip.is_multicast


class Fetcher:
    def __init__(self, *, allow_private: bool, timeout: float = TIMEOUT_SECONDS) -> None:
        self.permits: Callable[[str], bool] = (lambda _: True) if allow_private else is_public
        self._timeout = timeout
        # Connections are made to an address, not a name, so one must never be reused for another host.
        self._transport = httpx.AsyncHTTPTransport(limits=httpx.Limits(max_keepalive_connections=0))
        self._robots: dict[str, tuple[float, Protego]] = {}
        self._paused_until: dict[str, float] = {}
        self._crawled_at: dict[str, float] = {}

    async def get(
        self,
        url: str,
        validators: dict[str, str] | None = None,
        *,
        trusted: bool = False,
        is_crawl: bool = False,
        limit: int = limits.DOCUMENT_BYTES,
    ) -> Response:
        """A `trusted` address is on the operator's own host: it may be private, and only a crawl asks robots.txt."""
        validators = _trustworthy(validators or {})
        try:
            # Some sites set a cookie, and send a reader round until it comes back. It lasts for this one fetch.
            address, cookies = httpx.URL(url), httpx.Cookies()
            for _ in range(_REDIRECTS + 1):
                if is_crawl or not trusted:
                    await self._ask_robots(address, trusted)
                request = httpx.Request("GET", address, cookies=cookies)
                headers = validators | ({"Cookie": sent} if (sent := request.headers.get("cookie")) else {})
                response, body = await self._request(address, headers, limit, trusted)
                if not response.has_redirect_location:
                    return _answer(address, response, body)
                response.request = request
                cookies.extract_cookies(response)
                target = address.join(response.headers["location"])
                address, trusted = target, trusted and _origin(target) == _origin(address)
        except (httpx.InvalidURL, UnicodeError) as error:
            raise Forbidden("the address is malformed") from error
        raise FetchError(f"more than {_REDIRECTS} redirects")

    async def _ask_robots(self, address: httpx.URL, trusted: bool) -> None:
        origin = _origin(address)
        if self._robots.get(origin, (0,))[0] < time.monotonic():
            target = address.copy_with(raw_path=b"/robots.txt", fragment=None)
            for _ in range(_REDIRECTS + 1):
                trusted = trusted and _origin(target) == origin
                response, body = await self._request(target, {}, _ROBOTS_BYTES, trusted, cut=True)
                if not response.has_redirect_location:
                    break
                target = target.join(response.headers["location"])
            if response.is_server_error or response.status_code == 429:
                raise FetchError(f"robots.txt answered HTTP {response.status_code}")
            if len(body) > _ROBOTS_BYTES:  # half a rule would cover more than the whole one
                body = body[: _ROBOTS_BYTES + 1].replace(b"\r", b"\n").rpartition(b"\n")[0]
            if len(self._robots) > _HOSTS_REMEMBERED:
                self._robots, self._crawled_at = {}, {}
            self._robots[origin] = time.monotonic() + _ROBOTS_SECONDS, Protego.parse(decode(body))
        rules = self._robots[origin][1]
        if not rules.can_fetch(str(address), AGENT):
            raise Forbidden("robots.txt disallows it")
        delay = min(rules.crawl_delay(AGENT) or 0, _LONGEST_CRAWL_DELAY)
        self._crawled_at[origin] = turn = max(time.monotonic(), self._crawled_at.get(origin, -delay) + delay)
        await asyncio.sleep(turn - time.monotonic())

    async def _request(
        self, address: httpx.URL, headers: dict[str, str], limit: int, trusted: bool, cut: bool = False
    ) -> tuple[httpx.Response, bytes]:
        origin = _origin(address)
        if address.scheme not in ("http", "https") or not address.host:
            raise Forbidden("only http and https addresses are fetched")
        if (wait := self._paused_until.get(origin, 0) - time.monotonic()) > 0:
            raise FetchError("the site has asked us to wait", wait=wait)
        self._paused_until.pop(origin, None)
        headers = headers | {"Host": address.netloc.decode(), "User-Agent": AGENT, "Accept-Encoding": "gzip"}
        if trusted and address.userinfo:
            headers["Authorization"] = f"Basic {b64encode(f'{address.username}:{address.password}'.encode()).decode()}"
        try:
            async with asyncio.timeout(self._timeout):
                response = await self._connect(address, headers, trusted)
                try:
                    body = await _read(response, limit, cut) if response.is_success else b""
                finally:
                    await response.aclose()
        except TimeoutError:
            raise FetchError(f"no whole answer in {self._timeout:.0f} s") from None
        except (httpx.HTTPError, OSError, OverflowError, zlib.error) as error:
            raise FetchError(failure_in_words(error)) from None
        if response.status_code in (429, 503):
            wait = retry_after(response.headers) or _DEFAULT_WAIT * (response.status_code == 429)
            self._paused_until[origin] = time.monotonic() + wait
            raise FetchError(status_in_words(response.status_code), response.status_code, wait)
        return response, body

    async def _connect(self, address: httpx.URL, headers: dict[str, str], trusted: bool) -> httpx.Response:
        """Connects to the very addresses that were checked, so that a second lookup cannot answer differently."""
        host = address.raw_host.decode()
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
        ips = list(dict.fromkeys(str(entry[4][0]) for entry in found))
        if not trusted and not all(map(self.permits, ips)):
            raise Forbidden("it leads to a private address; set allow_private_addresses if that is meant")
        extensions = {"sni_hostname": host, "timeout": {"connect": self._timeout / 3}}
        for ip in ips:
            request = httpx.Request("GET", address.copy_with(host=ip), headers=headers, extensions=extensions)
            try:
                return await self._transport.handle_async_request(request)
            except (httpx.ConnectError, httpx.ConnectTimeout):
                if ip == ips[-1]:
                    raise
        raise FetchError("the name has no address")


async def _read(response: httpx.Response, limit: int, cut: bool) -> bytes:
    is_packed = response.headers.get("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate")
    unpacker, body = zlib.decompressobj(zlib.MAX_WBITS | 32), bytearray()
    async for chunk in response.aiter_raw():
        body += unpacker.decompress(chunk, limit + 1 - len(body)) if is_packed else chunk
        if len(body) > limit and not cut:
            raise FetchError(f"the answer is over the limit of {limit:,} bytes")
        if len(body) > limit or unpacker.eof:
            break
    return bytes(body)


def _answer(address: httpx.URL, response: httpx.Response, body: bytes) -> Response:
    if response.status_code != 304 and not response.is_success:
        raise FetchError(status_in_words(response.status_code), response.status_code)
    if status := hidden_error_status(body):
        raise FetchError(status_in_words(status), status)
    return Response(body if response.is_success else None, str(address), response.charset_encoding, response.headers)


def _trustworthy(validators: dict[str, str]) -> dict[str, str]:
    """Asked whether it has changed since a time that is still to come, a server always says no."""
    with suppress(ValueError, OverflowError):
        if (parts := parsedate_tz(validators.get("If-Modified-Since", ""))) and mktime_tz(parts) <= time.time() + 1:
            return validators
    return {name: value for name, value in validators.items() if name != "If-Modified-Since"}


def _origin(address: httpx.URL) -> str:
    return f"{address.scheme}://{address.netloc.decode()}"
