#pragma once

#include <functional>

#include "base/process.hpp"
#include "toolchain/toolchain.hpp"

namespace workbench::toolchain {

using Words = std::vector<std::string>;

// What one compiler made of one source.
struct Product {
  std::string stage;  // the compiler's name
  std::string error;  // empty on success
  std::string ptx, cubin;
  std::string borrowed;  // as in Build
  double duration_ms = 0;
  bool error_repeats = false;  // the failure follows from the input alone, so it can be cached
  bool has_no_kernel = false;  // as in Build
  bool timed_out = false;
  bool cached = false;
};

// One compiler, with its flags. A toolchain is one step, or two with PTX between them.
struct Step {
  std::string name, version;
  fs::path location;
  bool takes_cuda = false, takes_ptx = false;
  bool makes_cubin = false;  // else PTX
  bool one_kernel_a_cubin = false;
  bool gives_lines = false;  // whether it heeds Source::line_info
  std::optional<Arch> only_target;
  // A hash of the compiler's own files and settings. Empty where we cannot know them all, and
  // then nothing is cached.
  std::string identity;
  Words flags;
  // Any thread may call it.
  std::function<Product(const Source&, Arch, double timeout_s)> compile;
};

// Compiles and checks the result, or takes it from the cache. Threads that want the same product
// share one compilation.
Product run_step(const Step& step, const Source& source, Arch arch, double timeout_s);

// A product as bytes, for the cache and for a worker's answer.
Bytes pack_product(const Product& product);
Product unpack_product(ByteSpan packed);

// Strings as bytes: each is a u64 length, then its content.
Bytes pack_words(const Words& words);
Words unpack_words(ByteSpan packed);

// What a compiler printed, cut down to the lines that explain a failure.
std::string excerpt(std::string_view output);

// A failed product that quotes the program.
Product failure_of(std::string_view stage, const ProcessResult& process);

}  // namespace workbench::toolchain
