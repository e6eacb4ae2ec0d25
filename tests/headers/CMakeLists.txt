# What the headers do in other people's files. Each test only runs the compiler.
set(compile ${CMAKE_CXX_COMPILER} -fsyntax-only)
foreach(library IN ITEMS posenc nlohmann_json::nlohmann_json)
  list(APPEND compile "-I$<JOIN:$<TARGET_PROPERTY:${library},INTERFACE_INCLUDE_DIRECTORIES>,$<SEMICOLON>-I>")
endforeach()

file(GLOB public CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/include/posenc/*/*.hpp)
list(FILTER public EXCLUDE REGEX "/(detail|cuda)/|eigen|ggml")
list(TRANSFORM public REPLACE ".+" "#include <\\0>\n")
string(JOIN "" public ${public})
file(CONFIGURE OUTPUT public_headers.hpp CONTENT "${public}")
add_test(NAME headers.SurviveTheMacrosOfQtAndWindows COMMAND_EXPAND_LISTS
  COMMAND ${compile} -std=c++20 -I${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/hostile_macros.cc)

add_test(NAME headers.ReadNoKernelBodyWhenDispatching COMMAND_EXPAND_LISTS
  COMMAND ${compile} -std=c++20 -DPOSENC_DISPATCH -M -x c++ ${PROJECT_SOURCE_DIR}/include/posenc/posenc.hpp)
set_tests_properties(headers.ReadNoKernelBodyWhenDispatching PROPERTIES
  PASS_REGULAR_EXPRESSION "rotate_job" FAIL_REGULAR_EXPRESSION "_body|xsimd.hpp")

if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  add_test(NAME headers.WarnOfDanglingViews COMMAND_EXPAND_LISTS
    COMMAND ${compile} -std=c++20 -Xclang -verify ${CMAKE_CURRENT_SOURCE_DIR}/dangling.cc)
endif()
