"""Uses the web page as a person would. Arguments: its URL and its token.

The index has the networks `behaviour` and `sparse`, and the tag `sleeps`, defined by `--calls Thread.sleep`.
"""

import re
import shutil
import sys

from playwright.sync_api import Page, Route, expect, sync_playwright

URL, TOKEN = sys.argv[1:]


def main() -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        # In so low a window, even the pages of a small index scroll.
        page = browser.new_page(viewport={"width": 1200, "height": 400})
        requested = []
        errors = []
        page.on("request", lambda request: requested.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))

        signs_in(page)
        searches_by_keyboard(page)
        marks_whole_words(page)
        shows_the_lines_that_fired(page)
        keeps_choices_in_the_address(page)
        finds_a_neuron_by_name_or_says_it_is_unknown(page)
        pages_and_comes_back_to_the_same_place(page)
        cuts_long_methods(page)
        notices_retraining(page)
        shows_tags(page)

        assert not errors, errors
        assert all(address.startswith(URL) for address in requested), requested


def visit(page: Page, address: str) -> None:
    """Loads the page afresh, so that nothing of the previous view is left."""
    page.goto("about:blank")
    page.goto(f"{URL}#/{address}")


def signs_in(page: Page) -> None:
    page.goto(f"{URL}#/health")
    page.get_by_label("This server needs its token.").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(re.compile(r"Snapshot \d+"))
    expect(page.locator("main")).to_contain_text("org.junit")


def searches_by_keyboard(page: Page) -> None:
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
    expect(page.locator("pre").first).to_contain_text("</script><img src=x onerror=document.title='owned'>")
    assert page.locator("img").count() == 0
    for title, text in [("Callers", "maxConfigSize"), ("Callees", "isEmpty"), ("Similar", "#"), ("History", "added")]:
        expect(page.locator("section", has=page.locator("h3", has_text=title))).to_contain_text(text)

    page.locator(".chips a").first.press("Enter")
    expect(page.locator("article h3")).to_contain_text("Neuron")
    expect(page.locator("article .method").first).to_be_visible()
    page.go_back()
    expect(page.locator("h1")).to_have_text("Net#parseHeaders(String)")

    page.get_by_label("Search").fill("tag:<b>")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("there is no tag `<b>`")


def marks_whole_words(page: Page) -> None:
    def with_snippet(route: Route) -> None:
        reply = route.fetch().json()
        reply["results"][0]["snippet"].update(text="Exception ratio(IOException io, int MAX_IO)", marked=["io"])
        route.fulfill(json=reply)

    page.route("**/v1/search?*", with_snippet)
    visit(page, "search/parseHeaders")
    expect(page.locator(".result").first.locator("mark")).to_have_text(["IO", "io", "IO"])
    page.unroute_all()


def shows_the_lines_that_fired(page: Page) -> None:
    visit(page, "neurons?order=count")
    expect(page.locator("main")).to_contain_text("A neuron is")
    expect(page.get_by_text("model-labelled")).to_have_count(1)
    expect(page.get_by_label("Network")).to_have_value("behaviour")
    card = page.locator("article .method").first
    line = card.locator(".fired").first.get_attribute("data-line")

    card.get_by_role("link").click()
    expect(page.get_by_role("radio", checked=True)).to_have_count(1)
    expect(page.locator(".fired").first).to_have_attribute("data-line", line)

    visit(page, page.url.split("#/")[1].split("?")[0])
    radio = page.get_by_role("radio").first
    expect(radio).to_be_visible()
    expect(page.locator(".fired")).to_have_count(0)
    radio.check()
    expect(page.locator(".fired").first).to_be_visible()


def keeps_choices_in_the_address(page: Page) -> None:
    visit(page, "neurons")
    page.get_by_label("Network").select_option("sparse")
    expect(page.locator(".introduction")).to_contain_text("sparse")
    page.get_by_label("Layer").select_option("0")
    page.get_by_label("Order").select_option("count")
    page.get_by_label("Filter").fill("zzzz & co")
    expect(page).to_have_url(f"{URL}#/neurons/?network=sparse&words=zzzz+%26+co&layer=0&order=count")

    page.reload()
    expect(page.get_by_label("Filter")).to_have_value("zzzz & co")
    page.go_back()
    expect(page.get_by_label("Filter")).to_have_value("")
    for label, value in [("Network", "sparse"), ("Layer", "0"), ("Order", "count")]:
        expect(page.get_by_label(label)).to_have_value(value)
    entries = page.locator(".explorer nav a")
    expect(entries.first).to_be_visible()
    assert all(text.startswith("0:") for text in entries.all_text_contents())

    second = entries.nth(1).get_attribute("data-id")
    entries.nth(1).click()
    expect(page).to_have_url(f"{URL}#/neurons/{second}?network=sparse&layer=0&order=count")
    expect(page.locator("article h3")).to_contain_text(f"Neuron {second}")
    page.get_by_label("Filter").fill(second)
    expect(entries).to_have_count(1)


def finds_a_neuron_by_name_or_says_it_is_unknown(page: Page) -> None:
    visit(page, "neurons?named=true&order=count")
    name = page.locator(".explorer nav .name").last.inner_text()
    visit(page, f"neurons/{name}")
    expect(page.locator("article h3")).to_contain_text(name)

    for unknown in ["0:999999", "<b>nothing"]:
        page.goto(f"{URL}#/neurons/{unknown}")
        expect(page.get_by_role("alert")).to_contain_text(f"there is no neuron `{unknown}`")
        expect(page.locator("article .method")).to_have_count(0)


def pages_and_comes_back_to_the_same_place(page: Page) -> None:
    def one_at_a_time(route: Route) -> None:
        route.continue_(url=re.sub(r"limit=\d+", "limit=1", route.request.url))

    page.route("**/v1/neuron?*", one_at_a_time)
    visit(page, "neurons?network=sparse&order=count")
    cards = page.locator("article .method")
    for count in [2, 3]:
        page.locator("article").get_by_role("button", name="More", exact=True).click()
        expect(cards).to_have_count(count)

    link = cards.last.get_by_role("link")
    link.evaluate("link => link.scrollIntoView({ block: 'center' })")
    page.locator(".explorer nav").evaluate("list => list.scrollTop = 30")
    position = "[scrollY, document.querySelector('.explorer nav')?.scrollTop].join()"
    before = page.evaluate(position)
    assert not before.startswith("0,") and before.endswith(",30"), before
    link.click()
    expect(page.locator("h1")).to_contain_text("#")
    page.go_back()
    expect(cards).to_have_count(3)
    expect(page.locator("[aria-busy]")).to_have_count(0)
    assert page.evaluate(position) == before
    page.unroute_all()


def cuts_long_methods(page: Page) -> None:
    def with_long_method(route: Route) -> None:
        reply = route.fetch().json()
        source = "void run() {\n" + "    step();\n" * 60 + "}"
        reply["results"][0].update(source=source, start_line=100, lines=[130])
        route.fulfill(json=reply)

    page.route("**/v1/neuron?*", with_long_method)
    visit(page, "neurons?order=count")
    card = page.locator("article .method").first
    expect(card.locator(".fired")).to_have_attribute("data-line", "130")
    expect(card.locator(".line")).to_have_count(6)
    card.get_by_role("button", name="Show 27 more lines").click()
    expect(card.locator(".line")).to_have_count(62)
    page.unroute_all()


def notices_retraining(page: Page) -> None:
    def retrained(route: Route) -> None:
        reply = route.fetch().json()
        reply["model"] = "another"
        neurons = [reply["neuron"]] if "neuron" in reply else reply["results"]
        for neuron in neurons:
            neuron["name"] = "a new name"
        route.fulfill(json=reply)

    visit(page, "neurons?network=sparse")
    expect(page.locator("article h3")).to_be_visible()
    page.route(re.compile(r"/v1/neurons?\?"), retrained)
    entries = page.locator(".explorer nav a")
    entries.nth(1).click()
    expect(page.get_by_role("status")).to_contain_text("trained again")
    expect(entries.first).to_contain_text("a new name")
    expect(page.locator("article h3")).to_contain_text("a new name")
    page.unroute_all()


def shows_tags(page: Page) -> None:
    visit(page, "health")
    page.get_by_role("link", name="Tags").click()
    page.get_by_role("link", name="sleeps").click()
    expect(page.locator("h1")).to_have_text("Tag sleeps")
    expect(page.locator(".definition")).to_contain_text("Thread.sleep")
    expect(page.locator("section", has_text="By package").locator(".cluster").first).to_contain_text(" of ")

    card = page.locator(".method").first
    expect(card.locator(".badge")).to_have_text("known")
    card.get_by_role("link").click()
    page.get_by_role("link", name="sleeps (known)").click()
    expect(page.locator("h1")).to_have_text("Tag sleeps")

    def all_inferred(route: Route) -> None:
        reply = route.fetch().json()
        reply.update(known=0, scores=[0] * 9 + [reply["count"]])
        for method in reply["results"]:
            method.update(known=False, score=0.97)
        route.fulfill(json=reply)

    page.route("**/v1/tag?*", all_inferred)
    page.reload()
    expect(card.locator(".badge")).to_have_text("inferred, score 0.97")
    expect(page.get_by_role("img", name="Scores of the inferred methods").locator("rect")).to_have_count(1)
    page.unroute_all()

    visit(page, "tag/nothing")
    expect(page.get_by_role("alert")).to_contain_text("there is no tag `nothing`")


main()
