//! The messages, by the field numbers of <https://github.com/argoproj/argo-cd/blob/v3.4.3/cmpserver/plugin/plugin.proto>.

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::Message;
use serde::{Deserialize, Serialize};

pub const GENERATE: &str = "/plugin.ConfigManagementPluginService/GenerateManifest";
pub const CHECK: &str = "/plugin.ConfigManagementPluginService/CheckPluginConfiguration";
pub const MATCH: &str = "/plugin.ConfigManagementPluginService/MatchRepository";
pub const ANNOUNCE: &str = "/plugin.ConfigManagementPluginService/GetParametersAnnouncement";

/// The first part of a call has the header, and each later one a piece of the archive.
#[derive(Message)]
#[prost(skip_debug)]
pub struct Part {
    #[prost(message, optional, tag = "1")]
    pub header: Option<Header>,
    #[prost(message, optional, tag = "2")]
    pub piece: Option<Piece>,
}

#[derive(Message)]
#[prost(skip_debug)]
pub struct Header {
    #[prost(string, tag = "1")]
    pub name: String,
    /// The source's directory in the archive.
    #[prost(string, tag = "2")]
    pub directory: String,
    /// The SHA-256 of the archive, in hexadecimal.
    #[prost(string, tag = "3")]
    pub checksum: String,
    #[prost(int64, tag = "4")]
    pub size: i64,
    #[prost(message, repeated, tag = "5")]
    pub variables: Vec<Variable>,
}

#[derive(Message)]
#[prost(skip_debug)]
pub struct Variable {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

#[derive(Message)]
#[prost(skip_debug)]
pub struct Piece {
    #[prost(bytes = "bytes", tag = "1")]
    pub bytes: Bytes,
}

#[derive(Message)]
#[prost(skip_debug)]
pub struct Generated {
    #[prost(string, repeated, tag = "1")]
    pub manifests: Vec<String>,
}

#[derive(Message)]
pub struct Matched {
    #[prost(bool, tag = "1")]
    pub is_supported: bool,
    #[prost(bool, tag = "2")]
    pub has_discovery: bool,
}

#[derive(Clone, Copy, Message)]
pub struct Capabilities {
    #[prost(bool, tag = "1")]
    pub has_discovery: bool,
    #[prost(bool, tag = "2")]
    pub wants_git_credentials: bool,
}

#[derive(Message)]
pub struct Announced {
    #[prost(message, repeated, tag = "1")]
    pub parameters: Vec<Announcement>,
}

/// A parameter that a plugin takes, with its default.
#[derive(Clone, Message, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Announcement {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub title: String,
    #[prost(string, tag = "3")]
    pub tooltip: String,
    #[prost(bool, tag = "4")]
    pub required: bool,
    #[prost(string, tag = "5")]
    pub item_type: String,
    #[prost(string, tag = "6")]
    pub collection_type: String,
    #[prost(string, tag = "7")]
    pub string: String,
    #[prost(string, repeated, tag = "8")]
    pub array: Vec<String>,
    #[prost(btree_map = "string, string", tag = "9")]
    pub map: BTreeMap<String, String>,
}
