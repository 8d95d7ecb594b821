#include "emu/transfers.hpp"

#include "support/support.hpp"

// The expected counts are Nsight Compute's, on an H200.
namespace workbench::emu {
namespace {

// Each lane's element, or "-" for an idle lane. Lanes that are left out are idle too.
Request request_of(u32 size, std::string_view elements) {
  Request request{.size = size};
  for (unsigned lane = 0; const std::string_view element : split(elements, ' ')) {
    if (const auto index = parse_unsigned(element)) {
      request.addresses.at(lane) = *index * size;
      request.lanes |= 1U << lane;
    }
    ++lane;
  }
  return request;
}

Request strided(u32 size, u64 stride, u64 first = 0) {
  Request request{.lanes = all_lanes, .size = size};
  for (unsigned lane = 0; lane < warp_size; ++lane)
    request.addresses.at(lane) = (first + lane * stride) * size;
  return request;
}

TEST(Transfers, SharedAccessesTakeAPassForEachWordOfABank) {
  const struct {
    Request request;
    u32 load, store;
  } table[] = {
      {strided(4, 1), 1, 1},
      {strided(4, 0), 1, 1},
      {strided(4, 32), 32, 32},
      {strided(4, 33), 1, 1},
      {strided(1, 1), 1, 1},
      {strided(8, 1), 2, 2},
      {strided(16, 1), 4, 4},
      {strided(16, 0), 2, 4},
      {request_of(8, "0 8"), 1, 1},
      {request_of(8,
                  "0 4 0 4 0 4 0 4 32 36 32 36 32 36 32 36 "
                  "8 12 8 12 8 12 8 12 40 44 40 44 40 44 40 44"),
       2, 4},
      {request_of(8, "8 - - 17 3 - - 24 13 - - 29 31 - - 30 26 - - 7 15 - - 9 28 - - 6 2 - - 22"),
       2, 4},
      {request_of(16, "- 1 - 3 - - - 7 - 9 10 - - - - - - 17 - - - - - - 24 - - 27 - 29 - 31"), 3,
       4},
      {request_of(
           16, "0 4 - 12 - - - 28 - - 40 - - 52 - 60 - - 72 - 80 - - 92 - 100 104 - 112 - - 124"),
       9, 9},
  };
  for (const auto& row : table) {
    SCOPED_TRACE(&row - table);
    EXPECT_EQ(wavefronts_of(row.request, SharedUse::load).count, row.load);
    EXPECT_EQ(wavefronts_of(row.request, SharedUse::plain).count, row.store);
  }
}

TEST(Transfers, WideAccessesNeedSeveralPassesWithNoConflict) {
  EXPECT_EQ(wavefronts_of(strided(4, 32), SharedUse::load).least, 1);
  EXPECT_EQ(wavefronts_of(strided(16, 1), SharedUse::load).least, 4);
}

TEST(Transfers, GlobalAccessesTakeEachSectorOnce) {
  const struct {
    Request request;
    u32 count, least;
  } table[] = {{strided(4, 1), 4, 4},  {strided(4, 1, 1), 5, 4}, {strided(4, 0), 1, 1},
               {strided(4, 8), 32, 4}, {strided(16, 1), 16, 16}, {strided(16, 0), 1, 1},
               {strided(1, 1), 1, 1}};
  for (const auto& row : table) {
    SCOPED_TRACE(&row - table);
    EXPECT_EQ(sectors_of(row.request).count, row.count);
    EXPECT_EQ(sectors_of(row.request).least, row.least);
  }
}

TEST(Transfers, AtomicsOnOneAddressTakeTurns) {
  EXPECT_EQ(wavefronts_of(request_of(4, "21 21"), SharedUse::atomic).count, 2);
  EXPECT_EQ(sectors_of_atomic(request_of(4,
                                         "0 - 16 - - - 18 - 0 4 16 - - 6 18 - 16 20 - 36 "
                                         "- - - - - 20 32 36 - 22")),
            7);
}

TEST(Transfers, DirectCopiesGoByWhereTheyWrite) {
  const auto count = [](u64 from_stride, u32 to_stride) {
    Row destinations;
    for (unsigned lane = 0; lane < warp_size; ++lane) destinations[lane] = 16 * lane * to_stride;
    return sectors_of_direct_copy(strided(16, from_stride), destinations).count;
  };
  EXPECT_EQ(count(1, 1), 16);
  EXPECT_EQ(count(0, 1), 16);
  EXPECT_EQ(count(4, 1), 16);
  EXPECT_EQ(count(3, 1), 20);
  EXPECT_EQ(count(1, 8), 32);
}

}  // namespace
}  // namespace workbench::emu
