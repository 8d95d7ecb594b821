#include "suite/given_calls.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "cubin/names.hpp"
#include "infer/call.hpp"
#include "verify/decide.hpp"
#include "workload/flags.hpp"
#include "workload/script.hpp"
#include "workload/shape.hpp"

namespace workbench::suite {
namespace {

using verify::Program;
using workload::Case;
using workload::GeometryChoice;
using workload::Launch;
using Sizes = std::vector<u32>;

Sizes sizes_in_cubin(const Program& program) {
  Sizes sizes;
  for (const auto& parameter : program.kernel->parameters) sizes.push_back(parameter.size);
  return sizes;
}

Sizes sizes_in_source(const Program& program) {
  const ptx::Module* module = program.module->ptx();
  const ptx::Function* function =
      module != nullptr ? module->find_function(program.kernel->name) : nullptr;
  if (function == nullptr) return sizes_in_cubin(program);
  Sizes sizes;
  for (const auto& parameter : function->parameters) sizes.push_back(parameter.size());
  return sizes;
}

std::string list_of(const Sizes& sizes) {
  std::vector<std::string> texts;
  for (const u32 size : sizes) texts.push_back(std::to_string(size));
  return sizes.empty() ? "no parameters" : fmt::format("parameters of {} bytes", join(texts, ", "));
}

// An assembler that lays out other parameters than its source declares has failed, not the user.
std::string layout_fault(const Program& program) {
  const Sizes declared = sizes_in_source(program), made = sizes_in_cubin(program);
  if (declared == made) return "";
  return fmt::format("the cubin has {}, where the source has {}", list_of(made), list_of(declared));
}

// A number that was given with no type takes its parameter's, where the code leaves no doubt of
// that.
void give_type(workload::Argument& argument, u32 parameter, const infer::Signature& signature,
               std::string_view place) {
  workload::Field& field = argument.fields[0];
  const std::string text = field.type == workload::Type::u64
                               ? std::to_string(field.bits)
                               : format_element(field.type, field.bits);
  const auto refuse = [&](std::string_view why) {
    return Error(place, fmt::format("argument {} is the number {}, but {}", parameter, text, why),
                 "to pass it all the same, give it a type: s32=7, or numpy.int32(7) in Python");
  };
  const auto slot = std::ranges::find(signature.slots, parameter, &infer::Slot::parameter);
  if (slot == signature.slots.end() || signature.is_struct[parameter])
    throw refuse("the kernel takes a struct there");
  if (slot->kind == infer::Slot::Kind::pointer) throw refuse("the kernel takes a pointer there");
  if (!slot->is_type_certain && slot->is_used)
    throw refuse("the code does not show that parameter's type");
  const auto bits = parse_element(slot->type, text);
  if (!bits)
    throw refuse(fmt::format("the kernel takes {} for {}", name_of(slot->type), slot->name));
  field = {.type = slot->type, .bits = *bits};
  argument.size = size_of(slot->type);
}

void check_arguments(const Case& which, const Launch& launch, const Program& program,
                     std::string_view place) {
  const Sizes sizes = sizes_in_cubin(program);
  const auto& arguments = launch.arguments;
  const std::string kernel = cubin::short_name(program.kernel->name);
  if (which.is_captured && !std::ranges::equal(arguments, sizes, {}, &workload::Argument::size)) {
    Sizes given;
    for (const workload::Argument& argument : arguments) given.push_back(argument.size);
    throw Error(place,
                fmt::format("{} has {}, and the call {}", kernel, list_of(sizes), list_of(given)),
                "list its arguments with --arg: @0 is the first captured one, and s32=7 a number");
  }
  if (arguments.size() != sizes.size())
    throw Error(
        place,
        fmt::format("{} takes {}, but {} given", kernel, count_of(sizes.size(), "argument"),
                    arguments.size() == 1 ? "1 was" : fmt::format("{} were", arguments.size())),
        fmt::format("it has {}; give one argument for each, in order, or name one, as in 0=SPEC",
                    list_of(sizes)));
  for (std::size_t i = 0; i < sizes.size(); ++i)
    if (arguments[i].size != sizes[i])
      throw Error(place,
                  fmt::format("argument {}, '{}', is {}, but {} takes {} there", i,
                              to_spec(which, arguments[i]), count_of(arguments[i].size, "byte"),
                              kernel, sizes[i]),
                  fmt::format("it has {}; a buffer is passed as 8", list_of(sizes)));
}

// The block that a kernel requires need not be given. What is open is checked once it is inferred.
void complete_geometry(GeometryChoice& geometry, const Program& program, std::string_view place) {
  const auto required = verify::required_block(*program.kernel);
  if (!geometry.block) geometry.block = required;
  const cubin::Shape cluster = program.kernel->cluster.value_or(cubin::Shape{1, 1, 1});
  check_geometry(program, geometry.over({{cluster[0], cluster[1], cluster[2]}}), place);
}

void check_launches(const Case& which, std::vector<Launch>& launches, const Program& own,
                    const Compilation& compilation, std::string_view usual_place) {
  const bool has_files =
      std::ranges::any_of(which.buffers, [](const auto& buffer) { return !buffer.file.empty(); });
  for (Launch& launch : launches) {
    const std::string_view place = launch.place.empty() ? usual_place : launch.place;
    const Program program = program_of(launch, own, compilation);
    auto& arguments = launch.arguments;
    const auto is_untyped = [](const workload::Argument& argument) { return argument.size == 0; };
    const infer::Signature signature = has_files || std::ranges::any_of(arguments, is_untyped)
                                           ? signature_of(program, compilation)
                                           : infer::Signature{};
    for (u32 i = 0; i < arguments.size() && arguments.size() == signature.is_struct.size(); ++i)
      if (is_untyped(arguments[i])) give_type(arguments[i], i, signature, place);
    check_arguments(which, launch, program, place);
    if (has_files) infer::check_file_types(which, launch, signature, place);
    complete_geometry(launch.geometry, program,
                      launch.shape_place.empty() ? compilation.source->name : launch.shape_place);
    if (launches.size() > 1 && (!launch.geometry.grid || !launch.geometry.block))
      throw Error(place, "a launch has no grid or no block",
                  "with several launches, give both for each");
  }
}

// Drops a baseline that cannot be called.
void check_baseline(Job& job) {
  std::string& error = job.record.baseline_error;
  error = layout_fault(*job.baseline);
  const Sizes ours = sizes_in_cubin(*job.candidate), theirs = sizes_in_cubin(*job.baseline);
  if (error.empty() && ours != theirs && job.manifest->workload.baseline_launches.empty() &&
      !job.manifest->recording)
    error = fmt::format(
        "it has {}, and the candidate {}; give each side's arguments, with --arg and "
        "--baseline-arg",
        list_of(theirs), list_of(ours));
  if (!error.empty()) job.baseline.reset();
}

}  // namespace

GeometryChoice geometry_of_baseline(const Job& job, GeometryChoice geometry,
                                    const Settings& settings,
                                    const std::vector<workload::Size>& sizes) {
  if (const auto required = verify::required_block(*job.baseline->kernel))
    geometry.block = required;
  for (const GeometryChoice& own :
       {settings.baseline.geometry, evaluate_geometry(settings.baseline.flags, sizes)}) {
    if (own.grid) geometry.grid = own.grid;
    if (own.block) geometry.block = own.block;
    if (own.shared_bytes) geometry.shared_bytes = own.shared_bytes;
  }
  complete_geometry(geometry, *job.baseline, "the baseline");
  return geometry;
}

Program program_of(const Launch& launch, const Program& own, const Compilation& compilation) {
  if (launch.entry.empty()) return own;
  std::string entry;
  try {
    entry = compilation.resolve_entry(launch.entry);
  } catch (const Error& error) {
    throw Error(launch.place, fmt::format("{}: {}", error.place, error.cause), error.hint);
  }
  if (entry == own.kernel->name) return own;
  std::string error;
  if (auto program = compilation.program(entry, error)) return *program;
  throw Error(compilation.source->name, error, "each launch's kernel must build");
}

infer::Signature signature_of(const Program& program, const Compilation& compilation) {
  const toolchain::Source& source = *compilation.source;
  const bool is_cuda = source.kind == toolchain::Source::Kind::cuda;
  return infer::find_signature(
      program.module->cubin, *program.kernel,
      {program.module->ptx(), is_cuda ? std::string_view(source.content) : ""});
}

std::vector<Case> checked_cases(Job& job, const Settings& settings) {
  const workload::Manifest& manifest = *job.manifest;
  if (std::string fault = layout_fault(*job.candidate); !fault.empty()) {
    record_decision(verify::decide({verify::Kind::build, std::move(fault)}), job.record);
    job.candidate.reset();
    return {};
  }
  if (job.baseline) check_baseline(job);
  if (!manifest.has_arguments()) {
    GeometryChoice geometry = manifest.geometry;
    complete_geometry(geometry, *job.candidate, manifest.source.name);
    return {};
  }
  std::vector<Case> cases = given_cases(manifest, settings.seed);
  for (Case& which : cases) {
    if (manifest.script) prepare_structs(*manifest.script, which, settings.timeout_s);
    std::vector<Launch> theirs = which.launches_of_baseline();
    check_launches(which, which.launches, *job.candidate, job.compilations[0], manifest.place);
    which.baseline_launches.clear();
    if (!job.baseline) continue;
    if (theirs.size() == 1) {
      if (!theirs[0].geometry.block && !settings.baseline.differs())
        theirs[0].geometry.block = which.launches[0].geometry.block;
      theirs[0].geometry = geometry_of_baseline(job, theirs[0].geometry, settings, which.sizes);
    }
    check_launches(which, theirs, *job.baseline, job.compilations[1], manifest.place);
    which.baseline_launches = std::move(theirs);
  }
  return cases;
}

void check_single_arguments(const std::vector<Job>& jobs) {
  std::map<std::string, bool> is_known;
  std::map<std::string, std::string> places;
  std::vector<std::string> names;
  for (const Job& job : jobs) {
    if (!job.candidate || job.manifest->some_arguments.empty()) continue;
    throw_if_interrupted();
    std::vector signatures = {signature_of(*job.candidate, job.compilations[0])};
    if (job.baseline) signatures.push_back(signature_of(*job.baseline, job.compilations[1]));
    for (const infer::Signature& signature : signatures) {
      for (const auto& given : job.manifest->some_arguments) {
        is_known[given.parameter] |= given.is_optional || has_parameter(signature, given);
        places[given.parameter] = given.place;
      }
      for (const infer::Slot& slot : signature.slots)
        if (std::ranges::count(names, slot.name) == 0) names.push_back(slot.name);
    }
  }
  for (const auto& [name, known] : is_known)
    if (!known)
      throw Error(places[name], fmt::format("no kernel has a parameter '{}'", name),
                  fmt::format("{}give an index from 0, or one of: {}", did_you_mean(name, names),
                              join(names, ", ")));
}

}  // namespace workbench::suite
