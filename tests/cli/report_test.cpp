#include "cli/stored_runs.hpp"

namespace workbench::test {
namespace {

const std::string hostile = "</script><img src=x onerror=document.title='ran'>/*data*/";

void store_three_runs() {
  const StoredKernel odd = {.name = hostile, .instructions = 25};
  store(1, {.kernels = {{.time_us = 10}, odd, {.name = "gone"}}});
  store(2, {.kernels = {{.time_us = 10}, odd}, .gpu = "GPU-2"});
  store(3, {.kernels = {{.time_us = 12}, odd, {.name = "broken", .verdict = "WRONG", .regs = 30}},
            .gpu = "GPU-2",
            .partial = true});
}

void store_stress_log() {
  write_file("stress_runs/stress_20260101_120000.jsonl",
             R"({"type": "stress_header", "started": "2026-01-01T12:00:00", "device": "gpu"}
{"type": "telemetry", "time_s": 0.0, "temperature_c": 40}
{"pass": 1, "kernel": "add", "status": "PASS"}
{"type": "pass_summary", "pass": 1, "fail_count": 0, "time_s": 0.5}
{"type": "telemetry", "time_s": 1.0, "temperature_c": 61, "throttle_reasons": ["sw_power_cap"]}
{"type": "flip", "time_s": 0.7, "pass": 2, "kernel": "add", "seed": 77, "verdict": "WRONG"}
{"type": "pass_summ)");
}

std::optional<fs::path> find_browser() {
  const auto small = find_program("chromium-headless-shell");
  return small ? small : find_program("chromium");
}

// Opens report.html, runs the body of a function in it, and returns what that returns.
Json in_browser(const std::string& script) {
  write_file("driven.html",
             read_text("report.html") + "<script>const result = (() => {" + script +
                 "})(); document.body.textContent = '@@' + JSON.stringify(result) + '@@'</script>");
  const ProcessResult browser = run_process(
      {{find_browser().value(), "--headless", "--no-sandbox", "--user-data-dir=profile",
        "--window-size=1400,900", "--dump-dom", "file://" + fs::absolute("driven.html").string()}});
  const std::size_t start = browser.out.find("@@") + 2;
  return parse_json(browser.out.substr(start, browser.out.rfind("@@") - start), "the page");
}

TEST(Report, IsOneFileInWhichNamesStayText) {
  store_three_runs();
  store_stress_log();
  const Outcome outcome = run_workbench({"report", "-o", "out/my page.html", "--format", "json"});
  EXPECT_EQ(outcome.json()["runs"].integer(), 3);
  EXPECT_CONTAINS(outcome.err, "1 damaged line");
  const std::string page = read_text("out/my page.html");
  EXPECT_CONTAINS(page, "the reason for broken");
  for (const char* forbidden : {"<img", "<link", "<script src", "https:", "@import"})
    EXPECT_FALSE(contains(page, forbidden)) << forbidden;
}

TEST(Report, NeedsOnlyAStressLog) {
  store_stress_log();
  EXPECT_EQ(run_workbench({"report", "--stress", "stress_runs"}).exit_code, 0);
  EXPECT_CONTAINS(read_text("report.html"), R"("temperature_c": [[0.0, 40.0], [1.0, 61.0]])");
  EXPECT_CONTAINS(run_workbench({"report", "--stress", "report.html"}).err, "not a stress log");
}

TEST(Report, DrawsSortsAndFiltersInABrowser) {
  if (!find_browser()) GTEST_SKIP() << "needs chromium";
  store_three_runs();
  store_stress_log();
  ASSERT_EQ(run_workbench({"report"}).exit_code, 0);
  const Json page = in_browser(R"js(
    const all = (selector) => [...document.querySelectorAll(selector)];
    const names = () => all("#kernels td.name").map((cell) => cell.textContent.slice(0, 3)).join();
    const enter = (id, value, event) => {
      byId(id).value = value;
      byId(id).dispatchEvent(new Event(event));
    };
    const seen = { images: all("img").length, first: names() };
    for (const id of ["summary", "problems", "kernels", "stress"]) seen[id] = byId(id).textContent;
    seen.dividers = all("#verdict-chart .divider")[0].getAttribute("d").split("M").length - 1;
    const lastCell = 190 + 2.5 * 240;
    seen.heatPixel = [...all("canvas")[0].getContext("2d").getImageData(lastCell, 5, 1, 1).data];
    all("#kernels th").find((cell) => cell.textContent === "Instructions").click();
    seen.sorted = names();
    enter("search", "AD", "input");
    seen.filtered = names();
    all("#kernels tbody tr")[0].click();
    seen.intervals = all("#detail .band, #detail .whiskers").length;
    enter("search", "", "input");
    enter("setup", "0", "change");
    seen.oneSetup = names();
    const light = getComputedStyle(document.body).backgroundColor;
    byId("theme").click();
    seen.themeChanges = light !== getComputedStyle(document.body).backgroundColor;
    return seen;)js");

  EXPECT_EQ(page["images"].integer(-1), 0);
  EXPECT_CONTAINS(page["summary"].string(), "1 failed of 3 kernels");
  EXPECT_CONTAINS(page["summary"].string(), "partial");
  EXPECT_CONTAINS(page["problems"].string(), "the reason for broken");
  EXPECT_CONTAINS(page["kernels"].string(), "+20% 12.00");
  EXPECT_CONTAINS(page["stress"].string(), "1 flip");
  EXPECT_CONTAINS(page["stress"].string(), "GPU temperature");
  EXPECT_FALSE(contains(page["stress"].string(), "Power, W")) << "the log has no such field";
  EXPECT_EQ(page["dividers"].integer(), 1);
  EXPECT_GT(page["heatPixel"][0].integer(), 2 * page["heatPixel"][1].integer()) << "it is red";
  EXPECT_EQ(page["first"].string(), "bro,&lt;/s,add");
  EXPECT_EQ(page["sorted"].string(), "&lt;/s,add,bro");
  EXPECT_EQ(page["filtered"].string(), "add");
  EXPECT_EQ(page["intervals"].integer(), 2) << "one for each GPU";
  EXPECT_EQ(page["oneSetup"].string(), "&lt;/s,add,gon");
  EXPECT_TRUE(page["themeChanges"].boolean());
}

}  // namespace
}  // namespace workbench::test
