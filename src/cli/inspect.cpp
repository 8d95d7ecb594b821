#include <fmt/core.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "cli/command.hpp"
#include "cli/problems.hpp"
#include "cli/source_flags.hpp"
#include "cubin/inventory.hpp"
#include "cubin/scan.hpp"
#include "report/cubin_details.hpp"
#include "report/inventory.hpp"
#include "report/json_stream.hpp"
#include "report/listing.hpp"
#include "sass/binary.hpp"

namespace workbench::cli {
namespace {

using cubin::Delivery;
using cubin::Image;

// The file, what is asked of it, and the damage met so far.
struct Inspection {
  std::string file;
  Format format = Format::table;
  cubin::Selection selection;
  std::vector<Image> images;
  std::vector<Error> problems;
  bool is_lone_cubin = false;

  void scan(const cubin::ImageWork& work) {
    for (Error& problem : cubin::scan_images(images, work)) problems.push_back(std::move(problem));
  }

  // An empty answer is never printed. Damage, if there was any, is the likelier reason for it.
  [[noreturn]] void fail_empty() const {
    if (!problems.empty()) throw Error(problems.front());
    if (selection.patterns.empty())
      throw Error(file, "its cubins hold no kernel",
                  "--res-usage shows their device functions and data");
    throw Error(
        file, fmt::format("no kernel matches '{}'", join(selection.patterns, "' or '")),
        "give a part of the name, or a pattern with * and ?; leave --kernel out to see them all");
  }
};

void keep_only_cubins(Inspection& inspection) {
  std::erase_if(inspection.images,
                [](const Image& image) { return image.kind != cubin::ImageKind::cubin; });
  if (!inspection.images.empty()) return;
  if (!inspection.problems.empty()) inspection.fail_empty();
  throw Error(inspection.file, "the device code is all PTX, with no machine code",
              "--extract DIR writes it out, and `ptxas` builds a cubin from it");
}

void show_kernels(Inspection& inspection, const std::string& sort_key) {
  keep_only_cubins(inspection);
  std::vector<cubin::KernelSummary> kernels;
  inspection.scan([&](const Image& image, ByteReader bytes) -> Delivery {
    auto found = cubin::summarise_kernels(image, cubin::parse_cubin(bytes), inspection.selection);
    return [&kernels, found = std::move(found)]() mutable {
      std::ranges::move(found, std::back_inserter(kernels));
    };
  });
  if (kernels.empty()) inspection.fail_empty();
  cubin::sort_kernels(kernels, sort_key);

  if (inspection.format == Format::json) {
    report::JsonStream stream(inspection.file, "kernels");
    for (const auto& kernel : kernels) stream.add(report::kernel_summary_json(kernel).dump_line());
    stream.close(inspection.problems);
  } else if (inspection.format == Format::csv) {
    say("{}", report::table_csv(report::kernel_summary_records(kernels)));
  } else {
    report::print_table(report::kernel_summary_table(kernels));
    say("\n{}; sizes are in bytes\n", count_of(kernels.size(), "kernel"));
  }
}

// Keeps the images that can be read and that `accept` takes.
void filter_images(Inspection& inspection,
                   const std::function<bool(const Image&, ByteReader)>& accept) {
  std::vector<Image> kept;
  inspection.scan([&](const Image& image, ByteReader bytes) -> Delivery {
    if (!accept(image, bytes)) return {};
    return [&] { kept.push_back(image); };
  });
  inspection.images = std::move(kept);
}

// Nothing is inflated unless kernels are asked for or files are written.
void show_images(Inspection& inspection, const std::optional<std::string>& folder) {
  const bool by_kernel = !inspection.selection.patterns.empty();
  if (by_kernel) keep_only_cubins(inspection);
  if (folder) make_folder(*folder);
  if (by_kernel || folder)
    filter_images(inspection, [&](const Image& image, ByteReader bytes) {
      if (by_kernel &&
          cubin::select_functions(cubin::parse_cubin(bytes), inspection.selection).empty())
        return false;
      if (folder) write_file(fs::path(*folder) / image.name, bytes.bytes);
      return true;
    });
  if (inspection.images.empty()) inspection.fail_empty();

  if (inspection.format == Format::json) {
    report::JsonStream stream(inspection.file, "images");
    for (const Image& image : inspection.images) stream.add(report::image_json(image).dump_line());
    stream.close(inspection.problems);
  } else if (inspection.format == Format::csv) {
    say("{}", report::table_csv(report::image_table(inspection.images)));
  } else if (folder) {
    say("wrote {} to {}\n", count_of(inspection.images.size(), "file"), *folder);
  } else {
    report::Table table = report::image_table(inspection.images);
    report::drop_empty_columns(table);
    report::print_table(table);
  }
}

// A cubin's part of the output, in the chosen format. Nothing where no kernel in it is selected.
using CubinView = std::optional<std::string> (*)(const Inspection&, const Image&, ByteReader);

std::string json_entry(const Image& image, const Json& details) {
  // Joined as text, to spare a copy of the details.
  std::string entry =
      Json::object({{"cubin", image.name}, {"arch", image.arch.name()}}).dump_line();
  entry.back() = ',';
  return entry + ' ' + details.dump_line().substr(1);
}

std::optional<std::string> resource_view(const Inspection& inspection, const Image& image,
                                         ByteReader bytes) {
  cubin::ResourceUsage usage = cubin::resource_usage(cubin::parse_cubin(bytes));
  const auto& selection = inspection.selection;
  std::erase_if(usage.functions,
                [&](const auto& function) { return !selection.takes_kernel(function.name); });
  if (usage.functions.empty() && !selection.patterns.empty()) return std::nullopt;
  if (inspection.format == Format::json) return json_entry(image, report::resource_json(usage));
  if (inspection.format == Format::csv)
    return report::table_csv(report::resource_records(image, usage));
  return report::resource_text(usage);
}

std::optional<std::string> nv_info_view(const Inspection& inspection, const Image& image,
                                        ByteReader bytes) {
  std::vector<cubin::InfoSection> sections = cubin::describe_nv_info(cubin::parse_cubin_elf(bytes));
  const auto& selection = inspection.selection;
  const auto is_of_module = [](const auto& section) { return section.function.empty(); };
  std::erase_if(sections, [&](const auto& section) {
    return !is_of_module(section) && !selection.takes_kernel(section.function);
  });
  if (!selection.patterns.empty() && std::ranges::all_of(sections, is_of_module))
    return std::nullopt;
  if (inspection.format == Format::json) return json_entry(image, report::nv_info_json(sections));
  if (inspection.format == Format::csv)
    return report::table_csv(report::nv_info_records(image, sections));
  return report::nv_info_text(sections);
}

// Prints as it goes, so that memory does not grow with the library.
void show_each_cubin(Inspection& inspection, CubinView view) {
  keep_only_cubins(inspection);
  report::JsonStream stream(inspection.file, "cubins");
  std::size_t shown = 0;
  const auto print = [&](const Image& image, std::string_view text) {
    const bool is_first = shown++ == 0;
    if (inspection.format == Format::json)
      stream.add(text);
    else if (inspection.format == Format::csv)  // each part starts with the titles
      say("{}", is_first ? text : text.substr(text.find('\n') + 1));
    else if (inspection.is_lone_cubin)
      say("{}", text);
    else
      say("{}== {} ==\n{}", is_first ? "" : "\n", printable(image.name), text);
  };
  inspection.scan([&](const Image& image, ByteReader bytes) -> Delivery {
    auto text = view(inspection, image, bytes);
    if (!text) return {};
    return [&, part = std::move(*text)] { print(image, part); };
  });
  if (shown == 0) inspection.fail_empty();
  if (inspection.format == Format::json) stream.close(inspection.problems);
}

void show_listings(Inspection& inspection) {
  keep_only_cubins(inspection);
  const bool as_json = inspection.format == Format::json;
  report::JsonStream stream(inspection.file, "kernels");
  std::size_t shown = 0;
  const auto list = [&](const Image& image, const cubin::Kernel& kernel,
                        const sass::Listing& listing) -> Delivery {
    const auto view = as_json ? report::listing_json : report::listing_text;
    return [&, text = view(image, kernel, listing)] {
      if (as_json)
        stream.add(text);
      else
        say("{}{}", shown == 0 ? "" : "\n", text);
      ++shown;
    };
  };
  for (Error& problem : sass::scan_listings(inspection.images, inspection.selection, list))
    inspection.problems.push_back(std::move(problem));
  if (shown == 0) inspection.fail_empty();
  if (as_json) stream.close(inspection.problems);
}

}  // namespace

int inspect_command(CommandLine& line) {
  Inspection inspection;
  std::optional<std::string> arch, folder;
  std::string sort_key;
  bool list = false, res_usage = false, nv_info = false, sass = false;
  std::vector<std::string> files;
  SourceFlags sources;
  line.option("file", "FILE", files,
              "A cubin, fatbin, .so, .o, .a or executable; a source; a catalog kernel");
  line.option("--kernel", "PATTERN", inspection.selection.patterns,
              "Only kernels whose name holds this, or fits it with * and ?; may be repeated");
  line.option("--arch", "sm_NN", arch, "Only this architecture; a source is built for it");
  sources.declare(line);
  line.option("--sort", "KEY", sort_key, "Order the kernels; figures go largest first")
      .choices(cubin::sort_keys());
  line.flag("--list", list, "List the cubins and PTX files inside");
  line.option("--extract", "DIR", folder, "Write the cubins and PTX files to this folder");
  line.flag("--res-usage", res_usage, "Print what `cuobjdump -res-usage` does");
  line.flag("--nv-info", nv_info, "Print the .nv.info sections as `cuobjdump -elf` does");
  line.flag("--sass", sass, "Print the disassembly, with stall counts, barriers and wait masks");
  line.allow_csv();
  line.examples(
      "Examples:\n"
      "  workbench inspect libcublas.so --arch sm_90 --kernel gemv --sort regs\n"
      "  workbench inspect kernel.cu --sass\n"
      "  workbench inspect kernel.cubin --nv-info");
  inspection.format = line.parse();
  const int views = int{list || folder} + int{res_usage} + int{nv_info} + int{sass};
  if (views > 1) line.fail("choose one of --list, --extract, --res-usage, --nv-info and --sass");
  if (views > 0 && !sort_key.empty()) line.fail("--sort orders the table of kernels only");
  if (sass && inspection.format == Format::csv) line.fail("--sass prints a table or JSON");
  if (arch) inspection.selection.arch = parse_arch(*arch);

  sources.settle(line, files, inspection.selection.patterns);
  if (files.size() > 1)
    line.fail(fmt::format("it takes one file, so '{}' is one too many", files[1]));
  inspection.file = files[0];

  std::optional<MappedFile> file;
  if (sources.builds(inspection.file)) {
    sass::Binary built = sources.build(inspection.file, inspection.selection.arch);
    inspection.is_lone_cubin = built.is_lone_cubin;
    inspection.images = std::move(built.cubins);
  } else {
    cubin::Contents contents = cubin::find_images(file.emplace(inspection.file).reader());
    inspection.is_lone_cubin = cubin::is_cubin(file->bytes());
    inspection.problems = std::move(contents.problems);
    inspection.images =
        cubin::select_images(std::move(contents.images), inspection.selection, inspection.file);
  }

  if (list || folder)
    show_images(inspection, folder);
  else if (res_usage)
    show_each_cubin(inspection, resource_view);
  else if (nv_info)
    show_each_cubin(inspection, nv_info_view);
  else if (sass)
    show_listings(inspection);
  else
    show_kernels(inspection, sort_key);
  return report_problems(inspection.problems);
}

}  // namespace workbench::cli
