//! The keys that bound what a render reads. They can lower Windlass's own limits, but not raise them.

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
    /// The media types that the layer of an `oci://` source may have.
    pub layer_media_types: Option<Vec<String>>,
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
            max_directory_bytes: reader
                .bytes("reposerver.max.combined.directory.manifests.size")
                .filter(|bytes| *bytes > 0),
            skips_submodules: reader.switch("reposerver.enable.git.submodule") == Some(false),
            layer_media_types: reader.list("reposerver.oci.layer.media.types", ','),
        }
    }
}
