"""From an empty history, with Galaxy's defaults: Auto-detect, Auto Build List and no genome build."""

import gzip
import shutil

import pandas as pd
import pyBigWig
import pytest
from galaxy_tools.local.history import add_examples
from galaxy_tools.local.server import USER
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=90_000)


@pytest.fixture
def page(server, history, tmp_path):
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu", *offline])
        page = browser.new_page(viewport={"width": 1300, "height": 950}, base_url=server.url)
        page.set_default_timeout(90_000)
        page.goto("/login/start")
        page.fill("[name=login][type=text]", USER)
        page.fill("[name=password]", server.password)
        page.click("button[name=login]")
        page.wait_for_selector("#current-history-panel")
        page.request.get(f"/history/set_as_current?id={history.id}")
        page.goto("/")
        yield page
        page.screenshot(path=tmp_path / "last.png")


def upload(page, history, files):
    page.click("#activity-upload")
    with page.expect_file_chooser() as chooser:
        page.click("#regular #btn-local")
    chooser.value.set_files(files)
    page.click("#regular #btn-start")
    expect(page.locator("#current-history-panel .content-item[data-state=ok]")).to_have_count(len(files))
    page.click("#regular #btn-close")


def choose(page, field, text):
    field.locator(".multiselect").first.click()
    field.locator(".multiselect__option", has_text=text).first.click()
    page.keyboard.press("Escape")


def field(page, name):
    return page.locator(f"[id='form-element-{name}']")


def run_tool(page, history):
    page.click("#execute")
    expect(page.locator(".donemessagelarge")).to_be_visible()
    history.wait()


def test_three_samples_go_through_the_predict_workflow(page, history, server, galaxy, test_data):
    add_examples(server)
    samples = ["query.DNase", "liver2.DNase", "skin1.DNase"]
    upload(page, history, [test_data / "peaks" / f"{sample}.narrowPeak.gz" for sample in samples])
    page.click(".show-history-content-selectors-btn")
    page.get_by_role("button", name="Select All").click()
    page.locator("[data-description='selected content menu']").click()
    page.get_by_text("Auto Build List").click()
    page.fill("input.collection-name", "My samples")
    page.locator(".wizard-actions .btn-primary, button.create-collection").last.click()
    expect(page.locator("#current-history-panel")).to_contain_text("My samples")

    workflow = galaxy.workflows.get_workflows(name="Predict ChIP-seq peaks from accessibility peaks")[0]
    page.goto(f"/workflows/run?id={workflow['id']}")
    panel = page.locator("[data-label='Reference panel']")
    expect(panel).to_contain_text("(Choose a panel)")
    choose(page, page.locator("[data-label='Targets']"), "CTCF (")
    expect(page.locator("#run-workflow.g-disabled")).to_be_visible()
    choose(page, panel, "Simulated peaks")
    page.click("#run-workflow")
    expect(page.locator("#current-history-panel")).to_contain_text(": report")
    history.wait()

    called = next(item for name, item in history.contents().items() if name.endswith(": peaks"))
    peaks = {sample: history.details(targets["CTCF"]) for sample, targets in history.elements(called).items()}
    assert sorted(dataset["name"] for dataset in peaks.values()) == [
        f"{sample}.narrowPeak: CTCF peaks" for sample in sorted(samples)
    ]
    # A simulated cell has about 500 CTCF peaks.
    assert all(250 < history.text(dataset).count("\n") < 900 for dataset in peaks.values())


def test_a_bedgraph_goes_through_impute(page, history, test_data, tmp_path):
    upload(page, history, [test_data / "signal" / "query.H3K4me3.bedGraph"])
    page.goto("/?tool_id=epicast_ocelot_impute")
    page.get_by_text("Insert Single track").click()
    choose(page, field(page, "track_0|assay"), "H3K4me3")
    expect(field(page, "track_0|dataset")).to_contain_text("query.H3K4me3.bedGraph")
    choose(page, field(page, "panel|installed"), "Simulated signal")
    choose(page, field(page, "mark"), "H3K4me1")
    run_tool(page, history)

    imputed = history.contents()["Ocelot impute on query.H3K4me3.bedGraph (H3K4me1): imputed track"]
    (tmp_path / "imputed").write_bytes(history.download(imputed))
    with (
        pyBigWig.open(str(tmp_path / "imputed")) as ours,
        pyBigWig.open(str(test_data / "signal" / "query.H3K4me1.bigWig")) as true,
    ):
        chrom = next(iter(true.chroms()))
        binned = [file.stats(chrom, nBins=200, exact=True) for file in (ours, true)]
    assert pd.DataFrame(binned, dtype=float).T.corr()[0][1] > 0.4


def test_a_wrong_build_ends_in_advice_on_what_to_click(page, history, test_data, tmp_path):
    text = gzip.decompress((test_data / "peaks" / "query.DNase.narrowPeak.gz").read_bytes()).decode()
    rows = [line.split("\t") for line in text.splitlines()]
    moved = [[chrom, int(start) + 3000, int(end) + 3000, *rest] for chrom, start, end, *rest in rows[:-20]]
    (tmp_path / "other.narrowPeak").write_text("".join("\t".join(map(str, row)) + "\n" for row in moved))
    upload(page, history, [tmp_path / "other.narrowPeak"])
    page.goto("/?tool_id=epicast_epitome_predict")
    expect(field(page, "panel|installed")).to_contain_text("(Choose a panel)")
    choose(page, field(page, "panel|installed"), "Simulated peaks")
    run_tool(page, history)

    report = history.contents()["Epitome predict on other.narrowPeak: report"]
    page.goto(f"/datasets/{report['id']}/error")
    expect(page.locator("#center")).to_contain_text("click the dataset's pencil")
    expect(page.locator("#center")).not_to_contain_text("--liftover")

    history.galaxy.histories.update_dataset(
        history.id, history.contents()["other.narrowPeak"]["id"], genome_build="mm10"
    )
    page.goto("/?tool_id=epicast_epitome_predict")
    expect(field(page, "panel|installed")).to_contain_text("(None)")
    expect(field(page, "panel|installed")).to_contain_text("click the dataset's pencil")
    expect(page.locator("#execute").first).to_be_disabled()
