"""The page that `rabench explain` writes."""

import re

import pytest
from playwright.sync_api import expect

# Each spills, and has schedules that differ.
TARGETS = {"bifrost": ("a.bir", 24), "a630": ("a.ir3", 32), "tgl": ("a.brw", 32)}
# What a spill and a fill are in each machine's final listing.
ACCESSES = {"bifrost": ("STORE", "LOAD"), "a630": ("stp", "ldp"), "tgl": ("send", "send")}
EACH_TARGET = pytest.mark.parametrize("target", TARGETS)


@pytest.fixture(scope="module")
def pages(rabench, tmp_path_factory):
    """A page for each target, beside its shader."""
    written = {}
    for target, (name, registers) in TARGETS.items():
        shader = tmp_path_factory.mktemp(target) / name
        shader.write_text(rabench("generate", "-t", target, "--instructions", 150, "--pressure", 44))
        written[target] = shader.with_name("page.html")
        rabench("explain", shader, "-t", target, "-r", registers, "-a", "lcra-classic,lcra", "-o", written[target])
    return written


def spilled_value(page):
    """The link of the first allocator's dearest spilled value."""
    return page.locator("figure", has_text="Spilled values").first.locator("a[data-value]").first


def is_in_view(line):
    """Whether neither its pane nor the window hides it."""
    return line.evaluate(
        """line => {
            const { left, top, height } = line.getBoundingClientRect();
            return document.elementFromPoint(left + 8, top + height / 2) === line;
        }"""
    )


@EACH_TARGET
def test_a_click_on_a_spilled_value_leads_through_its_spills_and_fills(visit, pages, target):
    page = visit(pages[target])
    link = spilled_value(page)
    name = link.inner_text()
    link.click()
    current, status = page.locator(".program .current"), page.locator("output")
    expect(status).to_contain_text(f"{name}: definition")
    assert is_in_view(current)
    for kind, opcode in zip(["spill", "fill"], ACCESSES[target]):
        page.get_by_role("button", name=re.compile(rf"\d+ {kind}s? in A")).click()
        expect(status).to_contain_text(f"{name}: {kind} in A")
        expect(current).to_contain_text(name)
        code = page.locator(".listings .lines").first.locator(".current").last
        expect(code).to_contain_text(opcode)
        assert is_in_view(current) and is_in_view(code)


def test_the_keyboard_alone_visits_every_line_that_names_a_value(visit, pages):
    page = visit(pages["bifrost"])
    name = spilled_value(page).inner_text()
    naming = re.compile(re.escape(name) + r"(?!\d)")
    lines = [line for line in page.locator(".program p").all_text_contents() if naming.search(line)]
    page.get_by_label("Follow").focus()
    page.keyboard.type(name)
    page.keyboard.press("Enter")
    current, visited = page.locator(".program .current"), []
    for _ in lines:
        visited.append(current.text_content())
        page.keyboard.press("n")
    assert len(lines) > 3 and sorted(visited) == sorted(lines)
    assert current.text_content() == visited[0]
    page.keyboard.press("p")
    assert current.text_content() == visited[-1]
    page.keyboard.press("Escape")
    expect(page.locator(".hit, .current")).to_have_count(0)

    spilled_value(page).press("Enter")
    page.keyboard.press("n")
    assert current.text_content() == visited[1]


def test_a_name_that_no_value_has_is_refused(visit, pages):
    page = visit(pages["bifrost"])
    page.get_by_label("Follow").fill("<b>np")
    page.keyboard.press("Enter")
    expect(page.locator("output")).to_have_text("There is no value <b>np.")


def test_a_line_of_the_final_listing_leads_back_to_the_program(visit, pages):
    page = visit(pages["a630"])
    page.locator(".listings p", has_text="ldp").first.click()
    current = page.locator(".program .current")
    expect(current).to_contain_text("fill")
    assert is_in_view(current)
    assert page.locator(".bars .hit").count() > 0


def test_a_cause_leads_to_its_instructions(visit, rabench, tmp_path):
    text = rabench("explain", "a630/water.fs.ir3", "-t", "a630", "-a", "lcra-classic,lcra", "-o", tmp_path / "a.html")
    page = visit(tmp_path / "a.html")
    cause = page.locator("p", has_text="overwrites the register").first
    assert cause.text_content() in text
    link = cause.get_by_role("link", name=re.compile(r"^inst\d+$")).first
    link.click()
    assert page.locator(".program .current").text_content().split()[0] == link.inner_text().removeprefix("inst")


@EACH_TARGET
@pytest.mark.parametrize("width", [420, 1024])
def test_nothing_is_cut_off(visit, pages, target, width):
    page = visit(pages[target], width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    edges = "all => all.map(it => it.getBoundingClientRect()).map(it => [it.left, it.right])"
    plots = page.locator(".plot, .plot text").evaluate_all(edges)
    assert plots and all(left >= 0 and right <= width for left, right in plots)
    ends = page.locator(".program p").evaluate_all(
        """lines => lines.map(line => {
            const range = document.createRange();
            range.selectNodeContents(line);
            return range.getBoundingClientRect().right;
        })"""
    )
    assert sum(end > width for end in ends) <= (0 if width == 420 else len(ends) / 10)
    # Without the picture, the longest lines wrap.
    page.get_by_label("Picture").uncheck()
    assert page.locator(".program").evaluate("pane => pane.scrollWidth <= pane.clientWidth")


@pytest.mark.parametrize("width", [340, 380, 420])
def test_no_line_breaks_within_a_name(visit, pages, width):
    broken = visit(pages["bifrost"], width).evaluate(
        """() => {
            const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), lines = [];
            while (texts.nextNode()) {
                for (const { index, 0: name } of texts.currentNode.data.matchAll(/lcra-classic/g)) {
                    const range = new Range();
                    range.setStart(texts.currentNode, index);
                    range.setEnd(texts.currentNode, index + name.length);
                    lines.push(range.getClientRects().length);
                }
            }
            return lines.map(count => count > 1);
        }"""
    )
    assert len(broken) > 5 and not any(broken)


def test_the_picture_and_the_lines_have_the_same_rows(visit, pages):
    page = visit(pages["bifrost"])
    picture, lines = page.locator(".picture").bounding_box(), page.locator(".program .lines").bounding_box()
    last = page.locator(".program p").last.bounding_box()
    assert picture["y"] == lines["y"]
    assert picture["y"] + picture["height"] == pytest.approx(last["y"] + last["height"])


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_colours_follow_the_system(visit, pages, scheme):
    page = visit(pages["bifrost"], scheme=scheme)
    spilled_value(page).click()

    def is_light(selector, part):
        colour = page.locator(selector).first.evaluate(f"it => getComputedStyle(it).{part}")
        return sum(map(int, re.findall(r"\d+", colour)[:3])) > 3 * 128

    for selector in ["body", "th", ".ruler", ".listings .lines", ".current"]:
        assert is_light(selector, "backgroundColor") == (scheme == "light"), selector
    for selector, part in [("body", "color"), (".plot text", "fill"), (".lines .fill", "color")]:
        assert is_light(selector, part) == (scheme == "dark"), selector


def test_only_a_page_of_a_report_links_back(visit, rabench, pages, tmp_path):
    expect(visit(pages["bifrost"]).get_by_role("link", name="Back to the report")).to_have_count(0)
    rabench("bench", pages["bifrost"].with_name("a.bir"), "-a", "lcra", "-r", 24, "-o", tmp_path)
    page = visit(next(tmp_path.glob("explain/*/*.html")))
    page.get_by_role("link", name="Back to the report").click()
    expect(page).to_have_url((tmp_path / "index.html").as_uri())
