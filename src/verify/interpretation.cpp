#include "verify/interpretation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "interp/interpreter.hpp"
#include "interp/range.hpp"
#include "verify/program.hpp"
#include "workload/inputs.hpp"

namespace workbench::verify {
namespace {

using workload::Buffer;
using workload::Output;
using workload::Role;

class Staging {
 public:
  Staging(const ptx::Module& module, const Case& which, const InterpretOptions& options)
      : interpreter_(module, options.trace), case_(which), options_(options) {}

  void run(std::span<const std::string> entries, const Inputs& inputs) {
    std::vector<u64> addresses;
    std::vector<device::Buffer> read_only;
    for (std::size_t at = 0; at < case_.buffers.size(); ++at) {
      places_.push_back(allocate(at));
      addresses.push_back(places_[at].address);
      if (case_.buffers[at].is_variable()) continue;
      interpreter_.fill(places_[at], inputs[at]);
      if (case_.buffers[at].role == Role::in) read_only.push_back(places_[at]);
    }
    device::Workload launches;
    for (const workload::Launch& launch : case_.launches) {
      const device::KernelId kernel = interpreter_.load(entries[launches.size()]);
      const auto [grid, block, shared_bytes] = launch.geometry.over({});
      launches.push_back({kernel, grid, block, shared_bytes,
                          interpreter_.pack(kernel, argument_bytes(launch, addresses)),
                          launch.cluster});
    }
    fill_variables(launches[0].kernel, inputs);
    if (const auto& watched = options_.watched)
      options_.trace->watched_address = addresses[watched->first] + watched->second;
    interpreter_.run_watched(launches, options_.timeout_s, read_only, remarks_);
  }

  // Its reads were not watched for races, so nothing more can be said.
  std::optional<Failure> find_changed_input(const Inputs& inputs) {
    for (std::size_t at = 0; at < places_.size(); ++at)
      if (const Buffer& buffer = case_.buffers[at];
          buffer.role == Role::in && !buffer.is_variable() &&
          interpreter_.first_change(places_[at], inputs[at]))
        return Failure{Kind::changed_input, fmt::format("it changes {}, an input", buffer.label())};
    return std::nullopt;
  }

  Output read(std::size_t at) {
    const Buffer& buffer = case_.buffers[at];
    if (!buffer.is_compared()) return {};
    Output output{interpreter_.read(places_[at])};
    if (buffer.role != Role::out) return output;
    output.unwritten.resize(buffer.count);
    for (u64 i = 0; i < buffer.count; ++i)
      output.unwritten[i] = load(buffer.type, output.bytes, i) == poison_bits(buffer.type, 0);
    output.forget_if_all_written();
    return output;
  }

  std::vector<LooseWord> loose_words() const {
    std::vector<LooseWord> words;
    std::map<std::pair<u32, interp::Why>, std::shared_ptr<const interp::Opening>> openings;
    for (const auto& [word, value] : interpreter_.loose_words())
      for (std::size_t at = 0; at < places_.size(); ++at) {
        const auto offset = static_cast<s64>(word * 8 - places_[at].address);
        if (!case_.buffers[at].is_compared() || offset <= -8 ||
            offset >= static_cast<s64>(places_[at].size))
          continue;
        auto& opening = openings[{value.origin, value.why}];
        if (!opening) opening = std::make_shared<interp::Opening>(interpreter_.opening_of(value));
        words.push_back({at, offset, value, opening});
      }
    std::ranges::sort(words, {}, [](auto& word) { return std::pair(word.buffer, word.offset); });
    return words;
  }

  std::optional<interp::Opening> doubt() const {
    if (!interpreter_.doubt() && remarks_.search == device::Remarks::Search::partial)
      return interp::Opening{interp::Why::order};
    return interpreter_.doubt();
  }

 private:
  device::Buffer allocate(std::size_t at) {
    const Buffer& buffer = case_.buffers[at];
    if (buffer.is_variable()) return {};
    if (options_.addresses.empty() && !buffer.captured)
      return interpreter_.allocate(buffer.size_bytes(), device::Guard::checked, buffer.label());
    const u64 address = buffer.captured ? buffer.captured->address : options_.addresses[at];
    return interpreter_.allocate_at({address, buffer.size_bytes()}, buffer.label());
  }

  void fill_variables(device::KernelId kernel, const Inputs& inputs) {
    for (std::size_t at = 0; at < places_.size(); ++at) {
      const Buffer& buffer = case_.buffers[at];
      if (!buffer.is_variable()) continue;
      const auto found = interpreter_.find_variable(kernel, buffer.captured->variable);
      if (!found || found->size != buffer.size_bytes())
        throw device::Fault(device::Fault::Kind::unsupported, "the PTX has no " + buffer.label());
      interpreter_.write(places_[at] = *found, inputs[at].whole());
    }
  }

  interp::Interpreter interpreter_;
  const Case& case_;
  const InterpretOptions& options_;
  std::vector<device::Buffer> places_;
  device::Remarks remarks_;
};

// The bytes of a word that lie in the buffer.
std::span<u8> bytes_within(Bytes& bytes, s64 offset) {
  const s64 start = std::max<s64>(offset, 0), end = std::min(offset + 8, std::ssize(bytes));
  return std::span(bytes).subspan(start, end - start);
}

u64 word_at(const Bytes& bytes, s64 offset) {
  u64 word = 0;
  for (s64 at = std::max<s64>(offset, 0); at < std::min(offset + 8, std::ssize(bytes)); ++at)
    word |= u64{bytes[at]} << 8 * (at - offset);
  return word;
}

// Gives the expected word the bits that were got, under the mask.
void adopt(Bytes& expected, s64 offset, u64 got, u64 mask) {
  u64 word = ((word_at(expected, offset) & ~mask) | (got & mask)) >> 8 * std::max<s64>(-offset, 0);
  const std::span<u8> bytes = bytes_within(expected, offset);
  std::memcpy(bytes.data(), &word, bytes.size());
}

// The loose bits that may be as they were got, and of those, the ones that then are close as well.
std::pair<u64, u64> allowed_bits(const interp::Value& meant, u64 got) {
  if (meant.format == ptx::Type::none) return {meant.loose, 0};
  const unsigned width = interp::width_of(meant.format);
  u64 allowed = 0, close = 0;
  for (unsigned lane = 0; lane * width < 64; ++lane) {
    const u64 mask = interp::ones(width) << lane * width;
    if ((meant.loose & mask) == 0) continue;
    // A loose word keeps only the bounds.
    interp::Value bounds = meant;
    bounds.bits = meant.low;
    const interp::Range range = range_of(bounds, meant.format, lane);
    if (!range.holds(interp::decode(meant.format, got >> lane * width))) continue;
    allowed |= mask;
    const double size = std::max(std::abs(range.low), std::abs(range.high));
    const double slack = width < 32 ? 0x1p-4 * size : 0x1p-8 * size + 0x1p-17;
    if (!range.is_anything && !(range.high - range.low > slack)) close |= mask;
  }
  return {allowed, close};
}

// The poison of a float is a NaN, which must not pass for one that was stored.
u64 written_bits(const Buffer& buffer, u64 word) {
  u64 written = ~u64{0};
  const u64 element = all_bits(buffer.type);
  for (unsigned at = 0; at < 64 && is_float(buffer.type) && buffer.role == Role::out;
       at += 8 * size_of(buffer.type))
    if ((word >> at & element) == poison_bits(buffer.type, 0)) written &= ~(element << at);
  return written;
}

// An element that is equal to the poison counts as written where the other side says so.
void share_unwritten(const Case& which, const Outputs& got, Outputs& expected) {
  for (std::size_t at = 0; at < expected.size(); ++at) {
    const Buffer& buffer = which.buffers[at];
    if (expected[at].unwritten.empty() && got[at].unwritten.empty()) continue;
    expected[at].unwritten.resize(buffer.count);
    for (u64 i = 0; i < buffer.count; ++i)
      if (load(buffer.type, got[at].bytes, i) == load(buffer.type, expected[at].bytes, i))
        expected[at].unwritten[i] = !got[at].is_written(i);
    expected[at].forget_if_all_written();
  }
}

const LooseWord* word_of(const Interpretation& meant, const Case& which, const Difference& found) {
  const auto byte = static_cast<s64>(found.index * size_of(which.buffers[found.buffer].type));
  const auto word = std::ranges::find_if(meant.loose, [&](const LooseWord& each) {
    return each.buffer == found.buffer && each.offset + 8 > byte;
  });
  return word == meant.loose.end() ? nullptr : &*word;
}

}  // namespace

const LooseWord* Interpretation::find_undefined() const {
  const auto found =
      std::ranges::find_if(loose, [](auto& word) { return is_undefined(word.value.why); });
  return found == loose.end() ? nullptr : &*found;
}

Interpretation interpret(const ptx::Module& module, std::span<const std::string> entries,
                         const Case& which, const Inputs& inputs, const InterpretOptions& options) {
  Staging staging(module, which, options);
  Interpretation meant;
  try {
    staging.run(entries, inputs);
    meant.failure = staging.find_changed_input(inputs);
  } catch (const device::Fault& fault) {
    meant.failure = {failure_of(fault).kind, fault.what()};
  }
  meant.doubt = staging.doubt();
  if (meant.failure) return meant;
  for (std::size_t at = 0; at < which.buffers.size(); ++at)
    meant.outputs.push_back(staging.read(at));
  meant.loose = staging.loose_words();
  return meant;
}

Fit fit_to(const Interpretation& meant, const Case& which, const Outputs& got,
           const Closeness& closeness) {
  Outputs allowed = meant.outputs, usual = meant.outputs;
  for (const LooseWord& word : meant.loose) {
    const u64 bits = word_at(got[word.buffer].bytes, word.offset);
    const auto [any, close] = allowed_bits(word.value, bits);
    const u64 written = written_bits(which.buffers[word.buffer], bits);
    adopt(allowed[word.buffer].bytes, word.offset, bits, any & written);
    adopt(usual[word.buffer].bytes, word.offset, bits, close & written);
  }
  share_unwritten(which, got, allowed);
  share_unwritten(which, got, usual);
  Closeness strict = closeness;
  strict.is_bitwise = !closeness.given.rtol && !closeness.given.atol;
  if (!meant.doubt)
    if (auto wrong = compare(which, got, allowed, strict)) return {.wrong = std::move(wrong)};
  Fit fit{.open = compare(which, got, usual, closeness)};
  if (meant.doubt)
    fit.opening = *meant.doubt;
  else if (const LooseWord* word = fit.open ? word_of(meant, which, *fit.open) : nullptr)
    fit.opening = *word->opening;
  return fit;
}

std::string describe(const interp::Opening& opening) {
  const std::string_view why = describe(opening.why);
  if (opening.line == 0) return std::string(why);
  return fmt::format("{} (line {} of the PTX, `{}`)", why, opening.line, opening.instruction);
}

}  // namespace workbench::verify
