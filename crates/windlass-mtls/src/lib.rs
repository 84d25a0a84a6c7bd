//! Mutual TLS between the processes of one installation.
//!
//! Each end shows a certificate for [`NAME`] from an authority that the other trusts. The files are read again for
//! each handshake, so they can be replaced while the process runs.

mod authority;
mod files;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, ServerConfig};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::{TlsAcceptor, TlsConnector, client, server};

pub use crate::authority::{Authority, IssueError, Issued};
pub use crate::files::{AUTHORITIES, CERTIFICATE, KEY};
use crate::files::{Configs, Files};

/// The DNS name in every certificate, whatever address its process has.
pub const NAME: &str = "windlass-internal";
/// A certificate that also has this name may serve, but never call. The repo role runs users' code, and with a
/// caller's certificate it could reach clusters through a server's relay.
pub const REPO_NAME: &str = "windlass-repo";
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("{0} needs mutual TLS; set WINDLASS_INTERNAL_TLS_DIR to a directory with ca.crt, tls.crt and tls.key")]
    NotConfigured(&'static str),
    #[error("cannot read {}: {cause}; WINDLASS_INTERNAL_TLS_DIR must hold ca.crt, tls.crt and tls.key", .file.display())]
    Unreadable { file: PathBuf, cause: io::Error },
    #[error("{} cannot be used for mutual TLS: {reason}", .file.display())]
    Unusable { file: PathBuf, reason: String },
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct TlsFlags {
    /// A directory with ca.crt, tls.crt and tls.key, with which separate roles prove themselves to one another
    #[arg(long, env = "WINDLASS_INTERNAL_TLS_DIR", value_name = "DIR")]
    pub internal_tls_dir: Option<PathBuf>,
}

impl TlsFlags {
    /// `purpose` is the subject of the error where no directory is given, such as `the repo role`.
    pub fn load(&self, purpose: &'static str) -> Result<InternalTls, TlsError> {
        InternalTls::load(self.internal_tls_dir.as_deref().ok_or(TlsError::NotConfigured(purpose))?)
    }
}

/// A cheap handle.
#[derive(Clone)]
pub struct InternalTls {
    directory: Arc<Path>,
    /// The files as last read, and the configurations from the last ones that were usable.
    latest: Arc<Mutex<(Option<Files>, Configs)>>,
}

impl InternalTls {
    pub fn load(directory: &Path) -> Result<Self, TlsError> {
        let files = Files::read(directory)?;
        let configs = files.parse(directory)?;
        Ok(Self { directory: directory.into(), latest: Arc::new(Mutex::new((Some(files), configs))) })
    }

    /// Completes a caller's handshake, and fails unless it is a process of this installation that may call.
    pub async fn accept<S: AsyncRead + AsyncWrite + Unpin>(&self, stream: S) -> io::Result<server::TlsStream<S>> {
        let handshake = TlsAcceptor::from(self.server_config()).accept(stream);
        let stream = tokio::time::timeout(HANDSHAKE_TIME, handshake).await??;
        let refusal = match stream.get_ref().1.peer_certificates().and_then(<[_]>::first) {
            Some(shown) if has_name(shown, REPO_NAME) => format!("a certificate for {REPO_NAME} may not call"),
            Some(shown) if has_name(shown, NAME) => return Ok(stream),
            _ => format!("the caller's certificate is not for {NAME}"),
        };
        Err(io::Error::new(io::ErrorKind::PermissionDenied, refusal))
    }

    /// In TLS 1.3 a caller that is refused learns of it only with its first read.
    pub async fn connect<S: AsyncRead + AsyncWrite + Unpin>(&self, stream: S) -> io::Result<client::TlsStream<S>> {
        let name = ServerName::try_from(NAME).map_err(io::Error::other)?;
        tokio::time::timeout(HANDSHAKE_TIME, TlsConnector::from(self.client_config()).connect(name, stream)).await?
    }

    /// For one connection to [`NAME`]. Ask again for the next, or new files go unnoticed.
    pub fn client_config(&self) -> Arc<ClientConfig> {
        self.current().client
    }

    /// Private, because it leaves the check of the caller's name to [`Self::accept`].
    fn server_config(&self) -> Arc<ServerConfig> {
        self.current().server
    }

    fn current(&self) -> Configs {
        let mut latest = self.latest.lock();
        let read = Files::read(&self.directory);
        if read.as_ref().ok() != latest.0.as_ref() {
            latest.0 = read.as_ref().ok().cloned();
            match read.and_then(|files| files.parse(&self.directory)) {
                Ok(configs) => {
                    tracing::info!(directory = %self.directory.display(), "took up new certificates for mutual TLS");
                    latest.1 = configs;
                }
                Err(error) => tracing::warn!(%error, "the earlier certificates for mutual TLS stay in use"),
            }
        }
        latest.1.clone()
    }
}

/// Whether the certificate is good for this host.
pub fn has_name(certificate: &CertificateDer<'_>, name: &str) -> bool {
    match (ParsedCertificate::try_from(certificate), ServerName::try_from(name)) {
        (Ok(certificate), Ok(name)) => rustls::client::verify_server_name(&certificate, &name).is_ok(),
        _ => false,
    }
}
