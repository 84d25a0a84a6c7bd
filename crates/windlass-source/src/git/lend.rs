//! A repository's credentials, in the form in which `git` takes them from its environment.

use secrecy::ExposeSecret;

use super::github;
use crate::address::Scheme;
use crate::cloud::{self, GitLogin};
use crate::credentials::Remote;
use crate::error::Result;
use crate::http;
use crate::job::Job;

/// Git asks it only about the host under which it is configured, so a redirect to another host gets nothing.
const CREDENTIAL_HELPER: &str =
    r#"!answer() { printf 'username=%s\npassword=%s\n' "$WINDLASS_USERNAME" "$WINDLASS_PASSWORD"; }; answer"#;

/// A plugin shares no files with this process, so the key goes into one of its own for as long as `ssh` runs.
const SSH_COMMAND: &str = r#"connect() {
    files=$(mktemp -d) || return
    printf '%s\n' "$WINDLASS_SSH_KEY" > "$files/key" && chmod 600 "$files/key"
    printf '%s\n' "$WINDLASS_SSH_KNOWN_HOSTS" > "$files/hosts"
    ssh -i "$files/key" -o IdentitiesOnly=yes -o BatchMode=yes -o UserKnownHostsFile="$files/hosts" \
        -o StrictHostKeyChecking="$WINDLASS_SSH_CHECKS" "$@"
    status=$?; rm -r "$files"; return $status
}; connect"#;

#[derive(Default)]
pub(crate) struct Lent {
    pub config: Vec<(String, String)>,
    pub variables: Vec<(String, String)>,
}

/// The login over HTTP, for these addresses and what lies below them.
pub(super) async fn login(job: &Job, remote: &Remote, addresses: &[String]) -> Result<Lent> {
    let credentials = &remote.credentials;
    let app_token = github::installation_token(job, remote).await?;
    let of_cloud = cloud::git_login(job, remote).await?;
    let (username, password) = match (&app_token, &of_cloud, credentials.expose("username")) {
        (Some(token), ..) => ("x-access-token", token.expose_secret()),
        (_, Some(GitLogin::Password { username, password }), _) => (username.as_str(), password.expose_secret()),
        (.., "") => ("x-access-token", credentials.expose("password")),
        (.., username) => (username, credentials.expose("password")),
    };
    let bearer = match &of_cloud {
        Some(GitLogin::Bearer(token)) => token.expose_secret(),
        _ => credentials.expose("bearerToken"),
    };
    if [username, password, bearer].iter().any(|value| value.contains(['\n', '\r', '\0'])) {
        return Err(remote.unusable("a user name, password or token holds a line break"));
    }
    let authorization = if !bearer.is_empty() {
        Some(format!("Bearer {bearer}"))
    } else {
        credentials.flag("forceHttpBasicAuth").then(|| http::basic(username, password).expose_secret().to_owned())
    };
    let mut lent = Lent::default();
    if let Some(authorization) = authorization {
        let header = |address| (format!("http.{address}.extraHeader"), format!("Authorization: {authorization}"));
        lent.config = addresses.iter().map(header).collect();
    } else if !password.is_empty() || !credentials.expose("username").is_empty() {
        lent.config = addresses
            .iter()
            .map(|address| (format!("credential.{address}.helper"), CREDENTIAL_HELPER.into()))
            .collect();
        lent.export([("WINDLASS_USERNAME", username), ("WINDLASS_PASSWORD", password)]);
    }
    Ok(lent)
}

/// For the `git` of a plugin, which is offered the login at this repository's address alone.
pub(crate) async fn lend_credentials(job: &Job, remote: &Remote) -> Result<Lent> {
    let credentials = &remote.credentials;
    let is_insecure = credentials.flag("insecure") || credentials.flag("insecureIgnoreHostKey");
    let mut lent = Lent::default();
    match remote.address.scheme {
        Scheme::Http | Scheme::Https => {
            let bare = remote.address.url.trim_end_matches('/').trim_end_matches(".git");
            let addresses = [bare.to_owned(), format!("{bare}.git")];
            lent = login(job, remote, &addresses).await?;
            let unchecked = addresses.iter().filter(|_| is_insecure);
            lent.config.extend(unchecked.map(|address| (format!("http.{address}.sslVerify"), "false".into())));
        }
        Scheme::Ssh => lent.export([
            ("GIT_SSH_COMMAND", SSH_COMMAND),
            ("GIT_SSH_VARIANT", "ssh"),
            ("WINDLASS_SSH_KEY", &credentials.expose("sshPrivateKey").replace("\r\n", "\n")),
            ("WINDLASS_SSH_KNOWN_HOSTS", if is_insecure { "" } else { &job.settings.ssh_known_hosts }),
            ("WINDLASS_SSH_CHECKS", if is_insecure { "no" } else { "yes" }),
        ]),
        _ => {}
    }
    Ok(lent)
}

impl Lent {
    fn export<const N: usize>(&mut self, variables: [(&str, &str); N]) {
        self.variables.extend(variables.map(|(name, value)| (name.to_owned(), value.to_owned())));
    }

    /// The passwords, tokens and keys in it.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        let headers = self.config.iter().filter(|(key, _)| key.ends_with(".extraHeader"));
        let variables = self.variables.iter().filter(|(name, _)| name.ends_with("_PASSWORD") || name.ends_with("_KEY"));
        headers.filter_map(|(_, header)| header.rsplit(' ').next()).chain(variables.map(|(_, value)| value.as_str()))
    }

    /// All of it, as variables.
    pub fn environment(&self) -> Vec<(String, String)> {
        let config = self.config.iter().enumerate().flat_map(|(number, (key, value))| {
            [(format!("GIT_CONFIG_KEY_{number}"), key.clone()), (format!("GIT_CONFIG_VALUE_{number}"), value.clone())]
        });
        let fixed =
            [("GIT_CONFIG_COUNT".into(), self.config.len().to_string()), ("GIT_TERMINAL_PROMPT".into(), "0".into())];
        self.variables.iter().cloned().chain(config).chain(fixed).collect()
    }
}
