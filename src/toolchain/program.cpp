#include "toolchain/program.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/cache.hpp"
#include "base/cuda_tools.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "toolchain/compilers.hpp"
#include "toolchain/dependencies.hpp"
#include "toolchain/headers.hpp"

namespace workbench::toolchain {
namespace {

constexpr std::string_view cache_kind = "programs";

bool has_flag(const Words& flags, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(flags, [&](const std::string& flag) {
    return std::ranges::any_of(starts, [&](auto start) { return flag.starts_with(start); });
  });
}

// So that a program need not name the toolkit's libraries that it uses.
Words toolkit_libraries() {
  for (const fs::path& root : cuda_roots())
    for (const char* name : {"lib64", "lib"}) {
      Words words;
      for (const char* library :
           {"cublas", "cublasLt", "cufft", "curand", "cusolver", "cusparse", "nvrtc"})
        if (std::error_code ignored;
            fs::exists(root / name / fmt::format("lib{}.so", library), ignored))
          words.push_back(fmt::format("-l{}", library));
      if (words.empty()) continue;
      words.insert(words.end(),
                   {"-L", root / name, "-Xlinker", "-rpath=" + (root / name).string()});
      return words;
    }
  return {};
}

class ProgramBuild {
 public:
  ProgramBuild(const ProgramSources& sources, double timeout_s)
      : sources_(sources),
        nvcc_(nvcc_step(require_cuda_tool("nvcc"), {}, Until::cubin)),
        timeout_s_(timeout_s) {
    common_ = {nvcc_.location, "-g"};
    if (!has_flag(sources.flags, {"-G", "--device-debug"})) common_.emplace_back("-lineinfo");
    if (!has_flag(sources.flags, {"-O"})) common_.emplace_back("-O2");
    if (!has_flag(sources.flags, {"-arch", "--gpu-architecture", "-gencode", "--generate-code"}))
      common_.push_back("-arch=" + sources.arch.name());
    common_.insert(common_.end(), sources.flags.begin(), sources.flags.end());
  }

  // Empty where something that we cannot know, such as a library, goes into it.
  std::string key() const {
    Words flags = sources_.flags;
    std::erase(flags, "-lineinfo");
    if (nvcc_.identity.empty() || has_flag(flags, {"-L", "-l", "--library", "-Xlinker"})) return "";
    return Hasher()
        .add(nvcc_.identity)
        .add(hash_variables(nvcc_.variables))
        .add(file_fingerprint(find_program("gcc").value_or(nvcc_.location)))
        .add(fs::current_path().string())
        .add(pack_words(common_))
        .add(hash_named_files(sources_.flags))
        .add(pack_words(sources_.files))
        .add(pack_words(toolkit_libraries()))
        .add(sources_.shares_runtime ? "shared" : "static")
        .hex();
  }

  std::optional<std::string> stamp(const Words& read) const {
    return stamp_of_headers(read, {.path = sources_.files[0]}, common_);
  }

  // Gives the files that the compiler read.
  Words build(const fs::path& output) const {
    const TempFolder scratch(TempFolder::Name::plain);
    const std::size_t count = sources_.files.size();
    Words link = {"-o", scratch / "program", "-Xlinker", "--as-needed"}, read;
    for (std::size_t i = 0; i < count; ++i) link.push_back(scratch / fmt::format("{}.o", i));
    parallel_for(count, [&](std::size_t i) {
      const std::string stem = scratch / std::to_string(i);
      const std::string& file = sources_.files[i];
      run({"-c", "-MD", "-MF", stem + ".d", "-o", stem + ".o",
           file.starts_with('-') ? "./" + file : file},
          file);
    });
    link.insert(link.end(), {"-cudart", sources_.shares_runtime ? "shared" : "static", "-L",
                             sources_.driver_folder, "-lcuda"});
    std::ranges::copy(toolkit_libraries(), std::back_inserter(link));
    run(link, join(sources_.files, ", "));
    fs::copy_file(scratch / "program", output);
    for (std::size_t i = 0; i < count; ++i) {
      const auto rule = parse_dependency_rule(read_text(scratch / fmt::format("{}.d", i)));
      if (!rule) return {};
      read.insert(read.end(), rule->begin(), rule->end());
    }
    return read;
  }

 private:
  void run(const Words& more, const std::string& place) const {
    Command command{.arguments = common_, .timeout_s = timeout_s_};
    command.arguments.insert(command.arguments.end(), more.begin(), more.end());
    const ProcessResult result = run_process(command);
    if (!result.ok() && lacks_host_compiler(nvcc_))
      throw Error(place, "nvcc finds no C++ compiler for the host, which a whole program needs",
                  "install g++; `workbench run` checks a kernel without one");
    if (!result.ok())
      throw Error(place,
                  fmt::format("nvcc {}: {}", result.ending(), excerpt(result.err + result.out)),
                  "name all of the program's sources, and give it -I, -D or --nvcc-flag; or build "
                  "it yourself, and give the command after --");
  }

  const ProgramSources& sources_;
  Step nvcc_;
  double timeout_s_;
  Words common_;
};

}  // namespace

bool is_program_source(const fs::path& file) {
  return std::ranges::count(std::array{".cu", ".cpp", ".cc", ".cxx", ".c"}, file.extension()) > 0;
}

void build_program(const ProgramSources& sources, const fs::path& output, double timeout_s) {
  for (const std::string& file : sources.files) {
    const Bytes content = read_file(file);
    // nvcc hands the names to a shell, in double quotes.
    if (file.find_first_of("$`\"\\") != std::string::npos)
      throw Error(file, "nvcc cannot take a path with $, `, \" or \\ in it", "rename the file");
    if (trim(text_of(content)).empty()) throw Error(file, "it is empty", "give a CUDA program");
  }
  const ProgramBuild build(sources, timeout_s);
  const std::string key = build.key();
  if (const auto entry = key.empty() ? std::nullopt : cache_get(cache_kind, key)) {
    const Words parts = unpack_words(*entry);
    if (build.stamp({parts.begin() + 2, parts.end()}) == parts[1]) {
      write_file(output, parts[0]);
      return fs::permissions(output, fs::perms::owner_all);
    }
  }
  const timespec start = file_time_now();
  Words read = build.build(output);
  const auto stamp = read.empty() || key.empty() ? std::nullopt : build.stamp(read);
  if (!stamp || any_changed_since(read, start)) return;
  read.insert(read.begin(), {std::string(text_of(read_file(output))), *stamp});
  cache_put(cache_kind, key, pack_words(read));
}

int nvcc_major() {
  return std::atoi(nvcc_step(require_cuda_tool("nvcc"), {}, Until::cubin).version.c_str());
}

}  // namespace workbench::toolchain
