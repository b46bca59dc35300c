# SPDX-License-Identifier: GPL-2.0-or-later
cmake_minimum_required(VERSION 3.22)
project(pinfold_plugin C CXX)

set(QEMU_PLUGIN_INCLUDE "" CACHE PATH "The folder that holds QEMU's qemu-plugin.h")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
set(PINFOLD_MODEL_TESTS OFF CACHE BOOL "")
add_subdirectory(../../models models)

find_package(PkgConfig REQUIRED)
pkg_check_modules(glib REQUIRED IMPORTED_TARGET glib-2.0)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(pinfold MODULE ${sources})
target_compile_options(pinfold PRIVATE -Wall -Wextra -Werror)
target_include_directories(pinfold PRIVATE ../src/include ../../guest-kernel/uapi)
target_include_directories(pinfold SYSTEM PRIVATE ${QEMU_PLUGIN_INCLUDE})
target_link_libraries(pinfold pinfold_hw PkgConfig::glib)
