#pragma once

#include <cstddef>
#include <cstdint>

// Parses, prints and analyses any text, and throws where a promise is broken. Returns 0, as
// libFuzzer demands. `./dev fuzz` and the property tests both call it.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);
