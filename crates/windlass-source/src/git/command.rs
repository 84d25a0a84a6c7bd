//! Runs `git` against one remote. Credentials travel in its environment and in private files, never in its arguments.

use std::ffi::OsString;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use url::Url;
use windlass_http::link_local;
use windlass_http::retry::Retries;
use windlass_sandbox::tool::{self, Tool, ToolError};

use super::Repository;
use super::answer::Answer;
use super::lend::{self, Lent};
use crate::address::Scheme;

use crate::credentials::Credentials;
use crate::error::{Result, SourceError};
use crate::{http, limits};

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

const CONFIG: [(&str, &str); 9] = [
    // A pack arrives whole or not at all. Loose objects could leave a commit without its trees.
    ("fetch.unpackLimit", "1"),
    ("gc.autoDetach", "false"),
    ("maintenance.autoDetach", "false"),
    ("gc.writeCommitGraph", "false"),
    ("repack.writeBitmaps", "false"),
    ("core.hooksPath", "/dev/null"),
    ("credential.helper", ""),
    ("http.lowSpeedLimit", "1"),
    // Redirects are followed here, so that each host is checked, and gets no other's header or certificate.
    ("http.followRedirects", "false"),
];

pub(super) struct Git<'a> {
    repository: &'a Repository,
    program: PathBuf,
    config: Vec<(String, OsString)>,
    environment: Vec<(String, OsString)>,
    /// Holds keys and certificates for as long as they are needed.
    private: Option<TempDir>,
    /// The repository's address or path.
    origin: OsString,
    /// For a repository that is reached by HTTP: the file to which `git` writes the headers that it receives.
    trace: Option<PathBuf>,
}

impl<'a> Git<'a> {
    pub async fn new(repository: &'a Repository) -> Result<Self> {
        let remote = &repository.remote;
        let mut git = Self {
            repository,
            program: tool::locate("git").map_err(|error| remote.failed(error))?,
            config: CONFIG.map(|(key, value)| (key.to_owned(), value.into())).into(),
            environment: PASSED_VARIABLES
                .iter()
                .filter_map(|&name| Some((name.into(), std::env::var_os(name)?)))
                .collect(),
            private: None,
            origin: remote.address.url.as_str().into(),
            trace: None,
        };
        git.export("GIT_DIR", &repository.mirror.directory);
        git.export("HOME", &repository.mirror.directory);
        git.export("GIT_TERMINAL_PROMPT", "0");
        let protocols = match remote.address.scheme {
            Scheme::Http => git.use_http("http").await.map(|()| "http:https")?,
            Scheme::Https => git.use_http("https").await.map(|()| "https")?,
            Scheme::Ssh => git.use_ssh().map(|()| "ssh")?,
            Scheme::Git => "git",
            Scheme::Local => {
                git.origin = remote.address.local_path(&repository.job.shared.allowed_local_roots)?.into();
                // The operator has vouched for the directory, whoever owns it.
                let trusting = git.private_file("config", "[safe]\n\tdirectory = *")?;
                git.export("GIT_CONFIG_GLOBAL", trusting);
                "file"
            }
            Scheme::Oci => return Err(remote.failed("it is an OCI registry, and no Git repository")),
        };
        git.export("GIT_ALLOW_PROTOCOL", protocols);
        Ok(git)
    }

    /// For a command that does not need the remote.
    pub async fn run(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        self.spawn(arguments, Vec::new(), &[]).await.map_err(|error| self.repository.remote.failed(error))
    }

    /// For a command that asks the remote, which it calls `origin`.
    pub async fn run_with_remote(&self, arguments: &[&str], input: Vec<u8>) -> Result<Vec<u8>> {
        let remote = &self.repository.remote;
        let mut url = self.trace.as_ref().and_then(|_| Url::parse(&remote.address.url).ok());
        let (mut origin, mut retries, mut redirects) = (self.origin.clone(), Retries::default(), 0);
        loop {
            let mut config = vec![("remote.origin.url".to_owned(), origin.clone())];
            config.extend(self.checked_addresses(url.as_ref()).await?);
            let error = match self.spawn(arguments, input.clone(), &config).await {
                Ok(output) => return Ok(output),
                Err(error) => error,
            };
            let answer = self.take_answer();
            if let Some(moved) = url.as_ref().and_then(|url| answer.moved_to(url))
                && redirects < http::MOST_REDIRECTS
            {
                (origin, redirects) = (moved.as_str().into(), redirects + 1);
                url = Some(moved);
            } else if let Some(wait) = retries.after_answer(answer.status, &answer.retry_after, jiff::Timestamp::now())
            {
                tokio::time::sleep(wait).await;
            } else if error.to_string().contains("terminal prompts disabled") {
                return Err(
                    remote.failed("it asks for credentials, and no repository or repo-creds Secret gives any for it")
                );
            } else {
                return Err(remote.failed(error));
            }
        }
    }

    /// Refuses a link-local host. Over HTTP, it also returns the setting that keeps `git` to the addresses that were seen.
    async fn checked_addresses(&self, url: Option<&Url>) -> Result<Option<(String, OsString)>> {
        let remote = &self.repository.remote;
        let host = url.and_then(Url::host_str).unwrap_or(&remote.address.host);
        if remote.address.scheme == Scheme::Local {
            return Ok(None);
        }
        let addresses = match link_local::resolve(host).await {
            Ok(addresses) => addresses,
            Err(refusal @ windlass_http::Error::LinkLocal) => return Err(remote.failed(refusal)),
            // A proxy may know the name, and otherwise `git` reports the failure.
            Err(_) => return Ok(None),
        };
        let port = url.and_then(Url::port_or_known_default).filter(|_| link_local::literal(host).is_none());
        let spelt = |address: &IpAddr| if address.is_ipv6() { format!("[{address}]") } else { address.to_string() };
        let addresses = addresses.iter().map(spelt).collect::<Vec<_>>().join(",");
        Ok(port.map(|port| ("http.curloptResolve".into(), format!("{host}:{port}:{addresses}").into())))
    }

    fn take_answer(&self) -> Answer {
        let trace = self.trace.as_ref().and_then(|path| std::fs::read(path).ok().zip(std::fs::write(path, "").ok()));
        trace.map(|(trace, ())| Answer::last_in(&String::from_utf8_lossy(&trace))).unwrap_or_default()
    }

    async fn spawn(
        &self,
        arguments: &[&str],
        input: Vec<u8>,
        more: &[(String, OsString)],
    ) -> Result<Vec<u8>, ToolError> {
        let config = self.config.iter().chain(more).enumerate().flat_map(|(number, (key, value))| {
            [(format!("GIT_CONFIG_KEY_{number}"), key.into()), (format!("GIT_CONFIG_VALUE_{number}"), value.clone())]
        });
        let tool = Tool::new(&self.program, &self.repository.mirror.directory, limits::GIT)
            .args(arguments)
            .envs(self.environment.iter().cloned().chain(config))
            .envs([("GIT_CONFIG_COUNT", (self.config.len() + more.len()).to_string())]);
        tool.input(input).run().await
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
        let shared = &self.repository.job.shared;
        let directory = match self.private.take() {
            Some(directory) => directory,
            None => shared.scratch_in_memory().or_else(|_| shared.scratch())?,
        };
        let path = self.private.insert(directory).path().join(name);
        // OpenSSH refuses a key with Windows line ends, or without a final line end.
        let written = std::fs::write(&path, text.replace("\r\n", "\n") + "\n");
        written
            .and_then(|()| std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o600)))
            .map_err(|e| SourceError::storage(&path, e))?;
        Ok(path)
    }

    async fn use_http(&mut self, scheme: &str) -> Result<()> {
        let (Repository { job, remote, .. }, credentials) = (self.repository, self.credentials());
        let origin = format!("{scheme}://{}", remote.address.authority());
        self.set("http.lowSpeedTime", limits::STALL_TIME.as_secs().to_string());
        // Git leaves the credentials out of it.
        let trace = self.private_file("trace", "")?;
        self.export("GIT_TRACE_CURL", &trace);
        self.export("GIT_TRACE_CURL_NO_DATA", "1");
        self.trace = Some(trace);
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
        if !credentials.expose("tlsClientCertData").is_empty() {
            for (setting, key) in [("sslCert", "tlsClientCertData"), ("sslKey", "tlsClientCertKey")] {
                let path = self.private_file(key, credentials.expose(key))?;
                self.set(format!("http.{origin}/.{setting}"), path);
            }
        }

        let Lent { config, variables } = lend::login(job, remote, &[origin]).await?;
        config.into_iter().for_each(|(key, value)| self.set(key, value));
        variables.into_iter().for_each(|(name, value)| self.export(&name, value));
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
