"""Uses the web page as a person would. Arguments: its URL and its token."""

import shutil
import sys

from playwright.sync_api import expect, sync_playwright

url, token = sys.argv[1:]
with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    requested, errors = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))

    page.goto(f"{url}#/health")
    page.get_by_label("This server needs its token.").fill(token)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Snapshot 1")
    expect(page.locator("main")).to_contain_text("org.junit")

    page.keyboard.press("/")
    page.keyboard.type("List<String> & parse head")
    first = page.locator(".result").first
    expect(first).to_contain_text("Net#parseHeaders(String)")
    expect(first.locator("mark").first).to_be_visible()
    expect(page).to_have_title("List<String> & parse head · dendra")
    page.reload()
    expect(page.get_by_label("Search")).to_have_value("List<String> & parse head")
    expect(first).to_be_visible()

    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Net#parseHeaders(String)")
    expect(page.locator("pre")).to_contain_text("</script><img src=x onerror=document.title='owned'>")
    assert page.locator("img").count() == 0
    for title, text in [("Callers", "maxConfigSize"), ("Callees", "isEmpty"), ("Similar", "#"), ("History", "added")]:
        expect(page.locator("section", has=page.locator("h3", has_text=title))).to_contain_text(text)

    page.locator(".chips a").first.press("Enter")
    expect(page.locator(".explorer article h3")).to_contain_text("Neuron")
    expect(page.locator(".explorer .method").first).to_be_visible()
    page.go_back()
    expect(page.locator("h1")).to_have_text("Net#parseHeaders(String)")

    page.get_by_label("Search").fill("tag:<b>")
    expect(page.get_by_role("alert")).to_contain_text("there is no tag `<b>`")
    assert not errors, errors
    assert all(address.startswith(url) for address in requested), requested
