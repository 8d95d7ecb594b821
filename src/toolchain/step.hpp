#pragma once

#include <functional>
#include <future>

#include "base/process.hpp"
#include "toolchain/toolchain.hpp"

namespace workbench::toolchain {

using Words = std::vector<std::string>;

// What one compiler made of one source.
struct Product {
  std::string stage;  // the compiler's name
  std::string error;  // empty on success
  std::string ptx, cubin;
  std::string borrowed, note;  // as in Build
  double duration_ms = 0;
  bool error_repeats = false;  // the failure follows from the input alone, so it can be cached
  bool has_no_kernel = false;  // as in Build
  Failure failure = Failure::rejected;  // where there is an error
  bool could_not_run = false;           // as in Build
  bool cached = false;
  // What the compiler says it read besides CUDA source. Without this, such a product is not cached.
  std::optional<Words> headers;
};

// What the user gave a compiler, besides its name.
struct Options {
  Words flags;
  Variables environment;  // its side's own, on top of ours

  // For Command::environment: `ours` are NAME=value too, and give way to the user's.
  Words assignments(Words ours = {}) const;
  // For Step::variables: those that it reads, and all of its own.
  Variables variables(const Variables& read = {}) const;
};

// What a compiler's driver says it would run, once it has read its variables and option files.
struct DryRun {
  Words words;  // empty where it would not say
  Words programs;
  std::string complaint;
};

// One compiler, with its flags. A toolchain is one step, or two with PTX between them.
struct Step {
  std::string name, version;
  fs::path location;
  bool takes_cuda = false, takes_ptx = false;
  std::string takes_ending;  // of another kind of file, such as ".ll"
  bool makes_cubin = false;  // else PTX
  bool one_kernel_a_cubin = false;
  bool gives_lines = false;  // whether it heeds Source::line_info
  bool is_of_stack = false;  // then `version` is a commit
  std::optional<Arch> only_target;
  // A hash of the compiler's own files and settings. Empty where we cannot know them all, and
  // then nothing is cached.
  std::string identity;
  std::string cuda_release;  // as in Toolchain
  Words flags;
  Variables variables;                 // those that it reads
  std::shared_future<DryRun> dry_run;  // made when first wanted; only drivers have one
  // Any thread may call it.
  std::function<Product(const Source&, Arch, double timeout_s)> compile;
};

// Compiles and checks the result, or takes it from the cache. Threads that want the same product
// at once share one compilation.
Product run_step(const Step& step, const Source& source, Arch arch, double timeout_s);

// A product as bytes, for the cache and for a worker's answer.
Bytes pack_product(const Product& product);
Product unpack_product(ByteSpan packed);

// Strings as bytes: each is a u64 length, then its content.
Bytes pack_words(const Words& words);
Words unpack_words(ByteSpan packed);

// What a compiler printed, cut down to the lines that explain a failure.
std::string excerpt(std::string_view output);

// For Step::dry_run. `prefix` starts each line of the answer that is a command or a setting.
std::shared_future<DryRun> ask_for_dry_run(Command command, std::string_view prefix);

// Whether a Python exception, as "Type: message", is a compiler's way to turn a source down.
bool is_python_refusal(std::string_view exception);

// A failed product that quotes the program.
Product failure_of(std::string_view stage, const ProcessResult& process);

}  // namespace workbench::toolchain
