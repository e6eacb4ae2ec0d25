# One unit, as the JSON library is slow to compile.
posenc_add_test(command
  SOURCES analysis_test.cpp diff_library_test.cpp diff_test.cpp extend_test.cpp inspect_test.cpp manual_test.cpp
          output_test.cpp plot_test.cpp rotate_test.cpp
  LIBRARIES nlohmann_json::nlohmann_json
  OPTIONS -O0 -fno-exceptions -fno-rtti PORTABLE)
set_target_properties(command_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_definitions(command_test PRIVATE POSENC_COMMAND="$<TARGET_FILE:posenc_command>")
add_dependencies(command_test posenc_command)
