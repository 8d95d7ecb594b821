# Makes the lists that follow from NVIDIA's headers: of functions, their versions, and errors.

# find_in_headers(VAR regex replacement header...): each distinct match, rewritten.
function(find_in_headers variable regex replacement)
  set(found "")
  foreach(header ${ARGN})
    if(EXISTS ${header})
      file(STRINGS ${header} lines REGEX "${regex}")
      string(REGEX MATCHALL "${regex}" matches "${lines}")
      list(APPEND found ${matches})
    endif()
  endforeach()
  list(TRANSFORM found REPLACE "${regex}" "${replacement}")
  list(REMOVE_DUPLICATES found)
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

function(cuda_major_version variable include)
  find_in_headers(major "#define CUDA_VERSION ([0-9]+)[0-9][0-9][0-9]" "\\1" ${include}/cuda.h)
  set(${variable} ${major} PARENT_SCOPE)
endfunction()

function(write_lines file)
  list(JOIN ARGN "\n" text)
  string(REPLACE "<semicolon>" ";" text "${text}")
  file(CONFIGURE OUTPUT ${file} CONTENT "${text}\n" @ONLY)
endfunction()

# Each function gets a weak definition that fails by name, which ours then replaces. Its twin for
# the per-thread default stream is the same function, but for those that begin a capture.
function(write_stubs folder namespace)
  set(name "cu[A-Za-z0-9_]+")
  find_in_headers(declared "CUDA(RT)?API +(${name}) *\\(" "\\2" ${ARGN})
  find_in_headers(renamed "#define +${name} +([A-Z_]+\\()?(${name}_v[0-9])" "\\2" ${ARGN})
  set(stubs ${declared} ${renamed})
  list(FILTER stubs EXCLUDE REGEX "_pt(sz|ds)$")
  list(REMOVE_DUPLICATES stubs)
  list(TRANSFORM stubs REPLACE "^(.+)$" "STUB(\\1)")
  write_lines(${folder}/stubs.cpp
    "namespace workbench::${namespace} { int stub(const char* name)<semicolon> }"
    "#define STUB(name) extern \"C\" [[gnu::weak]] int name() { return workbench::${namespace}::stub(#name)<semicolon> }"
    ${stubs})

  find_in_headers(streams "API_PTSZ\\((${name})\\)" "\\1_ptsz" ${ARGN})
  find_in_headers(defaults "API_PTDS\\((${name})\\)" "\\1_ptds" ${ARGN})
  find_in_headers(older "CUDA(RT)?API +(${name}_pt(sz|ds)) *\\(" "\\2" ${ARGN})
  set(aliases ${streams} ${defaults} ${older})
  list(REMOVE_DUPLICATES aliases)
  list(FILTER aliases EXCLUDE REGEX "cudaStreamBeginCapture|BeginCapture(_v2|ToGraph)")
  list(TRANSFORM aliases REPLACE "^(.+)_pt..$" "\\0 = \\1<semicolon>")
  write_lines(${folder}/aliases.ld ${aliases})
endfunction()

function(write_error_names folder pattern header)
  find_in_headers(errors " (${pattern}) += +([0-9]+)" "{\\2, \"\\1\"}," ${header})
  write_lines(${folder}/error_names.inc ${errors})
endfunction()

function(generate_driver include folder)
  write_stubs(${folder} driver ${include}/cuda.h ${include}/cudaGL.h ${include}/cudaEGL.h
              ${include}/cudaVDPAU.h)
  write_error_names(${folder} "CUDA_[SE][UR][CR][A-Z0-9_]+" ${include}/cuda.h)
  file(GLOB typedefs ${include}/cuda*Typedefs.h)
  find_in_headers(versions "\\*PFN_(cu[A-Za-z0-9]+)_v([0-9]+)\\)" "{\"\\1\", \\2}," ${typedefs})
  write_lines(${folder}/versions.inc ${versions})
endfunction()

function(generate_cudart include folder)
  write_stubs(${folder} cudart ${include}/cuda_runtime_api.h ${include}/cuda_gl_interop.h
              ${include}/cuda_egl_interop.h ${include}/cuda_vdpau_interop.h)
  write_error_names(${folder} "cuda[SE][ur][cr][ceo][a-z]+[A-Za-z0-9]*" ${include}/driver_types.h)
endfunction()
