# Kong's entities, by the published OpenAPI files of Konnect (v2) and of the Admin API (3.9).
# As it stands it is for Konnect. For a Kong of your own, set the url and the credentials to its
# Admin API's, set checkPath to /status, and give no entity a controlPlane.
apiVersion: trimtab.io/v1alpha1
kind: ExternalAPI
metadata: {name: kong}
spec:
  url: https://us.api.konghq.com
  identity: my-cluster
  namespaceSelector: {matchLabels: {trimtab.io/kong: allowed}}
  serviceAccount: {namespace: kong, name: credentials}
  credentials: {secretName: konnect}
  checkPath: /v2/control-planes
  types:
    - name: ControlPlane
      id: Server
      collection: /v2/control-planes
      path: /v2/control-planes/${id}
      update: PATCH
      createOnly: [cluster_type, cloud_gateway]
      tag: {field: /labels/trimtab}
      find: {path: "/v2/control-planes?labels=trimtab:${tag}", items: /data}
      scope: /v2/control-planes/${id}/core-entities
    # For all the others a PUT creates or replaces, so none can be made twice.
    - name: Certificate
      id: Derived
      path: /certificates/${id}
      tag: &tags {field: /tags, list: true}
      parents: [&plane {name: controlPlane, type: ControlPlane, optional: true}]
    - {name: CACertificate, id: Derived, path: "/ca_certificates/${id}", tag: *tags, parents: [*plane]}
    - name: SNI
      id: Derived
      path: /snis/${id}
      tag: *tags
      parents: [{name: certificate, type: Certificate, field: /certificate/id}]
    - name: Service
      id: Derived
      path: /services/${id}
      tag: *tags
      parents: [*plane, &client {name: clientCertificate, type: Certificate, optional: true, field: /client_certificate/id}]
    - name: Route
      id: Derived
      path: /routes/${id}
      tag: *tags
      parents: [*plane, {name: service, type: Service, optional: true, field: /service/id}]
    - {name: Upstream, id: Derived, path: "/upstreams/${id}", tag: *tags, parents: [*plane, *client]}
    - name: Target
      id: Derived
      path: /upstreams/${upstream}/targets/${id}
      tag: *tags
      parents: [{name: upstream, type: Upstream, field: /upstream/id}]
    - {name: Consumer, id: Derived, path: "/consumers/${id}", tag: *tags, parents: [*plane]}
    - {name: ConsumerGroup, id: Derived, path: "/consumer_groups/${id}", tag: *tags, parents: [*plane]}
    - name: ConsumerGroupMember
      id: None
      collection: /consumer_groups/${group}/consumers
      path: /consumer_groups/${group}/consumers/${consumer}
      parents:
        - {name: group, type: ConsumerGroup, onDelete: Cascade}
        - {name: consumer, type: Consumer, field: /consumer, onDelete: Cascade}
    # Kong would make up a missing key or secret anew on each write.
    - name: APIKey
      id: Derived
      path: /consumers/${consumer}/key-auth/${id}
      tag: *tags
      required: [/key]
      parents: &consumer [{name: consumer, type: Consumer, field: /consumer/id}]
    - {name: BasicAuth, id: Derived, path: "/consumers/${consumer}/basic-auth/${id}", tag: *tags, parents: *consumer}
    - {name: ACL, id: Derived, path: "/consumers/${consumer}/acls/${id}", tag: *tags, parents: *consumer}
    - {name: HMAC, id: Derived, path: "/consumers/${consumer}/hmac-auth/${id}", tag: *tags, required: [/secret], parents: *consumer}
    - {name: JWT, id: Derived, path: "/consumers/${consumer}/jwt/${id}", tag: *tags, required: [/key, /secret], parents: *consumer}
    # With no parent but a control plane, it applies to all traffic.
    - name: Plugin
      id: Derived
      path: /plugins/${id}
      tag: *tags
      parents:
        - *plane
        - {name: service, type: Service, optional: true, field: /service/id, onDelete: Cascade}
        - {name: route, type: Route, optional: true, field: /route/id, onDelete: Cascade}
        - {name: consumer, type: Consumer, optional: true, field: /consumer/id, onDelete: Cascade}
        - {name: consumerGroup, type: ConsumerGroup, optional: true, field: /consumer_group/id, onDelete: Cascade}
    - {name: KeySet, id: Derived, path: "/key-sets/${id}", tag: *tags, parents: [*plane]}
    - name: Key
      id: Derived
      path: /keys/${id}
      tag: *tags
      parents: [*plane, {name: keySet, type: KeySet, optional: true, field: /set/id}]
    - {name: Vault, id: Derived, path: "/vaults/${id}", tag: *tags, parents: [*plane]}
