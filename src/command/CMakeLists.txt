# Built without POSENC_ARCH_FLAGS, so that the installed command runs on any machine of this architecture.
add_executable(posenc_command
  main.cpp run.cpp layers.cpp explain.cpp json_output.cpp rotate.cpp plot.cpp output.cpp)
target_link_libraries(posenc_command PRIVATE posenc_readers CLI11::CLI11)
target_compile_definitions(posenc_command PRIVATE POSENC_COMMAND_VERSION="${PROJECT_VERSION}")
# Parsing the headers and optimising take most of the time to build, so they are parsed once and optimised lightly.
set_target_properties(posenc_command PROPERTIES OUTPUT_NAME posenc UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(posenc_command PRIVATE $<$<CONFIG:Release>:-O1>)
# Only main.cpp needs CLI11, which is slow to optimise.
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS $<$<CONFIG:Release>:-O0>)

if(POSENC_INSTALL)
  install(TARGETS posenc_command OPTIONAL)
endif()
