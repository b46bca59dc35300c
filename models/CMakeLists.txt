# SPDX-License-Identifier: MIT
cmake_minimum_required(VERSION 3.22)
project(pinfold_models C CXX)

option(PINFOLD_MODEL_TESTS "Build the GoogleTest suites" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Werror)

file(GLOB hw_sources CONFIGURE_DEPENDS hw/*.cc hw/arm/*.cc hw/arm64/*.cc
     hw/checker/*.cc hw/x86/*.cc)
add_library(pinfold_hw STATIC ${hw_sources})
target_include_directories(pinfold_hw PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
# Reading these again for each file would take most of the build's time.
target_precompile_headers(pinfold_hw PRIVATE <algorithm> <deque> <functional> <map> <memory>
                          <optional> <span> <stdexcept> <string> <unordered_map> <vector>)

if(PINFOLD_MODEL_TESTS)
  file(GLOB policies CONFIGURE_DEPENDS policy/*.c)
  add_library(pinfold_policies STATIC ${policies})
  target_compile_options(pinfold_policies PRIVATE -ffreestanding -nostdinc)
  foreach(policy ${policies})
    get_filename_component(name ${policy} NAME_WE)
    set_source_files_properties(${policy} PROPERTIES COMPILE_DEFINITIONS PF_POLICY=pf_policy_${name})
  endforeach()

  add_subdirectory(replay)
  find_package(GTest REQUIRED)
  file(GLOB test_sources CONFIGURE_DEPENDS hw/tests/*.cc replay/tests/*.cc)
  add_executable(model_tests ${test_sources})
  target_link_libraries(model_tests pinfold_hw pinfold_replay pinfold_policies GTest::gtest_main)
  target_precompile_headers(model_tests PRIVATE <gtest/gtest.h> <random>)
endif()
