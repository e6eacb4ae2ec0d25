# Without exceptions, anything that the JSON library would throw aborts the test. One unit, as that library is slow
# to compile.
posenc_add_test(config
  SOURCES conformance_test.cpp reading_test.cpp files_test.cpp refusal_test.cpp warnings_test.cpp added_test.cpp
          own_code_test.cpp layers_test.cpp doubts_test.cpp unread_test.cpp attention_test.cpp families_page_test.cpp
  LIBRARIES nlohmann_json::nlohmann_json
  OPTIONS -O0 -fno-exceptions -fno-rtti)
set_target_properties(config_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_definitions(config_test PRIVATE POSENC_DOCS="${PROJECT_SOURCE_DIR}/docs")

posenc_add_test(config_fast_math SOURCES refusal_test.cpp LIBRARIES nlohmann_json::nlohmann_json OPTIONS -ffast-math VARIANT)
