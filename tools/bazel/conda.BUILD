# The environment's headers count as the compiler's own, so no action lists
# them as inputs. Its path holds a hash of its pins, so a new pin still rebuilds.

load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")

package(default_visibility = ["//visibility:public"])

PREFIX = "%{prefix}"

exports_files([
    "clang-tidy",
    "grpc_cpp_plugin",
    "protoc",
])

[
    cc_library(
        name = name,
        linkopts = flags.split(" "),
    )
    for name, flags in {
        "absl": "%{abseil}",
        "boost_json": "-lboost_json",
        "curl": "-lcurl",
        "grpc": "-lgrpc++ -lgrpc -lgpr",
        # Nothing refers to this library: it registers itself when loaded.
        "grpc_reflection": "-Wl,--push-state,--no-as-needed -lgrpc++_reflection -Wl,--pop-state",
        "gtest": "-lgmock -lgtest",
        "gtest_main": "-lgmock_main -lgmock -lgtest",
        "openssl": "-lssl -lcrypto",
        "prometheus": "-lprometheus-cpp-core",
        "protobuf": "-lprotobuf -lutf8_validity",
        "simdjson": "-lsimdjson",
        "yaml": "-lyaml-cpp",
        "zstd": "-lzstd",
    }.items()
]

cc_toolchain_config(
    name = "config",
    abi_libc_version = "local",
    abi_version = "local",
    compile_flags = [
        "-fstack-protector-strong",
        "-fno-omit-frame-pointer",
    ],
    compiler = "clang",
    cpu = "k8",
    cxx_builtin_include_directories = [PREFIX],
    cxx_flags = ["-std=c++20"],
    host_system_name = "local",
    link_flags = [
        "--driver-mode=g++",
        "-fuse-ld=lld",
        "-Wl,--as-needed,-z,relro,-z,now",
        "-pthread",
    ],
    target_libc = "local",
    target_system_name = "local",
    tool_paths = {
        "cpp": PREFIX + "/bin/clang-cpp",
        "gcc": PREFIX + "/bin/clang",
        "llvm-cov": PREFIX + "/bin/llvm-cov",
        "ld": PREFIX + "/bin/ld.lld",
    } | {
        tool: PREFIX + "/bin/x86_64-conda-linux-gnu-" + tool
        for tool in [
            "ar",
            "dwp",
            "gcov",
            "nm",
            "objcopy",
            "objdump",
            "strip",
        ]
    },
    toolchain_identifier = "conda",
)

filegroup(name = "nothing")

cc_toolchain(
    name = "clang",
    all_files = ":nothing",
    compiler_files = ":nothing",
    dwp_files = ":nothing",
    linker_files = ":nothing",
    objcopy_files = ":nothing",
    strip_files = ":nothing",
    toolchain_config = ":config",
)

toolchain(
    name = "toolchain",
    toolchain = ":clang",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)
