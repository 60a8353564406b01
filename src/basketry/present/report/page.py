"""From findings to the text of the page."""

import base64
import hashlib
import re
from importlib.resources import files
from urllib.parse import quote

from basketry.present.charts.bars import basket_size_chart
from basketry.present.charts.network import network_of
from basketry.present.charts.scatter import scatter_chart
from basketry.present.charts.style import Chart
from basketry.present.report.method import Method
from basketry.present.report.payload import packed
from basketry.present.report.rows import Rows
from basketry.present.report.subject import Subject, percent, times
from basketry.reading.phrases import counted
from basketry.support.spelling import as_flags, as_keywords, flag, printable
from basketry.support.version import __version__

_OPTION = re.compile(r"`(\w+)`")
# They share one scope, and the last starts the page.
_SCRIPTS = ("text", "data", "matching", "picker", "charts", "rules", "offers", "product", "start")
# Names that are whole and apart on the narrowest phone.
_NETWORK_COLUMNS = 3


def render(subject: Subject) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined
    from markupsafe import Markup, escape

    def spelled(option: re.Match[str]) -> str:
        return f"<code>{flag(option[1]) if method.is_command else option[1]}</code>"

    findings, method, rows, charts = (
        subject.findings,
        Method(subject),
        Rows(subject),
        _charts(subject),
    )
    own_script = "\n".join(['"use strict";', *(_text(f"scripts/{name}.js") for name in _SCRIPTS)])
    scripts = [_text("package_data/plotly.min.js", "plotly"), own_script]
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "address": lambda item: f"#item={quote(item.code, safe='', errors='replace')}",
        "amount": subject.amount,
        "counted": counted,
        "options": as_flags if method.is_command else as_keywords,
        "percent": percent,
        "printable": printable,
        "spelled": lambda text: Markup(_OPTION.sub(spelled, escape(text))),
        "times": times,
        "whole": "{:,.0f}".format,
    }
    environment.globals |= {
        "subject": subject,
        "findings": findings,
        "rows": rows,
        "charts": charts,
    }
    return environment.get_template("page.html").render(
        method=method,
        network=findings.rules and network_of(findings.rules.result, _NETWORK_COLUMNS),
        # The template calls this last, once it knows every item that it links to.
        data=lambda: packed(subject, charts, rows.codes),
        style=_text("templates/page.css"),
        scripts=scripts,
        script_hashes=" ".join(map(_hash, scripts)),
        version=__version__,
    )


def _charts(subject: Subject) -> dict[str, Chart]:
    charts = {"sizes": basket_size_chart(subject.baskets)} if subject.baskets else {}
    if listing := subject.findings.rules:
        names = subject.names(listing.result.origin.context.catalog)
        affinities = listing.standing["affinity"].to_numpy()
        charts["scatter"] = scatter_chart(listing.result, names, affinities, scale=None)
    return charts


def _text(name: str, package: str = __package__) -> str:
    return files(package).joinpath(name).read_text(encoding="utf-8")


def _hash(script: str) -> str:
    """What lets this script, and no other, run under the page's security policy."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
