//! Runs `git` against one remote. Credentials travel in its environment and in private files, never in its arguments.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use secrecy::ExposeSecret;
use tempfile::TempDir;
use windlass_sandbox::tool::{self, Tool};

use super::{Repository, github};
use crate::address::Scheme;
use crate::credentials::Credentials;
use crate::error::{Result, SourceError};
use crate::limits;

/// What `git` needs from the operator's environment to find its helpers, the system's authorities and the way out.
const PASSED_VARIABLES: [&str; 14] = [
    "PATH",
    "GIT_EXEC_PATH",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "http_proxy",
    "HTTP_PROXY",
    "https_proxy",
    "HTTPS_PROXY",
    "all_proxy",
    "ALL_PROXY",
    "no_proxy",
    "NO_PROXY",
];

const CONFIG: [(&str, &str); 8] = [
    // A pack arrives whole or not at all. Loose objects could leave a commit without its trees.
    ("fetch.unpackLimit", "1"),
    ("gc.autoDetach", "false"),
    ("maintenance.autoDetach", "false"),
    ("gc.writeCommitGraph", "false"),
    ("repack.writeBitmaps", "false"),
    ("core.hooksPath", "/dev/null"),
    ("credential.helper", ""),
    ("http.lowSpeedLimit", "1"),
];

/// Git asks it only about the host under which it is configured, so a redirect to another host gets nothing.
const CREDENTIAL_HELPER: &str =
    r#"!answer() { printf 'username=%s\npassword=%s\n' "$WINDLASS_USERNAME" "$WINDLASS_PASSWORD"; }; answer"#;

pub(super) struct Git<'a> {
    repository: &'a Repository,
    program: PathBuf,
    config: Vec<(String, OsString)>,
    environment: Vec<(String, OsString)>,
    /// Holds keys and certificates for as long as they are needed.
    private: Option<TempDir>,
}

impl<'a> Git<'a> {
    pub async fn new(repository: &'a Repository) -> Result<Self> {
        let remote = &repository.remote;
        remote.check_supported()?;
        let mut git = Self {
            repository,
            program: tool::locate("git").map_err(|error| remote.failed(error))?,
            config: CONFIG.map(|(key, value)| (key.to_owned(), value.into())).into(),
            environment: PASSED_VARIABLES
                .iter()
                .filter_map(|&name| Some((name.into(), std::env::var_os(name)?)))
                .collect(),
            private: None,
        };
        git.export("GIT_DIR", &repository.mirror.directory);
        git.export("HOME", &repository.mirror.directory);
        git.export("GIT_TERMINAL_PROMPT", "0");
        let mut url = OsString::from(&remote.address.url);
        let protocols = match remote.address.scheme {
            Scheme::Http => git.use_http("http").await.map(|()| "http:https")?,
            Scheme::Https => git.use_http("https").await.map(|()| "https")?,
            Scheme::Ssh => git.use_ssh().map(|()| "ssh")?,
            Scheme::Git => "git",
            Scheme::Local => {
                url = remote.address.local_path(&repository.job.shared.allowed_local_roots)?.into();
                // The operator has vouched for the directory, whoever owns it.
                let trusting = git.private_file("config", "[safe]\n\tdirectory = *")?;
                git.export("GIT_CONFIG_GLOBAL", trusting);
                "file"
            }
            Scheme::Oci => return Err(remote.failed("it is an OCI registry, and no Git repository")),
        };
        git.export("GIT_ALLOW_PROTOCOL", protocols);
        git.set("remote.origin.url", url);
        Ok(git)
    }

    pub async fn run(&self, arguments: &[&str], input: Vec<u8>) -> Result<Vec<u8>> {
        let config = self.config.iter().enumerate().flat_map(|(number, (key, value))| {
            [(format!("GIT_CONFIG_KEY_{number}"), key.into()), (format!("GIT_CONFIG_VALUE_{number}"), value.clone())]
        });
        let tool = Tool::new(&self.program, &self.repository.mirror.directory, limits::GIT)
            .args(arguments)
            .envs(self.environment.iter().cloned().chain(config))
            .envs([("GIT_CONFIG_COUNT", self.config.len().to_string())]);
        tool.input(input).run().await.map_err(|error| {
            let remote = &self.repository.remote;
            let needs_login = error.to_string().contains("terminal prompts disabled");
            let advice = "it asks for credentials, and no repository or repo-creds Secret gives any for it";
            if needs_login { remote.failed(advice) } else { remote.failed(error) }
        })
    }

    fn credentials(&self) -> &'a Credentials {
        &self.repository.remote.credentials
    }

    fn set(&mut self, key: impl Into<String>, value: impl Into<OsString>) {
        self.config.push((key.into(), value.into()));
    }

    fn export(&mut self, name: &str, value: impl Into<OsString>) {
        self.environment.push((name.to_owned(), value.into()));
    }

    /// Writes a file that only this user can read, in memory where the system offers that.
    fn private_file(&mut self, name: &str, text: &str) -> Result<PathBuf> {
        use std::os::unix::fs::PermissionsExt;
        let only_owner = |mode| std::fs::Permissions::from_mode(mode);
        let directory = match self.private.take() {
            Some(directory) => directory,
            None => (tempfile::Builder::new().permissions(only_owner(0o700)).tempdir_in("/dev/shm"))
                .or_else(|_| self.repository.job.shared.scratch())?,
        };
        let path = self.private.insert(directory).path().join(name);
        // OpenSSH refuses a key with Windows line ends, or without a final line end.
        let written = std::fs::write(&path, text.replace("\r\n", "\n") + "\n");
        written
            .and_then(|()| std::fs::set_permissions(&path, only_owner(0o600)))
            .map_err(|e| SourceError::storage(&path, e))?;
        Ok(path)
    }

    async fn use_http(&mut self, scheme: &str) -> Result<()> {
        let (Repository { job, remote, .. }, credentials) = (self.repository, self.credentials());
        let origin = format!("{scheme}://{}", remote.address.authority());
        self.set("http.lowSpeedTime", limits::STALL_TIME.as_secs().to_string());
        if let Some(certificates) = job.settings.certificates(&remote.address.host) {
            let path = self.private_file("authorities", certificates)?;
            self.export("GIT_SSL_CAINFO", path);
        }
        if credentials.flag("insecure") {
            self.set(format!("http.{origin}.sslVerify"), "false");
        }
        if !credentials.expose("proxy").is_empty() {
            self.set("http.proxy", credentials.expose("proxy"));
            self.export("no_proxy", credentials.expose("noProxy"));
            self.export("NO_PROXY", credentials.expose("noProxy"));
        }
        let has_certificate = !credentials.expose("tlsClientCertData").is_empty();
        if has_certificate {
            for (setting, key) in [("sslCert", "tlsClientCertData"), ("sslKey", "tlsClientCertKey")] {
                let path = self.private_file(key, credentials.expose(key))?;
                self.set(format!("http.{origin}/.{setting}"), path);
            }
        }

        let app_token = github::installation_token(job, remote).await?;
        let (username, password) = match (&app_token, credentials.expose("username")) {
            (Some(token), _) => ("x-access-token", token.expose_secret()),
            (None, "") => ("x-access-token", credentials.expose("password")),
            (None, username) => (username, credentials.expose("password")),
        };
        let bearer = credentials.expose("bearerToken");
        if [username, password, bearer].iter().any(|value| value.contains(['\n', '\r', '\0'])) {
            return Err(remote.unusable("a user name, password or token holds a line break"));
        }
        let authorization = if !bearer.is_empty() {
            Some(format!("Bearer {bearer}"))
        } else {
            let basic = || format!("Basic {}", STANDARD.encode(format!("{username}:{password}")));
            credentials.flag("forceHttpBasicAuth").then(basic)
        };
        // Git would go on sending a header or a certificate to wherever it is redirected.
        if has_certificate || authorization.is_some() {
            self.set("http.followRedirects", "false");
        }
        if let Some(authorization) = authorization {
            self.set(format!("http.{origin}.extraHeader"), format!("Authorization: {authorization}"));
        } else if !password.is_empty() || !credentials.expose("username").is_empty() {
            self.set(format!("credential.{origin}.helper"), CREDENTIAL_HELPER);
            self.export("WINDLASS_USERNAME", username);
            self.export("WINDLASS_PASSWORD", password);
        }
        Ok(())
    }

    fn use_ssh(&mut self) -> Result<()> {
        let (Repository { job, remote, .. }, credentials) = (self.repository, self.credentials());
        if credentials.expose("sshPrivateKey").is_empty() {
            return Err(remote.unusable("no repository or repo-creds Secret gives an sshPrivateKey for it"));
        }
        if !credentials.expose("proxy").is_empty() {
            return Err(remote.unusable("a proxy for SSH is not supported"));
        }
        let key = self.private_file("key", credentials.expose("sshPrivateKey"))?;
        let known_hosts = self.private_file("known_hosts", &job.settings.ssh_known_hosts)?;
        let is_checked = !credentials.flag("insecure") && !credentials.flag("insecureIgnoreHostKey");
        let quoted = |path: &Path| format!("\"{}\"", path.display());
        let options = [
            ("IdentityFile", quoted(&key)),
            ("IdentitiesOnly", "yes".into()),
            ("IdentityAgent", "none".into()),
            ("BatchMode", "yes".into()),
            ("UserKnownHostsFile", if is_checked { quoted(&known_hosts) } else { "/dev/null".into() }),
            ("GlobalKnownHostsFile", "/dev/null".into()),
            ("StrictHostKeyChecking", if is_checked { "yes" } else { "no" }.into()),
            ("ConnectTimeout", limits::CONNECT_TIME.as_secs().to_string()),
            ("ServerAliveInterval", (limits::STALL_TIME.as_secs() / 3).to_string()),
        ];
        let config =
            self.private_file("ssh_config", &options.map(|(name, value)| format!("{name} {value}")).join("\n"))?;
        self.export("WINDLASS_SSH_CONFIG", config);
        self.export("GIT_SSH_COMMAND", r#"ssh -F "$WINDLASS_SSH_CONFIG""#);
        self.export("GIT_SSH_VARIANT", "ssh");
        Ok(())
    }
}
