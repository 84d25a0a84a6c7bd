//! When a chart's generated certificates must be replaced, and which keys go with them.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use x509_parser::pem::Pem;

/// These bytes of an RSA or ECDSA public key are random, and its private key repeats them in every usual form.
const KEY_SAMPLE: Range<usize> = 16..48;

struct Certificate {
    issuer: String,
    /// Its subject, and its alternative names.
    names: BTreeSet<String>,
    key_sample: Option<Vec<u8>>,
}

/// The certificates that take the place of the live ones, since an authority is only good with all that it has signed.
pub(super) struct Renewal {
    issuers: HashSet<String>,
    key_samples: Vec<Vec<u8>>,
}

/// One generated value of a Secret.
pub(super) struct Candidate<'a> {
    pub rendered: String,
    /// What [`names`] gave for both renders.
    pub names: &'a str,
    pub live: Option<String>,
}

fn blocks(text: &str) -> impl Iterator<Item = Pem> {
    Pem::iter_from_buffer(text.as_bytes()).map_while(Result::ok)
}

fn certificates(text: &str) -> impl Iterator<Item = Certificate> {
    blocks(text).filter_map(|block| {
        let parsed = block.parse_x509().ok()?;
        let alternatives = parsed.subject_alternative_name().ok().flatten();
        let alternatives = alternatives.iter().flat_map(|found| &found.value.general_names).map(ToString::to_string);
        Some(Certificate {
            issuer: parsed.issuer().to_string(),
            names: alternatives.chain([parsed.subject().to_string()]).collect(),
            key_sample: parsed.public_key().subject_public_key.data.get(KEY_SAMPLE).map(<[u8]>::to_vec),
        })
    })
}

/// Whom the certificate in `text` is for, a name to a line. Empty where it has none.
pub(super) fn names(text: &str) -> String {
    certificates(text).next().map(|first| Vec::from_iter(first.names).join("\n")).unwrap_or_default()
}

impl Candidate<'_> {
    /// A live certificate that lacks a name is out of date. One that is live as rendered shows that an earlier wave
    /// has begun the renewal.
    fn calls_for_renewal(&self) -> bool {
        let lacks_name = |live: Certificate| self.names.lines().any(|name| !live.names.contains(name));
        self.live
            .as_ref()
            .is_some_and(|live| *live == self.rendered || certificates(live).next().is_some_and(lacks_name))
    }
}

impl Renewal {
    pub fn of(candidates: &[Candidate<'_>]) -> Self {
        let due = candidates.iter().filter(|candidate| candidate.calls_for_renewal());
        let mut issuers: HashSet<String> =
            due.filter_map(|due| Some(certificates(&due.rendered).next()?.issuer)).collect();
        let all = Vec::from_iter(candidates.iter().flat_map(|candidate| certificates(&candidate.rendered)));
        // A certificate whose key cannot be told from the others would be parted from it.
        all.iter().filter(|one| one.key_sample.is_none()).for_each(|one| _ = issuers.remove(&one.issuer));
        let key_samples = all.into_iter().filter(|one| issuers.contains(&one.issuer)).filter_map(|one| one.key_sample);
        Self { key_samples: key_samples.collect(), issuers }
    }

    /// Whether the rendered `text` has one of those certificates, or the key of one.
    pub fn covers(&self, text: &str) -> bool {
        let has_key = |block: Pem| {
            block
                .contents
                .windows(KEY_SAMPLE.len())
                .any(|window| self.key_samples.iter().any(|sample| sample == window))
        };
        !self.issuers.is_empty()
            && (certificates(text).any(|one| self.issuers.contains(&one.issuer)) || blocks(text).any(has_key))
    }
}
