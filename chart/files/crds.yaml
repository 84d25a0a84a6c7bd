apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: applications.argoproj.io
    app.kubernetes.io/part-of: argocd
  name: applications.argoproj.io
spec:
  group: argoproj.io
  names:
    kind: Application
    listKind: ApplicationList
    plural: applications
    shortNames:
    - app
    - apps
    singular: application
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".status.sync.status"
      name: Sync Status
      priority: 0
      type: string
    - jsonPath: ".status.health.status"
      name: Health Status
      priority: 0
      type: string
    - jsonPath: ".status.sync.revision"
      name: Revision
      priority: 10
      type: string
    - jsonPath: ".spec.project"
      name: Project
      priority: 10
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A set of objects that Windlass keeps equal to what their sources declare.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          operation:
            description: A requested sync. The controller removes it when the sync ends.
            properties:
              info:
                items:
                  properties:
                    name:
                      type: string
                    value:
                      type: string
                  required:
                  - name
                  - value
                  type: object
                type: array
              initiatedBy:
                properties:
                  automated:
                    type: boolean
                  username:
                    type: string
                type: object
              retry:
                properties:
                  backoff:
                    properties:
                      duration:
                        description: The first wait, in seconds or as a duration such as `2m`.
                        type: string
                      factor:
                        format: int64
                        type: integer
                      maxDuration:
                        type: string
                    type: object
                  limit:
                    description: How often to try again. A negative number means without end.
                    format: int64
                    type: integer
                  refresh:
                    description: Try again at the newest revision.
                    type: boolean
                type: object
              sync:
                properties:
                  autoHealAttemptsCount:
                    description: How many self-heals came in a row.
                    format: int64
                    type: integer
                  dryRun:
                    type: boolean
                  manifests:
                    description: Manifests to sync in place of what the sources render.
                    items:
                      type: string
                    type: array
                  prune:
                    type: boolean
                  resources:
                    description: Sync only these objects.
                    items:
                      properties:
                        group:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    type: array
                  revision:
                    description: The revision to sync to, in place of the source's `targetRevision`.
                    type: string
                  revisions:
                    items:
                      type: string
                    type: array
                  source:
                    description: The source to sync from, in place of the spec's.
                    properties:
                      chart:
                        description: The chart's name, where the repository is a Helm repository.
                        type: string
                      directory:
                        description: Plain manifests and Jsonnet programs.
                        properties:
                          exclude:
                            description: Leave out the files that match this glob.
                            type: string
                          include:
                            description: Read only the files that match this glob.
                            type: string
                          jsonnet:
                            properties:
                              extVars:
                                items:
                                  properties:
                                    code:
                                      description: Evaluate the value as Jsonnet.
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              libs:
                                description: Directories to search for imports, from the repository's root.
                                items:
                                  type: string
                                type: array
                              tlas:
                                items:
                                  properties:
                                    code:
                                      description: Evaluate the value as Jsonnet.
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                            type: object
                          recurse:
                            description: Also read subdirectories.
                            type: boolean
                        type: object
                      helm:
                        description: Options for `helm template`.
                        properties:
                          apiVersions:
                            items:
                              type: string
                            type: array
                          fileParameters:
                            items:
                              properties:
                                name:
                                  type: string
                                path:
                                  type: string
                              type: object
                            type: array
                          ignoreMissingValueFiles:
                            type: boolean
                          kubeVersion:
                            type: string
                          namespace:
                            type: string
                          parameters:
                            items:
                              properties:
                                forceString:
                                  type: boolean
                                name:
                                  type: string
                                value:
                                  type: string
                              type: object
                            type: array
                          passCredentials:
                            type: boolean
                          releaseName:
                            type: string
                          skipCrds:
                            type: boolean
                          skipSchemaValidation:
                            type: boolean
                          skipTests:
                            type: boolean
                          valueFiles:
                            items:
                              type: string
                            type: array
                          values:
                            description: Values as YAML text.
                            type: string
                          valuesObject:
                            description: Values as an object. Replaces `values`.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          version:
                            type: string
                        type: object
                      kustomize:
                        description: Overrides on top of the directory's kustomization.
                        properties:
                          apiVersions:
                            items:
                              type: string
                            type: array
                          commonAnnotations:
                            additionalProperties:
                              type: string
                            type: object
                          commonAnnotationsEnvsubst:
                            type: boolean
                          commonLabels:
                            additionalProperties:
                              type: string
                            type: object
                          components:
                            items:
                              type: string
                            type: array
                          forceCommonAnnotations:
                            type: boolean
                          forceCommonLabels:
                            type: boolean
                          ignoreMissingComponents:
                            type: boolean
                          images:
                            items:
                              type: string
                            type: array
                          kubeVersion:
                            type: string
                          labelIncludeTemplates:
                            type: boolean
                          labelWithoutSelector:
                            type: boolean
                          namePrefix:
                            type: string
                          nameSuffix:
                            type: string
                          namespace:
                            type: string
                          patches:
                            items:
                              properties:
                                options:
                                  additionalProperties:
                                    type: boolean
                                  type: object
                                patch:
                                  type: string
                                path:
                                  type: string
                                target:
                                  properties:
                                    annotationSelector:
                                      type: string
                                    group:
                                      type: string
                                    kind:
                                      type: string
                                    labelSelector:
                                      type: string
                                    name:
                                      type: string
                                    namespace:
                                      type: string
                                    version:
                                      type: string
                                  type: object
                              type: object
                            type: array
                          replicas:
                            items:
                              properties:
                                count:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  x-kubernetes-int-or-string: true
                                name:
                                  type: string
                              required:
                              - count
                              - name
                              type: object
                            type: array
                          version:
                            type: string
                        type: object
                      name:
                        description: A label for people.
                        type: string
                      path:
                        description: The directory inside the repository.
                        type: string
                      plugin:
                        description: A config management plugin.
                        properties:
                          env:
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                          name:
                            type: string
                          parameters:
                            items:
                              properties:
                                array:
                                  items:
                                    type: string
                                  type: array
                                map:
                                  additionalProperties:
                                    type: string
                                  type: object
                                name:
                                  type: string
                                string:
                                  type: string
                              type: object
                            type: array
                        type: object
                      ref:
                        description: The name under which other sources read value files from this one, as `$NAME/path`.
                        type: string
                      repoURL:
                        description: The address of the Git repository, Helm repository or OCI registry.
                        type: string
                      targetRevision:
                        description: HEAD, a branch, a tag, a commit or a version range. Empty means HEAD.
                        type: string
                    required:
                    - repoURL
                    type: object
                  sources:
                    items:
                      description: A directory of a repository, a chart or an OCI artifact, at a revision.
                      properties:
                        chart:
                          description: The chart's name, where the repository is a Helm repository.
                          type: string
                        directory:
                          description: Plain manifests and Jsonnet programs.
                          properties:
                            exclude:
                              description: Leave out the files that match this glob.
                              type: string
                            include:
                              description: Read only the files that match this glob.
                              type: string
                            jsonnet:
                              properties:
                                extVars:
                                  items:
                                    properties:
                                      code:
                                        description: Evaluate the value as Jsonnet.
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                libs:
                                  description: Directories to search for imports, from the repository's root.
                                  items:
                                    type: string
                                  type: array
                                tlas:
                                  items:
                                    properties:
                                      code:
                                        description: Evaluate the value as Jsonnet.
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                              type: object
                            recurse:
                              description: Also read subdirectories.
                              type: boolean
                          type: object
                        helm:
                          description: Options for `helm template`.
                          properties:
                            apiVersions:
                              items:
                                type: string
                              type: array
                            fileParameters:
                              items:
                                properties:
                                  name:
                                    type: string
                                  path:
                                    type: string
                                type: object
                              type: array
                            ignoreMissingValueFiles:
                              type: boolean
                            kubeVersion:
                              type: string
                            namespace:
                              type: string
                            parameters:
                              items:
                                properties:
                                  forceString:
                                    type: boolean
                                  name:
                                    type: string
                                  value:
                                    type: string
                                type: object
                              type: array
                            passCredentials:
                              type: boolean
                            releaseName:
                              type: string
                            skipCrds:
                              type: boolean
                            skipSchemaValidation:
                              type: boolean
                            skipTests:
                              type: boolean
                            valueFiles:
                              items:
                                type: string
                              type: array
                            values:
                              description: Values as YAML text.
                              type: string
                            valuesObject:
                              description: Values as an object. Replaces `values`.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            version:
                              type: string
                          type: object
                        kustomize:
                          description: Overrides on top of the directory's kustomization.
                          properties:
                            apiVersions:
                              items:
                                type: string
                              type: array
                            commonAnnotations:
                              additionalProperties:
                                type: string
                              type: object
                            commonAnnotationsEnvsubst:
                              type: boolean
                            commonLabels:
                              additionalProperties:
                                type: string
                              type: object
                            components:
                              items:
                                type: string
                              type: array
                            forceCommonAnnotations:
                              type: boolean
                            forceCommonLabels:
                              type: boolean
                            ignoreMissingComponents:
                              type: boolean
                            images:
                              items:
                                type: string
                              type: array
                            kubeVersion:
                              type: string
                            labelIncludeTemplates:
                              type: boolean
                            labelWithoutSelector:
                              type: boolean
                            namePrefix:
                              type: string
                            nameSuffix:
                              type: string
                            namespace:
                              type: string
                            patches:
                              items:
                                properties:
                                  options:
                                    additionalProperties:
                                      type: boolean
                                    type: object
                                  patch:
                                    type: string
                                  path:
                                    type: string
                                  target:
                                    properties:
                                      annotationSelector:
                                        type: string
                                      group:
                                        type: string
                                      kind:
                                        type: string
                                      labelSelector:
                                        type: string
                                      name:
                                        type: string
                                      namespace:
                                        type: string
                                      version:
                                        type: string
                                    type: object
                                type: object
                              type: array
                            replicas:
                              items:
                                properties:
                                  count:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    x-kubernetes-int-or-string: true
                                  name:
                                    type: string
                                required:
                                - count
                                - name
                                type: object
                              type: array
                            version:
                              type: string
                          type: object
                        name:
                          description: A label for people.
                          type: string
                        path:
                          description: The directory inside the repository.
                          type: string
                        plugin:
                          description: A config management plugin.
                          properties:
                            env:
                              items:
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              type: array
                            name:
                              type: string
                            parameters:
                              items:
                                properties:
                                  array:
                                    items:
                                      type: string
                                    type: array
                                  map:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  name:
                                    type: string
                                  string:
                                    type: string
                                type: object
                              type: array
                          type: object
                        ref:
                          description: The name under which other sources read value files from this one, as `$NAME/path`.
                          type: string
                        repoURL:
                          description: The address of the Git repository, Helm repository or OCI registry.
                          type: string
                        targetRevision:
                          description: HEAD, a branch, a tag, a commit or a version range. Empty means HEAD.
                          type: string
                      required:
                      - repoURL
                      type: object
                    type: array
                  syncOptions:
                    items:
                      type: string
                    type: array
                  syncStrategy:
                    properties:
                      apply:
                        description: Apply the objects and run no hooks.
                        properties:
                          force:
                            description: Delete and create an object whose immutable field changed.
                            type: boolean
                        type: object
                      hook:
                        description: Apply the objects and run the hooks. This is the default.
                        properties:
                          force:
                            description: Delete and create an object whose immutable field changed.
                            type: boolean
                        type: object
                    type: object
                type: object
            type: object
          spec:
            properties:
              destination:
                description: A cluster, by address or by name, and a namespace in it.
                properties:
                  name:
                    type: string
                  namespace:
                    description: The namespace of the objects that name none.
                    type: string
                  server:
                    type: string
                type: object
              health:
                description: A health check of this Application's own.
                properties:
                  kinds:
                    description: The kinds that it judges, as `KIND` or `GROUP/KIND`. Empty means every object that has `spec.replicas`.
                    items:
                      type: string
                    type: array
                  lua:
                    description: A script that is given `obj` and returns its `status` and `message`.
                    type: string
                type: object
              ignoreDifferences:
                description: Fields that do not count as drift.
                items:
                  properties:
                    group:
                      type: string
                    jqPathExpressions:
                      items:
                        type: string
                      type: array
                    jsonPointers:
                      items:
                        type: string
                      type: array
                    kind:
                      type: string
                    managedFieldsManagers:
                      description: Ignore every field that these field managers own.
                      items:
                        type: string
                      type: array
                    name:
                      type: string
                    namespace:
                      type: string
                  required:
                  - kind
                  type: object
                type: array
              info:
                description: Notes and links for people.
                items:
                  properties:
                    name:
                      type: string
                    value:
                      type: string
                  required:
                  - name
                  - value
                  type: object
                type: array
              project:
                description: The AppProject that bounds this Application.
                type: string
              revisionHistoryLimit:
                description: How many past syncs to keep in the history. The default is 10.
                format: int64
                type: integer
              source:
                description: A directory of a repository, a chart or an OCI artifact, at a revision.
                properties:
                  chart:
                    description: The chart's name, where the repository is a Helm repository.
                    type: string
                  directory:
                    description: Plain manifests and Jsonnet programs.
                    properties:
                      exclude:
                        description: Leave out the files that match this glob.
                        type: string
                      include:
                        description: Read only the files that match this glob.
                        type: string
                      jsonnet:
                        properties:
                          extVars:
                            items:
                              properties:
                                code:
                                  description: Evaluate the value as Jsonnet.
                                  type: boolean
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                          libs:
                            description: Directories to search for imports, from the repository's root.
                            items:
                              type: string
                            type: array
                          tlas:
                            items:
                              properties:
                                code:
                                  description: Evaluate the value as Jsonnet.
                                  type: boolean
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                        type: object
                      recurse:
                        description: Also read subdirectories.
                        type: boolean
                    type: object
                  helm:
                    description: Options for `helm template`.
                    properties:
                      apiVersions:
                        items:
                          type: string
                        type: array
                      fileParameters:
                        items:
                          properties:
                            name:
                              type: string
                            path:
                              type: string
                          type: object
                        type: array
                      ignoreMissingValueFiles:
                        type: boolean
                      kubeVersion:
                        type: string
                      namespace:
                        type: string
                      parameters:
                        items:
                          properties:
                            forceString:
                              type: boolean
                            name:
                              type: string
                            value:
                              type: string
                          type: object
                        type: array
                      passCredentials:
                        type: boolean
                      releaseName:
                        type: string
                      skipCrds:
                        type: boolean
                      skipSchemaValidation:
                        type: boolean
                      skipTests:
                        type: boolean
                      valueFiles:
                        items:
                          type: string
                        type: array
                      values:
                        description: Values as YAML text.
                        type: string
                      valuesObject:
                        description: Values as an object. Replaces `values`.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      version:
                        type: string
                    type: object
                  kustomize:
                    description: Overrides on top of the directory's kustomization.
                    properties:
                      apiVersions:
                        items:
                          type: string
                        type: array
                      commonAnnotations:
                        additionalProperties:
                          type: string
                        type: object
                      commonAnnotationsEnvsubst:
                        type: boolean
                      commonLabels:
                        additionalProperties:
                          type: string
                        type: object
                      components:
                        items:
                          type: string
                        type: array
                      forceCommonAnnotations:
                        type: boolean
                      forceCommonLabels:
                        type: boolean
                      ignoreMissingComponents:
                        type: boolean
                      images:
                        items:
                          type: string
                        type: array
                      kubeVersion:
                        type: string
                      labelIncludeTemplates:
                        type: boolean
                      labelWithoutSelector:
                        type: boolean
                      namePrefix:
                        type: string
                      nameSuffix:
                        type: string
                      namespace:
                        type: string
                      patches:
                        items:
                          properties:
                            options:
                              additionalProperties:
                                type: boolean
                              type: object
                            patch:
                              type: string
                            path:
                              type: string
                            target:
                              properties:
                                annotationSelector:
                                  type: string
                                group:
                                  type: string
                                kind:
                                  type: string
                                labelSelector:
                                  type: string
                                name:
                                  type: string
                                namespace:
                                  type: string
                                version:
                                  type: string
                              type: object
                          type: object
                        type: array
                      replicas:
                        items:
                          properties:
                            count:
                              anyOf:
                              - type: integer
                              - type: string
                              x-kubernetes-int-or-string: true
                            name:
                              type: string
                          required:
                          - count
                          - name
                          type: object
                        type: array
                      version:
                        type: string
                    type: object
                  name:
                    description: A label for people.
                    type: string
                  path:
                    description: The directory inside the repository.
                    type: string
                  plugin:
                    description: A config management plugin.
                    properties:
                      env:
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                          required:
                          - name
                          - value
                          type: object
                        type: array
                      name:
                        type: string
                      parameters:
                        items:
                          properties:
                            array:
                              items:
                                type: string
                              type: array
                            map:
                              additionalProperties:
                                type: string
                              type: object
                            name:
                              type: string
                            string:
                              type: string
                          type: object
                        type: array
                    type: object
                  ref:
                    description: The name under which other sources read value files from this one, as `$NAME/path`.
                    type: string
                  repoURL:
                    description: The address of the Git repository, Helm repository or OCI registry.
                    type: string
                  targetRevision:
                    description: HEAD, a branch, a tag, a commit or a version range. Empty means HEAD.
                    type: string
                required:
                - repoURL
                type: object
              sourceHydrator:
                description: Renders a dry source and pushes the result to a branch.
                properties:
                  drySource:
                    properties:
                      directory:
                        description: Plain manifests and Jsonnet programs.
                        properties:
                          exclude:
                            description: Leave out the files that match this glob.
                            type: string
                          include:
                            description: Read only the files that match this glob.
                            type: string
                          jsonnet:
                            properties:
                              extVars:
                                items:
                                  properties:
                                    code:
                                      description: Evaluate the value as Jsonnet.
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              libs:
                                description: Directories to search for imports, from the repository's root.
                                items:
                                  type: string
                                type: array
                              tlas:
                                items:
                                  properties:
                                    code:
                                      description: Evaluate the value as Jsonnet.
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                            type: object
                          recurse:
                            description: Also read subdirectories.
                            type: boolean
                        type: object
                      helm:
                        description: Options for `helm template`.
                        properties:
                          apiVersions:
                            items:
                              type: string
                            type: array
                          fileParameters:
                            items:
                              properties:
                                name:
                                  type: string
                                path:
                                  type: string
                              type: object
                            type: array
                          ignoreMissingValueFiles:
                            type: boolean
                          kubeVersion:
                            type: string
                          namespace:
                            type: string
                          parameters:
                            items:
                              properties:
                                forceString:
                                  type: boolean
                                name:
                                  type: string
                                value:
                                  type: string
                              type: object
                            type: array
                          passCredentials:
                            type: boolean
                          releaseName:
                            type: string
                          skipCrds:
                            type: boolean
                          skipSchemaValidation:
                            type: boolean
                          skipTests:
                            type: boolean
                          valueFiles:
                            items:
                              type: string
                            type: array
                          values:
                            description: Values as YAML text.
                            type: string
                          valuesObject:
                            description: Values as an object. Replaces `values`.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          version:
                            type: string
                        type: object
                      kustomize:
                        description: Overrides on top of the directory's kustomization.
                        properties:
                          apiVersions:
                            items:
                              type: string
                            type: array
                          commonAnnotations:
                            additionalProperties:
                              type: string
                            type: object
                          commonAnnotationsEnvsubst:
                            type: boolean
                          commonLabels:
                            additionalProperties:
                              type: string
                            type: object
                          components:
                            items:
                              type: string
                            type: array
                          forceCommonAnnotations:
                            type: boolean
                          forceCommonLabels:
                            type: boolean
                          ignoreMissingComponents:
                            type: boolean
                          images:
                            items:
                              type: string
                            type: array
                          kubeVersion:
                            type: string
                          labelIncludeTemplates:
                            type: boolean
                          labelWithoutSelector:
                            type: boolean
                          namePrefix:
                            type: string
                          nameSuffix:
                            type: string
                          namespace:
                            type: string
                          patches:
                            items:
                              properties:
                                options:
                                  additionalProperties:
                                    type: boolean
                                  type: object
                                patch:
                                  type: string
                                path:
                                  type: string
                                target:
                                  properties:
                                    annotationSelector:
                                      type: string
                                    group:
                                      type: string
                                    kind:
                                      type: string
                                    labelSelector:
                                      type: string
                                    name:
                                      type: string
                                    namespace:
                                      type: string
                                    version:
                                      type: string
                                  type: object
                              type: object
                            type: array
                          replicas:
                            items:
                              properties:
                                count:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  x-kubernetes-int-or-string: true
                                name:
                                  type: string
                              required:
                              - count
                              - name
                              type: object
                            type: array
                          version:
                            type: string
                        type: object
                      path:
                        type: string
                      plugin:
                        description: A config management plugin.
                        properties:
                          env:
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                          name:
                            type: string
                          parameters:
                            items:
                              properties:
                                array:
                                  items:
                                    type: string
                                  type: array
                                map:
                                  additionalProperties:
                                    type: string
                                  type: object
                                name:
                                  type: string
                                string:
                                  type: string
                              type: object
                            type: array
                        type: object
                      repoURL:
                        type: string
                      targetRevision:
                        type: string
                    required:
                    - path
                    - repoURL
                    - targetRevision
                    type: object
                  hydrateTo:
                    properties:
                      targetBranch:
                        type: string
                    required:
                    - targetBranch
                    type: object
                  syncSource:
                    properties:
                      path:
                        type: string
                      targetBranch:
                        type: string
                    required:
                    - path
                    - targetBranch
                    type: object
                required:
                - drySource
                - syncSource
                type: object
              sources:
                description: Several sources, rendered together. Replaces `source`.
                items:
                  description: A directory of a repository, a chart or an OCI artifact, at a revision.
                  properties:
                    chart:
                      description: The chart's name, where the repository is a Helm repository.
                      type: string
                    directory:
                      description: Plain manifests and Jsonnet programs.
                      properties:
                        exclude:
                          description: Leave out the files that match this glob.
                          type: string
                        include:
                          description: Read only the files that match this glob.
                          type: string
                        jsonnet:
                          properties:
                            extVars:
                              items:
                                properties:
                                  code:
                                    description: Evaluate the value as Jsonnet.
                                    type: boolean
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              type: array
                            libs:
                              description: Directories to search for imports, from the repository's root.
                              items:
                                type: string
                              type: array
                            tlas:
                              items:
                                properties:
                                  code:
                                    description: Evaluate the value as Jsonnet.
                                    type: boolean
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              type: array
                          type: object
                        recurse:
                          description: Also read subdirectories.
                          type: boolean
                      type: object
                    helm:
                      description: Options for `helm template`.
                      properties:
                        apiVersions:
                          items:
                            type: string
                          type: array
                        fileParameters:
                          items:
                            properties:
                              name:
                                type: string
                              path:
                                type: string
                            type: object
                          type: array
                        ignoreMissingValueFiles:
                          type: boolean
                        kubeVersion:
                          type: string
                        namespace:
                          type: string
                        parameters:
                          items:
                            properties:
                              forceString:
                                type: boolean
                              name:
                                type: string
                              value:
                                type: string
                            type: object
                          type: array
                        passCredentials:
                          type: boolean
                        releaseName:
                          type: string
                        skipCrds:
                          type: boolean
                        skipSchemaValidation:
                          type: boolean
                        skipTests:
                          type: boolean
                        valueFiles:
                          items:
                            type: string
                          type: array
                        values:
                          description: Values as YAML text.
                          type: string
                        valuesObject:
                          description: Values as an object. Replaces `values`.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        version:
                          type: string
                      type: object
                    kustomize:
                      description: Overrides on top of the directory's kustomization.
                      properties:
                        apiVersions:
                          items:
                            type: string
                          type: array
                        commonAnnotations:
                          additionalProperties:
                            type: string
                          type: object
                        commonAnnotationsEnvsubst:
                          type: boolean
                        commonLabels:
                          additionalProperties:
                            type: string
                          type: object
                        components:
                          items:
                            type: string
                          type: array
                        forceCommonAnnotations:
                          type: boolean
                        forceCommonLabels:
                          type: boolean
                        ignoreMissingComponents:
                          type: boolean
                        images:
                          items:
                            type: string
                          type: array
                        kubeVersion:
                          type: string
                        labelIncludeTemplates:
                          type: boolean
                        labelWithoutSelector:
                          type: boolean
                        namePrefix:
                          type: string
                        nameSuffix:
                          type: string
                        namespace:
                          type: string
                        patches:
                          items:
                            properties:
                              options:
                                additionalProperties:
                                  type: boolean
                                type: object
                              patch:
                                type: string
                              path:
                                type: string
                              target:
                                properties:
                                  annotationSelector:
                                    type: string
                                  group:
                                    type: string
                                  kind:
                                    type: string
                                  labelSelector:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    type: string
                                  version:
                                    type: string
                                type: object
                            type: object
                          type: array
                        replicas:
                          items:
                            properties:
                              count:
                                anyOf:
                                - type: integer
                                - type: string
                                x-kubernetes-int-or-string: true
                              name:
                                type: string
                            required:
                            - count
                            - name
                            type: object
                          type: array
                        version:
                          type: string
                      type: object
                    name:
                      description: A label for people.
                      type: string
                    path:
                      description: The directory inside the repository.
                      type: string
                    plugin:
                      description: A config management plugin.
                      properties:
                        env:
                          items:
                            properties:
                              name:
                                type: string
                              value:
                                type: string
                            required:
                            - name
                            - value
                            type: object
                          type: array
                        name:
                          type: string
                        parameters:
                          items:
                            properties:
                              array:
                                items:
                                  type: string
                                type: array
                              map:
                                additionalProperties:
                                  type: string
                                type: object
                              name:
                                type: string
                              string:
                                type: string
                            type: object
                          type: array
                      type: object
                    ref:
                      description: The name under which other sources read value files from this one, as `$NAME/path`.
                      type: string
                    repoURL:
                      description: The address of the Git repository, Helm repository or OCI registry.
                      type: string
                    targetRevision:
                      description: HEAD, a branch, a tag, a commit or a version range. Empty means HEAD.
                      type: string
                  required:
                  - repoURL
                  type: object
                type: array
              syncPolicy:
                properties:
                  automated:
                    description: Sync without being asked.
                    properties:
                      allowEmpty:
                        description: Prune even when that deletes every object.
                        type: boolean
                      enabled:
                        description: "`false` turns automated sync off."
                        type: boolean
                      prune:
                        description: Delete the objects that the sources no longer declare.
                        type: boolean
                      selfHeal:
                        description: Undo changes made in the cluster.
                        type: boolean
                    type: object
                  managedNamespaceMetadata:
                    description: Labels and annotations for the namespace that `CreateNamespace=true` makes.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  retry:
                    properties:
                      backoff:
                        properties:
                          duration:
                            description: The first wait, in seconds or as a duration such as `2m`.
                            type: string
                          factor:
                            format: int64
                            type: integer
                          maxDuration:
                            type: string
                        type: object
                      limit:
                        description: How often to try again. A negative number means without end.
                        format: int64
                        type: integer
                      refresh:
                        description: Try again at the newest revision.
                        type: boolean
                    type: object
                  syncOptions:
                    description: Options such as `CreateNamespace=true`.
                    items:
                      type: string
                    type: array
                type: object
            required:
            - destination
            - project
            type: object
          status:
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    type:
                      type: string
                  required:
                  - message
                  - type
                  type: object
                type: array
              controllerNamespace:
                type: string
              health:
                description: Whether what the cluster holds is working.
                properties:
                  lastTransitionTime:
                    format: date-time
                    type: string
                  message:
                    type: string
                  status:
                    type: string
                type: object
              history:
                items:
                  properties:
                    deployStartedAt:
                      format: date-time
                      type: string
                    deployedAt:
                      format: date-time
                      type: string
                    id:
                      format: int64
                      type: integer
                    initiatedBy:
                      properties:
                        automated:
                          type: boolean
                        username:
                          type: string
                      type: object
                    revision:
                      type: string
                    revisions:
                      items:
                        type: string
                      type: array
                    source:
                      description: A directory of a repository, a chart or an OCI artifact, at a revision.
                      properties:
                        chart:
                          description: The chart's name, where the repository is a Helm repository.
                          type: string
                        directory:
                          description: Plain manifests and Jsonnet programs.
                          properties:
                            exclude:
                              description: Leave out the files that match this glob.
                              type: string
                            include:
                              description: Read only the files that match this glob.
                              type: string
                            jsonnet:
                              properties:
                                extVars:
                                  items:
                                    properties:
                                      code:
                                        description: Evaluate the value as Jsonnet.
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                libs:
                                  description: Directories to search for imports, from the repository's root.
                                  items:
                                    type: string
                                  type: array
                                tlas:
                                  items:
                                    properties:
                                      code:
                                        description: Evaluate the value as Jsonnet.
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                              type: object
                            recurse:
                              description: Also read subdirectories.
                              type: boolean
                          type: object
                        helm:
                          description: Options for `helm template`.
                          properties:
                            apiVersions:
                              items:
                                type: string
                              type: array
                            fileParameters:
                              items:
                                properties:
                                  name:
                                    type: string
                                  path:
                                    type: string
                                type: object
                              type: array
                            ignoreMissingValueFiles:
                              type: boolean
                            kubeVersion:
                              type: string
                            namespace:
                              type: string
                            parameters:
                              items:
                                properties:
                                  forceString:
                                    type: boolean
                                  name:
                                    type: string
                                  value:
                                    type: string
                                type: object
                              type: array
                            passCredentials:
                              type: boolean
                            releaseName:
                              type: string
                            skipCrds:
                              type: boolean
                            skipSchemaValidation:
                              type: boolean
                            skipTests:
                              type: boolean
                            valueFiles:
                              items:
                                type: string
                              type: array
                            values:
                              description: Values as YAML text.
                              type: string
                            valuesObject:
                              description: Values as an object. Replaces `values`.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            version:
                              type: string
                          type: object
                        kustomize:
                          description: Overrides on top of the directory's kustomization.
                          properties:
                            apiVersions:
                              items:
                                type: string
                              type: array
                            commonAnnotations:
                              additionalProperties:
                                type: string
                              type: object
                            commonAnnotationsEnvsubst:
                              type: boolean
                            commonLabels:
                              additionalProperties:
                                type: string
                              type: object
                            components:
                              items:
                                type: string
                              type: array
                            forceCommonAnnotations:
                              type: boolean
                            forceCommonLabels:
                              type: boolean
                            ignoreMissingComponents:
                              type: boolean
                            images:
                              items:
                                type: string
                              type: array
                            kubeVersion:
                              type: string
                            labelIncludeTemplates:
                              type: boolean
                            labelWithoutSelector:
                              type: boolean
                            namePrefix:
                              type: string
                            nameSuffix:
                              type: string
                            namespace:
                              type: string
                            patches:
                              items:
                                properties:
                                  options:
                                    additionalProperties:
                                      type: boolean
                                    type: object
                                  patch:
                                    type: string
                                  path:
                                    type: string
                                  target:
                                    properties:
                                      annotationSelector:
                                        type: string
                                      group:
                                        type: string
                                      kind:
                                        type: string
                                      labelSelector:
                                        type: string
                                      name:
                                        type: string
                                      namespace:
                                        type: string
                                      version:
                                        type: string
                                    type: object
                                type: object
                              type: array
                            replicas:
                              items:
                                properties:
                                  count:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    x-kubernetes-int-or-string: true
                                  name:
                                    type: string
                                required:
                                - count
                                - name
                                type: object
                              type: array
                            version:
                              type: string
                          type: object
                        name:
                          description: A label for people.
                          type: string
                        path:
                          description: The directory inside the repository.
                          type: string
                        plugin:
                          description: A config management plugin.
                          properties:
                            env:
                              items:
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              type: array
                            name:
                              type: string
                            parameters:
                              items:
                                properties:
                                  array:
                                    items:
                                      type: string
                                    type: array
                                  map:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  name:
                                    type: string
                                  string:
                                    type: string
                                type: object
                              type: array
                          type: object
                        ref:
                          description: The name under which other sources read value files from this one, as `$NAME/path`.
                          type: string
                        repoURL:
                          description: The address of the Git repository, Helm repository or OCI registry.
                          type: string
                        targetRevision:
                          description: HEAD, a branch, a tag, a commit or a version range. Empty means HEAD.
                          type: string
                      required:
                      - repoURL
                      type: object
                    sources:
                      items:
                        description: A directory of a repository, a chart or an OCI artifact, at a revision.
                        properties:
                          chart:
                            description: The chart's name, where the repository is a Helm repository.
                            type: string
                          directory:
                            description: Plain manifests and Jsonnet programs.
                            properties:
                              exclude:
                                description: Leave out the files that match this glob.
                                type: string
                              include:
                                description: Read only the files that match this glob.
                                type: string
                              jsonnet:
                                properties:
                                  extVars:
                                    items:
                                      properties:
                                        code:
                                          description: Evaluate the value as Jsonnet.
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  libs:
                                    description: Directories to search for imports, from the repository's root.
                                    items:
                                      type: string
                                    type: array
                                  tlas:
                                    items:
                                      properties:
                                        code:
                                          description: Evaluate the value as Jsonnet.
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                type: object
                              recurse:
                                description: Also read subdirectories.
                                type: boolean
                            type: object
                          helm:
                            description: Options for `helm template`.
                            properties:
                              apiVersions:
                                items:
                                  type: string
                                type: array
                              fileParameters:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    path:
                                      type: string
                                  type: object
                                type: array
                              ignoreMissingValueFiles:
                                type: boolean
                              kubeVersion:
                                type: string
                              namespace:
                                type: string
                              parameters:
                                items:
                                  properties:
                                    forceString:
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  type: object
                                type: array
                              passCredentials:
                                type: boolean
                              releaseName:
                                type: string
                              skipCrds:
                                type: boolean
                              skipSchemaValidation:
                                type: boolean
                              skipTests:
                                type: boolean
                              valueFiles:
                                items:
                                  type: string
                                type: array
                              values:
                                description: Values as YAML text.
                                type: string
                              valuesObject:
                                description: Values as an object. Replaces `values`.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              version:
                                type: string
                            type: object
                          kustomize:
                            description: Overrides on top of the directory's kustomization.
                            properties:
                              apiVersions:
                                items:
                                  type: string
                                type: array
                              commonAnnotations:
                                additionalProperties:
                                  type: string
                                type: object
                              commonAnnotationsEnvsubst:
                                type: boolean
                              commonLabels:
                                additionalProperties:
                                  type: string
                                type: object
                              components:
                                items:
                                  type: string
                                type: array
                              forceCommonAnnotations:
                                type: boolean
                              forceCommonLabels:
                                type: boolean
                              ignoreMissingComponents:
                                type: boolean
                              images:
                                items:
                                  type: string
                                type: array
                              kubeVersion:
                                type: string
                              labelIncludeTemplates:
                                type: boolean
                              labelWithoutSelector:
                                type: boolean
                              namePrefix:
                                type: string
                              nameSuffix:
                                type: string
                              namespace:
                                type: string
                              patches:
                                items:
                                  properties:
                                    options:
                                      additionalProperties:
                                        type: boolean
                                      type: object
                                    patch:
                                      type: string
                                    path:
                                      type: string
                                    target:
                                      properties:
                                        annotationSelector:
                                          type: string
                                        group:
                                          type: string
                                        kind:
                                          type: string
                                        labelSelector:
                                          type: string
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                        version:
                                          type: string
                                      type: object
                                  type: object
                                type: array
                              replicas:
                                items:
                                  properties:
                                    count:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                    name:
                                      type: string
                                  required:
                                  - count
                                  - name
                                  type: object
                                type: array
                              version:
                                type: string
                            type: object
                          name:
                            description: A label for people.
                            type: string
                          path:
                            description: The directory inside the repository.
                            type: string
                          plugin:
                            description: A config management plugin.
                            properties:
                              env:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              name:
                                type: string
                              parameters:
                                items:
                                  properties:
                                    array:
                                      items:
                                        type: string
                                      type: array
                                    map:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    name:
                                      type: string
                                    string:
                                      type: string
                                  type: object
                                type: array
                            type: object
                          ref:
                            description: The name under which other sources read value files from this one, as `$NAME/path`.
                            type: string
                          repoURL:
                            description: The address of the Git repository, Helm repository or OCI registry.
                            type: string
                          targetRevision:
                            description: HEAD, a branch, a tag, a commit or a version range. Empty means HEAD.
                            type: string
                        required:
                        - repoURL
                        type: object
                      type: array
                  required:
                  - deployedAt
                  - id
                  type: object
                type: array
              observedAt:
                format: date-time
                type: string
              operationState:
                description: The running or last operation.
                properties:
                  finishedAt:
                    format: date-time
                    type: string
                  message:
                    type: string
                  operation:
                    properties:
                      info:
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                          required:
                          - name
                          - value
                          type: object
                        type: array
                      initiatedBy:
                        properties:
                          automated:
                            type: boolean
                          username:
                            type: string
                        type: object
                      retry:
                        properties:
                          backoff:
                            properties:
                              duration:
                                description: The first wait, in seconds or as a duration such as `2m`.
                                type: string
                              factor:
                                format: int64
                                type: integer
                              maxDuration:
                                type: string
                            type: object
                          limit:
                            description: How often to try again. A negative number means without end.
                            format: int64
                            type: integer
                          refresh:
                            description: Try again at the newest revision.
                            type: boolean
                        type: object
                      sync:
                        properties:
                          autoHealAttemptsCount:
                            description: How many self-heals came in a row.
                            format: int64
                            type: integer
                          dryRun:
                            type: boolean
                          manifests:
                            description: Manifests to sync in place of what the sources render.
                            items:
                              type: string
                            type: array
                          prune:
                            type: boolean
                          resources:
                            description: Sync only these objects.
                            items:
                              properties:
                                group:
                                  type: string
                                kind:
                                  type: string
                                name:
                                  type: string
                                namespace:
                                  type: string
                              required:
                              - kind
                              - name
                              type: object
                            type: array
                          revision:
                            description: The revision to sync to, in place of the source's `targetRevision`.
                            type: string
                          revisions:
                            items:
                              type: string
                            type: array
                          source:
                            description: The source to sync from, in place of the spec's.
                            properties:
                              chart:
                                description: The chart's name, where the repository is a Helm repository.
                                type: string
                              directory:
                                description: Plain manifests and Jsonnet programs.
                                properties:
                                  exclude:
                                    description: Leave out the files that match this glob.
                                    type: string
                                  include:
                                    description: Read only the files that match this glob.
                                    type: string
                                  jsonnet:
                                    properties:
                                      extVars:
                                        items:
                                          properties:
                                            code:
                                              description: Evaluate the value as Jsonnet.
                                              type: boolean
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                      libs:
                                        description: Directories to search for imports, from the repository's root.
                                        items:
                                          type: string
                                        type: array
                                      tlas:
                                        items:
                                          properties:
                                            code:
                                              description: Evaluate the value as Jsonnet.
                                              type: boolean
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                    type: object
                                  recurse:
                                    description: Also read subdirectories.
                                    type: boolean
                                type: object
                              helm:
                                description: Options for `helm template`.
                                properties:
                                  apiVersions:
                                    items:
                                      type: string
                                    type: array
                                  fileParameters:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        path:
                                          type: string
                                      type: object
                                    type: array
                                  ignoreMissingValueFiles:
                                    type: boolean
                                  kubeVersion:
                                    type: string
                                  namespace:
                                    type: string
                                  parameters:
                                    items:
                                      properties:
                                        forceString:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      type: object
                                    type: array
                                  passCredentials:
                                    type: boolean
                                  releaseName:
                                    type: string
                                  skipCrds:
                                    type: boolean
                                  skipSchemaValidation:
                                    type: boolean
                                  skipTests:
                                    type: boolean
                                  valueFiles:
                                    items:
                                      type: string
                                    type: array
                                  values:
                                    description: Values as YAML text.
                                    type: string
                                  valuesObject:
                                    description: Values as an object. Replaces `values`.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  version:
                                    type: string
                                type: object
                              kustomize:
                                description: Overrides on top of the directory's kustomization.
                                properties:
                                  apiVersions:
                                    items:
                                      type: string
                                    type: array
                                  commonAnnotations:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  commonAnnotationsEnvsubst:
                                    type: boolean
                                  commonLabels:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  components:
                                    items:
                                      type: string
                                    type: array
                                  forceCommonAnnotations:
                                    type: boolean
                                  forceCommonLabels:
                                    type: boolean
                                  ignoreMissingComponents:
                                    type: boolean
                                  images:
                                    items:
                                      type: string
                                    type: array
                                  kubeVersion:
                                    type: string
                                  labelIncludeTemplates:
                                    type: boolean
                                  labelWithoutSelector:
                                    type: boolean
                                  namePrefix:
                                    type: string
                                  nameSuffix:
                                    type: string
                                  namespace:
                                    type: string
                                  patches:
                                    items:
                                      properties:
                                        options:
                                          additionalProperties:
                                            type: boolean
                                          type: object
                                        patch:
                                          type: string
                                        path:
                                          type: string
                                        target:
                                          properties:
                                            annotationSelector:
                                              type: string
                                            group:
                                              type: string
                                            kind:
                                              type: string
                                            labelSelector:
                                              type: string
                                            name:
                                              type: string
                                            namespace:
                                              type: string
                                            version:
                                              type: string
                                          type: object
                                      type: object
                                    type: array
                                  replicas:
                                    items:
                                      properties:
                                        count:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                        name:
                                          type: string
                                      required:
                                      - count
                                      - name
                                      type: object
                                    type: array
                                  version:
                                    type: string
                                type: object
                              name:
                                description: A label for people.
                                type: string
                              path:
                                description: The directory inside the repository.
                                type: string
                              plugin:
                                description: A config management plugin.
                                properties:
                                  env:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  name:
                                    type: string
                                  parameters:
                                    items:
                                      properties:
                                        array:
                                          items:
                                            type: string
                                          type: array
                                        map:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        name:
                                          type: string
                                        string:
                                          type: string
                                      type: object
                                    type: array
                                type: object
                              ref:
                                description: The name under which other sources read value files from this one, as `$NAME/path`.
                                type: string
                              repoURL:
                                description: The address of the Git repository, Helm repository or OCI registry.
                                type: string
                              targetRevision:
                                description: HEAD, a branch, a tag, a commit or a version range. Empty means HEAD.
                                type: string
                            required:
                            - repoURL
                            type: object
                          sources:
                            items:
                              description: A directory of a repository, a chart or an OCI artifact, at a revision.
                              properties:
                                chart:
                                  description: The chart's name, where the repository is a Helm repository.
                                  type: string
                                directory:
                                  description: Plain manifests and Jsonnet programs.
                                  properties:
                                    exclude:
                                      description: Leave out the files that match this glob.
                                      type: string
                                    include:
                                      description: Read only the files that match this glob.
                                      type: string
                                    jsonnet:
                                      properties:
                                        extVars:
                                          items:
                                            properties:
                                              code:
                                                description: Evaluate the value as Jsonnet.
                                                type: boolean
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                        libs:
                                          description: Directories to search for imports, from the repository's root.
                                          items:
                                            type: string
                                          type: array
                                        tlas:
                                          items:
                                            properties:
                                              code:
                                                description: Evaluate the value as Jsonnet.
                                                type: boolean
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                      type: object
                                    recurse:
                                      description: Also read subdirectories.
                                      type: boolean
                                  type: object
                                helm:
                                  description: Options for `helm template`.
                                  properties:
                                    apiVersions:
                                      items:
                                        type: string
                                      type: array
                                    fileParameters:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          path:
                                            type: string
                                        type: object
                                      type: array
                                    ignoreMissingValueFiles:
                                      type: boolean
                                    kubeVersion:
                                      type: string
                                    namespace:
                                      type: string
                                    parameters:
                                      items:
                                        properties:
                                          forceString:
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        type: object
                                      type: array
                                    passCredentials:
                                      type: boolean
                                    releaseName:
                                      type: string
                                    skipCrds:
                                      type: boolean
                                    skipSchemaValidation:
                                      type: boolean
                                    skipTests:
                                      type: boolean
                                    valueFiles:
                                      items:
                                        type: string
                                      type: array
                                    values:
                                      description: Values as YAML text.
                                      type: string
                                    valuesObject:
                                      description: Values as an object. Replaces `values`.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    version:
                                      type: string
                                  type: object
                                kustomize:
                                  description: Overrides on top of the directory's kustomization.
                                  properties:
                                    apiVersions:
                                      items:
                                        type: string
                                      type: array
                                    commonAnnotations:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    commonAnnotationsEnvsubst:
                                      type: boolean
                                    commonLabels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    components:
                                      items:
                                        type: string
                                      type: array
                                    forceCommonAnnotations:
                                      type: boolean
                                    forceCommonLabels:
                                      type: boolean
                                    ignoreMissingComponents:
                                      type: boolean
                                    images:
                                      items:
                                        type: string
                                      type: array
                                    kubeVersion:
                                      type: string
                                    labelIncludeTemplates:
                                      type: boolean
                                    labelWithoutSelector:
                                      type: boolean
                                    namePrefix:
                                      type: string
                                    nameSuffix:
                                      type: string
                                    namespace:
                                      type: string
                                    patches:
                                      items:
                                        properties:
                                          options:
                                            additionalProperties:
                                              type: boolean
                                            type: object
                                          patch:
                                            type: string
                                          path:
                                            type: string
                                          target:
                                            properties:
                                              annotationSelector:
                                                type: string
                                              group:
                                                type: string
                                              kind:
                                                type: string
                                              labelSelector:
                                                type: string
                                              name:
                                                type: string
                                              namespace:
                                                type: string
                                              version:
                                                type: string
                                            type: object
                                        type: object
                                      type: array
                                    replicas:
                                      items:
                                        properties:
                                          count:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            x-kubernetes-int-or-string: true
                                          name:
                                            type: string
                                        required:
                                        - count
                                        - name
                                        type: object
                                      type: array
                                    version:
                                      type: string
                                  type: object
                                name:
                                  description: A label for people.
                                  type: string
                                path:
                                  description: The directory inside the repository.
                                  type: string
                                plugin:
                                  description: A config management plugin.
                                  properties:
                                    env:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    name:
                                      type: string
                                    parameters:
                                      items:
                                        properties:
                                          array:
                                            items:
                                              type: string
                                            type: array
                                          map:
                                            additionalProperties:
                                              type: string
                                            type: object
                                          name:
                                            type: string
                                          string:
                                            type: string
                                        type: object
                                      type: array
                                  type: object
                                ref:
                                  description: The name under which other sources read value files from this one, as `$NAME/path`.
                                  type: string
                                repoURL:
                                  description: The address of the Git repository, Helm repository or OCI registry.
                                  type: string
                                targetRevision:
                                  description: HEAD, a branch, a tag, a commit or a version range. Empty means HEAD.
                                  type: string
                              required:
                              - repoURL
                              type: object
                            type: array
                          syncOptions:
                            items:
                              type: string
                            type: array
                          syncStrategy:
                            properties:
                              apply:
                                description: Apply the objects and run no hooks.
                                properties:
                                  force:
                                    description: Delete and create an object whose immutable field changed.
                                    type: boolean
                                type: object
                              hook:
                                description: Apply the objects and run the hooks. This is the default.
                                properties:
                                  force:
                                    description: Delete and create an object whose immutable field changed.
                                    type: boolean
                                type: object
                            type: object
                        type: object
                    type: object
                  phase:
                    type: string
                  retryCount:
                    format: int64
                    type: integer
                  startedAt:
                    format: date-time
                    type: string
                  syncResult:
                    properties:
                      managedNamespaceMetadata:
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            type: object
                        type: object
                      resources:
                        items:
                          description: What an operation did with one object.
                          properties:
                            group:
                              type: string
                            hookPhase:
                              description: How far the object or hook has come.
                              type: string
                            hookType:
                              type: string
                            images:
                              items:
                                type: string
                              type: array
                            kind:
                              type: string
                            message:
                              type: string
                            name:
                              type: string
                            namespace:
                              type: string
                            status:
                              type: string
                            syncPhase:
                              type: string
                            version:
                              type: string
                          required:
                          - group
                          - kind
                          - name
                          - namespace
                          - version
                          type: object
                        type: array
                      revision:
                        type: string
                      revisions:
                        items:
                          type: string
                        type: array
                      source:
                        description: A directory of a repository, a chart or an OCI artifact, at a revision.
                        properties:
                          chart:
                            description: The chart's name, where the repository is a Helm repository.
                            type: string
                          directory:
                            description: Plain manifests and Jsonnet programs.
                            properties:
                              exclude:
                                description: Leave out the files that match this glob.
                                type: string
                              include:
                                description: Read only the files that match this glob.
                                type: string
                              jsonnet:
                                properties:
                                  extVars:
                                    items:
                                      properties:
                                        code:
                                          description: Evaluate the value as Jsonnet.
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  libs:
                                    description: Directories to search for imports, from the repository's root.
                                    items:
                                      type: string
                                    type: array
                                  tlas:
                                    items:
                                      properties:
                                        code:
                                          description: Evaluate the value as Jsonnet.
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                type: object
                              recurse:
                                description: Also read subdirectories.
                                type: boolean
                            type: object
                          helm:
                            description: Options for `helm template`.
                            properties:
                              apiVersions:
                                items:
                                  type: string
                                type: array
                              fileParameters:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    path:
                                      type: string
                                  type: object
                                type: array
                              ignoreMissingValueFiles:
                                type: boolean
                              kubeVersion:
                                type: string
                              namespace:
                                type: string
                              parameters:
                                items:
                                  properties:
                                    forceString:
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  type: object
                                type: array
                              passCredentials:
                                type: boolean
                              releaseName:
                                type: string
                              skipCrds:
                                type: boolean
                              skipSchemaValidation:
                                type: boolean
                              skipTests:
                                type: boolean
                              valueFiles:
                                items:
                                  type: string
                                type: array
                              values:
                                description: Values as YAML text.
                                type: string
                              valuesObject:
                                description: Values as an object. Replaces `values`.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              version:
                                type: string
                            type: object
                          kustomize:
                            description: Overrides on top of the directory's kustomization.
                            properties:
                              apiVersions:
                                items:
                                  type: string
                                type: array
                              commonAnnotations:
                                additionalProperties:
                                  type: string
                                type: object
                              commonAnnotationsEnvsubst:
                                type: boolean
                              commonLabels:
                                additionalProperties:
                                  type: string
                                type: object
                              components:
                                items:
                                  type: string
                                type: array
                              forceCommonAnnotations:
                                type: boolean
                              forceCommonLabels:
                                type: boolean
                              ignoreMissingComponents:
                                type: boolean
                              images:
                                items:
                                  type: string
                                type: array
                              kubeVersion:
                                type: string
                              labelIncludeTemplates:
                                type: boolean
                              labelWithoutSelector:
                                type: boolean
                              namePrefix:
                                type: string
                              nameSuffix:
                                type: string
                              namespace:
                                type: string
                              patches:
                                items:
                                  properties:
                                    options:
                                      additionalProperties:
                                        type: boolean
                                      type: object
                                    patch:
                                      type: string
                                    path:
                                      type: string
                                    target:
                                      properties:
                                        annotationSelector:
                                          type: string
                                        group:
                                          type: string
                                        kind:
                                          type: string
                                        labelSelector:
                                          type: string
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                        version:
                                          type: string
                                      type: object
                                  type: object
                                type: array
                              replicas:
                                items:
                                  properties:
                                    count:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                    name:
                                      type: string
                                  required:
                                  - count
                                  - name
                                  type: object
                                type: array
                              version:
                                type: string
                            type: object
                          name:
                            description: A label for people.
                            type: string
                          path:
                            description: The directory inside the repository.
                            type: string
                          plugin:
                            description: A config management plugin.
                            properties:
                              env:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              name:
                                type: string
                              parameters:
                                items:
                                  properties:
                                    array:
                                      items:
                                        type: string
                                      type: array
                                    map:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    name:
                                      type: string
                                    string:
                                      type: string
                                  type: object
                                type: array
                            type: object
                          ref:
                            description: The name under which other sources read value files from this one, as `$NAME/path`.
                            type: string
                          repoURL:
                            description: The address of the Git repository, Helm repository or OCI registry.
                            type: string
                          targetRevision:
                            description: HEAD, a branch, a tag, a commit or a version range. Empty means HEAD.
                            type: string
                        required:
                        - repoURL
                        type: object
                      sources:
                        items:
                          description: A directory of a repository, a chart or an OCI artifact, at a revision.
                          properties:
                            chart:
                              description: The chart's name, where the repository is a Helm repository.
                              type: string
                            directory:
                              description: Plain manifests and Jsonnet programs.
                              properties:
                                exclude:
                                  description: Leave out the files that match this glob.
                                  type: string
                                include:
                                  description: Read only the files that match this glob.
                                  type: string
                                jsonnet:
                                  properties:
                                    extVars:
                                      items:
                                        properties:
                                          code:
                                            description: Evaluate the value as Jsonnet.
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    libs:
                                      description: Directories to search for imports, from the repository's root.
                                      items:
                                        type: string
                                      type: array
                                    tlas:
                                      items:
                                        properties:
                                          code:
                                            description: Evaluate the value as Jsonnet.
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                  type: object
                                recurse:
                                  description: Also read subdirectories.
                                  type: boolean
                              type: object
                            helm:
                              description: Options for `helm template`.
                              properties:
                                apiVersions:
                                  items:
                                    type: string
                                  type: array
                                fileParameters:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      path:
                                        type: string
                                    type: object
                                  type: array
                                ignoreMissingValueFiles:
                                  type: boolean
                                kubeVersion:
                                  type: string
                                namespace:
                                  type: string
                                parameters:
                                  items:
                                    properties:
                                      forceString:
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    type: object
                                  type: array
                                passCredentials:
                                  type: boolean
                                releaseName:
                                  type: string
                                skipCrds:
                                  type: boolean
                                skipSchemaValidation:
                                  type: boolean
                                skipTests:
                                  type: boolean
                                valueFiles:
                                  items:
                                    type: string
                                  type: array
                                values:
                                  description: Values as YAML text.
                                  type: string
                                valuesObject:
                                  description: Values as an object. Replaces `values`.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                version:
                                  type: string
                              type: object
                            kustomize:
                              description: Overrides on top of the directory's kustomization.
                              properties:
                                apiVersions:
                                  items:
                                    type: string
                                  type: array
                                commonAnnotations:
                                  additionalProperties:
                                    type: string
                                  type: object
                                commonAnnotationsEnvsubst:
                                  type: boolean
                                commonLabels:
                                  additionalProperties:
                                    type: string
                                  type: object
                                components:
                                  items:
                                    type: string
                                  type: array
                                forceCommonAnnotations:
                                  type: boolean
                                forceCommonLabels:
                                  type: boolean
                                ignoreMissingComponents:
                                  type: boolean
                                images:
                                  items:
                                    type: string
                                  type: array
                                kubeVersion:
                                  type: string
                                labelIncludeTemplates:
                                  type: boolean
                                labelWithoutSelector:
                                  type: boolean
                                namePrefix:
                                  type: string
                                nameSuffix:
                                  type: string
                                namespace:
                                  type: string
                                patches:
                                  items:
                                    properties:
                                      options:
                                        additionalProperties:
                                          type: boolean
                                        type: object
                                      patch:
                                        type: string
                                      path:
                                        type: string
                                      target:
                                        properties:
                                          annotationSelector:
                                            type: string
                                          group:
                                            type: string
                                          kind:
                                            type: string
                                          labelSelector:
                                            type: string
                                          name:
                                            type: string
                                          namespace:
                                            type: string
                                          version:
                                            type: string
                                        type: object
                                    type: object
                                  type: array
                                replicas:
                                  items:
                                    properties:
                                      count:
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        x-kubernetes-int-or-string: true
                                      name:
                                        type: string
                                    required:
                                    - count
                                    - name
                                    type: object
                                  type: array
                                version:
                                  type: string
                              type: object
                            name:
                              description: A label for people.
                              type: string
                            path:
                              description: The directory inside the repository.
                              type: string
                            plugin:
                              description: A config management plugin.
                              properties:
                                env:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                name:
                                  type: string
                                parameters:
                                  items:
                                    properties:
                                      array:
                                        items:
                                          type: string
                                        type: array
                                      map:
                                        additionalProperties:
                                          type: string
                                        type: object
                                      name:
                                        type: string
                                      string:
                                        type: string
                                    type: object
                                  type: array
                              type: object
                            ref:
                              description: The name under which other sources read value files from this one, as `$NAME/path`.
                              type: string
                            repoURL:
                              description: The address of the Git repository, Helm repository or OCI registry.
                              type: string
                            targetRevision:
                              description: HEAD, a branch, a tag, a commit or a version range. Empty means HEAD.
                              type: string
                          required:
                          - repoURL
                          type: object
                        type: array
                    required:
                    - revision
                    type: object
                required:
                - operation
                - phase
                - startedAt
                type: object
              reconciledAt:
                description: When the sources were last compared with the cluster.
                format: date-time
                type: string
              resourceHealthSource:
                type: string
              resources:
                items:
                  properties:
                    differences:
                      description: The first fields that differ from the sources. Values are never stored.
                      items:
                        properties:
                          manager:
                            description: The field manager that last wrote the field in the cluster.
                            type: string
                          path:
                            description: The field, such as `spec.template.spec.containers[name=web].image`.
                            type: string
                        required:
                        - path
                        type: object
                      type: array
                    group:
                      type: string
                    health:
                      description: The health of one object.
                      properties:
                        message:
                          type: string
                        status:
                          type: string
                      type: object
                    hook:
                      type: boolean
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    requiresDeletionConfirmation:
                      type: boolean
                    requiresPruning:
                      type: boolean
                    status:
                      type: string
                    syncWave:
                      format: int64
                      type: integer
                    version:
                      type: string
                  type: object
                type: array
              sourceHydrator:
                properties:
                  currentOperation:
                    properties:
                      drySHA:
                        type: string
                      finishedAt:
                        format: date-time
                        type: string
                      hydratedSHA:
                        type: string
                      message:
                        type: string
                      phase:
                        type: string
                      sourceHydrator:
                        description: Renders a dry source and pushes the result to a branch.
                        properties:
                          drySource:
                            properties:
                              directory:
                                description: Plain manifests and Jsonnet programs.
                                properties:
                                  exclude:
                                    description: Leave out the files that match this glob.
                                    type: string
                                  include:
                                    description: Read only the files that match this glob.
                                    type: string
                                  jsonnet:
                                    properties:
                                      extVars:
                                        items:
                                          properties:
                                            code:
                                              description: Evaluate the value as Jsonnet.
                                              type: boolean
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                      libs:
                                        description: Directories to search for imports, from the repository's root.
                                        items:
                                          type: string
                                        type: array
                                      tlas:
                                        items:
                                          properties:
                                            code:
                                              description: Evaluate the value as Jsonnet.
                                              type: boolean
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                    type: object
                                  recurse:
                                    description: Also read subdirectories.
                                    type: boolean
                                type: object
                              helm:
                                description: Options for `helm template`.
                                properties:
                                  apiVersions:
                                    items:
                                      type: string
                                    type: array
                                  fileParameters:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        path:
                                          type: string
                                      type: object
                                    type: array
                                  ignoreMissingValueFiles:
                                    type: boolean
                                  kubeVersion:
                                    type: string
                                  namespace:
                                    type: string
                                  parameters:
                                    items:
                                      properties:
                                        forceString:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      type: object
                                    type: array
                                  passCredentials:
                                    type: boolean
                                  releaseName:
                                    type: string
                                  skipCrds:
                                    type: boolean
                                  skipSchemaValidation:
                                    type: boolean
                                  skipTests:
                                    type: boolean
                                  valueFiles:
                                    items:
                                      type: string
                                    type: array
                                  values:
                                    description: Values as YAML text.
                                    type: string
                                  valuesObject:
                                    description: Values as an object. Replaces `values`.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  version:
                                    type: string
                                type: object
                              kustomize:
                                description: Overrides on top of the directory's kustomization.
                                properties:
                                  apiVersions:
                                    items:
                                      type: string
                                    type: array
                                  commonAnnotations:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  commonAnnotationsEnvsubst:
                                    type: boolean
                                  commonLabels:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  components:
                                    items:
                                      type: string
                                    type: array
                                  forceCommonAnnotations:
                                    type: boolean
                                  forceCommonLabels:
                                    type: boolean
                                  ignoreMissingComponents:
                                    type: boolean
                                  images:
                                    items:
                                      type: string
                                    type: array
                                  kubeVersion:
                                    type: string
                                  labelIncludeTemplates:
                                    type: boolean
                                  labelWithoutSelector:
                                    type: boolean
                                  namePrefix:
                                    type: string
                                  nameSuffix:
                                    type: string
                                  namespace:
                                    type: string
                                  patches:
                                    items:
                                      properties:
                                        options:
                                          additionalProperties:
                                            type: boolean
                                          type: object
                                        patch:
                                          type: string
                                        path:
                                          type: string
                                        target:
                                          properties:
                                            annotationSelector:
                                              type: string
                                            group:
                                              type: string
                                            kind:
                                              type: string
                                            labelSelector:
                                              type: string
                                            name:
                                              type: string
                                            namespace:
                                              type: string
                                            version:
                                              type: string
                                          type: object
                                      type: object
                                    type: array
                                  replicas:
                                    items:
                                      properties:
                                        count:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                        name:
                                          type: string
                                      required:
                                      - count
                                      - name
                                      type: object
                                    type: array
                                  version:
                                    type: string
                                type: object
                              path:
                                type: string
                              plugin:
                                description: A config management plugin.
                                properties:
                                  env:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  name:
                                    type: string
                                  parameters:
                                    items:
                                      properties:
                                        array:
                                          items:
                                            type: string
                                          type: array
                                        map:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        name:
                                          type: string
                                        string:
                                          type: string
                                      type: object
                                    type: array
                                type: object
                              repoURL:
                                type: string
                              targetRevision:
                                type: string
                            required:
                            - path
                            - repoURL
                            - targetRevision
                            type: object
                          hydrateTo:
                            properties:
                              targetBranch:
                                type: string
                            required:
                            - targetBranch
                            type: object
                          syncSource:
                            properties:
                              path:
                                type: string
                              targetBranch:
                                type: string
                            required:
                            - path
                            - targetBranch
                            type: object
                        required:
                        - drySource
                        - syncSource
                        type: object
                      startedAt:
                        format: date-time
                        type: string
                    required:
                    - message
                    - phase
                    type: object
                  lastSuccessfulOperation:
                    properties:
                      drySHA:
                        type: string
                      hydratedSHA:
                        type: string
                      sourceHydrator:
                        description: Renders a dry source and pushes the result to a branch.
                        properties:
                          drySource:
                            properties:
                              directory:
                                description: Plain manifests and Jsonnet programs.
                                properties:
                                  exclude:
                                    description: Leave out the files that match this glob.
                                    type: string
                                  include:
                                    description: Read only the files that match this glob.
                                    type: string
                                  jsonnet:
                                    properties:
                                      extVars:
                                        items:
                                          properties:
                                            code:
                                              description: Evaluate the value as Jsonnet.
                                              type: boolean
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                      libs:
                                        description: Directories to search for imports, from the repository's root.
                                        items:
                                          type: string
                                        type: array
                                      tlas:
                                        items:
                                          properties:
                                            code:
                                              description: Evaluate the value as Jsonnet.
                                              type: boolean
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                    type: object
                                  recurse:
                                    description: Also read subdirectories.
                                    type: boolean
                                type: object
                              helm:
                                description: Options for `helm template`.
                                properties:
                                  apiVersions:
                                    items:
                                      type: string
                                    type: array
                                  fileParameters:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        path:
                                          type: string
                                      type: object
                                    type: array
                                  ignoreMissingValueFiles:
                                    type: boolean
                                  kubeVersion:
                                    type: string
                                  namespace:
                                    type: string
                                  parameters:
                                    items:
                                      properties:
                                        forceString:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      type: object
                                    type: array
                                  passCredentials:
                                    type: boolean
                                  releaseName:
                                    type: string
                                  skipCrds:
                                    type: boolean
                                  skipSchemaValidation:
                                    type: boolean
                                  skipTests:
                                    type: boolean
                                  valueFiles:
                                    items:
                                      type: string
                                    type: array
                                  values:
                                    description: Values as YAML text.
                                    type: string
                                  valuesObject:
                                    description: Values as an object. Replaces `values`.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  version:
                                    type: string
                                type: object
                              kustomize:
                                description: Overrides on top of the directory's kustomization.
                                properties:
                                  apiVersions:
                                    items:
                                      type: string
                                    type: array
                                  commonAnnotations:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  commonAnnotationsEnvsubst:
                                    type: boolean
                                  commonLabels:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  components:
                                    items:
                                      type: string
                                    type: array
                                  forceCommonAnnotations:
                                    type: boolean
                                  forceCommonLabels:
                                    type: boolean
                                  ignoreMissingComponents:
                                    type: boolean
                                  images:
                                    items:
                                      type: string
                                    type: array
                                  kubeVersion:
                                    type: string
                                  labelIncludeTemplates:
                                    type: boolean
                                  labelWithoutSelector:
                                    type: boolean
                                  namePrefix:
                                    type: string
                                  nameSuffix:
                                    type: string
                                  namespace:
                                    type: string
                                  patches:
                                    items:
                                      properties:
                                        options:
                                          additionalProperties:
                                            type: boolean
                                          type: object
                                        patch:
                                          type: string
                                        path:
                                          type: string
                                        target:
                                          properties:
                                            annotationSelector:
                                              type: string
                                            group:
                                              type: string
                                            kind:
                                              type: string
                                            labelSelector:
                                              type: string
                                            name:
                                              type: string
                                            namespace:
                                              type: string
                                            version:
                                              type: string
                                          type: object
                                      type: object
                                    type: array
                                  replicas:
                                    items:
                                      properties:
                                        count:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                        name:
                                          type: string
                                      required:
                                      - count
                                      - name
                                      type: object
                                    type: array
                                  version:
                                    type: string
                                type: object
                              path:
                                type: string
                              plugin:
                                description: A config management plugin.
                                properties:
                                  env:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  name:
                                    type: string
                                  parameters:
                                    items:
                                      properties:
                                        array:
                                          items:
                                            type: string
                                          type: array
                                        map:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        name:
                                          type: string
                                        string:
                                          type: string
                                      type: object
                                    type: array
                                type: object
                              repoURL:
                                type: string
                              targetRevision:
                                type: string
                            required:
                            - path
                            - repoURL
                            - targetRevision
                            type: object
                          hydrateTo:
                            properties:
                              targetBranch:
                                type: string
                            required:
                            - targetBranch
                            type: object
                          syncSource:
                            properties:
                              path:
                                type: string
                              targetBranch:
                                type: string
                            required:
                            - path
                            - targetBranch
                            type: object
                        required:
                        - drySource
                        - syncSource
                        type: object
                    type: object
                type: object
              sourceType:
                type: string
              sourceTypes:
                items:
                  type: string
                type: array
              summary:
                properties:
                  externalURLs:
                    items:
                      type: string
                    type: array
                  images:
                    items:
                      type: string
                    type: array
                type: object
              sync:
                description: Whether the cluster holds what the sources declare.
                properties:
                  comparedTo:
                    description: The parts of the spec that the sync status is about.
                    properties:
                      destination:
                        description: A cluster, by address or by name, and a namespace in it.
                        properties:
                          name:
                            type: string
                          namespace:
                            description: The namespace of the objects that name none.
                            type: string
                          server:
                            type: string
                        type: object
                      ignoreDifferences:
                        items:
                          properties:
                            group:
                              type: string
                            jqPathExpressions:
                              items:
                                type: string
                              type: array
                            jsonPointers:
                              items:
                                type: string
                              type: array
                            kind:
                              type: string
                            managedFieldsManagers:
                              description: Ignore every field that these field managers own.
                              items:
                                type: string
                              type: array
                            name:
                              type: string
                            namespace:
                              type: string
                          required:
                          - kind
                          type: object
                        type: array
                      source:
                        description: A directory of a repository, a chart or an OCI artifact, at a revision.
                        properties:
                          chart:
                            description: The chart's name, where the repository is a Helm repository.
                            type: string
                          directory:
                            description: Plain manifests and Jsonnet programs.
                            properties:
                              exclude:
                                description: Leave out the files that match this glob.
                                type: string
                              include:
                                description: Read only the files that match this glob.
                                type: string
                              jsonnet:
                                properties:
                                  extVars:
                                    items:
                                      properties:
                                        code:
                                          description: Evaluate the value as Jsonnet.
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  libs:
                                    description: Directories to search for imports, from the repository's root.
                                    items:
                                      type: string
                                    type: array
                                  tlas:
                                    items:
                                      properties:
                                        code:
                                          description: Evaluate the value as Jsonnet.
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                type: object
                              recurse:
                                description: Also read subdirectories.
                                type: boolean
                            type: object
                          helm:
                            description: Options for `helm template`.
                            properties:
                              apiVersions:
                                items:
                                  type: string
                                type: array
                              fileParameters:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    path:
                                      type: string
                                  type: object
                                type: array
                              ignoreMissingValueFiles:
                                type: boolean
                              kubeVersion:
                                type: string
                              namespace:
                                type: string
                              parameters:
                                items:
                                  properties:
                                    forceString:
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  type: object
                                type: array
                              passCredentials:
                                type: boolean
                              releaseName:
                                type: string
                              skipCrds:
                                type: boolean
                              skipSchemaValidation:
                                type: boolean
                              skipTests:
                                type: boolean
                              valueFiles:
                                items:
                                  type: string
                                type: array
                              values:
                                description: Values as YAML text.
                                type: string
                              valuesObject:
                                description: Values as an object. Replaces `values`.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              version:
                                type: string
                            type: object
                          kustomize:
                            description: Overrides on top of the directory's kustomization.
                            properties:
                              apiVersions:
                                items:
                                  type: string
                                type: array
                              commonAnnotations:
                                additionalProperties:
                                  type: string
                                type: object
                              commonAnnotationsEnvsubst:
                                type: boolean
                              commonLabels:
                                additionalProperties:
                                  type: string
                                type: object
                              components:
                                items:
                                  type: string
                                type: array
                              forceCommonAnnotations:
                                type: boolean
                              forceCommonLabels:
                                type: boolean
                              ignoreMissingComponents:
                                type: boolean
                              images:
                                items:
                                  type: string
                                type: array
                              kubeVersion:
                                type: string
                              labelIncludeTemplates:
                                type: boolean
                              labelWithoutSelector:
                                type: boolean
                              namePrefix:
                                type: string
                              nameSuffix:
                                type: string
                              namespace:
                                type: string
                              patches:
                                items:
                                  properties:
                                    options:
                                      additionalProperties:
                                        type: boolean
                                      type: object
                                    patch:
                                      type: string
                                    path:
                                      type: string
                                    target:
                                      properties:
                                        annotationSelector:
                                          type: string
                                        group:
                                          type: string
                                        kind:
                                          type: string
                                        labelSelector:
                                          type: string
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                        version:
                                          type: string
                                      type: object
                                  type: object
                                type: array
                              replicas:
                                items:
                                  properties:
                                    count:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                    name:
                                      type: string
                                  required:
                                  - count
                                  - name
                                  type: object
                                type: array
                              version:
                                type: string
                            type: object
                          name:
                            description: A label for people.
                            type: string
                          path:
                            description: The directory inside the repository.
                            type: string
                          plugin:
                            description: A config management plugin.
                            properties:
                              env:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              name:
                                type: string
                              parameters:
                                items:
                                  properties:
                                    array:
                                      items:
                                        type: string
                                      type: array
                                    map:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    name:
                                      type: string
                                    string:
                                      type: string
                                  type: object
                                type: array
                            type: object
                          ref:
                            description: The name under which other sources read value files from this one, as `$NAME/path`.
                            type: string
                          repoURL:
                            description: The address of the Git repository, Helm repository or OCI registry.
                            type: string
                          targetRevision:
                            description: HEAD, a branch, a tag, a commit or a version range. Empty means HEAD.
                            type: string
                        required:
                        - repoURL
                        type: object
                      sources:
                        items:
                          description: A directory of a repository, a chart or an OCI artifact, at a revision.
                          properties:
                            chart:
                              description: The chart's name, where the repository is a Helm repository.
                              type: string
                            directory:
                              description: Plain manifests and Jsonnet programs.
                              properties:
                                exclude:
                                  description: Leave out the files that match this glob.
                                  type: string
                                include:
                                  description: Read only the files that match this glob.
                                  type: string
                                jsonnet:
                                  properties:
                                    extVars:
                                      items:
                                        properties:
                                          code:
                                            description: Evaluate the value as Jsonnet.
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    libs:
                                      description: Directories to search for imports, from the repository's root.
                                      items:
                                        type: string
                                      type: array
                                    tlas:
                                      items:
                                        properties:
                                          code:
                                            description: Evaluate the value as Jsonnet.
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                  type: object
                                recurse:
                                  description: Also read subdirectories.
                                  type: boolean
                              type: object
                            helm:
                              description: Options for `helm template`.
                              properties:
                                apiVersions:
                                  items:
                                    type: string
                                  type: array
                                fileParameters:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      path:
                                        type: string
                                    type: object
                                  type: array
                                ignoreMissingValueFiles:
                                  type: boolean
                                kubeVersion:
                                  type: string
                                namespace:
                                  type: string
                                parameters:
                                  items:
                                    properties:
                                      forceString:
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    type: object
                                  type: array
                                passCredentials:
                                  type: boolean
                                releaseName:
                                  type: string
                                skipCrds:
                                  type: boolean
                                skipSchemaValidation:
                                  type: boolean
                                skipTests:
                                  type: boolean
                                valueFiles:
                                  items:
                                    type: string
                                  type: array
                                values:
                                  description: Values as YAML text.
                                  type: string
                                valuesObject:
                                  description: Values as an object. Replaces `values`.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                version:
                                  type: string
                              type: object
                            kustomize:
                              description: Overrides on top of the directory's kustomization.
                              properties:
                                apiVersions:
                                  items:
                                    type: string
                                  type: array
                                commonAnnotations:
                                  additionalProperties:
                                    type: string
                                  type: object
                                commonAnnotationsEnvsubst:
                                  type: boolean
                                commonLabels:
                                  additionalProperties:
                                    type: string
                                  type: object
                                components:
                                  items:
                                    type: string
                                  type: array
                                forceCommonAnnotations:
                                  type: boolean
                                forceCommonLabels:
                                  type: boolean
                                ignoreMissingComponents:
                                  type: boolean
                                images:
                                  items:
                                    type: string
                                  type: array
                                kubeVersion:
                                  type: string
                                labelIncludeTemplates:
                                  type: boolean
                                labelWithoutSelector:
                                  type: boolean
                                namePrefix:
                                  type: string
                                nameSuffix:
                                  type: string
                                namespace:
                                  type: string
                                patches:
                                  items:
                                    properties:
                                      options:
                                        additionalProperties:
                                          type: boolean
                                        type: object
                                      patch:
                                        type: string
                                      path:
                                        type: string
                                      target:
                                        properties:
                                          annotationSelector:
                                            type: string
                                          group:
                                            type: string
                                          kind:
                                            type: string
                                          labelSelector:
                                            type: string
                                          name:
                                            type: string
                                          namespace:
                                            type: string
                                          version:
                                            type: string
                                        type: object
                                    type: object
                                  type: array
                                replicas:
                                  items:
                                    properties:
                                      count:
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        x-kubernetes-int-or-string: true
                                      name:
                                        type: string
                                    required:
                                    - count
                                    - name
                                    type: object
                                  type: array
                                version:
                                  type: string
                              type: object
                            name:
                              description: A label for people.
                              type: string
                            path:
                              description: The directory inside the repository.
                              type: string
                            plugin:
                              description: A config management plugin.
                              properties:
                                env:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                name:
                                  type: string
                                parameters:
                                  items:
                                    properties:
                                      array:
                                        items:
                                          type: string
                                        type: array
                                      map:
                                        additionalProperties:
                                          type: string
                                        type: object
                                      name:
                                        type: string
                                      string:
                                        type: string
                                    type: object
                                  type: array
                              type: object
                            ref:
                              description: The name under which other sources read value files from this one, as `$NAME/path`.
                              type: string
                            repoURL:
                              description: The address of the Git repository, Helm repository or OCI registry.
                              type: string
                            targetRevision:
                              description: HEAD, a branch, a tag, a commit or a version range. Empty means HEAD.
                              type: string
                          required:
                          - repoURL
                          type: object
                        type: array
                    required:
                    - destination
                    type: object
                  revision:
                    type: string
                  revisions:
                    items:
                      type: string
                    type: array
                  status:
                    type: string
                required:
                - status
                type: object
            type: object
        required:
        - metadata
        - spec
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: appprojects.argoproj.io
    app.kubernetes.io/part-of: argocd
  name: appprojects.argoproj.io
spec:
  group: argoproj.io
  names:
    kind: AppProject
    listKind: AppProjectList
    plural: appprojects
    shortNames:
    - appproj
    - appprojs
    singular: appproject
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Bounds where its Applications read from, where they deploy to, what they deploy and when.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              clusterResourceBlacklist:
                items:
                  properties:
                    group:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                  required:
                  - group
                  - kind
                  type: object
                type: array
              clusterResourceWhitelist:
                description: The cluster-scoped kinds that may be deployed. Empty means none.
                items:
                  properties:
                    group:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                  required:
                  - group
                  - kind
                  type: object
                type: array
              description:
                type: string
              destinationServiceAccounts:
                description: The service accounts to impersonate in a sync. The first match counts.
                items:
                  properties:
                    defaultServiceAccount:
                      description: "`NAME`, in the destination namespace, or `NAMESPACE:NAME`."
                      type: string
                    namespace:
                      type: string
                    server:
                      type: string
                  required:
                  - defaultServiceAccount
                  - server
                  type: object
                type: array
              destinations:
                description: Globs of the clusters and namespaces that may be written. A leading `!` denies.
                items:
                  description: A cluster, by address or by name, and a namespace in it.
                  properties:
                    name:
                      type: string
                    namespace:
                      description: The namespace of the objects that name none.
                      type: string
                    server:
                      type: string
                  type: object
                type: array
              namespaceResourceBlacklist:
                items:
                  properties:
                    group:
                      type: string
                    kind:
                      type: string
                  required:
                  - group
                  - kind
                  type: object
                type: array
              namespaceResourceWhitelist:
                description: The namespaced kinds that may be deployed. Absent means all.
                items:
                  properties:
                    group:
                      type: string
                    kind:
                      type: string
                  required:
                  - group
                  - kind
                  type: object
                type: array
              orphanedResources:
                description: Report the objects in a destination namespace that no Application manages.
                properties:
                  ignore:
                    items:
                      properties:
                        group:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                      type: object
                    type: array
                  warn:
                    type: boolean
                type: object
              permitOnlyProjectScopedClusters:
                type: boolean
              roles:
                items:
                  properties:
                    description:
                      type: string
                    groups:
                      items:
                        type: string
                      type: array
                    jwtTokens:
                      items:
                        properties:
                          exp:
                            format: int64
                            type: integer
                          iat:
                            format: int64
                            type: integer
                          id:
                            type: string
                        required:
                        - iat
                        type: object
                      type: array
                    name:
                      type: string
                    policies:
                      items:
                        type: string
                      type: array
                  required:
                  - name
                  type: object
                type: array
              signatureKeys:
                items:
                  properties:
                    keyID:
                      type: string
                  required:
                  - keyID
                  type: object
                type: array
              sourceNamespaces:
                description: Globs of the namespaces, besides the control plane's, whose Applications may use this project.
                items:
                  type: string
                type: array
              sourceRepos:
                description: Globs of the repositories that may be read. A leading `!` denies.
                items:
                  type: string
                type: array
              syncWindows:
                items:
                  description: A recurring span of time in which syncs are allowed or denied.
                  properties:
                    andOperator:
                      description: Demand a match in each of the given lists, not in any one.
                      type: boolean
                    applications:
                      items:
                        type: string
                      type: array
                    clusters:
                      items:
                        type: string
                      type: array
                    description:
                      type: string
                    duration:
                      type: string
                    kind:
                      description: "`allow` or `deny`."
                      type: string
                    manualSync:
                      description: Let manual syncs through.
                      type: boolean
                    namespaces:
                      items:
                        type: string
                      type: array
                    schedule:
                      description: When the window opens, as a cron expression.
                      type: string
                    timeZone:
                      description: An IANA time zone. The default is UTC.
                      type: string
                  type: object
                type: array
            type: object
          status:
            properties:
              jwtTokensByRole:
                additionalProperties:
                  properties:
                    items:
                      items:
                        properties:
                          exp:
                            format: int64
                            type: integer
                          iat:
                            format: int64
                            type: integer
                          id:
                            type: string
                        required:
                        - iat
                        type: object
                      type: array
                  type: object
                type: object
            type: object
        required:
        - metadata
        - spec
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: applicationsets.argoproj.io
    app.kubernetes.io/part-of: argocd
  name: applicationsets.argoproj.io
spec:
  group: argoproj.io
  names:
    kind: ApplicationSet
    listKind: ApplicationSetList
    plural: applicationsets
    shortNames:
    - appset
    - appsets
    singular: applicationset
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Applications made from one template, one for each set of parameters that the generators yield.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              applyNestedSelectors:
                description: "Has no effect: selectors apply at every level."
                type: boolean
              generators:
                items:
                  description: A source of parameters.
                  properties:
                    clusterDecisionResource:
                      description: The clusters that another controller lists in the status of its own resource.
                      properties:
                        configMapRef:
                          description: The ConfigMap that gives the resource's `apiVersion`, `kind`, `statusListKey` and `matchKey`.
                          type: string
                        labelSelector:
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                        name:
                          type: string
                        requeueAfterSeconds:
                          format: int64
                          type: integer
                        template:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          additionalProperties:
                            type: string
                          type: object
                      required:
                      - configMapRef
                      type: object
                    clusters:
                      properties:
                        flatList:
                          description: Yield one set of parameters, which lists all clusters under `clusters`.
                          type: boolean
                        selector:
                          description: Selects by the labels of the cluster Secrets.
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                        template:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          additionalProperties:
                            type: string
                          type: object
                      type: object
                    git:
                      properties:
                        directories:
                          items:
                            properties:
                              exclude:
                                type: boolean
                              path:
                                type: string
                            required:
                            - path
                            type: object
                          type: array
                        files:
                          items:
                            properties:
                              exclude:
                                type: boolean
                              path:
                                type: string
                            required:
                            - path
                            type: object
                          type: array
                        pathParamPrefix:
                          description: A name to put the path parameters under, so that two Git generators can be combined.
                          type: string
                        repoURL:
                          type: string
                        requeueAfterSeconds:
                          format: int64
                          type: integer
                        revision:
                          type: string
                        template:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          additionalProperties:
                            type: string
                          type: object
                      required:
                      - repoURL
                      - revision
                      type: object
                    list:
                      properties:
                        elements:
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        elementsYaml:
                          description: More elements, as a YAML or JSON list in text.
                          type: string
                        template:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                    matrix:
                      description: Every combination of two generators' parameters.
                      properties:
                        generators:
                          items:
                            description: A generator inside a matrix or merge. A CRD can't be recursive, so its own matrix and merge are free-form.
                            properties:
                              clusterDecisionResource:
                                description: The clusters that another controller lists in the status of its own resource.
                                properties:
                                  configMapRef:
                                    description: The ConfigMap that gives the resource's `apiVersion`, `kind`, `statusListKey` and `matchKey`.
                                    type: string
                                  labelSelector:
                                    properties:
                                      matchExpressions:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            operator:
                                              description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                              type: string
                                            values:
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                      matchLabels:
                                        additionalProperties:
                                          type: string
                                        type: object
                                    type: object
                                  name:
                                    type: string
                                  requeueAfterSeconds:
                                    format: int64
                                    type: integer
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  values:
                                    additionalProperties:
                                      type: string
                                    type: object
                                required:
                                - configMapRef
                                type: object
                              clusters:
                                properties:
                                  flatList:
                                    description: Yield one set of parameters, which lists all clusters under `clusters`.
                                    type: boolean
                                  selector:
                                    description: Selects by the labels of the cluster Secrets.
                                    properties:
                                      matchExpressions:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            operator:
                                              description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                              type: string
                                            values:
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                      matchLabels:
                                        additionalProperties:
                                          type: string
                                        type: object
                                    type: object
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  values:
                                    additionalProperties:
                                      type: string
                                    type: object
                                type: object
                              git:
                                properties:
                                  directories:
                                    items:
                                      properties:
                                        exclude:
                                          type: boolean
                                        path:
                                          type: string
                                      required:
                                      - path
                                      type: object
                                    type: array
                                  files:
                                    items:
                                      properties:
                                        exclude:
                                          type: boolean
                                        path:
                                          type: string
                                      required:
                                      - path
                                      type: object
                                    type: array
                                  pathParamPrefix:
                                    description: A name to put the path parameters under, so that two Git generators can be combined.
                                    type: string
                                  repoURL:
                                    type: string
                                  requeueAfterSeconds:
                                    format: int64
                                    type: integer
                                  revision:
                                    type: string
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  values:
                                    additionalProperties:
                                      type: string
                                    type: object
                                required:
                                - repoURL
                                - revision
                                type: object
                              list:
                                properties:
                                  elements:
                                    items:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  elementsYaml:
                                    description: More elements, as a YAML or JSON list in text.
                                    type: string
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                              matrix:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              merge:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              plugin:
                                description: Parameters from a web service.
                                properties:
                                  configMapRef:
                                    description: The ConfigMap that gives the service's `baseUrl`, `token` and `requestTimeout`.
                                    properties:
                                      name:
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  input:
                                    properties:
                                      parameters:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                    type: object
                                  requeueAfterSeconds:
                                    format: int64
                                    type: integer
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  values:
                                    additionalProperties:
                                      type: string
                                    type: object
                                required:
                                - configMapRef
                                type: object
                              pullRequest:
                                properties:
                                  azuredevops:
                                    properties:
                                      api:
                                        type: string
                                      labels:
                                        items:
                                          type: string
                                        type: array
                                      organization:
                                        type: string
                                      project:
                                        type: string
                                      repo:
                                        type: string
                                      tokenRef:
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - key
                                        - secretName
                                        type: object
                                    required:
                                    - organization
                                    - project
                                    - repo
                                    type: object
                                  bitbucket:
                                    properties:
                                      api:
                                        type: string
                                      basicAuth:
                                        properties:
                                          passwordRef:
                                            properties:
                                              key:
                                                type: string
                                              secretName:
                                                type: string
                                            required:
                                            - key
                                            - secretName
                                            type: object
                                          username:
                                            type: string
                                        required:
                                        - passwordRef
                                        - username
                                        type: object
                                      bearerToken:
                                        properties:
                                          tokenRef:
                                            properties:
                                              key:
                                                type: string
                                              secretName:
                                                type: string
                                            required:
                                            - key
                                            - secretName
                                            type: object
                                        required:
                                        - tokenRef
                                        type: object
                                      owner:
                                        type: string
                                      repo:
                                        type: string
                                    required:
                                    - owner
                                    - repo
                                    type: object
                                  bitbucketServer:
                                    properties:
                                      api:
                                        type: string
                                      basicAuth:
                                        properties:
                                          passwordRef:
                                            properties:
                                              key:
                                                type: string
                                              secretName:
                                                type: string
                                            required:
                                            - key
                                            - secretName
                                            type: object
                                          username:
                                            type: string
                                        required:
                                        - passwordRef
                                        - username
                                        type: object
                                      bearerToken:
                                        properties:
                                          tokenRef:
                                            properties:
                                              key:
                                                type: string
                                              secretName:
                                                type: string
                                            required:
                                            - key
                                            - secretName
                                            type: object
                                        required:
                                        - tokenRef
                                        type: object
                                      caRef:
                                        properties:
                                          configMapName:
                                            type: string
                                          key:
                                            type: string
                                        required:
                                        - configMapName
                                        - key
                                        type: object
                                      insecure:
                                        type: boolean
                                      project:
                                        type: string
                                      repo:
                                        type: string
                                    required:
                                    - api
                                    - project
                                    - repo
                                    type: object
                                  continueOnRepoNotFoundError:
                                    description: Read a repository that is not found as one without pull requests.
                                    type: boolean
                                  filters:
                                    description: A pull request is kept if it meets every condition of any one filter.
                                    items:
                                      properties:
                                        branchMatch:
                                          type: string
                                        targetBranchMatch:
                                          type: string
                                        titleMatch:
                                          type: string
                                      type: object
                                    type: array
                                  gitea:
                                    properties:
                                      api:
                                        type: string
                                      insecure:
                                        type: boolean
                                      labels:
                                        items:
                                          type: string
                                        type: array
                                      owner:
                                        type: string
                                      repo:
                                        type: string
                                      tokenRef:
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - key
                                        - secretName
                                        type: object
                                    required:
                                    - api
                                    - owner
                                    - repo
                                    type: object
                                  github:
                                    properties:
                                      api:
                                        type: string
                                      appSecretName:
                                        description: A `repo-creds` Secret with a GitHub App's credentials.
                                        type: string
                                      labels:
                                        items:
                                          type: string
                                        type: array
                                      owner:
                                        type: string
                                      repo:
                                        type: string
                                      tokenRef:
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - key
                                        - secretName
                                        type: object
                                    required:
                                    - owner
                                    - repo
                                    type: object
                                  gitlab:
                                    properties:
                                      api:
                                        type: string
                                      caRef:
                                        properties:
                                          configMapName:
                                            type: string
                                          key:
                                            type: string
                                        required:
                                        - configMapName
                                        - key
                                        type: object
                                      insecure:
                                        type: boolean
                                      labels:
                                        items:
                                          type: string
                                        type: array
                                      project:
                                        description: The project's number or full path.
                                        type: string
                                      pullRequestState:
                                        description: "`opened`, `closed`, `merged` or `locked`. Empty means all."
                                        type: string
                                      tokenRef:
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - key
                                        - secretName
                                        type: object
                                    required:
                                    - project
                                    type: object
                                  requeueAfterSeconds:
                                    format: int64
                                    type: integer
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  values:
                                    additionalProperties:
                                      type: string
                                    type: object
                                type: object
                              scmProvider:
                                properties:
                                  awsCodeCommit:
                                    properties:
                                      allBranches:
                                        type: boolean
                                      region:
                                        type: string
                                      role:
                                        type: string
                                      tagFilters:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - key
                                          type: object
                                        type: array
                                    type: object
                                  azureDevOps:
                                    properties:
                                      accessTokenRef:
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - key
                                        - secretName
                                        type: object
                                      allBranches:
                                        type: boolean
                                      api:
                                        type: string
                                      organization:
                                        type: string
                                      teamProject:
                                        type: string
                                    required:
                                    - accessTokenRef
                                    - organization
                                    - teamProject
                                    type: object
                                  bitbucket:
                                    properties:
                                      allBranches:
                                        type: boolean
                                      appPasswordRef:
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - key
                                        - secretName
                                        type: object
                                      owner:
                                        type: string
                                      user:
                                        type: string
                                    required:
                                    - appPasswordRef
                                    - owner
                                    - user
                                    type: object
                                  bitbucketServer:
                                    properties:
                                      allBranches:
                                        type: boolean
                                      api:
                                        type: string
                                      basicAuth:
                                        properties:
                                          passwordRef:
                                            properties:
                                              key:
                                                type: string
                                              secretName:
                                                type: string
                                            required:
                                            - key
                                            - secretName
                                            type: object
                                          username:
                                            type: string
                                        required:
                                        - passwordRef
                                        - username
                                        type: object
                                      bearerToken:
                                        properties:
                                          tokenRef:
                                            properties:
                                              key:
                                                type: string
                                              secretName:
                                                type: string
                                            required:
                                            - key
                                            - secretName
                                            type: object
                                        required:
                                        - tokenRef
                                        type: object
                                      caRef:
                                        properties:
                                          configMapName:
                                            type: string
                                          key:
                                            type: string
                                        required:
                                        - configMapName
                                        - key
                                        type: object
                                      insecure:
                                        type: boolean
                                      project:
                                        type: string
                                    required:
                                    - api
                                    - project
                                    type: object
                                  cloneProtocol:
                                    description: "`ssh`, the default, or `https`."
                                    type: string
                                  filters:
                                    items:
                                      properties:
                                        branchMatch:
                                          type: string
                                        labelMatch:
                                          type: string
                                        pathsDoNotExist:
                                          items:
                                            type: string
                                          type: array
                                        pathsExist:
                                          items:
                                            type: string
                                          type: array
                                        repositoryMatch:
                                          type: string
                                      type: object
                                    type: array
                                  gitea:
                                    properties:
                                      allBranches:
                                        type: boolean
                                      api:
                                        type: string
                                      insecure:
                                        type: boolean
                                      owner:
                                        type: string
                                      tokenRef:
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - key
                                        - secretName
                                        type: object
                                    required:
                                    - api
                                    - owner
                                    type: object
                                  github:
                                    properties:
                                      allBranches:
                                        type: boolean
                                      api:
                                        type: string
                                      appSecretName:
                                        description: A `repo-creds` Secret with a GitHub App's credentials.
                                        type: string
                                      organization:
                                        type: string
                                      tokenRef:
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - key
                                        - secretName
                                        type: object
                                    required:
                                    - organization
                                    type: object
                                  gitlab:
                                    properties:
                                      allBranches:
                                        type: boolean
                                      api:
                                        type: string
                                      caRef:
                                        properties:
                                          configMapName:
                                            type: string
                                          key:
                                            type: string
                                        required:
                                        - configMapName
                                        - key
                                        type: object
                                      group:
                                        description: The group's number or full path.
                                        type: string
                                      includeSharedProjects:
                                        description: The default is `true`.
                                        type: boolean
                                      includeSubgroups:
                                        type: boolean
                                      insecure:
                                        type: boolean
                                      tokenRef:
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - key
                                        - secretName
                                        type: object
                                      topic:
                                        type: string
                                    required:
                                    - group
                                    type: object
                                  requeueAfterSeconds:
                                    format: int64
                                    type: integer
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  values:
                                    additionalProperties:
                                      type: string
                                    type: object
                                type: object
                              selector:
                                properties:
                                  matchExpressions:
                                    items:
                                      properties:
                                        key:
                                          type: string
                                        operator:
                                          description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                          type: string
                                        values:
                                          items:
                                            type: string
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    type: object
                                type: object
                            type: object
                          type: array
                        template:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - generators
                      type: object
                    merge:
                      description: The first generator's parameters, overridden by those of the others that agree in the merge keys.
                      properties:
                        generators:
                          items:
                            description: A generator inside a matrix or merge. A CRD can't be recursive, so its own matrix and merge are free-form.
                            properties:
                              clusterDecisionResource:
                                description: The clusters that another controller lists in the status of its own resource.
                                properties:
                                  configMapRef:
                                    description: The ConfigMap that gives the resource's `apiVersion`, `kind`, `statusListKey` and `matchKey`.
                                    type: string
                                  labelSelector:
                                    properties:
                                      matchExpressions:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            operator:
                                              description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                              type: string
                                            values:
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                      matchLabels:
                                        additionalProperties:
                                          type: string
                                        type: object
                                    type: object
                                  name:
                                    type: string
                                  requeueAfterSeconds:
                                    format: int64
                                    type: integer
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  values:
                                    additionalProperties:
                                      type: string
                                    type: object
                                required:
                                - configMapRef
                                type: object
                              clusters:
                                properties:
                                  flatList:
                                    description: Yield one set of parameters, which lists all clusters under `clusters`.
                                    type: boolean
                                  selector:
                                    description: Selects by the labels of the cluster Secrets.
                                    properties:
                                      matchExpressions:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            operator:
                                              description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                              type: string
                                            values:
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                      matchLabels:
                                        additionalProperties:
                                          type: string
                                        type: object
                                    type: object
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  values:
                                    additionalProperties:
                                      type: string
                                    type: object
                                type: object
                              git:
                                properties:
                                  directories:
                                    items:
                                      properties:
                                        exclude:
                                          type: boolean
                                        path:
                                          type: string
                                      required:
                                      - path
                                      type: object
                                    type: array
                                  files:
                                    items:
                                      properties:
                                        exclude:
                                          type: boolean
                                        path:
                                          type: string
                                      required:
                                      - path
                                      type: object
                                    type: array
                                  pathParamPrefix:
                                    description: A name to put the path parameters under, so that two Git generators can be combined.
                                    type: string
                                  repoURL:
                                    type: string
                                  requeueAfterSeconds:
                                    format: int64
                                    type: integer
                                  revision:
                                    type: string
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  values:
                                    additionalProperties:
                                      type: string
                                    type: object
                                required:
                                - repoURL
                                - revision
                                type: object
                              list:
                                properties:
                                  elements:
                                    items:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  elementsYaml:
                                    description: More elements, as a YAML or JSON list in text.
                                    type: string
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                              matrix:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              merge:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              plugin:
                                description: Parameters from a web service.
                                properties:
                                  configMapRef:
                                    description: The ConfigMap that gives the service's `baseUrl`, `token` and `requestTimeout`.
                                    properties:
                                      name:
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  input:
                                    properties:
                                      parameters:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                    type: object
                                  requeueAfterSeconds:
                                    format: int64
                                    type: integer
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  values:
                                    additionalProperties:
                                      type: string
                                    type: object
                                required:
                                - configMapRef
                                type: object
                              pullRequest:
                                properties:
                                  azuredevops:
                                    properties:
                                      api:
                                        type: string
                                      labels:
                                        items:
                                          type: string
                                        type: array
                                      organization:
                                        type: string
                                      project:
                                        type: string
                                      repo:
                                        type: string
                                      tokenRef:
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - key
                                        - secretName
                                        type: object
                                    required:
                                    - organization
                                    - project
                                    - repo
                                    type: object
                                  bitbucket:
                                    properties:
                                      api:
                                        type: string
                                      basicAuth:
                                        properties:
                                          passwordRef:
                                            properties:
                                              key:
                                                type: string
                                              secretName:
                                                type: string
                                            required:
                                            - key
                                            - secretName
                                            type: object
                                          username:
                                            type: string
                                        required:
                                        - passwordRef
                                        - username
                                        type: object
                                      bearerToken:
                                        properties:
                                          tokenRef:
                                            properties:
                                              key:
                                                type: string
                                              secretName:
                                                type: string
                                            required:
                                            - key
                                            - secretName
                                            type: object
                                        required:
                                        - tokenRef
                                        type: object
                                      owner:
                                        type: string
                                      repo:
                                        type: string
                                    required:
                                    - owner
                                    - repo
                                    type: object
                                  bitbucketServer:
                                    properties:
                                      api:
                                        type: string
                                      basicAuth:
                                        properties:
                                          passwordRef:
                                            properties:
                                              key:
                                                type: string
                                              secretName:
                                                type: string
                                            required:
                                            - key
                                            - secretName
                                            type: object
                                          username:
                                            type: string
                                        required:
                                        - passwordRef
                                        - username
                                        type: object
                                      bearerToken:
                                        properties:
                                          tokenRef:
                                            properties:
                                              key:
                                                type: string
                                              secretName:
                                                type: string
                                            required:
                                            - key
                                            - secretName
                                            type: object
                                        required:
                                        - tokenRef
                                        type: object
                                      caRef:
                                        properties:
                                          configMapName:
                                            type: string
                                          key:
                                            type: string
                                        required:
                                        - configMapName
                                        - key
                                        type: object
                                      insecure:
                                        type: boolean
                                      project:
                                        type: string
                                      repo:
                                        type: string
                                    required:
                                    - api
                                    - project
                                    - repo
                                    type: object
                                  continueOnRepoNotFoundError:
                                    description: Read a repository that is not found as one without pull requests.
                                    type: boolean
                                  filters:
                                    description: A pull request is kept if it meets every condition of any one filter.
                                    items:
                                      properties:
                                        branchMatch:
                                          type: string
                                        targetBranchMatch:
                                          type: string
                                        titleMatch:
                                          type: string
                                      type: object
                                    type: array
                                  gitea:
                                    properties:
                                      api:
                                        type: string
                                      insecure:
                                        type: boolean
                                      labels:
                                        items:
                                          type: string
                                        type: array
                                      owner:
                                        type: string
                                      repo:
                                        type: string
                                      tokenRef:
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - key
                                        - secretName
                                        type: object
                                    required:
                                    - api
                                    - owner
                                    - repo
                                    type: object
                                  github:
                                    properties:
                                      api:
                                        type: string
                                      appSecretName:
                                        description: A `repo-creds` Secret with a GitHub App's credentials.
                                        type: string
                                      labels:
                                        items:
                                          type: string
                                        type: array
                                      owner:
                                        type: string
                                      repo:
                                        type: string
                                      tokenRef:
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - key
                                        - secretName
                                        type: object
                                    required:
                                    - owner
                                    - repo
                                    type: object
                                  gitlab:
                                    properties:
                                      api:
                                        type: string
                                      caRef:
                                        properties:
                                          configMapName:
                                            type: string
                                          key:
                                            type: string
                                        required:
                                        - configMapName
                                        - key
                                        type: object
                                      insecure:
                                        type: boolean
                                      labels:
                                        items:
                                          type: string
                                        type: array
                                      project:
                                        description: The project's number or full path.
                                        type: string
                                      pullRequestState:
                                        description: "`opened`, `closed`, `merged` or `locked`. Empty means all."
                                        type: string
                                      tokenRef:
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - key
                                        - secretName
                                        type: object
                                    required:
                                    - project
                                    type: object
                                  requeueAfterSeconds:
                                    format: int64
                                    type: integer
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  values:
                                    additionalProperties:
                                      type: string
                                    type: object
                                type: object
                              scmProvider:
                                properties:
                                  awsCodeCommit:
                                    properties:
                                      allBranches:
                                        type: boolean
                                      region:
                                        type: string
                                      role:
                                        type: string
                                      tagFilters:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - key
                                          type: object
                                        type: array
                                    type: object
                                  azureDevOps:
                                    properties:
                                      accessTokenRef:
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - key
                                        - secretName
                                        type: object
                                      allBranches:
                                        type: boolean
                                      api:
                                        type: string
                                      organization:
                                        type: string
                                      teamProject:
                                        type: string
                                    required:
                                    - accessTokenRef
                                    - organization
                                    - teamProject
                                    type: object
                                  bitbucket:
                                    properties:
                                      allBranches:
                                        type: boolean
                                      appPasswordRef:
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - key
                                        - secretName
                                        type: object
                                      owner:
                                        type: string
                                      user:
                                        type: string
                                    required:
                                    - appPasswordRef
                                    - owner
                                    - user
                                    type: object
                                  bitbucketServer:
                                    properties:
                                      allBranches:
                                        type: boolean
                                      api:
                                        type: string
                                      basicAuth:
                                        properties:
                                          passwordRef:
                                            properties:
                                              key:
                                                type: string
                                              secretName:
                                                type: string
                                            required:
                                            - key
                                            - secretName
                                            type: object
                                          username:
                                            type: string
                                        required:
                                        - passwordRef
                                        - username
                                        type: object
                                      bearerToken:
                                        properties:
                                          tokenRef:
                                            properties:
                                              key:
                                                type: string
                                              secretName:
                                                type: string
                                            required:
                                            - key
                                            - secretName
                                            type: object
                                        required:
                                        - tokenRef
                                        type: object
                                      caRef:
                                        properties:
                                          configMapName:
                                            type: string
                                          key:
                                            type: string
                                        required:
                                        - configMapName
                                        - key
                                        type: object
                                      insecure:
                                        type: boolean
                                      project:
                                        type: string
                                    required:
                                    - api
                                    - project
                                    type: object
                                  cloneProtocol:
                                    description: "`ssh`, the default, or `https`."
                                    type: string
                                  filters:
                                    items:
                                      properties:
                                        branchMatch:
                                          type: string
                                        labelMatch:
                                          type: string
                                        pathsDoNotExist:
                                          items:
                                            type: string
                                          type: array
                                        pathsExist:
                                          items:
                                            type: string
                                          type: array
                                        repositoryMatch:
                                          type: string
                                      type: object
                                    type: array
                                  gitea:
                                    properties:
                                      allBranches:
                                        type: boolean
                                      api:
                                        type: string
                                      insecure:
                                        type: boolean
                                      owner:
                                        type: string
                                      tokenRef:
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - key
                                        - secretName
                                        type: object
                                    required:
                                    - api
                                    - owner
                                    type: object
                                  github:
                                    properties:
                                      allBranches:
                                        type: boolean
                                      api:
                                        type: string
                                      appSecretName:
                                        description: A `repo-creds` Secret with a GitHub App's credentials.
                                        type: string
                                      organization:
                                        type: string
                                      tokenRef:
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - key
                                        - secretName
                                        type: object
                                    required:
                                    - organization
                                    type: object
                                  gitlab:
                                    properties:
                                      allBranches:
                                        type: boolean
                                      api:
                                        type: string
                                      caRef:
                                        properties:
                                          configMapName:
                                            type: string
                                          key:
                                            type: string
                                        required:
                                        - configMapName
                                        - key
                                        type: object
                                      group:
                                        description: The group's number or full path.
                                        type: string
                                      includeSharedProjects:
                                        description: The default is `true`.
                                        type: boolean
                                      includeSubgroups:
                                        type: boolean
                                      insecure:
                                        type: boolean
                                      tokenRef:
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - key
                                        - secretName
                                        type: object
                                      topic:
                                        type: string
                                    required:
                                    - group
                                    type: object
                                  requeueAfterSeconds:
                                    format: int64
                                    type: integer
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  values:
                                    additionalProperties:
                                      type: string
                                    type: object
                                type: object
                              selector:
                                properties:
                                  matchExpressions:
                                    items:
                                      properties:
                                        key:
                                          type: string
                                        operator:
                                          description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                          type: string
                                        values:
                                          items:
                                            type: string
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    type: object
                                type: object
                            type: object
                          type: array
                        mergeKeys:
                          items:
                            type: string
                          type: array
                        template:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - generators
                      - mergeKeys
                      type: object
                    plugin:
                      description: Parameters from a web service.
                      properties:
                        configMapRef:
                          description: The ConfigMap that gives the service's `baseUrl`, `token` and `requestTimeout`.
                          properties:
                            name:
                              type: string
                          required:
                          - name
                          type: object
                        input:
                          properties:
                            parameters:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                        requeueAfterSeconds:
                          format: int64
                          type: integer
                        template:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          additionalProperties:
                            type: string
                          type: object
                      required:
                      - configMapRef
                      type: object
                    pullRequest:
                      properties:
                        azuredevops:
                          properties:
                            api:
                              type: string
                            labels:
                              items:
                                type: string
                              type: array
                            organization:
                              type: string
                            project:
                              type: string
                            repo:
                              type: string
                            tokenRef:
                              properties:
                                key:
                                  type: string
                                secretName:
                                  type: string
                              required:
                              - key
                              - secretName
                              type: object
                          required:
                          - organization
                          - project
                          - repo
                          type: object
                        bitbucket:
                          properties:
                            api:
                              type: string
                            basicAuth:
                              properties:
                                passwordRef:
                                  properties:
                                    key:
                                      type: string
                                    secretName:
                                      type: string
                                  required:
                                  - key
                                  - secretName
                                  type: object
                                username:
                                  type: string
                              required:
                              - passwordRef
                              - username
                              type: object
                            bearerToken:
                              properties:
                                tokenRef:
                                  properties:
                                    key:
                                      type: string
                                    secretName:
                                      type: string
                                  required:
                                  - key
                                  - secretName
                                  type: object
                              required:
                              - tokenRef
                              type: object
                            owner:
                              type: string
                            repo:
                              type: string
                          required:
                          - owner
                          - repo
                          type: object
                        bitbucketServer:
                          properties:
                            api:
                              type: string
                            basicAuth:
                              properties:
                                passwordRef:
                                  properties:
                                    key:
                                      type: string
                                    secretName:
                                      type: string
                                  required:
                                  - key
                                  - secretName
                                  type: object
                                username:
                                  type: string
                              required:
                              - passwordRef
                              - username
                              type: object
                            bearerToken:
                              properties:
                                tokenRef:
                                  properties:
                                    key:
                                      type: string
                                    secretName:
                                      type: string
                                  required:
                                  - key
                                  - secretName
                                  type: object
                              required:
                              - tokenRef
                              type: object
                            caRef:
                              properties:
                                configMapName:
                                  type: string
                                key:
                                  type: string
                              required:
                              - configMapName
                              - key
                              type: object
                            insecure:
                              type: boolean
                            project:
                              type: string
                            repo:
                              type: string
                          required:
                          - api
                          - project
                          - repo
                          type: object
                        continueOnRepoNotFoundError:
                          description: Read a repository that is not found as one without pull requests.
                          type: boolean
                        filters:
                          description: A pull request is kept if it meets every condition of any one filter.
                          items:
                            properties:
                              branchMatch:
                                type: string
                              targetBranchMatch:
                                type: string
                              titleMatch:
                                type: string
                            type: object
                          type: array
                        gitea:
                          properties:
                            api:
                              type: string
                            insecure:
                              type: boolean
                            labels:
                              items:
                                type: string
                              type: array
                            owner:
                              type: string
                            repo:
                              type: string
                            tokenRef:
                              properties:
                                key:
                                  type: string
                                secretName:
                                  type: string
                              required:
                              - key
                              - secretName
                              type: object
                          required:
                          - api
                          - owner
                          - repo
                          type: object
                        github:
                          properties:
                            api:
                              type: string
                            appSecretName:
                              description: A `repo-creds` Secret with a GitHub App's credentials.
                              type: string
                            labels:
                              items:
                                type: string
                              type: array
                            owner:
                              type: string
                            repo:
                              type: string
                            tokenRef:
                              properties:
                                key:
                                  type: string
                                secretName:
                                  type: string
                              required:
                              - key
                              - secretName
                              type: object
                          required:
                          - owner
                          - repo
                          type: object
                        gitlab:
                          properties:
                            api:
                              type: string
                            caRef:
                              properties:
                                configMapName:
                                  type: string
                                key:
                                  type: string
                              required:
                              - configMapName
                              - key
                              type: object
                            insecure:
                              type: boolean
                            labels:
                              items:
                                type: string
                              type: array
                            project:
                              description: The project's number or full path.
                              type: string
                            pullRequestState:
                              description: "`opened`, `closed`, `merged` or `locked`. Empty means all."
                              type: string
                            tokenRef:
                              properties:
                                key:
                                  type: string
                                secretName:
                                  type: string
                              required:
                              - key
                              - secretName
                              type: object
                          required:
                          - project
                          type: object
                        requeueAfterSeconds:
                          format: int64
                          type: integer
                        template:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          additionalProperties:
                            type: string
                          type: object
                      type: object
                    scmProvider:
                      properties:
                        awsCodeCommit:
                          properties:
                            allBranches:
                              type: boolean
                            region:
                              type: string
                            role:
                              type: string
                            tagFilters:
                              items:
                                properties:
                                  key:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - key
                                type: object
                              type: array
                          type: object
                        azureDevOps:
                          properties:
                            accessTokenRef:
                              properties:
                                key:
                                  type: string
                                secretName:
                                  type: string
                              required:
                              - key
                              - secretName
                              type: object
                            allBranches:
                              type: boolean
                            api:
                              type: string
                            organization:
                              type: string
                            teamProject:
                              type: string
                          required:
                          - accessTokenRef
                          - organization
                          - teamProject
                          type: object
                        bitbucket:
                          properties:
                            allBranches:
                              type: boolean
                            appPasswordRef:
                              properties:
                                key:
                                  type: string
                                secretName:
                                  type: string
                              required:
                              - key
                              - secretName
                              type: object
                            owner:
                              type: string
                            user:
                              type: string
                          required:
                          - appPasswordRef
                          - owner
                          - user
                          type: object
                        bitbucketServer:
                          properties:
                            allBranches:
                              type: boolean
                            api:
                              type: string
                            basicAuth:
                              properties:
                                passwordRef:
                                  properties:
                                    key:
                                      type: string
                                    secretName:
                                      type: string
                                  required:
                                  - key
                                  - secretName
                                  type: object
                                username:
                                  type: string
                              required:
                              - passwordRef
                              - username
                              type: object
                            bearerToken:
                              properties:
                                tokenRef:
                                  properties:
                                    key:
                                      type: string
                                    secretName:
                                      type: string
                                  required:
                                  - key
                                  - secretName
                                  type: object
                              required:
                              - tokenRef
                              type: object
                            caRef:
                              properties:
                                configMapName:
                                  type: string
                                key:
                                  type: string
                              required:
                              - configMapName
                              - key
                              type: object
                            insecure:
                              type: boolean
                            project:
                              type: string
                          required:
                          - api
                          - project
                          type: object
                        cloneProtocol:
                          description: "`ssh`, the default, or `https`."
                          type: string
                        filters:
                          items:
                            properties:
                              branchMatch:
                                type: string
                              labelMatch:
                                type: string
                              pathsDoNotExist:
                                items:
                                  type: string
                                type: array
                              pathsExist:
                                items:
                                  type: string
                                type: array
                              repositoryMatch:
                                type: string
                            type: object
                          type: array
                        gitea:
                          properties:
                            allBranches:
                              type: boolean
                            api:
                              type: string
                            insecure:
                              type: boolean
                            owner:
                              type: string
                            tokenRef:
                              properties:
                                key:
                                  type: string
                                secretName:
                                  type: string
                              required:
                              - key
                              - secretName
                              type: object
                          required:
                          - api
                          - owner
                          type: object
                        github:
                          properties:
                            allBranches:
                              type: boolean
                            api:
                              type: string
                            appSecretName:
                              description: A `repo-creds` Secret with a GitHub App's credentials.
                              type: string
                            organization:
                              type: string
                            tokenRef:
                              properties:
                                key:
                                  type: string
                                secretName:
                                  type: string
                              required:
                              - key
                              - secretName
                              type: object
                          required:
                          - organization
                          type: object
                        gitlab:
                          properties:
                            allBranches:
                              type: boolean
                            api:
                              type: string
                            caRef:
                              properties:
                                configMapName:
                                  type: string
                                key:
                                  type: string
                              required:
                              - configMapName
                              - key
                              type: object
                            group:
                              description: The group's number or full path.
                              type: string
                            includeSharedProjects:
                              description: The default is `true`.
                              type: boolean
                            includeSubgroups:
                              type: boolean
                            insecure:
                              type: boolean
                            tokenRef:
                              properties:
                                key:
                                  type: string
                                secretName:
                                  type: string
                              required:
                              - key
                              - secretName
                              type: object
                            topic:
                              type: string
                          required:
                          - group
                          type: object
                        requeueAfterSeconds:
                          format: int64
                          type: integer
                        template:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          additionalProperties:
                            type: string
                          type: object
                      type: object
                    selector:
                      description: Keeps only the parameters that match.
                      properties:
                        matchExpressions:
                          items:
                            properties:
                              key:
                                type: string
                              operator:
                                description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                type: string
                              values:
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          type: object
                      type: object
                  type: object
                type: array
              goTemplate:
                description: Read every template as a Go template, in place of plain `{{name}}` substitution.
                type: boolean
              goTemplateOptions:
                description: Options such as `missingkey=error`.
                items:
                  type: string
                type: array
              ignoreApplicationDifferences:
                description: Fields of the Applications that others may change.
                items:
                  properties:
                    jqPathExpressions:
                      items:
                        type: string
                      type: array
                    jsonPointers:
                      items:
                        type: string
                      type: array
                    name:
                      description: The one Application that the rule is for. Empty means all.
                      type: string
                  type: object
                type: array
              preservedFields:
                description: Annotations and labels of the Applications that others may set.
                properties:
                  annotations:
                    items:
                      type: string
                    type: array
                  labels:
                    items:
                      type: string
                    type: array
                type: object
              strategy:
                properties:
                  deletionOrder:
                    description: "`AllAtOnce`, the default, or `Reverse`: last step first."
                    type: string
                  rollingSync:
                    properties:
                      steps:
                        items:
                          properties:
                            matchExpressions:
                              description: Selects the step's Applications by their labels, with `In` and `NotIn`.
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                type: object
                              type: array
                            maxUpdate:
                              anyOf:
                              - type: integer
                              - type: string
                              description: How many of the step's Applications may sync at once, as a number or a percentage.
                              x-kubernetes-int-or-string: true
                          type: object
                        type: array
                    type: object
                  type:
                    description: "`AllAtOnce`, the default, or `RollingSync`."
                    type: string
                type: object
              syncPolicy:
                properties:
                  applicationsSync:
                    description: "What may be done to the Applications. The default is `sync`: create, update and delete."
                    enum:
                    - create-only
                    - create-update
                    - create-delete
                    - sync
                    type: string
                  preserveResourcesOnDeletion:
                    description: Leave what an Application deployed in place when the Application is deleted.
                    type: boolean
                type: object
              template:
                properties:
                  metadata:
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      finalizers:
                        items:
                          type: string
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                      name:
                        type: string
                      namespace:
                        description: "Has no effect: an Application lives in its ApplicationSet's namespace."
                        type: string
                    type: object
                  spec:
                    properties:
                      destination:
                        description: A cluster, by address or by name, and a namespace in it.
                        properties:
                          name:
                            type: string
                          namespace:
                            description: The namespace of the objects that name none.
                            type: string
                          server:
                            type: string
                        type: object
                      health:
                        description: A health check of this Application's own.
                        properties:
                          kinds:
                            description: The kinds that it judges, as `KIND` or `GROUP/KIND`. Empty means every object that has `spec.replicas`.
                            items:
                              type: string
                            type: array
                          lua:
                            description: A script that is given `obj` and returns its `status` and `message`.
                            type: string
                        type: object
                      ignoreDifferences:
                        description: Fields that do not count as drift.
                        items:
                          properties:
                            group:
                              type: string
                            jqPathExpressions:
                              items:
                                type: string
                              type: array
                            jsonPointers:
                              items:
                                type: string
                              type: array
                            kind:
                              type: string
                            managedFieldsManagers:
                              description: Ignore every field that these field managers own.
                              items:
                                type: string
                              type: array
                            name:
                              type: string
                            namespace:
                              type: string
                          required:
                          - kind
                          type: object
                        type: array
                      info:
                        description: Notes and links for people.
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                          required:
                          - name
                          - value
                          type: object
                        type: array
                      project:
                        description: The AppProject that bounds this Application.
                        type: string
                      revisionHistoryLimit:
                        description: How many past syncs to keep in the history. The default is 10.
                        format: int64
                        type: integer
                      source:
                        description: A directory of a repository, a chart or an OCI artifact, at a revision.
                        properties:
                          chart:
                            description: The chart's name, where the repository is a Helm repository.
                            type: string
                          directory:
                            description: Plain manifests and Jsonnet programs.
                            properties:
                              exclude:
                                description: Leave out the files that match this glob.
                                type: string
                              include:
                                description: Read only the files that match this glob.
                                type: string
                              jsonnet:
                                properties:
                                  extVars:
                                    items:
                                      properties:
                                        code:
                                          description: Evaluate the value as Jsonnet.
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  libs:
                                    description: Directories to search for imports, from the repository's root.
                                    items:
                                      type: string
                                    type: array
                                  tlas:
                                    items:
                                      properties:
                                        code:
                                          description: Evaluate the value as Jsonnet.
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                type: object
                              recurse:
                                description: Also read subdirectories.
                                type: boolean
                            type: object
                          helm:
                            description: Options for `helm template`.
                            properties:
                              apiVersions:
                                items:
                                  type: string
                                type: array
                              fileParameters:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    path:
                                      type: string
                                  type: object
                                type: array
                              ignoreMissingValueFiles:
                                type: boolean
                              kubeVersion:
                                type: string
                              namespace:
                                type: string
                              parameters:
                                items:
                                  properties:
                                    forceString:
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  type: object
                                type: array
                              passCredentials:
                                type: boolean
                              releaseName:
                                type: string
                              skipCrds:
                                type: boolean
                              skipSchemaValidation:
                                type: boolean
                              skipTests:
                                type: boolean
                              valueFiles:
                                items:
                                  type: string
                                type: array
                              values:
                                description: Values as YAML text.
                                type: string
                              valuesObject:
                                description: Values as an object. Replaces `values`.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              version:
                                type: string
                            type: object
                          kustomize:
                            description: Overrides on top of the directory's kustomization.
                            properties:
                              apiVersions:
                                items:
                                  type: string
                                type: array
                              commonAnnotations:
                                additionalProperties:
                                  type: string
                                type: object
                              commonAnnotationsEnvsubst:
                                type: boolean
                              commonLabels:
                                additionalProperties:
                                  type: string
                                type: object
                              components:
                                items:
                                  type: string
                                type: array
                              forceCommonAnnotations:
                                type: boolean
                              forceCommonLabels:
                                type: boolean
                              ignoreMissingComponents:
                                type: boolean
                              images:
                                items:
                                  type: string
                                type: array
                              kubeVersion:
                                type: string
                              labelIncludeTemplates:
                                type: boolean
                              labelWithoutSelector:
                                type: boolean
                              namePrefix:
                                type: string
                              nameSuffix:
                                type: string
                              namespace:
                                type: string
                              patches:
                                items:
                                  properties:
                                    options:
                                      additionalProperties:
                                        type: boolean
                                      type: object
                                    patch:
                                      type: string
                                    path:
                                      type: string
                                    target:
                                      properties:
                                        annotationSelector:
                                          type: string
                                        group:
                                          type: string
                                        kind:
                                          type: string
                                        labelSelector:
                                          type: string
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                        version:
                                          type: string
                                      type: object
                                  type: object
                                type: array
                              replicas:
                                items:
                                  properties:
                                    count:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                    name:
                                      type: string
                                  required:
                                  - count
                                  - name
                                  type: object
                                type: array
                              version:
                                type: string
                            type: object
                          name:
                            description: A label for people.
                            type: string
                          path:
                            description: The directory inside the repository.
                            type: string
                          plugin:
                            description: A config management plugin.
                            properties:
                              env:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              name:
                                type: string
                              parameters:
                                items:
                                  properties:
                                    array:
                                      items:
                                        type: string
                                      type: array
                                    map:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    name:
                                      type: string
                                    string:
                                      type: string
                                  type: object
                                type: array
                            type: object
                          ref:
                            description: The name under which other sources read value files from this one, as `$NAME/path`.
                            type: string
                          repoURL:
                            description: The address of the Git repository, Helm repository or OCI registry.
                            type: string
                          targetRevision:
                            description: HEAD, a branch, a tag, a commit or a version range. Empty means HEAD.
                            type: string
                        required:
                        - repoURL
                        type: object
                      sourceHydrator:
                        description: Renders a dry source and pushes the result to a branch.
                        properties:
                          drySource:
                            properties:
                              directory:
                                description: Plain manifests and Jsonnet programs.
                                properties:
                                  exclude:
                                    description: Leave out the files that match this glob.
                                    type: string
                                  include:
                                    description: Read only the files that match this glob.
                                    type: string
                                  jsonnet:
                                    properties:
                                      extVars:
                                        items:
                                          properties:
                                            code:
                                              description: Evaluate the value as Jsonnet.
                                              type: boolean
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                      libs:
                                        description: Directories to search for imports, from the repository's root.
                                        items:
                                          type: string
                                        type: array
                                      tlas:
                                        items:
                                          properties:
                                            code:
                                              description: Evaluate the value as Jsonnet.
                                              type: boolean
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                    type: object
                                  recurse:
                                    description: Also read subdirectories.
                                    type: boolean
                                type: object
                              helm:
                                description: Options for `helm template`.
                                properties:
                                  apiVersions:
                                    items:
                                      type: string
                                    type: array
                                  fileParameters:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        path:
                                          type: string
                                      type: object
                                    type: array
                                  ignoreMissingValueFiles:
                                    type: boolean
                                  kubeVersion:
                                    type: string
                                  namespace:
                                    type: string
                                  parameters:
                                    items:
                                      properties:
                                        forceString:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      type: object
                                    type: array
                                  passCredentials:
                                    type: boolean
                                  releaseName:
                                    type: string
                                  skipCrds:
                                    type: boolean
                                  skipSchemaValidation:
                                    type: boolean
                                  skipTests:
                                    type: boolean
                                  valueFiles:
                                    items:
                                      type: string
                                    type: array
                                  values:
                                    description: Values as YAML text.
                                    type: string
                                  valuesObject:
                                    description: Values as an object. Replaces `values`.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  version:
                                    type: string
                                type: object
                              kustomize:
                                description: Overrides on top of the directory's kustomization.
                                properties:
                                  apiVersions:
                                    items:
                                      type: string
                                    type: array
                                  commonAnnotations:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  commonAnnotationsEnvsubst:
                                    type: boolean
                                  commonLabels:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  components:
                                    items:
                                      type: string
                                    type: array
                                  forceCommonAnnotations:
                                    type: boolean
                                  forceCommonLabels:
                                    type: boolean
                                  ignoreMissingComponents:
                                    type: boolean
                                  images:
                                    items:
                                      type: string
                                    type: array
                                  kubeVersion:
                                    type: string
                                  labelIncludeTemplates:
                                    type: boolean
                                  labelWithoutSelector:
                                    type: boolean
                                  namePrefix:
                                    type: string
                                  nameSuffix:
                                    type: string
                                  namespace:
                                    type: string
                                  patches:
                                    items:
                                      properties:
                                        options:
                                          additionalProperties:
                                            type: boolean
                                          type: object
                                        patch:
                                          type: string
                                        path:
                                          type: string
                                        target:
                                          properties:
                                            annotationSelector:
                                              type: string
                                            group:
                                              type: string
                                            kind:
                                              type: string
                                            labelSelector:
                                              type: string
                                            name:
                                              type: string
                                            namespace:
                                              type: string
                                            version:
                                              type: string
                                          type: object
                                      type: object
                                    type: array
                                  replicas:
                                    items:
                                      properties:
                                        count:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                        name:
                                          type: string
                                      required:
                                      - count
                                      - name
                                      type: object
                                    type: array
                                  version:
                                    type: string
                                type: object
                              path:
                                type: string
                              plugin:
                                description: A config management plugin.
                                properties:
                                  env:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  name:
                                    type: string
                                  parameters:
                                    items:
                                      properties:
                                        array:
                                          items:
                                            type: string
                                          type: array
                                        map:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        name:
                                          type: string
                                        string:
                                          type: string
                                      type: object
                                    type: array
                                type: object
                              repoURL:
                                type: string
                              targetRevision:
                                type: string
                            required:
                            - path
                            - repoURL
                            - targetRevision
                            type: object
                          hydrateTo:
                            properties:
                              targetBranch:
                                type: string
                            required:
                            - targetBranch
                            type: object
                          syncSource:
                            properties:
                              path:
                                type: string
                              targetBranch:
                                type: string
                            required:
                            - path
                            - targetBranch
                            type: object
                        required:
                        - drySource
                        - syncSource
                        type: object
                      sources:
                        description: Several sources, rendered together. Replaces `source`.
                        items:
                          description: A directory of a repository, a chart or an OCI artifact, at a revision.
                          properties:
                            chart:
                              description: The chart's name, where the repository is a Helm repository.
                              type: string
                            directory:
                              description: Plain manifests and Jsonnet programs.
                              properties:
                                exclude:
                                  description: Leave out the files that match this glob.
                                  type: string
                                include:
                                  description: Read only the files that match this glob.
                                  type: string
                                jsonnet:
                                  properties:
                                    extVars:
                                      items:
                                        properties:
                                          code:
                                            description: Evaluate the value as Jsonnet.
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    libs:
                                      description: Directories to search for imports, from the repository's root.
                                      items:
                                        type: string
                                      type: array
                                    tlas:
                                      items:
                                        properties:
                                          code:
                                            description: Evaluate the value as Jsonnet.
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                  type: object
                                recurse:
                                  description: Also read subdirectories.
                                  type: boolean
                              type: object
                            helm:
                              description: Options for `helm template`.
                              properties:
                                apiVersions:
                                  items:
                                    type: string
                                  type: array
                                fileParameters:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      path:
                                        type: string
                                    type: object
                                  type: array
                                ignoreMissingValueFiles:
                                  type: boolean
                                kubeVersion:
                                  type: string
                                namespace:
                                  type: string
                                parameters:
                                  items:
                                    properties:
                                      forceString:
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    type: object
                                  type: array
                                passCredentials:
                                  type: boolean
                                releaseName:
                                  type: string
                                skipCrds:
                                  type: boolean
                                skipSchemaValidation:
                                  type: boolean
                                skipTests:
                                  type: boolean
                                valueFiles:
                                  items:
                                    type: string
                                  type: array
                                values:
                                  description: Values as YAML text.
                                  type: string
                                valuesObject:
                                  description: Values as an object. Replaces `values`.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                version:
                                  type: string
                              type: object
                            kustomize:
                              description: Overrides on top of the directory's kustomization.
                              properties:
                                apiVersions:
                                  items:
                                    type: string
                                  type: array
                                commonAnnotations:
                                  additionalProperties:
                                    type: string
                                  type: object
                                commonAnnotationsEnvsubst:
                                  type: boolean
                                commonLabels:
                                  additionalProperties:
                                    type: string
                                  type: object
                                components:
                                  items:
                                    type: string
                                  type: array
                                forceCommonAnnotations:
                                  type: boolean
                                forceCommonLabels:
                                  type: boolean
                                ignoreMissingComponents:
                                  type: boolean
                                images:
                                  items:
                                    type: string
                                  type: array
                                kubeVersion:
                                  type: string
                                labelIncludeTemplates:
                                  type: boolean
                                labelWithoutSelector:
                                  type: boolean
                                namePrefix:
                                  type: string
                                nameSuffix:
                                  type: string
                                namespace:
                                  type: string
                                patches:
                                  items:
                                    properties:
                                      options:
                                        additionalProperties:
                                          type: boolean
                                        type: object
                                      patch:
                                        type: string
                                      path:
                                        type: string
                                      target:
                                        properties:
                                          annotationSelector:
                                            type: string
                                          group:
                                            type: string
                                          kind:
                                            type: string
                                          labelSelector:
                                            type: string
                                          name:
                                            type: string
                                          namespace:
                                            type: string
                                          version:
                                            type: string
                                        type: object
                                    type: object
                                  type: array
                                replicas:
                                  items:
                                    properties:
                                      count:
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        x-kubernetes-int-or-string: true
                                      name:
                                        type: string
                                    required:
                                    - count
                                    - name
                                    type: object
                                  type: array
                                version:
                                  type: string
                              type: object
                            name:
                              description: A label for people.
                              type: string
                            path:
                              description: The directory inside the repository.
                              type: string
                            plugin:
                              description: A config management plugin.
                              properties:
                                env:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                name:
                                  type: string
                                parameters:
                                  items:
                                    properties:
                                      array:
                                        items:
                                          type: string
                                        type: array
                                      map:
                                        additionalProperties:
                                          type: string
                                        type: object
                                      name:
                                        type: string
                                      string:
                                        type: string
                                    type: object
                                  type: array
                              type: object
                            ref:
                              description: The name under which other sources read value files from this one, as `$NAME/path`.
                              type: string
                            repoURL:
                              description: The address of the Git repository, Helm repository or OCI registry.
                              type: string
                            targetRevision:
                              description: HEAD, a branch, a tag, a commit or a version range. Empty means HEAD.
                              type: string
                          required:
                          - repoURL
                          type: object
                        type: array
                      syncPolicy:
                        properties:
                          automated:
                            description: Sync without being asked.
                            properties:
                              allowEmpty:
                                description: Prune even when that deletes every object.
                                type: boolean
                              enabled:
                                description: "`false` turns automated sync off."
                                type: boolean
                              prune:
                                description: Delete the objects that the sources no longer declare.
                                type: boolean
                              selfHeal:
                                description: Undo changes made in the cluster.
                                type: boolean
                            type: object
                          managedNamespaceMetadata:
                            description: Labels and annotations for the namespace that `CreateNamespace=true` makes.
                            properties:
                              annotations:
                                additionalProperties:
                                  type: string
                                type: object
                              labels:
                                additionalProperties:
                                  type: string
                                type: object
                            type: object
                          retry:
                            properties:
                              backoff:
                                properties:
                                  duration:
                                    description: The first wait, in seconds or as a duration such as `2m`.
                                    type: string
                                  factor:
                                    format: int64
                                    type: integer
                                  maxDuration:
                                    type: string
                                type: object
                              limit:
                                description: How often to try again. A negative number means without end.
                                format: int64
                                type: integer
                              refresh:
                                description: Try again at the newest revision.
                                type: boolean
                            type: object
                          syncOptions:
                            description: Options such as `CreateNamespace=true`.
                            items:
                              type: string
                            type: array
                        type: object
                    required:
                    - destination
                    - project
                    type: object
                required:
                - metadata
                - spec
                type: object
              templatePatch:
                description: A template of a YAML patch to each Application, for fields that are not text.
                type: string
            required:
            - generators
            - template
            type: object
          status:
            properties:
              applicationStatus:
                description: How far a RollingSync has come with each Application.
                items:
                  properties:
                    application:
                      type: string
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    status:
                      type: string
                    step:
                      description: Counted from 1; -1 for an Application in no step.
                      type: string
                    targetRevisions:
                      items:
                        type: string
                      type: array
                  required:
                  - application
                  - message
                  - status
                  - step
                  - targetRevisions
                  type: object
                type: array
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              health:
                properties:
                  lastTransitionTime:
                    format: date-time
                    type: string
                  message:
                    type: string
                  status:
                    type: string
                type: object
              resources:
                items:
                  properties:
                    differences:
                      description: The first fields that differ from the sources. Values are never stored.
                      items:
                        properties:
                          manager:
                            description: The field manager that last wrote the field in the cluster.
                            type: string
                          path:
                            description: The field, such as `spec.template.spec.containers[name=web].image`.
                            type: string
                        required:
                        - path
                        type: object
                      type: array
                    group:
                      type: string
                    health:
                      description: The health of one object.
                      properties:
                        message:
                          type: string
                        status:
                          type: string
                      type: object
                    hook:
                      type: boolean
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    requiresDeletionConfirmation:
                      type: boolean
                    requiresPruning:
                      type: boolean
                    status:
                      type: string
                    syncWave:
                      format: int64
                      type: integer
                    version:
                      type: string
                  type: object
                type: array
              resourcesCount:
                format: int64
                type: integer
            type: object
        required:
        - metadata
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: changepolicies.windlass.dev
    app.kubernetes.io/part-of: argocd
  name: changepolicies.windlass.dev
spec:
  group: windlass.dev
  names:
    kind: ChangePolicy
    listKind: ChangePolicyList
    plural: changepolicies
    shortNames: []
    singular: changepolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".status.conditions[?(@.type==\"Ready\")].status"
      name: Ready
      priority: 0
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Rules that deny, hold or flag what Applications do. Only those in the control plane's namespace count.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              match:
                description: The Applications that the rules apply to. Every given field must match; none matches everything.
                properties:
                  applicationSelector:
                    properties:
                      matchExpressions:
                        items:
                          properties:
                            key:
                              type: string
                            operator:
                              description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                              type: string
                            values:
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  clusterSelector:
                    description: Matches the labels of the destination's cluster Secret.
                    properties:
                      matchExpressions:
                        items:
                          properties:
                            key:
                              type: string
                            operator:
                              description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                              type: string
                            values:
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  projects:
                    description: Names of projects, or globs such as `team-*`.
                    items:
                      type: string
                    type: array
                type: object
              rules:
                items:
                  properties:
                    action:
                      description: "`Deny`, `Warn` or, at the stage `Change`, `Confirm`."
                      type: string
                    message:
                      description: Tells whoever meets the rule what to do.
                      type: string
                    name:
                      type: string
                    stage:
                      description: "`Application`, `Manifest` or `Change`."
                      type: string
                    when:
                      description: A CEL expression. The action is taken where it is true.
                      type: string
                  required:
                  - action
                  - name
                  - stage
                  - when
                  type: object
                type: array
            type: object
          status:
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
              observedGeneration:
                description: The generation that is in force.
                format: int64
                type: integer
            type: object
        required:
        - metadata
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
