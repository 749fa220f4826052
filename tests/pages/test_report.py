"""The pages of `bench`, as a user meets them."""

import csv
import re
from urllib.parse import unquote, urlparse

import pytest
from playwright.sync_api import expect


@pytest.fixture(scope="module")
def folder(rabench, tmp_path_factory):
    out = tmp_path_factory.mktemp("bench")
    rabench("bench", "-a", "lcra,ssa", "--repeat", 2, "--explain", 1, "--out", out)
    return out


@pytest.fixture(scope="module", params=["bifrost", "a630", "tgl"])
def report(request, rabench, tmp_path_factory):
    out = tmp_path_factory.mktemp(request.param)
    rabench("bench", "-t", request.param, "-a", "lcra,ssa", "--explain", 0, "--out", out)
    return out / "index.html"


def results(folder, allocator, metric):
    with open(folder / f"{allocator}.csv", encoding="utf-8") as file:
        return {f"{row['shader']} {row['stage']}": float(row[metric]) for row in csv.DictReader(file)}


def listed(page):
    """Each name in the table of all shaders, with the baseline's value."""
    rows = page.locator("#all tbody tr")
    return dict(rows.evaluate_all("rows => rows.map(row => [0, 1].map(at => row.cells[at].textContent))"))


def test_after_back_the_table_agrees_with_its_controls(visit, folder):
    page = visit(folder / "index.html")
    page.select_option("#metric", label="tuples")
    page.fill("#filter", "post/*")
    page.get_by_role("button", name="lcra-classic").click()
    before = listed(page)
    tuples = results(folder, "lcra-classic", "tuples")
    assert before == {name: f"{count:.0f}" for name, count in tuples.items() if name.startswith("post/")}
    page.locator(".extremes a").first.click()
    page.wait_for_url("**/explain/**")
    page.go_back()
    expect(page.locator("#shown")).to_have_text("tuples, for each shader.")
    expect(page.locator("#metric")).to_have_value("tuples")
    expect(page.locator("#filter")).to_have_value("post/*")
    assert list(listed(page).items()) == list(before.items())


def test_the_filter_takes_words_and_patterns(visit, folder):
    page = visit(folder / "index.html")
    names = results(folder, "lcra", "inst")
    for text, pattern in [("*.vert", r"\.vert "), ("FXAA frag", "fxaa"), ("p?st/t*", "^post/t"), ("ost/*", "^ost"), ("(*", r"\(")]:
        page.fill("#filter", text)
        assert set(listed(page)) == {name for name in names if re.search(pattern, name)}


def test_values_are_rounded_and_times_are_in_milliseconds(visit, folder):
    page = visit(folder / "index.html")
    for label, metric, unit in [("cycles", "cycles", 1), ("allocate (ms)", "allocate_ns", 1e6)]:
        page.select_option("#metric", label=label)
        values = results(folder, "lcra-classic", metric)
        for name, text in listed(page).items():
            assert re.fullmatch(r"\d+\.\d{2,3}", text)
            assert float(text) == pytest.approx(values[name] / unit, abs=0.0051)


def test_every_metric_that_hurts_has_a_list(visit, folder):
    captions = visit(folder / "index.html").locator("#against-1 .extremes figcaption").all_text_contents()
    for metric in ["tuples", "clauses", "registers", "quadwords"]:
        before, after = (results(folder, allocator, metric) for allocator in ["lcra-classic", "lcra"])
        hurt = sum(after[name] > before[name] for name in before)
        assert (f"Worst for {metric}: {min(hurt, 10)} of {hurt}" in captions) == (hurt > 0)


def test_the_shaders_that_charts_name_have_pages_that_lead_back(visit, folder):
    page = visit(folder / "index.html")
    named = re.findall(r"Most (?:hurt|helped): (.*)", (folder / "lcra-vs-lcra-classic.shaders.svg").read_text("utf-8"))
    links = page.locator("#against-1 .extremes a").all_text_contents()
    assert named
    for name in named:
        assert any(re.fullmatch(re.escape(name).replace("…", ".*"), link) for link in links), name
    for link in page.locator("a").evaluate_all("links => links.map(link => link.href)"):
        assert (folder / unquote(urlparse(link).path)).is_file()
    page.locator("#all tbody td a").first.click()
    page.locator("a[href='../../index.html']").first.click()
    expect(page.locator("#best")).to_be_visible()


def test_the_verdicts_come_best_first(visit, folder):
    totals = {name: sum(results(folder, name, "runtime").values()) for name in ["lcra", "ssa"]}
    sentences = visit(folder / "index.html").locator(".verdict h2").all_text_contents()
    assert [sentence.split()[0] for sentence in sentences] == sorted(totals, key=totals.get)


def test_a_warning_shows_its_flags_as_code(visit, rabench, tmp_path):
    files = [tmp_path / name for name in ["a.json", "b.json", "page.html"]]
    rabench("run", "--filter", "post/*", "-o", files[0])
    rabench("run", "--filter", "post/*", "--no-opt", "-o", files[1])
    rabench("report", files[0], files[1], "-o", files[2])
    page = visit(files[2])
    expect(page.locator(".warning code")).to_have_text("--no-opt")
    assert "`" not in page.inner_text("body")


@pytest.mark.parametrize("width", [400, 1024, 1600])
def test_charts_are_whole_and_legible_at_any_width(visit, report, width):
    page = visit(report, width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    charts = page.locator(".panels svg:visible").evaluate_all("""all => all.map(svg => {
        const box = svg.getBoundingClientRect();
        const texts = [...svg.querySelectorAll("text")].filter(text => text.textContent.trim());
        const outside = texts.filter(text => {
            const own = text.getBoundingClientRect();
            return own.left < box.left - 1 || own.right > box.right + 1;
        });
        return [box.right, box.width / svg.viewBox.baseVal.width, outside.map(text => text.textContent)];
    })""")
    assert charts
    for right, scale, outside in charts:
        assert right <= width and scale >= 0.78 and not outside


def luminance(colour):
    channels = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_stands_out_from_the_paper(visit, report, scheme):
    page = visit(report, scheme=scheme)
    paper = luminance(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert (paper < 0.5) == (scheme == "dark")
    inks = page.evaluate("""[...new Set([...document.querySelectorAll("td, th, span, a, figcaption, text")]
        .map(it => getComputedStyle(it)[it.tagName === "text" ? "fill" : "color"]))]""")
    for ink in inks:
        darker, lighter = sorted([luminance(ink), paper])
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, ink
