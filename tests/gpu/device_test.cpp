#include "gpu/device.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/random.hpp"
#include "support/support.hpp"

namespace workbench::gpu {
namespace {

using device::Fault;
using device::Guard;

Bytes random_bytes(u64 size) {
  Random random(size);
  Bytes bytes(size);
  for (u8& byte : bytes) byte = random.next();
  return bytes;
}

// The real worker, on the driver in tests/stand_in.
class StandInGpu : public testing::Test {
 protected:
  void SetUp() override {
    if (const char* path = std::getenv("LD_LIBRARY_PATH")) library_path_ = path;
    setenv("LD_LIBRARY_PATH", test::build_path("stand-in").c_str(), 1);
  }

  void TearDown() override {
    setenv("LD_LIBRARY_PATH", library_path_.c_str(), 1);
    unsetenv("STAND_IN_GPUS");
  }

  Gpu& gpu(std::optional<u32> index = {}) {
    if (!gpu_) gpu_ = open_device({index, test::build_path("workbench")});
    return *gpu_;
  }

  device::KernelId load(std::string_view name) {
    cubin::Cubin cubin{.serial = 1};
    cubin.elf.source.bytes = bytes_of("cubin");
    return gpu().load(cubin, {.name = name});
  }

  device::Launch prepare(std::string_view kernel, u32 elements) {
    out_ = gpu().allocate(4 * elements, Guard::checked, "the output");
    const auto in = gpu().allocate(4 * elements, Guard::checked, "the input");
    gpu().write(in, random_bytes(in.size));
    device::Launch launch = {.kernel = load(kernel), .block = {elements}};
    append_value(launch.parameters, out_.address);
    append_value(launch.parameters, in.address);
    return launch;
  }

  void run(const device::Launch& launch, double timeout_s = 100) {
    gpu().run({&launch, 1}, timeout_s);
  }

  void expect_copy_works() {
    run(prepare("copy", 100));
    EXPECT_EQ(gpu().read(out_), random_bytes(400));
  }

  void expect_fault(Fault::Kind kind, std::string_view text, const std::function<void()>& body) {
    try {
      body();
      ADD_FAILURE() << "no fault; expected: " << text;
    } catch (const Fault& fault) {
      EXPECT_EQ(fault.kind, kind) << fault.what();
      EXPECT_CONTAINS(fault.what(), text);
    }
    expect_copy_works();
  }

  std::string library_path_;
  std::unique_ptr<Gpu> gpu_;
  device::Buffer out_;
};

TEST_F(StandInGpu, DescribesItself) {
  EXPECT_EQ(gpu().why_absent(), std::nullopt);
  EXPECT_EQ(gpu().arch(), Arch{90});
  EXPECT_EQ(gpu().info().name, "Stand-in GPU 0");
  EXPECT_EQ(gpu().info().uuid, "GPU-00000000-0000-0000-0000-000000000000");
  EXPECT_EQ(gpu().info().driver, "CUDA 13.0");
  EXPECT_EQ(gpu().info().free_bytes, 1U << 30);
}

TEST_F(StandInGpu, RunsOnlyItsOwnArchitecture) {
  EXPECT_EQ(gpu().cannot_run({90}), std::nullopt);
  EXPECT_EQ(gpu().cannot_run({90, 'a'}), std::nullopt);
  EXPECT_CONTAINS(gpu().cannot_run({120}).value(), "is sm_90 and cannot run sm_120");
  EXPECT_TRUE(gpu().cannot_run({89}));
}

TEST_F(StandInGpu, SaysWhyThereIsNone) {
  setenv("STAND_IN_GPUS", "0", 1);
  EXPECT_CONTAINS(gpu().why_absent().value(), "finds no GPU");
  EXPECT_CONTAINS(test::error_of([&] { gpu().info(); }), "finds no GPU");
}

TEST_F(StandInGpu, IsChosenByIndex) {
  setenv("STAND_IN_GPUS", "2", 1);
  EXPECT_EQ(gpu(1).info().name, "Stand-in GPU 1");
  gpu_.reset();
  EXPECT_CONTAINS(gpu(2).why_absent().value(), "no GPU 2: the driver finds 2 GPUs");
}

TEST_F(StandInGpu, MovesBuffersLargerThanTheStagingArea) {
  const Bytes content = random_bytes((9 << 20) + 3);
  for (const Guard guard : {Guard::checked, Guard::plain}) {
    const auto buffer = gpu().allocate(content.size(), guard, "big");
    EXPECT_EQ(buffer.address % 256, 0U);
    gpu().write(buffer, content);
    EXPECT_TRUE(gpu().read(buffer) == content);
    EXPECT_EQ(gpu().read({buffer.address + 5, 2}), (Bytes{content[5], content[6]}));
  }
}

TEST_F(StandInGpu, CanaryCatchesOneElementTooManyOrTooEarly) {
  expect_fault(Fault::Kind::crash, "past the end of the output, at byte 400 of 400",
               [&] { run(prepare("overrun", 100)); });
  expect_fault(Fault::Kind::crash, "before the start of the output, at byte -1",
               [&] { run(prepare("underrun", 100)); });
}

TEST_F(StandInGpu, GuardPageCatchesOneElementTooMany) {
  expect_fault(Fault::Kind::crash, "out of bounds", [&] { run(prepare("overrun", 128)); });
}

TEST_F(StandInGpu, EndlessKernelTimesOut) {
  expect_fault(Fault::Kind::timeout, "in 0.1 s", [&] { run(prepare("endless", 1), 0.1); });
}

TEST_F(StandInGpu, SurvivesTheDeathOfTheDriver) {
  EXPECT_CONTAINS(test::error_of([&] { run(prepare("kills_driver", 1)); }),
                  "exited with 3: last words");
  expect_copy_works();
}

TEST_F(StandInGpu, TellsAKernelsFaultFromARefusalAndFromASickCard) {
  const auto launch_with = [&](int error) { run(prepare("error_" + std::to_string(error), 1)); };
  for (const int error : {714, 715, 717, 718, 719})
    expect_fault(Fault::Kind::crash, "CUDA_ERROR", [&] { launch_with(error); });
  for (const int error : {222, 302, 303, 801})
    expect_fault(Fault::Kind::unsupported, "cuMemcpyDtoHAsync", [&] { launch_with(error); });
  for (const int error : {214, 999}) {
    EXPECT_CONTAINS(test::error_of([&] { launch_with(error); }),
                    "the card or its driver failed: cuMemcpyDtoHAsync");
    expect_copy_works();
  }
}

TEST_F(StandInGpu, RefusesWhatDoesNotFit) {
  expect_fault(Fault::Kind::refused, "at most 1024 threads", [&] { run(prepare("copy", 2000)); });
  for (const Guard guard : {Guard::checked, Guard::plain})
    expect_fault(Fault::Kind::refused, "and the GPU has 1024 MiB free",
                 [&] { gpu().allocate(u64{1} << 40, guard, "huge"); });
}

TEST_F(StandInGpu, AsksForLargeSharedMemory) {
  auto launch = prepare("copy", 1);
  launch.shared_bytes = 200'000;
  run(launch);
  launch.shared_bytes = 300'000;
  expect_fault(Fault::Kind::refused, "300000 bytes of dynamic shared", [&] { run(launch); });
}

TEST_F(StandInGpu, UnloadsOneKernelAndKeepsTheRest) {
  const auto first = prepare("overrun", 100), second = prepare("copy", 100);
  EXPECT_TRUE(gpu().unload(first.kernel));
  EXPECT_EQ(load("overrun"), first.kernel);
  run(second);
  EXPECT_EQ(gpu().read(out_), random_bytes(400));
}

TEST_F(StandInGpu, KeepsAKernelsPrintingToItself) {
  testing::internal::CaptureStdout();
  run(prepare("chatty", 1));
  gpu_.reset();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
}

TEST_F(StandInGpu, TimesOneRepeatOfEachBatch) {
  const auto times_us = gpu().stopwatch()->time_us(
      {{{prepare("copy", 1)}, 10}, {{prepare("slower", 1), prepare("copy", 1)}, 7}}, {1, 0}, {},
      100);
  ASSERT_EQ(times_us.size(), 2U);
  EXPECT_NEAR(times_us[0], 4.02, 1e-4);
  EXPECT_NEAR(times_us[1], 2, 1e-4);
}

TEST_F(StandInGpu, EachTimedRepeatGetsAFreshCopyOfAChangedInput) {
  const auto launch = prepare("increment", 3);
  gpu().write(out_, Bytes(12, 0));
  const auto time_us = [&](const device::Conditions& conditions) {
    return gpu().stopwatch()->time_us({{{launch}, 11}}, {0, 0}, conditions, 100)[1];
  };
  EXPECT_NEAR(time_us({.changed_inputs = {out_}}), 2, 1e-4);
  EXPECT_EQ(gpu().read(out_), Bytes(12, 0));
  EXPECT_GT(time_us({}), 10);
}

TEST_F(StandInGpu, GateOpensWhenTheQueueIsFull) {
  EXPECT_NEAR(gpu().stopwatch()->time_us({{{prepare("copy", 1)}, 2000}}, {0}, {}, 100)[0], 2, 1e-4);
}

TEST_F(StandInGpu, BusyWorkerEndsWhenItsParentIsKilled) {
  ASSERT_EQ(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);  // the orphan becomes ours to wait for
  const pid_t parent = fork();
  if (parent == 0) {
    run(prepare("endless", 1));
    _exit(1);
  }
  while (!fs::exists("endless-started")) usleep(1000);
  kill(parent, SIGKILL);
  ASSERT_EQ(waitpid(parent, nullptr, 0), parent);
  int status = -1;
  EXPECT_GT(wait(&status), 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace workbench::gpu
