//! The keys that bear on renders. They can lower Windlass's own limits of size, but not raise them.

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};
use windlass_api::StringMap;

use super::reader::{Reader, Refusal};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceParameters {
    /// Submodules are empty directories.
    pub skips_submodules: bool,
    /// For the YAML and JSON files of a directory source, together.
    pub max_directory_bytes: Option<usize>,
    /// For a chart from a Helm repository, once unpacked.
    pub max_chart_bytes: Option<usize>,
    /// For an `oci://` source, once unpacked.
    pub max_artifact_bytes: Option<usize>,
    /// For the files that a client sends to be rendered, as they arrive and once unpacked.
    pub max_upload_bytes: Option<usize>,
    pub max_unpacked_upload_bytes: Option<usize>,
    /// The media types that the layer of an `oci://` source may have.
    pub layer_media_types: Option<Vec<String>>,
    /// Globs of the paths that a plugin is not sent.
    pub plugin_exclusions: Vec<String>,
    /// A plugin is sent only the directory that holds all of an Application's `manifest-generate-paths`.
    pub plugins_use_generate_paths: bool,
    pub plugin_timeout: Option<SignedDuration>,
    /// How long what a plugin rendered is kept.
    pub plugin_lifetime: Option<SignedDuration>,
}

impl SourceParameters {
    pub fn of(parameters: &StringMap) -> Result<Self, Refusal> {
        Reader::checked(parameters, Self::read)
    }

    pub(super) fn read(reader: &mut Reader) -> Self {
        let mut extracted_size = |limit, off| {
            let bytes = reader.bytes(limit);
            if reader.switch(off) == Some(true) { None } else { bytes }
        };
        Self {
            max_chart_bytes: extracted_size(
                "reposerver.helm.manifest.max.extracted.size",
                "reposerver.disable.helm.manifest.max.extracted.size",
            ),
            max_artifact_bytes: extracted_size(
                "reposerver.oci.manifest.max.extracted.size",
                "reposerver.disable.oci.manifest.max.extracted.size",
            ),
            max_upload_bytes: reader.bytes("reposerver.streamed.manifest.max.tar.size"),
            max_unpacked_upload_bytes: reader.bytes("reposerver.streamed.manifest.max.extracted.size"),
            max_directory_bytes: reader
                .bytes("reposerver.max.combined.directory.manifests.size")
                .filter(|bytes| *bytes > 0),
            skips_submodules: reader.switch("reposerver.enable.git.submodule") == Some(false),
            layer_media_types: reader.list("reposerver.oci.layer.media.types", ','),
            plugin_exclusions: reader.list("reposerver.plugin.tar.exclusions", ';').unwrap_or_default(),
            plugins_use_generate_paths: reader.switch("reposerver.plugin.use.manifest.generate.paths") == Some(true),
            plugin_timeout: reader.seconds("controller.repo.server.timeout.seconds"),
            plugin_lifetime: reader.parsed("reposerver.repo.cache.expiration", "a duration such as 24h", |text| {
                crate::duration::parse(text).ok()
            }),
        }
    }
}
