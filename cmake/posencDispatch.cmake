# Sets the cached `result` to whether a preprocessor condition holds. Warnings are off, so that no -Werror can decide it.
function(posenc_compiler_has result condition)
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_FLAGS -w)
  set(CMAKE_REQUIRED_LIBRARIES "")
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  check_cxx_source_compiles("#if !(${condition})\n#error\n#endif\nextern int posenc_probe;" ${result})
endfunction()

# Makes posenc::dispatch: posenc::posenc, with kernels for SSE2, AVX2 and AVX-512 chosen when the program runs. They
# are compiled in the consumer's own tree, and only if something links them. Other processors have one instruction
# set, and nothing to compile.
function(posenc_add_dispatch source_folder)
  if(TARGET posenc::dispatch)
    return()
  endif()
  # Imported, so that a consumer can export a target that links it.
  add_library(posenc::dispatch INTERFACE IMPORTED GLOBAL)
  target_link_libraries(posenc::dispatch INTERFACE posenc::posenc)

  posenc_compiler_has(POSENC_DISPATCHES "defined(__x86_64__) && defined(__GNUC__)")
  if(NOT POSENC_DISPATCHES)
    posenc_compiler_has(POSENC_NOT_X86 "!(defined(__x86_64__) || defined(__i386__) || defined(_M_X64) || defined(_M_IX86))")
    if(POSENC_NOT_X86)
      message(STATUS "posenc: on this processor, posenc::dispatch is the same as posenc::posenc")
    else()
      message(WARNING "posenc::dispatch needs g++ or clang on x86-64, and its test of the compiler failed. It will "
        "not dispatch: like posenc::posenc, it uses only the instruction set that the compiler's flags allow.")
    endif()
    return()
  endif()

  set(sse2_flags -msse2)
  set(avx2_flags -mavx2 -mfma -mf16c)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl)
  set(avx512_bf16_flags ${avx512_flags} -mavx512bf16)

  add_library(posenc_dispatch STATIC EXCLUDE_FROM_ALL ${source_folder}/dispatch/choose.cpp)
  set(targets posenc_dispatch)
  foreach(isa IN ITEMS sse2 avx2 avx512 avx512_bf16)
    # posenc's own checks save time with this: all tables are then one instruction set's, which the CPU must have.
    if(POSENC_DISPATCH_ONLY AND NOT isa MATCHES "^${POSENC_DISPATCH_ONLY}")
      target_compile_definitions(posenc_dispatch PRIVATE ${isa}_kernels=${POSENC_DISPATCH_ONLY}_kernels)
      continue()
    endif()
    string(REGEX REPLACE "^(sse2|avx2|avx512)$" kernels source ${isa})
    add_library(posenc_kernels_${isa} OBJECT EXCLUDE_FROM_ALL ${source_folder}/dispatch/${source}.cpp)
    target_compile_definitions(posenc_kernels_${isa} PRIVATE POSENC_TABLE=${isa}_kernels
      $<$<STREQUAL:${isa},avx512>:POSENC_TABLE_WITH_BF16=avx512_bf16_kernels>)
    # src/dispatch/kernels.cpp says why these must be optimised, and alone. Under ASan, tracking the scope of every
    # inlined vector would keep g++ busy for many minutes.
    target_compile_options(posenc_kernels_${isa} PRIVATE ${${isa}_flags} -O2 -finline -fno-lto
      $<$<CXX_COMPILER_ID:GNU>:-fno-sanitize-address-use-after-scope>)
    target_sources(posenc_dispatch PRIVATE $<TARGET_OBJECTS:posenc_kernels_${isa}>)
    list(APPEND targets posenc_kernels_${isa})
  endforeach()
  foreach(target IN LISTS targets)
    target_link_libraries(${target} PRIVATE posenc::posenc)
    set_target_properties(${target} PROPERTIES
      POSITION_INDEPENDENT_CODE ON INTERPROCEDURAL_OPTIMIZATION OFF UNITY_BUILD OFF)
  endforeach()

  target_link_libraries(posenc::dispatch INTERFACE posenc_dispatch)
  target_compile_definitions(posenc::dispatch INTERFACE POSENC_DISPATCH)
endfunction()
