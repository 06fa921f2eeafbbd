"""A composition function on Crossplane's own SDK, which knows nothing of Trimtab."""

import click
from crossplane.function import cli, request, resource, response
from crossplane.function.proto.v1 import run_function_pb2 as fn
from crossplane.function.proto.v1 import run_function_pb2_grpc as fn_grpc


class Runner(fn_grpc.FunctionRunnerService):
    async def RunFunction(self, req, _):  # noqa: N802
        rsp = response.to(req)
        assert request.has_capability(req, fn.CAPABILITY_REQUIRED_RESOURCES)
        response.require_resources(rsp, "zone", "v1", "ConfigMap", match_name="zone", namespace="operators")
        zone = request.get_required_resource(req, "zone")
        if zone is None:
            return rsp
        host = f"{req.input['prefix']}.{zone['data']['domain']}"
        size = req.observed.composite.resource["spec"]["storageGB"]
        service = {"apiVersion": "v1", "kind": "Service", "spec": {"ports": [{"port": 5000 + size}]}}
        resource.update(rsp.desired.resources["service"], service)
        if "service" in req.observed.resources:
            rsp.desired.resources["service"].ready = fn.READY_TRUE
        resource.update(rsp.desired.composite, {"status": {"host": host}})
        token = request.get_credentials(req, "cloud").data["token"]
        rsp.desired.composite.connection_details["token"] = token.encode()
        rsp.conditions.add(
            type="Zoned",
            status=fn.STATUS_CONDITION_TRUE,
            reason="Found",
            target=fn.TARGET_COMPOSITE_AND_CLAIM,
        )
        response.normal(rsp, "composed a Service")
        return rsp


@click.command()
@cli.standard_options
def main(**options):
    cli.run(Runner(), **options)


main()
