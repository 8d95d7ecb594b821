#include "support/support.hpp"

namespace workbench::test {
namespace {

// out[i] = 3 * in[i], for 32 threads. A reference's text starts on line 6.
std::string manifest(const std::string& reference, const std::string& entry = "right") {
  return "source = '" + source_path("tests/data/kernels/faults.cu").string() + "'\nentry = '" +
         entry + "'\nblock = 32\nargs = ['out:u32[32]', 'in:u32[32]']\nreference = '''\n" +
         reference + "\n'''\n";
}

const std::string triple =
    "function reference(out, input)\n  for i = 0, #out - 1 do out[i] = 3 * input[i] end\nend";

Outcome run(const std::string& path, const std::string& timeout_s = "60") {
  return run_workbench({"run", path, "--device", "emu", "--format", "json", "--timeout", timeout_s,
                        "--build-timeout", "300"});
}

TEST(Manifest, AFolderIsASuiteThatGoesOnAfterAFault) {
  write_file("my kernels é/a.toml", manifest(triple, "past_the_end"));
  write_file("my kernels é/deeper/b.toml", manifest(triple));
  write_file("my kernels é/workbench.toml", "");
  const Outcome outcome = run("my kernels é/");
  EXPECT_EQ(outcome.exit_code, 1);
  const Json suite = outcome.json();
  EXPECT_EQ(suite["suite"].string(), "my kernels é");
  ASSERT_EQ(suite["kernels"].items().size(), 2);
  EXPECT_EQ(suite["kernels"][0]["verdict"].string(), "CRASH");
  EXPECT_EQ(suite["kernels"][1]["verdict"].string(), "PASS");
  EXPECT_EQ(suite["kernels"][1]["kernel"].string(), "b");
}

TEST(Manifest, ABrokenReferenceInASuiteLosesNothingElse) {
  write_file("suite/a.toml", manifest("function reference() error('no') end"));
  write_file("suite/b.toml", manifest(triple));
  const Outcome outcome = run("suite");
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_CONTAINS(outcome.json()["kernels"][0]["reason"].string(), "a.toml:6");
  EXPECT_EQ(outcome.json()["kernels"][1]["verdict"].string(), "PASS");
}

TEST(Manifest, AFileOfHelpersDoesNotFailItsFolder) {
  write_file("suite/K.TOML", manifest(triple));
  write_file("suite/helpers.ptx", ".version 8.0\n.target sm_90\n.address_size 64\n.func f() {}\n");
  const Outcome outcome = run("suite");
  EXPECT_EQ(outcome.exit_code, 0) << outcome.all();
  EXPECT_EQ(outcome.json()["kernels"][1]["reason"].string(), "the file defines no kernel");
  EXPECT_EQ(run("suite/helpers.ptx").exit_code, 2);
}

TEST(Manifest, TakesABomAndCrlf) {
  std::string text = "\xef\xbb\xbf";
  for (const char letter : manifest(triple))
    text += letter == '\n' ? "\r\n" : std::string(1, letter);
  write_file("k.toml", text);
  EXPECT_EQ(run("k.toml").exit_code, 0);
}

TEST(Manifest, SavedOutputsServeAsAReference) {
  write_file("k.toml", manifest(triple));
  ASSERT_EQ(run_workbench({"run", "k.toml", "--device", "emu", "--save", "known"}).exit_code, 0);
  for (const auto& [entry, verdict] : {std::pair{"right", "PASS"}, {"one_wrong", "WRONG"}}) {
    const std::string text = manifest("", entry);
    write_file("known/k.toml",
               text.substr(0, text.find("reference =")) + "reference = 'candidate.0.npy'");
    EXPECT_EQ(run("known/k.toml").json()["verdict"].string(), verdict);
  }
}

TEST(Manifest, PrepareShapesTheInputs) {
  write_file("k.toml",
             manifest("function prepare(out, input) for i = 0, 31 do input[i] = i end end\n"
                      "function reference(out) for i = 0, 31 do out[i] = 3 * i end end"));
  EXPECT_EQ(run("k.toml").exit_code, 0);
}

TEST(Manifest, AnUnorderedOutputMayComeInAnyOrder) {
  const std::string reversed = manifest(
      "function reference(out, input) for i = 0, 31 do out[31 - i] = 3 * input[i] end end");
  write_file("ordered.toml", reversed);
  write_file("unordered.toml", reversed + "unordered = [0]");
  EXPECT_EQ(run("ordered.toml").exit_code, 1);
  EXPECT_EQ(run("unordered.toml").exit_code, 0);
}

const std::string sums = R"(#define KERNEL extern "C" __global__ void
KERNEL sum_blocks(int* partial, const int* x, int n) {
  if (threadIdx.x != 0) return;
  int sum = 0;
  for (int i = blockIdx.x * 32; i < n && i < blockIdx.x * 32 + 32; ++i) sum += x[i];
  partial[blockIdx.x] = sum;
}
KERNEL sum_partials(int* total, const int* partial, int n) {
  int sum = 0;
  for (int i = 0; i < n; ++i) sum += partial[i];
  if (threadIdx.x == 0) *total = sum;
}
KERNEL sum_serially(const int* x, int n, int* total) {
  int sum = 0;
  for (int i = 0; i < n; ++i) sum += x[i];
  *total = sum;
}
struct View { const int* in; int* out; int n; };
KERNEL twice(View view) {
  if (threadIdx.x < view.n) view.out[threadIdx.x] = 2 * view.in[threadIdx.x];
}
)";

// Sums N elements in two launches, of which the first has that grid.
std::string two_launches(const std::string& grid) {
  write_file("sums.cuh", sums);
  return R"(source = "sums.cuh"
block = 32
sizes = { N = [64, 70], blocks = ")" +
         grid + R"(" }
buffers = { x = "in:s32[N]~1..99", partial = "scratch:s32[8]", total = "out:s32[1]" }
launch = [{ entry = "sum_blocks", grid = "blocks", args = ["partial", "x", "s32=N"] },
          { entry = "sum_partials", args = ["total", "partial", "s32=blocks"] }]
)";
}

int exit_code(std::vector<std::string> words) {
  words.insert(words.begin(), {"run", "--device", "emu", "--build-timeout", "300"});
  return run_workbench(words).exit_code;
}

TEST(Manifest, SeveralLaunchesAreCheckedForEverySize) {
  const std::string reference =
      "reference = 'function reference() total[0] = 0 "
      "for i = 0, N - 1 do total[0] = total[0] + x[i] end end'";
  write_file("right.toml", two_launches("ceil_div(N, 32)") + reference);
  write_file("no_tail.toml", two_launches("N / 32") + reference);
  EXPECT_EQ(exit_code({"right.toml"}), 0);
  const Outcome outcome = run("no_tail.toml");
  EXPECT_EQ(outcome.json()["verdict"].string(), "WRONG");
  EXPECT_CONTAINS(outcome.out, "N=70");
  EXPECT_EQ(exit_code({"no_tail.toml", "--size", "N=32,96"}), 0);
}

constexpr std::string_view fill = R"(struct Pair { int value, n; };
__global__ void fill(int* y, Pair pair) { if (const int i = blockIdx.x * 32 + threadIdx.x; i < pair.n) y[i] = pair.value; }
)";

TEST(Manifest, PrepareWritesAStructThatIsPassedByValue) {
  write_file("k.cu", fill);
  write_file("k.toml", R"(grid = 1
block = 32
args = ["out:s32[32]", "bytes=0000000020000000"]
reference = """function prepare(y, pair) pair[0] = 5 end
function reference(y, pair) for i = 0, pair[4] - 1 do y[i] = 5 end end""")");
  EXPECT_EQ(exit_code({"k.toml"}), 0);
}

TEST(Manifest, ABaselineThatNamesNothingGetsTheCandidatesArguments) {
  write_file("k.cu", fill);
  write_file("k.toml", "grid = 1\nblock = 32\nargs = ['out:s32[32]', '{s32=1, s32=32}']");
  EXPECT_EQ(exit_code({"k.cu", "--baseline", "k.toml", "--grid", "1", "--block", "32", "--arg",
                       "inout:u32[20]", "--arg", "{u32=7, u32=20}"}),
            0);
}

TEST(Manifest, TheBaselinesGridMayUseASize) {
  write_file("k.cu", fill);
  write_file("k.toml",
             "sizes.N = [32, 96]\ngrid = 3\nblock = 32\nargs = ['out:s32[N]', '{s32=1, s32=N}']");
  EXPECT_EQ(exit_code({"k.toml", "--baseline-grid", "N / 32"}), 0);
  EXPECT_EQ(exit_code({"k.toml", "--baseline-grid", "1"}), 1);
}

TEST(Manifest, AMistakeThatOnlyTheKernelShowsHasItsLine) {
  write_file("k.cu", fill);
  for (const char* text :
       {"\nsizes.rowz = 5", "\nargs = ['tmpp=scratch']", "\nargs = ['n=99999999999']",
        "args = ['out:s32[1]', '{s32=1, s32=1}']\nblock = 2000",
        "args = ['out:s32[1]', '{s32=1, s32=1}']\nbaseline.args = ['out:s32[1]']"}) {
    write_file("k.toml", text);
    EXPECT_CONTAINS(run("k.toml").err, "k.toml:2") << text;
  }
}

TEST(Manifest, TheBaselineMayBeCalledOtherwise) {
  const std::string call = "entry = 'sum_serially'\nblock = 1\nargs = ['x', 's32=N', 'total']\n";
  write_file("old.toml", "source = 'sums.cuh'\n" + call +
                             "sizes.N = 5\nbuffers = { x = 'in:s32[N]', total = 'out:s32[1]' }");
  for (const auto& [grid, code] : {std::pair{"ceil_div(N, 32)", 0}, {"N / 32", 1}}) {
    write_file("new.toml", two_launches(grid));
    write_file("both.toml", two_launches(grid) + "[baseline]\n" + call);
    EXPECT_EQ(exit_code({"new.toml", "--baseline", "old.toml"}), code);
    EXPECT_EQ(exit_code({"both.toml"}), code);
  }
  EXPECT_EQ(exit_code({"sums.cuh",
                       "--entry",
                       "sum_partials",
                       "--grid",
                       "1",
                       "--block",
                       "1",
                       "--arg",
                       "out:s32[1]",
                       "--arg",
                       "in:s32[9]",
                       "--arg",
                       "s32=9",
                       "--baseline-entry",
                       "sum_serially",
                       "--baseline-arg",
                       "in:s32[9]",
                       "--baseline-arg",
                       "s32=9",
                       "--baseline-arg",
                       "out:s32[1]"}),
            0);
}

TEST(Manifest, AStructMayPointIntoOneBufferTwice) {
  write_file("sums.cuh", sums);
  write_file("k.toml", R"(source = "sums.cuh"
entry = "twice"
block = 32
args = ["{x, x + 20, s32=20}"]
buffers.x = "inout:s32[40]"
reference = "function reference(view) for i = 0, view[2] - 1 do view[1][i] = 2 * view[0][i] end end"
)");
  EXPECT_EQ(exit_code({"k.toml"}), 0);
  EXPECT_EQ(exit_code({"k.toml", "--arg", "0={x, x + 41, s32=20}"}), 2);
}

TEST(Manifest, ArgumentsServeAFolder) {
  for (const char* name : {"d/a.cu", "d/b.cu"})
    write_file(name,
               "__global__ void k(int* y, int n) { if (threadIdx.x < n) y[threadIdx.x] = n; }");
  EXPECT_EQ(exit_code({"d", "--compare", "ptxas -O0", "--strict", "--block", "32", "--grid", "1",
                       "--arg", "out:s32[9]", "--arg", "s32=9"}),
            0);
  EXPECT_EQ(exit_code({"d", "--compare", "ptxas -O0", "--strict", "--arg", "1=9"}), 0);
}

TEST(Manifest, AMistakeNamesItsLine) {
  const std::pair<std::string, std::string> cases[] = {
      {manifest(triple) + "gird = 4",
       "k.toml:10: unknown key 'gird'\n  hint: did you mean 'grid'?"},
      {manifest(triple) + "grid = 0", "k.toml:10: '0' is not a shape"},
      {manifest(triple) + "grid = 'N'", "k.toml:10: 'N': there is no size 'N'"},
      {manifest(triple) + "rtol = 'tight'", "k.toml:10: 'rtol' needs a number"},
      {manifest(triple) + "unordered = [1]", "k.toml:10: argument 1 is not an output"},
      {manifest(triple) + "suites = [", "k.toml:10"},
      {"\nsource = 'gone.ptx'", "k.toml:2: there is no file"},
      {manifest("\nfunction reference("), "k.toml:8"},
      {manifest("function reference(out)\n  out[32] = 1\nend"),
       "k.toml:7: argument 0 has no element 32"},
      {manifest("function reference(out)\n  out[0] = out[1]\nend"),
       "k.toml:7: element 1 of argument 0 is read before"},
      {manifest("function reference(out, input)\n  input[0] = 1\nend"),
       "k.toml:7: argument 1 is an input"},
      {manifest("function reference() end"), "an empty kernel would pass"},
      {manifest("x = 1"), "no `function reference(...)`"},
      {manifest("io.open('k.toml')"), "k.toml:6: attempt to index a nil value (global 'io')"},
      {manifest("os.exit(0)"), "global 'os'"},
      {manifest("local s = 'x' while true do s = s .. s end"), "needs over 1024 MiB"},
  };
  for (const auto& [text, message] : cases) {
    write_file("k.toml", text);
    const Outcome outcome = run("k.toml");
    EXPECT_EQ(outcome.exit_code, 2) << message;
    EXPECT_CONTAINS(outcome.err, message);
  }
}

TEST(Manifest, AnEndlessReferenceIsStopped) {
  write_file("k.toml", manifest("function reference()\n  while true do end\nend"));
  const Outcome outcome = run("k.toml", "0.3");
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_CONTAINS(outcome.err, "the reference did not finish in 0.3 s");
}

TEST(Manifest, UnusualNamesWork) {
  write_file("-A.CU", "__global__ void k(float* y, long* x) { *y = *x; }");
  // Rounded through a double, this integer would land on a tie.
  write_file("-A.TOML", R"(block = 1
rtol = 0
args = ["out:f32[1]", "in:s64=18014399583223809"]
reference = "function reference(y, x) y[0] = f32(x[0]) end")");
  const Outcome run =
      run_workbench({"run", "--toolchain", "nvrtc", "--device", "emu", "--", "-A.TOML"});
  EXPECT_EQ(run.exit_code, 0) << run.all();
}

TEST(Manifest, WhatWouldExhaustTheStackOrTheClockIsRefused) {
  write_file("k.cu", "__global__ void k(int* y) { *y = 1; }");
  std::string key = "a";
  for (int i = 0; i < 50'000; ++i) key += ".a";
  const std::string sparse =
      "block = 1\nargs = ['out:s32[1]']\nreference = 'function reference(y) "
      "local t = {} for i = 62, 0, -1 do t[1 << i] = 1 end table.insert(t, 1, 0) end'";
  for (const std::string& text : {key + " = 1", "[" + key + "]", sparse}) {
    write_file("k.toml", text);
    const Outcome run = run_workbench({"run", "k.toml", "--toolchain", "nvrtc", "--device", "emu"});
    EXPECT_EQ(run.exit_code, 2);
    EXPECT_CONTAINS(run.err, "k.toml");
  }
}

}  // namespace
}  // namespace workbench::test
