// What only a real GPU and its driver can show.

#include "gpu/device.hpp"
#include "gpu/telemetry.hpp"
#include "support/support.hpp"

namespace workbench::gpu {
namespace {

using device::Fault;

class RealGpu : public testing::Test {
 protected:
  void SetUp() override {
    if (const auto reason = gpu_->why_absent()) GTEST_SKIP() << "needs a GPU: " << *reason;
  }

  // Compiles `void kernel(unsigned* out)` with that body, for an output of `count` zeros.
  device::Launch prepare(const std::string& body, u32 count, const std::string& attributes = "") {
    write_file("kernel.cu", "#include <cassert>\n#include <cstdio>\nextern \"C\" __global__ void " +
                                attributes + " kernel(unsigned* out) {" + body + "}");
    test::run_cuda_tool({"nvcc", "-cubin", "-arch=" + gpu_->arch().name(), "kernel.cu"});
    out_ = gpu_->allocate(4 * count, device::Guard::checked, "out");
    gpu_->write(out_, Bytes(out_.size));
    device::Launch launch = {load_by_name(*gpu_, read_file("kernel.cubin"), "kernel")};
    append_value(launch.parameters, out_.address);
    return launch;
  }

  u32 first_output(const device::Launch& launch, double timeout_s = 60) {
    gpu_->run({&launch, 1}, timeout_s);
    return ByteReader{"out", gpu_->read(out_)}.read<u32>(0);
  }

  std::string fault_of(const device::Launch& launch, double timeout_s = 60) {
    try {
      first_output(launch, timeout_s);
    } catch (const Fault& fault) {
      return fault.what();
    }
    return "no fault";
  }

  std::unique_ptr<Gpu> gpu_ = open_device({.program = test::build_path("workbench")});
  device::Buffer out_;
};

TEST_F(RealGpu, GoesOnAfterEachKindOfFault) {
  EXPECT_CONTAINS(fault_of(prepare("out[100] = 1;", 100)), "past the end of out, at byte 400");
  EXPECT_CONTAINS(fault_of(prepare("out[128] = 1;", 128)), "out of bounds");
  EXPECT_CONTAINS(fault_of(prepare("assert(out[0] == 5);", 1)), "out[0] == 5");
  EXPECT_CONTAINS(fault_of(prepare("while (*(volatile unsigned*)out == 0);", 1), 0.2),
                  "did not finish");
  EXPECT_EQ(first_output(prepare(R"(printf("hello"); out[0] = 7;)", 1)), 7U);
}

TEST_F(RealGpu, GivesLargeSharedMemory) {
  auto launch = prepare(
      "extern __shared__ volatile unsigned words[]; words[15999] = 9; out[0] = words[15999];", 1);
  launch.shared_bytes = 64'000;
  EXPECT_EQ(first_output(launch), 9U);
  launch.shared_bytes = 1'000'000;
  EXPECT_CONTAINS(fault_of(launch), "dynamic shared memory");
}

TEST_F(RealGpu, LaunchesTheClustersThatACubinAsksFor) {
  if (gpu_->arch().sm < 90) GTEST_SKIP() << "needs sm_90";
  auto launch = prepare("out[0] = __clusterSizeInBlocks();", 1, "__cluster_dims__(4)");
  launch.grid = {8};
  EXPECT_EQ(first_output(launch), 4U);
  launch.grid = {7};
  EXPECT_CONTAINS(fault_of(launch), "refuses grid 7,1,1");
}

TEST_F(RealGpu, TimesAKernelThatTrapsOnItsOwnOutput) {
  const auto launch = prepare("if (out[0]++ != 0) __trap();", 1);
  for (const bool cold : {false, true}) {
    const double time_us =
        gpu_->stopwatch()->time_us({{{launch}, 50}}, {0, 0}, {cold, {out_}}, 60)[1];
    EXPECT_GT(time_us, 0);
  }
}

TEST_F(RealGpu, IsCapturedWithNoChangeToTheProgramsResults) {
  test::run_cuda_tool({"nvcc", "-arch=" + gpu_->arch().name(), "-o", "traced",
                       test::source_path("tests/data/programs/traced.cu")});
  const std::pair<std::string, std::size_t> rows[] = {{"managed", 1},
                                                      {"variable", 20},
                                                      {"threads", 20},
                                                      {"managed-graph", 0},
                                                      {"borrowed-graph", 0}};
  for (const auto& [mode, kept] : rows) {
    SCOPED_TRACE(mode);
    const test::Outcome outcome =
        test::run_workbench({"capture", "-o", mode, "--all", "--", "./traced", mode});
    EXPECT_CONTAINS(outcome.out, "its results are right");
    if (kept == 0) {
      EXPECT_CONTAINS(outcome.err, "has managed memory, another process's");
      continue;
    }
    const Json index = parse_json(read_text(mode + "/capture.json"), mode);
    EXPECT_EQ(index["launches"].items().size(), kept) << outcome.all();
    for (const char* device : {"gpu", "emu"}) {
      const test::Outcome replay =
          test::run_workbench({"run", mode, "--device", device, "--strict"});
      EXPECT_EQ(replay.exit_code, 0) << replay.all();
    }
  }
}

TEST_F(RealGpu, HasTelemetry) {
  const Sensors sensors(gpu_->info().uuid);
  ASSERT_EQ(sensors.why_absent(), std::nullopt);
  EXPECT_GT(sensors.read().sm_clock_mhz.value(), 0U);
}

}  // namespace
}  // namespace workbench::gpu
