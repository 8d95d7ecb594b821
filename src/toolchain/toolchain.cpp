#include "toolchain/toolchain.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "base/cuda_tools.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "cubin/names.hpp"
#include "ptx/text.hpp"
#include "toolchain/compilers.hpp"
#include "toolchain/front_end.hpp"
#include "toolchain/spec.hpp"
#include "toolchain/stack.hpp"

namespace workbench::toolchain {
namespace {

void add_stage(Build& build, const Product& product) {
  build.cached = product.cached && (build.cached || build.stages.empty());
  build.stages.push_back({product.stage, product.error.empty(), product.duration_ms});
  build.compile_ms += product.duration_ms;
  build.error = product.error;
  build.failure = build.ok() || product.could_not_run ? Failure::none : product.failure;
  build.has_no_kernel = product.has_no_kernel;
  build.could_not_run = product.could_not_run;
  if (build.borrowed.empty()) build.borrowed = product.borrowed;
  if (build.note.empty()) build.note = product.note;
  if (!product.ptx.empty()) build.ptx = product.ptx;
  if (build.ok()) build.cubin.assign(product.cubin.begin(), product.cubin.end());
}

Words kernel_names(ByteSpan bytes, std::string_view file) {
  Words names;
  for (const auto& kernel : cubin::parse_cubin({file, bytes}).kernels)
    names.emplace_back(kernel.name);
  return names;
}

Build pass_through(const Source& source, Arch arch) {
  Build build;
  const Arch own = *required_arch(source);
  build.entries = kernel_names(bytes_of(source.content), source.name);
  if (own.sm != arch.sm)
    build.error = fmt::format("{} is a cubin for {}, not {}", source.name, own.name(), arch.name());
  else if (build.entries.empty())
    build.error = fmt::format("{} holds no kernel", source.name);
  else
    build.cubin.assign(source.content.begin(), source.content.end());
  if (!build.ok()) build.failure = Failure::rejected;
  build.ptx = source.ptx_of_cubin;
  build.has_no_kernel = own.sm == arch.sm && build.entries.empty();
  return build;
}

// The mangled name that `wanted` stands for. Without a match it is the first, so that the caller
// gets a cubin and can say what is wrong with the name.
std::string choose_entry(const Words& entries, std::string_view wanted) {
  auto entry = std::ranges::find(entries, wanted);
  if (entry == entries.end() && !wanted.empty())
    entry = std::ranges::find_if(entries,
                                 [&](const auto& name) { return cubin::is_named(name, wanted); });
  if (entry != entries.end()) return *entry;
  return entries.empty() ? std::string(wanted) : entries.front();
}

// Whether the entry is like `scale<float, 4>`, and the source never uses the template that way.
bool lacks_instance(const Build& build, std::string_view entry) {
  return entry.ends_with('>') && std::ranges::none_of(build.entries, [&](const auto& name) {
           return cubin::is_named(name, entry);
         });
}

// Naming a kernel makes the compiler emit it. The function that does so is itself dropped.
Source with_instance(Source source) {
  source.content += fmt::format(
      "\n#line 1 \"--entry\"\ninline __device__ void workbench_instance() {{ (void)&{}; }}\n",
      source.entry);
  return source;
}

// For source that is not yet PTX.
bool takes(const Step& step, const Source& source) {
  return source.kind == Source::Kind::cuda ? step.takes_cuda
                                           : step.takes_ending == ending_of(source.path);
}

class Chain final : public Toolchain {
 public:
  explicit Chain(std::string_view spec)
      : name_(trim(spec)), steps_(steps_of(spec)), own_{.environment = take_environment(spec)} {}

  std::string name() const override { return name_; }

  std::string version() const override {
    Words versions;
    for (const auto& step : steps_) versions.push_back(step.version);
    return join(versions, "+");
  }

  std::optional<Arch> only_target() const override {
    return steps_.back().only_target ? steps_.back().only_target : steps_.front().only_target;
  }

  bool one_kernel_a_cubin() const override { return steps_.back().one_kernel_a_cubin; }

  std::string cuda_release() const override { return steps_.back().cuda_release; }

  Variables variables() const override {
    const std::lock_guard lock(mutex_);
    Variables all = front_end_ ? front_end_->variables() : Variables{};
    for (const auto& step : steps_) all.insert(step.variables.begin(), step.variables.end());
    return all;
  }

  std::map<std::string, std::string> commits() const override {
    std::map<std::string, std::string> found;
    for (const auto& step : steps_)
      if (step.is_of_stack) found[step.name] = step.version;
    return found;
  }

  Build build(const Source& source, Arch arch, double timeout_s) const override {
    if (source.kind == Source::Kind::cubin) return pass_through(source, arch);
    if (const auto only = only_target(); only && only->sm != arch.sm)
      return {
          .error = fmt::format("{} builds only for {}, not {}", name_, only->name(), arch.name()),
          .failure = Failure::rejected};
    if (source.line_info != LineInfo::none && !gives_lines(source))
      return {.error = name_ + " writes no line information", .failure = Failure::rejected};

    try {
      if (source.kind == Source::Kind::ptx) return assemble({}, source, arch, timeout_s);
      Build build = compile(source, arch, timeout_s);
      if (source.kind != Source::Kind::cuda || !lacks_instance(build, source.entry)) return build;
      Build instance = compile(with_instance(source), arch, timeout_s);
      return instance.entries.empty() && !build.entries.empty() ? build : instance;
    } catch (const Error& error) {
      return {.error = error.what(), .could_not_run = true};
    }
  }

 private:
  bool gives_lines(const Source& source) const {
    return steps_.back().gives_lines && source.kind != Source::Kind::other &&
           (source.kind == Source::Kind::ptx || steps_.front().gives_lines);
  }

  // An assembler that makes a cubin for each kernel comes back for each, and not every front end is
  // cached.
  Product first_product(const Source& source, Arch arch, double timeout_s) const {
    const auto make = [&] {
      const Step& first = steps_.front();
      if (takes(first, source)) return run_step(first, source, arch, timeout_s);
      if (first.takes_cuda || !first.takes_ending.empty())
        throw Error(source.name,
                    fmt::format("{} takes {} files", first.name,
                                first.takes_cuda ? ".cu" : first.takes_ending),
                    "name a toolchain that takes this one, or an assembler alone");
      return source.kind == Source::Kind::cuda
                 ? front_end().compile(source, arch, timeout_s)
                 : run_step(front_end_for(source, own_), source, arch, timeout_s);
    };
    if (!one_kernel_a_cubin() || !source.is_cached) return make();
    const Bytes key = pack_words({source.name, source.content, arch.name(),
                                  join(source.defines, "\n"), join(source.include_folders, "\n")});
    std::unique_lock lock(mutex_);
    if (const auto known = ptx_products_.find(key); known != ptx_products_.end())
      return known->second;
    lock.unlock();
    Product product = make();
    lock.lock();
    return ptx_products_[key] = std::move(product);
  }

  Build compile(const Source& source, Arch arch, double timeout_s) const {
    const bool is_whole = takes(steps_.front(), source) && steps_.front().makes_cubin;
    Build build;
    add_stage(build, first_product(source, arch, timeout_s));
    if (build.ok() && is_whole) build.entries = kernel_names(build.cubin, source.name);
    if (!build.ok() || is_whole) return build;
    Source ptx{.name = "the PTX of " + source.name, .content = build.ptx, .entry = source.entry};
    ptx.line_info = source.line_info;
    ptx.is_cached = source.is_cached;
    return assemble(std::move(build), std::move(ptx), arch, timeout_s);
  }

  Build assemble(Build build, Source source, Arch arch, double timeout_s) const {
    if (build.stages.empty() && !steps_.front().takes_ptx)
      build.borrowed =
          fmt::format("the source is PTX, so {} had no part in it", steps_.front().name);
    build.ptx = source.content = ptx::with_ascii_comments(source.content);
    build.entries = ptx::entries_of(source.content);
    source.entry = choose_entry(build.entries, source.entry);
    const Step& step = steps_.back().takes_ptx ? steps_.back() : assembler();
    add_stage(build, run_step(step, source, arch, timeout_s));
    return build;
  }

  // These are not looked for until a source needs them.
  const DefaultFrontEnd& front_end() const {
    const std::lock_guard lock(mutex_);
    return front_end_ ? *front_end_ : front_end_.emplace(own_);
  }

  const Step& assembler() const {
    const std::lock_guard lock(mutex_);
    if (!assembler_) assembler_ = ptxas_step(require_cuda_tool("ptxas"), own_);
    return *assembler_;
  }

  std::string name_;
  std::vector<Step> steps_;
  Options own_;  // for the compilers that are filled in
  mutable std::mutex mutex_;
  mutable std::optional<DefaultFrontEnd> front_end_;
  mutable std::optional<Step> assembler_;
  mutable std::map<Bytes, Product> ptx_products_;
};

}  // namespace

std::unique_ptr<Toolchain> make_toolchain(std::string_view spec) {
  return std::make_unique<Chain>(spec);
}

std::string default_catalog_toolchain() {
  check_stack_root();
  return find_checkout(openptxas_part) ? "openptxas" : "ptxas";
}

}  // namespace workbench::toolchain
