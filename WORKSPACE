workspace(name = "trimtab")

load("//tools/bazel:conda.bzl", "conda_repository", "stub_repository")

conda_repository(name = "conda")

register_toolchains("@conda//:toolchain")

# Bazel's own workspace suffix loads these three. The build uses native rules
# alone, so stand-ins keep it off the network.
stub_repository(
    name = "rules_cc",
    file = "cc/defs.bzl",
    rules = [
        "cc_binary",
        "cc_import",
        "cc_library",
        "cc_test",
        "cc_toolchain",
        "cc_toolchain_suite",
    ],
)

stub_repository(
    name = "rules_python",
    file = "python/defs.bzl",
    rules = [
        "py_binary",
        "py_library",
        "py_runtime",
        "py_test",
    ],
)

stub_repository(
    name = "bazel_skylib",
    file = "bzl_library.bzl",
    no_ops = ["bzl_library"],
)
