//! Issues and revokes the tokens of agents.

use secrecy::ExposeSecret;

use windlass_agent::Hub;
use windlass_cluster::Resource;
use windlass_core::cluster::{AGENT_TOKEN_HASH, agent_name, agent_server, is_agent_name};
use windlass_core::secret::SettingsSecret;
use windlass_inspect::Context;
use windlass_wire::messages::agent::{self, Issued};

use super::{CLUSTERS, FIELDS, Query, Request, rbac_name, secret_of, spec_of, store};
use crate::config::{SERVER_SECRET, TLS_SECRET};
use crate::services::{secrets, stored};
use crate::{Caller, Empty, Error, Registry};

pub fn register(registry: &mut Registry) {
    registry.unary("agent.Issue", issue);
    registry.unary("agent.Revoke", revoke);
}

/// Registers a cluster for an agent. The reply is the only place where the token ever is.
async fn issue(caller: Caller, Request { cluster: given, upsert, .. }: Request) -> Result<Issued, Error> {
    let (context, server) = (caller.context(), agent_server(&given.name));
    caller.require(CLUSTERS, "create", &stored::scoped_name(given.project.trim(), &server))?;
    if !is_agent_name(&given.name) {
        return Err(Error::invalid("name the cluster with up to 63 lower-case letters, digits, dashes and dots"));
    }
    let (old, mut new) = secret_of(context, &server).await?;
    let present = spec_of(context, &new);
    FIELDS.iter().try_for_each(|field| given.fill(&mut new, field))?;
    if old.is_some() {
        if upsert != Some(true) {
            return Err(Error::invalid("the cluster exists; use upsert to replace it and its agent's token"));
        }
        // Whoever has the token is the cluster, and is sent its Applications' Secrets.
        caller.can(CLUSTERS, "update", &rbac_name(&present)).then_some(()).ok_or_else(Error::denied)?;
        caller.require(CLUSTERS, "update", &rbac_name(&spec_of(context, &new)))?;
    }
    let certificate = self_signed_certificate(context).await?;
    let (token, hash) = Hub::new_token().map_err(Error::internal)?;
    secrets::set(&mut new, AGENT_TOKEN_HASH, &hash);
    let cluster = store(&caller, old.as_ref(), &new).await?;
    Ok(Issued { cluster, token, certificate })
}

async fn revoke(caller: Caller, agent::Query { name }: agent::Query) -> Result<Empty, Error> {
    let found = Query { server: name.clone(), name, ..Query::default() }.find(&caller, "update")?;
    if agent_name(&found.server).is_none() {
        return Err(Error::invalid(format!("the cluster {} has no agent", found.name)));
    }
    let context = caller.context();
    let all = secrets::list(context, "cluster").await?;
    for old in all.iter().filter(|secret| spec_of(context, secret).server == found.server) {
        let mut new = old.clone();
        secrets::set(&mut new, AGENT_TOKEN_HASH, "");
        secrets::store(context, Some(old), &new).await?;
    }
    Ok(Empty {})
}

/// The server's certificate in PEM if no authority vouches for it, else empty. One that an authority issued is
/// renewed from time to time, which would lock out the agents that had pinned it.
async fn self_signed_certificate(context: &Context) -> Result<String, Error> {
    for name in [TLS_SECRET, SERVER_SECRET] {
        let found =
            context.store.api.get(&Resource::core("secrets", &context.store.namespaces.control_plane), name).await?;
        let secret = found.as_ref().map(SettingsSecret::from_object).unwrap_or_default();
        let Some(pem) = secret.data.get("tls.crt").map(ExposeSecret::expose_secret) else { continue };
        let Ok((_, first)) = x509_parser::pem::parse_x509_pem(pem.as_bytes()) else { continue };
        let is_self_signed = first.parse_x509().is_ok_and(|parsed| parsed.issuer() == parsed.subject());
        // Written anew, since people also put the key into this file.
        let encoded = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, &first.contents);
        let lines: Vec<_> = encoded.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
        let alone = format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", lines.join("\n"));
        return Ok(if is_self_signed { alone } else { String::new() });
    }
    Ok(String::new())
}
