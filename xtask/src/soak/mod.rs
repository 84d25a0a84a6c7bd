//! `cargo xtask soak`: random changes among random faults, on a real control plane.

mod converged;
mod disk;
mod faults;
mod journal;
mod manifests;
mod memory;
mod model;
mod run;
mod webhooks;
mod witness;
mod world;

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use self::disk::Disk;
use self::journal::Journal;
use self::run::Soak;
use self::world::World;
use crate::error::Result;
use crate::{cargo, demo, programs, progress};

#[derive(clap::Args)]
pub struct Options {
    /// Decides every change and fault [default: a new one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Begin no further round after this long. The three that bring every fault once always run
    #[arg(long, value_name = "M", default_value_t = 20)]
    minutes: u32,
    /// Run this `windlass`, and build nothing
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Run so many controllers, which share the clusters through Leases
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=8))]
    controllers: u8,
    /// The soak's own tmpfs, once it has one
    #[arg(long, hide = true)]
    disk: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let programs = programs::install()?.programs();
    let directory = cargo::root().canonicalize()?.join("target/soak");
    let binary = options.binary.as_deref().map_or_else(|| cargo::build_windlass(&programs), demo::absolute)?;
    if options.disk.is_none() {
        fs::create_dir_all(directory.join("disk"))?;
        let cause = disk::restart_with_own(&directory.join("disk"));
        eprintln!("warning: the disk will never be full, since that needs user namespaces and util-linux: {cause}");
    }
    let (seed, controllers) = (options.seed.unwrap_or_else(|| fastrand::u64(..1_000_000)), options.controllers);
    let logs = directory.join(format!("seed-{seed}-controllers-{controllers}"));
    disk::wipe(&logs)?;
    fs::create_dir_all(&logs)?;

    let interrupted = demo::catch_interrupts()?;
    let start = || World::start(&programs, &binary, controllers, options.disk.clone().map(Disk));
    let world = progress::step("Starting a control plane on loopback", start)?;
    progress::announce(&format!("Soaking for {} min with the seed {seed}", options.minutes));
    let mut soak = Soak::new(world, Journal::new(&logs)?, seed, &interrupted);
    let outcome = soak.run(Duration::from_secs(u64::from(options.minutes) * 60));
    progress::announce(if outcome.is_ok() { "Every check held" } else { "The soak failed" });
    soak.print_figures();
    if outcome.is_err() {
        progress::announce("The last steps");
        soak.journal.last.iter().for_each(|step| println!("    {step}"));
        println!("    To take the same steps: cargo xtask soak --seed {seed} --controllers {controllers}");
    }
    println!("    The logs are in {}", logs.display());
    outcome.and(soak.world.save_logs(&logs))
}
