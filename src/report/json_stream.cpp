#include "report/json_stream.hpp"
#include "base/terminal.hpp"

#include <fmt/core.h>

#include <utility>

namespace workbench::report {

JsonStream::JsonStream(std::string_view file, std::string_view list)
    : JsonStream(list, std::vector<Json::Member>{{"file", file}}) {}

JsonStream::JsonStream(std::string_view list, const std::vector<Json::Member>& head)
    : opening_("{") {
  for (const auto& [key, value] : head)
    opening_ += fmt::format("\n  \"{}\": {},", key, value.dump_line());
  opening_ += fmt::format("\n  \"{}\": [", list);
}

void JsonStream::add(std::string_view item) {
  say("{}\n    {}", opening_.empty() ? "," : std::exchange(opening_, {}), item);
}

void JsonStream::close(std::span<const Error> problems) {
  Json list = Json::array();
  for (const Error& problem : problems)
    list.push(Json::object({{"place", problem.place}, {"cause", problem.cause}}));
  say("{}\n  ],\n  \"problems\": {}\n}}\n", opening_, list.dump_line());
}

}  // namespace workbench::report
