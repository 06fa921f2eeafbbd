# Teaches Argo CD to wait for Trimtab's kinds. Merge it into its settings:
#   kubectl --namespace argocd patch configmap argocd-cm --patch-file argocd-health.yaml
data:
  resource.customizations.health.trimtab.io_AdmissionHook: &health |
    local health = {status = "Progressing", message = "No controller has seen its latest change"}
    local passing = {
      Applying = true, Finalizing = true, NotReady = true, Queued = true, Registering = true, RemovalPending = true,
      Starting = true, WaitingForCertManager = true, WaitingForChildren = true, WaitingForReplacement = true,
      WaitingForRestore = true, AuthorityNotFound = true, AuthorityNotReady = true, KindNotServed = true,
      NoDefinition = true, SecretNotFound = true, Waiting = true, APINotReady = true, BaseImageMissing = true,
      Importing = true, Pending = true, Progressing = true, Running = true, RunningHook = true, WaitingForImage = true,
      WaitingForParent = true,
    }
    for _, condition in ipairs((obj.status or {}).conditions or {}) do
      if condition.type == "Ready" and condition.observedGeneration == obj.metadata.generation then
        health.message = condition.message
        if condition.status == "True" then
          health.status = "Healthy"
        elseif condition.reason:find("Paused$") or condition.reason == "AwaitingPromotion" then
          health.status = "Suspended"
        elseif not passing[condition.reason] then
          health.status = "Degraded"
        end
      end
    end
    return health
  resource.customizations.health.trimtab.io_Certificate: *health
  resource.customizations.health.trimtab.io_CertificateAuthority: *health
  resource.customizations.health.trimtab.io_ClusterPropagation: *health
  resource.customizations.health.trimtab.io_CompositeResourceDefinition: *health
  resource.customizations.health.trimtab.io_Composition: *health
  resource.customizations.health.trimtab.io_Controller: *health
  resource.customizations.health.trimtab.io_MemberCluster: *health
  resource.customizations.health.trimtab.io_Propagation: *health
  resource.customizations.health.trimtab.io_IdledService: *health
  resource.customizations.health.trimtab.io_NamespaceDefaults: *health
  resource.customizations.health.trimtab.io_TemplateInstance: *health
  resource.customizations.health.trimtab.io_Build: *health
  resource.customizations.health.trimtab.io_BuildConfig: *health
  resource.customizations.health.trimtab.io_BuildProfile: *health
  resource.customizations.health.trimtab.io_ExternalAPI: *health
  resource.customizations.health.trimtab.io_ExternalEntity: *health
  resource.customizations.health.trimtab.io_GatewayConfiguration: *health
  resource.customizations.health.trimtab.io_GatewayExtension: *health
  resource.customizations.health.trimtab.io_ImageRegistry: *health
  resource.customizations.health.trimtab.io_ImageStream: *health
  resource.customizations.health.trimtab.io_Rollout: *health
