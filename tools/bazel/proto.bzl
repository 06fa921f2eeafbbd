"""Generates C++ from one .proto file."""

def cc_proto(name, deps = []):
    """Declares `name` (the messages of name.proto) and `name`_grpc (its services).

    They are separate so that most code never pays for gRPC's headers.

    Args:
      name: the file's name without its ending.
      deps: `cc_proto` names in this package that the file imports.
    """
    native.genrule(
        name = name + "_sources",
        srcs = [file + ".proto" for file in [name] + deps],
        outs = [name + ending for ending in [".pb.h", ".pb.cc", ".grpc.pb.h", ".grpc.pb.cc"]],
        cmd = " ".join([
            "$(location @conda//:protoc) -Iproto",
            "--plugin=protoc-gen-grpc=$(location @conda//:grpc_cpp_plugin)",
            "--cpp_out=$(GENDIR)/proto --grpc_out=$(GENDIR)/proto",
            "$(location %s.proto)" % name,
        ]),
        tools = ["@conda//:grpc_cpp_plugin", "@conda//:protoc"],
    )
    native.cc_library(
        name = name,
        srcs = [name + ".pb.cc"],
        hdrs = [name + ".pb.h"],
        copts = ["-w"],
        includes = ["/".join([".."] * native.package_name().count("/"))],
        deps = [":" + dep for dep in deps] + ["@conda//:absl", "@conda//:protobuf"],
    )
    native.cc_library(
        name = name + "_grpc",
        srcs = [name + ".grpc.pb.cc"],
        hdrs = [name + ".grpc.pb.h"],
        copts = ["-w", "-O1"],
        deps = [":" + name, "@conda//:grpc"],
    )
