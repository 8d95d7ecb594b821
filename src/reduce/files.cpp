#include "reduce/files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "ptx/parse.hpp"
#include "ptx/print.hpp"
#include "ptx/text.hpp"
#include "sass/disassembly.hpp"
#include "suite/run.hpp"
#include "workload/flags.hpp"
#include "workload/npy.hpp"

namespace workbench::reduce {
namespace {

using workload::Buffer;

constexpr std::string_view own_mark = "# Written by workbench, which may replace it.\n";
constexpr u64 most_listed_elements = 128;

std::string toml_string(std::string_view text) {
  std::string escaped = "\"";
  for (const char letter : text)
    escaped += letter == '"' || letter == '\\' || static_cast<u8>(letter) < ' '
                   ? fmt::format("\\u{:04x}", static_cast<int>(letter))
                   : std::string(1, letter);
  return escaped + '"';
}

// With its values in place of their recipe, which needs a seed. A NaN's bits are kept as an
// integer's.
workload::Case with_given_values(const Variant& variant, const fs::path& path) {
  workload::Case which = variant.which;
  which.sizes.clear();
  which.baseline_launches.clear();
  for (std::size_t at = 0; at < which.buffers.size(); ++at) {
    Buffer& buffer = which.buffers[at];
    buffer.file.clear();
    buffer.given =
        buffer.is_poisoned() ? nullptr : std::make_shared<Bytes>(variant.inputs[at].whole());
    if (buffer.is_poisoned()) continue;
    for (u64 i = 0; is_float(buffer.type) && i < buffer.count; ++i)
      if (!std::isfinite(float_value(buffer.type, load(buffer.type, *buffer.given, i))))
        buffer.type = workload::integer_type(size_of(buffer.type), false);
    if (buffer.count <= most_listed_elements) continue;
    const fs::path file = fs::path(path).replace_extension(fmt::format("{}.npy", at));
    workload::write_npy(file, {buffer.type, {buffer.count}, *buffer.given});
    buffer.file = file.filename().string();
    buffer.is_retyped = true;
  }
  return which;
}

// Inputs too long for it are written to .npy files beside `path`.
std::string make_manifest(const Variant& variant, const fs::path& path,
                          std::string_view description) {
  std::string text = fmt::format("{}description = {}\n", own_mark, toml_string(description)),
              buffers;
  if (variant.ptx->functions().size() > 1)
    text += fmt::format("entry = {}\n", toml_string(variant.entry));
  if (!variant.runs()) return text;
  std::vector<std::string> arguments;
  const std::vector<std::string> flags = flags_of(with_given_values(variant, path));
  for (std::size_t at = 0; at < flags.size(); at += 2) {
    const std::string key = flags[at].substr(2), &value = flags[at + 1];
    if (key == "arg")
      arguments.push_back(toml_string(value));
    else if (key == "buffer")
      buffers += fmt::format("{} = {}\n", value.substr(0, value.find('=')),
                             toml_string(value.substr(value.find('=') + 1)));
    else
      text += contains(value, ",") ? fmt::format("{} = [{}]\n", key, value)
                                   : fmt::format("{} = {}\n", key, value);
  }
  text += fmt::format("args = [{}]\n", join(arguments, ", "));
  return buffers.empty() ? text : text + "\n[buffers]\n" + buffers;
}

// A kernel with no file has its .version lowered to one that the assembler knows.
std::string as_assembled(const Variant& variant, const suite::Settings& settings) {
  const toolchain::Source source{
      .name = "kernel.ptx", .content = print(*variant.ptx), .entry = variant.entry};
  const toolchain::Build build = toolchain::make_toolchain(settings.toolchain)
                                     ->build(source, *settings.arch, settings.build_timeout_s);
  for (const ptx::Item& item : ptx::parse(build.ptx, source.name).items)
    if (const auto* directive = std::get_if<ptx::Directive>(&item.content);
        directive != nullptr && directive->name == ".version" && !directive->operands.empty())
      return ptx::with_version(source.content, directive->operands[0]);
  return source.content;
}

// Long enough a fence for any text.
std::string fenced(std::string_view language, std::string_view text) {
  std::string fence = "```";
  while (contains(text, fence)) fence += '`';
  return fmt::format("{0}{1}\n{2}\n{0}\n", fence, language, trim(text));
}

std::string machine_code(const Filed& filed, const suite::Settings& settings,
                         const std::string& entry) {
  toolchain::Source source = toolchain::read_source(filed.kernel);
  source.entry = entry;
  const Arch arch = parse_arch(filed.record.arch);
  const verify::Module module(
      toolchain::make_toolchain(settings.toolchain)->build(source, arch, settings.build_timeout_s),
      source);
  std::string text;
  try {
    if (const cubin::Kernel* kernel = module.find(entry))
      for (const sass::Instruction& instruction : sass::disassemble(kernel->code, arch))
        if (instruction.opcode != "NOP")
          text += fmt::format("/*{:04x}*/  {}\n", instruction.offset, instruction.text);
  } catch (const Error& error) {
    text = error.cause;  // A GPU can show the fault with no nvdisasm.
  }
  return text;
}

std::string make_report(const Filed& filed, const artifact::Run& run,
                        const suite::Settings& settings, const Variant& variant) {
  const artifact::Record& record = filed.record;
  const std::string& device = record.device;
  std::string text =
      fmt::format("# {} {}: {}\n\n", run.toolchain.name, run.toolchain.version, filed.cause.text());
  text += fmt::format("- Compiler: `{}`, version {}, for {}\n", run.toolchain.name,
                      run.toolchain.version, record.arch);
  for (const auto& [name, value] : run.toolchain.variables)
    text += fmt::format("- Environment: `{}={}`\n", name, value);
  if (device == "gpu")
    text += fmt::format("- Run on: {}, driver {}\n", filed.device, run.device["driver"].string());
  if (device == "emu")
    text += "- Run on: workbench's emulator of the machine code, not yet on a GPU\n";
  if (variant.runs())
    text +=
        fmt::format("- Expected values: the PTX ISA, as workbench {} interprets it\n", version());
  if (filed.known_bug) text += fmt::format("- Like the known bug `{}`\n", *filed.known_bug);
  if (!filed.is_reproduced)
    text += "\n**The fault did not show in this last run, so do not file it.**\n";
  text += "\n## What happens\n\n" +
          fenced("", fmt::format("{}: {}", name_of(record.verdict), record.reason));
  if (const auto& mismatch = record.mismatch)
    text += fmt::format(
        "\n| argument | element | got | expected |\n| --- | --- | --- | --- |\n| {} | {} | {} | {} "
        "|\n",
        mismatch->argument, mismatch->index, mismatch->got, mismatch->expected);
  text += "\n## To repeat it\n\n" +
          fenced("sh", fmt::format("workbench run {} --toolchain {} --arch {}",
                                   shell_quote(filed.manifest.filename().string()),
                                   shell_quote(settings.toolchain), record.arch));
  text += "\n## The kernel\n\n" + fenced("ptx", read_text(filed.kernel));
  if (!variant.runs()) return text;
  return text + "\n## The launch and the inputs\n\n" + fenced("toml", read_text(filed.manifest)) +
         "\n## The machine code\n\n" + fenced("", machine_code(filed, settings, variant.entry));
}

}  // namespace

Filed file_finding(const Variant& variant, const Cause& cause, const fs::path& path,
                   const suite::Settings& settings) {
  Filed filed{path, fs::path(path).replace_extension(".toml"),
              fs::path(path).replace_extension(".md"), instructions_of(*variant.ptx).size(), cause};
  filed.known_bug = find_known_bug(filed.cause);
  write_file(filed.kernel, as_assembled(variant, settings));
  write_file(filed.manifest, make_manifest(variant, path, filed.cause.text()));
  suite::Settings last = settings;
  last.shard = {};
  if (!variant.runs()) last.mode = "static";
  const artifact::Run run = suite::run_kernels({workload::read_kernel(filed.manifest)}, last).run;
  if (run.partial) throw Interrupted{};
  filed.record = run.records.at(0);
  filed.is_reproduced = is_failure(filed.record.verdict) &&
                        (filed.record.verdict != artifact::Verdict::build_fail) == variant.runs();
  filed.device = run.device["name"].string();
  write_file(filed.report, make_report(filed, run, settings, variant));
  return filed;
}

void refuse_to_replace_others(const fs::path& path) {
  const fs::path manifest = fs::path(path).replace_extension(".toml");
  if (fs::exists(manifest) && read_text(manifest).starts_with(own_mark)) return;
  for (const char* ending : {".toml", ".md"})
    if (const fs::path other = fs::path(path).replace_extension(ending); fs::exists(other))
      throw Error(path.string(), "that would overwrite " + other.string(), "give -o another name");
}

Json to_json(const Filed& filed) {
  const artifact::Record& record = filed.record;
  return Json::object({{"cause", filed.cause.text()},
                       {"known_bug", filed.known_bug},
                       {"verdict", name_of(record.verdict)},
                       {"reason", record.reason},
                       {"device", record.device},
                       {"instructions", filed.instructions},
                       {"kernel", filed.kernel.string()},
                       {"manifest", filed.manifest.string()},
                       {"report", filed.report.string()}});
}

}  // namespace workbench::reduce
