"""Recognise the format of one JSON or XML document, and hand it to that format's reader."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import tzinfo
from types import ModuleType
from typing import Any

from monitor.errors import InputError
from monitor.infra import limits
from monitor.intake.formats import arc, ghost, guardian, json_feed, ninjs, schema_org, wordpress
from monitor.intake.formats.common import PROBLEM, dig, objects
from monitor.intake.nesting import check_depth
from monitor.intake.validate import Fields, field_name
from monitor.settings import FORMATS, Settings
from monitor.text.encoding import decode

_JSON_READERS = {
    "json-feed": json_feed,
    "ghost": ghost,
    "guardian": guardian,
    "arc": arc,
    "wordpress": wordpress,
    "schema-org": schema_org,
    "ninjs": ninjs,
}
_XML_ROOTS = {
    "newsml-g2": "newsItem newsMessage packageItem",
    "newsml-1": "NewsML NewsItem",
    "nitf": "nitf",
    "rss": "rss RDF",
    "atom": "feed entry",
    "sitemap": "urlset sitemapindex",
}
MARKUP_FORMATS = (*_XML_ROOTS, "html")
TABLE_FORMATS = ("csv", "tsv")

_HTML = re.compile(r"\s*(?:<\?xml[^>]*>\s*|<!--(?:(?!-->).)*-->\s*)*<(?:!doctype html|html|head|body)\b", re.I | re.S)
_ENVELOPE_DEPTH, _ENVELOPE_FIELDS = 4, {"status", "version", "url", "source"}
_FEED_END = re.compile(r"</(?:rss|feed|rdf:RDF|urlset|sitemapindex)>")
_FEED_START = re.compile(r"(?:\s*+<[?!][^<>]*>)*+\s*<(?:\w+:)?(?:rss|feed|entry|RDF)\b")
_WRAPPERS = ("revisions", "articles", "items", "posts", "data", "results")


@dataclass(frozen=True)
class ReadOptions:
    format: str = "auto"
    mapping: Mapping[str, str] = field(default_factory=dict)
    """Our field names to a CMS's dotted paths or column names."""
    timezone: tzinfo | None = None
    most_bytes: int = limits.DOCUMENT_BYTES
    most_records: int = limits.MESSAGE_RECORDS

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise InputError(f"{self.format[:40]} is not a format; choose one of {', '.join(FORMATS)}")

    @classmethod
    def of(cls, settings: Settings) -> ReadOptions:
        return cls(settings.format, settings.mapping, settings.timezone)


def read_json_document(document: Any, options: ReadOptions) -> Iterator[Fields]:
    for item in _unwrapped(document):
        if not isinstance(item, dict):
            yield {PROBLEM: "the record must be a JSON object"}
            continue
        try:
            yield from _read_object(item, options)
        except InputError as error:
            yield {PROBLEM: str(error)}
        except (TypeError, ValueError, AttributeError, KeyError):
            yield {PROBLEM: "a field has a type that its format does not allow"}


def _unwrapped(document: Any) -> list[Any]:
    if isinstance(document, dict) and not _is_ours(document) and not json_feed.matches(document):
        document = next((document[key] for key in _WRAPPERS if isinstance(document.get(key), list)), document)
    items = document if isinstance(document, list) else [document]
    # WordPress lists a post's revisions with the newest first.
    return (
        sorted(items, key=lambda item: str(item.get("id")).zfill(20))
        if all(map(wordpress.is_revision, items))
        else items
    )


def _is_ours(item: Fields) -> bool:
    return any(field_name(key) == "article_id" for key in item)


def _read_object(item: Fields, options: ReadOptions) -> Iterator[Fields]:
    mapped = {name: value for name, path in options.mapping.items() if (value := dig(item, path)) is not None}
    if options.format in _JSON_READERS:
        reader = _JSON_READERS[options.format]
    elif "article_id" in mapped or _is_ours(item):
        reader = None
    else:
        reader = _reader_of(item)
    if reader:
        yield from reader.read(item)
    elif not (mapped or any(map(field_name, item.keys() - _ENVELOPE_FIELDS))) and (enclosed := list(_enclosed(item))):
        for inner in enclosed:
            yield from _read_object(inner, options)
    else:
        yield {key: value for key, value in item.items() if field_name(key) not in (None, *mapped)} | mapped


def _reader_of(item: Fields) -> ModuleType | None:
    return next((reader for reader in _JSON_READERS.values() if reader.matches(item)), None)


def _enclosed(envelope: Any, depth: int = 0) -> Iterator[Fields]:
    """The articles inside an answer or an event, whatever the API calls its fields."""
    for value in envelope.values() if depth < _ENVELOPE_DEPTH else ():
        for item in objects(value):
            is_article = _is_ours(item) or (_reader_of(item) and len(item) > 2)
            yield from [item] if is_article else _enclosed(item, depth + 1)


def is_gzip(data: bytes) -> bool:
    return data.startswith(b"\x1f\x8b")


def is_html(data: bytes) -> bool:
    return bool(_HTML.match(decode(data[:4096])))


def read_markup(data: bytes, options: ReadOptions) -> Iterator[Fields]:
    """Raises InputError for a document that cannot be read at all."""
    from lxml import etree

    from monitor.intake.formats import feeds, iptc_xml, page

    if options.format == "html" or (options.format == "auto" and is_html(data)):
        yield page.read_page(page.parse_page(decode(data)))
        return
    # Handed on as UTF-8 without a declaration, since files are often saved again in an encoding that they deny.
    text = re.sub(r"^\s*<\?xml[^>]*>", "", decode(data))
    # A cache or an advertising plugin may write on after a feed's end.
    end = max((match.end() for match in _FEED_END.finditer(text)), default=0)
    text = text[:end] if end and re.search(r"<(?:rss|feed|rdf:RDF|urlset|sitemapindex)\b", text[:4096]) else text
    if "<!ENTITY" in text:
        raise InputError("the XML declares entities, which are refused; send it with them expanded")
    if text.count("<") > limits.XML_TAGS:
        raise InputError(f"the XML has more than the limit of {limits.XML_TAGS:,} tags")
    if _FEED_START.match(text) and options.format in ("auto", "rss", "atom"):
        text, refused = feeds.without_oversized_items(text)
        yield from refused
        if not text.strip():  # a lone Atom entry
            return
    try:
        root = etree.fromstring(text.encode(), etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False))
    except etree.XMLSyntaxError as error:
        if "depth" in str(error):
            raise InputError("the XML is nested deeper than the limit of 256 elements") from None
        if not text.endswith(("</rss>", "</feed>", "</rdf:RDF>")):
            raise InputError(f"not well-formed XML, at line {error.lineno}, column {error.position[1]}") from None
        check_depth(re.sub(r"<!\[CDATA\[.*?(?:]]>|$)", "", text, flags=re.S), "the feed", is_xml=True)
        yield from feeds.read_feed(text)  # whole, but with a stray & or the like, as feeds often are
        return
    name = etree.QName(root).localname
    kind = next((kind for kind, roots in _XML_ROOTS.items() if name in roots.split()), None)
    kind = kind or ("nitf" if root.find(".//{*}nitf") is not None else None)
    if kind is None or options.format not in ("auto", kind):
        wanted = ", ".join(_XML_ROOTS) if options.format == "auto" else options.format
        raise InputError(f"the XML's root is <{name[:40]}>, which is not {wanted}")
    if kind in ("rss", "atom"):
        yield from feeds.read_feed(text)
    else:
        readers = {"newsml-g2": iptc_xml.read_newsml, "newsml-1": iptc_xml.read_newsml_1, "nitf": iptc_xml.read_nitf}
        yield from readers.get(kind, feeds.read_sitemap)(root)
