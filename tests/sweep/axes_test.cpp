#include "sweep/axes.hpp"

#include <rapidcheck.h>

#include "suite/memo.hpp"
#include "support/support.hpp"
#include "sweep/binding.hpp"
#include "sweep/passes.hpp"

namespace workbench::sweep {
namespace {

using test::error_of;
using Texts = std::vector<std::string>;

std::string points_of(const Texts& varied, const Texts& conditions = {}) {
  const auto axes = parse_axes(varied);
  Texts labels;
  for (const Values& values : combine(axes, conditions, {{"AREA", {{"A * B"}}}}))
    labels.push_back(label_of(axes, values));
  return join(labels, "; ");
}

TEST(Axes, CombinesValues) {
  EXPECT_EQ(points_of({"A=1,2", " B = x , y"}), "A=1 B=x; A=1 B=y; A=2 B=x; A=2 B=y");
  EXPECT_EQ(points_of({"block=[16,16],64", "env:X=[]"}),
            "block=[16,16] env:X=[]; block=64 env:X=[]");
  EXPECT_EQ(points_of({"grid=cdiv(N,4),1"}), "grid=[cdiv(N,4)]; grid=1");
}

TEST(Axes, ConditionsLeaveCombinationsOut) {
  const std::pair<Texts, const char*> table[] = {
      {{"A < B"}, "A=0 B=1; A=0 B=2; A=1 B=2"},
      {{"A >= B", "A <= 1"}, "A=1 B=1"},
      {{"AREA == 1 << 2"}, "A=2 B=2"},
      {{"A == 0 || A > B && B != 2"}, "A=0 B=1; A=0 B=2; A=2 B=1"},
      {{"(A == 0 || A > B) && B != 2"}, "A=0 B=1; A=2 B=1"},
      {{"A", "B % A"}, "A=2 B=1"},  // the first guards the second
  };
  for (const auto& [conditions, points] : table)
    EXPECT_EQ(points_of({"A=0,1,2", "B=1,2"}, conditions), points);
}

TEST(Axes, RefusesBadInput) {
  const std::string ten = "=0,1,2,3,4,5,6,7,8,9";
  const Texts four = {"A" + ten, "B" + ten, "C" + ten, "D" + ten};
  Texts many;
  for (char name = 'A'; name < 'A' + 20; ++name) many.push_back(name + ten);
  const std::tuple<Texts, Texts, const char*> table[] = {
      {{"TILE"}, {}, "does not start with a name"},
      {{"size:env:A=1"}, {}, "does not start with a name"},
      {{"env:=1"}, {}, "does not start with a name"},
      {{"A=1,,2"}, {}, "a value is missing"},
      {{"A=1,1"}, {}, "'1' twice"},
      {{"A=1", "A=2"}, {}, "A is varied twice"},
      {{"A=[1,2"}, {}, "brackets do not match"},
      {{"A=1\n#define B"}, {}, "control character"},
      {four, {}, "10000 points, and the limit is 1024"},
      {four, {"A < 5"}, "5000 points"},
      {many, {"A < 5"}, "100000000000000000000 combinations"},
      {{"A=1,2"}, {"A > 2"}, "none of the 2 combinations"},
      {{"A=1,2"}, {"A = 2"}, "'= 2' is out of place"},
      {{"TILE=1,2"}, {"TLIE > 1"}, "did you mean 'TILE'"},
      {{"T=float,half"}, {"T > 1"}, "T=float is no whole number"},
  };
  for (const auto& row : table)
    EXPECT_CONTAINS(error_of([&] { points_of(std::get<0>(row), std::get<1>(row)); }),
                    std::get<2>(row));
}

TEST(Axes, ALabelReadsBackAsItsValue) {
  EXPECT_TRUE(rc::check([] {
    const auto text =
        *rc::gen::container<std::string>(rc::gen::elementOf(std::string("aab1,, []=")));
    std::vector<Axis> axes;
    if (error_of([&] { axes = parse_axes({"A=" + text}); }) != "no error") return;
    for (const std::string& value : axes[0].values)
      RC_ASSERT(parse_axes({label_of(axes, {value})})[0].values == Texts{value});
  }));
}

TEST(Binding, TellsMacrosFromSizes) {
  const std::string head = "__global__ void __launch_bounds__(W * H, BLOCKS) k(float* B, int N)";
  const struct {
    std::string source, name;
    workload::Overrides call;
    const char* role;
  } table[] = {
      {head + "{ TILE }", "TILE", {}, "a macro"},
      {head + "{ TILE }", "TILE", {.grid = "N / TILE"}, "a macro and a size"},
      {head + "{}", "H", {}, "a macro"},
      {head + "{}", "BLOCKS", {}, "a macro"},
      {head + "{}", "N", {}, "a size"},
      {head + "{}", "B", {.block = "B"}, "a size"},
      {head + "{}", "M", {.arguments = {"out:f32[M]", "s32=M"}}, "a size"},
      {head + "{}", "T", {.block = "T"}, "a size"},
      {"#include \"tiles.h\"\n" + head + "{}", "T", {.block = "T"}, "a macro and a size"},
      {"template <int T> " + head + "{}", "T", {.entry = "k<{T}>"}, "a placeholder"},
      {"#include \"tiles.h\"\n" + head + "{}", "M", {.arguments = {"s32=M"}}, "a size"},
      {"int clamp(int i, int M);" + head + "{}", "M", {.grid = "M"}, "a size"},
      {head + "{ const size_t M = N; }", "M", {.grid = "M"}, "a size"},
      {head + "{ float* const M = B; }", "M", {.grid = "M"}, "a size"},
      {"template <int M> int f();" + head + "{}", "M", {.grid = "M"}, "a size"},
      {head + "{ f(N * M, N & M); return M; }", "M", {}, "a macro"},
      {head + "{ f<const M>(); /* int M; */ }", "M", {}, "a macro"},
      {head + "{\n#pragma unroll M\n{}\n#define TWICE M, M\n}", "M", {}, "a macro"},
      {"#ifndef M\nconstexpr int M = 4;\n#endif\n" + head + "{}", "M", {}, "a macro"},
  };
  for (const auto& [source, name, call, role] : table) {
    const Request request{{{.source = {.kind = toolchain::Source::Kind::cuda, .content = source}}},
                          call};
    EXPECT_EQ(describe_role({{name, {"1"}}}, 0, request), role) << name << " in " << source;
  }
}

TEST(Binding, ASizeCanBeKeptFromTheSource) {
  const Request request{
      {{.source = {.kind = toolchain::Source::Kind::cuda, .content = "int a, N;"}}}, {.grid = "N"}};
  const Request bound = bind(request, parse_axes({"size:N=3"}), {"3"});
  EXPECT_EQ(bound.call.sizes, Texts{"N=3"});
  EXPECT_EQ(bound.manifests[0].source.defines, Texts{});
}

TEST(Memo, SharesAReferenceOnlyOverWhatItCannotSee) {
  const std::tuple<const char*, const char*, bool> table[] = {
      {"ref.lua", "out[0] = 1", true},
      {"ref.lua", "out[0] = ADD + block.x", false},
      {"ref.lua", "out[0] = _ENV[name]", false},
      {"ref.py", "from other import reference", false},
  };
  for (const auto& [file, text, is_shared] : table) {
    const workload::Manifest manifest{.script = workload::Script{text, file}};
    const auto key = [&](u64 size, u32 threads) {
      return suite::key_of_question(
          manifest,
          {.sizes = {{"ADD", size}}, .launches = {{.geometry = {.block = device::Dim3{threads}}}}});
    };
    EXPECT_EQ(key(1, 32) == key(2, 32), is_shared) << text;
    EXPECT_EQ(key(1, 32) == key(1, 64), is_shared) << text;
  }
}

TEST(Binding, AVariedVariableOverridesTheToolchains) {
  const Request request{{{}}, {}, {.toolchain = "A=1 B=2 ptxas -O{L}"}};
  EXPECT_EQ(bind(request, {{"env:A"}, {"L"}}, {"x y", "3"}).settings.toolchain,
            "A=1 B=2 A='x y' ptxas -O3");
}

TEST(Passes, AreThoseThatTheVariableTurnsOff) {
  EXPECT_EQ(passes_in(R"(
    if "early" not in set(
        names):
        run(("other", 1))
    _ptx_passes = [
        ("one",   _one),
        # ("gone", _gone),
        ("two", _two),
    ]
    more = [
        ("three", _three),
    ])"),
            (Texts{"early", "one", "two"}));
}

}  // namespace
}  // namespace workbench::sweep
