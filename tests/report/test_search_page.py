"""The report of a search, in a real browser."""

import html
import json
import re
import shutil
import subprocess

import numpy as np
import pytest

from radiocnn_modules.report.search_text import estimate, number
from radiocnn_modules.search.run import Outputs
from tests.searches import quick_search, simulated, written

ODD_NAME = "<img src=x onerror=document.title='run'>$_{{7}}.h5"
# Does what a reader would, and writes down what the page then shows.
READER = """<script>
(async () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const until = async (done) => { while (!done()) await new Promise((wake) => setTimeout(wake)); };
  const caption = () => document.getElementById("event-caption").textContent;
  const column = all("#list th").findIndex((cell) => cell.textContent.startsWith("Zenith"));
  const zeniths = () => all("#list tbody tr").map((row) => parseFloat(row.cells[column].textContent));
  const press = (key) => list.dispatchEvent(new KeyboardEvent("keydown", { key }));
  const seen = {};
  setTimeout(() => console.log("The page hangs"), 120000);
  await until(caption);
  for (const order of ["ascending", "descending"]) {
    all("#list button")[column].click();
    seen[order] = zeniths();
  }
  for (const act of [
    () => all("#list tbody tr[data-index='2']")[0].click(),
    () => press(current.nextSibling ? "ArrowDown" : "ArrowUp"),
  ]) {
    const before = caption();
    act();
    await until(() => caption() !== before);
    seen.caption ??= caption();
    seen.heights ??= all("#event .measured").map((line) => [...line.points].map((point) => point.y));
  }
  await Promise.all(all("img").map((image) => image.decode()));
  seen.figures = all("img").map((image) => image.alt);
  seen.title = document.title;
  seen.text = document.querySelector("header").innerText;
  seen.overflows = document.documentElement.scrollWidth > innerWidth;
  console.log("SEEN " + JSON.stringify(seen) + " END");
})();
</script>"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / ODD_NAME).touch()
    files = [written(folder / "showers.h5", simulated("showers")[:24]), folder / ODD_NAME]
    background = written(folder / "forced.h5", simulated("background")[:12])
    methods = ("station", "cnn", "snr")
    catalogue = quick_search(files, folder / "out", background=background, methods=methods, outputs=Outputs())
    return catalogue, (folder / "out/report.html").read_text()


def test_the_page_needs_no_other_file_and_keeps_text_as_text(report):
    page = report[1]
    assert not re.findall(r"""(?:src|href)=["'](?!data:|#)""", page)
    assert "<img src=x" not in page and ODD_NAME in html.unescape(page)


def test_a_reader_sorts_the_candidates_and_sees_their_traces(report, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        pytest.skip("Chromium is not installed")
    catalogue, page = report
    (tmp_path / "report.html").write_text(page.replace("</body>", f"{READER}</body>"))
    command = [browser, "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND", "--enable-logging=stderr", "--window-size=500,900"]
    command += [f"--user-data-dir={tmp_path}/profile", (tmp_path / "report.html").as_uri()]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            first_message = next(line for line in process.stderr if ":CONSOLE" in line)
        finally:
            process.terminate()
    assert "SEEN" in first_message, first_message
    seen = json.loads(re.search("SEEN (.*) END", first_message)[1])

    zeniths = np.sort(np.ma.masked_invalid(catalogue["zenith"].value).compressed())
    assert seen["ascending"][: len(zeniths)] == pytest.approx(zeniths, abs=0.051)
    assert seen["descending"][: len(zeniths)] == pytest.approx(zeniths[::-1], abs=0.051)
    assert f"event {catalogue['event'][2]} (station)" in seen["caption"]
    measured = simulated("showers").waveforms.traces[catalogue["row"][2]].reshape(6, -1)
    for heights, trace in zip(seen["heights"], measured, strict=True):
        assert np.corrcoef(heights, trace)[0, 1] < -0.95
    assert {int(n) for title in seen["figures"] for n in re.findall(r"Fig. (\d+)", title)} == set(
        range(8, 14)
    )
    assert "Fig. 9: opening angle of guided candidates" in seen["figures"]
    assert f"{(catalogue['method'] == 'cnn').sum()} candidates" in seen["text"] and ODD_NAME in seen["text"]
    assert seen["title"].startswith("Air-shower search") and not seen["overflows"]


def test_numbers_have_two_digits():
    values = 3.3e-7, 0.0799, 3.66, 1234.5, 0, None
    assert [number(value) for value in values] == ["3.3×10⁻⁷", "0.080", "3.7", "1,234", "0", "–"]
    assert estimate({"value": 0, "low": 0, "high": 1.56, "upper_limit": True}) == "<\N{NO-BREAK SPACE}1.6"
