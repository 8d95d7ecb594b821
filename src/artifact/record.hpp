#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/json.hpp"

namespace workbench::artifact {

enum class Verdict { pass, wrong, crash, timeout, flaky, build_fail, skipped };
inline constexpr std::array verdicts = {Verdict::pass,    Verdict::wrong, Verdict::crash,
                                        Verdict::timeout, Verdict::flaky, Verdict::build_fail,
                                        Verdict::skipped};

// "PASS", "BUILD_FAIL".
std::string_view name_of(Verdict verdict);
inline bool is_failure(Verdict verdict) {
  return verdict != Verdict::pass && verdict != Verdict::skipped;
}

// The time of one launch.
struct Timing {
  double median_us = 0;
  double low_us = 0, high_us = 0;  // its interval
  double min_us = 0, max_us = 0, mean_us = 0, stddev_us = 0;
  u32 samples = 0;
  u32 launches_per_sample = 0;
  std::vector<double> repeats_us;  // the median of each --repeat
};

// Candidate time over baseline time.
struct Speed {
  enum class Call { faster, slower, same };

  double ratio = 0, low = 0, high = 0;
  Call call = Call::same;
};

std::string_view name_of(Speed::Call call);

struct Costs;

// What one toolchain made of the kernel.
struct Side {
  u32 regs = 0, sass_total = 0, sass_non_nop = 0;
  u64 shared_bytes = 0, local_bytes = 0;
  double compile_ms = 0;
  bool cached = false;
  std::string source_hash, cubin_hash;
  std::string code_hash;  // of the code and constant data; empty in forge-workbench's files
  std::string borrowed;   // why the code is not the toolchain's own work, if so. Never a win
  std::optional<Timing> timing;
  u64 cubin_bytes = 0;
  std::shared_ptr<const Costs> costs;  // with --explain; see artifact/costs.hpp
};

struct Mismatch {
  u32 argument = 0;
  u64 count = 0, total = 0;  // wrong elements, and all that were compared
  u64 index = 0;             // of the first
  std::string got, expected, inputs;
};

// A line of the user's source: .cu, .ptx, or the .py behind Triton's PTX.
struct SourceLine {
  std::string file;  // empty where it is not known
  u32 line = 0;
  std::string text;  // empty where the file cannot be read
};

// An instruction, and the thread that executed it.
struct Site {
  std::string instruction;
  u32 offset = 0;             // in the kernel's code
  std::optional<u64> thread;  // counted through the whole grid, as --trace-thread takes it
  SourceLine source;
  std::string kernel;  // mangled, to tell several launches apart; not stored
};

// Why a kernel did not pass.
struct Finding {
  enum class Kind {
    mismatch,
    narrower,  // right for some sizes only
    changed_input,
    reads_output,
    unrepeatable,
    out_of_bounds,
    use_after_free,
    bad_launch,  // the runtime refused it, and the program never asked
    misaligned,
    uninitialised,
    race,
    bad_mask,
    scoreboard,
    stall,
    illegal_instruction,
    trap,
    crash,  // of a cause that the device does not tell
    deadlock,
    timeout,
    build,
    undefined,  // PTX leaves its result open
    unsupported,
    undecided,
    not_run,
  };

  Kind kind = Kind::undecided;
  std::optional<Site> site;   // of the fault, or of the store that wrote a wrong element
  std::optional<Site> other;  // the other access of a race, or where a never-written value arose
  SourceLine source;          // where there is no site: a build's error, or the kernel's first line
  std::string later_kind;     // read from a later release's file, and none of those above
};

std::string_view name_of(Finding::Kind kind);
std::string_view kind_name(const Finding& finding);
std::optional<Finding::Kind> finding_kind_named(std::string_view name);

// What a PASS on inferred calls rests on.
struct Evidence {
  u32 cases = 0;
  std::optional<double> coverage;  // the share of the candidate's instructions that they executed
};

struct Record {
  std::string kernel, display, entry;
  // FILE:KERNEL for a bare file, as in `new:row_softmax`, where `kernel` has only one of the two.
  std::string full_name;
  std::string source, baseline_source;  // paths; the second only where it differs
  std::string arch;
  std::string device = "none";  // "gpu", "emu" or "none"
  Verdict verdict = Verdict::skipped;
  std::string reason;           // unless it passed
  std::string checked_against;  // "reference", "baseline", "itself", or empty
  std::vector<std::string> notes;
  std::vector<std::string> launch;  // the flags that repeat it: --grid, --block, --arg
  bool inferred = false;            // whether we chose them
  std::optional<Mismatch> mismatch;
  std::optional<Finding> finding;  // unless it passed
  std::optional<Finding> mended;   // a fault that the baseline has, and the candidate has not
  std::optional<Evidence> evidence;
  std::optional<Side> candidate, baseline;  // absent where it was not built
  std::string baseline_error;
  std::optional<Speed> speed;
  Json extra;  // an object of further fields, stored beside the others
};

// The name that people read, and that a trend goes by.
inline const std::string& title_of(const Record& record) {
  return record.full_name.empty() ? record.kernel : record.full_name;
}

struct ToolchainInfo {
  std::string name, version;
  std::map<std::string, std::string> variables;  // of the environment, that shaped its builds
};

// One invocation, which becomes one artifact.
struct Run {
  std::string suite;  // empty for a single kernel
  std::string mode;   // "static", "correct" or "bench"
  u32 repeat = 1;
  u64 seed = 0;
  bool cold = false;
  bool partial = false;  // interrupted: `records` holds what had finished
  std::vector<std::string> command;
  ToolchainInfo toolchain;
  std::optional<ToolchainInfo> compare;
  Json device;   // kind, name, uuid, driver, sm_clock_mhz, memory_clock_mhz; null where none ran
  Json commits;  // of the stack: an object from the checkout's name to its hash
  std::vector<Record> records;
};

}  // namespace workbench::artifact
