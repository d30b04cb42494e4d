"""Search in a real browser. The `page` fixture fails a test on any console error."""

import re

import pytest
from playwright.sync_api import expect

from codeloupe import Index
from codeloupe.service.server_state import ServerState
from codeloupe.web.app import create_app
from trees import write_tree

MARKUP = '<img src=x onerror="console.error(1)">'
ODD_NAMES = ["a b#c?d%20&e.txt", f"{MARKUP}.txt", "größe 数量 😀.txt", "line\nfeed.txt"]
FILES = {
    "src/net.c": "// one\n// two\nint socket_open(void) { return 0; }\n// four\n" + "\n" * 9 + "int socket_close;\n",
    "src/use.c": "int run(void) {\n  return socket_open();\n}\n",
    "doc/notes.md": "Call socket_open first.\n",
    **{f"many/{number:03}.txt": "plenty " * (1 + number % 7) + "\n" for number in range(206)},
    "not.ll": "define i8 @f(i8 %a, i8 %b) {\n  %not = xor i8 %a, -1\n  %r = and i8 %b, %not\n  ret i8 %r\n}\n",
    "lang.cpp": "int in_cpp;\n",
    **{f"odd/{name}": f"peculiar{number} {MARKUP}\n" for number, name in enumerate(ODD_NAMES)},
}


@pytest.fixture(scope="module")
def site(app_of, serve):
    return serve(app_of(FILES, other={"o.txt": "socket_open elsewhere\n"})) + "/source"


def names(page):
    return page.locator("td.f > a")


def searched(page):
    return page.locator(".pagetitle b").first


def test_pasted_ir_is_searched_for_and_survives_back_and_reload(page, site):
    pasted = "%n = xor i32 %x, -1\n%r = and i32 %n, %y"
    page.goto(site)
    page.click("#paste summary")
    page.fill("#like", pasted)
    expect(page.locator("a.s .l")).to_have_text(["2", "3"])
    page.locator("a.s").last.click()
    expect(page).to_have_url(re.compile(r"/xref/proj/not.ll\?like=.*#3"))
    page.go_back()
    for _ in ("Back", "reload"):
        expect(page.locator("#like")).to_be_visible()
        expect(page.locator("#like")).to_have_value(pasted)
        expect(page.locator(".bindings")).to_contain_text("%x = %a")
        page.reload()


def test_typing_then_the_keyboard_opens_a_hit_and_back_returns(page, site):
    page.goto(site)
    page.keyboard.type("socket_o")
    expect(searched(page)).to_have_text("full:socket_o*")
    expect(page.get_by_role("option", name="socket_open")).to_be_visible()
    page.keyboard.press("Tab")
    expect(searched(page)).to_have_text("full:socket_open")
    expect(names(page).first).to_have_text("net.c")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("x")
    expect(page.locator(".hit").first.locator("a.s .l")).to_have_text(["1", "2", "3", "4", "5", "6"])
    page.keyboard.type("jk")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{site}/xref/proj/src/net.c?full=socket_open#3")
    page.go_back()
    expect(page.locator("#full")).to_have_value("socket_open")
    expect(names(page)).to_have_count(4)
    for _ in ("Back", "reload"):
        expect(page.locator(".hit").first.locator("a.s")).to_have_count(6)
        expect(page.locator("a.s:focus .l")).to_have_text("3")
        page.reload()


def test_typing_rewrites_the_history_and_a_pause_adds_to_it(page, site):
    page.clock.install()
    page.goto(site)
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    for text, then_ms in (("one", 0), ("two", 5000), ("elsewhere", 0)):
        page.fill("#full", text)
        page.clock.run_for(100)
        expect(page).to_have_url(re.compile(f"full={text}"))
        page.clock.run_for(then_ms)
    page.go_back()
    expect(searched(page)).to_have_text("full:two")
    expect(page.locator("#full")).to_have_value("two")
    page.go_back()
    expect(page.locator(".examples")).to_be_visible()
    page.go_forward()
    expect(searched(page)).to_have_text("full:two")
    page.reload()  # One hit, which must not redirect now.
    expect(names(page)).to_have_text(["net.c"])


def test_back_and_next_keep_the_order_of_their_own_page(page, site):
    page.goto(f"{site}/search?full=plenty")
    seen = names(page).all_text_contents()
    page.get_by_role("link", name="Next").click()
    page.locator(".sorts a", has_text="Path").click()
    expect(page.locator(".pagetitle")).to_contain_text("sorted by path")
    page.go_back()
    for first in range(26, 207, 25):
        expect(page.locator(".pagetitle")).to_contain_text(re.compile(rf"Results\s+{first} .* sorted by relevance"))
        seen += names(page).all_text_contents()
        page.wait_for_load_state()
        page.keyboard.press("]")
    assert len(set(seen)) == len(seen) == 206


def test_back_from_a_search_typed_later_returns_to_the_same_height(page, site):
    page.goto(f"{site}/search?full=plenty")
    page.evaluate("scrollTo(0, 700)")
    page.keyboard.press("/")
    page.keyboard.type("socket_close")
    expect(searched(page)).to_have_text("full:socket_close")
    page.go_back()
    expect(names(page)).to_have_count(25)
    expect(page.locator(".hit").nth(15)).to_be_in_viewport()
    assert page.evaluate("scrollY") == 700


def test_more_context_keeps_the_focused_hit_in_view(page, app_of, serve):
    page.goto(serve(app_of({"a.txt": ("needle\n" + "hay\n" * 9) * 10})) + "/search?full=needle&xrd=1")
    page.locator("a.s").last.focus()
    page.keyboard.press("x")
    expect(page.locator("a.s")).to_have_count(67)
    expect(page.locator("a.s:focus")).to_be_in_viewport()


def test_the_finder_reaches_another_project_from_a_project_s_page(page, site):
    page.goto(f"{site}/xref/proj/")
    page.keyboard.press("t")
    page.keyboard.type("other o.txt")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{site}/xref/other/o.txt")


def test_the_pager_follows_the_finished_count(page, site):
    page.goto(site)
    page.get_by_label("Regex").check()
    page.fill("#full", "plent.")
    expect(page.locator("#total")).to_have_text("206")
    expect(page.locator("#page-numbers > *")).to_have_text(["1", "2", "3", "4", "…", "9"])
    page.get_by_role("link", name="9", exact=True).click()
    expect(names(page)).to_have_count(6)


def test_a_search_during_the_first_build_refreshes(page, serve, tmp_path):
    (tmp_path / "state").mkdir()
    state = ServerState(str(tmp_path / "state"), has_indexer=True)
    app = create_app(tmp_path / "index", state=state)
    page.goto(serve(app) + "/search?full=early&project=proj")
    expect(page.locator("#results")).to_contain_text("Indexing has not finished")
    index = Index(tmp_path / "index")
    index.update(*(write_tree(tmp_path / name, {f"{name}.txt": "early"}) for name in ("proj", "other")), workers=0)
    expect(names(page)).to_have_text(["proj.txt"])
    page.keyboard.press("j")
    state.report_idle()
    expect(page.locator("#results")).not_to_contain_text("Indexing has not finished")
    expect(page.locator("a.s")).to_be_focused()


def test_tab_leaves_an_advanced_box_as_it_is(page, site):
    page.goto(f"{site}/?si=type")
    page.keyboard.type("c")
    expect(page.get_by_role("option", name="cpp")).to_be_visible()
    page.keyboard.press("Tab")
    expect(page.locator("#project")).to_be_focused()
    expect(page.locator("#type")).to_have_value("c")


def test_an_early_tab_completes_all_that_was_typed(page, site):
    page.goto(site)
    page.keyboard.type("socket_")
    expect(page.get_by_role("option", name="socket_open")).to_be_visible()
    held = []
    page.route("**/api/complete?q=socket_c&*", lambda route: held.append(route))
    with page.expect_request("**/api/complete?q=socket_c&*"):
        page.keyboard.type("c")
    page.keyboard.press("Tab")
    expect(page.locator("#full")).to_have_value("socket_c")
    held[0].continue_()
    expect(page.locator("#full")).to_have_value("socket_close")


def test_a_late_reply_is_dropped_and_a_failure_is_told(page, site, console_errors):
    held = []
    page.route("**/part/results?full=four*", lambda route: held.append(route))
    page.goto(f"{site}/search?full=one&xrd=1")
    with page.expect_request("**/part/results?full=four*"):
        page.fill("#full", "four")
    expect(searched(page)).to_have_text("full:one")
    with page.expect_event("requestfailed", lambda request: "results?full=four" in request.url):
        page.fill("#full", "two")
    expect(searched(page)).to_have_text("full:two")
    page.route("**/part/results*", lambda route: route.abort())
    page.fill("#full", "one")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    console_errors[:] = [error for error in console_errors if "ERR_FAILED" not in error]


def test_switches_filters_and_the_advanced_form(page, site):
    page.goto(site)
    page.get_by_label("Regex").check()
    page.fill("#full", "socket_(")
    expect(page.locator(".fault u")).to_be_visible()
    page.fill("#full", "socket_(open)")
    expect(names(page)).to_have_count(4)
    page.locator("#filters a", has_text="src").click()
    expect(names(page)).to_have_text(["net.c", "use.c"])
    page.get_by_text("Advanced").click()
    page.get_by_label("Definition").fill("ru")
    page.get_by_role("option", name="run").click()
    expect(names(page)).to_have_text(["use.c"])
    page.get_by_label("Definition").fill("")
    expect(names(page)).to_have_count(2)
    page.locator(".chip").click()
    expect(names(page)).to_have_count(4)
    page.select_option("#project", "other")
    expect(names(page)).to_have_text(["o.txt"])
    page.select_option("#project", [])
    expect(names(page)).to_have_count(4)


def test_markup_and_odd_names_stay_text(page, site):
    page.goto(site)
    page.get_by_label("Exact").check()
    page.fill("#full", MARKUP)
    expect(page.locator("a.s b")).to_have_text([MARKUP] * len(ODD_NAMES))
    assert sorted(names(page).all_text_contents()) == sorted(ODD_NAMES)
    assert page.locator("main img").count() == 0
    for address in page.locator("a.s").evaluate_all("links => links.map((link) => link.href)"):
        assert "peculiar" in page.request.get(address).text()
    page.locator("#full").blur()
    for number, text in enumerate(["c?d%", "<img", "😀", "line feed"]):
        page.keyboard.press("t")
        page.get_by_role("combobox", name="Go to a file").fill(text)
        page.keyboard.press("Enter")
        expect(page.locator("#src")).to_contain_text(f"peculiar{number}")
        page.wait_for_load_state()


def test_a_file_page_searches_its_directory(page, site):
    page.goto(f"{site}/xref/proj/src/use.c")
    page.get_by_label("Only in this directory").check()
    page.keyboard.press("/")
    page.keyboard.type("socket_")
    expect(page.get_by_role("option")).to_have_count(2)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(names(page)).to_have_text(["net.c", "use.c"])


def test_single_letter_keys_can_be_turned_off(page, site):
    page.goto(f"{site}/search?full=socket_open")
    page.keyboard.press("?")
    expect(page.locator("#key-list")).to_contain_text("Next hit")
    page.get_by_label("Use single-letter keys").uncheck()
    page.reload()
    page.keyboard.type("tj")
    assert page.evaluate("document.activeElement.tagName") == "BODY"
    page.keyboard.press("ArrowDown")
    expect(page.locator("a.s").first).to_be_focused()


def test_works_without_scripts_and_fits_a_phone(browser, site):
    with browser.new_context(java_script_enabled=False, viewport={"width": 360, "height": 700}) as context:
        page = context.new_page()
        page.goto(site)
        page.fill("#full", "socket_open")
        page.get_by_text("Advanced").click()
        page.get_by_label("File Path").fill("src")
        page.keyboard.press("Enter")
        expect(names(page)).to_have_text(["net.c", "use.c"])
        page.locator("#open-finder").click()
        page.get_by_label("Parts of a path").fill("notes")
        page.keyboard.press("Enter")
        expect(page.locator("#found-files a")).to_have_text(["doc/notes.md proj"])
        for address in ("/", "/help", "/find", "/search?full=img&path=odd", "/more/proj/src/net.c?full=int"):
            page.goto(site + address)
            assert page.evaluate("document.documentElement.scrollWidth") == 360, address
