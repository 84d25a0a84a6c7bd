// Made from crates/windlass-wire/proto by: UPDATE_TYPES=1 cargo test -p windlass-wire typescript

export interface AWSAuthConfig {
  clusterName?: string;
  roleARN?: string;
  profile?: string;
}

export interface AppHealthStatus {
  status?: string;
  message?: string;
  lastTransitionTime?: string;
}

export interface AppProject {
  metadata: K8sObjectMeta;
  spec: AppProjectSpec;
  status?: AppProjectStatus;
}

export interface AppProjectList {
  metadata: K8sListMeta;
  items?: AppProject[] | null;
}

export interface AppProjectSpec {
  sourceRepos?: string[];
  destinations?: ApplicationDestination[];
  description?: string;
  roles?: ProjectRole[];
  clusterResourceWhitelist?: ClusterResourceRestrictionItem[];
  namespaceResourceBlacklist?: K8sGroupKind[];
  orphanedResources?: OrphanedResourcesMonitorSettings;
  syncWindows?: SyncWindow[];
  namespaceResourceWhitelist?: K8sGroupKind[];
  signatureKeys?: SignatureKey[];
  clusterResourceBlacklist?: ClusterResourceRestrictionItem[];
  sourceNamespaces?: string[];
  permitOnlyProjectScopedClusters?: boolean;
  destinationServiceAccounts?: ApplicationDestinationServiceAccount[];
}

export interface AppProjectStatus {
  jwtTokensByRole?: Record<string, JWTTokens>;
}

export interface Application {
  metadata: K8sObjectMeta;
  spec: ApplicationSpec;
  status?: ApplicationStatus;
  operation?: Operation;
}

export interface ApplicationCondition {
  type: string;
  message: string;
  lastTransitionTime?: string;
}

export interface ApplicationCounts {
  total: number;
  sync?: Record<string, number>;
  health?: Record<string, number>;
}

export interface ApplicationDestination {
  server?: string;
  namespace?: string;
  name?: string;
}

export interface ApplicationDestinationServiceAccount {
  server: string;
  namespace?: string;
  defaultServiceAccount: string;
}

export interface ApplicationFacets {
  sync?: Record<string, number>;
  health?: Record<string, number>;
  operations?: Record<string, number>;
  projects?: Record<string, number>;
  clusters?: Record<string, number>;
  namespaces?: Record<string, number>;
  holds?: Record<string, number>;
}

export interface ApplicationList {
  metadata: K8sListMeta;
  items?: Application[] | null;
  summary?: ApplicationCounts;
  facets?: ApplicationFacets;
  clusterNames?: Record<string, string>;
  activities?: Record<string, Activity>;
}

export interface ApplicationMatchExpression {
  key?: string;
  operator?: string;
  values?: string[];
}

export interface ApplicationPreservedFields {
  annotations?: string[];
  labels?: string[];
}

export interface ApplicationRef {
  name: string;
  appNamespace?: string;
  project?: string;
}

export interface ApplicationSet {
  metadata: K8sObjectMeta;
  spec: ApplicationSetSpec;
  status?: ApplicationSetStatus;
}

export interface ApplicationSetApplicationStatus {
  application: string;
  lastTransitionTime?: string;
  message: string;
  status: string;
  step: string;
  targetRevisions?: string[];
}

export interface ApplicationSetCondition {
  type: string;
  message: string;
  lastTransitionTime?: string;
  status: string;
  reason: string;
}

export interface ApplicationSetGenerator {
  list?: ListGenerator;
  clusters?: ClusterGenerator;
  git?: GitGenerator;
  scmProvider?: SCMProviderGenerator;
  clusterDecisionResource?: DuckTypeGenerator;
  pullRequest?: PullRequestGenerator;
  matrix?: MatrixGenerator;
  merge?: MergeGenerator;
  selector?: K8sLabelSelector;
  plugin?: PluginGenerator;
}

export interface ApplicationSetList {
  metadata?: K8sListMeta;
  items?: ApplicationSet[] | null;
}

export interface ApplicationSetNestedGenerator {
  list?: ListGenerator;
  clusters?: ClusterGenerator;
  git?: GitGenerator;
  scmProvider?: SCMProviderGenerator;
  clusterDecisionResource?: DuckTypeGenerator;
  pullRequest?: PullRequestGenerator;
  matrix?: unknown;
  merge?: unknown;
  selector?: K8sLabelSelector;
  plugin?: PluginGenerator;
}

export interface ApplicationSetResourceIgnoreDifferences {
  name?: string;
  jsonPointers?: string[];
  jqPathExpressions?: string[];
}

export interface ApplicationSetRolloutStep {
  matchExpressions?: ApplicationMatchExpression[];
  maxUpdate?: number | string;
}

export interface ApplicationSetRolloutStrategy {
  steps?: ApplicationSetRolloutStep[];
}

export interface ApplicationSetSpec {
  goTemplate?: boolean;
  generators?: ApplicationSetGenerator[];
  template: ApplicationSetTemplate;
  syncPolicy?: ApplicationSetSyncPolicy;
  strategy?: ApplicationSetStrategy;
  preservedFields?: ApplicationPreservedFields;
  goTemplateOptions?: string[];
  applyNestedSelectors?: boolean;
  ignoreApplicationDifferences?: ApplicationSetResourceIgnoreDifferences[];
  templatePatch?: string;
}

export interface ApplicationSetStatus {
  conditions?: ApplicationSetCondition[];
  applicationStatus?: ApplicationSetApplicationStatus[];
  resources?: ResourceStatus[];
  resourcesCount?: number;
  health?: HealthStatus;
}

export interface ApplicationSetStrategy {
  type?: string;
  rollingSync?: ApplicationSetRolloutStrategy;
  deletionOrder?: string;
}

export interface ApplicationSetSyncPolicy {
  preserveResourcesOnDeletion?: boolean;
  applicationsSync?: string;
}

export interface ApplicationSetTemplate {
  metadata: ApplicationSetTemplateMeta;
  spec: ApplicationSpec;
}

export interface ApplicationSetTemplateMeta {
  name?: string;
  namespace?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
}

export interface ApplicationSetTree {
  nodes?: ResourceNode[];
}

export interface ApplicationSetWatchEvent {
  type: string;
  applicationSet: ApplicationSet;
}

export interface ApplicationSource {
  repoURL: string;
  path?: string;
  targetRevision?: string;
  helm?: ApplicationSourceHelm;
  kustomize?: ApplicationSourceKustomize;
  directory?: ApplicationSourceDirectory;
  plugin?: ApplicationSourcePlugin;
  chart?: string;
  ref?: string;
  name?: string;
}

export interface ApplicationSourceDirectory {
  recurse?: boolean;
  jsonnet?: ApplicationSourceJsonnet;
  exclude?: string;
  include?: string;
}

export interface ApplicationSourceHelm {
  valueFiles?: string[];
  parameters?: HelmParameter[];
  releaseName?: string;
  values?: string;
  fileParameters?: HelmFileParameter[];
  version?: string;
  passCredentials?: boolean;
  ignoreMissingValueFiles?: boolean;
  skipCrds?: boolean;
  valuesObject?: unknown;
  namespace?: string;
  kubeVersion?: string;
  apiVersions?: string[];
  skipTests?: boolean;
  skipSchemaValidation?: boolean;
}

export interface ApplicationSourceJsonnet {
  extVars?: JsonnetVar[];
  tlas?: JsonnetVar[];
  libs?: string[];
}

export interface ApplicationSourceKustomize {
  namePrefix?: string;
  nameSuffix?: string;
  images?: string[];
  commonLabels?: Record<string, string>;
  version?: string;
  commonAnnotations?: Record<string, string>;
  forceCommonLabels?: boolean;
  forceCommonAnnotations?: boolean;
  namespace?: string;
  commonAnnotationsEnvsubst?: boolean;
  replicas?: KustomizeReplica[];
  patches?: KustomizePatch[];
  components?: string[];
  labelWithoutSelector?: boolean;
  kubeVersion?: string;
  apiVersions?: string[];
  ignoreMissingComponents?: boolean;
  labelIncludeTemplates?: boolean;
}

export interface ApplicationSourcePlugin {
  name?: string;
  env?: EnvEntry[];
  parameters?: ApplicationSourcePluginParameter[];
}

export interface ApplicationSourcePluginParameter {
  name?: string;
  map?: Record<string, string>;
  array?: string[];
  string?: string;
}

export interface ApplicationSpec {
  source?: ApplicationSource;
  destination: ApplicationDestination;
  project: string;
  syncPolicy?: SyncPolicy;
  ignoreDifferences?: ResourceIgnoreDifferences[];
  info?: Info[];
  revisionHistoryLimit?: number;
  sources?: ApplicationSource[];
  sourceHydrator?: SourceHydrator;
}

export interface ApplicationStatus {
  resources?: ResourceStatus[];
  sync?: SyncStatus;
  health?: AppHealthStatus;
  history?: RevisionHistory[];
  conditions?: ApplicationCondition[];
  reconciledAt?: string;
  operationState?: OperationState;
  observedAt?: string;
  sourceType?: string;
  summary?: ApplicationSummary;
  resourceHealthSource?: string;
  sourceTypes?: string[];
  controllerNamespace?: string;
  sourceHydrator?: SourceHydratorStatus;
}

export interface ApplicationSummary {
  externalURLs?: string[];
  images?: string[];
}

export interface ApplicationTree {
  nodes?: ResourceNode[];
  orphanedNodes?: ResourceNode[];
  hosts?: HostInfo[];
  shardsCount?: number;
}

export interface ApplicationWatchEvent {
  type: string;
  application: Application;
  activity?: Activity;
}

export interface Backoff {
  duration?: string;
  factor?: number;
  maxDuration?: string;
}

export interface BasicAuthBitbucketServer {
  username: string;
  passwordRef?: SecretRef;
}

export interface BearerTokenBitbucket {
  tokenRef?: SecretRef;
}

export interface BearerTokenBitbucketCloud {
  tokenRef?: SecretRef;
}

export interface ChangedField {
  path: string;
  pointer: string;
  manager?: string;
  time?: string;
}

export interface ChartDetails {
  description?: string;
  home?: string;
  maintainers?: string[];
}

export interface Cluster {
  server: string;
  name: string;
  config: ClusterConfig;
  connectionState?: ConnectionState;
  serverVersion?: string;
  namespaces?: string[];
  refreshRequestedAt?: string;
  info?: ClusterInfo;
  shard?: number;
  clusterResources?: boolean;
  project?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

export interface ClusterCacheInfo {
  resourcesCount?: number;
  apisCount?: number;
  lastCacheSyncTime?: string;
}

export interface ClusterConfig {
  username?: string;
  password?: string;
  bearerToken?: string;
  tlsClientConfig: TLSClientConfig;
  awsAuthConfig?: AWSAuthConfig;
  execProviderConfig?: ExecProviderConfig;
  disableCompression?: boolean;
  proxyUrl?: string;
}

export interface ClusterGenerator {
  selector?: K8sLabelSelector;
  template?: ApplicationSetTemplate;
  values?: Record<string, string>;
  flatList?: boolean;
}

export interface ClusterInfo {
  connectionState?: ConnectionState;
  serverVersion?: string;
  cacheInfo?: ClusterCacheInfo;
  applicationsCount: number;
  apiVersions?: string[];
}

export interface ClusterList {
  metadata?: K8sListMeta;
  items?: Cluster[] | null;
}

export interface ClusterResourceRestrictionItem {
  group: string;
  kind: string;
  name?: string;
}

export interface Command {
  command?: string[];
  args?: string[];
}

export interface CommitMetadata {
  author?: string;
  date?: string;
  subject?: string;
  body?: string;
  sha?: string;
  repoUrl?: string;
}

export interface ComparedTo {
  source?: ApplicationSource;
  destination: ApplicationDestination;
  sources?: ApplicationSource[];
  ignoreDifferences?: ResourceIgnoreDifferences[];
}

export interface ConfigManagementPlugin {
  name: string;
  init?: Command;
  generate: Command;
  lockRepo?: boolean;
}

export interface ConfigMapKeyRef {
  configMapName: string;
  key: string;
}

export interface ConnectionState {
  status: string;
  message: string;
  attemptedAt?: string;
}

export interface DrySource {
  repoURL: string;
  targetRevision: string;
  path: string;
  helm?: ApplicationSourceHelm;
  kustomize?: ApplicationSourceKustomize;
  directory?: ApplicationSourceDirectory;
  plugin?: ApplicationSourcePlugin;
}

export interface DuckTypeGenerator {
  configMapRef: string;
  name?: string;
  requeueAfterSeconds?: number;
  labelSelector?: K8sLabelSelector;
  template?: ApplicationSetTemplate;
  values?: Record<string, string>;
}

export type Empty = Record<string, never>;

export interface EnvEntry {
  name: string;
  value: string;
}

export interface ExecProviderConfig {
  command?: string;
  args?: string[];
  env?: Record<string, string>;
  apiVersion?: string;
  installHint?: string;
}

export interface FieldDifference {
  path: string;
  manager?: string;
}

export interface GitDirectoryGeneratorItem {
  path: string;
  exclude?: boolean;
}

export interface GitFileGeneratorItem {
  path: string;
  exclude?: boolean;
}

export interface GitGenerator {
  repoURL: string;
  directories?: GitDirectoryGeneratorItem[];
  files?: GitFileGeneratorItem[];
  revision: string;
  requeueAfterSeconds?: number;
  template?: ApplicationSetTemplate;
  pathParamPrefix?: string;
  values?: Record<string, string>;
}

export interface GnuPGPublicKey {
  keyID: string;
  fingerprint?: string;
  owner?: string;
  trust?: string;
  subType?: string;
  keyData?: string;
}

export interface GnuPGPublicKeyList {
  metadata?: K8sListMeta;
  items?: GnuPGPublicKey[] | null;
}

export interface HealthStatus {
  status?: string;
  message?: string;
  lastTransitionTime?: string;
}

export interface HelmFileParameter {
  name?: string;
  path?: string;
}

export interface HelmParameter {
  name?: string;
  value?: string;
  forceString?: boolean;
}

export interface HostInfo {
  name?: string;
  resourcesInfo?: HostResourceInfo[];
  systemInfo?: K8sNodeSystemInfo;
  labels?: Record<string, string>;
}

export interface HostResourceInfo {
  resourceName?: string;
  requestedByApp?: number;
  requestedByNeighbors?: number;
  capacity?: number;
}

export interface HydrateOperation {
  startedAt?: string;
  finishedAt?: string;
  phase: string;
  message: string;
  drySHA?: string;
  hydratedSHA?: string;
  sourceHydrator?: SourceHydrator;
}

export interface HydrateTo {
  targetBranch: string;
}

export interface Info {
  name: string;
  value: string;
}

export interface InfoItem {
  name?: string;
  value?: string;
}

export interface JWTToken {
  iat: number;
  exp?: number;
  id?: string;
}

export interface JWTTokens {
  items?: JWTToken[] | null;
}

export interface JsonnetVar {
  name: string;
  value: string;
  code?: boolean;
}

export interface KnownTypeField {
  field?: string;
  type?: string;
}

export interface KustomizeGvk {
  group?: string;
  version?: string;
  kind?: string;
}

export interface KustomizeOptions {
  BuildOptions: string;
  BinaryPath: string;
  Versions?: KustomizeVersion[];
}

export interface KustomizePatch {
  path?: string;
  patch?: string;
  target?: KustomizeSelector;
  options?: Record<string, boolean>;
}

export interface KustomizeReplica {
  name: string;
  count: number | string;
}

export interface KustomizeResId {
  group?: string;
  version?: string;
  kind?: string;
  name?: string;
  namespace?: string;
}

export interface KustomizeSelector {
  group?: string;
  version?: string;
  kind?: string;
  name?: string;
  namespace?: string;
  annotationSelector?: string;
  labelSelector?: string;
}

export interface KustomizeVersion {
  Name: string;
  Path: string;
  BuildOptions: string;
}

export interface ListGenerator {
  elements?: unknown[];
  template?: ApplicationSetTemplate;
  elementsYaml?: string;
}

export interface ManagedNamespaceMetadata {
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

export interface MatrixGenerator {
  generators?: ApplicationSetNestedGenerator[];
  template?: ApplicationSetTemplate;
}

export interface MergeGenerator {
  generators?: ApplicationSetNestedGenerator[];
  mergeKeys?: string[];
  template?: ApplicationSetTemplate;
}

export interface OCIMetadata {
  createdAt?: string;
  authors?: string;
  imageUrl?: string;
  docsUrl?: string;
  sourceUrl?: string;
  version?: string;
  description?: string;
}

export interface ObjectKey {
  group: string;
  kind: string;
  namespace: string;
  name: string;
}

export interface Operation {
  sync?: SyncOperation;
  initiatedBy?: OperationInitiator;
  info?: Info[];
  retry?: RetryStrategy;
}

export interface OperationInitiator {
  username?: string;
  automated?: boolean;
}

export interface OperationState {
  operation: Operation;
  phase: string;
  message?: string;
  syncResult?: SyncOperationResult;
  startedAt?: string;
  finishedAt?: string;
  retryCount?: number;
}

export interface OptionalArray {
  array?: string[];
}

export interface OptionalMap {
  map?: Record<string, string>;
}

export interface OrphanedResourceKey {
  group?: string;
  kind?: string;
  name?: string;
}

export interface OrphanedResourcesMonitorSettings {
  warn?: boolean;
  ignore?: OrphanedResourceKey[];
}

export interface OverrideIgnoreDiff {
  jsonPointers?: string[];
  jqPathExpressions?: string[];
  managedFieldsManagers?: string[];
}

export interface PluginConfigMapRef {
  name: string;
}

export interface PluginGenerator {
  configMapRef: PluginConfigMapRef;
  input?: PluginInput;
  requeueAfterSeconds?: number;
  template?: ApplicationSetTemplate;
  values?: Record<string, string>;
}

export interface PluginInput {
  parameters?: Record<string, unknown>;
}

export interface ProjectRole {
  name: string;
  description?: string;
  policies?: string[];
  jwtTokens?: JWTToken[];
  groups?: string[];
}

export interface PullRequestGenerator {
  github?: PullRequestGeneratorGithub;
  gitlab?: PullRequestGeneratorGitLab;
  gitea?: PullRequestGeneratorGitea;
  bitbucketServer?: PullRequestGeneratorBitbucketServer;
  filters?: PullRequestGeneratorFilter[];
  requeueAfterSeconds?: number;
  template?: ApplicationSetTemplate;
  bitbucket?: PullRequestGeneratorBitbucket;
  azuredevops?: PullRequestGeneratorAzureDevOps;
  values?: Record<string, string>;
  continueOnRepoNotFoundError?: boolean;
}

export interface PullRequestGeneratorAzureDevOps {
  organization: string;
  project: string;
  repo: string;
  api?: string;
  tokenRef?: SecretRef;
  labels?: string[];
}

export interface PullRequestGeneratorBitbucket {
  owner: string;
  repo: string;
  api?: string;
  basicAuth?: BasicAuthBitbucketServer;
  bearerToken?: BearerTokenBitbucketCloud;
}

export interface PullRequestGeneratorBitbucketServer {
  project: string;
  repo: string;
  api: string;
  basicAuth?: BasicAuthBitbucketServer;
  bearerToken?: BearerTokenBitbucket;
  insecure?: boolean;
  caRef?: ConfigMapKeyRef;
}

export interface PullRequestGeneratorFilter {
  branchMatch?: string;
  targetBranchMatch?: string;
  titleMatch?: string;
}

export interface PullRequestGeneratorGitLab {
  project: string;
  api?: string;
  tokenRef?: SecretRef;
  labels?: string[];
  pullRequestState?: string;
  insecure?: boolean;
  caRef?: ConfigMapKeyRef;
}

export interface PullRequestGeneratorGitea {
  owner: string;
  repo: string;
  api: string;
  tokenRef?: SecretRef;
  insecure?: boolean;
  labels?: string[];
}

export interface PullRequestGeneratorGithub {
  owner: string;
  repo: string;
  api?: string;
  tokenRef?: SecretRef;
  appSecretName?: string;
  labels?: string[];
}

export interface RepoCreds {
  url: string;
  username?: string;
  password?: string;
  sshPrivateKey?: string;
  tlsClientCertData?: string;
  tlsClientCertKey?: string;
  githubAppPrivateKey?: string;
  githubAppID?: number;
  githubAppInstallationID?: number;
  githubAppEnterpriseBaseUrl?: string;
  enableOCI?: boolean;
  type?: string;
  gcpServiceAccountKey?: string;
  proxy?: string;
  forceHttpBasicAuth?: boolean;
  noProxy?: string;
  useAzureWorkloadIdentity?: boolean;
  bearerToken?: string;
  insecureOCIForceHttp?: boolean;
}

export interface RepoCredsList {
  metadata?: K8sListMeta;
  items?: RepoCreds[] | null;
}

export interface Repository {
  repo: string;
  username?: string;
  password?: string;
  sshPrivateKey?: string;
  connectionState?: ConnectionState;
  insecureIgnoreHostKey?: boolean;
  insecure?: boolean;
  enableLfs?: boolean;
  tlsClientCertData?: string;
  tlsClientCertKey?: string;
  type?: string;
  name?: string;
  inheritedCreds?: boolean;
  enableOCI?: boolean;
  githubAppPrivateKey?: string;
  githubAppID?: number;
  githubAppInstallationID?: number;
  githubAppEnterpriseBaseUrl?: string;
  proxy?: string;
  project?: string;
  gcpServiceAccountKey?: string;
  forceHttpBasicAuth?: boolean;
  noProxy?: string;
  useAzureWorkloadIdentity?: boolean;
  bearerToken?: string;
  insecureOCIForceHttp?: boolean;
  depth?: number;
}

export interface RepositoryCertificate {
  serverName: string;
  certType: string;
  certSubType: string;
  certData: string;
  certInfo: string;
}

export interface RepositoryCertificateList {
  metadata?: K8sListMeta;
  items?: RepositoryCertificate[] | null;
}

export interface RepositoryList {
  metadata?: K8sListMeta;
  items?: Repository[] | null;
}

export interface ResourceAction {
  name?: string;
  params?: ResourceActionParam[];
  disabled?: boolean;
  iconClass?: string;
  displayName?: string;
}

export interface ResourceActionParam {
  name?: string;
}

export interface ResourceDiff {
  group?: string;
  kind?: string;
  namespace?: string;
  name?: string;
  targetState?: string;
  liveState?: string;
  diff?: string;
  hook?: boolean;
  normalizedLiveState?: string;
  predictedLiveState?: string;
  resourceVersion?: string;
  modified?: boolean;
  changedFields?: ChangedField[];
}

export interface ResourceIgnoreDifferences {
  group?: string;
  kind: string;
  name?: string;
  namespace?: string;
  jsonPointers?: string[];
  jqPathExpressions?: string[];
  managedFieldsManagers?: string[];
}

export interface ResourceNetworkingInfo {
  targetLabels?: Record<string, string>;
  targetRefs?: ResourceRef[];
  labels?: Record<string, string>;
  ingress?: K8sLoadBalancerIngress[];
  externalURLs?: string[];
}

export interface ResourceNode {
  group?: string;
  version?: string;
  kind?: string;
  namespace?: string;
  name?: string;
  uid?: string;
  parentRefs?: ResourceRef[];
  info?: InfoItem[];
  networkingInfo?: ResourceNetworkingInfo;
  resourceVersion?: string;
  images?: string[];
  health?: HealthStatus;
  createdAt?: string;
}

export interface ResourceOverride {
  "health.lua"?: string;
  ignoreDifferences?: string;
  actions?: string;
  knownTypeFields?: KnownTypeField[];
  "health.lua.useOpenLibs"?: boolean;
  ignoreResourceUpdates?: string;
}

export interface ResourceRef {
  group?: string;
  version?: string;
  kind?: string;
  namespace?: string;
  name?: string;
  uid?: string;
}

export interface ResourceResult {
  group: string;
  version: string;
  kind: string;
  namespace: string;
  name: string;
  status?: string;
  message?: string;
  hookType?: string;
  hookPhase?: string;
  syncPhase?: string;
  images?: string[];
}

export interface ResourceStatus {
  group?: string;
  version?: string;
  kind?: string;
  namespace?: string;
  name?: string;
  status?: string;
  health?: HealthStatus;
  hook?: boolean;
  requiresPruning?: boolean;
  syncWave?: number;
  requiresDeletionConfirmation?: boolean;
  differences?: FieldDifference[];
}

export interface RetryStrategy {
  limit?: number;
  backoff?: Backoff;
  refresh?: boolean;
}

export interface RevisionHistory {
  revision?: string;
  deployedAt?: string;
  id: number;
  source?: ApplicationSource;
  deployStartedAt?: string;
  sources?: ApplicationSource[];
  revisions?: string[];
  initiatedBy?: OperationInitiator;
}

export interface RevisionMetadata {
  author?: string;
  date?: string;
  tags?: string[];
  message?: string;
  signatureInfo?: string;
  references?: RevisionReference[];
}

export interface RevisionReference {
  commit?: CommitMetadata;
}

export interface SCMProviderGenerator {
  github?: SCMProviderGeneratorGithub;
  gitlab?: SCMProviderGeneratorGitlab;
  bitbucket?: SCMProviderGeneratorBitbucket;
  bitbucketServer?: SCMProviderGeneratorBitbucketServer;
  gitea?: SCMProviderGeneratorGitea;
  azureDevOps?: SCMProviderGeneratorAzureDevOps;
  filters?: SCMProviderGeneratorFilter[];
  cloneProtocol?: string;
  requeueAfterSeconds?: number;
  template?: ApplicationSetTemplate;
  values?: Record<string, string>;
  awsCodeCommit?: SCMProviderGeneratorAWSCodeCommit;
}

export interface SCMProviderGeneratorAWSCodeCommit {
  tagFilters?: TagFilter[];
  role?: string;
  region?: string;
  allBranches?: boolean;
}

export interface SCMProviderGeneratorAzureDevOps {
  organization: string;
  api?: string;
  teamProject: string;
  accessTokenRef?: SecretRef;
  allBranches?: boolean;
}

export interface SCMProviderGeneratorBitbucket {
  owner: string;
  user: string;
  appPasswordRef?: SecretRef;
  allBranches?: boolean;
}

export interface SCMProviderGeneratorBitbucketServer {
  project: string;
  api: string;
  basicAuth?: BasicAuthBitbucketServer;
  allBranches?: boolean;
  bearerToken?: BearerTokenBitbucket;
  insecure?: boolean;
  caRef?: ConfigMapKeyRef;
}

export interface SCMProviderGeneratorFilter {
  repositoryMatch?: string;
  pathsExist?: string[];
  pathsDoNotExist?: string[];
  labelMatch?: string;
  branchMatch?: string;
}

export interface SCMProviderGeneratorGitea {
  owner: string;
  api: string;
  tokenRef?: SecretRef;
  allBranches?: boolean;
  insecure?: boolean;
}

export interface SCMProviderGeneratorGithub {
  organization: string;
  api?: string;
  tokenRef?: SecretRef;
  appSecretName?: string;
  allBranches?: boolean;
}

export interface SCMProviderGeneratorGitlab {
  group: string;
  includeSubgroups?: boolean;
  api?: string;
  tokenRef?: SecretRef;
  allBranches?: boolean;
  insecure?: boolean;
  includeSharedProjects?: boolean;
  topic?: string;
  caRef?: ConfigMapKeyRef;
}

export interface SecretRef {
  secretName: string;
  key: string;
}

export interface SignatureKey {
  keyID: string;
}

export interface SourceHydrator {
  drySource: DrySource;
  syncSource: SyncSource;
  hydrateTo?: HydrateTo;
}

export interface SourceHydratorStatus {
  lastSuccessfulOperation?: SuccessfulHydrateOperation;
  currentOperation?: HydrateOperation;
}

export interface SuccessfulHydrateOperation {
  drySHA?: string;
  hydratedSHA?: string;
  sourceHydrator?: SourceHydrator;
}

export interface SyncOperation {
  revision?: string;
  prune?: boolean;
  dryRun?: boolean;
  syncStrategy?: SyncStrategy;
  resources?: SyncOperationResource[];
  source?: ApplicationSource;
  manifests?: string[];
  syncOptions?: string[];
  sources?: ApplicationSource[];
  revisions?: string[];
  autoHealAttemptsCount?: number;
}

export interface SyncOperationResource {
  group?: string;
  kind: string;
  name: string;
  namespace?: string;
}

export interface SyncOperationResult {
  resources?: ResourceResult[];
  revision: string;
  source?: ApplicationSource;
  sources?: ApplicationSource[];
  revisions?: string[];
  managedNamespaceMetadata?: ManagedNamespaceMetadata;
}

export interface SyncPolicy {
  automated?: SyncPolicyAutomated;
  syncOptions?: string[];
  retry?: RetryStrategy;
  managedNamespaceMetadata?: ManagedNamespaceMetadata;
}

export interface SyncPolicyAutomated {
  prune?: boolean;
  selfHeal?: boolean;
  allowEmpty?: boolean;
  enabled?: boolean;
}

export interface SyncSource {
  targetBranch: string;
  path: string;
}

export interface SyncStatus {
  status: string;
  comparedTo?: ComparedTo;
  revision?: string;
  revisions?: string[];
}

export interface SyncStrategy {
  apply?: SyncStrategyApply;
  hook?: SyncStrategyHook;
}

export interface SyncStrategyApply {
  force?: boolean;
}

export interface SyncStrategyHook {
  force?: boolean;
}

export interface SyncWindow {
  kind?: string;
  schedule?: string;
  duration?: string;
  applications?: string[];
  namespaces?: string[];
  clusters?: string[];
  manualSync?: boolean;
  timeZone?: string;
  andOperator?: boolean;
  description?: string;
}

export interface TLSClientConfig {
  insecure: boolean;
  serverName?: string;
  certData?: string;
  keyData?: string;
  caData?: string;
}

export interface TagFilter {
  key: string;
  value?: string;
}

export interface AccessAnswers {
  answers?: boolean[];
  somewhere?: string[];
}

export interface AccessQuestion {
  resource: string;
  action: string;
  object: string;
}

export interface AccessQuestions {
  questions?: AccessQuestion[];
}

export interface Account {
  name?: string;
  enabled?: boolean;
  capabilities?: string[];
  tokens?: AccountToken[];
}

export interface AccountsList {
  items?: Account[] | null;
}

export interface AccountCanIRequest {
  resource?: string;
  action?: string;
  subresource?: string;
}

export interface AccountCanIResponse {
  value?: string;
}

export interface AccountCreateTokenRequest {
  name?: string;
  expiresIn?: number;
  id?: string;
}

export interface AccountCreateTokenResponse {
  token?: string;
}

export interface AccountDeleteTokenRequest {
  name?: string;
  id?: string;
  issuedAt?: number;
}

export interface AccountGetAccountRequest {
  name?: string;
}

export interface AccountToken {
  id?: string;
  issuedAt?: number;
  expiresAt?: number;
  invalidBecause?: string;
}

export interface AccountUpdatePasswordRequest {
  newPassword?: string;
  currentPassword?: string;
  name?: string;
}

export interface Activity {
  lastOperation?: ActivityOutcome;
  pause?: ActivityPause;
  rollback?: ActivityRollback;
  deletedBy?: string;
}

export interface ActivityOutcome {
  phase: string;
  kind: string;
  at: string;
  username?: string;
  automated?: boolean;
  revisions?: string[];
  termination?: ActivityTermination;
}

export interface ActivityPause {
  username?: string;
  reason?: string;
  until?: string;
  unreadableEnd?: string;
}

export interface ActivityRollback {
  phase: string;
  from?: string[];
  to?: string[];
  cause?: string;
}

export interface ActivityTermination {
  username?: string;
  isTimeout?: boolean;
}

export interface AgentIssued {
  cluster: Cluster;
  token: string;
  certificate?: string;
}

export interface AgentQuery {
  name: string;
}

export interface ApplicationCreateRequest {
  application: Application;
  upsert?: boolean;
  validate?: boolean;
}

export interface ApplicationDeleteRequest {
  name: string;
  cascade?: boolean;
  propagationPolicy?: string;
  appNamespace?: string;
  project?: string;
  plan?: string;
}

export interface ApplicationManifestQuery {
  name: string;
  revision?: string;
  appNamespace?: string;
  project?: string;
  sourcePositions?: number[];
  revisions?: string[];
  noCache?: boolean;
}

export interface ApplicationManifestQueryWithFiles {
  name: string;
  checksum: string;
  appNamespace?: string;
  project?: string;
}

export interface ApplicationManifestQueryWithFilesWrapper {
  query?: ApplicationManifestQueryWithFiles;
  chunk?: ApplicationFileChunk;
}

export interface ApplicationPatchRequest {
  name: string;
  patch: string;
  patchType: string;
  appNamespace?: string;
  project?: string;
}

export interface ApplicationPodLogsQuery {
  name: string;
  namespace?: string;
  podName?: string;
  container?: string;
  sinceSeconds?: number;
  sinceTime?: string;
  tailLines?: number;
  follow?: boolean;
  untilTime?: string;
  filter?: string;
  kind?: string;
  group?: string;
  resourceName?: string;
  previous?: boolean;
  appNamespace?: string;
  project?: string;
  matchCase?: boolean;
}

export interface ApplicationQuery {
  name?: string;
  refresh?: string;
  projects?: string[];
  resourceVersion?: string;
  selector?: string;
  repo?: string;
  appNamespace?: string;
  project?: string[];
  fields?: string;
  search?: string;
  syncStatuses?: string[];
  healthStatuses?: string[];
  clusters?: string[];
  namespaces?: string[];
  sort?: string;
  offset?: number;
  limit?: number;
  operations?: string[];
  facets?: boolean;
  holds?: string[];
  names?: string[];
  activity?: boolean;
}

export interface ApplicationResourceDeleteRequest {
  name: string;
  namespace?: string;
  resourceName: string;
  version: string;
  group?: string;
  kind: string;
  force?: boolean;
  orphan?: boolean;
  appNamespace?: string;
  project?: string;
  plan?: string;
}

export interface ApplicationResourceEventsQuery {
  name: string;
  resourceNamespace?: string;
  resourceName?: string;
  resourceUID?: string;
  appNamespace?: string;
  project?: string;
}

export interface ApplicationResourcePatchRequest {
  name: string;
  namespace?: string;
  resourceName: string;
  version: string;
  group?: string;
  kind: string;
  patch: string;
  patchType: string;
  appNamespace?: string;
  project?: string;
}

export interface ApplicationResourceRequest {
  name: string;
  namespace?: string;
  resourceName: string;
  version: string;
  group?: string;
  kind: string;
  appNamespace?: string;
  project?: string;
}

export interface ApplicationResourceResponse {
  manifest: string;
}

export interface ApplicationRollbackRequest {
  name: string;
  id: number;
  dryRun?: boolean;
  prune?: boolean;
  appNamespace?: string;
  project?: string;
  plan?: string;
}

export interface ApplicationServerSideDiffQuery {
  appName: string;
  appNamespace?: string;
  project?: string;
  liveResources?: ResourceDiff[];
  targetManifests?: string[];
}

export interface ApplicationServerSideDiffResponse {
  items?: ResourceDiff[] | null;
  modified: boolean;
}

export interface ApplicationSyncRequest {
  name: string;
  revision?: string;
  dryRun?: boolean;
  prune?: boolean;
  strategy?: SyncStrategy;
  resources?: SyncOperationResource[];
  manifests?: string[];
  infos?: Info[];
  retryStrategy?: RetryStrategy;
  syncOptions?: ApplicationSyncOptions;
  appNamespace?: string;
  project?: string;
  sourcePositions?: number[];
  revisions?: string[];
  plan?: string;
}

export interface ApplicationSyncWindow {
  kind: string;
  schedule: string;
  duration: string;
  manualSync: boolean;
}

export interface ApplicationSyncWindowsQuery {
  name: string;
  appNamespace?: string;
  project?: string;
}

export interface ApplicationSyncWindowsResponse {
  activeWindows?: ApplicationSyncWindow[];
  assignedWindows?: ApplicationSyncWindow[];
  canSync: boolean;
}

export interface ApplicationUpdateRequest {
  application: Application;
  validate?: boolean;
  project?: string;
  ifUnchanged?: boolean;
}

export interface ApplicationUpdateSpecRequest {
  name: string;
  spec: ApplicationSpec;
  validate?: boolean;
  appNamespace?: string;
  project?: string;
}

export interface ApplicationFileChunk {
  chunk?: string;
}

export interface ApplicationLinkInfo {
  title: string;
  url: string;
  description?: string;
  iconClass?: string;
}

export interface ApplicationLinksResponse {
  items?: ApplicationLinkInfo[] | null;
}

export interface ApplicationListAppLinksRequest {
  name: string;
  namespace?: string;
  project?: string;
}

export interface ApplicationLogEntry {
  content: string;
  timeStamp: string;
  last: boolean;
  timeStampStr: string;
  podName: string;
}

export interface ApplicationManagedResourcesResponse {
  items?: ResourceDiff[] | null;
}

export interface ApplicationOperationTerminateRequest {
  name: string;
  appNamespace?: string;
  project?: string;
  startedAt?: string;
}

export interface ApplicationResourceActionParameters {
  name: string;
  value: string;
}

export interface ApplicationResourceActionRunRequest {
  name: string;
  namespace?: string;
  resourceName: string;
  version: string;
  group?: string;
  kind: string;
  action: string;
  appNamespace?: string;
  project?: string;
}

export interface ApplicationResourceActionRunRequestV2 {
  name: string;
  namespace?: string;
  resourceName: string;
  version: string;
  group?: string;
  kind: string;
  action: string;
  appNamespace?: string;
  project?: string;
  resourceActionParameters?: ApplicationResourceActionParameters[];
}

export interface ApplicationResourceActionsListResponse {
  actions?: ResourceAction[];
}

export interface ApplicationResourcesQuery {
  applicationName: string;
  namespace?: string;
  name?: string;
  version?: string;
  group?: string;
  kind?: string;
  appNamespace?: string;
  project?: string;
}

export interface ApplicationRevisionMetadataQuery {
  name: string;
  revision: string;
  appNamespace?: string;
  project?: string;
  sourceIndex?: number;
  versionId?: number;
}

export interface ApplicationSyncOptions {
  items?: string[] | null;
}

export interface ApplicationSetCreateRequest {
  applicationset?: ApplicationSet;
  upsert?: boolean;
  dryRun?: boolean;
  plan?: string;
}

export interface ApplicationSetDeleteRequest {
  name?: string;
  appsetNamespace?: string;
  plan?: string;
}

export interface ApplicationSetGenerateRequest {
  applicationSet?: ApplicationSet;
}

export interface ApplicationSetGenerateResponse {
  applications?: Application[];
}

export interface ApplicationSetGetQuery {
  name?: string;
  appsetNamespace?: string;
}

export interface ApplicationSetListQuery {
  projects?: string[];
  selector?: string;
  appsetNamespace?: string;
  fields?: string;
  search?: string;
  filter?: string[];
  sort?: string;
  offset?: number;
  limit?: number;
}

export interface ApplicationSetResponse {
  project?: string;
  applicationset?: ApplicationSet;
}

export interface ApplicationSetTreeQuery {
  name?: string;
  appsetNamespace?: string;
}

export interface ApplicationSetWatchQuery {
  name?: string;
  projects?: string[];
  selector?: string;
  appSetNamespace?: string;
  resourceVersion?: string;
}

export interface ApplicationsetOutcome {
  name: string;
  verb: string;
  problem?: string;
  denied?: boolean;
  plan?: PreviewPlan;
  unplanned?: boolean;
}

export interface ApplicationsetPlan {
  id: string;
  applications?: ApplicationsetOutcome[];
  withheld?: number;
  applicationSet?: ApplicationSet;
}

export interface ApprovalApproveRequest {
  name: string;
  appNamespace?: string;
  project?: string;
  digest: string;
  plan?: string;
}

export interface ApprovalDeclineRequest {
  name: string;
  appNamespace?: string;
  project?: string;
  digest: string;
}

export interface ApprovalHeld {
  name: string;
  appNamespace: string;
  project: string;
  digest: string;
  since?: string;
  isDeletion: boolean;
  revisions?: string[];
  canApprove: boolean;
  isApproved: boolean;
  summary?: string[];
  changes?: PreviewChange[];
  problem?: string;
  initiatedBy?: OperationInitiator;
  canDecline: boolean;
  following?: PreviewChange[];
  effects?: PreviewEffect[];
  plan?: string;
}

export interface ApprovalList {
  total: number;
  items?: ApprovalHeld[] | null;
}

export interface ApprovalListQuery {
  brief?: boolean;
  offset?: number;
  limit?: number;
}

export interface CertificateRepositoryCertificateCreateRequest {
  certificates?: RepositoryCertificateList;
  upsert?: boolean;
}

export interface CertificateRepositoryCertificateQuery {
  hostNamePattern?: string;
  certType?: string;
  certSubType?: string;
  exactHost?: boolean;
}

export interface ClusterCreateRequest {
  cluster?: Cluster;
  upsert?: boolean;
}

export interface ClusterID {
  type?: string;
  value?: string;
}

export interface ClusterQuery {
  server?: string;
  name?: string;
  id?: ClusterID;
  fields?: string;
  search?: string;
  filter?: string[];
  sort?: string;
  offset?: number;
  limit?: number;
  forceRefresh?: boolean;
}

export interface ClusterUpdateRequest {
  cluster?: Cluster;
  updatedFields?: string[];
  id?: ClusterID;
}

export interface GpgkeyGnuPGPublicKeyCreateRequest {
  publickey?: GnuPGPublicKey;
  upsert?: boolean;
}

export interface GpgkeyGnuPGPublicKeyCreateResponse {
  created?: GnuPGPublicKeyList;
  skipped?: string[];
}

export interface GpgkeyGnuPGPublicKeyQuery {
  keyID?: string;
}

export interface HistoryCommit {
  repoURL: string;
  revision: string;
  chart?: string;
  author?: string;
  date?: string;
  message?: string;
  tags?: string[];
  problem?: string;
}

export interface HistoryEntry {
  revision?: string;
  deployedAt?: string;
  id: number;
  source?: ApplicationSource;
  deployStartedAt?: string;
  sources?: ApplicationSource[];
  revisions?: string[];
  initiatedBy?: OperationInitiator;
  commits?: HistoryCommit[];
  isRollback?: boolean;
  isCurrent?: boolean;
  isPrevious?: boolean;
}

export interface HistoryList {
  items?: HistoryEntry[] | null;
  rollbackObstacle?: string;
  heldRollbackObstacle?: string;
  unfinished?: ActivityOutcome;
}

export interface IncidentPauseRequest {
  name: string;
  appNamespace?: string;
  project?: string;
  duration?: string;
  reason?: string;
}

export interface IncidentResumeRequest {
  name: string;
  appNamespace?: string;
  project?: string;
  only?: string;
  from?: string[];
}

export interface K8sEvent {
  metadata: K8sObjectMeta;
  involvedObject: K8sObjectReference;
  reason?: string;
  message?: string;
  source?: K8sEventSource;
  firstTimestamp?: string;
  lastTimestamp?: string;
  count?: number;
  type?: string;
  eventTime?: string;
  series?: K8sEventSeries;
  action?: string;
  related?: K8sObjectReference;
  reportingComponent?: string;
  reportingInstance?: string;
}

export interface K8sEventList {
  metadata?: K8sListMeta;
  items?: K8sEvent[] | null;
}

export interface K8sEventSeries {
  count?: number;
  lastObservedTime?: string;
}

export interface K8sEventSource {
  component?: string;
  host?: string;
}

export interface K8sGroupKind {
  group: string;
  kind: string;
}

export interface K8sLabelSelector {
  matchLabels?: Record<string, string>;
  matchExpressions?: K8sLabelSelectorRequirement[];
}

export interface K8sLabelSelectorRequirement {
  key: string;
  operator: string;
  values?: string[];
}

export interface K8sListMeta {
  resourceVersion?: string;
  continue?: string;
  remainingItemCount?: number;
}

export interface K8sLoadBalancerIngress {
  ip?: string;
  hostname?: string;
  ipMode?: string;
  ports?: K8sPortStatus[];
}

export interface K8sNodeSystemInfo {
  machineID?: string;
  systemUUID?: string;
  bootID?: string;
  kernelVersion?: string;
  osImage?: string;
  containerRuntimeVersion?: string;
  kubeletVersion?: string;
  kubeProxyVersion?: string;
  operatingSystem?: string;
  architecture?: string;
}

export interface K8sObjectMeta {
  name?: string;
  generateName?: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: K8sOwnerReference[];
  finalizers?: string[];
}

export interface K8sObjectReference {
  kind?: string;
  namespace?: string;
  name?: string;
  uid?: string;
  apiVersion?: string;
  resourceVersion?: string;
  fieldPath?: string;
}

export interface K8sOwnerReference {
  kind: string;
  name: string;
  uid: string;
  apiVersion: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

export interface K8sPortStatus {
  port: number;
  protocol: string;
  error?: string;
}

export interface NotificationService {
  name: string;
}

export interface NotificationServiceList {
  items?: NotificationService[] | null;
}

export interface NotificationTemplate {
  name: string;
}

export interface NotificationTemplateList {
  items?: NotificationTemplate[] | null;
}

export interface NotificationTrigger {
  name: string;
}

export interface NotificationTriggerList {
  items?: NotificationTrigger[] | null;
}

export interface PlanReport {
  applications?: unknown[];
  changes?: unknown[];
  verdicts?: unknown[];
  notes?: unknown[];
  errors?: unknown[];
  drift?: unknown[];
}

export interface PlanRequest {
  repo?: string;
  revision?: string;
  base?: string[];
}

export interface PolicyChangePolicy {
  metadata: K8sObjectMeta;
  spec: PolicySpec;
  status?: PolicyStatus;
  problems?: string[];
}

export interface PolicyCondition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  observedGeneration?: number;
  lastTransitionTime?: string;
}

export interface PolicyList {
  metadata?: K8sListMeta;
  items?: PolicyChangePolicy[] | null;
}

export interface PolicyListQuery {
  fields?: string;
  search?: string;
  filter?: string[];
  sort?: string;
  offset?: number;
  limit?: number;
}

export interface PolicyMatch {
  projects?: string[];
  clusterSelector?: K8sLabelSelector;
  applicationSelector?: K8sLabelSelector;
}

export interface PolicyRule {
  name: string;
  stage: string;
  when: string;
  action: string;
  message?: string;
}

export interface PolicySpec {
  match?: PolicyMatch;
  rules?: PolicyRule[];
}

export interface PolicyStatus {
  observedGeneration?: number;
  conditions?: PolicyCondition[];
}

export interface PreviewChange {
  verb: string;
  group: string;
  kind: string;
  namespace: string;
  name: string;
  uid: string;
  reason: string;
  hook: boolean;
  wave: number;
  needsApproval: boolean;
  heldBy?: string;
  before?: unknown;
  after?: unknown;
}

export interface PreviewDeleted {
  group: string;
  kind: string;
  namespace: string;
  name: string;
  uid: string;
  needsApproval: boolean;
}

export interface PreviewDeletionPlan {
  revisions?: string[];
  changes?: PreviewChange[];
  kept?: PreviewKept[];
  verdicts?: PreviewVerdict[];
  notes?: string[];
  errors?: string[];
  id?: string;
  effects?: PreviewEffect[];
  resources?: PreviewResource[];
  missingNamespaces?: string[];
  parent?: PreviewParent;
}

export interface PreviewDeletionQuery {
  name: string;
  appNamespace?: string;
  project?: string;
  cascade?: boolean;
  propagationPolicy?: string;
}

export interface PreviewEffect {
  group: string;
  kind: string;
  namespace: string;
  name: string;
  deleted?: PreviewDeleted[];
  kept?: PreviewKept[];
  denial?: string;
  note?: string;
  problem?: string;
}

export interface PreviewKept {
  group: string;
  kind: string;
  namespace: string;
  name: string;
  reason: string;
}

export interface PreviewParent {
  kind: string;
  name: string;
  namespace: string;
}

export interface PreviewPlan {
  revisions?: string[];
  changes?: PreviewChange[];
  kept?: PreviewKept[];
  verdicts?: PreviewVerdict[];
  notes?: string[];
  errors?: string[];
  id?: string;
  effects?: PreviewEffect[];
  resources?: PreviewResource[];
  missingNamespaces?: string[];
}

export interface PreviewResource {
  group: string;
  kind: string;
  namespace: string;
  name: string;
  status: string;
  requiresPruning: boolean;
}

export interface PreviewSyncQuery {
  name: string;
  revision?: string;
  dryRun?: boolean;
  prune?: boolean;
  strategy?: SyncStrategy;
  resources?: SyncOperationResource[];
  manifests?: string[];
  infos?: Info[];
  retryStrategy?: RetryStrategy;
  syncOptions?: ApplicationSyncOptions;
  appNamespace?: string;
  project?: string;
  sourcePositions?: number[];
  revisions?: string[];
  plan?: string;
  historyId?: number;
  hold?: boolean;
}

export interface PreviewVerdict {
  action: string;
  policy: string;
  rule: string;
  object?: ObjectKey;
  message: string;
}

export interface ProjectDetailedProjectsResponse {
  globalProjects?: AppProject[];
  project?: AppProject;
  repositories?: Repository[];
  clusters?: Cluster[];
}

export interface ProjectGlobalProjectsResponse {
  items?: AppProject[] | null;
}

export interface ProjectListProjectLinksRequest {
  name?: string;
}

export interface ProjectCreateRequest {
  project?: AppProject;
  upsert?: boolean;
}

export interface ProjectQuery {
  name?: string;
  fields?: string;
  search?: string;
  filter?: string[];
  sort?: string;
  offset?: number;
  limit?: number;
}

export interface ProjectTokenCreateRequest {
  project?: string;
  description?: string;
  role?: string;
  expiresIn?: number;
  id?: string;
}

export interface ProjectTokenDeleteRequest {
  project?: string;
  role?: string;
  iat?: number;
  id?: string;
}

export interface ProjectTokenResponse {
  token?: string;
}

export interface ProjectUpdateRequest {
  project?: AppProject;
}

export interface ProjectSyncWindowsQuery {
  name?: string;
}

export interface ProjectSyncWindowsResponse {
  windows?: SyncWindow[];
}

export interface PromotionChain {
  stages?: PromotionStage[];
  isTruncated?: boolean;
}

export interface PromotionStage {
  name: string;
  namespace: string;
  step: number;
  state?: PromotionState;
}

export interface PromotionState {
  sync: string;
  health: string;
  activity: Activity;
  dependsOn?: string[];
  deployed?: string[];
  pending?: string[];
  automated?: boolean;
  soak?: string;
  soaksUntil?: string;
  waiting?: string;
}

export interface RepoCredsCreateRequest {
  creds?: RepoCreds;
  upsert?: boolean;
}

export interface RepoCredsDeleteRequest {
  url?: string;
}

export interface RepoCredsQuery {
  url?: string;
}

export interface RepoCredsUpdateRequest {
  creds?: RepoCreds;
  updatedFields?: string[];
}

export interface RepositoryAppInfo {
  type?: string;
  path?: string;
}

export interface RepositoryRepoAccessQuery {
  repo?: string;
  username?: string;
  password?: string;
  sshPrivateKey?: string;
  insecure?: boolean;
  tlsClientCertData?: string;
  tlsClientCertKey?: string;
  type?: string;
  name?: string;
  enableOci?: boolean;
  githubAppPrivateKey?: string;
  githubAppID?: number;
  githubAppInstallationID?: number;
  githubAppEnterpriseBaseUrl?: string;
  proxy?: string;
  project?: string;
  gcpServiceAccountKey?: string;
  forceHttpBasicAuth?: boolean;
  useAzureWorkloadIdentity?: boolean;
  bearerToken?: string;
  insecureOciForceHttp?: boolean;
}

export interface RepositoryRepoAppDetailsQuery {
  source?: ApplicationSource;
  appName?: string;
  appProject?: string;
  sourceIndex?: number;
  versionId?: number;
}

export interface RepositoryRepoAppsQuery {
  repo?: string;
  revision?: string;
  appName?: string;
  appProject?: string;
}

export interface RepositoryRepoAppsResponse {
  items?: RepositoryAppInfo[] | null;
}

export interface RepositoryRepoCreateRequest {
  repo?: Repository;
  upsert?: boolean;
  credsOnly?: boolean;
}

export interface RepositoryRepoQuery {
  repo?: string;
  forceRefresh?: boolean;
  appProject?: string;
  fields?: string;
  search?: string;
  filter?: string[];
  sort?: string;
  offset?: number;
  limit?: number;
}

export interface RepositoryRepoUpdateRequest {
  repo?: Repository;
  updatedFields?: string[];
}

export interface SessionGetUserInfoResponse {
  loggedIn?: boolean;
  username?: string;
  iss?: string;
  groups?: string[];
}

export interface SessionCreateRequest {
  username?: string;
  password?: string;
  token?: string;
}

export interface SessionResponse {
  token?: string;
}

export interface SettingsClaim {
  essential?: boolean;
  value?: string;
  values?: string[];
}

export interface SettingsConnector {
  name?: string;
  type?: string;
}

export interface SettingsDexConfig {
  connectors?: SettingsConnector[];
}

export interface SettingsGoogleAnalyticsConfig {
  trackingID?: string;
  anonymizeUsers?: boolean;
}

export interface SettingsHelp {
  chatUrl?: string;
  chatText?: string;
  binaryUrls?: Record<string, string>;
}

export interface SettingsOIDCConfig {
  name?: string;
  issuer?: string;
  clientID?: string;
  cliClientID?: string;
  scopes?: string[];
  idTokenClaims?: Record<string, SettingsClaim>;
  enablePKCEAuthentication?: boolean;
}

export interface SettingsPlugin {
  name?: string;
}

export interface Settings {
  url?: string;
  dexConfig?: SettingsDexConfig;
  oidcConfig?: SettingsOIDCConfig;
  appLabelKey?: string;
  resourceOverrides?: Record<string, ResourceOverride>;
  statusBadgeEnabled?: boolean;
  googleAnalytics?: SettingsGoogleAnalyticsConfig;
  kustomizeOptions?: KustomizeOptions;
  help?: SettingsHelp;
  plugins?: SettingsPlugin[];
  userLoginsDisabled?: boolean;
  configManagementPlugins?: ConfigManagementPlugin[];
  kustomizeVersions?: string[];
  uiCssURL?: string;
  uiBannerContent?: string;
  uiBannerURL?: string;
  passwordPattern?: string;
  trackingMethod?: string;
  uiBannerPermanent?: boolean;
  uiBannerPosition?: string;
  statusBadgeRootUrl?: string;
  execEnabled?: boolean;
  controllerNamespace?: string;
  appsInAnyNamespaceEnabled?: boolean;
  impersonationEnabled?: boolean;
  installationID?: string;
  additionalUrls?: string[];
  hydratorEnabled?: boolean;
  syncWithReplaceAllowed?: boolean;
}

export interface SettingsPluginsResponse {
  plugins?: SettingsPlugin[];
}

export interface SourceHelmAppSpec {
  name?: string;
  valueFiles?: string[];
  parameters?: HelmParameter[];
  values?: string;
  fileParameters?: HelmFileParameter[];
}

export interface SourceHelmChart {
  name?: string;
  versions?: string[];
}

export interface SourceHelmChartsResponse {
  items?: SourceHelmChart[] | null;
}

export interface SourceKustomizeAppSpec {
  images?: string[];
}

export interface SourceManifestResponse {
  manifests?: string[];
  namespace?: string;
  server?: string;
  revision?: string;
  sourceType?: string;
  verifyResult?: string;
  commands?: string[];
}

export interface SourceParameterAnnouncement {
  name?: string;
  title?: string;
  tooltip?: string;
  required?: boolean;
  itemType?: string;
  collectionType?: string;
  string?: string;
  array?: string[];
  map?: Record<string, string>;
}

export interface SourcePluginAppSpec {
  parametersAnnouncement?: SourceParameterAnnouncement[];
}

export interface SourceRefs {
  branches?: string[];
  tags?: string[];
}

export interface SourceRepoAppDetailsResponse {
  type?: string;
  helm?: SourceHelmAppSpec;
  kustomize?: SourceKustomizeAppSpec;
  directory?: Empty;
  plugin?: SourcePluginAppSpec;
}

export interface TasksList {
  items?: TasksTask[] | null;
}

export interface TasksTask {
  group: string;
  kind: string;
  namespace: string;
  name: string;
  generateName?: string;
  wave: number;
  hooks?: string[];
}

export interface VersionMessage {
  Version?: string;
  BuildDate?: string;
  GitCommit?: string;
  GitTag?: string;
  GitTreeState?: string;
  GoVersion?: string;
  Compiler?: string;
  Platform?: string;
  KustomizeVersion?: string;
  HelmVersion?: string;
  KubectlVersion?: string;
  JsonnetVersion?: string;
  ExtraBuildInfo?: string;
}

export interface WhyExplanation {
  settled: boolean;
  summary: string;
  reasons?: WhyReason[];
}

export interface WhyReason {
  topic: string;
  message: string;
  object?: ObjectKey;
  details?: string[];
  advice?: string;
}

/** The messages of each call. The reply of a stream is one of its items. */
export interface Calls {
  "account.CanI": { request: AccountCanIRequest; reply: AccountCanIResponse };
  "account.UpdatePassword": { request: AccountUpdatePasswordRequest; reply: Empty };
  "account.ListAccounts": { request: Empty; reply: AccountsList };
  "account.GetAccount": { request: AccountGetAccountRequest; reply: Account };
  "account.CreateToken": { request: AccountCreateTokenRequest; reply: AccountCreateTokenResponse };
  "account.DeleteToken": { request: AccountDeleteTokenRequest; reply: Empty };
  "agent.Issue": { request: ClusterCreateRequest; reply: AgentIssued };
  "agent.Revoke": { request: AgentQuery; reply: Empty };
  "application.List": { request: ApplicationQuery; reply: ApplicationList };
  "application.ListResourceEvents": { request: ApplicationResourceEventsQuery; reply: K8sEventList };
  "application.Watch": { request: ApplicationQuery; reply: ApplicationWatchEvent };
  "application.Create": { request: ApplicationCreateRequest; reply: Application };
  "application.Get": { request: ApplicationQuery; reply: Application };
  "application.GetApplicationSyncWindows": { request: ApplicationSyncWindowsQuery; reply: ApplicationSyncWindowsResponse };
  "application.RevisionMetadata": { request: ApplicationRevisionMetadataQuery; reply: RevisionMetadata };
  "application.RevisionChartDetails": { request: ApplicationRevisionMetadataQuery; reply: ChartDetails };
  "application.GetOCIMetadata": { request: ApplicationRevisionMetadataQuery; reply: OCIMetadata };
  "application.GetManifests": { request: ApplicationManifestQuery; reply: SourceManifestResponse };
  "application.GetManifestsWithFiles": { request: ApplicationManifestQueryWithFilesWrapper; reply: SourceManifestResponse };
  "application.Update": { request: ApplicationUpdateRequest; reply: Application };
  "application.UpdateSpec": { request: ApplicationUpdateSpecRequest; reply: ApplicationSpec };
  "application.Patch": { request: ApplicationPatchRequest; reply: Application };
  "application.Delete": { request: ApplicationDeleteRequest; reply: Empty };
  "application.Sync": { request: ApplicationSyncRequest; reply: Application };
  "application.ManagedResources": { request: ApplicationResourcesQuery; reply: ApplicationManagedResourcesResponse };
  "application.ServerSideDiff": { request: ApplicationServerSideDiffQuery; reply: ApplicationServerSideDiffResponse };
  "application.ResourceTree": { request: ApplicationResourcesQuery; reply: ApplicationTree };
  "application.WatchResourceTree": { request: ApplicationResourcesQuery; reply: ApplicationTree };
  "application.Rollback": { request: ApplicationRollbackRequest; reply: Application };
  "application.TerminateOperation": { request: ApplicationOperationTerminateRequest; reply: Empty };
  "application.GetResource": { request: ApplicationResourceRequest; reply: ApplicationResourceResponse };
  "application.PatchResource": { request: ApplicationResourcePatchRequest; reply: ApplicationResourceResponse };
  "application.ListResourceActions": { request: ApplicationResourceRequest; reply: ApplicationResourceActionsListResponse };
  "application.RunResourceAction": { request: ApplicationResourceActionRunRequest; reply: Empty };
  "application.RunResourceActionV2": { request: ApplicationResourceActionRunRequestV2; reply: Empty };
  "application.DeleteResource": { request: ApplicationResourceDeleteRequest; reply: Empty };
  "application.PodLogs": { request: ApplicationPodLogsQuery; reply: ApplicationLogEntry };
  "application.ListLinks": { request: ApplicationListAppLinksRequest; reply: ApplicationLinksResponse };
  "application.ListResourceLinks": { request: ApplicationResourceRequest; reply: ApplicationLinksResponse };
  "applicationset.Get": { request: ApplicationSetGetQuery; reply: ApplicationSet };
  "applicationset.Generate": { request: ApplicationSetGenerateRequest; reply: ApplicationSetGenerateResponse };
  "applicationset.List": { request: ApplicationSetListQuery; reply: ApplicationSetList };
  "applicationset.Create": { request: ApplicationSetCreateRequest; reply: ApplicationSet };
  "applicationset.Delete": { request: ApplicationSetDeleteRequest; reply: ApplicationSetResponse };
  "applicationset.SavePlan": { request: ApplicationSetCreateRequest; reply: ApplicationsetPlan };
  "applicationset.DeletionPlan": { request: ApplicationSetGetQuery; reply: ApplicationsetPlan };
  "applicationset.ResourceTree": { request: ApplicationSetTreeQuery; reply: ApplicationSetTree };
  "applicationset.ListResourceEvents": { request: ApplicationSetGetQuery; reply: K8sEventList };
  "applicationset.Watch": { request: ApplicationSetWatchQuery; reply: ApplicationSetWatchEvent };
  "approval.List": { request: ApprovalListQuery; reply: ApprovalList };
  "approval.Get": { request: ApplicationRef; reply: ApprovalHeld };
  "approval.Approve": { request: ApprovalApproveRequest; reply: Empty };
  "approval.Decline": { request: ApprovalDeclineRequest; reply: Empty };
  "certificate.ListCertificates": { request: CertificateRepositoryCertificateQuery; reply: RepositoryCertificateList };
  "certificate.CreateCertificate": { request: CertificateRepositoryCertificateCreateRequest; reply: RepositoryCertificateList };
  "certificate.DeleteCertificate": { request: CertificateRepositoryCertificateQuery; reply: RepositoryCertificateList };
  "cluster.List": { request: ClusterQuery; reply: ClusterList };
  "cluster.Create": { request: ClusterCreateRequest; reply: Cluster };
  "cluster.Get": { request: ClusterQuery; reply: Cluster };
  "cluster.Update": { request: ClusterUpdateRequest; reply: Cluster };
  "cluster.Delete": { request: ClusterQuery; reply: Empty };
  "cluster.RotateAuth": { request: ClusterQuery; reply: Empty };
  "cluster.InvalidateCache": { request: ClusterQuery; reply: Cluster };
  "gpgkey.List": { request: GpgkeyGnuPGPublicKeyQuery; reply: GnuPGPublicKeyList };
  "gpgkey.Get": { request: GpgkeyGnuPGPublicKeyQuery; reply: GnuPGPublicKey };
  "gpgkey.Create": { request: GpgkeyGnuPGPublicKeyCreateRequest; reply: GpgkeyGnuPGPublicKeyCreateResponse };
  "gpgkey.Delete": { request: GpgkeyGnuPGPublicKeyQuery; reply: Empty };
  "incident.Pause": { request: IncidentPauseRequest; reply: Application };
  "incident.Resume": { request: IncidentResumeRequest; reply: Application };
  "incident.Rollback": { request: ApplicationRollbackRequest; reply: Application };
  "insight.Why": { request: ApplicationRef; reply: WhyExplanation };
  "insight.History": { request: ApplicationRef; reply: HistoryList };
  "insight.Promotion": { request: ApplicationRef; reply: PromotionChain };
  "insight.SyncTasks": { request: ApplicationRef; reply: TasksList };
  "insight.SyncPlan": { request: PreviewSyncQuery; reply: PreviewPlan };
  "insight.DeletionPlan": { request: PreviewDeletionQuery; reply: PreviewDeletionPlan };
  "insight.ObjectDeletionPlan": { request: ApplicationResourceDeleteRequest; reply: PreviewPlan };
  "notification.ListTriggers": { request: Empty; reply: NotificationTriggerList };
  "notification.ListServices": { request: Empty; reply: NotificationServiceList };
  "notification.ListTemplates": { request: Empty; reply: NotificationTemplateList };
  "permission.Check": { request: AccessQuestions; reply: AccessAnswers };
  "plan.Get": { request: PlanRequest; reply: PlanReport };
  "policy.List": { request: PolicyListQuery; reply: PolicyList };
  "project.CreateToken": { request: ProjectTokenCreateRequest; reply: ProjectTokenResponse };
  "project.DeleteToken": { request: ProjectTokenDeleteRequest; reply: Empty };
  "project.Create": { request: ProjectCreateRequest; reply: AppProject };
  "project.List": { request: ProjectQuery; reply: AppProjectList };
  "project.GetDetailedProject": { request: ProjectQuery; reply: ProjectDetailedProjectsResponse };
  "project.Get": { request: ProjectQuery; reply: AppProject };
  "project.GetGlobalProjects": { request: ProjectQuery; reply: ProjectGlobalProjectsResponse };
  "project.Update": { request: ProjectUpdateRequest; reply: AppProject };
  "project.Delete": { request: ProjectQuery; reply: Empty };
  "project.ListEvents": { request: ProjectQuery; reply: K8sEventList };
  "project.GetSyncWindowsState": { request: ProjectSyncWindowsQuery; reply: ProjectSyncWindowsResponse };
  "project.ListLinks": { request: ProjectListProjectLinksRequest; reply: ApplicationLinksResponse };
  "repocreds.ListRepositoryCredentials": { request: RepoCredsQuery; reply: RepoCredsList };
  "repocreds.ListWriteRepositoryCredentials": { request: RepoCredsQuery; reply: RepoCredsList };
  "repocreds.CreateRepositoryCredentials": { request: RepoCredsCreateRequest; reply: RepoCreds };
  "repocreds.CreateWriteRepositoryCredentials": { request: RepoCredsCreateRequest; reply: RepoCreds };
  "repocreds.UpdateRepositoryCredentials": { request: RepoCredsUpdateRequest; reply: RepoCreds };
  "repocreds.UpdateWriteRepositoryCredentials": { request: RepoCredsUpdateRequest; reply: RepoCreds };
  "repocreds.DeleteRepositoryCredentials": { request: RepoCredsDeleteRequest; reply: Empty };
  "repocreds.DeleteWriteRepositoryCredentials": { request: RepoCredsDeleteRequest; reply: Empty };
  "repository.List": { request: RepositoryRepoQuery; reply: RepositoryList };
  "repository.Get": { request: RepositoryRepoQuery; reply: Repository };
  "repository.GetWrite": { request: RepositoryRepoQuery; reply: Repository };
  "repository.ListRepositories": { request: RepositoryRepoQuery; reply: RepositoryList };
  "repository.ListWriteRepositories": { request: RepositoryRepoQuery; reply: RepositoryList };
  "repository.ListRefs": { request: RepositoryRepoQuery; reply: SourceRefs };
  "repository.ListOCITags": { request: RepositoryRepoQuery; reply: SourceRefs };
  "repository.ListApps": { request: RepositoryRepoAppsQuery; reply: RepositoryRepoAppsResponse };
  "repository.GetAppDetails": { request: RepositoryRepoAppDetailsQuery; reply: SourceRepoAppDetailsResponse };
  "repository.GetHelmCharts": { request: RepositoryRepoQuery; reply: SourceHelmChartsResponse };
  "repository.Create": { request: RepositoryRepoCreateRequest; reply: Repository };
  "repository.CreateRepository": { request: RepositoryRepoCreateRequest; reply: Repository };
  "repository.CreateWriteRepository": { request: RepositoryRepoCreateRequest; reply: Repository };
  "repository.Update": { request: RepositoryRepoUpdateRequest; reply: Repository };
  "repository.UpdateRepository": { request: RepositoryRepoUpdateRequest; reply: Repository };
  "repository.UpdateWriteRepository": { request: RepositoryRepoUpdateRequest; reply: Repository };
  "repository.Delete": { request: RepositoryRepoQuery; reply: Empty };
  "repository.DeleteRepository": { request: RepositoryRepoQuery; reply: Empty };
  "repository.DeleteWriteRepository": { request: RepositoryRepoQuery; reply: Empty };
  "repository.ValidateAccess": { request: RepositoryRepoAccessQuery; reply: Empty };
  "repository.ValidateWriteAccess": { request: RepositoryRepoAccessQuery; reply: Empty };
  "session.GetUserInfo": { request: Empty; reply: SessionGetUserInfoResponse };
  "session.Create": { request: SessionCreateRequest; reply: SessionResponse };
  "session.Delete": { request: Empty; reply: SessionResponse };
  "settings.Get": { request: Empty; reply: Settings };
  "settings.GetPlugins": { request: Empty; reply: SettingsPluginsResponse };
  "version.Version": { request: Empty; reply: VersionMessage };
}

/** `body` is the field of the request that the body holds, or `*` for all of it. */
export const routes = {
  "account.CanI": { verb: "GET", path: "/api/v1/account/can-i/{resource}/{action}/{subresource=**}" },
  "account.UpdatePassword": { verb: "PUT", path: "/api/v1/account/password", body: "*" },
  "account.ListAccounts": { verb: "GET", path: "/api/v1/account" },
  "account.GetAccount": { verb: "GET", path: "/api/v1/account/{name}" },
  "account.CreateToken": { verb: "POST", path: "/api/v1/account/{name}/token", body: "*" },
  "account.DeleteToken": { verb: "DELETE", path: "/api/v1/account/{name}/token/{id}" },
  "agent.Issue": { verb: "POST", path: "/api/v1/agents", body: "cluster" },
  "agent.Revoke": { verb: "DELETE", path: "/api/v1/agents/{name}/token" },
  "application.List": { verb: "GET", path: "/api/v1/applications" },
  "application.ListResourceEvents": { verb: "GET", path: "/api/v1/applications/{name}/events" },
  "application.Watch": { verb: "GET", path: "/api/v1/stream/applications", stream: true },
  "application.Create": { verb: "POST", path: "/api/v1/applications", body: "application" },
  "application.Get": { verb: "GET", path: "/api/v1/applications/{name}" },
  "application.GetApplicationSyncWindows": { verb: "GET", path: "/api/v1/applications/{name}/syncwindows" },
  "application.RevisionMetadata": { verb: "GET", path: "/api/v1/applications/{name}/revisions/{revision}/metadata" },
  "application.RevisionChartDetails": { verb: "GET", path: "/api/v1/applications/{name}/revisions/{revision}/chartdetails" },
  "application.GetOCIMetadata": { verb: "GET", path: "/api/v1/applications/{name}/revisions/{revision}/ocimetadata" },
  "application.GetManifests": { verb: "GET", path: "/api/v1/applications/{name}/manifests" },
  "application.GetManifestsWithFiles": { verb: "POST", path: "/api/v1/applications/manifestsWithFiles", body: "*" },
  "application.Update": { verb: "PUT", path: "/api/v1/applications/{application.metadata.name}", body: "application" },
  "application.UpdateSpec": { verb: "PUT", path: "/api/v1/applications/{name}/spec", body: "spec" },
  "application.Patch": { verb: "PATCH", path: "/api/v1/applications/{name}", body: "*" },
  "application.Delete": { verb: "DELETE", path: "/api/v1/applications/{name}" },
  "application.Sync": { verb: "POST", path: "/api/v1/applications/{name}/sync", body: "*" },
  "application.ManagedResources": { verb: "GET", path: "/api/v1/applications/{applicationName}/managed-resources" },
  "application.ServerSideDiff": { verb: "GET", path: "/api/v1/applications/{appName}/server-side-diff" },
  "application.ResourceTree": { verb: "GET", path: "/api/v1/applications/{applicationName}/resource-tree" },
  "application.WatchResourceTree": { verb: "GET", path: "/api/v1/stream/applications/{applicationName}/resource-tree", stream: true },
  "application.Rollback": { verb: "POST", path: "/api/v1/applications/{name}/rollback", body: "*" },
  "application.TerminateOperation": { verb: "DELETE", path: "/api/v1/applications/{name}/operation" },
  "application.GetResource": { verb: "GET", path: "/api/v1/applications/{name}/resource" },
  "application.PatchResource": { verb: "POST", path: "/api/v1/applications/{name}/resource", body: "patch" },
  "application.ListResourceActions": { verb: "GET", path: "/api/v1/applications/{name}/resource/actions" },
  "application.RunResourceAction": { verb: "POST", path: "/api/v1/applications/{name}/resource/actions", body: "action" },
  "application.RunResourceActionV2": { verb: "POST", path: "/api/v1/applications/{name}/resource/actions/v2", body: "*" },
  "application.DeleteResource": { verb: "DELETE", path: "/api/v1/applications/{name}/resource" },
  "application.PodLogs": { verb: "GET", path: "/api/v1/applications/{name}/logs", stream: true },
  "application.ListLinks": { verb: "GET", path: "/api/v1/applications/{name}/links" },
  "application.ListResourceLinks": { verb: "GET", path: "/api/v1/applications/{name}/resource/links" },
  "applicationset.Get": { verb: "GET", path: "/api/v1/applicationsets/{name}" },
  "applicationset.Generate": { verb: "POST", path: "/api/v1/applicationsets/generate", body: "*" },
  "applicationset.List": { verb: "GET", path: "/api/v1/applicationsets" },
  "applicationset.Create": { verb: "POST", path: "/api/v1/applicationsets", body: "applicationset" },
  "applicationset.Delete": { verb: "DELETE", path: "/api/v1/applicationsets/{name}" },
  "applicationset.SavePlan": { verb: "POST", path: "/api/v1/applicationsets/save-plan", body: "applicationset" },
  "applicationset.DeletionPlan": { verb: "GET", path: "/api/v1/applicationsets/{name}/deletion-plan" },
  "applicationset.ResourceTree": { verb: "GET", path: "/api/v1/applicationsets/{name}/resource-tree" },
  "applicationset.ListResourceEvents": { verb: "GET", path: "/api/v1/applicationsets/{name}/events" },
  "applicationset.Watch": { verb: "GET", path: "/api/v1/stream/applicationsets", stream: true },
  "approval.List": { verb: "GET", path: "/api/v1/approvals" },
  "approval.Get": { verb: "GET", path: "/api/v1/applications/{name}/approval" },
  "approval.Approve": { verb: "POST", path: "/api/v1/applications/{name}/approval", body: "*" },
  "approval.Decline": { verb: "DELETE", path: "/api/v1/applications/{name}/approval" },
  "certificate.ListCertificates": { verb: "GET", path: "/api/v1/certificates" },
  "certificate.CreateCertificate": { verb: "POST", path: "/api/v1/certificates", body: "certificates" },
  "certificate.DeleteCertificate": { verb: "DELETE", path: "/api/v1/certificates" },
  "cluster.List": { verb: "GET", path: "/api/v1/clusters" },
  "cluster.Create": { verb: "POST", path: "/api/v1/clusters", body: "cluster" },
  "cluster.Get": { verb: "GET", path: "/api/v1/clusters/{id.value}" },
  "cluster.Update": { verb: "PUT", path: "/api/v1/clusters/{id.value}", body: "cluster" },
  "cluster.Delete": { verb: "DELETE", path: "/api/v1/clusters/{id.value}" },
  "cluster.RotateAuth": { verb: "POST", path: "/api/v1/clusters/{id.value}/rotate-auth" },
  "cluster.InvalidateCache": { verb: "POST", path: "/api/v1/clusters/{id.value}/invalidate-cache" },
  "gpgkey.List": { verb: "GET", path: "/api/v1/gpgkeys" },
  "gpgkey.Get": { verb: "GET", path: "/api/v1/gpgkeys/{keyID}" },
  "gpgkey.Create": { verb: "POST", path: "/api/v1/gpgkeys", body: "publickey" },
  "gpgkey.Delete": { verb: "DELETE", path: "/api/v1/gpgkeys" },
  "incident.Pause": { verb: "POST", path: "/api/v1/applications/{name}/pause", body: "*" },
  "incident.Resume": { verb: "POST", path: "/api/v1/applications/{name}/resume", body: "*" },
  "incident.Rollback": { verb: "POST", path: "/api/v1/applications/{name}/held-rollback", body: "*" },
  "insight.Why": { verb: "GET", path: "/api/v1/applications/{name}/why" },
  "insight.History": { verb: "GET", path: "/api/v1/applications/{name}/history" },
  "insight.Promotion": { verb: "GET", path: "/api/v1/applications/{name}/promotion" },
  "insight.SyncTasks": { verb: "GET", path: "/api/v1/applications/{name}/sync-tasks" },
  "insight.SyncPlan": { verb: "POST", path: "/api/v1/applications/{name}/sync-plan", body: "*" },
  "insight.DeletionPlan": { verb: "GET", path: "/api/v1/applications/{name}/deletion-plan" },
  "insight.ObjectDeletionPlan": { verb: "GET", path: "/api/v1/applications/{name}/resource/deletion-plan" },
  "notification.ListTriggers": { verb: "GET", path: "/api/v1/notifications/triggers" },
  "notification.ListServices": { verb: "GET", path: "/api/v1/notifications/services" },
  "notification.ListTemplates": { verb: "GET", path: "/api/v1/notifications/templates" },
  "permission.Check": { verb: "POST", path: "/api/v1/permissions", body: "*" },
  "plan.Get": { verb: "GET", path: "/api/v1/plan" },
  "policy.List": { verb: "GET", path: "/api/v1/policies" },
  "project.CreateToken": { verb: "POST", path: "/api/v1/projects/{project}/roles/{role}/token", body: "*" },
  "project.DeleteToken": { verb: "DELETE", path: "/api/v1/projects/{project}/roles/{role}/token/{iat}" },
  "project.Create": { verb: "POST", path: "/api/v1/projects", body: "*" },
  "project.List": { verb: "GET", path: "/api/v1/projects" },
  "project.GetDetailedProject": { verb: "GET", path: "/api/v1/projects/{name}/detailed" },
  "project.Get": { verb: "GET", path: "/api/v1/projects/{name}" },
  "project.GetGlobalProjects": { verb: "GET", path: "/api/v1/projects/{name}/globalprojects" },
  "project.Update": { verb: "PUT", path: "/api/v1/projects/{project.metadata.name}", body: "*" },
  "project.Delete": { verb: "DELETE", path: "/api/v1/projects/{name}" },
  "project.ListEvents": { verb: "GET", path: "/api/v1/projects/{name}/events" },
  "project.GetSyncWindowsState": { verb: "GET", path: "/api/v1/projects/{name}/syncwindows" },
  "project.ListLinks": { verb: "GET", path: "/api/v1/projects/{name}/links" },
  "repocreds.ListRepositoryCredentials": { verb: "GET", path: "/api/v1/repocreds" },
  "repocreds.ListWriteRepositoryCredentials": { verb: "GET", path: "/api/v1/write-repocreds" },
  "repocreds.CreateRepositoryCredentials": { verb: "POST", path: "/api/v1/repocreds", body: "creds" },
  "repocreds.CreateWriteRepositoryCredentials": { verb: "POST", path: "/api/v1/write-repocreds", body: "creds" },
  "repocreds.UpdateRepositoryCredentials": { verb: "PUT", path: "/api/v1/repocreds/{creds.url}", body: "creds" },
  "repocreds.UpdateWriteRepositoryCredentials": { verb: "PUT", path: "/api/v1/write-repocreds/{creds.url}", body: "creds" },
  "repocreds.DeleteRepositoryCredentials": { verb: "DELETE", path: "/api/v1/repocreds/{url}" },
  "repocreds.DeleteWriteRepositoryCredentials": { verb: "DELETE", path: "/api/v1/write-repocreds/{url}" },
  "repository.List": { verb: "GET", path: "/api/v1/repositories" },
  "repository.Get": { verb: "GET", path: "/api/v1/repositories/{repo}" },
  "repository.GetWrite": { verb: "GET", path: "/api/v1/write-repositories/{repo}" },
  "repository.ListRepositories": { verb: "GET", path: "/api/v1/repositories" },
  "repository.ListWriteRepositories": { verb: "GET", path: "/api/v1/write-repositories" },
  "repository.ListRefs": { verb: "GET", path: "/api/v1/repositories/{repo}/refs" },
  "repository.ListOCITags": { verb: "GET", path: "/api/v1/repositories/{repo}/oci-tags" },
  "repository.ListApps": { verb: "GET", path: "/api/v1/repositories/{repo}/apps" },
  "repository.GetAppDetails": { verb: "POST", path: "/api/v1/repositories/{source.repoURL}/appdetails", body: "*" },
  "repository.GetHelmCharts": { verb: "GET", path: "/api/v1/repositories/{repo}/helmcharts" },
  "repository.Create": { verb: "POST", path: "/api/v1/repositories", body: "repo" },
  "repository.CreateRepository": { verb: "POST", path: "/api/v1/repositories", body: "repo" },
  "repository.CreateWriteRepository": { verb: "POST", path: "/api/v1/write-repositories", body: "repo" },
  "repository.Update": { verb: "PUT", path: "/api/v1/repositories/{repo.repo}", body: "repo" },
  "repository.UpdateRepository": { verb: "PUT", path: "/api/v1/repositories/{repo.repo}", body: "repo" },
  "repository.UpdateWriteRepository": { verb: "PUT", path: "/api/v1/write-repositories/{repo.repo}", body: "repo" },
  "repository.Delete": { verb: "DELETE", path: "/api/v1/repositories/{repo}" },
  "repository.DeleteRepository": { verb: "DELETE", path: "/api/v1/repositories/{repo}" },
  "repository.DeleteWriteRepository": { verb: "DELETE", path: "/api/v1/write-repositories/{repo}" },
  "repository.ValidateAccess": { verb: "POST", path: "/api/v1/repositories/{repo}/validate", body: "repo" },
  "repository.ValidateWriteAccess": { verb: "POST", path: "/api/v1/write-repositories/{repo}/validate", body: "repo" },
  "session.GetUserInfo": { verb: "GET", path: "/api/v1/session/userinfo" },
  "session.Create": { verb: "POST", path: "/api/v1/session", body: "*" },
  "session.Delete": { verb: "DELETE", path: "/api/v1/session" },
  "settings.Get": { verb: "GET", path: "/api/v1/settings" },
  "settings.GetPlugins": { verb: "GET", path: "/api/v1/settings/plugins" },
  "version.Version": { verb: "GET", path: "/api/version" },
} as const;
