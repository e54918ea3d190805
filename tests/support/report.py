"""Reading a report as a browser would."""

import re
from html.parser import HTMLParser
from xml.etree import ElementTree


class Page(HTMLParser):
    """A report's elements, and its words by section."""

    def __init__(self, path):
        super().__init__()
        self.elements, self.text, self._section = [], {"top": ""}, "top"
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        if tag == "h2":
            self._section = dict(attrs)["id"]
            self.text[self._section] = ""
        if tag == "img" and dict(attrs).get("title", "").startswith("figures/"):
            self.handle_data(f" {dict(attrs)['alt']} ")  # What the figure itself says.
        self.elements.append((self._section, tag, dict(attrs)))

    def handle_data(self, data):
        self.text[self._section] += re.sub(r"\s+", " ", data)

    def find(self, section, tag):
        return [attrs for where, name, attrs in self.elements if (where, name) == (section, tag)]


def words_in(folder, figure):
    """The lines of text in one of a report's SVG files."""
    drawing = ElementTree.parse(folder / "figures" / f"{figure}.svg")
    return ["".join(text.itertext()) for text in drawing.iterfind(".//{*}text")]
