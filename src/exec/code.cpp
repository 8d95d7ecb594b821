#include "exec/code.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "cubin/container.hpp"
#include "cubin/fatbin.hpp"
#include "emu/architecture.hpp"
#include "ptx/text.hpp"

namespace workbench::exec {
namespace {

using cubin::Image;
using cubin::ImageKind;

constexpr Arch usual_arch{90};

std::string_view up_to_nul(ByteSpan bytes) {
  return text_of(bytes).substr(0, text_of(bytes).find('\0'));
}

std::vector<Image> images_in(ByteSpan image, std::string_view name) {
  if (cubin::is_fatbin(image) || cubin::is_elf(image))
    return cubin::find_images({name, image}).images;
  const auto target = ptx::target_of(up_to_nul(image));
  if (!target)
    throw Error(name, "it loads a module that is no fatbin, cubin or PTX", "check the file");
  return {{.kind = ImageKind::ptx, .arch = *target, .size = image.size(), .stored = image}};
}

bool runs_on(const Image& image, Arch device) {
  if (image.arch.suffix == 'a') return image.arch.sm == device.sm;
  const bool is_of_family = image.arch.sm / 10 == device.sm / 10;
  return image.arch.sm <= device.sm &&
         (is_of_family || (image.kind == ImageKind::ptx && image.arch.suffix == 0));
}

// As the driver chooses: the newest, and the most special of those.
const Image* best_for(const std::vector<Image>& images, ImageKind kind, Arch device) {
  const auto rank = [](const Image& image) {
    return std::pair(image.arch.sm, image.arch.suffix != 0);
  };
  const Image* best = nullptr;
  for (const Image& image : images)
    if (image.kind == kind && runs_on(image, device) &&
        (best == nullptr || rank(image) > rank(*best)))
      best = &image;
  return best;
}

std::string ptx_in(const Image* image) {
  Bytes buffer;
  return std::string(image == nullptr ? "" : up_to_nul(cubin::load_image(*image, buffer).bytes));
}

}  // namespace

void Code::take_cubin(ByteSpan cubin, std::string ptx) {
  source.kind = toolchain::Source::Kind::cubin;
  compilation.source = &source;
  compilation.module = std::make_shared<verify::Module>(
      toolchain::Build{.cubin = {cubin.begin(), cubin.end()}, .ptx = std::move(ptx)}, source);
  compilation.arch = compilation.module->cubin.arch;
}

Code::Code(ByteSpan image, const std::string& name, const CodeChoice& choice) {
  source.name = name;
  compilation = {choice.toolchain, &source, choice.arch, choice.build_timeout_s};
  const std::vector<Image> images = images_in(image, name);
  const Image* ptx = best_for(images, ImageKind::ptx, choice.arch);
  const Image* cubin = best_for(images, ImageKind::cubin, choice.arch);
  if (cubin != nullptr && !choice.rebuilds) {
    Bytes buffer;
    take_cubin(cubin::load_image(*cubin, buffer).bytes,
               ptx_in(best_for(images, ImageKind::ptx, cubin->arch)));
    return;
  }
  if (ptx == nullptr || choice.toolchain == nullptr) {
    std::vector<std::string> names;
    for (const Image& each : images)
      names.push_back(fmt::format("{} {}", each.arch.name(), kind_name(each.kind)));
    throw Error(name,
                fmt::format("it has no {} for {}, only {}", choice.rebuilds ? "PTX" : "code",
                            choice.arch.name(), join(names, ", ")),
                fmt::format("build it with -arch={}, or give --arch", choice.arch.name()));
  }
  source.name = name + ".ptx";
  source.content = ptx_in(ptx);
  if (ptx->arch.suffix != 0) compilation.arch = ptx->arch;
  compilation.build("");
}

Code::Code(ByteSpan cubin, ByteSpan image, const std::string& name) {
  source.name = name;
  const Arch arch = cubin::read_arch(cubin::parse_cubin_elf({name, cubin}));
  take_cubin(cubin,
             image.empty() ? "" : ptx_in(best_for(images_in(image, name), ImageKind::ptx, arch)));
}

Arch suitable_arch(ByteSpan image) {
  std::vector<Image> images;
  try {
    if (!image.empty()) images = images_in(image, "the program");
  } catch (const Error&) {
    return usual_arch;  // Loading it will say what is wrong.
  }
  for (const ImageKind kind : {ImageKind::cubin, ImageKind::ptx}) {
    if (best_for(images, kind, usual_arch) != nullptr) break;
    int newest = 0;
    for (const Image& each : images)
      if (each.kind == kind && emu::find_architecture(each.arch.sm) != nullptr)
        newest = std::max(newest, each.arch.sm);
    if (newest != 0) return {newest};
  }
  return usual_arch;
}

}  // namespace workbench::exec
