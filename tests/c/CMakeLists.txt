get_target_property(library_type posenc_c TYPE)

# Compiling the readers again, or optimising what calls them, would gain the tests nothing.
if(NOT POSENC_INSTALL_C AND library_type STREQUAL "SHARED_LIBRARY")
  target_link_libraries(posenc_c_setup PRIVATE posenc_readers)
  target_link_libraries(posenc_c PRIVATE posenc_readers)
  target_compile_options(posenc_c_setup PRIVATE -O0)
  if(POSENC_SANITIZE)
    target_compile_options(posenc_c PRIVATE -O0)
  endif()
endif()

posenc_add_test(c SOURCES errors_test.cpp memory_test.cpp model_test.cpp qkv_test.cpp same_bits_test.cpp
  LIBRARIES posenc::c posenc_allocation_counter nlohmann_json::nlohmann_json
  OPTIONS -Wno-missing-field-initializers)  # A member that is left out is 0, as in C.
target_compile_definitions(c_test PRIVATE POSENC_LAYERS_EXAMPLE="$<TARGET_FILE:example_c_layers>")
add_dependencies(c_test example_c_layers)

# abi.c holds by compiling and linking, as C99 and as C++11.
configure_file(abi.c abi.cxx COPYONLY)
add_executable(c99_abi abi.c)
add_executable(cxx11_abi ${CMAKE_CURRENT_BINARY_DIR}/abi.cxx)
foreach(program IN ITEMS c99_abi cxx11_abi)
  target_link_libraries(${program} PRIVATE posenc::c)
  target_compile_options(${program} PRIVATE -pedantic-errors)
  set_target_properties(${program} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF CXX_STANDARD 11)
  add_test(NAME c.${program} COMMAND ${program})
endforeach()

if(library_type STREQUAL "SHARED_LIBRARY" AND CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  add_test(NAME c.exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.sh $<TARGET_FILE:posenc_c>)
endif()

# Written against releases; see tests/api.
foreach(program IN ITEMS v0_2/c_names v0_2/gemma_3_gguf v0_3/gemma_4)
  cmake_path(GET program STEM name)
  string(REPLACE / . test ${program})
  add_executable(api_${name} ../api/${program}.c)
  target_link_libraries(api_${name} PRIVATE posenc::c m)
  target_compile_options(api_${name} PRIVATE -O0 $<$<C_COMPILER_ID:Clang>:-Wno-enum-float-conversion>)
  set_target_properties(api_${name} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
  add_test(NAME api.${test} COMMAND api_${name} $<$<STREQUAL:${name},gemma_4>:${PROJECT_SOURCE_DIR}/tests/api/v0_3/gemma-4>
    COMMAND_EXPAND_LISTS)
endforeach()
