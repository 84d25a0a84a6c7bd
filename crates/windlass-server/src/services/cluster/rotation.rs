//! Replaces the token of the service account through which a cluster is managed.
//! <https://kubernetes.io/docs/concepts/configuration/secret/#serviceaccount-token-secrets>

use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};
use windlass_cluster::{Api, Resource};
use windlass_core::cluster::Access;
use windlass_core::object::{items, text};
use windlass_core::options::Propagation;
use windlass_core::secret::SettingsSecret;

use super::{Query, secret_of, spec_of, store};
use crate::services::secrets;
use crate::{Caller, Empty, Error};

const TOKEN_PAUSE: Duration = Duration::from_millis(200);
const TOKEN_TRIES: usize = 150;
/// The other processes of the installation get this long to take up the new token.
const HANDOVER_TIME: Duration = Duration::from_secs(1);

/// The claims of a token that a Secret holds. One from the TokenRequest API has others, and ends by itself.
#[derive(Deserialize)]
struct Origin {
    #[serde(rename = "kubernetes.io/serviceaccount/namespace")]
    namespace: String,
    #[serde(rename = "kubernetes.io/serviceaccount/secret.name")]
    secret: String,
    #[serde(rename = "kubernetes.io/serviceaccount/service-account.name")]
    account: String,
}

/// The old token ends only once the new one has worked and is stored, so no failure locks Windlass out.
pub async fn rotate(caller: Caller, query: Query) -> Result<Empty, Error> {
    let (context, found) = (caller.context(), query.find(&caller, "update")?);
    let (old, mut new) = secret_of(context, &found.server).await?;
    let spec = spec_of(context, &new);
    let token = if let Access::Remote(config) = &spec.access { config.bearer_token.as_ref() } else { None };
    let token = token.ok_or_else(|| Error::invalid("this cluster does not use a bearer token"))?;
    let origin: Origin = jsonwebtoken::dangerous::insecure_decode_claims(token.expose_secret().trim())
        .map_err(|_| Error::invalid("this cluster's token does not come from a service account's Secret"))?;

    let (api, tokens) = (context.cluster(&spec).api().clone(), Resource::core("secrets", &origin.namespace));
    let gone = || Error::precondition(format!("the cluster has no Secret {}/{}", origin.namespace, origin.secret));
    let earlier = api.get(&tokens, &origin.secret).await?.ok_or_else(gone)?;
    let annotations = json!({"kubernetes.io/service-account.name": origin.account});
    let metadata = json!({"generateName": format!("{}-token-", origin.account), "annotations": annotations});
    let created =
        api.create(&tokens, &json!({"metadata": metadata, "type": "kubernetes.io/service-account-token"})).await?;
    let name = text(&created["metadata"]["name"]);
    let verified = async {
        let config = with_token(new.plain("config"), &issued(&api, &tokens, name).await?)?;
        secrets::set(&mut new, "config", &config);
        context.cluster(&spec_of(context, &new)).catalog(None).await.map_err(Error::invalid)
    };
    if let Err(error) = verified.await {
        // An unused token must not stay valid. Nothing more can be done if this fails too.
        let _ = delete(&api, &tokens, &created).await;
        return Err(error);
    }
    store(&caller, old.as_ref(), &new).await?;

    tokio::time::sleep(HANDOVER_TIME).await;
    let api = context.cluster(&spec_of(context, &new)).api().clone();
    let accounts = Resource::core("serviceaccounts", &origin.namespace);
    let mut listed = items(&api.get(&accounts, &origin.account).await?.unwrap_or_default()["secrets"]).to_vec();
    // A token that its account lists counts as generated, and Kubernetes removes those when they go unused.
    if listed.extract_if(.., |entry| entry["name"] == origin.secret).count() > 0 {
        api.merge_patch(&accounts, &origin.account, &json!({"secrets": listed})).await?;
    }
    delete(&api, &tokens, &earlier).await.map(|()| Empty {})
}

async fn issued(api: &Api, tokens: &Resource, name: &str) -> Result<SecretString, Error> {
    for _ in 0..TOKEN_TRIES {
        let token =
            api.get(tokens, name).await?.and_then(|secret| SettingsSecret::from_object(&secret).data.remove("token"));
        if let Some(token) = token.filter(|token| !token.expose_secret().is_empty()) {
            return Ok(token);
        }
        tokio::time::sleep(TOKEN_PAUSE).await;
    }
    Err(Error::precondition("the cluster issued no token; check that its token controller runs"))
}

async fn delete(api: &Api, tokens: &Resource, secret: &Value) -> Result<(), Error> {
    let metadata = &secret["metadata"];
    match api.delete(tokens, text(&metadata["name"]), text(&metadata["uid"]), Propagation::Background).await {
        Err(error) if !error.is_not_found() => Err(error.into()),
        _ => Ok(()),
    }
}

/// A client certificate goes, since the cluster would accept that and leave the new token untried.
fn with_token(config: &str, token: &SecretString) -> Result<String, Error> {
    let mut config: serde_json::Map<String, Value> = serde_json::from_str(config)?;
    config.retain(|key, _| !key.eq_ignore_ascii_case("bearerToken"));
    for (_, tls) in config.iter_mut().filter(|(key, _)| key.eq_ignore_ascii_case("tlsClientConfig")) {
        let is_identity = |key: &str| key.eq_ignore_ascii_case("certData") || key.eq_ignore_ascii_case("keyData");
        tls.as_object_mut().into_iter().for_each(|tls| tls.retain(|key, _| !is_identity(key)));
    }
    config.insert("bearerToken".into(), token.expose_secret().into());
    Ok(Value::Object(config).to_string())
}
