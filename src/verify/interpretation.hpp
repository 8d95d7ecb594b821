#pragma once

#include "interp/findings.hpp"
#include "verify/compare.hpp"
#include "verify/observation.hpp"

// What a case's PTX means, as an oracle.
namespace workbench::verify {

// Eight bytes of an output, of which PTX leaves some bits open.
struct LooseWord {
  std::size_t buffer = 0;
  s64 offset = 0;  // a captured buffer may start within a word
  interp::Value value;
  std::shared_ptr<const interp::Opening> opening;
};

struct Interpretation {
  Outputs outputs;                 // one of the results that are allowed; empty after a failure
  std::optional<Failure> failure;  // the kernel's own fault, or `unsupported`
  std::vector<LooseWord> loose;    // in the order of the outputs
  // Why quite other outputs may be right too, such as a branch on an open value.
  std::optional<interp::Opening> doubt;

  // The first that is undefined, if any is.
  const LooseWord* find_undefined() const;
  // Whether it can tell a wrong output.
  bool is_decisive() const { return !failure && !doubt && find_undefined() == nullptr; }
};

struct InterpretOptions {
  // Where the other device had the buffers, since a kernel may store a pointer. By default, where
  // the emulator puts them.
  std::vector<u64> addresses;
  double timeout_s = 10;
  interp::Trace* trace = nullptr;
  std::optional<std::pair<std::size_t, u64>> watched;  // a buffer and a byte, for that trace
};

// Runs the case's launches. `entries` has the kernel of each.
Interpretation interpret(const ptx::Module& module, std::span<const std::string> entries,
                         const Case& which, const Inputs& inputs, const InterpretOptions& options);

// How outputs stand to an interpretation that has no failure.
struct Fit {
  std::optional<Difference> wrong;  // they are not what PTX allows
  // Or else they may be, but are not close to the interpreter's own.
  std::optional<Difference> open;
  interp::Opening opening;  // for that
};

// Bits that PTX fixes must be equal, unless the user gave a tolerance.
Fit fit_to(const Interpretation& meant, const Case& which, const Outputs& got,
           const Closeness& closeness);

// "the bits of a NaN (line 7 of the PTX, `neg.f32 %f1, %f0`)".
std::string describe(const interp::Opening& opening);

}  // namespace workbench::verify
