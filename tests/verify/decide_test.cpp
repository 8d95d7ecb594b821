#include "verify/decide.hpp"

#include "interp/range.hpp"
#include "support/support.hpp"
#include "verify/outputs.hpp"

namespace workbench::verify {
namespace {

using artifact::Verdict;
using enum artifact::Verdict;
using workload::Role;
using workload::Type;

// Every case has two outputs: one of this many floats, and one of a single float.
constexpr u64 count = 20;

// All ones, but for the first few.
Outputs starting_with(Elements elements, std::optional<double> second = 1) {
  elements.resize(count, 1);
  return {output_of(elements), output_of({second})};
}

Outputs all(std::optional<double> value) { return starting_with(Elements(count, value), value); }

Failure fault(Kind kind) {
  return {kind, "the fault", artifact::Site{"STS", 0x10, 3}, artifact::Site{"LDS", 0x20, 40}};
}

Observation faulty(Kind kind) { return {.failure = fault(kind)}; }

const Observation right{all(1)}, one_off{starting_with({2})}, silent{all(unwritten)},
    with_gap{starting_with({unwritten})}, overflowing{starting_with({infinity})},
    last_bit_off{starting_with({1 + 0x1p-23})}, second_off{starting_with({}, 2)},
    searched{.outputs = all(1), .is_free_of_conflicts = true},
    conflicting{.outputs = all(1), .conflict = fault(Kind::race)},
    overrun = faulty(Kind::out_of_bounds), racing = faulty(Kind::race);
const Outputs ones = all(1), twos = all(2), no_reach;

const Rules inferred{.is_inferred = true}, edit{.is_edit = true},
    inferred_edit{.is_inferred = true, .is_edit = true},
    hostile_edit{.is_inferred = true, .is_edit = true, .is_hostile = true};

struct Expected {
  Verdict verdict = pass;
  std::optional<Kind> kind;
  std::string reason;  // a part of it
  std::string checked_against;
  bool is_void = false;
  std::optional<Kind> mended;
};

Expected passes(std::string against, std::optional<Kind> mended = {}) {
  return {.checked_against = std::move(against), .mended = mended};
}
Expected mismatch(std::string against) {
  return {wrong, Kind::mismatch, "got", std::move(against)};
}
Expected undecided(std::string reason) { return {skipped, Kind::undecided, std::move(reason)}; }
Expected void_case(std::string reason, std::optional<Kind> mended = {}) {
  return {skipped, Kind::undecided, std::move(reason), "", true, mended};
}

std::optional<Kind> kind_of(const auto& holder) {
  return holder ? std::optional(holder->kind) : std::nullopt;
}

void expect(const Decision& decision, const Expected& expected) {
  EXPECT_EQ(name_of(decision.verdict), name_of(expected.verdict)) << decision.reason;
  EXPECT_EQ(kind_of(decision.finding), expected.kind);
  EXPECT_CONTAINS(decision.reason, expected.reason);
  EXPECT_EQ(decision.checked_against, expected.checked_against);
  EXPECT_EQ(decision.is_void, expected.is_void);
  EXPECT_EQ(kind_of(decision.mended), expected.mended);
}

Decision decide_case(const Observation& candidate, const Oracle& oracle, const Rules& rules = {}) {
  const Case which{
      .buffers = {{.argument = 1, .role = Role::out, .type = Type::f32, .count = count},
                  {.argument = 3, .role = Role::out, .type = Type::f32}}};
  return decide(which, {Bytes(4 * count), Bytes(4)}, candidate, oracle, rules);
}

struct Row {
  std::string what;
  Observation candidate;
  Oracle oracle;
  Rules rules;
  Expected expected;
};

void check(const std::vector<Row>& rows) {
  for (const Row& row : rows) {
    SCOPED_TRACE(row.what);
    expect(decide_case(row.candidate, row.oracle, row.rules), row.expected);
  }
}

// Its first element may be anything between those two.
Interpretation between(double low, double high, interp::Why why) {
  interp::Value value = value_of(interp::Range{1, low, high}, ptx::Type::f32);
  value.why = why;
  return {all(1), {}, {{0, 0, value, std::make_shared<interp::Opening>(interp::Opening{why})}}};
}

TEST(Decide, TheInterpreterAccusesOnlyWherePtxFixesTheResult) {
  using enum interp::Why;
  const Interpretation exact{all(1)}, in_doubt{.outputs = all(1), .doubt = {{order}}},
      close = between(1, 1 + 0x1p-23, rounding), wide = between(0, 4, rounding),
      widened = between(0, 4, widening), garbage = between(0, 4, never_written),
      broken{.failure = fault(Kind::race)}, beyond{.failure = fault(Kind::unsupported)},
      idle{all(unwritten)};
  const auto by = [](const Interpretation& meant, const Observation* baseline = nullptr) {
    return Oracle{.baseline = baseline, .interpretation = &meant};
  };
  const auto open = [](std::string reason, bool is_void = false) {
    return Expected{skipped, Kind::undefined, std::move(reason), "", is_void};
  };
  check({
      {"equal", right, by(exact), {}, passes("interpreter")},
      {"a last bit", last_bit_off, by(exact), {}, mismatch("interpreter")},
      {"the user's tolerance",
       last_bit_off,
       by(exact),
       {.closeness = {{1e-3}}},
       passes("interpreter")},
      {"a lost store", with_gap, by(exact), {}, mismatch("interpreter")},
      {"within bounds", last_bit_off, by(close), {}, passes("interpreter")},
      {"beyond them", one_off, by(close), {}, mismatch("interpreter")},
      {"bounds too wide to show anything",
       one_off,
       by(wide),
       {},
       undecided("cannot tell whether that is allowed")},
      {"equal in spite of doubt", right, by(in_doubt), {}, passes("interpreter")},
      {"unequal with doubt", one_off, by(in_doubt), {}, undecided("the order in which")},
      {"equal garbage", right, by(garbage), {}, open("never written")},
      {"a faulty kernel", right, by(broken), {}, open("the kernel is undefined")},
      {"or a bad guess", right, by(broken), inferred, open("was inferred", true)},
      {"not interpreted",
       right,
       by(beyond),
       {},
       {skipped, Kind::unsupported, "nothing to compare with"}},
      {"nothing written", silent, by(idle), {}, void_case("it wrote nothing")},
      {"a fault that the PTX has not",
       overrun,
       by(exact),
       inferred,
       {crash, Kind::out_of_bounds, "the fault"}},
      {"the baseline is the wrong one", right, by(exact, &one_off), {}, passes("interpreter")},
      {"a time-out may be the emulator's", faulty(Kind::timeout), by(exact), inferred,
       void_case("TIMEOUT")},
      {"the candidate is", one_off, by(exact, &right), {}, mismatch("baseline")},
      {"neither is", one_off, by(widened, &right), {}, open("16-bit overflow")},
      {"lost bounds excuse nothing", one_off, by(wide, &right), {}, mismatch("baseline")},
  });
}

TEST(DecideFailure, EachKindHasItsVerdictAndKeepsItsSites) {
  const std::pair<Verdict, std::vector<Kind>> rows[] = {
      {wrong,
       {Kind::mismatch, Kind::narrower, Kind::changed_input, Kind::reads_output,
        Kind::uninitialised, Kind::race, Kind::bad_mask, Kind::scoreboard}},
      {crash,
       {Kind::out_of_bounds, Kind::use_after_free, Kind::misaligned, Kind::illegal_instruction,
        Kind::trap, Kind::crash}},
      {timeout, {Kind::deadlock, Kind::timeout}},
      {flaky, {Kind::unrepeatable}},
      {build_fail, {Kind::build}},
      {skipped, {Kind::unsupported, Kind::undecided, Kind::not_run}},
  };
  for (const auto& [verdict, kinds] : rows)
    for (const Kind kind : kinds) {
      SCOPED_TRACE(name_of(kind));
      const Decision decision = decide(fault(kind));
      expect(decision, {verdict, kind, "the fault"});
      EXPECT_EQ(decision.finding.value().site.value().instruction, "STS");
      EXPECT_EQ(decision.finding.value().other.value().instruction, "LDS");
    }
}

TEST(DecideCase, AloneAKernelCanFailButNotPass) {
  check({
      {"clean", right, {}, {}, undecided("nothing to compare with")},
      {"a conflict", conflicting, {}, {}, {wrong, Kind::race}},
      {"a conflict that may be the guess's",
       conflicting,
       {},
       inferred,
       undecided("nothing to compare with")},
      {"no baseline was built", right, {.why_no_baseline = "a typo"}, {}, undecided("a typo")},
      {"a given call", overrun, {}, {}, {crash, Kind::out_of_bounds}},
      {"an inferred call", overrun, {}, inferred, void_case("the call was inferred")},
      {"a race", racing, {}, inferred, {wrong, Kind::race}},
      {"a race that another block could excuse",
       racing,
       {},
       {.is_inferred = true, .blames_race = false},
       void_case("WRONG: the fault")},
      {"a scoreboard", faulty(Kind::scoreboard), {}, inferred, {wrong, Kind::scoreboard}},
      {"an illegal instruction",
       faulty(Kind::illegal_instruction),
       {},
       inferred,
       {crash, Kind::illegal_instruction}},
      {"unsupported", faulty(Kind::unsupported), {}, inferred, {skipped, Kind::unsupported}},
  });
}

TEST(DecideLaunch, OfAProgramPassesWhereNothingIsFound) {
  expect(decide(Observation{}), passes("program"));
  expect(decide(conflicting), {wrong, Kind::race});
  expect(decide(overrun), {crash, Kind::out_of_bounds});
  expect(decide(faulty(Kind::unsupported)), {skipped, Kind::unsupported});
}

TEST(DecideCase, ACaptureIsDoubtedOnlyForWhatItCouldCause) {
  const auto decide_captured = [](const Observation& candidate, std::optional<Type> type,
                                  const std::string& doubt) {
    const Case which{.buffers = {{.role = Role::inout,
                                  .count = 4 * count,
                                  .captured = {{4096, "", {{.type = type}}}}}},
                     .is_captured = true};
    return decide(which, {Bytes(4 * count)}, candidate, {&ones}, {.doubt_of_capture = doubt});
  };
  Observation just_past = overrun;
  just_past.failure->is_near_buffer = true;
  const std::tuple<Observation, std::optional<Type>, std::string, Expected> rows[] = {
      {right, {}, "", passes("capture")},
      {last_bit_off, Type::f32, "", passes("capture")},
      {last_bit_off, Type::s32, "", mismatch("capture")},
      {last_bit_off, {}, "", undecided("add type = \"f32\"")},
      {one_off, Type::f32, "", mismatch("capture")},
      {{starting_with({1.0005})}, Type::f32, "", undecided("--rtol")},
      {{starting_with({1.01})}, Type::f32, "", mismatch("capture")},
      {{all(-3)}, {}, "", mismatch("capture")},
      {one_off, Type::f32, "it lacks memory", undecided("it lacks memory")},
      {overrun, {}, "", {crash, Kind::out_of_bounds}},
      {overrun, {}, "it lacks memory", undecided("it lacks memory")},
      {just_past, {}, "it lacks memory", {crash, Kind::out_of_bounds}},
      {racing, {}, "it lacks memory", {wrong, Kind::race}},
      {{.outputs = twos, .conflict = fault(Kind::race)},
       {},
       "it lacks memory",
       {wrong, Kind::race, "", "capture"}},
  };
  for (const auto& row : rows) {
    SCOPED_TRACE(&row - rows);
    const auto& [candidate, type, doubt, expected] = row;
    expect(decide_captured(candidate, type, doubt), expected);
  }
}

TEST(DecideCase, InACaptureAFewNearMissesAreRounding) {
  const Case which{.buffers = {{.role = Role::inout,
                                .count = 800,
                                .captured = {{4096, "", {{.type = Type::f32}}}}}},
                   .is_captured = true};
  const Outputs expected = {output_of(Elements(200, 1))};
  const auto with = [&](Elements first, const Rules& rules = {}) {
    first.resize(200, 1);
    return decide(which, {Bytes(800)}, {{output_of(first)}}, {&expected}, rules);
  };
  expect(with({1.0005, 1.0005}), passes("capture"));
  expect(with({1.0005, 1.0005, 1.0005}), undecided("--rtol"));
  expect(with({1.0005, 1.01}), mismatch("capture"));
  const Case two{.buffers = {which.buffers[0], which.buffers[0]}, .is_captured = true};
  const Outputs both = {expected[0], expected[0]};
  Elements stray(200, 1);
  stray[7] = 1.0005;
  expect(decide(two, {Bytes(800), Bytes(800)},
                {{output_of(stray), output_of(Elements(200, 1.0005))}}, {&both}, {}),
         undecided("200 of 200"));
  expect(with({1.0005}, {.closeness = {{.rtol = 1e-5}}}), mismatch("capture"));
}

TEST(DecideCase, IntegersBehindAPointerToFloatsAreNotTakenForZeros) {
  const auto with = [](double last, bool is_guessed) {
    const Case which{.buffers = {{.role = Role::inout,
                                  .count = 4 * count,
                                  .captured = {{4096, "", {{0, 0, Type::f32, is_guessed}}}}}},
                     .is_captured = true};
    constexpr double one = 0x1p-149;
    const Outputs expected = starting_with({one, 2 * one, 3 * one, 4 * one});
    return decide(which, {Bytes(4 * count)}, {starting_with({one, 2 * one, 3 * one, last * one})},
                  {&expected}, {});
  };
  expect(with(4, true), passes("capture"));
  expect(with(7, true), undecided("add type"));
  expect(with(7, false), passes("capture"));
}

TEST(DecideCase, AReferenceOutranksTheBaseline) {
  check({
      {"equal", right, {&ones}, {}, passes("reference")},
      {"close", last_bit_off, {&ones}, {}, passes("reference")},
      {"close, with no tolerance",
       last_bit_off,
       {&ones},
       {.closeness = {{0, 0}}},
       mismatch("reference")},
      {"different", one_off, {&ones}, {}, mismatch("reference")},
      {"a fault", overrun, {&ones}, inferred, {crash, Kind::out_of_bounds}},
      {"unsupported", faulty(Kind::unsupported), {&ones}, {}, {skipped, Kind::unsupported}},
      {"a conflict", conflicting, {&ones}, {}, {wrong, Kind::race, "", "reference"}},
      {"a conflict that may be the guess's", conflicting, {&ones}, inferred, passes("reference")},
      {"both right", right, {&ones, &right}, edit, passes("reference")},
      {"both wrong alike", one_off, {&ones, &one_off}, edit, mismatch("reference")},
      {"a wrong build", right, {&ones, &one_off}, {}, passes("reference")},
      {"a mended result", right, {&ones, &one_off}, edit, passes("reference", Kind::mismatch)},
      {"a mended fault", right, {&ones, &overrun}, edit, passes("reference", Kind::out_of_bounds)},
  });
  EXPECT_EQ(decide_case(right, {&ones, &right}).baseline_error, "");
  EXPECT_EQ(decide_case(right, {&ones, &overrun}).baseline_error, "CRASH: the fault");
  EXPECT_CONTAINS(decide_case(right, {&ones, &one_off}).baseline_error, "WRONG: argument 1");
}

TEST(DecideCase, ACleanBaselineSaysWhatIsRight) {
  const Oracle oracle{.baseline = &right};
  check({
      {"equal", right, oracle, {}, passes("baseline")},
      {"different", one_off, oracle, inferred_edit, mismatch("baseline")},
      {"less work", with_gap, oracle, inferred_edit, mismatch("baseline")},
      {"no work", silent, oracle, inferred_edit, mismatch("baseline")},
      {"an overflow", overflowing, oracle, hostile_edit, mismatch("baseline")},
      {"a fault", overrun, oracle, inferred_edit, {crash, Kind::out_of_bounds}},
      {"the same code", right, {.baseline = &right, .is_same_code = true}, {}, passes("itself")},
  });
  EXPECT_CONTAINS(decide_case(right, {.baseline = &right, .is_same_code = true}).notes.at(0),
                  "compared with itself");
}

TEST(DecideCase, AMismatchNamesTheArgumentAndTheElement) {
  const auto found = decide_case({starting_with({1, 5, 6})}, {&ones}).mismatch.value();
  EXPECT_EQ(
      std::tie(found.argument, found.count, found.total, found.index, found.got, found.expected),
      std::tuple(1U, u64{2}, count, u64{1}, "5", "1"));
}

TEST(DecideCase, ABaselineThatSaysNothingVoidsTheCase) {
  const Observation only_nan{all(not_a_number)}, unsupported = faulty(Kind::unsupported);
  check({
      {"it faults", right, {.baseline = &overrun}, {}, void_case("check the arguments")},
      {"both fault", overrun, {.baseline = &overrun}, inferred_edit, void_case("CRASH: the fault")},
      {"it writes nothing", silent, {.baseline = &silent}, {}, void_case("wrote nothing")},
      {"it writes NaN", only_nan, {.baseline = &only_nan}, {}, void_case("only NaN")},
      {"both overflow",
       overflowing,
       {.baseline = &overflowing},
       hostile_edit,
       void_case("not finite")},
      {"both overflow on tame inputs",
       overflowing,
       {.baseline = &overflowing},
       {},
       passes("baseline")},
      {"unsupported",
       right,
       {.baseline = &unsupported},
       edit,
       {skipped, Kind::unsupported, "the baseline could not be run"}},
      {"both race", racing, {.baseline = &racing}, inferred, {wrong, Kind::race}},
      {"both race, excusably",
       racing,
       {.baseline = &racing},
       {.blames_race = false},
       void_case("nothing to compare with")},
  });
}

TEST(DecideCase, AnEditMendsOnlyByRunningCleanly) {
  const Observation only_nan{all(not_a_number)};
  check({
      {"a race",
       right,
       {.baseline = &racing},
       edit,
       void_case("the candidate does not have", Kind::race)},
      {"an overflow",
       right,
       {.baseline = &overflowing},
       hostile_edit,
       void_case("not finite", Kind::mismatch)},
      {"all NaN",
       right,
       {.baseline = &only_nan},
       hostile_edit,
       void_case("only NaN", Kind::mismatch)},
      {"by doing nothing", silent, {.baseline = &racing}, edit, void_case("nothing to compare")},
      {"with a conflict",
       conflicting,
       {.baseline = &racing},
       inferred_edit,
       void_case("nothing to compare")},
  });
}

TEST(DecideCase, AGlobalConflictOfAnInferredCallCountsOnlyAgainstABaselineWithNone) {
  check({
      {"the candidate's", conflicting, {.baseline = &searched}, inferred_edit, {wrong, Kind::race}},
      {"not looked for in the baseline",
       conflicting,
       {.baseline = &right},
       inferred_edit,
       undecided("could not be searched")},
      {"both, as given",
       conflicting,
       {.baseline = &conflicting},
       edit,
       {wrong, Kind::race, "", "baseline"}},
      {"both, as inferred",
       conflicting,
       {.baseline = &conflicting},
       inferred_edit,
       void_case("nothing to compare")},
      {"the baseline's",
       right,
       {.baseline = &conflicting},
       inferred_edit,
       void_case("the candidate does not have", Kind::race)},
  });
}

TEST(DecideCase, RoundingExcusesOnlyWhatItReaches) {
  const Outputs first_moves = starting_with({1.5}), second_moves = starting_with({1, 1.5});
  const auto reaching = [](const Outputs& reach) { return Oracle{nullptr, &right, &reach}; };
  check({
      {"one element", one_off, reaching(first_moves), {}, passes("baseline")},
      {"too far", {starting_with({4})}, reaching(first_moves), {}, mismatch("baseline")},
      {"another element", one_off, reaching(second_moves), {}, mismatch("baseline")},
      {"no reach", one_off, reaching(no_reach), {}, mismatch("baseline")},
      {"every element", {twos}, reaching(twos), {}, void_case("amplifies rounding")},
      {"the reference's own error",
       one_off,
       {.reference = &ones, .own_error = 0.2},
       {},
       void_case("rounding alone grows as large")},
      {"beyond its own error",
       one_off,
       {.reference = &ones, .own_error = 0.01},
       {},
       mismatch("reference")},
  });
  EXPECT_CONTAINS(decide_case(one_off, reaching(first_moves)).notes.at(0), "by rounding alone");
}

TEST(DecideCase, ADifferenceInAPossibleWorkspaceIsUndecided) {
  const Rules rules{.possible_workspaces = {1}};
  check({
      {"only there", second_off, {.baseline = &right}, rules, undecided("--arg 3=scratch")},
      {"only elsewhere", one_off, {.baseline = &right}, rules, mismatch("baseline")},
      {"in both", {twos}, {.baseline = &right}, rules, mismatch("baseline")},
      {"in neither", right, {.baseline = &right}, rules, passes("baseline")},
  });
}

TEST(DecideCase, FillingTheBaselinesGapsIsUndecidedOnlyForAnInferredEdit) {
  const Oracle oracle{.baseline = &with_gap};
  check({
      {"an inferred edit", right, oracle, inferred_edit, undecided("the edit mends it")},
      {"a given call", right, oracle, edit, mismatch("baseline")},
      {"another build", right, oracle, inferred, mismatch("baseline")},
      {"a reference's gaps", right, {&with_gap.outputs}, inferred_edit, mismatch("reference")},
      {"and a wrong element", {starting_with({1, 2})}, oracle, inferred_edit, mismatch("baseline")},
  });
}

TEST(DecideCase, DoubtTurnsAFailureUndecidedAndKeepsItsSite) {
  const Rules rules{.doubt = "the block is a guess"};
  check({
      {"a pass", right, {&ones}, rules, passes("reference")},
      {"a mismatch", one_off, {&ones}, rules, undecided("; but the block is a guess")},
      {"a fault", overrun, {&ones}, rules, undecided("the fault; but the block is a guess")},
  });
  EXPECT_EQ(decide_case(overrun, {&ones}, rules).finding.value().site.value().offset, 0x10);
}

TEST(DecideCase, ABitThatChangesUnderTheSameVerdictIsFlaky) {
  const Oracle passed{.reference = &ones, .same_bits = &ones};
  const Oracle failed{.reference = &ones, .same_bits = &one_off.outputs, .verdict_of_those = wrong};
  check({
      {"the same bits", right, passed, {}, passes("reference")},
      {"one bit",
       last_bit_off,
       passed,
       {},
       {flaky, Kind::unrepeatable, "element 0: its bits changed from 0x3f800000 to 0x3f800001"}},
      {"now wrong", one_off, passed, {}, mismatch("reference")},
      {"now a fault", overrun, passed, {}, {crash, Kind::out_of_bounds}},
      {"wrong as before", one_off, failed, {}, mismatch("reference")},
      {"wrong otherwise", second_off, failed, {}, {flaky, Kind::unrepeatable}},
  });
}

const Decision passing, failing = decide(fault(Kind::mismatch)), raced = decide(fault(Kind::race)),
                        still_open = decide(Failure{Kind::undecided, "open"}),
                        invalid = decide_case(right, {.baseline = &silent}),
                        mending = decide_case(right, {.baseline = &racing}, edit);

CaseDecision at_round(const Decision& decision) {
  return {Purpose::round_sizes, "n=256", decision};
}
CaseDecision at_odd(const Decision& decision) { return {Purpose::odd_sizes, "n=257", decision}; }
CaseDecision at_small(const Decision& decision) { return {Purpose::small_sizes, "n=3", decision}; }
CaseDecision at_other(const Decision& decision) { return {Purpose::other, "n=256", decision}; }

struct CasesRow {
  std::string what;
  std::vector<CaseDecision> cases;
  Rules rules;
  Expected expected;
  std::size_t shown = 0;
  u32 passed = 0;
};

void check_cases(const std::vector<CasesRow>& rows) {
  for (const CasesRow& row : rows) {
    SCOPED_TRACE(row.what);
    const Conclusion conclusion = decide(row.cases, row.rules);
    expect(conclusion.decision, row.expected);
    EXPECT_EQ(conclusion.shown, row.shown);
    EXPECT_EQ(conclusion.passed, row.passed);
  }
}

TEST(DecideCases, AFailureOutranksAnOpenCaseWhichOutranksAPass) {
  const Rules doubtful{.doubt = "no rule was found"};
  check_cases({
      {"all pass", {at_small(passing), at_round(passing), at_odd(passing)}, inferred, {}, 1, 3},
      {"open", {at_round(passing), at_odd(still_open)}, inferred, undecided("open"), 1, 1},
      {"two failures",
       {at_round(still_open), at_odd(raced), at_other(failing)},
       inferred,
       {wrong, Kind::race},
       1,
       0},
      {"an inferred case is void", {at_round(invalid), at_odd(passing)}, inferred, {}, 1, 1},
      {"a given case is void",
       {at_round(passing), at_odd(invalid)},
       {},
       void_case("wrote nothing"),
       1,
       1},
      {"all are void",
       {at_round(invalid), at_odd(invalid)},
       inferred,
       void_case("wrote nothing"),
       0,
       0},
      {"only small ones pass",
       {at_small(passing), at_round(invalid)},
       inferred,
       undecided("only the smallest sizes"),
       0,
       1},
      {"doubt", {at_round(passing)}, doubtful, undecided("no rule was found"), 0, 1},
      {"doubt and a failure", {at_round(failing)}, doubtful, {wrong, Kind::mismatch}, 0, 0},
  });
}

TEST(DecideCases, AnEditThatFailsOnlyAtOtherSizesIsNarrower) {
  const Decision crashed = decide(fault(Kind::out_of_bounds));
  check_cases({
      {"odd",
       {at_round(passing), at_odd(failing)},
       edit,
       {wrong, Kind::narrower, "right for n=256 but not for n=257"},
       1,
       1},
      {"small",
       {at_round(passing), at_small(crashed)},
       edit,
       {crash, Kind::narrower, "not for n=3"},
       1,
       1},
      {"other values", {at_round(passing), at_other(failing)}, edit, {wrong, Kind::mismatch}, 1, 1},
      {"nothing passed before",
       {at_odd(failing), at_round(passing)},
       edit,
       {wrong, Kind::mismatch},
       0,
       1},
      {"a race", {at_round(passing), at_odd(raced)}, edit, {wrong, Kind::race}, 1, 1},
      {"another build", {at_round(passing), at_odd(failing)}, {}, {wrong, Kind::mismatch}, 1, 1},
  });
}

TEST(DecideCases, WhatAnyCaseMendsIsToldUnlessAnotherFails) {
  check_cases({
      {"with a pass",
       {at_round(passing), at_odd(mending)},
       inferred_edit,
       passes("", Kind::race),
       0,
       1},
      {"alone",
       {at_round(invalid), at_odd(mending)},
       inferred_edit,
       void_case("the candidate does not have", Kind::race),
       1,
       0},
      {"with a failure",
       {at_round(mending), at_odd(failing)},
       inferred_edit,
       {wrong, Kind::mismatch},
       1,
       0},
  });
}

TEST(DecideCases, TheBaselinesErrorIsKeptOnlyFromAGivenCase) {
  const std::vector cases = {at_round(passing), at_odd(decide_case(right, {&ones, &overrun}))};
  EXPECT_EQ(decide(cases, {}).decision.baseline_error, "CRASH: the fault");
  EXPECT_EQ(decide(cases, inferred).decision.baseline_error, "");
}

TEST(RecordDecision, AddsWhatWasMendedToTheNotes) {
  artifact::Record record{.notes = {"earlier"}};
  record_decision(decide_case(right, {&ones, &racing}, edit), record);
  EXPECT_EQ(record.verdict, pass);
  EXPECT_EQ(record.checked_against, "reference");
  EXPECT_EQ(record.baseline_error, "WRONG: the fault");
  EXPECT_EQ(kind_of(record.mended), Kind::race);
  EXPECT_EQ(join(record.notes, "; "),
            "earlier; the edit mends a fault that the baseline has: the fault");
}

}  // namespace
}  // namespace workbench::verify
