#pragma once

#include <stdexcept>
#include <utility>

#include "base/bytes.hpp"

// Values as messages between processes of one build, in which they go as they lie in memory. A
// struct that is not plain lists its fields once, for both ways, in `fields(message, value)`.
namespace workbench {

template <typename T>
concept Plain = std::is_trivially_copyable_v<T>;

// It goes with its length, which an array need not.
template <typename T>
concept Sequence = requires(T value) {
  value.data();
}
&&!requires { std::tuple_size<T>::value; };

struct MessageWriter {
  Bytes bytes;

  template <typename... Values>
  void operator()(const Values&... values) {
    (put(values), ...);
  }

 private:
  template <typename T>
  void put(const T& value) {
    if constexpr (Sequence<T>) {
      put(u64{value.size()});
      if constexpr (sizeof(value[0]) == 1)
        bytes.insert(bytes.end(), value.begin(), value.end());
      else
        for (const auto& item : value) put(item);
    } else if constexpr (Plain<T>) {
      append_value(bytes, value);
    } else {
      fields(*this, const_cast<T&>(value));
    }
  }
};

template <typename... Values>
Bytes pack(const Values&... values) {
  MessageWriter writer;
  writer(values...);
  return std::move(writer.bytes);
}

class MessageReader {
 public:
  explicit MessageReader(Bytes bytes) : bytes_(std::move(bytes)) {}

  template <typename... Values>
  void operator()(Values&... values) {
    ((values = take<Values>()), ...);
  }

  template <typename T>
  T take() {
    T value{};
    if constexpr (Sequence<T>) {
      const u64 count = take<u64>();
      if constexpr (sizeof(value[0]) == 1) {
        const ByteSpan raw = next(count);
        value.assign(raw.begin(), raw.end());
      } else {
        for (u64 i = 0; i < count; ++i) value.push_back(take<typename T::value_type>());
      }
    } else if constexpr (Plain<T>) {
      std::memcpy(&value, next(sizeof value).data(), sizeof value);
    } else {
      fields(*this, value);
    }
    return value;
  }

 private:
  ByteSpan next(u64 count) {
    if (count > bytes_.size() - at_) throw std::out_of_range("a message ends too soon");
    at_ += count;
    return ByteSpan(bytes_).subspan(at_ - count, count);
  }

  Bytes bytes_;
  u64 at_ = 0;
};

}  // namespace workbench
