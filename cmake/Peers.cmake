# ggml, llama.cpp and ONNX Runtime, all optional. They are looked for in ggml_ROOT and onnxruntime_ROOT, then where
# ./dev peers installs them, then on the system. Each that is found gives a target:
#   posenc_gguf         ggml's base library, which is all that the adapters need
#   posenc_ggml         with its CPU backend, to run a graph
#   posenc_libllama     llama.cpp
#   posenc_onnxruntime
set(POSENC_PEERS_PREFIX ${PROJECT_SOURCE_DIR}/build/peers/env)

# posenc_find_peer(name root_variable header header_folder library...)
function(posenc_find_peer name root header header_folder)
  set(hints ${${root}} ${POSENC_PEERS_PREFIX})
  find_path(include ${header} HINTS ${hints} PATH_SUFFIXES include ${header_folder} NO_CACHE)
  set(libraries "")
  foreach(library IN LISTS ARGN)
    unset(path)
    find_library(path ${library} HINTS ${hints} PATH_SUFFIXES lib NO_CACHE)
    if(NOT path OR NOT include)
      message(STATUS "posenc: ${name} was not found")
      return()
    endif()
    list(APPEND libraries ${path})
  endforeach()

  string(TOUPPER ${name} upper)
  add_library(posenc_${name} INTERFACE)
  target_include_directories(posenc_${name} SYSTEM INTERFACE ${include})
  target_compile_definitions(posenc_${name} INTERFACE POSENC_WITH_${upper})
  target_link_libraries(posenc_${name} INTERFACE ${libraries})
  # conda's builds need its own, newer, C++ library, which is found at run time.
  target_link_options(posenc_${name} INTERFACE $<$<PLATFORM_ID:Linux>:LINKER:--allow-shlib-undefined>)
  cmake_path(GET path PARENT_PATH folder)
  set(POSENC_${upper}_LIBRARY_DIR ${folder} PARENT_SCOPE)
endfunction()

posenc_find_peer(gguf ggml_ROOT gguf.h include ggml-base)
posenc_find_peer(ggml ggml_ROOT ggml-cpu.h include ggml-cpu ggml-base)
# llama.cpp runs only on the ggml that came with it.
if(EXISTS ${POSENC_GGML_LIBRARY_DIR}/${CMAKE_SHARED_LIBRARY_PREFIX}llama${CMAKE_SHARED_LIBRARY_SUFFIX})
  posenc_find_peer(libllama ggml_ROOT llama.h include llama ggml ggml-base)
endif()
posenc_find_peer(onnxruntime onnxruntime_ROOT onnxruntime_cxx_api.h include/onnxruntime/core/session onnxruntime)
