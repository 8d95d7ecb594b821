#pragma once

#include "prove/probe.hpp"

// A warpgroup product reads its factors from shared memory, so its probe is written in PTX. Its
// form is the instruction with options after it, as in
// `wgmma.m64n32k16.f32.f16.f16+swizzle128+transposeB`.
namespace workbench::prove {

inline constexpr Layout warpgroup_layout{4, 4, 3, 7};

bool is_warpgroup_form(std::string_view text);

// Its entries are `probe0`, `probe1` and so on, with the parameters of the other probes.
Probe build_warpgroup_probe(std::span<const std::string> forms);

}  // namespace workbench::prove
