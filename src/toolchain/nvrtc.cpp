// NVRTC is a library, but it runs in a worker process: a call cannot be given a time-out.

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <set>

#include "base/clock.hpp"
#include "base/cuda_tools.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "toolchain/compilers.hpp"
#include "toolchain/dependencies.hpp"
#include "toolchain/nvrtc_headers.hpp"
#include "toolchain/scratch.hpp"
#include "toolchain/worker_pool.hpp"

namespace workbench::toolchain {
namespace {

class Nvrtc {
 public:
  explicit Nvrtc(const fs::path& library) : handle_(dlopen(library.c_str(), RTLD_LAZY)) {
    if (handle_ == nullptr) throw Error(library.string(), dlerror(), how_to_get_cuda_tool("nvrtc"));
  }

  // The request: the source's name, its text, then the options.
  Product compile(Words request) const {
    Product product = compile(request, stand_in_headers(false));
    // Many kernels include cuda.h, whose functions NVRTC refuses even to see declared.
    if (contains(product.error, "/cuda.h(")) {
      request.emplace_back("-default-device");
      product = compile(request, stand_in_headers(false));
    }
    const bool has_clash =
        contains(product.error, "redeclaration of type name") && contains(product.error, "int64_t");
    return has_clash ? compile(request, stand_in_headers(true)) : product;
  }

 private:
  Product compile(const Words& request, const std::vector<Header>& headers) const {
    std::vector<const char*> options, header_names, header_texts;
    for (const auto& [name, text] : headers) {
      header_names.push_back(name.c_str());
      header_texts.push_back(text.c_str());
    }
    for (std::size_t i = 2; i < request.size(); ++i) options.push_back(request[i].c_str());

    const double start_s = now_s();
    void* program = nullptr;
    int status =
        call("nvrtcCreateProgram", &program, request.at(1).c_str(), request.at(0).c_str(),
             static_cast<int>(header_names.size()), header_texts.data(), header_names.data());
    if (status == 0)
      status =
          call("nvrtcCompileProgram", program, static_cast<int>(options.size()), options.data());
    Product product{.duration_ms = (now_s() - start_s) * 1000};
    if (status == 0) {
      product.ptx = fetch_text(program, "PTX");
      product.cubin = fetch(program, "CUBIN");
    } else {
      product.error = fetch_text(program, "ProgramLog");
      if (product.error.empty()) product.error = fmt::format("error {}", status);
      constexpr int compilation_error = 6;
      product.error_repeats = status == compilation_error;
    }
    call("nvrtcDestroyProgram", &program);
    return product;
  }

  template <typename... Arguments>
  int call(const std::string& name, Arguments... arguments) const {
    auto* function = reinterpret_cast<int (*)(Arguments...)>(dlsym(handle_, name.c_str()));
    if (function == nullptr) throw Error("NVRTC", "it has no " + name, "install CUDA 12 or later");
    return function(arguments...);
  }

  std::string fetch(void* program, std::string_view what) const {
    std::size_t size = 0;
    if (call(fmt::format("nvrtcGet{}Size", what), program, &size) != 0 || size == 0) return "";
    std::string content(size, '\0');
    return call(fmt::format("nvrtcGet{}", what), program, content.data()) == 0 ? content : "";
  }

  std::string fetch_text(void* program, std::string_view what) const {
    const std::string text = fetch(program, what);
    return text.substr(0, text.find('\0'));
  }

  void* handle_;  // kept to the end of the process
};

std::optional<fs::path> find_library_in(const fs::path& folder) {
  std::set<fs::path> found;
  std::error_code ignored;
  for (const auto& file : fs::directory_iterator(folder, ignored))
    if (file.path().filename().string().starts_with("libnvrtc.so") && file.is_regular_file(ignored))
      found.insert(file.path());
  return found.empty() ? std::nullopt : std::optional(*found.rbegin());
}

fs::path require_library() {
  if (const char* chosen = std::getenv("WORKBENCH_NVRTC")) {
    std::error_code ignored;
    if (fs::is_regular_file(chosen, ignored)) return fs::absolute(chosen);
    throw Error("WORKBENCH_NVRTC", fmt::format("'{}' is not a file", chosen),
                "point it at libnvrtc.so, or unset it");
  }
  for (const auto& root : cuda_roots())
    for (const char* folder : {"lib64", "lib", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"})
      if (const auto library = find_library_in(root / folder)) return fs::absolute(*library);
  throw Error("nvrtc",
              "libnvrtc.so is not in CUDA_HOME, CUDA_PATH, /usr/local/cuda or NVIDIA's wheels",
              how_to_get_cuda_tool("nvrtc"));
}

// A toolkit has one folder. The wheels of CUDA 12 have one for each package.
Words header_folders(const fs::path& library) {
  const fs::path root = fs::weakly_canonical(library).parent_path().parent_path();
  std::vector<fs::path> places = {root / "include", root.parent_path() / "include"};
  std::error_code ignored;
  for (const auto& target : fs::directory_iterator(root / "targets", ignored))
    places.push_back(target.path() / "include");
  if (root.filename() == "cuda_nvrtc")
    for (const char* package : {"cuda_runtime", "cuda_nvcc", "cuda_cccl"})
      places.push_back(root.parent_path() / package / "include");
  Words folders;
  for (const fs::path& place : places)
    if (std::ranges::any_of(std::array{"cuda_fp16.h", "crt", "cuda/std", "cccl"},
                            [&](const char* part) { return fs::exists(place / part, ignored); }))
      folders.insert(folders.end(), {place, place / "cccl"});
  return folders;
}

Words request_for(const Source& source, Arch arch, Until until, const Words& headers) {
  const std::string target = arch.name().substr(std::string_view("sm_").size());
  Words request = {(source.name.starts_with('-') ? "./" : "") + source.name, with_defines(source),
                   (until == Until::cubin ? "-arch=sm_" : "-arch=compute_") + target};
  if (source.line_info != LineInfo::none) request.emplace_back("-lineinfo");
  if (!source.path.empty()) request.push_back("-I" + (source.path.parent_path() / ".").string());
  for (const auto& folder : source.include_folders) request.push_back("-I" + folder);
  for (const auto& folder : headers) request.push_back("-I" + folder);
  return request;
}

}  // namespace

Step nvrtc_step(const Options& options, Until until) {
  const Words& flags = options.flags;
  const fs::path library = require_library();
  // It loads its library of built-in functions by name alone. And with a driver present it keeps a
  // cache of its own, which would make the compile times false.
  const char* search_path = std::getenv("LD_LIBRARY_PATH");
  const Words environment = {
      fmt::format("LD_LIBRARY_PATH={}{}{}", library.parent_path().string(),
                  search_path != nullptr ? ":" : "", search_path != nullptr ? search_path : ""),
      "CUDA_CACHE_DISABLE=1", "CUDA_VISIBLE_DEVICES="};
  const auto pool = std::make_shared<WorkerPool>(
      "nvrtc", Command{{own_program(), "nvrtc-worker", library}, options.assignments(environment)});

  const Words headers = header_folders(library);
  std::string identity = file_fingerprint(library);
  for (const Header& header : stand_in_headers(false)) identity += hash_hex(bytes_of(header.text));
  for (const auto& folder : headers) identity += hash_tree(folder + "/cuda_runtime_api.h");
  const std::string release = nvidia_release(library).value_or("");
  return {.name = "nvrtc",
          .version = release.empty() ? "unknown" : release,
          .location = library,
          .takes_cuda = true,
          .makes_cubin = until == Until::cubin,
          .gives_lines = true,
          .identity = identity,
          .cuda_release = release,
          .flags = flags,
          .variables = options.variables(
              variables_named(std::to_array<std::string_view>({"NV_NVVM_VERSION", "NVVMCCWIZ"}))),
          .compile = [=](const Source& source, Arch arch, double timeout_s) {
            Words request = request_for(source, arch, until, headers);
            request.insert(request.end(), flags.begin(), flags.end());
            Product product = pool->ask(request, timeout_s);
            // It does not say what it read. Built-in source can reach only the toolkit's headers.
            if (source.path.empty() && source.include_folders.empty() && flags.empty())
              product.headers.emplace();
            return product;
          }};
}

void serve_nvrtc(const fs::path& library) {
  Channel channel{Descriptor(Worker::channel_descriptor)};
  const Nvrtc nvrtc(library);
  while (const auto request = channel.receive(std::numeric_limits<double>::infinity()))
    channel.send(pack_product(nvrtc.compile(unpack_words(*request))));
}

}  // namespace workbench::toolchain
