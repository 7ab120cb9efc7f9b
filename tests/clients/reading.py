"""Searches and reads code on the web page, as a person would.

Arguments: the browser, `chromium` or `firefox`; the page's URL; its token; and the id that `Orders.leak` had before it
got a second parameter. The repository has one commit more than the index.
"""

import re
import shutil
import sys

from playwright.sync_api import Page, Route, expect, sync_playwright

BROWSER, URL, TOKEN, OLD_ID = sys.argv[1:]
ORDERS = "app/src/main/java/shop/app/Orders.java"


def main() -> None:
    with sync_playwright() as playwright:
        if BROWSER == "chromium":
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        else:
            firefox = shutil.which("firefox") or shutil.which("firefox-esr")
            browser = playwright.firefox.launch(channel="moz-firefox", executable_path=firefox)
        page = browser.new_context(viewport={"width": 1200, "height": 400}).new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        for step in [
            signs_in_once,
            follows_names_through_a_file,
            goes_from_an_abstract_method_to_its_callers,
            follows_an_old_link_and_shows_history,
            comes_back_to_the_same_result,
            waits_for_a_slow_reply_and_retries_a_failed_one,
            starts_a_list_again_after_a_commit,
            helps_with_filters,
            takes_a_long_pasted_report,
            shows_javadoc_as_text,
            tells_what_is_wrong_with_the_index,
            explains_the_api,
            fits_a_phone,
        ]:
            step(page)
            page.unroute_all()
        assert not errors, errors


def visit(page: Page, address: str) -> None:
    """Loads the page afresh, so that nothing of the previous view is left."""
    page.goto("about:blank")
    page.goto(f"{URL}#/{address}")


def panel(page: Page, title: str):
    return page.locator("section", has=page.locator("h3", has_text=title))


def signs_in_once(page: Page) -> None:
    visit(page, "health")
    for token in ["“wröng ✓”", f" “{TOKEN}” "]:
        page.get_by_label("This server needs its token.").fill(token)
        page.keyboard.press("Enter")
        if TOKEN not in token:
            expect(page.get_by_role("alert")).to_contain_text("refused that token")
    expect(page.locator("h1")).to_contain_text("Snapshot")
    other = page.context.new_page()
    other.goto(f"{URL}#/health")
    expect(other.locator("h1")).to_contain_text("Snapshot")
    other.close()


def follows_names_through_a_file(page: Page) -> None:
    visit(page, f"file/{ORDERS}?line=7")
    expect(page.locator(".fired")).to_contain_text("buffer.retain();")
    page.locator(".fired [data-local]").click()
    expect(page.locator(".same")).to_have_text(["buffer"] * 4)

    page.locator("pre").get_by_role("link", name="lines").nth(1).click()
    expect(page.locator("h1")).to_have_text("Orders#lines")
    panel(page, "Uses").get_by_role("link", name="Orders.java:15").click()
    expect(page.locator(".fired")).to_contain_text("return lines.size();")

    page.locator("pre").get_by_role("link", name="Buffer").first.click()
    expect(page.locator("h1")).to_have_text("Buffer")
    expect(panel(page, "Outline")).to_contain_text("boolean release()")
    expect(panel(page, "Implementations")).to_contain_text("HeapBuffer")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Orders.java")

    page.locator("pre").get_by_role("link", name="trim").click()
    expect(page.locator("h1")).to_have_text("String#trim()")
    expect(panel(page, "Uses")).to_contain_text("Orders.java:8")


def goes_from_an_abstract_method_to_its_callers(page: Page) -> None:
    visit(page, "method/shop.Buffer%23release()")
    expect(panel(page, "Implementations")).to_contain_text("HeapBuffer#release()")
    expect(page.locator("main")).not_to_contain_text("It calls nothing")
    expect(panel(page, "Callers")).to_contain_text("shop.app")
    panel(page, "Callers").get_by_role("link", name="Orders#save").click()
    expect(page.locator(".fired")).to_have_text("buffer.release();")
    page.locator(".fired").get_by_role("link", name="release").click()
    expect(page.locator("h1")).to_have_text("Buffer#release()")


def follows_an_old_link_and_shows_history(page: Page) -> None:
    visit(page, f"method/{OLD_ID}?in={ORDERS}")
    expect(page.locator("h1")).to_have_text("Orders#leak(Buffer, int)")
    expect(page.get_by_role("status")).to_contain_text("has changed since")
    commit = page.locator(".commit").first
    expect(commit).to_contain_text("Count the leaks")
    expect(commit.locator(".message")).to_have_text("So that <b>none</b> is lost.")
    expect(commit.locator(".added")).to_contain_text("int times")
    expect(commit.locator(".removed")).to_contain_text("leak(Buffer buffer) {")


def comes_back_to_the_same_result(page: Page) -> None:
    visit(page, "search/pause")
    results = page.locator(".result")
    expect(page.locator(".tally")).to_have_text("71 results")
    for count in [40, 60]:
        page.get_by_role("button", name="More").click()
        expect(results).to_have_count(count)
    link = results.nth(50).locator("header > a")
    link.evaluate("link => link.scrollIntoView({ block: 'center' })")
    before = page.evaluate("scrollY")
    link.click()
    expect(page.locator("h1")).to_contain_text("#pause")
    page.go_back()
    expect(results).to_have_count(60)
    expect(link).to_be_focused()
    assert page.evaluate("scrollY") == before > 0


def waits_for_a_slow_reply_and_retries_a_failed_one(page: Page) -> None:
    visit(page, "search/parseHeaders")
    expect(page.locator(".result").first).to_contain_text("parseHeaders")
    held = []
    page.route("**/v1/search?*", lambda route: held.append(route))
    page.get_by_label("Search", exact=True).fill("retryWithBackoff")
    page.keyboard.press("Enter")
    expect(page.get_by_role("progressbar")).to_be_visible()
    while not held:
        page.wait_for_timeout(10)
    held.pop().continue_()
    expect(page.locator("h1")).to_have_text("Net#retryWithBackoff(Runnable)")
    expect(page.get_by_role("progressbar")).to_be_hidden()

    page.unroute_all()
    page.route("**/v1/search?*", lambda route: route.abort(), times=1)
    page.get_by_label("Search", exact=True).fill("total")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".result").first).to_contain_text("Orders#total()")


def starts_a_list_again_after_a_commit(page: Page) -> None:
    def without_the_first(route: Route) -> None:
        offset = int(re.search(r"offset=(\d+)", route.request.url)[1])
        url = re.sub(r"offset=\d+", f"offset={offset + 1}", route.request.url)
        reply = page.request.get(url, headers={"Authorization": f"Bearer {TOKEN}"}).json()
        route.fulfill(json=reply | {"snapshot": 99, "next_offset": offset + 20})

    visit(page, "search/pause")
    links = page.locator(".result header > a")
    for count in [40, 60]:
        page.get_by_role("button", name="More").click()
        expect(links).to_have_count(count)
    names = links.all_text_contents()

    visit(page, "search/pause")
    expect(links).to_have_count(20)
    page.route("**/v1/search?*", without_the_first)
    page.get_by_role("button", name="More").click()
    expect(links).to_have_text(names[1:41])
    expect(page.get_by_role("status")).to_contain_text("The index has changed")


def helps_with_filters(page: Page) -> None:
    visit(page, "search/")
    page.get_by_label("Search", exact=True).press_sequentially("saves test:t")
    expect(page.locator(".unfinished")).to_contain_text("write test:true or test:false")
    expect(page.get_by_role("alert")).to_have_count(0)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("cannot read `test:t`")
    page.keyboard.type("rue")
    expect(page.locator(".result").first).to_contain_text("OrdersTest#saves()")
    page.locator("summary", has_text="Filters").click()
    page.get_by_label("Search", exact=True).fill("buffer")
    page.get_by_role("link", name="Files").click()
    expect(page.locator(".result .badge.known").first).to_have_text("file")
    expect(page.get_by_role("link", name="implements:Runnable")).to_be_visible()

    visit(page, "search/Thread.sleep(i)?kind=text")
    expect(page.locator(".tally")).to_have_text("1 line")
    page.locator(".result a").click()
    expect(page.locator(".fired")).to_contain_text("Thread.sleep(i)")


def takes_a_long_pasted_report(page: Page) -> None:
    visit(page, "search/")
    report = 'Backoff: "retry" never waits\n' + 'I set test: false and -x, and it says "no".\n' * 500
    paste = """(box, text) => box.dispatchEvent(Object.assign(new Event('paste'), { clipboardData: { getData: () => text } }))"""
    page.get_by_label("Search", exact=True).evaluate(paste, report)
    expect(page.locator(".result").first).to_contain_text("Net")


def shows_javadoc_as_text(page: Page) -> None:
    visit(page, "method/Loud.run")
    expect(page.locator(".doc").first).to_have_text("Runs a List<T> if a < b. See Job.stop. Then shouts.")
    assert page.locator("main img").count() == 0


def tells_what_is_wrong_with_the_index(page: Page) -> None:
    def with_troubles(route: Route) -> None:
        reply = page.request.get(route.request.url, headers={"Authorization": f"Bearer {TOKEN}"}).json()
        reply["status"].update(files=1, library_problems=[f"cut{n}.jar is no zip" for n in range(25)])
        reply["status"]["sources"][0]["absent_submodules"] = ["vendor/lib"]
        route.fulfill(json=reply)

    page.route("**/v1/status?*", with_troubles)
    visit(page, "health")
    for text in ["the repository has moved on", "--classpath", "vendor/lib", "git submodule update", "cut19.jar"]:
        expect(page.locator("main")).to_contain_text(text)
    expect(page.locator(".figures div").nth(1)).to_have_text("1file")
    page.get_by_role("button", name="Show all 25").click()
    expect(page.locator("main")).to_contain_text("cut24.jar")


def explains_the_api(page: Page) -> None:
    visit(page, "health")
    page.get_by_role("link", name="API").click()
    callers = page.locator(".operation", has_text="/v1/callers")
    expect(callers.locator("pre")).to_contain_text("$DENDRA_TOKEN")
    callers.get_by_role("button", name="Send").click()
    expect(callers.locator(".answer")).to_contain_text('"results": [')


def fits_a_phone(page: Page) -> None:
    page.set_viewport_size({"width": 390, "height": 800})
    for address in ["search/", "search/parse%20headers", f"file/{ORDERS}", "method/Net.parseHeaders", "symbol/HeapBuffer", "health", "api"]:
        visit(page, address)
        expect(page.locator("main > *").first).to_be_visible()
        expect(page.locator("[aria-busy], .loading")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, address
        assert page.get_by_label("Search", exact=True).bounding_box()["width"] > 300


main()
