//! `cargo xtask differential`: the same random scenarios on Argo CD and on Windlass, to compare what they delete.

mod activity;
mod cluster;
mod generate;
mod manifests;
mod report;
mod run;
mod scenario;
mod settle;
mod verdict;

use std::fs;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde_json::json;
use windlass_testbed::{GitServer, Programs};

use self::cluster::Cluster;
use self::report::Totals;
use self::scenario::{Scenario, Tracking};
use crate::bench::stand::{Stand, System};
use crate::error::{Error, Result};
use crate::{cargo, demo, programs, progress};

/// A scenario mostly waits, so more of them run at once than there are cores.
const SCENARIOS_AT_ONCE: usize = 12;

const SYSTEMS: [System; 2] = [System::Argocd, System::Windlass];

#[derive(clap::Args)]
pub struct Options {
    /// Decides every scenario [default: a new one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How many scenarios to run
    #[arg(long, value_name = "N", default_value_t = 48, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    scenarios: u32,
    /// Run only the scenarios with these numbers
    #[arg(long, value_name = "N", value_delimiter = ',', requires = "seed", conflicts_with = "scenarios")]
    only: Vec<u32>,
    /// Print the scenarios, and run nothing
    #[arg(long)]
    list: bool,
    /// Run this `windlass`, and build nothing
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let seed = options.seed.unwrap_or_else(|| fastrand::u64(..1_000_000));
    let mut numbers = if options.only.is_empty() { (1..=options.scenarios).collect() } else { options.only.clone() };
    numbers.sort_unstable();
    numbers.dedup();
    let scenarios: Vec<Scenario> = numbers.into_iter().map(|number| generate::scenario(seed, number)).collect();
    if options.list {
        scenarios.iter().for_each(|scenario| print!("Scenario {} of the seed {seed}\n{scenario}", scenario.number));
        return Ok(());
    }

    let programs = programs::install()?.programs();
    let binary = options.binary.as_deref().map_or_else(|| cargo::build_windlass(&programs), demo::absolute)?;
    let start = || start_both(&programs, &binary);
    let mut stands = progress::step("Starting Argo CD and Windlass, each with a control plane on loopback", start)?;
    let totals = run_all(seed, &scenarios, &mut stands);

    let logs = cargo::root().canonicalize()?.join(format!("target/differential/seed-{seed}"));
    fs::create_dir_all(&logs)?;
    for (stand, system) in stands.iter().zip(SYSTEMS) {
        fs::write(logs.join(format!("{system}.log")), stand.log())?;
        fs::copy(stand.plane.audit().path(), logs.join(format!("{system}-audit.log")))?;
    }
    progress::announce(&format!("The logs are in {}", logs.display()));
    let totals = totals?;
    totals.lines().iter().for_each(|line| println!("    {line}"));
    match scenarios.len() - totals.passed {
        0 => Ok(()),
        failed => Err(Error::Differential { failed, seed }),
    }
}

fn start_both(programs: &Programs, binary: &Path) -> Result<[Stand; 2]> {
    let [argo_cd, windlass] = std::thread::scope(|scope| {
        SYSTEMS.map(|system| scope.spawn(move || Stand::start(programs, binary, system))).map(join)
    });
    Ok([argo_cd?, windlass?])
}

fn run_all(seed: u64, scenarios: &[Scenario], stands: &mut [Stand; 2]) -> Result<Totals> {
    let clusters = [0, 1].map(|side| Cluster::new(&stands[side], SYSTEMS[side]));
    let (git, totals) = (GitServer::start()?, Mutex::new(Totals::default()));
    // The tracking method is a setting of the whole installation, so the scenarios run in a batch for each.
    for tracking in Tracking::ALL {
        let batch: Vec<&Scenario> = scenarios.iter().filter(|scenario| scenario.tracking == tracking).collect();
        if batch.is_empty() {
            continue;
        }
        let settings = json!({
            "application.resourceTrackingMethod": tracking.setting(),
            // Nothing provides volumes here, and a wave would wait for ever for a claim to be bound.
            "resource.customizations.health.PersistentVolumeClaim": "return {status = 'Healthy'}",
        });
        for (stand, cluster) in stands.iter_mut().zip(&clusters) {
            cluster.configure(&settings)?;
            // Only a restart makes it certain that the controller has read them.
            stand.restart(|_| ())?;
        }
        let title = format!("Running {} scenarios of the seed {seed}, tracked by {}", batch.len(), tracking.setting());
        let queue = Mutex::new(batch.into_iter());
        let work = || -> Result<()> {
            for scenario in std::iter::from_fn(|| queue.lock().next()) {
                let outcome = run::scenario(scenario, &clusters, &git)?;
                if let Some(failure) = &outcome.failure {
                    println!("{}", failure.describe(seed, scenario));
                }
                totals.lock().add(scenario.number, &outcome);
            }
            Ok(())
        };
        progress::step(&title, || {
            std::thread::scope(|scope| {
                [(); SCENARIOS_AT_ONCE].map(|()| scope.spawn(work)).into_iter().try_for_each(join)
            })
        })?;
    }
    Ok(totals.into_inner())
}

fn join<T>(thread: std::thread::ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
