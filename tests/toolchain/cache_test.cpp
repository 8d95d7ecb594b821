// A cached build is used only while all that the compiler read is unchanged.
#include <fmt/core.h>
#include <rapidcheck.h>
#include <unistd.h>

#include "base/cuda_tools.hpp"
#include "helpers.hpp"
#include "toolchain/headers.hpp"

namespace workbench::toolchain {
namespace {

constexpr std::string_view kernel = "__global__ void fill(int* out) { *out = VALUE; }\n";

void write_value(const fs::path& header, int value) {
  write_file(header, fmt::format("#define VALUE {}\n", value));
}

// A file that was written in the clock tick in which a build starts keeps it out of the cache.
Build settled_build(std::string_view spec, const Source& source) {
  usleep(20'000);
  return build_with(spec, source);
}

// Some machines put a script in its place, which turns the cache off.
bool nvcc_is_a_script() { return text_of(read_file(require_cuda_tool("nvcc"))).starts_with("#!"); }

struct Route {
  const char *name, *spec, *first_lines, *variable = "UNUSED", *setting = "";
  bool is_cached = true;
};

class HeaderRoute : public testing::TestWithParam<Route> {};

TEST_P(HeaderRoute, AnEditIsSeen) {
  const Route& route = GetParam();
  if (contains(route.spec, "clang") && !find_program("clang++")) GTEST_SKIP() << "needs clang";
  const Variable variable(route.variable, route.setting);
  write_value("far/value.h", 1111);
  write_file("options", "-Ifar\n");
  const Source source = source_file("k.cu", route.first_lines + std::string(kernel));
  EXPECT_CONTAINS(settled_build(route.spec, source).ptx, "1111");
  EXPECT_EQ(build_with(route.spec, source).cached,
            route.is_cached && !(contains(route.spec, "nvcc") && nvcc_is_a_script()));
  write_value("far/value.h", 2222);
  EXPECT_CONTAINS(build_with(route.spec, source).ptx, "2222");
}

INSTANTIATE_TEST_SUITE_P(
    Cache, HeaderRoute,
    testing::Values(
        Route{"appended_flags", "nvcc", "#include <value.h>\n", "NVCC_APPEND_FLAGS", "-Ifar"},
        Route{"includes", "nvcc", "#include <value.h>\n", "INCLUDES", "-Ifar"},
        Route{"options_file", "nvcc --options-file options", "#include <value.h>\n"},
        Route{"forced", "nvcc -include value.h -Ifar", ""},
        Route{"comment_and_macro", "nvcc", "#define NAME \"far/value.h\"\n/**/ #include NAME\n"},
        Route{"clang", "clang -Ifar", "#include <value.h>\n"},
        Route{"user_headers_only", "nvcc -isystem far -Xcompiler -MMD", "#include <value.h>\n",
              "UNUSED", "", false},
        Route{"nvrtc", "nvrtc -Ifar", "#include <value.h>\n", "UNUSED", "", false}),
    [](const auto& tested) { return tested.param.name; });

TEST(Cache, ALinkThatIsPointedElsewhereAndAHeaderThatHidesAnotherAreSeen) {
  write_value("one.h", 1111);
  write_value("two.h", 2222);
  fs::create_directories("first");
  fs::create_directories("second/sub");
  fs::create_symlink("../../one.h", "second/sub/value.h");
  const Source source = source_file("k.cu", "#include <sub/value.h>\n" + std::string(kernel));
  const auto ptx = [&] { return settled_build("nvcc -I./first -I./second", source).ptx; };
  EXPECT_CONTAINS(ptx(), "1111");
  fs::remove("second/sub/value.h");
  fs::create_symlink("../../two.h", "second/sub/value.h");
  EXPECT_CONTAINS(ptx(), "2222");
  write_value("first/sub/value.h", 3333);
  EXPECT_CONTAINS(ptx(), "3333");
}

TEST(Cache, AVariableShapesOnlyItsOwnBuildAndIsRecorded) {
  const Source source = source_file("k.cu", "#define VALUE 1\n" + std::string(kernel));
  const auto with = [&](const char* spec, const char* name, const char* value) {
    const Variable variable(name, value);
    EXPECT_EQ(make_toolchain(spec)->variables()[name], value);
    return settled_build(spec, source).cubin;
  };
  const Bytes unoptimised = with("nvcc", "PTXAS_FLAGS", "-O0");
  EXPECT_FALSE(unoptimised.empty());
  EXPECT_NE(unoptimised.size(), build_with("nvcc", source).cubin.size());
  if (!find_program("clang++")) GTEST_SKIP() << "needs clang";
  const Bytes overridden = with("clang", "CCC_OVERRIDE_OPTIONS", "#O0");
  EXPECT_FALSE(overridden.empty());
  EXPECT_NE(overridden.size(), build_with("clang", source).cubin.size());
}

TEST(Cache, AHostCompilerThatIsAScriptTurnsItOff) {
  test::write_program("g++", "#!/bin/sh\nexec g++ -DVALUE=$MINE \"$@\"\n");
  const Source source = source_file("k.cu", kernel);
  for (const char* value : {"1111", "2222"}) {
    const Variable variable("MINE", value);
    EXPECT_CONTAINS(settled_build("nvcc -ccbin " + fs::absolute("g++").string(), source).ptx,
                    value);
  }
}

TEST(Cache, APtxasOnThePathThatNvccDoesNotRunLeavesItOn) {
  if (nvcc_is_a_script()) GTEST_SKIP() << "needs nvcc itself, not a script in its place";
  test::write_program("it's here/ptxas", "#!/bin/sh\nexit 1\n");
  const std::string folders = fs::absolute("it's here").string() + ":" + std::getenv("PATH");
  const Variable variable("PATH", folders);
  const Source source = source_file("k.cu", "#define VALUE 1\n" + std::string(kernel));
  EXPECT_FALSE(settled_build("nvcc", source).cubin.empty());
  EXPECT_TRUE(build_with("nvcc", source).cached);
}

TEST(DependencyRule, GivesBackTheNamesThatWereEscaped) {
  const auto name = rc::gen::nonEmpty(
      rc::gen::container<std::string>(rc::gen::elementOf(std::string("a/. #$:\xc3"))));
  EXPECT_TRUE(rc::check([&] {
    const auto names = *rc::gen::container<Words>(name);
    std::string rule = "kernel.o: ";
    for (const std::string& file : names) {
      for (const char letter : file)
        rule += std::string(letter == '$'                    ? "$"
                            : letter == ' ' || letter == '#' ? "\\"
                                                             : "") +
                letter;
      rule += *rc::gen::element<std::string>(" ", " \\\n ");
    }
    RC_ASSERT(parse_dependency_rule(rule + "\n") == names);
  }));
  EXPECT_FALSE(parse_dependency_rule(""));
}

}  // namespace
}  // namespace workbench::toolchain
