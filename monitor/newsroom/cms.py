"""Write a headline that an editor has chosen to WordPress or Ghost, if it is still the one that the editor saw."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Sequence
from typing import Any

import httpx
from joserfc import jwt
from joserfc.jwk import OctKey

from monitor.errors import SettingsError
from monitor.infra.http import failure_in_words, status_in_words
from monitor.infra.php import hidden_error_status, without_php_notices
from monitor.messages import HEADLINE, Feedback, title_label
from monitor.newsroom.wordpress_markup import survives_saving, with_markup_of
from monitor.settings import Cms
from monitor.text.links import story_key
from monitor.text.normalise import as_html, normalise_headline, plain_punctuation

_TIMEOUT_SECONDS = 20
_MENDS = {
    401: " It does not accept the monitor's login.",
    403: " The monitor's user may not edit this story.",
    409: " Someone has just changed it there.",
}


class NotPublished(Exception):
    """Its message is for the editor."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class WordPress:
    """Through its REST API, with an application password."""

    EDITOR = re.compile(r"(.+)/wp-admin/post\.php\?post=(\d+)&action=edit")
    FIELDS = ((HEADLINE, "title"), ("standfirst", "excerpt"))

    def __init__(self, cms: Cms) -> None:
        if not cms.username:
            raise SettingsError(f"the cms {cms.url} needs the username that its application password belongs to")
        self.cms = cms

    async def check_login(self) -> None:
        await self._ask("GET", "users/me")

    async def check_writing(self) -> tuple[bool | None, str]:
        """Whether a title can be written with the story left as it is, and why. None where there is no post to ask."""
        for post in await self._ask("GET", "posts", per_page="1"):
            if _has_plugin(post):
                return True, "the plugin writes a title and nothing else"
            if _is_unfiltered(post):
                return True, "the user has unfiltered_html, and a story that WordPress would still alter is refused"
            return False, (
                "the user lacks unfiltered_html, so WordPress would strip embeds from a story, and only titles of "
                "stories in plain markup are written; install or update the plugin"
            )
        return None, "the site has no post, so it is not known whether a title can be written safely"

    async def publish(self, post_id: str, field: str, feedback: Feedback) -> None:
        route = f"posts/{post_id}"
        try:
            post = await self._ask("GET", route)
        except NotPublished as error:
            found = await self._ask("GET", "search", include=post_id, context="view") if error.status == 404 else None
            if not found:
                raise
            route = f"{(await self._ask('GET', 'types/' + found[0]['subtype']))['rest_base']}/{post_id}"
            post = await self._ask("GET", route)
        if not _needs_writing([post[field].get("raw"), post[field].get("rendered")], feedback):
            return
        raw = post[field].get("raw") or ""
        text = with_markup_of(raw, feedback.headline or "")
        if _has_plugin(post):
            await self._ask(
                "POST", f"title/{post_id}", {"field": field, "was": raw, "text": text}, "headline-monitor/v1"
            )
            return
        others = _other_texts(post, field)
        if not all(survives_saving(other, is_unfiltered=_is_unfiltered(post)) for other in others):
            raise NotPublished(
                "WordPress would alter the story itself, such as its embeds, so nothing was written. Change the "
                f"{title_label(feedback.title)} in WordPress, or ask for the Headline Monitor plugin to be installed."
            )
        if _other_texts(await self._ask("POST", route, {field: text}), field) != others:
            raise NotPublished("It was written, but WordPress changed the story too. Look at the post's revisions now.")

    async def _ask(self, method: str, route: str, body: Any = None, api: str = "wp/v2", **query: str) -> Any:
        """`rest_route` works with any setting of permalinks."""
        params = {"rest_route": f"/{api}/{route}", "context": "edit"} | query
        login = self.cms.username, self.cms.key.get_secret_value()
        url = f"{self.cms.api_url.rstrip('/')}/"
        return await _request("WordPress", method, url, params=params, json=body, auth=login)


def _has_plugin(post: dict[str, Any]) -> bool:
    return bool((post.get("headline_monitor") or {}).get("writes_titles"))


def _is_unfiltered(post: dict[str, Any]) -> bool:
    """The user's own list of capabilities has this one on a multisite too, where it is denied."""
    return "wp:action-unfiltered-html" in post.get("_links", {})


def _other_texts(post: dict[str, Any], field: str) -> list[str]:
    return [post.get(name, {}).get("raw", "") for name in ("title", "excerpt", "content") if name != field]


class Ghost:
    """Through its Admin API, which itself refuses a write to a post that has changed since it was read."""

    EDITOR = re.compile(r"(.+)/ghost/#/editor/((?:post|page)/\w+)")
    FIELDS = ((HEADLINE, "title"), ("standfirst", "custom_excerpt"), ("seo", "meta_title"), ("social", "og_title"))

    def __init__(self, cms: Cms) -> None:
        if not re.fullmatch(r"\w+:(?:[0-9a-f]{2})+", cms.key.get_secret_value()):
            raise SettingsError(f"the key of the cms {cms.url} is no Admin API key, which has the form id:secret")
        self.cms = cms

    async def check_login(self) -> None:
        await self._ask("GET", "posts", params={"limit": 1})

    async def check_writing(self) -> tuple[bool | None, str]:
        return True, "only the title is sent"

    async def publish(self, post_id: str, field: str, feedback: Feedback) -> None:
        kind, route = f"{post_id.partition('/')[0]}s", post_id.replace("/", "s/")
        (post,) = (await self._ask("GET", route))[kind]
        if _needs_writing([as_html(post[field])], feedback):
            await self._ask("PUT", route, json={kind: [{field: feedback.headline, "updated_at": post["updated_at"]}]})

    async def _ask(self, method: str, route: str, **options: Any) -> Any:
        key_id, _, secret = self.cms.key.get_secret_value().partition(":")
        now = int(time.time())
        claims = {"iat": now, "exp": now + 300, "aud": "/admin/"}
        token = jwt.encode({"alg": "HS256", "kid": key_id}, claims, OctKey.import_key(bytes.fromhex(secret)))
        url = f"{self.cms.api_url.rstrip('/')}/ghost/api/admin/{route}/"
        return await _request("Ghost", method, url, headers={"Authorization": f"Ghost {token}"}, **options)


def site_of(cms: Cms) -> WordPress | Ghost:
    return WordPress(cms) if cms.kind == "wordpress" else Ghost(cms)


class CmsPublisher:
    """Writes accepted headlines to the CMS. A story's edit link selects the site, and is never itself requested."""

    def __init__(self, sites: Sequence[Cms]) -> None:
        self._sites = [site_of(cms) for cms in sites if cms.publish]
        self._addresses = {key for cms in sites for key in _keys(cms)}

    def can_publish(self, edit_url: str | None, title: str) -> bool:
        return self._place(edit_url, title) is not None

    async def publish(self, feedback: Feedback) -> None:
        """Raises NotPublished."""
        if not (place := self._place(feedback.edit_url, feedback.title)):
            raise NotPublished("Publishing is not turned on for this story's site.")
        site, post_id, field = place
        try:
            await site.publish(post_id, field, feedback)
        except (KeyError, TypeError, ValueError, AttributeError):
            raise NotPublished("The site's answer was not a post.") from None

    def _place(self, edit_url: str | None, title: str) -> tuple[WordPress | Ghost, str, str] | None:
        for site in self._sites:
            match, field = site.EDITOR.fullmatch(edit_url or ""), dict(site.FIELDS).get(title)
            if match and field and self._site_key(story_key(match[1]), site) in _keys(site.cms):
                return site, match[2], field
        return None

    def _site_key(self, key: str, site: WordPress | Ghost) -> str:
        """A Ghost link is made from the post's address, which a custom permalink may put below the site's."""
        above = [known for known in self._addresses if f"{key}/".startswith(f"{known}/")]
        return max(above, key=len) if above and isinstance(site, Ghost) else key


def _keys(cms: Cms) -> set[str]:
    return {story_key(cms.url), story_key(cms.api_url)}


def _needs_writing(spellings: list[str | None], feedback: Feedback) -> bool:
    now = [normalise_headline(text or "") for text in spellings]
    if _plain(feedback.headline or "") in map(_plain, now):
        return False
    if _plain(feedback.current_headline) not in map(_plain, now):
        raise NotPublished(f"The {title_label(feedback.title)} has been changed since, to “{now[0]}”, and is left so.")
    return True


def _plain(text: str) -> str:
    return " ".join(plain_punctuation(text).split())


async def _request(name: str, method: str, url: str, **options: Any) -> Any:
    try:
        async with httpx.AsyncClient(timeout=_TIMEOUT_SECONDS) as client:
            response = await client.request(method, url, **options)
    except httpx.HTTPError as error:
        raise NotPublished(f"{name} could not be reached: {failure_in_words(error)}.") from None
    status = hidden_error_status(response.content) or response.status_code
    if not httpx.codes.is_success(status):
        mend = " The site has moved, and the monitor needs its new address." if response.is_redirect else ""
        raise NotPublished(f"{name} answered {status_in_words(status)}.{_MENDS.get(status, mend)}", status)
    try:
        return json.loads(without_php_notices(response.content))
    except ValueError:
        raise NotPublished(f"{name} answered with something other than JSON.") from None
