"""Every name in surface.toml is still there."""

import inspect
import pkgutil
import tomllib
from importlib import import_module
from pathlib import Path

import pytest
import typer

import monitor
from monitor import messages, settings
from monitor.cli import app
from monitor.infra import metrics
from tests.support.processes import succeed

SURFACE = tomllib.loads(Path(__file__).with_name("surface.toml").read_text())


def each(section):
    return pytest.mark.parametrize(
        ("name", "words"), [pytest.param(k, v.split(), id=k) for k, v in SURFACE[section].items()]
    )


@each("python")
def test_python_names(name, words):
    assert all(callable(getattr(import_module(name), word)) for word in words)
    assert name != "monitor" or set(words) <= set(monitor.__all__)


@each("arguments")
def test_arguments_keep_their_names_and_places(name, words):
    assert list(inspect.signature(pkgutil.resolve_name(name)).parameters)[: len(words)] == words


@each("flags")
def test_flags(name, words):
    command = typer.main.get_command(app)
    for part in name.split():
        command = command.commands[part]
    assert set(words) <= {flag for option in command.params for flag in option.opts + option.secondary_opts}


@each("settings")
def test_settings(name, words):
    assert set(words) <= getattr(settings, name).model_fields.keys()


@each("fields")
def test_message_fields(name, words):
    assert set(words) <= getattr(messages, name).model_fields.keys()


@each("metrics")
def test_metrics_keep_their_labels(name, words):
    (metric,) = [value for value in vars(metrics).values() if getattr(value, "_name", None) == name]
    assert list(metric._labelnames) == words


def test_routes(start):
    paths = start("serve").ready().get("/openapi.json").json()["paths"]
    for route, words in SURFACE["routes"].items():
        method, path = route.split()
        assert set(words.split()) <= {found["name"] for found in paths[path][method.lower()].get("parameters", [])}


def test_the_version_flag():
    assert succeed("--version").startswith("headline-monitor 0.")
