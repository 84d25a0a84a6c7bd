//! EKS, with no AWS program installed. Every AWS endpoint is the stand-in, and instance metadata is off.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::LazyLock;

use windlass_testbed::{ControlPlane, Programs};

use super::aws::{self, CLUSTER, POD_TOKEN};
use super::*;
use crate::harness::App;

static AWS: LazyLock<String> = LazyLock::new(aws::start);

static EKS: LazyLock<(ControlPlane, Scratch)> = LazyLock::new(|| {
    let webhook = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a"}}],
        "clusters": [{"name": "a", "cluster": {"server": format!("{}/review", *AWS)}}],
    });
    let directory = Scratch::new("webhook").unwrap();
    let file = directory.write("kubeconfig", webhook.to_string()).unwrap();
    let flag = format!("--authentication-token-webhook-config-file={}", file.display());
    (ControlPlane::start_with_flags(&Programs::on_path(), &[flag]).unwrap(), directory)
});

const PROFILES: &str = "\u{feff}[profile keys]\r
aws_access_key_id = AKIDPROFILE\r
aws_secret_access_key = AKIDPROFILE/secret\r
[profile chained]\r
role_arn = arn:aws:iam::111122223333:role/team-from-AKIDPROFILE\r
source_profile = keys\r
[profile web]\r
role_arn = arn:aws:iam::111122223333:role/filed-from-web\r
web_identity_token_file = TOKEN_FILE\r
[profile sso]\r
sso_session = work\r
";

struct Installation {
    case: Case,
    directory: Scratch,
}

fn role(name: &str) -> String {
    format!("arn:aws:iam::111122223333:role/{name}")
}

fn aws_auth(more: Value) -> Value {
    json!({"awsAuthConfig": json!({"clusterName": CLUSTER}).with(more)})
}

impl Installation {
    /// `TOKEN_FILE` in a variable stands for the file with the Pod's token.
    fn start(name: &str, variables: &[(&str, &str)]) -> Self {
        let directory = Scratch::new("aws").unwrap();
        let token_file = directory.write("token", POD_TOKEN).unwrap().display().to_string();
        let config =
            directory.write("config", PROFILES.replace("TOKEN_FILE", &token_file)).unwrap().display().to_string();
        let path = std::env::var_os("PATH").unwrap();
        let git = std::env::split_paths(&path).map(|directory| directory.join("git")).find(|git| git.exists()).unwrap();
        symlink(git, directory.join("git")).unwrap();

        // A variable that is set to nothing counts as unset, so the developer's own keys are never used.
        let mut all: Vec<_> = std::env::vars()
            .filter(|(name, _)| name.starts_with("AWS_"))
            .map(|(name, _)| (name, String::new()))
            .collect();
        let fixed = [
            ("PATH", directory.path().to_str().unwrap()),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_EC2_METADATA_SERVICE_ENDPOINT", &AWS),
            ("AWS_ENDPOINT_URL", &AWS),
            ("AWS_CONFIG_FILE", &config),
            ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
            ("AWS_REGION", "eu-west-1"),
        ];
        all.extend(
            fixed
                .iter()
                .chain(variables)
                .map(|(name, value)| (name.to_string(), value.replace("TOKEN_FILE", &token_file))),
        );
        let all: Vec<_> = all.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        EKS.0.kube().create("", &namespace(name));
        let installation = Self { case: Case::with_own_windlass(name, &all, json!({})), directory };
        installation.case.commit(&[note("motto", "none")]);
        installation.case.app(to_cluster("remote"));
        installation
    }

    fn register(&self, config: Value) -> App {
        self.case.register(&EKS.0, &trusting(&EKS.0).with(config), json!({"namespaces": self.case.name}));
        App::named(&self.case.control_namespace, &self.case.name)
    }

    #[track_caller]
    fn deploys_as(&self, user: &str, config: Value) {
        let (audit, app) = (EKS.0.audit(), self.register(config));
        wait::until(&format!("a request of {user}"), || audit.requests().iter().any(|request| request.user == user));
        self.case.commit(&[note("motto", user)]);
        app.refresh();
        app.await_sync("OutOfSync");
        app.sync(json!({}));
        assert_eq!(last_writer(&audit, &self.case), user);
    }

    #[track_caller]
    fn fails_with(&self, words: &str, config: Value) {
        let app = self.register(config).until(words, |app| app["status"]["conditions"].to_string().contains(words));
        let shown = format!("{app}{}", self.case.log());
        assert!(
            ["/secret\"", "/session", POD_TOKEN, "k8s-aws-v1"].iter().all(|secret| !shown.contains(secret)),
            "{shown}"
        );
    }
}

#[test]
fn keys_come_from_the_pods_web_identity_a_profile_or_the_secret_and_may_assume_a_role() {
    let own = role("irsa-from-web");
    let eks = Installation::start("eks-irsa", &[("AWS_ROLE_ARN", &own), ("AWS_WEB_IDENTITY_TOKEN_FILE", "TOKEN_FILE")]);
    eks.deploys_as("irsa-from-web", aws_auth(json!({})));
    eks.deploys_as("deploy-from-irsa-from-web", aws_auth(json!({"roleARN": role("deploy-from-irsa-from-web")})));
    eks.deploys_as("team-from-AKIDPROFILE", aws_auth(json!({"profile": "chained"})));
    eks.deploys_as("filed-from-web", aws_auth(json!({"profile": "web"})));

    let command = |secret: &str| {
        let args = ["aws", "--cluster-name", CLUSTER, "--role-arn", &role("exec-from-AKIDENV")];
        let env = json!({"AWS_ACCESS_KEY_ID": "AKIDENV", "AWS_SECRET_ACCESS_KEY": secret});
        json!({"execProviderConfig": {"command": "argocd-k8s-auth", "args": args, "env": env}})
    };
    eks.deploys_as("exec-from-AKIDENV", command("AKIDENV/secret"));
    eks.fails_with("cannot assume arn:aws:iam::111122223333:role/exec-from-AKIDENV", command("wrong"));
    eks.fails_with("Unauthorized", aws_auth(json!({"clusterName": "west"})));
    eks.fails_with("the profile typo does not exist", aws_auth(json!({"profile": "typo"})));
    eks.fails_with("needs the AWS CLI", aws_auth(json!({"profile": "sso"})));
}

#[test]
fn pod_identity_gives_keys_and_an_installed_aws_cli_is_still_used() {
    let agent = format!("{}/pod", *AWS);
    let variables =
        [("AWS_CONTAINER_CREDENTIALS_FULL_URI", &*agent), ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "TOKEN_FILE")];
    let eks = Installation::start("eks-pod", &variables);
    eks.deploys_as("pod", aws_auth(json!({})));

    let credential = json!({"status": {"token": EKS.0.windlass_token()}});
    let expected = "eks get-token --output=json --cluster-name=by-cli";
    let script = eks
        .directory
        .write("script", format!("#!/bin/sh\n[ \"$*\" = '{expected}' ] && echo '{credential}'\n"))
        .unwrap();
    std::fs::set_permissions(&script, std::fs::Permissions::from_mode(0o755)).unwrap();
    symlink(script, eks.directory.join("aws")).unwrap();
    eks.deploys_as(windlass_testbed::WINDLASS_USER, aws_auth(json!({"clusterName": "by-cli"})));

    std::fs::remove_file(eks.directory.join("aws")).unwrap();
    eks.case.windlass().env("AWS_CONTAINER_CREDENTIALS_FULL_URI", "");
    eks.case.start_windlass();
    eks.fails_with("found no AWS credentials", aws_auth(json!({})));
}
