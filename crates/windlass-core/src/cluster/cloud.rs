//! The command `argocd-k8s-auth`, whose work Windlass does itself.

use std::collections::BTreeMap;

use secrecy::{ExposeSecret, SecretString};

use super::{AwsAuth, ExecProvider};

const COMMAND: &str = "argocd-k8s-auth";

/// None of these names a file or an endpoint, with which a Secret could have one of Windlass's files sent somewhere.
const HARMLESS_VARIABLES: [&str; 8] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_PROFILE",
    "AWS_ROLE_SESSION_NAME",
    "AWS_STS_REGIONAL_ENDPOINTS",
];

#[derive(Clone, Debug)]
pub enum CloudLogin {
    /// Another way to write `awsAuthConfig`.
    Aws(AwsAuth),
    /// With the variables that the Secret adds.
    Google(BTreeMap<String, SecretString>),
    Azure(BTreeMap<String, SecretString>),
}

impl ExecProvider {
    /// None for any other command. An error quotes no argument, since one may be secret.
    pub fn as_cloud_login(&self) -> Option<Result<CloudLogin, String>> {
        if self.command.rsplit('/').next() != Some(COMMAND) {
            return None;
        }
        let (mut args, env) =
            (self.args.iter().flatten().map(ExposeSecret::expose_secret), self.env.clone().unwrap_or_default());
        match args.next()? {
            "aws" => Some(aws(args, env).map(CloudLogin::Aws)),
            "gcp" | "azure" if args.next().is_some() => Some(Err("has arguments after the cloud's name".into())),
            "gcp" => Some(Ok(CloudLogin::Google(env))),
            "azure" => Some(Ok(CloudLogin::Azure(env))),
            _ => None,
        }
    }
}

fn aws<'a>(mut args: impl Iterator<Item = &'a str>, env: BTreeMap<String, SecretString>) -> Result<AwsAuth, String> {
    let mut aws = AwsAuth { env, ..AwsAuth::default() };
    while let Some(arg) = args.next() {
        let (flag, value) = arg.split_once('=').map_or_else(|| (arg, args.next()), |(flag, value)| (flag, Some(value)));
        match (flag, value.map(str::to_owned)) {
            ("--cluster-name", Some(value)) => aws.cluster_name = value,
            ("--role-arn", Some(value)) => aws.role_arn = value,
            ("--profile", Some(value)) => aws.profile = value,
            _ => return Err("has arguments other than --cluster-name, --role-arn and --profile".into()),
        }
    }
    Ok(aws)
}

/// What a Secret may ask for although the operator has not allowed the command.
pub(super) fn confined(aws: AwsAuth) -> Result<AwsAuth, String> {
    match aws.env.keys().find(|name| !HARMLESS_VARIABLES.contains(&name.as_str())) {
        Some(name) => Err(format!("sets {name}; set it on Windlass itself, or add its command to WINDLASS_ALLOW_EXEC")),
        None => Ok(aws),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_arguments_are_read_in_both_spellings() {
        let read = |command: &str, args: &str| {
            let args = Some(args.split(' ').map(Into::into).collect());
            let login = ExecProvider { command: command.into(), args, ..ExecProvider::default() }.as_cloud_login();
            login.map(|login| match login.ok()? {
                CloudLogin::Aws(aws) => Some([aws.cluster_name, aws.role_arn, aws.profile].join(" ")),
                other => Some(format!("{other:?}")),
            })
        };
        let all = "aws --cluster-name a --role-arn=b=c --profile d";
        assert_eq!(read("/usr/local/bin/argocd-k8s-auth", all), Some(Some("a b=c d".into())));
        assert_eq!(read(COMMAND, "aws --cluster-name"), Some(None));
        assert_eq!(read(COMMAND, "aws --other a"), Some(None));
        assert_eq!(read(COMMAND, "gcp"), Some(Some("Google({})".into())));
        assert_eq!(read(COMMAND, "azure --login=spn"), Some(None));
        assert_eq!(read("other", all), None);
    }
}
