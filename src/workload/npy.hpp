#pragma once

#include <vector>

#include "base/files.hpp"
#include "workload/element.hpp"

namespace workbench::workload {

// The content of a NumPy file: little-endian, in C order.
struct Array {
  Type type = Type::u8;
  std::vector<u64> shape;
  Bytes bytes;

  u64 count() const { return bytes.size() / size_of(type); }
};

// Takes either byte order and either axis order. NumPy has no bf16 or fp8, so bytes of no type
// stand for them: 'V2' for bf16, and 'V1' for e4m3. e5m2 is read from 'f1', but written as 'V1',
// which NumPy can load. Throws an Error that names the file.
Array parse_npy(ByteReader file);
Array read_npy(const fs::path& path);

void write_npy(const fs::path& path, const Array& array);

}  // namespace workbench::workload
