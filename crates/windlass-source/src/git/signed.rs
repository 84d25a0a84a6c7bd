//! Finds the signature that vouches for a commit: its own, or that of an annotated tag.

use std::sync::Arc;

use gix_hash::{Kind, ObjectId};
use gix_object::CommitRefIter;
use jiff::Timestamp;

use super::Repository;
use super::mirror::Refs;
use crate::error::{Result, SourceError};
use crate::job::Job;
use crate::signature::Refusal;
use crate::tree::Tree;

const SIGNATURE_START: &[u8] = b"\n-----BEGIN ";
/// The tags of one commit that are tried.
const MOST_TAGS: usize = 16;

/// The id of the key that signed, or why none counts.
type Verdict = std::result::Result<String, Refusal>;

fn of_tree(job: &Arc<Job>, tree: &Tree) -> Option<(Repository, ObjectId)> {
    Some((Repository::new(job, tree.remote.clone()?), ObjectId::from_hex(tree.revision.as_bytes()).ok()?))
}

/// The commit of a tree from Git, as it is stored.
pub(crate) fn commit_object(job: &Arc<Job>, tree: &Tree) -> Result<Option<Vec<u8>>> {
    of_tree(job, tree).map(|(repository, commit)| repository.object(commit)).transpose()
}

/// Checks that one of `key_ids` has signed what `revision` names, and returns that key's id. `tree` is what the
/// revision was resolved to.
pub(crate) async fn verify(job: &Arc<Job>, tree: &Tree, revision: &str, key_ids: &[String]) -> Result<String> {
    let unsigned = |what: String, refusal: Refusal| SourceError::Unsigned {
        what,
        reason: refusal.to_string(),
        project: job.project_name.clone(),
    };
    let (repository, commit) = of_tree(job, tree).ok_or_else(|| unsigned(tree.name.clone(), Refusal::NotGit))?;
    let (revision, url) = (revision.trim(), repository.remote.address.shown());
    // As in Argo CD, an annotated tag answers for itself, whoever has signed its commit.
    if let Some((name, tag)) = repository.annotated_tag(revision) {
        let verdict = repository.verify_tag(&name, tag, commit, key_ids).await?;
        return verdict.map_err(|refusal| unsigned(format!("the tag {name} of {url}"), refusal));
    }
    let object = repository.object(commit)?;
    let refusal = match CommitRefIter::signature(&object, Kind::Sha1) {
        Ok(Some((signature, signed))) => match repository.check(&signed.to_bstring(), &signature, key_ids) {
            Ok(key) => return Ok(key),
            Err(refusal) => refusal,
        },
        _ => Refusal::NoSignature,
    };
    // A sync and a rollback name the commit that a tag was resolved to.
    if tree.revision.eq_ignore_ascii_case(revision) {
        if let Some(known) = repository.tags().last_good()
            && let Some(key) = repository.find_signed_tag(&known, commit, key_ids).await?
        {
            return Ok(key);
        }
        let listed = repository.tags().since(job.since(), repository.clone().list_tags()).await?;
        if let Some(key) = repository.find_signed_tag(&listed, commit, key_ids).await? {
            return Ok(key);
        }
    }
    Err(unsigned(format!("the commit {} of {url}", commit.to_hex_with_len(7)), refusal))
}

impl Repository {
    fn object(&self, id: ObjectId) -> Result<Vec<u8>> {
        let object = self.mirror.objects()?.read(id).map_err(|error| self.mirror.damage(error))?;
        object.ok_or_else(|| SourceError::file(id, "the object is too large"))
    }

    fn check(&self, signed: &[u8], signature: &[u8], key_ids: &[String]) -> Verdict {
        self.job.settings.signers.verify(signed, signature, key_ids, Timestamp::now())
    }

    async fn find_signed_tag(&self, tags: &Refs, commit: ObjectId, key_ids: &[String]) -> Result<Option<String>> {
        let of_commit = tags.annotated.iter().filter(|(name, _)| tags.by_name.get(*name) == Some(&commit));
        for (name, tag) in of_commit.take(MOST_TAGS).collect::<Vec<_>>() {
            if let Ok(key) = self.verify_tag(name, *tag, commit, key_ids).await? {
                return Ok(Some(key));
            }
        }
        Ok(None)
    }

    /// The server's word for where a tag leads is not taken: the signed object itself must lead to the commit.
    async fn verify_tag(&self, name: &str, tag: ObjectId, commit: ObjectId, key_ids: &[String]) -> Result<Verdict> {
        Box::pin(self.tagged(name, tag)).await?;
        if self.mirror.peel(tag)? != Some(commit) {
            return Ok(Err(Refusal::Moved));
        }
        let object = self.object(tag)?;
        let Some(end) = object.windows(SIGNATURE_START.len()).rposition(|window| window == SIGNATURE_START) else {
            return Ok(Err(Refusal::NoSignature));
        };
        let (signed, signature) = object.split_at(end + 1);
        Ok(self.check(signed, signature, key_ids))
    }
}
