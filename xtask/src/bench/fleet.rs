//! Many Applications from one repository, among ten unmanaged ConfigMaps for each.

use std::time::{Duration, Instant};

use base64::prelude::*;
use serde_json::json;

use super::mirror::{DELETED, Mirror};
use super::stand::{CONTROL_NAMESPACE, DEPLOYED, Stand};
use super::workload::{self, Tool, Weight};
use super::{Figures, median, usage};
use crate::error::Result;

const NAMESPACES: usize = 10;
const SAMPLES: usize = 9;
const DEFINITIONS: usize = 150;
const RELEASES: usize = 200;
const RELEASE_BYTES: usize = 150_000;

struct Fleet<'a> {
    stand: &'a mut Stand,
    tools: &'a [Tool],
    weight: Weight,
    names: Vec<String>,
    versions: Mirror,
    revisions: Mirror,
}

fn name(number: usize) -> String {
    format!("app-{number}")
}

fn namespace(number: usize) -> String {
    format!("team-{}", number % NAMESPACES)
}

/// Adds what a cluster in use has: its operators' CRDs, and the Secrets in which Helm keeps its releases.
fn furnish(stand: &Stand) {
    stand.create_many(DEFINITIONS, |number| (String::new(), workload::definition(number)));
    (0..DEFINITIONS).for_each(|number| _ = stand.kube().path(&workload::kind(number), "", ""));
    stand.create_many(RELEASES, |number| {
        let mut release = vec![0; RELEASE_BYTES];
        fastrand::fill(&mut release);
        let data = json!({"data": {"release": BASE64_STANDARD.encode(release)}});
        ("unmanaged".into(), workload::object("v1", "Secret", &format!("release-{number}"), data))
    });
}

pub fn measure(stand: &mut Stand, count: usize, tools: &[Tool], weight: Weight, figures: &mut Figures) -> Result<()> {
    let all: Vec<usize> = (0..count).collect();
    // One after another, so that each tool has its turn.
    let sample = &all[count / 2..count.min(count / 2 + SAMPLES)];
    for (number, tool) in all.iter().zip(tools.iter().cycle()) {
        tool.write_without(&stand.repo, &name(*number), weight, "");
        tool.write_version(&stand.repo, &name(*number), "first");
    }
    stand.commit();
    (0..NAMESPACES).map(namespace).chain(["unmanaged".into()]).for_each(|name| stand.create_namespace(&name));
    stand.create_many(count * 10, |number| {
        let data = json!({"data": {"filling": "-".repeat(2000)}});
        ("unmanaged".into(), workload::object("v1", "ConfigMap", &format!("unmanaged-{number}"), data))
    });
    if weight == Weight::Heavy {
        furnish(stand);
    }
    let revisions = Mirror::start(stand.kube(), "Application", CONTROL_NAMESPACE, |application| {
        application["status"]["sync"]["revision"].as_str().unwrap_or_default().into()
    });
    let names = (0..count).map(name).collect();
    let mut fleet = Fleet { versions: stand.follow_versions(""), revisions, stand, tools, weight, names };
    fleet.roll_out(figures)?;

    let pushes = sample.iter().map(|number| fleet.push(&[*number], "second"));
    let (times, costs): (Vec<f64>, Vec<f64>) = pushes.collect::<Result<_>>()?;
    figures.add("commit to one Application, until live, median (s)", median(times));
    figures.add("commit to one Application, CPU, mean (s)", costs.iter().sum::<f64>() / costs.len() as f64);
    let (time, cost) = fleet.push(&all, "third")?;
    figures.add("commit to every Application, until live (s)", time);
    figures.add("commit to every Application, CPU (s)", cost);

    let repairs = sample.iter().map(|number| {
        std::thread::sleep(Duration::from_secs(1));
        let start = fleet.stand.tamper(&namespace(*number), &name(*number));
        fleet.versions.seconds_until(&[name(*number)], "third", start)
    });
    figures.add("drift healed, median (s)", median(repairs.collect::<Result<_>>()?));

    // Others than before, since a second repair soon after the first is held back on purpose.
    let edited = &all[..SAMPLES.min(count)];
    fleet.stand.cpu_at_rest();
    let tamper = |stand: &Stand| edited.iter().for_each(|number| _ = stand.tamper(&namespace(*number), &name(*number)));
    let start = fleet.stand.restart(tamper)?;
    let names: Vec<String> = edited.iter().copied().map(name).collect();
    figures.add("drift healed after a controller restart (s)", fleet.versions.seconds_until(&names, "third", start)?);
    fleet.prune(figures)?;
    fleet.create_directly(figures);
    Ok(())
}

impl Fleet<'_> {
    /// The floor of a rollout: what the control plane needs to accept as many objects, with the system stopped.
    fn create_directly(&mut self, figures: &mut Figures) {
        self.stand.stop();
        self.stand.create_namespace("direct");
        let of = |name: &String| {
            workload::service(name, self.weight).into_iter().chain([workload::versioned(name, "first")])
        };
        let (objects, start) = (Vec::from_iter(self.names.iter().flat_map(of)), Instant::now());
        self.stand.create_many(objects.len(), |number| ("direct".into(), objects[number].clone()));
        figures.add("the floor: the same objects created directly (s)", start.elapsed().as_secs_f64());
    }

    fn prune(&mut self, figures: &mut Figures) -> Result<()> {
        let (stand, names) = (&mut *self.stand, &self.names);
        let roles = Mirror::start(stand.kube(), "Role", "", |_| String::new());
        names
            .iter()
            .zip(self.tools.iter().cycle())
            .for_each(|(name, tool)| tool.write_without(&stand.repo, name, self.weight, "Role"));
        let files: Vec<String> = names.iter().map(|name| format!("apps/{name}/service.yaml")).collect();
        let (cpu, before, start) = (stand.cpu_at_rest(), stand.commit(), Instant::now());
        stand.announce(&before, &files)?;
        figures.add("a prune in every Application, until gone (s)", roles.seconds_until(names, DELETED, start)?);
        figures.add("a prune in every Application, CPU (s)", stand.cpu_at_rest() - cpu);
        Ok(())
    }

    fn roll_out(&self, figures: &mut Figures) -> Result<()> {
        let (stand, names, count) = (&*self.stand, &self.names, self.names.len());
        let (states, cpu, audit) = (stand.follow_applications(), stand.cpu_at_rest(), stand.plane.audit());
        let applications: Vec<_> =
            (0..count).map(|number| stand.application(&name(number), &namespace(number))).collect();
        let start = Instant::now();
        stand.create_many(count, |number| (CONTROL_NAMESPACE.into(), applications[number].clone()));
        figures.add("rollout, until all are Synced and Healthy (s)", states.seconds_until(names, DEPLOYED, start)?);
        self.versions.seconds_until(names, "first", start)?;
        figures.add("rollout, CPU (s)", stand.cpu_at_rest() - cpu);
        figures.add("rollout, API requests per Application", audit.requests().len() as f64 / count as f64);
        figures.add("memory at rest (MiB)", stand.memory_mib());
        figures.add("peak memory, without child tools (MiB)", usage::peak_mib(&stand.process_ids()));
        figures.add("open files", usage::open_files(&stand.process_ids()) as f64);
        Ok(())
    }

    /// Returns the seconds from the webhook until the version is live, and the CPU time until all is quiet.
    fn push(&mut self, numbers: &[usize], version: &str) -> Result<(f64, f64)> {
        let write = |number: &usize| {
            self.tools[number % self.tools.len()].write_version(&self.stand.repo, &name(*number), version)
        };
        let (files, names): (Vec<_>, Vec<_>) = numbers.iter().map(|number| (write(number), name(*number))).unzip();
        let before = self.stand.commit();
        let (cpu, start) = (self.stand.cpu_seconds(), Instant::now());
        self.stand.announce(&before, &files)?;
        let seconds = self.versions.seconds_until(&names, version, start)?;
        // A commit is served once every Application reports it, unless a hint lets the system pass them over.
        if !self.stand.is_hinted() {
            self.revisions.seconds_until(&self.names, self.stand.head(), start)?;
        }
        Ok((seconds, self.stand.cpu_at_rest() - cpu))
    }
}
