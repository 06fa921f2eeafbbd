"""Repositories that give Bazel the conda-forge environment made by ./dev."""

def _conda_repository(ctx):
    prefix = ctx.os.environ.get("TRIMTAB_CXX_PREFIX")
    if not prefix:
        fail("Run Bazel through ./dev (for example `./dev bazel build //...`), which installs the compiler.")
    for tool in ["clang-tidy", "grpc_cpp_plugin", "protoc"]:
        ctx.symlink("%s/bin/%s" % (prefix, tool), tool)
    abseil = [
        "-l" + file.basename[len("lib"):-len(".so")]
        for file in ctx.path(prefix + "/lib").readdir()
        if file.basename.startswith("libabsl_") and file.basename.endswith(".so")
    ]
    ctx.template(
        "BUILD.bazel",
        Label("//tools/bazel:conda.BUILD"),
        {"%{abseil}": " ".join(sorted(abseil)), "%{prefix}": prefix},
    )

conda_repository = repository_rule(
    implementation = _conda_repository,
    environ = ["TRIMTAB_CXX_PREFIX"],
)

def _stub_repository(ctx):
    lines = ["def %s(**kwargs):\n    native.%s(**kwargs)\n" % (name, name) for name in ctx.attr.rules]
    lines += ["def %s(**kwargs):\n    pass\n" % name for name in ctx.attr.no_ops]
    ctx.file(ctx.attr.file, "\n".join(lines))
    ctx.file("BUILD.bazel", "")
    if "/" in ctx.attr.file:
        ctx.file(ctx.attr.file.rpartition("/")[0] + "/BUILD.bazel", "")

stub_repository = repository_rule(
    implementation = _stub_repository,
    attrs = {
        "file": attr.string(mandatory = True),
        "no_ops": attr.string_list(),
        "rules": attr.string_list(),
    },
)
