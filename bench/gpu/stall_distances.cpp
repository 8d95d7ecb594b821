// Measures how many cycles must lie between an instruction of fixed latency and one that depends on
// it, on an sm_90 GPU: the distance is lowered until the results change. src/sass/latency.cpp holds
// what follows from this.
#include <fmt/core.h>

#include <iostream>

#include "gpu/device.hpp"
#include "prove/operands.hpp"
#include "prove/probe.hpp"

namespace workbench {
namespace {

using sass::Word;
using Sequence = std::vector<Word>;

constexpr u32 threads = 4096, block = 1024, farthest = 40;

Word with(Word word, unsigned first, unsigned count, u64 value) {
  u64& half = first < 64 ? word.low : word.high;
  half = (half & ~(((u64{1} << count) - 1) << first % 64)) | value << first % 64;
  return word;
}

// What a producer hands over: R32 and the registers after it, UR32, P3 or UP3.
enum class Link { vector, uniform, predicate, uniform_predicate };

struct Form {
  std::string name;
  Link link;
  Word word;
  bool sets_barrier = false;
  Sequence after;
};

constexpr Word iadd3{0x2010087210, 0x7ffe028}, imad{0x2010087224, 0x78e0228},
    imad_wide{0x2010087225, 0x78e0228}, imad_high{0x2010087227, 0x78e0228}, viadd{0x77710087836, 0},
    ffma{0x2010087223, 0x28}, fadd{0x2010087221, 0}, hfma2{0x2010087231, 0x28},
    hfma2_mma{0x2010087235, 0x28}, dfma{0x201008722b, 0x28}, idp{0x2010087226, 0x28},
    i2fp{0x2000087245, 0x201400}, f2fp{0x201008723e, 0xff}, mov{0x2000087202, 0xf00},
    popc{0x2000087309, 0}, sel{0x2010087207, 0x1800000}, isetp{0x201000720c, 0x1f21270},
    fsetp{0x201000720b, 0x1f21000}, dsetp{0x201000722a, 0x1f21000}, hsetp2{0x2010007234, 0x1f21000},
    plop3{0x781c, 0x1f38a50}, hmma16{0x201008723c, 0x1828}, hmma8{0x201008723c, 0x1028},
    imma{0x2010087237, 0x405c28}, uiadd3{0x2010087290, 0xfffe028}, uisetp{0x201000728c, 0x9f26270},
    usel{0x2010087287, 0x9800000}, vote{0x87806, 0x18e0100}, voteu{0x87886, 0x18e0100},
    r2ur{0x100872ca, 0xe0000}, uldc{0x840000087ab9, 0x800}, cs2r{0x87805, 0x1ff00},
    shfl{0x0c201f0020087f89, 0xe0000}, store{0x2004007986, 0xc101904}, finish{0x794d, 0x3800000},
    skip_next{0x47947, 0x3800000};

std::vector<Form> producers() {
  std::vector<Form> forms;
  const auto add = [&](Link link, std::initializer_list<std::pair<const char*, Word>> words) {
    const bool is_value = link == Link::vector || link == Link::uniform;
    for (const auto& [name, word] : words)
      forms.push_back({name, link, is_value ? with(word, 16, 8, 32) : with(word, 81, 3, 3)});
  };
  add(Link::vector, {{"IADD3", iadd3},
                     {"IMAD", imad},
                     {"IMAD.WIDE", imad_wide},
                     {"IMAD.HI", imad_high},
                     {"VIADD", viadd},
                     {"FFMA", ffma},
                     {"FADD", fadd},
                     {"HFMA2", hfma2},
                     {"HFMA2.MMA", hfma2_mma},
                     {"DFMA", dfma},
                     {"IDP", idp},
                     {"I2FP", i2fp},
                     {"F2FP", f2fp},
                     {"VOTE", vote},
                     {"CS2R", cs2r},
                     {"HMMA.16816", hmma16},
                     {"HMMA.1688", hmma8},
                     {"IMMA.16832", imma}});
  add(Link::predicate, {{"ISETP", isetp},
                        {"FSETP", fsetp},
                        {"IADD3 carry", iadd3},
                        {"IMAD.WIDE carry", imad_wide},
                        {"DSETP", dsetp},
                        {"HSETP2", hsetp2}});
  add(Link::uniform, {{"UIADD3", uiadd3}, {"ULDC", uldc}, {"R2UR", r2ur}, {"VOTEU", voteu}});
  add(Link::uniform_predicate, {{"UISETP", uisetp}});
  return forms;
}

std::vector<Form> consumers() {
  using enum Link;
  const auto of_uniform = [](Word word) { return with(with(word, 9, 3, 6), 91, 1, 1); };
  const auto guarded = [](Word word) { return with(word, 12, 4, 3); };
  const auto swapped = [](Word word) { return with(with(word, 32, 8, 40), 64, 8, 32); };
  const Word keep = with(mov, 32, 8, 32);
  return {{"IADD3", vector, iadd3},
          {"IADD3 R33", vector, with(iadd3, 32, 8, 33)},
          {"IADD3 R35", vector, with(iadd3, 32, 8, 35)},
          {"IMAD", vector, imad},
          {"IMAD R33", vector, with(imad, 32, 8, 33)},
          {"IMAD c", vector, swapped(imad)},
          {"IMAD.WIDE", vector, imad_wide},
          {"IMAD.WIDE c", vector, swapped(imad_wide)},
          {"IMAD.WIDE c, R33 alone", vector, swapped(imad_wide)},
          {"IMAD.HI c", vector, swapped(imad_high)},
          {"VIADD", vector, with(viadd, 24, 8, 32)},
          {"FFMA", vector, ffma},
          {"HFMA2", vector, hfma2},
          {"HFMA2.MMA", vector, hfma2_mma},
          {"DFMA", vector, dfma},
          {"IDP", vector, idp},
          {"I2FP", vector, i2fp},
          {"F2FP", vector, f2fp},
          {"HMMA", vector, hmma16},
          {"HMMA c", vector, swapped(hmma16)},
          {"R2UR", vector, with(r2ur, 24, 8, 32)},
          {"POPC", vector, popc, true},
          {"SHFL", vector, shfl, true},
          {"STG", vector, store, false, {finish}},
          {"overwritten by MOV", vector, with(with(mov, 16, 8, 32), 32, 8, 16), false, {keep}},
          {"overwritten by FADD", vector, with(with(fadd, 16, 8, 32), 32, 8, 16), false, {keep}},
          {"SEL", predicate, sel},
          {"PLOP3", predicate, plop3},
          {"IMAD.X", predicate, with(with(imad, 87, 4, 3), 74, 1, 1)},
          {"DSETP", predicate, dsetp},
          {"VOTE", predicate, vote},
          {"VOTEU", predicate, voteu},
          {"guard of IADD3", predicate, guarded(iadd3)},
          {"guard of IMAD", predicate, guarded(imad)},
          {"guard of DFMA", predicate, guarded(dfma)},
          {"guard of POPC", predicate, guarded(popc), true},
          {"guard of BRA", predicate, guarded(skip_next), false, {keep}},
          {"UIADD3", uniform, uiadd3},
          {"IADD3", uniform, of_uniform(iadd3)},
          {"IMAD", uniform, of_uniform(imad)},
          {"POPC", uniform, of_uniform(popc), true},
          {"USEL", uniform_predicate, usel},
          {"PLOP3", uniform_predicate, with(with(with(plop3, 68, 3, 3), 67, 1, 1), 87, 3, 2)},
          {"guard of UIADD3", uniform_predicate, guarded(uiadd3)}};
}

Sequence at_distance(const Form& producer, const Form& consumer, u32 distance) {
  constexpr Word nop{0x7918, 0};
  constexpr u32 longest_stall = 11;  // without the yield
  Sequence words;
  Word word = consumer.name.ends_with("alone") ? with(producer.word, 16, 1, 1) : producer.word;
  for (u32 left = distance; left > 0; left -= std::min(left, longest_stall), word = nop)
    words.push_back(
        with(prove::scheduled(word, false), 105, 5, 16 | std::min(left, longest_stall)));
  words.push_back(prove::scheduled(consumer.word, consumer.sets_barrier));
  words.push_back(prove::scheduled(nop, false));
  for (const Word next : consumer.after) words.push_back(prove::scheduled(next, false));
  if (consumer.name == "guard of BRA") words.erase(words.end() - 2);
  return words;
}

void measure(device::Device& gpu, const Form& producer) {
  const prove::Layout layout = prove::matrix_layout;
  std::vector<Form> users = consumers();
  const bool is_wide = producer.word.bits(0, 9) == 0x25 || producer.name.ends_with("FMA") ||
                       producer.name.find("MMA.") == 1 || producer.name == "CS2R";
  std::erase_if(users, [&](const Form& form) {
    return form.link != producer.link || (is_wide && form.name.ends_with("alone"));
  });
  std::vector<Sequence> sequences;
  for (const Form& consumer : users)
    for (u32 distance = 1; distance <= farthest; ++distance)
      sequences.push_back(at_distance(producer, consumer, distance));
  const prove::Probe probe = prove::build_probe(sequences, layout);
  const std::vector<u64> operands = prove::make_operands(1, threads, layout.source_pairs());

  fmt::print("{} to", producer.name);
  for (std::size_t user = 0; user < users.size(); ++user) try {
      gpu.reset();
      const device::KernelId kernel = load_by_name(gpu, probe.cubin, prove::probe_entry);
      const auto inputs = gpu.allocate(threads * layout.input_bytes(), device::Guard::plain, "in");
      const auto outputs =
          gpu.allocate(threads * layout.output_bytes(), device::Guard::plain, "out");
      gpu.write(inputs, {reinterpret_cast<const u8*>(operands.data()), inputs.size});
      const auto run = [&](u32 distance) {
        device::Launch launch{kernel, {threads / block}, {block}};
        for (const u64 value :
             {inputs.address, outputs.address, probe.offsets[user * farthest + distance - 1]})
          append_value(launch.parameters, value);
        gpu.run({&launch, 1}, 10);
        return gpu.read(outputs);
      };
      const Bytes right = run(farthest);
      u32 least = farthest;
      while (least > 1 && run(least - 1) == right) --least;
      fmt::print("{} {}: {}", user == 0 ? "" : ",", users[user].name, least);
    } catch (const device::Fault& fault) {
      fmt::print(", {}: {}", users[user].name, fault.what());
    }
  std::cout << std::endl;
}

}  // namespace
}  // namespace workbench

int main(int argc, char** argv) {
  using namespace workbench;
  if (argc != 2) {
    fmt::print(stderr, "usage: stall_distances WORKBENCH\n");
    return 2;
  }
  const auto gpu = gpu::open_device({.program = fs::absolute(argv[1])});
  for (const Form& producer : producers()) measure(*gpu, producer);
}
