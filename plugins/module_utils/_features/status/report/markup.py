"""HTML in which text stays text: only what `tag` has made goes in unescaped."""

from __future__ import annotations

from html import escape


class Markup(str):
    pass


def tag(name: str, /, *children: str, **attributes: object) -> Markup:
    """`class_` gives `class`, and `aria_label` gives `aria-label`. An attribute that is None is left out."""
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    inside = "".join(child if isinstance(child, Markup) else escape(child) for child in children)
    return Markup(f"<{name}{listed}>{inside}</{name}>")
