#include "report/page.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/embedded.hpp"
#include "base/version.hpp"
#include "report/page_data.hpp"

namespace workbench::report {

std::span<const EmbeddedFile> page_files();

namespace {

std::string files_ending(std::string_view extension) {
  std::string text;
  for (const auto& file : page_files())
    if (file.name.ends_with(extension)) text += file.text;
  return text;
}

// With no '<', no text in the data can end the script element that holds it.
std::string inert(std::string_view json) {
  std::string text;
  text.reserve(json.size());
  for (const char letter : json) {
    if (letter == '<')
      text += "\\u003c";
    else
      text += letter;
  }
  return text;
}

Json stress_json(const artifact::StressLog& log) {
  Json channels = Json::object(), throttles = Json::object();
  for (const auto& [field, samples] : log.channels) {
    Json points = Json::array();
    for (const auto& sample : samples) points.push(std::vector{sample.time_s, sample.value});
    channels.set(field, std::move(points));
  }
  for (const auto& [reason, count] : log.throttle_reasons) throttles.set(reason, count);
  std::vector<Json> flips = log.flips;
  for (Json& flip : flips)  // JavaScript would round a seed above 2^53
    if (flip["seed"].is_number()) flip.set("seed", flip["seed"].dump_line());
  return Json::object({{"file", log.path.filename().string()},
                       {"header", log.header},
                       {"passes", log.passes},
                       {"duration", log.duration_s},
                       {"flipCount", log.flip_count},
                       {"flips", flips},
                       {"throttles", throttles},
                       {"channels", channels}});
}

}  // namespace

Page make_page(const std::optional<artifact::RunFiles>& stored,
               const std::optional<artifact::StressLog>& stress) {
  PageData runs;
  if (stored) {
    visit_oldest_first(*stored, [&](artifact::Artifact& run) { runs.add(std::move(run)); });
    if (runs.size() == 0) fail_no_match(*stored);
  }
  const std::string data =
      fmt::format(R"({{"version":{},"stress":{},"history":{}}})", Json(version()).dump_line(),
                  (stress ? stress_json(*stress) : Json()).dump_line(), runs.json_text());

  std::string html = files_ending(".html");
  const auto fill = [&](std::string_view slot, const std::string& content) {
    html.replace(html.find(slot), slot.size(), content);
  };
  fill("/*style*/", files_ending(".css"));
  fill("/*script*/", files_ending(".js"));
  fill("/*data*/", inert(data));  // last, since users' text could hold the name of a slot
  return {std::move(html), runs.size()};
}

}  // namespace workbench::report
