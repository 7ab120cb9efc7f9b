"""Uses a neuron report as a person would. Argument: its file, which needs a probe and five neurons that fire."""

import json
import re
import shutil
import sys
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

NAMES = ["holds a lock", "parses a number", "catches in a block", "retries a call", None]


def main() -> None:
    report = with_known_data(Path(sys.argv[1]))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(report.resolve().as_uri())

        draws_charts_that_can_be_read(page)
        follows_one_link_twice(page)
        filters_by_whole_words(page)
        finds_a_neuron_by_name_or_says_it_is_unknown(page)

        assert not errors, errors


def with_known_data(report: Path) -> Path:
    """Writes a copy whose names, skeletons and accuracies do not depend on how the network was trained."""
    text = report.read_text(encoding="utf-8")
    original = re.search(r'id="data">(.*?)</script>', text)[1]
    data = json.loads(original)
    for neuron in data["neurons"]:
        neuron.update(name=None, skeleton=None)
    firing = [neuron for neuron in data["neurons"] if neuron["methods"] > 0]
    for neuron, name in zip(firing, NAMES):
        neuron["name"] = name
    firing[4]["skeleton"] = "field.readLock().lock();"
    for probe in data["probes"]:
        probe["accuracies"][0] = 23

    copy = report.with_suffix(".known.html")
    copy.write_text(text.replace(original, json.dumps(data).replace("<", "\\u003c")), encoding="utf-8")
    return copy


def draws_charts_that_can_be_read(page: Page) -> None:
    expect(page.locator("main")).to_contain_text("A neuron is")
    for chart in page.get_by_role("img").all():
        expect(chart.locator(".up-label")).to_have_text(re.compile("neurons|methods"))
    expect(page.get_by_role("img", name="Accuracy of each neuron")).to_contain_text("from 22 to 24")
    expect(page.get_by_role("img", name="Entropy of each neuron").locator(".marker-label")).to_have_text(["0.03", "1"])


def follows_one_link_twice(page: Page) -> None:
    link = page.locator("table a").first
    heading = page.locator("article h3")
    for _ in range(2):
        page.evaluate("scrollTo(0, 0)")
        expect(heading).not_to_be_in_viewport()
        link.click()
        expect(heading).to_contain_text(f"Neuron {link.inner_text().split()[0]}")
        expect(heading).to_be_in_viewport()
    page.go_back()
    expect(link).to_be_in_viewport()


def filters_by_whole_words(page: Page) -> None:
    names = page.locator(".explorer nav .name")
    cases = [
        ("locking", ["holds a lock", "field.readLock().lock();"]),
        ("parsing numbers", ["parses a number"]),
        ("ock", []),
        ("retry", ["retries a call"]),
        ("blo", ["catches in a block"]),
    ]
    for words, expected in cases:
        page.get_by_label("Filter").fill(words)
        expect(names).to_have_text(expected)
    page.reload()
    expect(page.get_by_label("Filter")).to_have_value("blo")
    expect(names).to_have_text(["catches in a block"])


def finds_a_neuron_by_name_or_says_it_is_unknown(page: Page) -> None:
    address = page.url.split("#")[0]
    page.goto(f"{address}#parses a number")
    expect(page.locator("article h3")).to_contain_text("parses a number")
    page.goto(f"{address}#0:999999")
    expect(page.get_by_role("alert")).to_contain_text("there is no neuron `0:999999`")


main()
