# RabbitMQ's management API. Set the url, and put an administrator's login in the Secret.
apiVersion: trimtab.io/v1alpha1
kind: ExternalAPI
metadata: {name: rabbitmq}
spec:
  url: https://rabbitmq.rabbitmq.svc:15671
  identity: my-cluster
  namespaceSelector: {matchLabels: {trimtab.io/rabbitmq: allowed}}
  serviceAccount: {namespace: rabbitmq, name: credentials}
  credentials: {secretName: administrator, type: Basic}
  checkPath: /api/whoami
  types:
    - name: VirtualHost
      id: Name
      path: /api/vhosts/${id}
      settable: [default_queue_type]
      tag: {field: /description}
    - name: User
      id: Name
      path: /api/users/${id}
      # Some tags make an administrator, so an entity chooses none.
      settable: [password]
      tag: {field: /tags, list: true}
    - name: Permission
      id: None
      path: /api/permissions/${vhost}/${user}
      settable: [configure, read, write]
      parents:
        - {name: vhost, type: VirtualHost, onDelete: Cascade}
        - {name: user, type: User, onDelete: Cascade}
    - name: Queue
      id: Name
      path: /api/queues/${vhost}/${id}
      settable: [arguments, auto_delete, durable]
      tag: {field: /arguments/x-trimtab}
      parents: [{name: vhost, type: VirtualHost}]
