#pragma once

namespace workbench {

// Never destroyed, because programs call CUDA from their own static destructors.
template <typename T>
T& lasting() {
  static T* const value = new T();
  return *value;
}

}  // namespace workbench
