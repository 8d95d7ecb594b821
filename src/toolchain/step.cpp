#include "toolchain/step.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <mutex>

#include "base/cache.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "cubin/cubin.hpp"
#include "ptx/text.hpp"
#include "toolchain/config.hpp"
#include "toolchain/dependencies.hpp"
#include "toolchain/headers.hpp"
#include "toolchain/scratch.hpp"

namespace workbench::toolchain {
namespace {

constexpr std::string_view cache_kind = "builds";
constexpr std::string_view no_kernel = "wrote no kernel", other_arch = "wrote a cubin for";

// An exit code proves nothing, so these say what is wrong with the output, if anything.
std::string fault_in_ptx(std::string_view ptx) {
  return ptx::entries_of(ptx).empty() ? std::string(no_kernel) : "";
}

std::string fault_in_cubin(std::string_view bytes, Arch arch, const Words& entries) {
  if (bytes.empty()) return "reported success, but wrote no cubin";
  cubin::Cubin made;
  try {
    made = cubin::parse_cubin({"its output", bytes_of(bytes)});
  } catch (const Error& error) {
    return fmt::format("wrote something that is not a valid cubin ({})", error.cause);
  }
  if (made.arch.sm != arch.sm)
    return fmt::format("{} {}, not {}", other_arch, made.arch.name(), arch.name());
  if (made.kernels.empty()) return std::string(no_kernel);
  const auto is_wanted = [&](const cubin::Kernel& kernel) {
    return std::ranges::find(entries, kernel.name) != entries.end();
  };
  if (!entries.empty() && std::ranges::none_of(made.kernels, is_wanted))
    return fmt::format("wrote a cubin without the entry '{}'", entries.front());
  for (const auto& kernel : made.kernels)
    if (kernel.code.empty()) return fmt::format("wrote no code for '{}'", kernel.name);
  return "";
}

Product compile_and_check(const Step& step, const Source& source, Arch arch, double timeout_s) {
  Product product;
  try {
    product = step.compile(source, arch, timeout_s);
  } catch (const Error& error) {
    product.error = fmt::format("{} could not run: {}", step.name, error.what());
    product.could_not_run = true;
  }
  if (product.stage.empty()) product.stage = step.name;
  if (!product.error.empty()) return product;

  const std::string& ptx = source.kind == Source::Kind::ptx ? source.content : product.ptx;
  const std::string fault = step.makes_cubin
                                ? fault_in_cubin(product.cubin, arch, ptx::entries_of(ptx))
                                : fault_in_ptx(ptx);
  if (!fault.empty()) product.error = fmt::format("{} {}", product.stage, fault);
  if (step.name == "nvcc" && fault.starts_with(other_arch)) {
    product.error += ": its flags or variables name another GPU; take that out, and give --arch";
    product.could_not_run = true;
  }
  product.has_no_kernel = fault == no_kernel;
  if (!fault.empty() && !product.has_no_kernel) product.failure = Failure::crashed;
  if (product.has_no_kernel && contains(source.content, "template"))
    product.error += ": name a template's instance, as in --entry 'kernel<float>'";
  return product;
}

// All that could name a file or a folder that the compiler uses.
Words command_of(const Step& step) {
  Words words = step.flags;
  for (const auto& [name, value] : step.variables)
    for (const auto word : split(value, ' ')) words.emplace_back(word);
  if (step.dry_run.valid()) std::ranges::copy(step.dry_run.get().words, std::back_inserter(words));
  return words;
}

// -MM and -MMD leave the headers of -isystem folders out of the list.
bool hides_headers(const std::string& word) {
  return contains(word, "-MM") || contains(word, "user-dependencies");
}

// All that decides a product but the content of its headers.
std::optional<std::string> cache_key(const Step& step, const Source& source, Arch arch) {
  // A file of another kind may include others, in ways that we do not know.
  if (step.identity.empty() || !source.is_cached || source.kind == Source::Kind::other)
    return std::nullopt;
  Hasher key;
  if (step.dry_run.valid()) {
    if (step.dry_run.get().words.empty()) return std::nullopt;
    for (const auto& program : step.dry_run.get().programs) {
      // A script, such as a wrapper of the host's compiler, could add any flag.
      if (!text_of(MappedFile(program).bytes()).starts_with("\177ELF")) return std::nullopt;
      key.add(hash_tree(program));
    }
  }
  const Words command = command_of(step);
  if (std::ranges::any_of(command, hides_headers)) return std::nullopt;
  key.add(version()).add(step.name).add(step.identity).add(step.makes_cubin ? "cubin" : "ptx");
  key.add(pack_words(command)).add(hash_named_files(command)).add(hash_variables(step.variables));
  key.add(arch.name()).add(source.name).add(source.path.string()).add(source.content);
  key.add(pack_words(source.defines)).add(pack_words(source.include_folders));
  key.add(step.one_kernel_a_cubin ? source.entry : "");
  if (source.line_info != LineInfo::none) {
    // Compilers write the names of files with the current folder before them.
    key.add(source.line_info == LineInfo::calls ? "calls" : "lines");
    key.add(fs::current_path().string());
  }
  return key.hex();
}

std::optional<std::string> stamp_of(const Words& headers, const Step& step, const Source& source,
                                    decltype(stamp_of_headers)& stamp) {
  if (source.kind != Source::Kind::cuda) return "";
  return stamp(headers, source, command_of(step));
}

// An entry is the product, the stamp of its headers, and their names.
std::optional<Product> from_cache(const std::string& key, const Step& step, const Source& source) {
  const auto stored = cache_get(cache_kind, key);
  if (!stored) return std::nullopt;
  const Words entry = unpack_words(*stored);
  if (stamp_of({entry.begin() + 2, entry.end()}, step, source, SteadyHeaders::stamp) != entry[1])
    return std::nullopt;
  Product product = unpack_product(bytes_of(entry[0]));
  product.cached = true;
  return product;
}

Product compile_and_store(const std::string& key, const Step& step, const Source& source, Arch arch,
                          double timeout_s) {
  const timespec start = file_time_now();
  Product product = compile_and_check(step, source, arch, timeout_s);
  if ((!product.error.empty() && !product.error_repeats) ||
      (source.kind == Source::Kind::cuda && !product.headers))
    return product;
  Words entry = product.headers.value_or(Words{});
  const auto stamp = stamp_of(entry, step, source, stamp_of_headers);
  // A file that was saved during the build may or may not have gone into it.
  if (!stamp || any_changed_since(entry, start) || key != cache_key(step, source, arch))
    return product;
  entry.insert(entry.begin(), {std::string(text_of(pack_product(product))), *stamp});
  cache_put(cache_kind, key, pack_words(entry));
  return product;
}

// While `make` runs for a key, other callers with that key wait for its product.
Product make_once(const std::string& key, const std::function<Product()>& make) {
  static std::mutex mutex;
  static std::map<std::string, std::shared_future<Product>> under_way;
  std::unique_lock lock(mutex);
  const auto [slot, is_new] = under_way.try_emplace(key, std::async(std::launch::deferred, make));
  const auto product = slot->second;
  lock.unlock();
  product.wait();
  lock.lock();
  if (is_new) under_way.erase(key);
  lock.unlock();
  return product.get();
}

bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

// We send SIGKILL only after a time-out. Else it is the system, out of memory.
bool was_prevented(const ProcessResult& process) {
  return (process.signal == SIGKILL && !process.timed_out) || process.signal == SIGXFSZ ||
         contains_any(process.err, {"error while loading shared libraries",
                                    "File size limit exceeded", "virtual memory exhausted",
                                    "Cannot allocate memory", "Memory allocation failure"});
}

// The first line after a traceback's frames, which are indented.
std::optional<std::string_view> python_exception_in(std::string_view output) {
  const auto start = output.rfind("Traceback (most recent call last):");
  if (start == std::string_view::npos) return std::nullopt;
  const auto lines = split_lines(output.substr(start));
  const auto line = std::find_if(lines.begin() + 1, lines.end(),
                                 [](std::string_view text) { return !text.starts_with(' '); });
  return line != lines.end() ? *line : "";
}

Failure kind_of_failure(const ProcessResult& process) {
  if (process.timed_out) return Failure::hung;
  // A shell or a driver passes on its child's signal as an exit code, or in words.
  constexpr int signal_base = 128;
  constexpr std::array fatal_signals = {SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGSEGV};
  if (process.signal != 0 ||
      std::ranges::count(fatal_signals, process.exit_code - signal_base) > 0 ||
      contains_any(process.err,
                   {"nternal compiler error", "Internal Compiler Error", "Internal error",
                    "died due to signal", "PLEASE submit a bug report"}))
    return Failure::crashed;
  const auto exception = python_exception_in(process.err);
  return exception && !is_python_refusal(*exception) ? Failure::crashed : Failure::rejected;
}

DryRun read_dry_run(Command command, std::string_view prefix) {
  const TempFolder folder(TempFolder::Name::plain);
  command.environment.push_back("TMPDIR=" + folder.path().string());
  const ProcessResult answer = run_process(command);
  if (is_nearly_full(folder.path())) return {};
  if (!answer.ok()) return {.complaint = excerpt(answer.err + answer.out)};
  DryRun run;
  std::optional<std::string_view> path;
  for (const auto line : split_lines(answer.err)) {
    if (!line.starts_with(prefix)) continue;
    const std::string_view text = line.substr(line.find(' ') + 1);
    // nvcc puts its own folders first, so the ptxas that it runs need not be the one on our PATH.
    if (text.starts_with("PATH=")) {
      path = text.substr(text.find('=') + 1);
      continue;
    }
    Words words = split_words(text, command.arguments.front());
    if (words.empty()) continue;
    if (const auto program = path ? find_program(words[0], *path) : find_program(words[0]))
      run.programs.push_back(*program);
    std::erase_if(words, [&](const std::string& word) {
      return contains(word, folder.path().string()) || word.starts_with("tmpxft_") ||
             contains(word, "-compilation-dir");
    });
    run.words.insert(run.words.end(), words.begin(), words.end());
  }
  return run;
}

}  // namespace

Words Options::assignments(Words ours) const {
  std::erase_if(ours, [&](const std::string& assignment) {
    return environment.contains(assignment.substr(0, assignment.find('=')));
  });
  for (const auto& [name, value] : environment) ours.push_back(fmt::format("{}={}", name, value));
  return ours;
}

Variables Options::variables(const Variables& read) const {
  Variables all = environment;
  all.insert(read.begin(), read.end());
  return all;
}

Product run_step(const Step& step, const Source& source, Arch arch, double timeout_s) {
  const auto key = cache_key(step, source, arch);
  if (!key) return compile_and_check(step, source, arch, timeout_s);
  return make_once(*key, [&] {
    auto known = from_cache(*key, step, source);
    return known ? std::move(*known) : compile_and_store(*key, step, source, arch, timeout_s);
  });
}

std::shared_future<DryRun> ask_for_dry_run(Command command, std::string_view prefix) {
  return std::async(std::launch::deferred, [prefix, asked = std::move(command)] {
    try {
      return read_dry_run(asked, prefix);
    } catch (const Error&) {
      return DryRun{};  // The build itself will meet the same trouble, and report it.
    }
  });
}

Bytes pack_product(const Product& product) {
  return pack_words({product.stage, product.error, product.ptx, product.cubin, product.borrowed,
                     fmt::format("{}", product.duration_ms), product.error_repeats ? "1" : "",
                     product.has_no_kernel ? "1" : "",
                     product.failure == Failure::crashed ? "1" : "", product.note});
}

Product unpack_product(ByteSpan packed) {
  Words fields = unpack_words(packed);
  fields.resize(10);
  return {.stage = std::move(fields[0]),
          .error = std::move(fields[1]),
          .ptx = std::move(fields[2]),
          .cubin = std::move(fields[3]),
          .borrowed = std::move(fields[4]),
          .note = std::move(fields[9]),
          .duration_ms = parse_double(fields[5]).value_or(0),
          .error_repeats = !fields[6].empty(),
          .has_no_kernel = !fields[7].empty(),
          .failure = fields[8].empty() ? Failure::rejected : Failure::crashed};
}

Bytes pack_words(const Words& words) {
  Bytes packed;
  for (const auto& word : words) {
    append_value<u64>(packed, word.size());
    packed.insert(packed.end(), word.begin(), word.end());
  }
  return packed;
}

Words unpack_words(ByteSpan packed) {
  const ByteReader reader{"a compiler's answer", packed};
  Words words;
  for (u64 at = 0; at < packed.size(); at += sizeof(u64) + words.back().size())
    words.emplace_back(text_of(reader.slice(at + sizeof(u64), reader.read<u64>(at))));
  return words;
}

std::string excerpt(std::string_view output) {
  constexpr std::size_t most_lines = 16, most_columns = 400, most_bytes = 1 << 20;
  auto lines = split_lines(output.substr(0, most_bytes));
  std::erase_if(lines, [](std::string_view line) {
    return trim(line).empty() || line.starts_with("In file included from");
  });
  if (lines.size() > most_lines) {
    // Warnings and progress come first. Where no line names an error, the last ones say most.
    const auto last_page = lines.end() - most_lines;
    lines.erase(lines.begin(), std::find_if(lines.begin(), last_page, [](std::string_view line) {
                  return contains(line, "error");
                }));
  }
  if (lines.size() > most_lines) {
    lines.resize(most_lines);
    lines.emplace_back("...");
  }
  Words shown;
  for (const auto line : lines) {
    auto& text = shown.emplace_back(line.substr(0, most_columns));
    std::ranges::replace_if(
        text, [](unsigned char letter) { return letter < ' '; }, ' ');
  }
  return join(shown, "\n");
}

bool is_python_refusal(std::string_view exception) {
  return contains_any(exception.substr(0, exception.find(':')),
                      {"Syntax", "Parse", "Lex", "NotImplemented", "ISelError", "SystemExit"}) ||
         contains_any(exception, {"nsupported", "not supported", "nimplemented", "not implemented",
                                  "Unknown type"});
}

Product failure_of(std::string_view stage, const ProcessResult& process) {
  const std::string message = excerpt(trim(process.err).empty() ? process.out : process.err);
  return {.stage = std::string(stage),
          .error = fmt::format("{} {}{}{}", stage, process.ending(), message.empty() ? "" : ": ",
                               message),
          .duration_ms = process.elapsed_s * 1000,
          .failure = kind_of_failure(process),
          .could_not_run = was_prevented(process)};
}

}  // namespace workbench::toolchain
