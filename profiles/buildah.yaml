# Builds a Dockerfile. Set the image to one that has sh, git and buildah.
apiVersion: trimtab.io/v1alpha1
kind: BuildProfile
metadata: {name: buildah}
spec:
  template:
    spec:
      containers:
        - name: build
          image: localhost/buildah:1
          # Buildah makes a user namespace, which the default profiles forbid. It needs no privilege or added capability.
          securityContext:
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
          env:
            - {name: BUILDAH_ISOLATION, value: chroot}
            - {name: STORAGE_DRIVER, value: vfs}
          volumeMounts: [{name: work, mountPath: /var/lib/containers}]
          command: [sh, -euc]
          args:
            - |
              in=/var/run/build
              mkdir /var/lib/containers/source
              cd /var/lib/containers/source
              if [ -n "$SOURCE_URL" ]; then
                export GIT_TERMINAL_PROMPT=0 GIT_ALLOW_PROTOCOL=https:http:ssh:git
                if [ -e $in/git/ssh-privatekey ]; then
                  install -m 600 $in/git/ssh-privatekey ../key
                  export GIT_SSH_COMMAND="ssh -i $PWD/../key -o UserKnownHostsFile=$in/git/known_hosts"
                fi
                helper='!cd /var/run/build/git 2>/dev/null && for key in username password; do echo "$key=`cat $key`"; done; :'
                git init --quiet
                git -c credential.helper="$helper" fetch --quiet --depth=1 -- "$SOURCE_URL" "${SOURCE_REF:-HEAD}"
                git checkout --quiet FETCH_HEAD
              fi
              cd "./$SOURCE_CONTEXT_DIR"
              [ ! -d $in/files ] || cp -RfL $in/files/..data/. .
              # Buildah would prefer a Containerfile.
              [ -z "$DOCKERFILE" ] || { rm -f Containerfile; printf '%s\n' "$DOCKERFILE" >Containerfile; }

              set -- --tag=localhost/result
              [ -z "$BASE_IMAGE" ] || set -- "$@" "--from=$BASE_IMAGE"
              [ ! -d $in/pull ] || set -- "$@" --authfile=$in/pull/config.json
              for name in `env | sed -n 's/^BUILD_ARG_\([A-Za-z0-9_]*\)=.*/\1/p'`; do
                eval "value=\${BUILD_ARG_$name:-}"
                set -- "$@" "--build-arg=$name=$value"
              done
              buildah build "$@" .

              [ -n "$OUTPUT_IMAGE" ] || exit 0
              set -- --digestfile=/dev/termination-log
              [ ! -d $in/push ] || set -- "$@" --authfile=$in/push/config.json
              buildah push "$@" localhost/result "docker://$OUTPUT_IMAGE"
      volumes: [{name: work, emptyDir: {}}]
