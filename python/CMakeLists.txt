# The top file of `pip install`: the extension module, its type stubs and the command.
cmake_minimum_required(VERSION 3.21)
project(posenc_python VERSION ${SKBUILD_PROJECT_VERSION} LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
option(POSENC_WERROR "Treat warnings in the binding as errors" OFF)

add_subdirectory(.. library)
include(../cmake/Dependencies.cmake)
add_subdirectory(../src/readers readers)
add_subdirectory(../src/command command)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS binding/*.cpp)
# From Python 3.12 on, one wheel serves every later version.
nanobind_add_module(_core STABLE_ABI NB_DOMAIN posenc NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
target_link_libraries(_core PRIVATE posenc::dispatch posenc_readers)
# The kernels are optimised in posenc::dispatch. What is left here compiles far sooner at -O1.
target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O1>
  -Wall -Wextra -Wconversion -Wshadow $<$<BOOL:${POSENC_WERROR}>:-Werror>)
# Three units of about the same size, so that the headers are parsed and their templates made only a few times.
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP arrays)
set_source_files_properties(binding/extend.cpp binding/readers.cpp PROPERTIES UNITY_GROUP readers)
foreach(name IN ITEMS diagnose models multimodal record rope scaling search)
  set_source_files_properties(binding/${name}.cpp PROPERTIES UNITY_GROUP settings)
endforeach()

nanobind_add_stub(stubs MODULE _core OUTPUT _core.pyi PYTHON_PATH $<TARGET_FILE_DIR:_core> DEPENDS _core
  PATTERN_FILE ${PROJECT_SOURCE_DIR}/binding/stub_patterns.txt)

install(TARGETS _core LIBRARY DESTINATION posenc COMPONENT python)
install(FILES ${PROJECT_BINARY_DIR}/_core.pyi DESTINATION posenc COMPONENT python)
# NVRTC compiles these on the user's machine.
foreach(header IN ITEMS core/detail/phase.hpp cuda/detail/job.hpp cuda/detail/angles.cuh cuda/detail/head.cuh
    cuda/detail/instructions.cuh cuda/detail/kernel.cuh cuda/detail/loop_path.cuh cuda/detail/runs.cuh
    cuda/detail/token.cuh cuda/detail/wide_path.cuh)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ../include/posenc/${header} DESTINATION posenc/include/posenc/${folder} COMPONENT python)
endforeach()
install(TARGETS posenc_command RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)

add_executable(one_token EXCLUDE_FROM_ALL bench/one_token.cpp)
target_link_libraries(one_token PRIVATE posenc::dispatch)
