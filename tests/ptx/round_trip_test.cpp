#include <algorithm>
#include <set>

#include "ptx/parse.hpp"
#include "ptx/print.hpp"
#include "ptx/text.hpp"
#include "support/support.hpp"

namespace workbench::ptx {
namespace {

using test::run_cuda_tool;
using test::source_path;

// Without debugging information, which holds the text itself.
Bytes assemble(std::string_view text) {
  const Arch target = target_of(text).value();
  write_file("k.ptx", text);
  run_cuda_tool({"ptxas", "-w", "--suppress-debug-info", "-o", "k.cubin", "k.ptx",
                 "-arch=" + (target.sm < 90 ? Arch{90} : target).name()});
  return read_file("k.cubin");
}

void expect_same_code(const std::string& text) {
  const Module module = parse(text, "k.ptx");
  EXPECT_TRUE(assemble(print(module)) == assemble(text));
  // Keeping everything verbatim would pass too.
  EXPECT_GE(module.functions().size(), entries_of(text).size());
  for (const Function* function : module.functions())
    for (const Statement& statement : function->body)
      if (const auto* verbatim = std::get_if<Verbatim>(&statement.content)) {
        EXPECT_TRUE(verbatim->text.starts_with('.')) << verbatim->text;
      }
}

// Files that can be assembled as one, to start ptxas less often.
struct Batch {
  std::string header, text;
  std::set<std::string> names;
};

Batch batch_of(const std::string& text) {
  Batch batch;
  for (const auto line : split_lines(text)) {
    const bool is_header = line.starts_with(".version") || line.starts_with(".target") ||
                           line.starts_with(".address_size");
    (is_header ? batch.header : batch.text).append(line) += '\n';
  }
  for (const Item& item : parse(text, "").items) {
    if (const auto* it = std::get_if<Function>(&item.content)) batch.names.insert(it->name);
    if (const auto* it = std::get_if<Declaration>(&item.content)) batch.names.insert(it->name);
  }
  return batch;
}

TEST(RoundTrip, TheCatalog) {
  std::vector<Batch> batches;
  for (const auto& file : fs::recursive_directory_iterator(source_path("kernels"))) {
    if (file.path().extension() != ".ptx") continue;
    if (contains(read_text(fs::path(file).replace_extension(".toml")), "compiler crash")) continue;
    Batch one = batch_of(read_text(file));
    const auto batch = std::ranges::find_if(batches, [&](const Batch& other) {
      return other.header == one.header &&
             std::ranges::find_first_of(one.names, other.names) == one.names.end();
    });
    if (batch == batches.end()) {
      batches.push_back(std::move(one));
    } else {
      batch->text += one.text;
      batch->names.merge(one.names);
    }
  }
  ASSERT_FALSE(batches.empty());
  for (const Batch& batch : batches) expect_same_code(batch.header + batch.text);
}

TEST(RoundTrip, RareSyntaxAndTriton) {
  for (const char* file :
       {"ptx/data/syntax.ptx", "ptx/data/triton_lookup.ptx", "cubin/data/rare_attributes.ptx",
        "cubin/data/rare_attributes_sm90.ptx"}) {
    SCOPED_TRACE(file);
    expect_same_code(read_text(source_path("tests") / file));
  }
}

TEST(RoundTrip, Nvcc) {
  for (const auto& [flag, file] : {std::pair("-lineinfo", "tests/infer/data/signatures.cu"),
                                   std::pair("-G", "tests/cubin/data/module.cu")}) {
    run_cuda_tool({"nvcc", "-ptx", "-arch=sm_90", flag, "-o", "made.ptx", source_path(file)});
    expect_same_code(read_text("made.ptx"));
  }
}

TEST(RoundTrip, Clang) {
  const auto clang = find_program("clang++");
  if (!clang) GTEST_SKIP() << "needs clang++";
  for (const char* level : {"-O0", "-O3"}) {
    const ProcessResult made =
        run_process({.arguments = {*clang, "-xcuda", "--cuda-device-only", "--cuda-gpu-arch=sm_80",
                                   "-nocudainc", "-nocudalib", "-S", "-o-", level,
                                   source_path("tests/infer/data/signatures.cu")}});
    ASSERT_TRUE(made.ok()) << made.err;
    expect_same_code(made.out);
  }
}

}  // namespace
}  // namespace workbench::ptx
