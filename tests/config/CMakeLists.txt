posenc_add_test(config SOURCES conformance_test.cpp LIBRARIES nlohmann_json::nlohmann_json)
