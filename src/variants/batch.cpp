#include "variants/batch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "ptx/lexer.hpp"
#include "ptx/print.hpp"

namespace workbench::variants {
namespace {

// The directives that a file may have only once are the first items, and a line each.
std::size_t header_size(const ptx::Module& module, std::string_view text) {
  std::size_t size = 0;
  for (const ptx::Item& item : module.items) {
    if (!std::holds_alternative<ptx::Directive>(item.content)) break;
    size = text.find('\n', size) + 1;
  }
  return size;
}

std::set<std::string_view> own_names(const ptx::Module& module) {
  std::set<std::string_view> names;
  for (const ptx::Item& item : module.items)
    if (const auto* declaration = std::get_if<ptx::Declaration>(&item.content))
      names.insert(declaration->name);
  for (const ptx::Function* function : module.functions()) names.insert(function->name);
  return names;
}

void append_renamed(std::string_view text, const std::set<std::string_view>& names,
                    std::string_view ending, std::string& file) {
  ptx::Lexer lexer(text);
  const char* copied = text.data();
  for (auto token = lexer.next(); token.kind != ptx::Token::Kind::end; token = lexer.next()) {
    const char* end = token.text.data() + token.text.size();
    // A kernel may be called `add`.
    if (token.kind != ptx::Token::Kind::name || *end == '.' || !names.contains(token.text))
      continue;
    file.append(copied, end).append(ending);
    copied = end;
  }
  file.append(copied, text.data() + text.size());
}

// As one file, in which each has "_I" after the names of its own.
std::string join_modules(std::span<const Variant* const> variants) {
  std::string file;
  for (std::size_t at = 0; at < variants.size(); ++at) {
    const ptx::Module& module = *variants[at]->ptx;
    const std::string text = print(module);
    append_renamed(std::string_view(text).substr(at == 0 ? 0 : header_size(module, text)),
                   own_names(module), fmt::format("_{}", at), file);
  }
  return file;
}

// If it builds an empty kernel, then another that took all memory, say, has found a fault in it.
void require_working_compiler(const Builder& builder) {
  const toolchain::Source empty{
      .name = "empty.ptx",
      .content = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry k() { ret; }\n",
      .is_cached = false};
  if (const auto build = builder.toolchain->build(empty, builder.arch, builder.timeout_s);
      build.could_not_run)
    throw Error(builder.toolchain->name(), build.error, "`workbench doctor` checks the tools");
}

void build_together(const Builder& builder, std::span<const Variant* const> variants,
                    std::span<Built> built) {
  const bool is_alone = variants.size() == 1;
  const toolchain::Source source{
      .name = "kernel.ptx",
      .content = is_alone ? print(*variants[0]->ptx) : join_modules(variants),
      .entry = is_alone ? variants[0]->entry : "",
      .is_cached = false};
  toolchain::Build build = builder.toolchain->build(source, builder.arch, builder.timeout_s);
  if (build.could_not_run && is_alone) {
    require_working_compiler(builder);
    build.failure = toolchain::Failure::crashed;
  }
  const auto module = std::make_shared<verify::Module>(std::move(build), source);
  for (std::size_t at = 0; at < variants.size(); ++at)
    built[at] = {module,
                 module->find(variants[at]->entry + (is_alone ? "" : fmt::format("_{}", at)))};
  if (is_alone || std::ranges::count(built, nullptr, &Built::kernel) == 0) return;
  const std::size_t half = variants.size() / 2;
  build_together(builder, variants.first(half), built.first(half));
  build_together(builder, variants.subspan(half), built.subspan(half));
}

}  // namespace

std::vector<Built> Builder::build(std::span<const Variant* const> variants) const {
  // Those that are only built are expected to fail, and would take a shared file with them.
  std::vector<const Variant*> distinct;
  std::map<const ptx::Module*, std::size_t> places;
  std::vector<std::size_t> ends;
  for (const bool is_shared : {true, false})
    for (const Variant* variant : variants) {
      if ((variant->runs() && !toolchain->one_kernel_a_cubin()) != is_shared ||
          !places.try_emplace(variant->ptx.get(), distinct.size()).second)
        continue;
      if (!is_shared || distinct.size() % kernels_in_file == 0) ends.emplace_back();
      distinct.push_back(variant);
      ends.back() = distinct.size();
    }
  std::vector<Built> each(distinct.size()), built;
  parallel_for(ends.size(), [&](std::size_t file) {
    const std::size_t start = file == 0 ? 0 : ends[file - 1], count = ends[file] - start;
    build_together(*this, std::span(distinct).subspan(start, count),
                   std::span(each).subspan(start, count));
  });
  for (const Variant* variant : variants) built.push_back(each[places[variant->ptx.get()]]);
  return built;
}

}  // namespace workbench::variants
