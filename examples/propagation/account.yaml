# It needs no right on the hub. `trimtab cluster join --grant default/deployer`
# lets it edit the namespace default on a member.
apiVersion: v1
kind: ServiceAccount
metadata: {name: deployer, namespace: default}
