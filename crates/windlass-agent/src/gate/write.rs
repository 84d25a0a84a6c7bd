//! Every write: read the object, try the write dry, judge the result, and write only if the object is still the same.

use std::collections::BTreeSet;

use bytes::Bytes;
use http::header::WARNING;
use http::{HeaderValue, Response, StatusCode};
use serde_json::Value;
use windlass_core::object::{set_field, text};
use windlass_policy::PolicyAction;

use super::intent::{Form, Intent};
use super::judge::{self, Finding};
use super::request::{Call, Target};
use super::{Gate, Refusal};

/// How often a write is judged anew because the object changed under it.
const MAX_TRIES: usize = 5;

struct Write<'a> {
    gate: &'a Gate,
    call: Call,
    target: &'a Target,
    intent: Intent,
    /// The policies and annotations that this request has used up. They still count for its further tries.
    approvals: BTreeSet<(String, String)>,
}

impl Gate {
    pub(super) async fn write(&self, call: &Call, target: &Target, body: &[u8]) -> Result<Response<Bytes>, Refusal> {
        self.guard.check_write(target, &Value::Null)?;
        let intent = Intent::parse(call, body)?;
        let mut write = Write { gate: self, call: call.clone().in_json(), target, intent, approvals: BTreeSet::new() };
        for _ in 1..MAX_TRIES {
            let reply = write.attempt().await?;
            if reply.status() != StatusCode::CONFLICT || write.intent.form == Form::Create {
                return Ok(reply);
            }
        }
        write.attempt().await
    }
}

impl Write<'_> {
    async fn attempt(&mut self) -> Result<Response<Bytes>, Refusal> {
        let (gate, form) = (self.gate, self.intent.form);
        let mut old = None;
        if form != Form::Create {
            let found = gate.exchange(&self.call.lookup(), Bytes::new()).await?;
            match found.status() {
                StatusCode::OK => old = Some(object(&found)?),
                StatusCode::NOT_FOUND if form == Form::Apply => {}
                _ => return Ok(found),
            }
        }
        // Before the dry run, whose reply or error could tell of a Secret's value.
        old.iter().try_for_each(|old| gate.guard.check_write(self.target, old))?;
        let body = self.intent.bound_to(old.as_ref())?;
        if form == Form::Delete {
            let warnings = self.judge(old.as_ref(), None).await?;
            return Ok(warned(gate.exchange(&self.call, body).await?, &warnings));
        }

        let trial = gate.exchange(&self.call.clone().with("dryRun", "All"), body.clone()).await?;
        if !trial.status().is_success() {
            // A forced sync tries the successor dry before it deletes, and must learn now that it would be refused.
            if form == Form::Create && self.intent.is_dry_run && trial.status() == StatusCode::CONFLICT {
                let mut declared = self.intent.body.clone();
                if !self.target.namespace.is_empty() {
                    set_field(&mut declared, &["metadata", "namespace"], self.target.namespace.clone().into());
                }
                self.judge(None, Some(&declared)).await?;
            }
            return Ok(trial);
        }
        let new = object(&trial)?;
        let version = |object: &Value| text(&object["metadata"]["resourceVersion"]).to_owned();
        if old.as_ref().is_some_and(|old| version(old) != version(&new)) {
            return Err(Refusal::Outdated);
        }
        let warnings = self.judge(old.as_ref(), Some(&new)).await?;
        Ok(warned(if self.intent.is_dry_run { trial } else { gate.exchange(&self.call, body).await? }, &warnings))
    }

    /// Returns the warnings of a write that may go ahead.
    async fn judge(&mut self, old: Option<&Value>, new: Option<&Value>) -> Result<Vec<String>, Refusal> {
        let (gate, is_dry_run) = (self.gate, self.intent.is_dry_run);
        new.iter().try_for_each(|new| gate.guard.check_write(self.target, new))?;
        let mut in_force = gate.rules.in_force().await.map_err(Refusal::NoPolicies)?;
        for policy in &mut in_force.policies {
            let used = self.approvals.iter().filter(|(name, _)| *name == policy.metadata.name);
            let used: Vec<_> = used.map(|(_, annotation)| (annotation.clone(), "yes".to_owned())).collect();
            policy.metadata.annotations.extend(used);
        }
        let mut findings = in_force.judge(&gate.cluster, &judge::changes(old, new), &self.intent.essence());
        // Dry updates serve comparisons, which must work while nobody has approved anything.
        if is_dry_run && old.is_some() && new.is_some() {
            findings.retain(|finding| finding.verdict.action != PolicyAction::Confirm);
        }
        let (stopping, passing): (Vec<_>, Vec<_>) = findings.into_iter().partition(Finding::stops);
        if let Some(strictest) = stopping.first().map(|finding| finding.verdict.action) {
            let mut messages = Vec::new();
            for finding in stopping.into_iter().filter(|finding| finding.verdict.action == strictest) {
                gate.rules.record(&finding).await;
                messages.push(finding.message);
            }
            return Err(Refusal::Forbidden(messages.join("; ")));
        }
        let mut warnings = Vec::new();
        for finding in passing {
            let policy = &finding.verdict.policy;
            match &finding.approval {
                None if is_dry_run => warnings.push(finding.message),
                None => {
                    gate.rules.record(&finding).await;
                    warnings.push(finding.message);
                }
                Some(approval) if !is_dry_run && self.approvals.insert((policy.clone(), approval.clone())) => {
                    let unusable =
                        |error| Refusal::Forbidden(format!("cannot use up the approval on {policy}: {error}"));
                    gate.rules.use_up(policy, approval).await.map_err(unusable)?;
                    tracing::info!(policy, approval, "used up an approval");
                }
                Some(_) => {}
            }
        }
        Ok(warnings)
    }
}

pub(super) fn object(reply: &Response<Bytes>) -> Result<Value, Refusal> {
    serde_json::from_slice(reply.body()).map_err(|error| Refusal::Unreachable(error.into()))
}

fn warned(mut reply: Response<Bytes>, warnings: &[String]) -> Response<Bytes> {
    for warning in warnings {
        if let Ok(value) = HeaderValue::from_str(&format!("299 - {}", Value::from(format!("the agent's {warning}")))) {
            reply.headers_mut().append(WARNING, value);
        }
    }
    reply
}
