# Gives `target` nlohmann/json: the enclosing project's, else an installed one, else a pinned download. The download
# waits until `target` is built, so that a project that does not link posenc::c configures offline.
function(posenc_use_json target)
  if(TARGET nlohmann_json::nlohmann_json)
    target_link_libraries(${target} PRIVATE nlohmann_json::nlohmann_json)
    return()
  endif()

  # Only the headers: an imported target could clash with one that the project makes later.
  find_path(POSENC_JSON_INCLUDE_DIR nlohmann/json.hpp DOC "The folder that holds nlohmann/json.hpp")
  if(POSENC_JSON_INCLUDE_DIR)
    file(STRINGS ${POSENC_JSON_INCLUDE_DIR}/nlohmann/json.hpp version REGEX "version 3\\.[0-9]+" LIMIT_COUNT 1)
    if(version MATCHES "version 3\\.([0-9]+)" AND CMAKE_MATCH_1 GREATER_EQUAL 10)
      target_include_directories(${target} SYSTEM PRIVATE ${POSENC_JSON_INCLUDE_DIR})
      return()
    endif()
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/posenc_json)
  set(settings "")
  foreach(name IN ITEMS CMAKE_MAKE_PROGRAM POSENC_JSON_REPOSITORY POSENC_JSON_COMMIT)
    if(DEFINED ${name})
      list(APPEND settings -D${name}=${${name}})
    endif()
  endforeach()
  file(CONFIGURE OUTPUT ${folder}/CMakeLists.txt @ONLY CONTENT [[
cmake_minimum_required(VERSION 3.21)
project(posenc_json NONE)
include("@CMAKE_CURRENT_FUNCTION_LIST_DIR@/Fetch.cmake")
posenc_fetch_headers(json ${POSENC_PINNED_JSON})
]])
  add_custom_command(OUTPUT ${folder}/downloaded VERBATIM
    COMMAND ${CMAKE_COMMAND} -S ${folder} -B ${folder}/build -G ${CMAKE_GENERATOR} ${settings}
    COMMAND ${CMAKE_COMMAND} -E touch ${folder}/downloaded
    COMMENT "Downloading nlohmann/json for posenc::c; to build offline, set POSENC_JSON_INCLUDE_DIR")
  add_custom_target(posenc_json_download DEPENDS ${folder}/downloaded)
  add_dependencies(${target} posenc_json_download)
  target_include_directories(${target} SYSTEM PRIVATE ${folder}/build/_deps/json-src/include)
endfunction()

# Makes the shared library `target` export the functions of posenc.h, and nothing else.
function(posenc_export_c_api target header)
  set(exports ${CMAKE_CURRENT_BINARY_DIR}/posenc_c)
  if(WIN32)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    file(READ ${header} text)
    string(REGEX MATCHALL "posenc_[a-z_]+\\(" functions "${text}")
    string(REPLACE "(" "\n" functions ${functions})
    file(CONFIGURE OUTPUT ${exports}.def CONTENT "EXPORTS\n${functions}")
    target_sources(${target} PRIVATE ${exports}.def)
    if(MINGW)  # Then the DLL needs none of the compiler's beside it.
      target_link_options(${target} PRIVATE -static)
    endif()
  elseif(APPLE)
    target_link_options(${target} PRIVATE "LINKER:-exported_symbol,_posenc_*")
  else()
    file(CONFIGURE OUTPUT ${exports}.map CONTENT "{ global: posenc_*; local: *; };\n")
    target_link_options(${target} PRIVATE "LINKER:--version-script=${exports}.map")
  endif()
endfunction()

# Makes posenc::c, the library behind posenc/posenc.h, with posenc::dispatch inside it. It is compiled in the consumer's
# own tree, and only if something links it. POSENC_C_SHARED, or else BUILD_SHARED_LIBS, makes it shared.
function(posenc_add_c source_folder include_folder version)
  if(TARGET posenc::c)
    return()
  endif()
  set(type STATIC)
  if(POSENC_C_SHARED OR (BUILD_SHARED_LIBS AND NOT DEFINED POSENC_C_SHARED))
    set(type SHARED)
  endif()

  # Two translation units: the calls of each step, which are always optimised, and those that set up.
  set(step_sources angles.cpp apply.cpp cache.cpp errors.cpp qkv.cpp)
  set(setup_sources create.cpp model.cpp prompt.cpp)
  list(TRANSFORM step_sources PREPEND ${source_folder}/c/)
  list(TRANSFORM setup_sources PREPEND ${source_folder}/c/)
  add_library(posenc_c_setup OBJECT EXCLUDE_FROM_ALL ${setup_sources})
  add_library(posenc_c ${type} EXCLUDE_FROM_ALL ${step_sources} $<TARGET_OBJECTS:posenc_c_setup>)
  posenc_use_json(posenc_c_setup)
  if(TARGET posenc_dispatch)  # A static library must hold the kernels itself.
    get_target_property(dispatch_sources posenc_dispatch SOURCES)
    target_sources(posenc_c PRIVATE ${dispatch_sources})
    target_compile_definitions(posenc_c PRIVATE $<TARGET_PROPERTY:posenc_dispatch,COMPILE_DEFINITIONS>)
  endif()

  set(is_gnu_like $<CXX_COMPILER_ID:GNU,Clang,AppleClang>)
  target_compile_options(posenc_c PRIVATE $<${is_gnu_like}:-O2>)
  foreach(target IN ITEMS posenc_c posenc_c_setup)
    target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:posenc::dispatch>)
    # A failed allocation is caught, even in a project that turns exceptions off.
    target_compile_options(${target} PRIVATE $<${is_gnu_like}:-fexceptions>)
    set_target_properties(${target} PROPERTIES
      POSITION_INDEPENDENT_CODE ON INTERPROCEDURAL_OPTIMIZATION OFF UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
      CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON DEFINE_SYMBOL "")
  endforeach()

  # Imported, so that a consumer can export a target that links it.
  add_library(posenc::c INTERFACE IMPORTED GLOBAL)
  target_include_directories(posenc::c INTERFACE ${include_folder})
  set(runtime "")
  if(type STREQUAL "SHARED")
    # The soname stays 1, since the ABI only grows.
    set_target_properties(posenc_c PROPERTIES SOVERSION 1 VERSION 1.${version})
    posenc_export_c_api(posenc_c ${include_folder}/posenc/posenc.h)
    target_link_libraries(posenc::c INTERFACE posenc_c)
  else()
    # What a C linker lacks.
    set(runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
    list(FILTER runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+.*|m)$")
    list(REMOVE_DUPLICATES runtime)
    list(TRANSFORM runtime REPLACE ".+" "$<$<NOT:$<LINK_LANGUAGE:CXX>>:\\0>" OUTPUT_VARIABLE unless_cxx)
    target_link_libraries(posenc_c INTERFACE ${unless_cxx})
    # As a file: the target would ask for the C++ linker, which a project that enables only C does not have.
    target_link_libraries(posenc::c INTERFACE $<TARGET_LINKER_FILE:posenc_c> ${unless_cxx})
    add_dependencies(posenc::c posenc_c)
  endif()
  set_target_properties(posenc_c PROPERTIES POSENC_RUNTIME_LIBRARIES "${runtime}")
endfunction()
