# The library that NVIDIA's driver loads into a process for `workbench capture`.
find_path(CUPTI_INCLUDE cupti.h NO_DEFAULT_PATH
          PATHS ${CUDA_13_INCLUDE} ${CUDA_13_INCLUDE}/../extras/CUPTI/include)
if(NOT CUPTI_INCLUDE)
  message(WARNING "CUPTI's headers are missing, so `workbench capture` will not work on a GPU. "
                  "./dev build installs them, or set CUPTI_INCLUDE.")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_runtime_library(tracer libworkbench-capture.so ${sources})
target_include_directories(tracer SYSTEM PRIVATE ${CUDA_13_INCLUDE} ${CUPTI_INCLUDE})
# Ours has the same name and functions as the driver, which is loaded before this is.
target_link_libraries(tracer PRIVATE cuda_driver)
if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
  set_target_properties(tracer PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()
