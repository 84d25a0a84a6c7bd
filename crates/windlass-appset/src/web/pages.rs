//! Reads a paged list whole, or not at all.

use std::collections::{BTreeSet, HashSet};

use http::Method;
use serde::de::{DeserializeOwned, IgnoredAny};
use url::Url;

use super::{Reply, Service, WebError};

const MAX_PAGES: usize = 500;
const MAX_READINGS: usize = 4;

/// A member of a paged list.
pub trait Item: DeserializeOwned {
    /// What tells it from the others.
    fn key(&self) -> String;
}

/// One answer of a paged list.
pub trait Page: DeserializeOwned {
    type Item: Item;

    /// `earlier` counts the items of the pages before.
    fn open(self, earlier: usize) -> (Vec<Self::Item>, Next);
}

/// Where the next page is.
pub enum Next {
    Nowhere,
    /// As the headers say, if there is one.
    InHeaders,
    Link(String),
    /// At the first page's address with this parameter.
    Parameter(&'static str, String),
}

impl<T: Item> Page for Vec<T> {
    type Item = T;

    fn open(self, _: usize) -> (Self, Next) {
        (self, Next::InHeaders)
    }
}

impl Service<'_> {
    /// For a service whose pages are plain lists.
    pub async fn list<T: Item>(&self, first: Url) -> Result<Vec<T>, WebError> {
        self.list_pages::<Vec<T>>(first).await
    }

    /// When an item goes while the pages are read, the later ones move up and one of them is never seen. That would
    /// delete its Application, so a list of several pages is read until two readings agree.
    pub async fn list_pages<P: Page>(&self, first: Url) -> Result<Vec<P::Item>, WebError> {
        let mut earlier = None;
        for _ in 0..MAX_READINGS {
            let (mut items, pages) = self.read_pages::<P>(&first).await?;
            let mut keys = BTreeSet::new();
            items.retain(|item| keys.insert(item.key()));
            if pages == 1 || earlier.as_ref() == Some(&keys) {
                return Ok(items);
            }
            earlier = Some(keys);
        }
        Err(WebError::unusable(&first, "the list kept changing while its pages were read"))
    }

    async fn read_pages<P: Page>(&self, first: &Url) -> Result<(Vec<P::Item>, usize), WebError> {
        let (mut items, mut url, mut seen) = (Vec::new(), first.clone(), HashSet::new());
        while seen.len() < MAX_PAGES && seen.insert(url.clone()) {
            let reply = match self.send(Method::GET, &url, None).await {
                // Only the first page's 404 says that there is no such list.
                Err(error) if error.is_not_found() && seen.len() > 1 => Err(WebError::unusable(first, error)),
                other => other,
            }?;
            let (page, mut next) = reply.json::<P>(&url)?.open(items.len());
            let is_empty = page.is_empty();
            items.extend(page);
            if matches!(next, Next::InHeaders) {
                let total = reply.header("x-total-count").and_then(|total| total.parse::<usize>().ok());
                let counted =
                    total.filter(|total| *total > items.len() && !is_empty).map(|_| (seen.len() + 1).to_string());
                let numbered = reply.header("x-next-page").map(str::to_owned).or(counted);
                let numbered = numbered.map_or(Next::Nowhere, |page| Next::Parameter("page", page));
                next = next_link(&reply).map_or(numbered, |link| Next::Link(link.to_owned()));
            }
            match next {
                Next::Nowhere | Next::InHeaders => return Ok((items, seen.len())),
                // Only the link's query is used. A service behind a proxy often names a host that is not ours to call.
                Next::Link(link) => {
                    let link = url
                        .join(&link)
                        .map_err(|_| WebError::unusable(first, "its link to the next page is no URL"))?;
                    url.set_query(link.query());
                }
                Next::Parameter(name, value) => {
                    url = first.clone();
                    url.query_pairs_mut().append_pair(name, &value);
                }
            }
        }
        Err(WebError::unusable(first, format!("its pages run in a circle, or number more than {MAX_PAGES}")))
    }
}

fn next_link(reply: &Reply) -> Option<&str> {
    let headers = reply.headers.get_all("link").into_iter().filter_map(|value| value.to_str().ok());
    let links = headers.flat_map(|header| header.split('<')).filter_map(|link| link.split_once('>'));
    let is_next = |parameters: &str| parameters.split([';', ',']).any(|one| one.replace(['"', ' '], "") == "rel=next");
    links.into_iter().find(|(_, parameters)| is_next(parameters)).map(|(target, _)| target)
}

/// Whether this is a last page that is full. A page can come to follow it without a change to its body or its ETag,
/// so a 304 for it would hide that page.
pub(super) fn may_grow_unseen(url: &Url, reply: &Reply) -> bool {
    let size = url.query_pairs().find(|(name, _)| name == "per_page" || name == "limit");
    let Some(size) = size.and_then(|(_, size)| size.parse::<usize>().ok()) else { return false };
    next_link(reply).is_none() && reply.json::<Vec<IgnoredAny>>(url).is_ok_and(|page| page.len() >= size)
}
