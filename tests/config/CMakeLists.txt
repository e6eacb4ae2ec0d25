posenc_add_test(config
  SOURCES conformance_test.cpp reading_test.cpp files_test.cpp refusal_test.cpp warnings_test.cpp added_test.cpp
          own_code_test.cpp layers_test.cpp doubts_test.cpp unread_test.cpp attention_test.cpp families_page_test.cpp
  LIBRARIES posenc_readers
  OPTIONS -fno-exceptions -fno-rtti)
target_compile_definitions(config_test PRIVATE POSENC_DOCS="${PROJECT_SOURCE_DIR}/docs")

# The readers as users have them: header-only, and here without exceptions, so that a throw would abort.
posenc_add_test(config_fast_math HEADER_ONLY VARIANT SOURCES refusal_test.cpp
  LIBRARIES nlohmann_json::nlohmann_json OPTIONS -ffast-math -fno-exceptions -fno-rtti)
