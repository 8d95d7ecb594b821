#include "artifact/costs.hpp"

#include <algorithm>

#include "artifact/costly_lines.hpp"
#include "artifact/read_record.hpp"

namespace workbench::artifact {
namespace {

constexpr std::pair<std::string_view, double Rates::*> rate_fields[] = {
    {"gb_per_s", &Rates::gb_per_s},
    {"copy_gb_per_s", &Rates::copy_gb_per_s},
    {"gflop_per_s", &Rates::gflop_per_s},
    {"peak_f32_gflop_per_s", &Rates::peak_f32_gflop_per_s}};

u64 large_count(const Json& json) { return std::max<s64>(json.integer(), 0); }

WorkCounts counts_from_json(const Json& json) {
  WorkCounts counts;
  for (const CountField& field : count_fields) counts.*field.member = large_count(json[field.name]);
  return counts;
}

Json with_counts(Json json, const WorkCounts& counts) {
  for (const CountField& field : count_fields)
    if (counts.*field.member != 0) json.set(field.name, counts.*field.member);
  return json;
}

Json place_json(const SourceLine& source) {
  return Json::object({{"file", source.file}, {"line", source.line}, {"text", source.text}});
}

}  // namespace

Json to_json(const Rates& rates) {
  Json json;
  for (const auto& [name, member] : rate_fields) json.set(name, rates.*member);
  return json;
}

Json to_json(const Costs& costs) {
  Json json, pipes = Json::object(), lines = Json::array(), costliest = Json::array();
  for (const CountField& field : count_fields) json.set(field.name, costs.total.*field.member);
  for (const auto& [name, count] : costs.pipes) pipes.set(name, count);
  for (const auto& [source, counts] : costs.lines)
    lines.push(with_counts(place_json(source), counts));
  for (const CostlyLine& line : costliest_lines(costs))
    costliest.push(place_json(line.source).set("kind", line.kind).set("why", line.why));
  json.set("distinct_bytes", costs.distinct_bytes)
      .set("blocks", costs.blocks)
      .set("blocks_counted", costs.blocks_counted)
      .set("sampled", costs.is_sampled())
      .set("margin", with_counts(Json::object(), costs.margin))
      .set("depends_on_order", costs.depends_on_order)
      .set("problem", costs.problem)
      .set("pipes", std::move(pipes));
  if (const auto& occupancy = costs.occupancy)
    json.set("occupancy", Json::object({{"blocks", occupancy->blocks},
                                        {"warps", occupancy->warps},
                                        {"max_warps", occupancy->max_warps},
                                        {"limited_by", occupancy->limited_by}}));
  if (costs.rates) json.set("rates", to_json(*costs.rates));
  return json.set("costliest", std::move(costliest)).set("lines", std::move(lines));
}

std::shared_ptr<const Costs> costs_from_json(const Json& json) {
  if (!json["warp_instructions"].is_number()) return nullptr;
  Costs costs{.problem = json["problem"].string(),
              .total = counts_from_json(json),
              .blocks = large_count(json["blocks"]),
              .blocks_counted = large_count(json["blocks_counted"]),
              .margin = counts_from_json(json["margin"]),
              .distinct_bytes = large_count(json["distinct_bytes"]),
              .depends_on_order = json["depends_on_order"].boolean()};
  for (const auto& [name, count] : json["pipes"].members()) costs.pipes[name] = large_count(count);
  for (const Json& line : json["lines"].items())
    costs.lines.push_back(
        {{line["file"].string(), count_from_json(line["line"]), line["text"].string()},
         counts_from_json(line)});
  if (const Json occupancy = json["occupancy"]; !occupancy.is_null())
    costs.occupancy = {count_from_json(occupancy["blocks"]), count_from_json(occupancy["warps"]),
                       count_from_json(occupancy["max_warps"]), occupancy["limited_by"].string()};
  if (const Json rates = json["rates"]; !rates.is_null()) {
    costs.rates.emplace();
    for (const auto& [name, member] : rate_fields) (*costs.rates).*member = rates[name].number();
  }
  return std::make_shared<Costs>(std::move(costs));
}

}  // namespace workbench::artifact
