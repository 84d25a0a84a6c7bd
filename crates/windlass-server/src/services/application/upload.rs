//! What an Application would declare with a client's files, for `argocd app diff --local --server-side-generate`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use windlass_core::mask;
use windlass_inspect::InspectError;
use windlass_source::{SourceError, Upload, Uploader};
use windlass_wire::messages::application::ApplicationManifestQueryWithFilesWrapper as Part;
use windlass_wire::messages::source::ManifestResponse;

use super::{Named, manifests, may};
use crate::{Caller, Error};

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Request {
    Grpc(Vec<Part>),
    Rest(Part),
}

pub async fn manifests(caller: Caller, request: Request) -> Result<ManifestResponse, Error> {
    let mut parts = match request {
        Request::Grpc(parts) => parts,
        Request::Rest(part) => vec![part],
    };
    let query = parts.first_mut().and_then(|first| first.query.take());
    let query = query.ok_or_else(|| Error::invalid("the request must begin with its query"))?;
    let (app_namespace, project) = (query.app_namespace.unwrap_or_default(), query.project.unwrap_or_default());
    let inspector = Named { name: query.name, app_namespace, project }.inspect(&caller, "get").await?;
    let uploader = if may(&caller, "update", inspector.application()) { Uploader::Editor } else { Uploader::Reader };
    let upload = Upload { archive: archive(parts, &query.checksum)?, uploader };
    let render = inspector.render_upload(upload).await.map_err(|error| explained(error, uploader))?;
    // Masking the Application's decrypted values here would tell the sender which of their guesses are right.
    let settings = &inspector.placement().settings.argocd_cm;
    Ok(manifests::reply(&inspector, &render, |_, object| mask::secrets([object], settings)))
}

fn archive(parts: Vec<Part>, checksum: &str) -> Result<Vec<u8>, Error> {
    let mut archive = Vec::new();
    for chunk in parts.into_iter().filter_map(|part| part.chunk) {
        STANDARD.decode_vec(chunk.chunk, &mut archive).map_err(|_| Error::invalid("the chunk is not in base64"))?;
    }
    if archive.is_empty() {
        Err(Error::invalid("no files arrived; argocd sends them only over gRPC, and not with --grpc-web"))
    } else if !hex::encode(Sha256::digest(&archive)).eq_ignore_ascii_case(checksum) {
        Err(Error::invalid("the checksum is not the SHA-256 of the archive that arrived"))
    } else {
        Ok(archive)
    }
}

fn explained(error: InspectError, uploader: Uploader) -> Error {
    let InspectError::Source(cause) = &error else { return error.into() };
    let advice = match (cause.cause(), uploader) {
        // A dependency that can't be fetched is reported as a fault of the file that names it.
        (SourceError::Fetch { .. } | SourceError::File { .. }, Uploader::Reader) => {
            "uploaded files get credentials only from those who may update the Application"
        }
        (SourceError::PathNotFound { .. }, _) => {
            "--local must be the repository's root, and --local-include must match every file that is needed"
        }
        _ => return error.into(),
    };
    Error::precondition(format!("{error}; {advice}"))
}
