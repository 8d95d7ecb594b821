#include "bisect/history.hpp"
#include "support/support.hpp"

namespace workbench::bisect {
namespace {

// A history is a letter for each version, oldest first: good, wrong, cannot build, undecided.
Outcome outcome_at(std::string_view letters, std::size_t place) {
  return static_cast<Outcome>(std::string_view("gwcu").find(letters[place]));
}

Outcomes search(std::string_view letters, bool has_start) {
  Outcomes tried;
  while (const auto place = next_to_try(tried, letters.size(), has_start))
    if (!tried.emplace(*place, outcome_at(letters, *place)).second) {
      ADD_FAILURE() << "tried twice in " << letters;
      break;
    }
  return tried;
}

TEST(Search, FindsTheChangeAndNeverBlamesWhatItCouldNotJudge) {
  const std::pair<const char*, std::optional<Change>> cases[] = {
      {"gggwwww", Change{2, 3}}, {"wwwwwg", Change{4, 5}},     {"gggccc", Change{2, 3}},
      {"ggcucww", Change{1, 5}}, {"gcccgccww", Change{4, 7}},  {"gccwcccw", Change{0, 3}},
      {"cccwwww", Change{2, 3}}, {"cgcccccccw", Change{1, 9}}, {"ggggg", std::nullopt},
      {"ggwwu", std::nullopt},   {"w", std::nullopt}};
  for (const auto& [letters, change] : cases)
    for (const bool has_start : {false, true})
      EXPECT_EQ(find_change(search(letters, has_start)), change) << letters;
}

TEST(Search, WhatItNamesIsTrueOfEveryShortHistory) {
  constexpr std::size_t length = 6;
  for (u32 digits = 0; digits < 1U << 2 * length; ++digits) {
    std::string letters;
    for (std::size_t i = 0; i < length; ++i) letters += "gwcu"[digits >> 2 * i & 3];
    const auto change = find_change(search(letters, digits % 3 == 0));
    if (!change) continue;
    EXPECT_EQ(letters[change->after], letters.back()) << letters;
    EXPECT_NE(letters[change->before], letters.back()) << letters;
    EXPECT_GE(letters.find_first_not_of("cu", change->before + 1), change->after) << letters;
  }
}

TEST(Search, TriesFewOfALongHistory) {
  const std::string good(700, 'g'), wrong(300, 'w');
  EXPECT_LE(search(good + wrong, true).size(), 12U);
  EXPECT_LE(search(good + wrong, false).size(), 19U);
  EXPECT_EQ(find_change(search(good + wrong + "ggggww", false)), (Change{1003, 1004}));
  const Outcomes broken = search(good + std::string(500, 'c') + wrong, true);
  EXPECT_EQ(find_change(broken), (Change{699, 1200}));
  EXPECT_LE(broken.size(), 40U);
}

History history_of(std::string_view letters) {
  using enum artifact::Verdict;
  History history;
  for (std::size_t i = 0; i < letters.size(); ++i)
    history.records[i] = {.verdict = std::array{pass, wrong, build_fail, skipped,
                                                crash}[std::string_view("gwcux").find(letters[i])],
                          .finding = artifact::Finding{}};
  return history;
}

TEST(History, RangesFollowEachTurn) {
  std::string text;
  for (const Range& range : history_of("ccgwwxugww").ranges(Span::neighbours))
    text += std::string(name_of(range.outcome)) + " " + std::to_string(range.first) + "-" +
            std::to_string(range.last) + "; ";
  EXPECT_EQ(
      text,
      "cannot_build 0-1; good 2-2; wrong 3-4; wrong 5-5; undecided 6-6; good 7-7; wrong 8-9; ");
}

TEST(History, ARangeOfReleasesHoldsNoneThatWasNotTried) {
  History history = history_of("wxwww");
  history.records.erase(3);
  EXPECT_EQ(history.wrong_ranges(Span::untried).size(), 1U);
  EXPECT_EQ(history.wrong_ranges(Span::neighbours).size(), 2U);
  EXPECT_EQ(history.wrong_ranges(Span::nothing).size(), 4U);
}

TEST(History, AnOldVersionThatCannotBuildIsNoBug) {
  for (const char* letters : {"ccgg", "gug", "cc", "u"})
    EXPECT_FALSE(history_of(letters).shows_a_bug()) << letters;
  for (const char* letters : {"gwg", "x", "ggc"})
    EXPECT_TRUE(history_of(letters).shows_a_bug()) << letters;
}

}  // namespace
}  // namespace workbench::bisect
