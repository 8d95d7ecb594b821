#include <future>

#include "helpers.hpp"
#include "ptx/text.hpp"
#include "toolchain/compilers.hpp"
#include "toolchain/ptxas_releases.hpp"
#include "toolchain/spec.hpp"

namespace workbench::toolchain {
namespace {

using test::error_of;

// pip's only source is the folder `index`.
class Releases : public testing::Test {
 protected:
  // The installed ptxas, packed as NVIDIA packs it.
  static void write_wheel(const fs::path& folder, const std::string& version) {
    constexpr const char* script = R"(
import sys, zipfile
folder, version, ptxas = sys.argv[1:]
name = "nvidia_cuda_nvcc_cu12-" + version
with zipfile.ZipFile(f"{folder}/{name}-py3-none-any.whl", "w") as wheel:
    wheel.write(ptxas, "nvidia/cuda_nvcc/bin/ptxas")
    wheel.writestr(name + ".dist-info/WHEEL", "Wheel-Version: 1.0\n")
    wheel.writestr(name + ".dist-info/METADATA",
                   f"Metadata-Version: 2.1\nName: nvidia-cuda-nvcc-cu12\nVersion: {version}\n")
)";
    make_folder(folder);
    ASSERT_EQ(
        run_process({{"python3", "-c", script, folder, version, require_cuda_tool("ptxas")}}).err,
        "");
  }

  void SetUp() override {
    if (!nvidia_release(require_cuda_tool("ptxas"))) GTEST_SKIP() << "needs ptxas, not a script";
  }

 private:
  Variable cache_{"WORKBENCH_CACHE_DIR", "my caché"};
  Variable no_index_{"PIP_NO_INDEX", "1"}, links_{"PIP_FIND_LINKS", "index"};
};

TEST_F(Releases, TheNewestMatchIsFetchedOnceAndTwoMayFetchAtOnce) {
  if (!run_process({{"python3", "-c", "import pip"}}).ok()) GTEST_SKIP() << "needs pip";
  write_wheel("index", "12.4.131.post1");
  for (const char* version : {"12.4.99", "12.40.1", "12.3.52"})
    write_file(std::string("index/nvidia_cuda_nvcc_cu12-") + version + "-py3-none-any.whl", "");
  EXPECT_EQ(ptxas_releases("12.4", "12").versions, (Words{"12.4.99", "12.4.131", "12.40.1"}));
  EXPECT_EQ(ptxas_releases("12", "12.4.99").versions, (Words{"12.3.52", "12.4.99"}));

  write_file("k.ptx", ptx_header + ptx_kernel("k"));
  const auto run = [] {
    return test::run_workbench({"run", "k.ptx", "--toolchain", "ptxas@12.4", "--mode", "static"});
  };
  auto other = std::async(std::launch::async, run);
  const test::Outcome one = run(), two = other.get();
  EXPECT_EQ(one.exit_code + two.exit_code, 0) << one.all() << two.all();
  EXPECT_CONTAINS(one.err + two.err, "fetching ptxas 12.4.131 from NVIDIA's wheel");

  const Variable no_python("WORKBENCH_PYTHON", "gone");
  EXPECT_EQ(run().err, "");
}

TEST_F(Releases, WithNoIndexItSaysWhatToDownloadAndTakesThatWheel) {
  const std::string error = error_of([] { make_toolchain("ptxas@12.4"); });
  EXPECT_CONTAINS(error, "pip download --no-deps 'nvidia-cuda-nvcc-cu12==12.4.*'");
  EXPECT_CONTAINS(error, "my caché/ptxas/wheels");

  write_file("my caché/ptxas/wheels/nvidia_cuda_nvcc_cu12-12.4.99-py3-none-any.whl", "cut off");
  EXPECT_CONTAINS(error_of([] { make_toolchain("ptxas@12.4.99"); }), "cannot unpack it");
  write_wheel("my caché/ptxas/wheels", "12.4.99");
  EXPECT_FALSE(ptxas_releases("12", "12").is_complete);
  const Build plain = build_with("ptxas@12.4.99 -O1", ptx_file());
  EXPECT_EQ(plain.cubin, build_with("ptxas -O1", ptx_file()).cubin);
  EXPECT_EQ(plain.note, "");

  const Source newer =
      source_file("k.ptx", ptx::with_version(ptx_header, "99.9") + ptx_kernel("k"));
  for (const bool cached : {false, true}) {
    const Build build = build_with("ptxas@12.4.99", newer);
    EXPECT_EQ(build.error, "");
    EXPECT_CONTAINS(build.note, ".version was lowered");
    EXPECT_EQ(build.cached, cached);
  }
  EXPECT_CONTAINS(build_with("ptxas", newer).error, "Unsupported .version");
}

TEST_F(Releases, MistakesAreNamedBeforeAnythingIsFetched) {
  const std::pair<const char*, const char*> cases[] = {
      {"ptxas@", "the version is missing"},
      {"ptxas@twelve", "'twelve' is not a version of ptxas"},
      {"ptxas@12.", "is not a version"},
      {"ptxas@12.4.1.1", "is not a version"},
      {"ptxas@10.2", "begin with CUDA 11"},
      {"nvcc@12.4", "only ptxas, openptxas and opencuda take a version"}};
  for (const auto& [spec, message] : cases)
    EXPECT_CONTAINS(error_of([text = spec] { make_toolchain(text); }), message);
}

TEST(Outline, PutsTheVersionOnTheLastCompiler) {
  const std::pair<const char*, const char*> cases[] = {
      {"ptxas", "ptxas@V"},
      {" ptxas -O1 ", "ptxas@V -O1"},
      {"nvcc -std=c++17 + ptxas -O1", "nvcc -std=c++17 + ptxas@V -O1"},
      {"A='x+ y' opencuda@HEAD+openptxas", "A='x+ y' opencuda@HEAD+openptxas@V"}};
  for (const auto& [spec, versioned] : cases) EXPECT_EQ(outline_of(spec).at("V"), versioned);
  EXPECT_CONTAINS(error_of([] { outline_of("ptxas@12.4"); }), "already one version");
  EXPECT_CONTAINS(error_of([] { outline_of("nvcc"); }), "have versions");
}

}  // namespace
}  // namespace workbench::toolchain
