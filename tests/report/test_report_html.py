"""The page, in a real browser: Chromium, or the Firefox that the variable FALSIFY_FIREFOX names."""

import os
import shutil
from itertools import count
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright
from sample_receipts import FILE, accounted, at, discovered, filled_with, generated, proof, proven, receipt, survivor
from support import CAP, GUARD, NEGATIVE, PLAIN, require

from falsify.model import Edit
from falsify.model.receipt import Counts, Site
from falsify.report import render

FIREFOX = os.environ.get("FALSIFY_FIREFOX")


@pytest.fixture(scope="module")
def tab():
    """One tab for all the tests, since each new one starts a process."""
    require(FIREFOX or "chromium")
    with sync_playwright() as playwright:
        if FIREFOX:
            reloads_on_back = {"browser.sessionhistory.max_total_viewers": 0}  # as Chromium does here
            browser = playwright.firefox.launch(
                channel="moz-firefox", executable_path=shutil.which(FIREFOX), firefox_user_prefs=reloads_on_back
            )
        else:
            sandbox = os.geteuid() != 0
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), chromium_sandbox=sandbox)
        page, troubles = browser.new_page(), []
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("console", lambda message: troubles.append(message.text))
        page.on("request", lambda request: request.is_navigation_request() or troubles.append(request.url))
        yield page, troubles


@pytest.fixture
def visit(tab, tmp_path):
    """Open a receipt's page. It may raise no error, and ask for no other file."""
    page, troubles = tab
    troubles.clear()
    page.set_viewport_size({"width": 1400, "height": 900})
    paths = (tmp_path / f"{number}.html" for number in count())

    def visit(made, fragment=""):
        path = next(paths)
        path.write_text(made if isinstance(made, str) else render(made, "html"), encoding="utf-8")
        page.goto(path.as_uri() + fragment)
        return page

    yield visit
    assert troubles == []


def listed(page):
    return page.locator(".results li:visible .badge").all_inner_texts()


def marks(page):
    return page.locator(".line > b").evaluate_all("marks => marks.map(mark => mark.title)")


def matrix(page):
    cells = "row => [row.querySelector('code').textContent, [...row.querySelectorAll('.cell')].map(cell => cell.title)]"
    return dict(page.locator("#matrix tbody tr").evaluate_all(f"rows => rows.map({cells})"))


def test_a_real_run(visit, shop):
    done = shop.spec(GUARD, CAP).run("check", "--format", "html")
    assert (done.status, shop.run("report", "--format", "html").out) == (1, done.out)
    page = visit(done.out)
    assert listed(page) == ["✗ survived", "✓ proved"]
    assert marks(page) == ["not judged", "pinned", "pinned", "unpinned", "unpinned", "not judged"]
    assert matrix(page) == {
        "test_negative": ["failed, and no other test did", "passed"],
        "test_plain": ["passed", "passed"],
    }
    page.locator(".line.pinned > code").first.click()
    for fact in ("-    if qty < 0:", "assert -5 == 0", "1 failed, 1 passed", "falsify check guard"):
        expect(page.locator("#panel")).to_contain_text(fact)


def chosen(page):
    """The id in the panel, after checking that the list marks the same result."""
    name = page.inner_text("#panel .id")
    expect(page.locator(".results a[aria-current]")).to_have_attribute("href", f"#m={name}")
    return name


def test_the_account_is_shown_on_the_change_with_each_input_and_suggested_test(visit):
    page = visit(accounted())
    assert listed(page) == ["✗ unpinned", "✗ cannot fail", "✓ proved", "✓ can fail"]
    assert marks(page) == ["", "", "pinned", "pinned", "unpinned", "unpinned", "", "test", "test"]
    assert page.locator(".line.removed > code").text_content().strip() == "qty = abs(qty)"
    expect(page.locator(".note.pinned")).to_contain_text("Pinned by test_negative")
    expect(page.locator(".note.noted")).to_contain_text("code that nothing calls")
    expect(page.locator(".note.not-judged")).to_contain_text("It is configuration.")
    for part in (".note.unpinned", "#panel"):
        expect(page.locator(part)).to_contain_text("total(5, 100) then gives 500, not 495")
        expect(page.locator(part)).to_contain_text("assert total(5, 100) == 495")
    expect(page.locator("#panel")).to_contain_text("Falsify-Accept: cap REASON")
    expect(page.locator("#suggested .diff")).to_contain_text("+def test_total():")
    assert page.locator(".file").last.inner_text().startswith("setup.cfg")
    assert list(matrix(page)) == ["test_negative", "test_idle"]


def test_filters_that_take_two_lines_do_not_cover_the_panel(visit):
    page = visit(accounted())
    page.set_viewport_size({"width": 1090, "height": 500})
    page.locator("#matrix").scroll_into_view_if_needed()
    page.wait_for_function("() => panel.getBoundingClientRect().top > filters.getBoundingClientRect().bottom")
    assert page.locator("#filters").bounding_box()["height"] > 70


def test_a_receipt_with_no_account_is_marked_from_its_rows(visit):
    assert marks(visit(proven())) == ["", "", "pinned", "pinned", "unpinned", "unpinned", ""]


def test_a_test_leads_to_its_break_or_to_its_code(visit):
    page = visit(accounted())
    page.locator(".results a", has_text="can fail").click()
    page.locator("#panel a").click()
    assert chosen(page) == "guard"
    page.locator(".results a", has_text="cannot fail").click()
    page.click("#panel .locate")
    expect(page.locator(".line:has(a:focus)")).to_contain_text("def test_idle():")


def test_a_caught_stub_does_not_pin_each_line(visit):
    stub = proof(edits=(Edit("stub", ("None",), FILE, "total"),), sites=(Site(FILE, 2, 5, 6, 23, "return None"),))
    assert marks(visit(receipt(stub))).count("pinned") == 1


def test_a_test_that_did_not_run_has_not_passed(visit):
    stopped = generated(proof(counts=Counts(failed=1, passed=1)))
    page = visit(discovered(stopped, generated(survivor()), generated(survivor("other"), suite_key="")))
    assert matrix(page) == {
        "test_negative": ["failed", "passed", "not run"],
        "test_idle": ["not run", "passed", "not run"],
        "test_plain": ["not run", "passed", "not run"],
    }
    assert page.locator("#matrix .total").all_text_contents() == ["1", "unknown", "unknown"]
    page = visit(discovered(generated(proof()), generated(survivor())))
    page.select_option("#matrix-view", "never")
    assert list(matrix(page)) == ["test_idle", "test_plain"]


def test_the_matrix_tells_namesakes_apart_and_stars_only_a_single_test(visit):
    cases, namesake = [f"{NEGATIVE}[1]", f"{NEGATIVE}[2]"], "tests/test_other.py::test_plain"
    suites = {"all": [*cases, PLAIN, namesake]}
    page = visit(receipt(proof(failed=cases, suite_key="all"), suites=suites, cases=dict.fromkeys(cases, NEGATIVE)))
    assert matrix(page) == {
        "test_negative[1]": ["failed"],
        "test_negative[2]": ["failed"],
        PLAIN: ["passed"],
        namesake: ["passed"],
    }


def test_a_fix_is_followed_by_the_lines_that_it_introduces(visit):
    row = survivor(verdict="wrong-test", fix="Declare this:", excerpt='falsifier = "x"', diff=proof().diff)
    page = visit(receipt(row))
    expect(page.locator("#panel p:has-text('Declare this:') + pre")).to_have_text('falsifier = "x"')
    assert "Declare this:" not in page.inner_text(".results")


def test_the_filters_and_the_ways_to_clear_them(visit):
    page = visit(discovered())
    everything = listed(page)
    page.keyboard.press("/")
    page.keyboard.type("PRICE replace")
    assert listed(page) == ["✗ survived"]
    page.keyboard.press("Escape")
    assert page.input_value("[name=text]") == ""
    assert listed(page) == everything
    page.check("[value=caught]")
    page.select_option("[name=file]", FILE)
    assert listed(page) == ["✓ caught"]
    assert page.locator(".on-line a:visible").count() == 1
    assert page.inner_text("#shown") == "1 of 7 results"
    page.click("#clear")
    assert listed(page) == everything
    expect(page.locator("#clear")).to_be_hidden()


def test_after_back_from_another_page_the_ticked_boxes_still_filter(visit):
    page = visit(discovered())
    page.check("[value=caught]")
    visit("Another page.")
    page.go_back()
    expect(page.locator("[value=caught]")).to_be_checked()
    expect(page.locator(".results li:visible")).to_have_count(1)


def test_the_filter_finds_code_and_functions_and_counts_what_it_lists(visit):
    page = visit(discovered())
    for text, matches in (("def total", 6), ("return price", 1), ("dead-2", 1), ("nowhere", 0)):
        page.fill("[name=text]", text)
        assert len(listed(page)) == matches, text
        assert page.inner_text("#shown") == f"{matches} of 7 results"


def test_the_panel_drops_a_result_that_the_filters_exclude(visit):
    page = visit(discovered(), "#m=sum")
    page.check("[value=caught]")
    assert chosen(page) == "guard"
    assert page.url.endswith("#m=guard")
    page.fill("[name=text]", "nowhere")
    expect(page.locator("#details")).to_have_text("No result fits the filters.")


@pytest.mark.parametrize(("keys", "name"), [("", "cap"), ("jjk", "edge")])
@pytest.mark.parametrize("way_back", ["Escape", "Back"])
def test_the_way_back_from_the_source_leads_to_the_same_result(visit, keys, name, way_back):
    page = visit(discovered())
    page.keyboard.type(keys + "s")
    expect(page.locator(".on-line a:focus")).to_have_attribute("href", f"#m={name}")
    page.go_back() if way_back == "Back" else page.keyboard.press("Escape")
    expect(page.locator(".results a:focus")).to_have_attribute("href", f"#m={name}")
    assert chosen(page) == name


def test_a_link_to_a_result_that_is_gone_shows_no_other(visit):
    page = visit(discovered(), "#m=gone")
    expect(page.locator("#details")).to_contain_text("no result named gone")
    assert page.locator("[aria-current]").count() == 0


def test_back_forward_and_a_pasted_link_move_the_list_too(visit):
    page = visit(discovered(*(generated(survivor(f"m{n}")) for n in range(60)), generated(proof())), "#m=m1")
    page.check("[value=caught]")
    page.evaluate("location.hash = '#m=m59'")
    expect(page.locator(".results a[href='#m=m59']")).to_be_in_viewport()
    page.locator(".results a[href='#m=m2']").click()
    for move, name in ((page.go_back, "m59"), (page.go_forward, "m2")):
        move()
        expect(page.locator(f".results a[href='#m={name}']")).to_be_in_viewport()
        assert chosen(page) == name


def test_a_long_report_is_shown_a_page_at_a_time(visit):
    rows = [generated(survivor(f"m{n}", **at(n % 6 + 1, f"old_{n}", "new"))) for n in range(300)]
    rows.append(generated(proof("elsewhere", sites=(Site("other.py", 1, 1, 1, 2, ""),))))
    page = visit(discovered(*rows))
    assert (len(listed(page)), len(matrix(page)["test_plain"]) < 30) == (26, True)
    page.get_by_text("Show more").first.click()
    assert len(listed(page)) == 226
    page.select_option("[name=file]", "other.py")
    assert listed(page) == ["✓ caught"]
    expect(visit(discovered(*rows), "#m=m299").locator(".results a:focus")).to_contain_text("old_299")


def test_the_theme_follows_the_system_until_one_is_chosen_which_then_lasts(visit):
    page = visit(proven())
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    if not FIREFOX:  # whose driver cannot change the system's theme
        page.emulate_media(color_scheme="dark")
        assert page.evaluate(background) != light
    before = page.evaluate(background)
    page.click("#theme")
    page.reload()
    assert page.evaluate(background) != before


def test_a_copy_button_goes_back_to_its_label(visit):
    page = visit(receipt(proof()))
    button = page.locator("#panel .copy")
    button.evaluate("b => new MutationObserver(() => (b.seen ??= b.textContent)).observe(b, {childList: true})")
    button.click()
    page.wait_for_function("b => b.seen", arg=button.element_handle())
    assert button.evaluate("b => b.seen") in ("Copied", "Selected")
    expect(button).to_have_text("Copy", timeout=30_000)


def test_on_a_phone_the_source_is_readable_and_the_matrix_keeps_its_names(visit):
    page = visit(discovered(*(generated(survivor(f"m{n}")) for n in range(20))))
    page.set_viewport_size({"width": 390, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator(".has-results > code").bounding_box()["width"] > 300
    page.locator("#matrix tbody td").last.scroll_into_view_if_needed()
    expect(page.locator("#matrix tbody th code").last).to_be_in_viewport(ratio=0.9)
    page.locator(".results a").first.click()
    expect(page.locator("#panel")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("#panel")).to_be_hidden()


def test_a_chinese_heading_is_turned_as_a_latin_one_is(visit):
    """The headings are set vertically and then turned over, which would leave an upright character on its head."""
    page = visit(receipt(proof("负数", suite_key="all"), suites={"all": [NEGATIVE]}))
    expect(page.locator("#matrix thead a span")).to_have_css("text-orientation", "sideways")


def test_an_empty_run_claims_nothing(visit):
    assert "shows nothing about the tests" in visit(receipt()).inner_text("#findings")


@pytest.mark.parametrize("kind", ["check", "prove", "discover"])
def test_users_text_stays_text(visit, kind):
    text = "</script><!--<script>\"'><u id=x>&amp;{{ 1 }}%41#`<u>`"
    page = visit(filled_with(text, kind), f"#m={quote(text + '!')}")
    assert page.inner_text("#panel .id") == text + "!"
    for link in page.locator(".results a").all():
        link.click()
        expect(link).to_have_attribute("aria-current", "true")
        assert page.locator("u, script").count() == 2
    assert text in page.text_content(".code")
