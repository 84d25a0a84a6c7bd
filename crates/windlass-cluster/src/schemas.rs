//! The schemas of a cluster's kinds, each read once, when an Application first needs it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio::sync::OnceCell;
use windlass_core::diff::Schemas;

use crate::api::{Call, Target};
use crate::{Api, ApiError, Resource};

#[derive(Default)]
pub struct SchemaCache {
    /// By CRD name and version. Holds `None` for a kind that no CRD defines.
    custom: Cells<Option<Arc<Schemas>>>,
    /// By group and version.
    published: Cells<Arc<Schemas>>,
    generation: AtomicU64,
}

type Cells<T> = Mutex<HashMap<(String, String), Arc<OnceCell<T>>>>;

fn cell<T>(cells: &Cells<T>, name: &str, version: &str) -> Arc<OnceCell<T>> {
    cells.lock().entry((name.to_owned(), version.to_owned())).or_default().clone()
}

impl SchemaCache {
    /// A CRD is asked first, because the OpenAPI document lags behind it.
    pub async fn get(&self, api: &Api, resource: &Resource) -> Result<Arc<Schemas>, ApiError> {
        if resource.group.contains('.') {
            let name = resource.crd_name();
            let cell = cell(&self.custom, &name, &resource.version);
            if let Some(schemas) = cell.get_or_try_init(|| from_crd(api, &name, &resource.version)).await? {
                return Ok(schemas.clone());
            }
        }
        cell(&self.published, &resource.group, &resource.version)
            .get_or_try_init(|| from_openapi(api, resource))
            .await
            .cloned()
    }

    /// Returns whether the CRD's schema was in use.
    pub fn forget_crd(&self, name: &str) -> bool {
        let was_used = self.custom.lock().extract_if(|(crd, _), _| crd == name).count() > 0;
        self.generation.fetch_add(u64::from(was_used), Ordering::Relaxed);
        was_used
    }

    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Relaxed)
    }

    pub fn clear(&self) {
        self.custom.lock().clear();
        self.published.lock().clear();
        self.generation.fetch_add(1, Ordering::Relaxed);
    }
}

async fn from_crd(api: &Api, name: &str, version: &str) -> Result<Option<Arc<Schemas>>, ApiError> {
    match api.get(&Resource::new("apiextensions.k8s.io", "v1", "customresourcedefinitions", ""), name).await {
        Err(error) if error.code() == Some(403) => Ok(None),
        crd => Ok(crd?.map(|crd| Schemas::from_crd(&crd, version)).transpose()?.map(Arc::new)),
    }
}

async fn from_openapi(api: &Api, resource: &Resource) -> Result<Arc<Schemas>, ApiError> {
    match api.send(Call::get(Target::Path(&format!("/openapi/v3/{}", resource.prefix()?)))).await {
        // An aggregated API need not publish a schema. A built-in group always has one.
        Err(error) if error.is_not_found() && resource.group.contains('.') => Ok(Arc::default()),
        reply => Ok(Arc::new(Schemas::from_openapi(&reply?.body, &resource.group, &resource.version)?)),
    }
}
