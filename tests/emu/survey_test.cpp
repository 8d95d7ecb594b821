#include "emu/survey.hpp"

#include <algorithm>

#include "launch.hpp"

namespace workbench::emu {
namespace {

using device::Fault;
using test::Snippet;
using List = std::vector<Runs::Run>;

constexpr std::size_t out = 0, in = 1;

struct Surveyed : Survey {
  double coverage = 0;
  bool has_barrier = false;
};

// Both buffers hold zeros.
Surveyed survey(const Snippet& snippet, SurveyOptions options = {}) {
  const Bytes image = test::assemble(snippet);
  const cubin::Cubin cubin = cubin::parse_cubin({"snippet", image});
  const Surveyor surveyor(cubin, cubin.kernels.at(0));
  device::Launch launch{{}, {snippet.grid}, {snippet.block}};
  append_value(launch.parameters, Surveyor::address_of(out));
  append_value(launch.parameters, Surveyor::address_of(in));
  const auto zeros = [](u64, std::span<u8> bytes) { std::ranges::fill(bytes, 0); };
  const SurveyedBuffer buffers[] = {{"out", true, zeros}, {"in", false, zeros}};
  options.most_instructions = 100'000;
  const Survey result = surveyor.survey(launch, buffers, options);
  return {result, surveyor.coverage(result.executed), surveyor.has_barrier()};
}

Survey survey_races(const Snippet& snippet) { return survey(snippet, {.finds_races = true}); }

const std::string copy = "ld.global.u32 a, [in]; st.global.u32 [out], a;";

TEST(Survey, AFootprintIsTheBytesThatWereTouched) {
  const Survey seen = survey({.body = "ld.global.u32 a, [in+1000000]; st.global.u32 [out], a;"
                                      "red.global.add.u32 [out+4096], a;",
                              .grid = 2});
  ASSERT_FALSE(seen.fault) << seen.fault->what();
  EXPECT_EQ(seen.buffers[in].read.runs, (List{{1000000, 1000256}}));
  EXPECT_EQ(seen.buffers[in].stored.bytes, 0);
  const Footprint& written = seen.buffers[out];
  EXPECT_EQ(written.read.bytes, 0);
  EXPECT_EQ(written.stored.runs, (List{{0, 256}}));
  EXPECT_EQ(written.updated.runs, (List{{4096, 4352}}));
  EXPECT_EQ(written.touched.bytes, 512);
  EXPECT_EQ(written.touched.end(), 4352);
  EXPECT_EQ(written.touched.longest_gap(), 4096 - 256);
  EXPECT_TRUE(written.touched.overlaps(written.updated));
  EXPECT_FALSE(written.stored.overlaps(written.updated));
}

TEST(Survey, OneBlockCanBeSurveyedAlone) {
  const Survey seen = survey({.body = copy, .grid = 4}, {.only_block = device::Dim3{2, 0, 0}});
  EXPECT_EQ(seen.buffers[out].stored.runs, (List{{256, 384}}));
}

TEST(Survey, TellsOldValuesFromTheKernelsOwn) {
  const Footprint updated =
      survey({"ld.global.u32 a, [out]; add.u32 a, a, 1; st.global.u32 [out], a;"}).buffers[out];
  EXPECT_TRUE(updated.reads_old_values);
  EXPECT_FALSE(updated.reads_own_values);
  const Footprint reread = survey({"st.global.u32 [out], t; bar.sync 0; xor.b64 x, out, 4;"
                                   "ld.global.u32 a, [x]; st.global.u32 [out+128], a;"})
                               .buffers[out];
  EXPECT_FALSE(reread.reads_old_values);
  EXPECT_TRUE(reread.reads_own_values);
}

TEST(Survey, ABlockTooSmallToFillItsTileIsStarved) {
  const std::string reverse_64 =
      "mad.lo.u32 a, t, 4, tile; st.shared.u32 [a], t; bar.sync 0; sub.u32 b, 63, t;"
      "mad.lo.u32 b, b, 4, tile; ld.shared.u32 c, [b]; st.global.u32 [out], c;";
  const Surveyed small = survey({.body = reverse_64, .block = 32});
  EXPECT_TRUE(small.is_starved);
  EXPECT_FALSE(small.fault);
  EXPECT_TRUE(small.has_barrier);
  EXPECT_FALSE(survey({.body = reverse_64, .block = 64}).is_starved);
}

TEST(Survey, AReadThatComesTooEarlyIsARaceAndNotStarved) {
  const Snippet no_barrier{
      .body =
          "mad.lo.u32 a, t, 4, tile; st.shared.u32 [a], t; sub.u32 b, 63, t;"
          "mad.lo.u32 b, b, 4, tile; ld.shared.u32 c, [b]; st.global.u32 [out], c;",
      .block = 64};
  const Surveyed lenient = survey(no_barrier);
  EXPECT_FALSE(lenient.is_starved);
  EXPECT_FALSE(lenient.fault);
  EXPECT_FALSE(lenient.has_barrier);
  EXPECT_EQ(survey_races(no_barrier).fault.value().cause, Fault::Cause::race);
}

TEST(Survey, MeasuresTheDynamicSharedMemoryThatIsReached) {
  const Snippet snippet{
      .body =
          "mov.u32 a, pool; mad.lo.u32 a, t, 1024, a; st.shared.u32 [a], t; bar.sync 0;"
          "ld.shared.u32 b, [a]; st.global.u32 [out], b;",
      .declarations = ".extern .shared .align 4 .b8 pool[];"};
  EXPECT_EQ(survey(snippet, {.is_shared_open = true}).shared_bytes, 31 * 1024 + 4);
  EXPECT_EQ(survey(snippet).fault.value().cause, Fault::Cause::beyond_shared_memory);
}

const std::string first_thread_and_word =
    "ld.param.u64 x, [out_base]; setp.ne.u32 p, t, 0; @p ret;";

TEST(Survey, BlocksThatChangeOneWordConflict) {
  const std::string body =
      first_thread_and_word + "ld.global.u32 a, [x]; add.u32 a, a, 1; st.global.u32 [x], a;";
  const Fault conflict = survey_races({.body = body, .grid = 2}).conflict.value();
  EXPECT_EQ(conflict.cause, Fault::Cause::race);
  EXPECT_EQ(conflict.site.value().thread, 32);
  EXPECT_EQ(conflict.other.value().thread, 0);
  EXPECT_FALSE(survey_races({.body = body, .grid = 1}).conflict);
}

TEST(Survey, ARightKernelHasNoConflict) {
  for (const std::string& body :
       {copy, first_thread_and_word + "red.global.add.u32 [x], 1;",
        std::string("st.global.u32 [out], t; bar.sync 0; xor.b64 x, out, 128;"
                    "ld.global.u32 a, [x]; st.global.u32 [out+4096], a;")}) {
    const Survey seen = survey_races({.body = body, .block = 64, .grid = 3});
    EXPECT_FALSE(seen.fault) << body;
    EXPECT_FALSE(seen.conflict) << body;
  }
}

TEST(Survey, NamesTheLastStoreToAByte) {
  const Snippet snippet{.body = "st.global.u32 [out], t; bar.sync 0; st.global.u8 [out+1], 7;",
                        .grid = 2};
  const auto writer_of = [&](u64 offset) {
    return survey(snippet, {.finds_races = true, .find_writer = {{out, offset}}}).writer;
  };
  const device::Site last = writer_of(4 * 37 + 1).value();
  EXPECT_EQ(last.thread, 37);
  EXPECT_CONTAINS(last.instruction, "STG.E.U8");
  EXPECT_FALSE(writer_of(4 * 64));
}

TEST(Survey, CoverageIsTheShareOfInstructionsThatRan) {
  const std::string body = copy +
                           "setp.lt.u32 p, t, 32; @p ret; mul.lo.u32 a, a, t; st.global.u32 "
                           "[out+4096], a; st.global.u32 [out+8192], t;";
  EXPECT_EQ(survey({.body = body, .block = 64}).coverage, 1);
  const double partial = survey({.body = body, .block = 32}).coverage;
  EXPECT_GT(partial, 0.1);
  EXPECT_LT(partial, 0.9);
}

TEST(Survey, AnEndlessKernelStopsWithItsFootprintSoFar) {
  const Survey seen =
      survey({"st.global.u32 [out], t; again: ld.volatile.global.u32 a, [in];"
              "setp.eq.u32 p, a, 0; @p bra again;"});
  EXPECT_EQ(seen.fault.value().kind, Fault::Kind::timeout);
  EXPECT_EQ(seen.buffers[out].stored.bytes, 128);
}

}  // namespace
}  // namespace workbench::emu
