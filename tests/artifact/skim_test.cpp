#include "artifact/skim.hpp"

#include <random>

#include "support/support.hpp"

namespace workbench::artifact {
namespace {

// Documents full of what could mislead a scanner.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  Json suite() {
    Json records = Json::array();
    for (auto left = 1 + below(6); left > 0; --left) records.push(object(3).set("last", 1));
    return object(2).set("kernels", records).set("after", value(2));
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::string text() {
    constexpr std::string_view pieces[] = {
        "\\", "\\", "\"", "{", "}", "[", "]", ",", "\"kernels\": [", "\n    }", "\n  ]"};
    std::string text;
    for (auto left = below(40); left > 0; --left) text += pieces[below(std::size(pieces))];
    return text;
  }

  Json object(int depth) {
    Json json = Json::object();
    for (auto left = below(4); left > 0; --left) json.set(text() + "\"kernels", value(depth - 1));
    return json;
  }

  Json value(int depth) {
    switch (below(depth > 0 ? 4 : 1)) {
      case 0: return text();
      case 1: return object(depth);
      case 2: return Json::object({{"kernels", std::vector{object(depth)}}});
      default: return std::vector{value(depth - 1), value(depth - 1)};
    }
  }

  std::mt19937 random_;
};

TEST(Skim, AgreesWithTheParser) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    const Json suite = Generator(seed).suite();
    const std::string text = suite.dump();
    const auto skimmed = skim_suite(text);
    ASSERT_TRUE(skimmed) << text;
    Json records = Json::array();
    for (const auto record : skimmed->records) records.push(parse_json(record, "record"));
    ASSERT_EQ(parse_json(skimmed->header, "header").set("kernels", records).dump(), suite.dump());
  }
}

TEST(Skim, NoTruncationGoesUnnoticed) {
  const std::string text =
      parse_json(R"({"a": "]}", "kernels": [{"b": [1, {}]}, {"c": "\\"}], "d": {}})", "test")
          .dump();
  ASSERT_TRUE(skim_suite(text));
  for (std::size_t size = 0; size < text.size(); ++size)
    if (const auto skimmed = skim_suite(std::string_view(text).substr(0, size))) {
      EXPECT_THROW(parse_json(skimmed->header, "header"), Error) << size;
    }
}

TEST(Skim, LeavesAnythingOddToTheParser) {
  for (const char* text :
       {R"({"kernels": [{} {}]})", R"({"kernels": [{},]})", R"({"kernels": [1]})",
        R"({"kernels": [[]]})", R"({"kernels": {}})", "]]{", ""})
    EXPECT_FALSE(skim_suite(text)) << text;
}

TEST(Skim, PeeksOnlyAtWhatIsCertain) {
  const auto record = [](std::string_view json) {
    const std::string text =
        Json::object({{"kernels", std::vector{parse_json(json, "test")}}}).dump();
    return std::string(skim_suite(text).value().records.at(0));
  };
  EXPECT_EQ(peek_kernel(record(R"({"kernel": "add"})")), "add");
  EXPECT_FALSE(peek_kernel(record(R"({"display": "x", "kernel": "add"})")));
  EXPECT_FALSE(peek_kernel(record(R"({"kernel": "caf\u00e9"})")));
  EXPECT_TRUE(peek_failure(record(R"({"build": "PASS", "correctness":"FAIL"})")));
  EXPECT_FALSE(
      peek_failure(record(R"({"inner": {"build": "FAIL"}, "note": "\"build\": \"FAIL\""})")));
}

}  // namespace
}  // namespace workbench::artifact
