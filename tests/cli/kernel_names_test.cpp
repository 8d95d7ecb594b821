// A bare file's result is shown as FILE:KERNEL, and stored under the file's name.
#include <fmt/core.h>

#include "cli/inferred.hpp"

namespace workbench::test {
namespace {

void write_kernel(const std::string& file, std::string_view name, int factor) {
  write_file(file,
             fmt::format("__global__ void {}(int* x) {{ x[threadIdx.x] *= {}; }}", name, factor));
}

Json run_as(std::string_view name, int factor) {
  write_kernel("old.cu", name, 3);
  write_kernel("new.cu", name, factor);
  return run_emulated({"new.cu", "--baseline", "old.cu"}).json();
}

std::size_t runs_of(const std::string& name) {
  return run_workbench({"history", "--kernel", name, "--format", "json"})
      .json()["history"]
      .items()
      .size();
}

TEST(KernelNames, TwoKernelsOfOneFileNameAreToldApart) {
  const Json record = run_as("triple", 3);
  EXPECT_EQ(record["kernel"].string(), "new");
  EXPECT_EQ(record["full_name"].string(), "new:triple");
  run_as("thrice", 3);
  EXPECT_EQ(runs_of("new"), 2);
  EXPECT_EQ(runs_of("new:triple"), 1);
  EXPECT_EQ(runs_of("thrice"), 1);
  EXPECT_CONTAINS(run_workbench({"show", "--kernel", "triple"}).out, "new:triple");
  EXPECT_CONTAINS(run_workbench({"status"}).out, "new:thrice");
  run_workbench({"report"});
  EXPECT_CONTAINS(read_text("report.html"), R"("name":"new:triple")");
  EXPECT_CONTAINS(read_text("report.html"), R"("name":"new:thrice")");
}

TEST(KernelNames, GuardHoldsARenamedKernelToItsBaseline) {
  write_file("base.json", run_as("triple", 3).dump());
  run_as("renamed", 3);
  EXPECT_EQ(run_workbench({"guard", "--baseline", "base.json"}).exit_code, 0);
  run_as("broken", 5);
  EXPECT_EQ(run_workbench({"guard", "--baseline", "base.json"}).exit_code, 1);
}

}  // namespace
}  // namespace workbench::test
