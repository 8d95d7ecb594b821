#include "workload/catalog.hpp"
#include "workload/forge_targets.hpp"
#include "workload/helpers.hpp"
#include "workload/npy.hpp"
#include "workload/reference.hpp"

namespace workbench::workload {
namespace {

const std::string pipeline = R"(block = 32
[sizes]
blocks = 'ceil_div(N, 32)'
N = [5, 70]
[buffers]
total = "out:s32[1]"
partial = "scratch:s32[blocks]"
x = "in:s32[N]~0..9"
[[launch]]
entry = "first"
grid = "blocks"
args = ["partial", "x", "s32=N"]
[[launch]]
entry = "second"
shared = "4 * blocks"
args = ["total", "partial", "s32=blocks"]
)";

std::vector<s64> expected_of(const Manifest& manifest, std::size_t buffer) {
  const Case which = given_cases(manifest, 1).back();
  const Output output = make_data(manifest, which, 10).expected->at(buffer);
  std::vector<s64> values;
  for (u64 i = 0; i < output.bytes.size() / size_of(which.buffers[buffer].type); ++i)
    values.push_back(output.is_written(i)
                         ? static_cast<s64>(load(which.buffers[buffer].type, output.bytes, i))
                         : -1);
  return values;
}

TEST(Manifest, EachCombinationOfSizesIsACase) {
  const Manifest manifest = manifest_of(R"(grid = ['cdiv(N, 16)', "M"]
block = [16, 2]
args = ["out:f32[M*N]", "s32=N"]
sizes = { M = [1, 3], N = [16, "M + 16"] })");
  std::vector<std::string> seen;
  for (const Case& each : given_cases(manifest, 1)) seen.push_back(describe_sizes(each));
  EXPECT_EQ(join(seen, "; "), "M=1, N=16; M=1, N=17; M=3, N=16; M=3, N=19");
  EXPECT_EQ(join(flags_of(given_cases(manifest, 1).back()), " "),
            "--grid 2,3 --block 16,2 --arg out:f32[57] --arg s32=19");
}

TEST(Manifest, LaunchesShareNamedBuffers) {
  const Manifest manifest = manifest_of(pipeline);
  const Case which = given_cases(manifest, 1).back();
  EXPECT_EQ(manifest.entry, "first");
  ASSERT_EQ(which.launches.size(), 2);
  EXPECT_EQ(which.launches[1].entry, "second");
  EXPECT_EQ(which.launches[0].geometry, (GeometryChoice{device::Dim3{3}, device::Dim3{32}}));
  EXPECT_EQ(which.launches[1].geometry, (GeometryChoice{device::Dim3{1}, device::Dim3{32}, 12}));
  EXPECT_EQ(which.launches[1].arguments[1], which.launches[0].arguments[0]);
  EXPECT_EQ(join(flags_of(which), " "), "--size N=70 --size blocks=3");
}

TEST(Manifest, TheBaselineMayHaveOtherParameters) {
  const Case which = given_cases(manifest_of(R"(block = 8
args = ["y", "x + 1"]
buffers = { x = "in:f32[9]", y = "out:f32[8]" }
baseline = { grid = 2, args = ["x", "scratch:u8[4]", "y"] })"),
                                 1)[0];
  EXPECT_EQ(join(flags_of(which), " "),
            "--grid 1 --block 8 --buffer y=out:f32[8] --buffer x=in:f32[9] --buffer "
            "b2=scratch:u8[4] --arg y --arg x+1 "
            "--baseline-grid 2 --baseline-arg x --baseline-arg b2 --baseline-arg y");
}

TEST(Manifest, SomeArgumentsLeaveTheRestOpen) {
  const Manifest manifest =
      manifest_of("args = ['tmp=scratch']\nblock = 'n'\nmultiple_of = 4\nsizes.n = 64");
  EXPECT_FALSE(manifest.has_arguments());
  EXPECT_EQ(manifest.geometry.block, device::Dim3{64});
  EXPECT_EQ(manifest.multiple_of, 4);
  ASSERT_EQ(manifest.some_arguments.size(), 2);
  EXPECT_EQ(manifest.some_arguments[0].number, "64");
  EXPECT_EQ(manifest.some_arguments[1].role, Role::scratch);
}

TEST(Manifest, AMistakeNamesItsLineAndCause) {
  const std::string x = "buffers.x = 'out:f32[4]'\n",
                    launch = "[[launch]]\nblock = 1\nargs = ['x']\n";
  const std::pair<std::string, std::string> mistakes[] = {
      {"sizes.rows = 1\nargs = ['in:f32[row]']",
       "2: 'in:f32[row]': there is no size 'row'\n  hint: did you mean 'rows'?"},
      {"args = []\nsizes.N = [1,\n-1]", "3: '-1': the size N is negative"},
      {"sizes.N = [5, 1]\nargs = ['in:f32[N - 1]']",
       "2: 'in:f32[N - 1]': the length is not a number above 0 (with N=1)"},
      {"sizes.N = 4294967296\nargs = ['in:u8[N*N]']", "2: 'in:u8[N*N]': the arithmetic overflows"},
      {"sizes.N = 4294967296\nargs = ['s32=N']",
       "2: 's32=N': '4294967296' is not a value of type s32"},
      {"sizes.N = 0\nargs = []\ngrid = '8 / N'", "3: '8 / N': it divides by zero (with N=0)"},
      {"sizes.N = 9\nargs = []\ngrid = 'N / 32'", "3: 'N / 32': it comes to 0"},
      {"\ngrid = 0", "2: '0' is not a shape"},
      {"\nshared = -1", "2: '-1': it comes to -1"},
      {"sizes.A = 'B'\nsizes.B = 'A'", "1: the size A rests on a size that is defined by itself"},
      {"\nsizes.N = []", "2: the size N has no value"},
      {"\nsizes.N = [1, 2]", "2: several values of N need all"},
      {"args = []\nsizes.A = [1,2,3,4,5,6,7]\nsizes.B = [1,2,3,4,5,6,7]\nsizes.C = [1,2,3,4,5,6,7]",
       "4: with the values of C, the sizes make over 256 cases"},
      {"\nsizes.'a b' = 1", "2: 'a b' cannot be a name"},
      {"sizes.N = 1\nargs = ['N']", "2: 'N': a size needs the parameter's type"},
      {"sizes.x = 1\n" + x, "2: 'x' names both a size and a buffer"},
      {x + "args = ['y']", "2: 'y': there is no buffer 'y'"},
      {x + "args = ['x + 5']", "2: 'x + 5': it points outside x, which has 4 elements"},
      {x + "args = ['{x - 1}']", "2: '{x - 1}': it points outside x"},
      {x + "args = ['x + 17 bytes']", "2: 'x + 17 bytes': it points outside x"},
      {x + "args = []", "1: no launch uses the buffer x"},
      {"args = ['x']\nbuffers.x = 'f32[4]'", "2: 'f32[4]': not a buffer"},
      {"\nargs = ['n=1', 's32=1']", "2: some arguments go by position"},
      {"[sizes]\nN = 1\nargs = []",
       "3: 'args' is a key of the manifest, but here it belongs to [sizes]"},
      {x + launch + "reference = ''", "5: 'reference' is a key of the manifest"},
      {x + "[launch]\nargs = []", "2: 'launch' needs a list of tables"},
      {x + launch + "[[launch]]\nblock = 1", "5: this launch has no args"},
      {x + launch + "[[launch]]\nargs = []", "5: this launch has no block"},
      {x + launch + launch + "entry = 'b'", "5: some launches name their kernel"},
      {x + launch + launch + "[baseline]\nentry = 'b'", "8: the candidate has several launches"},
      {x + "args = ['x']\nbaseline.args = ['null']",
       "3: buffer x is an output, but only the candidate gets it"},
      {x + "args = ['x']\nbaseline.args = []",
       "3: buffer x is an output, but only the candidate gets it"},
      {x + "args = ['x']\nbaseline.args = ['x', 'in:u8[1]']",
       "3: 'in:u8[1]': the candidate has no such buffer"},
      {x + "args = ['x']\nunordered = ['y']", "3: buffer y is not an output"},
      {"\nmultiple_of = 0", "2: 'multiple_of' cannot be 0"},
      {"args = ['in:u8[1]']\nreference = 'x = 1'", "2: there is a reference, but no output"},
  };
  for (const auto& mistake : mistakes) {
    const std::string error = test::error_of([&] { manifest_of(mistake.first); });
    EXPECT_TRUE(error.starts_with("k.toml:")) << error;
    EXPECT_CONTAINS(error, mistake.second);
  }
}

TEST(Manifest, AFolderHoldsManifestsAndTheSourcesThatNoneNames) {
  for (const char* name : {"d/bare.cu", "d/header.cuh", "d/named.cuh", "d/old.cu"})
    write_file(name, "//");
  write_file("d/Cargo.toml", "[package]\nname = 'x'\n[[bin]]\nname = 'y'");
  write_file("d/named.toml", pipeline + "[baseline]\nsource = 'old.cu'");
  const auto manifests = read_folder("d");
  ASSERT_EQ(manifests.size(), 2);
  EXPECT_EQ(manifests[0].source.name, "d/named.cuh");
  EXPECT_EQ(manifests[0].source.kind, toolchain::Source::Kind::cuda);
  EXPECT_EQ(manifests[1].name, "bare");

  write_file("d/tables.toml", "[sizes]\nN = 1");
  EXPECT_CONTAINS(test::error_of([] { read_folder("d"); }), "tables.toml: it names no source");
}

TEST(Manifest, AllThoseInTheCheckoutAreRead) {
  EXPECT_FALSE(forge_targets().empty());
  EXPECT_FALSE(read_folder(test::source_path("tests/emu/kernels")).empty());
  for (const Manifest& manifest : catalog()) EXPECT_TRUE(manifest.has_arguments()) << manifest.name;
}

TEST(Reference, SeesSeveralLaunchesByTheirNames) {
  const Manifest manifest = manifest_of(R"(reference = '''
function prepare() for i = 0, N - 1 do x[i] = 2 end end
function reference()
  partial[0] = 0
  for i = 0, #x - 1 do partial[0] = partial[0] + x[i] end
  total[0] = partial[0]
end'''
)" + pipeline);
  EXPECT_EQ(expected_of(manifest, 2), std::vector<s64>{140});
  EXPECT_TRUE(expected_of(manifest, 0).empty()) << "a workspace is not compared";
}

TEST(Reference, FollowsAliasesOffsetsAndStructs) {
  const Manifest manifest =
      manifest_of(R"(args = ["y", "{y + 2, s32=7, in:bool=true}", "bytes=0509"]
buffers.y = "out:u8[5]"
reference = '''
function reference(whole, view, bytes)
  whole[0] = #view[0]
  view[0][-1] = view[1]
  view[0][0] = whole[1] + view[2][0] + bool(true)
  y[4] = bytes[1]
end''')");
  EXPECT_EQ(expected_of(manifest, 0), (std::vector<s64>{3, 7, 9, -1, 9}));
}

TEST(Reference, ArraysGoByOrderOrByName) {
  write_npy("a.npy", {Type::u8, {2}, {1, 2}});
  write_npy("b.npy", {Type::boolean, {1}, {1}});
  const std::string call =
      "args = ['b', 'a']\nbuffers = { a = 'out:u8[2]', b = 'out:u8[1]' }\nreference = ";
  for (const char* files : {"['b.npy', 'a.npy']", "{ a = 'a.npy', b = 'b.npy' }"})
    EXPECT_EQ(expected_of(manifest_of(call + files), 1), (std::vector<s64>{1, 2}));
  EXPECT_CONTAINS(test::error_of([&] { manifest_of(call + "['a.npy', 'b.npy']"); }),
                  "k.toml:3: 'a.npy' holds u8[2], but the output is 'out:u8[1]'");
  EXPECT_CONTAINS(test::error_of([&] { manifest_of(call + "{ a = 'a.npy', c = 'b.npy' }"); }),
                  "no .npy file for buffer b");
}

}  // namespace
}  // namespace workbench::workload
