#include "launch.hpp"

#include "base/files.hpp"
#include "cubin/cubin.hpp"
#include "sass/disassembly.hpp"

namespace workbench::test {
namespace {

constexpr std::string_view prologue = R"(
.visible .entry snippet(.param .u64 out_base, .param .u64 in_base) {
  .reg .u32 t, i, a, b, c, d, tile;
  .reg .u64 out, in, x, y;
  .reg .pred p, q;
  .shared .align 128 .b8 tile_bytes[1024];
  mov.u32 t, %tid.x;
  mov.u32 a, %ctaid.x;
  mov.u32 tile, %ntid.x;
  mad.lo.u32 i, a, tile, t;
  mov.u32 tile, tile_bytes;
  ld.param.u64 out, [out_base];
  ld.param.u64 in, [in_base];
  mad.wide.u32 out, i, 4, out;
  mad.wide.u32 in, i, 4, in;
)";

}  // namespace

Bytes assemble(const Snippet& snippet) {
  write_file("snippet.ptx", ".version 8.7\n.target " + snippet.arch + "\n.address_size 64\n" +
                                snippet.declarations + std::string(prologue) + snippet.body +
                                "\nret;\n}\n");
  run_cuda_tool(
      {"ptxas", "-arch=" + snippet.arch, snippet.level, "snippet.ptx", "-o", "snippet.cubin"});
  Bytes image = read_file("snippet.cubin");
  if (!snippet.patch) return image;
  const cubin::Cubin cubin = cubin::parse_cubin({"snippet.cubin", image});
  const ByteSpan code = cubin.kernels.at(0).code;
  for (const sass::Instruction& instruction : sass::disassemble(code, cubin.arch)) {
    sass::Word word = instruction.word;
    snippet.patch(instruction, word);
    std::memcpy(&image[code.data() - image.data() + instruction.offset], &word, sizeof word);
  }
  return image;
}

Launched launch(const Snippet& snippet) {
  const Bytes image = assemble(snippet);
  Launched launched;
  const auto device =
      emu::open_device({.trace = snippet.trace,
                        .on_print = [&](std::string_view text) { launched.printed += text; }});
  const u32 threads = snippet.block * snippet.grid;
  try {
    device::Launch call{load_by_name(*device, image, "snippet"), {snippet.grid}, {snippet.block}};
    const device::Buffer out = device->allocate(4 * threads, device::Guard::checked, "out");
    const device::Buffer in = device->allocate(4 * threads, device::Guard::checked, "in");
    Bytes inputs;
    for (u32 i = 0; i < threads; ++i) append_value(inputs, 100 + i);
    device->write(in, inputs);
    append_value(call.parameters, out.address);
    append_value(call.parameters, in.address);
    call.cluster = snippet.cluster;
    if (snippet.is_watched)
      device->run_watched({&call, 1}, snippet.timeout_s, {&in, 1}, launched.remarks);
    else
      device->run({&call, 1}, snippet.timeout_s);
    launched.out.resize(threads);
    std::memcpy(launched.out.data(), device->read(out).data(), out.size);
  } catch (const device::Fault& fault) {
    launched.fault = fault.kind;
    launched.reason = fault.what();
  }
  return launched;
}

std::vector<u32> table(u32 count, const std::function<u32(u32)>& element) {
  std::vector<u32> values;
  for (u32 i = 0; i < count; ++i) values.push_back(element(i));
  return values;
}

}  // namespace workbench::test
