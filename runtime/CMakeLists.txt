# Our own libcuda and libcudart, which `workbench exec` loads into a program in place of NVIDIA's.
include(generate.cmake)
find_package(Threads REQUIRED)

get_filename_component(repository ${CMAKE_CURRENT_SOURCE_DIR} DIRECTORY)
# NVIDIA's wheels, where ./dev puts them, and where pip puts the requirements of a build.
set(wheels ${repository}/.tools/headers/13 ${repository}/.tools/headers/12 ${CMAKE_PREFIX_PATH})
find_path(CUDA_13_INCLUDE cuda_runtime_api.h NO_DEFAULT_PATH PATH_SUFFIXES nvidia/cu13/include include
          PATHS ${wheels} ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda)
find_path(CUDA_12_INCLUDE cuda_runtime_api.h NO_DEFAULT_PATH PATH_SUFFIXES nvidia/cuda_runtime/include
          PATHS ${wheels})
find_path(CUDA_12_CRT_INCLUDE crt/host_defines.h NO_DEFAULT_PATH PATH_SUFFIXES nvidia/cuda_nvcc/include
          PATHS ${CUDA_12_INCLUDE} ${wheels})

# add_runtime_library(target file_name source...): a small library to load into any process. It
# exports its extern "C" functions and namespace workbench::runtime, and nothing else.
function(add_runtime_library target file_name)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${file_name} SUFFIX ""
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/runtime/lib
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
  target_include_directories(${target} PRIVATE ${repository}/src ${repository}/runtime)
  target_compile_options(${target} PRIVATE -Os -ffunction-sections -fdata-sections
                         -fno-strict-aliasing -fno-sanitize=all)

  # A program asks for each function of libcudart by version, which is the file's name.
  string(REGEX MATCH "^libcudart.*" version ${file_name})
  set(exports ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  file(CONFIGURE OUTPUT ${exports} CONTENT
       "${version} { global: [A-Za-z]*; __cuda*; _ZN9workbench7runtime*; local: *; };\n")
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${exports})
  target_link_options(${target} PRIVATE -s -static-libstdc++ -static-libgcc -fno-sanitize=all
    LINKER:--version-script=${exports},--exclude-libs=ALL,-Bsymbolic-functions,--gc-sections
    LINKER:--as-needed,--enable-new-dtags,-z,defs,-z,nodelete)
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  # conda-forge's compiler adds its own folder to the search path.
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}_runpath.cmake)
  file(GENERATE OUTPUT ${script} CONTENT
       "file(RPATH_SET FILE \"$<TARGET_FILE:${target}>\" NEW_RPATH $ORIGIN)\n")
  add_custom_command(TARGET ${target} POST_BUILD COMMAND ${CMAKE_COMMAND} -P ${script})
  set_property(GLOBAL APPEND PROPERTY runtime_libraries ${target})
endfunction()

# add_cuda_api(target file_name folder include...): the sources in the folder, and what
# generate_FOLDER has made from the headers.
function(add_cuda_api target file_name folder include)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${target})
  cmake_language(CALL generate_${folder} ${include} ${generated})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_runtime_library(${target} ${file_name} ${sources} ${generated}/stubs.cpp)
  target_include_directories(${target} SYSTEM PRIVATE ${include} ${ARGN} ${generated})
  # Deprecated functions are implemented too, and a misspelt one would leave its stub in place.
  target_compile_options(${target} PRIVATE -Wno-deprecated-declarations -Wmissing-declarations)
  # CUDA's headers take most of the time, so they are read once. clang-tidy needs each file alone.
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()
  set_source_files_properties(${generated}/stubs.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                              COMPILE_OPTIONS -Wno-missing-declarations)
  target_link_options(${target} PRIVATE ${generated}/aliases.ld)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${generated}/aliases.ld)
endfunction()

cuda_major_version(major "${CUDA_13_INCLUDE}")
if(NOT major EQUAL 13)
  message(WARNING "CUDA 13's headers are missing, so `workbench exec` will not work. "
                  "./dev build installs them, or set CUDA_13_INCLUDE.")
  unset(CUDA_13_INCLUDE CACHE)
  return()
endif()

add_cuda_api(cuda_driver libcuda.so.1 driver ${CUDA_13_INCLUDE})
target_sources(cuda_driver PRIVATE ${repository}/src/device/tensor_map.cpp)
set_source_files_properties(driver/older.cpp ${repository}/src/device/tensor_map.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_cuda_api(cudart_13 libcudart.so.13 cudart ${CUDA_13_INCLUDE})
target_link_libraries(cudart_13 PRIVATE cuda_driver)
target_compile_options(cudart_13 PRIVATE -fno-exceptions)

if(CUDA_12_INCLUDE AND CUDA_12_CRT_INCLUDE)
  add_cuda_api(cudart_12 libcudart.so.12 cudart ${CUDA_12_INCLUDE} ${CUDA_12_CRT_INCLUDE})
  target_link_libraries(cudart_12 PRIVATE cuda_driver)
  target_compile_options(cudart_12 PRIVATE -fno-exceptions)
else()
  message(WARNING "CUDA 12's headers are missing, so `workbench exec` will not run programs built "
                  "with CUDA 12. ./dev build installs them, or set CUDA_12_INCLUDE.")
endif()

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/capture/CMakeLists.txt)
  add_subdirectory(capture)
endif()
