//! One dimension at a time, far beyond what is usual.

use std::time::{Duration, Instant};

use base64::prelude::*;
use serde_json::{Value, json};

use super::stand::{CONTROL_NAMESPACE, DEPLOYED, Stand};
use super::workload::{self, Tool};
use super::{Figures, median};
use crate::error::{Error, Result};

const LARGE_OBJECTS: usize = 5_000;
const UNMANAGED_OBJECTS: usize = 100_000;
const REWRITES_PER_SECOND: u32 = 100;
const CHATTER_SECONDS: u32 = 20;
const LISTED_APPLICATIONS: usize = 10_000;

const SMALL: &str = "small";

/// Deploys the Application [`SMALL`] to a namespace of that name.
fn deploy_small(stand: &mut Stand) -> Result<()> {
    Tool::Directory.write_fixed(&stand.repo, SMALL);
    Tool::Directory.write_version(&stand.repo, SMALL, "first");
    stand.commit();
    stand.create_namespace(SMALL);
    let (states, start) = (stand.follow_applications(), Instant::now());
    stand.kube().create(CONTROL_NAMESPACE, &stand.application(SMALL, SMALL));
    states.seconds_until(&[SMALL.into()], DEPLOYED, start).map(drop)
}

pub fn large(stand: &mut Stand, figures: &mut Figures) -> Result<()> {
    let objects: Vec<Value> =
        (0..LARGE_OBJECTS).map(|number| workload::versioned(&format!("part-{number}"), "first")).collect();
    stand.repo.write_objects("apps/large/objects.yaml", &objects);
    deploy_small(stand)?;
    stand.create_namespace("large");
    let (states, small, large) = (stand.follow_applications(), stand.follow_versions(SMALL), ["large".to_owned()]);
    let (cpu, start) = (stand.cpu_at_rest(), Instant::now());
    stand.kube().create(CONTROL_NAMESPACE, &stand.application("large", "large"));
    let mut delays = Vec::new();
    while states.reached(&large, DEPLOYED, start).is_none() {
        let version = format!("round-{}", delays.len());
        let file = Tool::Directory.write_version(&stand.repo, SMALL, &version);
        let (before, pushed) = (stand.commit(), Instant::now());
        stand.announce(&before, &[file])?;
        delays.push(small.seconds_until(&[SMALL.into()], &version, pushed)?);
        std::thread::sleep(Duration::from_secs(1));
    }
    figures.add("5,000 objects in one Application, first sync (s)", states.seconds_until(&large, DEPLOYED, start)?);
    figures.add("5,000 objects, CPU (s)", stand.cpu_at_rest() - cpu);
    figures.add("5,000 objects, memory at rest (MiB)", stand.memory_mib());
    figures.add(
        "5,000 objects, a commit to another Application meanwhile, slowest (s)",
        delays.into_iter().fold(0.0, f64::max),
    );
    let parts = stand.follow_versions("large");
    parts.seconds_until(&[format!("part-{}", LARGE_OBJECTS - 1)], "first", start)?;
    std::thread::sleep(Duration::from_secs(2));
    let edited = stand.tamper("large", "part-7");
    figures.add("5,000 objects, drift healed (s)", parts.seconds_until(&["part-7".into()], "first", edited)?);
    Ok(())
}

pub fn unmanaged(stand: &mut Stand, figures: &mut Figures) -> Result<()> {
    deploy_small(stand)?;
    stand.create_namespace("unmanaged");
    let versions = stand.follow_versions(SMALL);
    let start = stand.restart(|stand| {
        stand.create_many(UNMANAGED_OBJECTS, |number| {
            ("unmanaged".into(), workload::versioned(&format!("other-{number}"), ""))
        });
        stand.tamper(SMALL, SMALL);
    })?;
    let healed = versions.seconds_until(&[SMALL.into()], "first", start)?;
    figures.add("100,000 unmanaged objects, from a start until drift is healed (s)", healed);
    stand.cpu_at_rest();
    figures.add("100,000 unmanaged objects, memory at rest (MiB)", stand.memory_mib());
    Ok(())
}

pub fn chatter(stand: &mut Stand, figures: &mut Figures) -> Result<()> {
    deploy_small(stand)?;
    let (cpu, audit, start) = (stand.cpu_at_rest(), stand.plane.audit(), Instant::now());
    for round in 0..REWRITES_PER_SECOND * CHATTER_SECONDS {
        std::thread::sleep((Duration::from_secs(round.into()) / REWRITES_PER_SECOND).saturating_sub(start.elapsed()));
        let beat = json!({"type": "Beat", "status": "True", "reason": "Alive", "message": round.to_string(), "lastTransitionTime": "2000-01-01T00:00:00Z"});
        stand.kube().patch_status("Service", SMALL, SMALL, &json!({"conditions": [beat]}));
    }
    let share = (stand.cpu_seconds() - cpu) / f64::from(CHATTER_SECONDS);
    figures.add("a status rewritten 100 times a second, CPU (% of a core)", share * 100.0);
    let writes = audit.requests().iter().filter(|request| request.is_write() && request.resource != "leases").count();
    figures.add("a status rewritten 100 times a second, writes that it causes", writes as f64);
    Ok(())
}

/// The Applications are copies of one that was deployed, with its status. They are not reconciled.
pub fn list(stand: &mut Stand, figures: &mut Figures) -> Result<()> {
    deploy_small(stand)?;
    let model = stand.kube().get("Application", CONTROL_NAMESPACE, SMALL).unwrap_or_default();
    stand.create_many(LISTED_APPLICATIONS - 1, |number| {
        let mut copy = model.clone();
        copy["metadata"] =
            json!({"name": format!("copy-{number}"), "annotations": {"argocd.argoproj.io/skip-reconcile": "true"}});
        (CONTROL_NAMESPACE.into(), copy)
    });
    stand.cpu_at_rest();
    figures.add("10,000 Applications, memory at rest (MiB)", stand.memory_mib());
    let token = log_in(stand).ok_or_else(|| Error::Bench("cannot log in as admin".into()))?;
    for (name, query) in [
        ("10,000 Applications, a sorted page of 100, median (s)", "?limit=100&sort=health"),
        ("10,000 Applications, the whole list, median (s)", ""),
    ] {
        let times = (0..5).map(|_| {
            let start = Instant::now();
            stand.client.fetch(&format!("v1/applications{query}"), &token).map(|_| start.elapsed().as_secs_f64())
        });
        figures.add(name, median(times.collect::<Result<_>>()?));
    }
    Ok(())
}

fn log_in(stand: &Stand) -> Option<String> {
    let secret = stand.kube().get("Secret", CONTROL_NAMESPACE, "argocd-initial-admin-secret")?;
    let password = String::from_utf8(BASE64_STANDARD.decode(secret["data"]["password"].as_str()?).ok()?).ok()?;
    let session = stand.client.post("v1/session", &[], &json!({"username": "admin", "password": password})).ok()?;
    Some(serde_json::from_str::<Value>(&session).ok()?["token"].as_str()?.to_owned())
}
